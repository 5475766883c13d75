//! Connection settings, from where libpq takes them: the DSN, a service file, then `PG*` variables.
//!
//! No message here repeats a part of the DSN, since a slip can put a password anywhere in it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;

use crate::text::{decoded, nearest, printable, shown, trimmed};

/// Each keyword, with its environment variable.
const KEYWORDS: [(&str, &str); 24] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("gssencmode", "PGGSSENCMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("requirepeer", "PGREQUIREPEER"),
    ("require_auth", "PGREQUIREAUTH"),
];
/// These demand checks that are not made here, so they must not pass in silence.
const REFUSED: [&str; 4] = ["sslcrl", "sslcrldir", "requirepeer", "require_auth"];
/// These change nothing that matters to a short, read-only visit.
const IGNORED: [&str; 14] = [
    "client_encoding",
    "fallback_application_name",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_count",
    "tcp_user_timeout",
    "load_balance_hosts",
    "sslcompression",
    "sslsni",
    "ssl_max_protocol_version",
    "krbsrvname",
    "gsslib",
    "gssdelegation",
];
const MAX_LENGTH: usize = 100_000;

/// Has no `Debug`, so that its password cannot be printed by accident.
#[derive(Clone, Default)]
pub(super) struct Conninfo(HashMap<String, String>);

/// Whether `text` is meant as a DSN, though it was given as something else.
pub fn looks_like_dsn(text: &str) -> bool {
    let first_keyword = text.split_once('=').map(|(keyword, _)| trimmed(keyword).to_lowercase());
    uri_body(trimmed(text)).is_some()
        || first_keyword.is_some_and(|first| KEYWORDS.iter().any(|(keyword, _)| *keyword == first))
}

fn uri_body(text: &str) -> Option<&str> {
    let (scheme, body) = text.split_once("://")?;
    let scheme = scheme.to_lowercase();
    // Other clients put their own names around it, as in `jdbc:postgresql` and `postgresql+psycopg`.
    let scheme = scheme.trim_start_matches("jdbc:").split('+').next()?;
    ["postgresql", "postgres"].contains(&scheme).then_some(body)
}

impl Conninfo {
    pub fn new(dsn: &str, database: Option<&str>) -> Result<Self> {
        let mut info = Self::parse(dsn).context("cannot read --dsn")?;
        info.0.extend(database.map(|name| ("dbname".into(), name.into())));
        if let Some(service) = info.0.get("service").cloned().or_else(|| env::var("PGSERVICE").ok())
        {
            info.fill_from_service(&service)?;
        }
        for (keyword, variable) in KEYWORDS {
            if let Ok(value) = env::var(variable) {
                info.0.entry(keyword.into()).or_insert(value);
            }
        }
        let needs_gss =
            (info.get("gssencmode") == Some("require")).then_some(&"gssencmode=require");
        if let Some(keyword) =
            REFUSED.iter().find(|keyword| info.get(keyword).is_some()).or(needs_gss)
        {
            bail!(
                "the setting {keyword} is not supported; leave it out, also from the PG* variables"
            );
        }
        Ok(info)
    }

    /// An empty value asks for the default.
    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.0.get(keyword).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The value among `choices`, of which the first is the default.
    pub fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<T> {
        let wanted = self.get(keyword).map_or(choices[0].0, str::trim);
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let names = Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
        Ok(found.with_context(|| format!("{keyword} must be one of {names}"))?.1)
    }

    /// The file that a setting names, or else the usual one in the home folder, if that exists.
    pub fn file(&self, keyword: &str, usual: &str) -> Option<PathBuf> {
        let usual = || Some(env::home_dir()?.join(usual)).filter(|path| path.exists());
        self.get(keyword).map(PathBuf::from).or_else(usual)
    }

    fn parse(dsn: &str) -> Result<Self> {
        ensure!(dsn.len() <= MAX_LENGTH, "it is longer than the limit of {MAX_LENGTH} bytes");
        let dsn = trimmed(dsn);
        let is_wrapped = |quote| dsn.strip_prefix(quote)?.strip_suffix(quote);
        let dsn = is_wrapped('"').or_else(|| is_wrapped('\'')).unwrap_or(dsn);
        let mut info = Self::default();
        if let Some(body) = uri_body(dsn) {
            info.parse_uri(body)?;
        } else if dsn.contains('=') {
            info.parse_pairs(dsn)?;
        } else if dsn.contains([':', '@']) {
            bail!("write postgresql://USER@HOST:PORT/DATABASE, or host=HOST dbname=DATABASE");
        } else if !dsn.is_empty() {
            info.set("dbname", dsn.into())?;
        }
        Ok(info)
    }

    fn set(&mut self, keyword: &str, value: String) -> Result<()> {
        let keyword = keyword.trim().to_lowercase();
        let known = || KEYWORDS.iter().map(|(known, _)| *known).chain(IGNORED);
        if !known().any(|known| known == keyword) {
            let near = match &*keyword {
                "database" | "db" => vec!["dbname"],
                "username" => vec!["user"],
                _ => nearest(&keyword, known().map(|known| (known, known))),
            };
            let hint = near.first().map(|near| format!("did you mean {near}?"));
            let usual = "the usual ones are host, port, dbname, user and sslmode";
            bail!("one of its keywords is not known; {}", hint.as_deref().unwrap_or(usual));
        }
        self.0.insert(keyword, value);
        Ok(())
    }

