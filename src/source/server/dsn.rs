//! From `--dsn` to a connection. libpq reads it; this file keeps its password out of messages.

use std::env;

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;

use crate::machine::libpq::{self, Connection};
use crate::text::trimmed;

const MAX_LENGTH: usize = 100_000;
const SCHEMES: [&str; 2] = ["postgresql://", "postgres://"];
/// The keywords that a connection string usually starts with.
const FIRST_KEYWORDS: [&str; 9] =
    ["host", "hostaddr", "port", "dbname", "user", "password", "passfile", "service", "sslmode"];

/// Without these, libpq would wait for ever. The keepalives detect an unresponsive host.
const TIME_LIMITS: [(&str, &str); 4] = [
    ("connect_timeout", "10"),
    ("keepalives_idle", "10"),
    ("keepalives_interval", "5"),
    ("keepalives_count", "4"),
];

#[derive(Clone)]
pub(super) struct Dsn(Vec<(String, String)>);

/// Whether text that was given for something else may be a DSN, and so hold a password.
pub fn looks_like_dsn(text: &str) -> bool {
    let text = trimmed(text).to_lowercase();
    let is_uri = text.split_once("://").is_some_and(|(scheme, _)| scheme.contains("postgres"));
    is_uri || text.split_once('=').is_some_and(|(first, _)| FIRST_KEYWORDS.contains(&first.trim()))
}

impl Dsn {
    /// `database` overrides the database named in `text`.
    pub fn new(text: &str, database: Option<&str>) -> Result<Self> {
        ensure!(text.len() <= MAX_LENGTH, "--dsn is longer than the limit of {MAX_LENGTH} bytes");
        let given = settings_in(trimmed(text))?;
        let has_service =
            given.iter().any(|(name, _)| name == "service") || env::var_os("PGSERVICE").is_some();
        // Settings passed to libpq override a service file and the environment.
        let limits = TIME_LIMITS.into_iter().filter(|&(name, _)| {
            !has_service
                && (name != "connect_timeout" || env::var_os("PGCONNECT_TIMEOUT").is_none())
        });
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        let before = limits.chain([("fallback_application_name", "pgscanviz")]).map(owned);
        // Under SQL_ASCII the server converts nothing, so names arrive as a data directory has them.
        let after = database.map(|name| ("dbname", name)).into_iter();
        let after = after.chain([("client_encoding", "SQL_ASCII")]).map(owned);
        Ok(Self(before.chain(given).chain(after).collect()))
    }

    pub fn hosts(&self) -> Vec<String> {
        let setting = |name: &str| {
            let given = self.0.iter().rfind(|(key, value)| key == name && !value.is_empty());
            given
                .map(|it| it.1.clone())
                .or_else(|| env::var(format!("PG{}", name.to_uppercase())).ok())
        };
        let list = setting("hostaddr").or_else(|| setting("host")).unwrap_or_default();
        list.split(',').filter(|host| !host.is_empty()).map(String::from).collect()
    }

    pub fn connect(&self) -> Result<Connection> {
        Connection::open(&self.0).map_err(|error| match error.downcast() {
            Ok(libpq::Error::Connection { message, needs_password }) => {
                let next_step = match needs_password {
                    true => "the server asks for a password; put it in ~/.pgpass or PGPASSWORD",
                    false => "check --dsn, --db and the PG* variables, which are read as by psql",
                };
                anyhow!("{}\n{next_step}", message.replace('\t', "  "))
            }
            Ok(other) => other.into(),
            Err(other) => other,
        })
    }
}

fn settings_in(text: &str) -> Result<Vec<(String, String)>> {
    let is_uri = SCHEMES.iter().any(|scheme| text.starts_with(scheme));
    if !is_uri && text.split('=').next().is_some_and(|start| start.contains("://")) {
        bail!("a URI for --dsn starts with postgresql://, as it does for psql");
    } else if !is_uri && !text.contains('=') {
        return Ok(vec![("dbname".into(), text.into())]);
    }
    let may_hold_password = text.contains('@') || text.to_lowercase().contains("pass");
    let settings = libpq::parse(text).map_err(|error| match error.downcast_ref() {
        Some(libpq::Error::Syntax(message)) => {
            let message = if may_hold_password { unquoted(message) } else { message.clone() };
            anyhow!("cannot read --dsn: {message}; write it as for psql")
        }
        _ => error,
    })?;
    // A bare @ or / in a URI's password moves a part of it to a setting that messages repeat.
    let is_misplaced = |(name, value): &(String, String)| match &**name {
        "host" => value.split(',').any(|host| host.rfind('@').is_some_and(|at| at > 0)),
        "port" => value.contains(|c: char| !c.is_ascii_digit() && !", ".contains(c)),
        "dbname" => value.contains('@') && !text.contains("%40"),
        _ => false,
    };
    ensure!(
        !(is_uri && may_hold_password && settings.iter().any(is_misplaced)),
        "cannot tell where the password in --dsn ends; in a URI, write @ as %40 and / as %2F"
    );
    Ok(settings)
}

/// Cuts `message` at its first quotation of more than one character, which may be a password.
fn unquoted(message: &str) -> String {
    let parts = message.split('"').enumerate();
    let safe = parts.take_while(|(index, part)| index % 2 == 0 || part.len() == 1);
    safe.map(|(_, part)| part).join("\"") + "…"
}