    /// `host=db port = 5433 password='two words'`
    fn parse_pairs(&mut self, text: &str) -> Result<()> {
        let mut rest = text;
        while !rest.is_empty() {
            let pair = rest.split_once('=').filter(|(keyword, _)| !keyword.trim().contains(' '));
            let (keyword, after) =
                pair.context("a word has no `=` after it; put a value with spaces in 'quotes'")?;
            let after = after.trim_start();
            let is_quoted = after.starts_with('\'');
            let (mut value, mut chars) = (String::new(), after[usize::from(is_quoted)..].chars());
            loop {
                match chars.next() {
                    Some('\\') => value.extend(chars.next()),
                    Some('\'') if is_quoted => break,
                    Some(c) if is_quoted || !c.is_whitespace() => value.push(c),
                    None if is_quoted => bail!("a ' is never closed"),
                    _ => break,
                }
            }
            self.set(keyword, value)?;
            rest = chars.as_str().trim_start();
        }
        Ok(())
    }

    /// `user:password@host:port,host:port/database?keyword=value&…`
    fn parse_uri(&mut self, body: &str) -> Result<()> {
        const ESCAPE: &str = "in a password, write @ as %40, / as %2F, ? as %3F and % as %25";
        let (before_query, query) = body.split_once('?').unwrap_or((body, ""));
        let (authority, database) = before_query.split_once('/').unwrap_or((before_query, ""));
        let is_in_keyword =
            |pair: &str| pair.split('=').next().is_some_and(|key| key.contains('@'));
        ensure!(
            !database.contains('@') && !query.split('&').any(is_in_keyword),
            "it has an @ after its host; {ESCAPE}"
        );
        let (credentials, addresses) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        ensure!(
            ports.chars().all(|c| c.is_ascii_digit() || c == ','),
            "its port is not a number; {ESCAPE}"
        );
        let parts = [
            ("user", user),
            ("password", password),
            ("host", &hosts),
            ("port", &ports),
            ("dbname", database),
        ];
        let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| match pair {
            "ssl=true" => Ok(("sslmode", "require")),
            _ => pair.split_once('=').context("a parameter after its ? has no `=`"),
        });
        let given = parts.into_iter().filter(|(_, value)| !value.is_empty()).map(Ok);
        for pair in given.chain(pairs) {
            let (keyword, value) = pair?;
            let value = percent_decode_str(value).decode_utf8();
            self.set(
                keyword,
                value.map_err(|_| anyhow!("it has a % that is not UTF-8; {ESCAPE}"))?.into(),
            )?;
        }
        Ok(())
    }

    /// The user's own file comes before the system's.
    fn fill_from_service(&mut self, service: &str) -> Result<()> {
        let own = env::var_os("PGSERVICEFILE").map(PathBuf::from);
        let own = own.or_else(|| Some(env::home_dir()?.join(".pg_service.conf")));
        let folder = env::var_os("PGSYSCONFDIR").unwrap_or("/etc/postgresql-common".into());
        let heading = format!("[{service}]");
        for path in own.into_iter().chain([PathBuf::from(folder).join("pg_service.conf")]) {
            let Some(Ok(bytes)) = path.is_file().then(|| fs::read(&path)) else { continue };
            let text = decoded(&bytes);
            let mut lines = text.lines().map(str::trim);
            if lines.any(|line| line == heading) {
                let mut found = Self::default();
                let section = lines.take_while(|line| !line.starts_with('['));
                for line in section.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                    let pair = line.split_once('=').context("a line has no `=`");
                    pair.and_then(|(keyword, value)| found.set(keyword, value.trim().into()))
                        .with_context(|| format!("cannot read the service in {}", shown(&path)))?;
                }
                found.0.extend(self.0.drain());
                *self = found;
                return Ok(());
            }
        }
        bail!("there is no service {} in ~/.pg_service.conf; add it there", printable(service))
    }
}

/// An IPv6 address stands in brackets.
fn host_and_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(dsn: &str) -> [Option<String>; 6] {
        let info = Conninfo::parse(dsn).unwrap();
        ["host", "port", "dbname", "user", "password", "sslmode"]
            .map(|k| info.get(k).map(Into::into))
    }

    #[test]
    fn spellings_of_one_dsn_agree() {
        let clean =
            ["db,::1", "5433,5434", "shop", "ann", "p@ s/'", "require"].map(|s| Some(s.into()));
        for dsn in [
            "postgresql://ann:p%40%20s%2F'@db:5433,[::1]:5434/shop?sslmode=require",
            "\u{feff}\"Postgres://ann:p@%20s%2f'@db:5433,[::1]:5434/shop?ssl=true\"\r\n",
            "jdbc:postgresql:///shop?host=db,::1&port=5433,5434&user=ann&password=p@%20s/'&sslmode=require",
            r"host=db,::1 port=5433,5434 dbname=shop user=ann password='p@ s/\'' sslmode=require",
            "HOST = db,::1\r\n\tPort= 5433,5434 dbname ='shop' user=ann password=p@\\ s/' sslmode=require ",
        ] {
            assert_eq!(settings(dsn), clean, "{dsn}");
        }
    }

    #[test]
    fn a_mistake_is_named_without_the_password() {
        for (dsn, cause) in [
            ("postgresql://ann:12/sesame@db/shop", "%2F"),
            ("postgresql://ann:12?sesame@db/shop", "%3F"),
            ("postgresql://ann:sesame/shop", "port is not a number"),
            ("postgresql://db/shop?sesame", "has no `=`"),
            ("ann:sesame@db/shop", "write postgresql://"),
            ("password=open sesame", "has no `=`"),
            ("password=open sesame=1", "keywords is not known"),
            ("password='open sesame", "never closed"),
            ("pasword=sesame", "did you mean password?"),
        ] {
            let message = Conninfo::parse(dsn).err().unwrap().to_string();
            assert!(message.contains(cause) && !message.contains("sesame"), "{dsn}: {message}");
        }
    }
}
