//! Reaching a server: each host in turn, with or without TLS, and never waiting for ever.

use std::error::Error;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use postgres::error::SqlState;
use postgres::{Client, Config, NoTls};

use super::conninfo::Conninfo;
use super::passfile::password_in;
use super::tls::{self, Mode};

/// Where Debian's and Red Hat's servers listen, and where one built from source does.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const USUAL_PORT: u16 = 5432;
const USUAL_TIMEOUT: u64 = 10;
/// After this long without a sign of the server's machine, a connection is given up.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    Any,
    Writable(bool),
    Standby(bool),
    PreferStandby,
}

struct Address<'a> {
    host: &'a str,
    /// `hostaddr`, which spares a look-up of the host.
    numeric: Option<&'a str>,
    port: u16,
}

pub(super) fn user(info: &Conninfo) -> String {
    info.get("user").map_or_else(|| whoami::username().unwrap_or_default(), Into::into)
}

pub(super) fn database(info: &Conninfo) -> String {
    info.get("dbname").map_or_else(|| user(info), Into::into)
}

pub(super) fn connect(info: &Conninfo) -> Result<Client> {
    let wanted = info.choice(
        "target_session_attrs",
        &[
            ("any", Wanted::Any),
            ("read-write", Wanted::Writable(true)),
            ("read-only", Wanted::Writable(false)),
            ("primary", Wanted::Standby(false)),
            ("standby", Wanted::Standby(true)),
            ("prefer-standby", Wanted::PreferStandby),
        ],
    )?;
    let mode = Mode::of(info)?;
    let (mut failures, mut second_best) = (Vec::new(), None);
    for address in addresses(info)? {
        let place = format!("{}, port {}", address.host, address.port);
        match connect_to(info, &address, mode)
            .and_then(|mut client| Ok((suits(&mut client, wanted)?, client)))
        {
            Ok((true, client)) => return Ok(client),
            Ok((false, client)) if wanted == Wanted::PreferStandby => {
                second_best = second_best.or(Some(client))
            }
            Ok(_) => {
                failures.push(format!("{place}: it is not what target_session_attrs asks for"))
            }
            Err(error) => failures.push(format!("{place}: {error:#}")),
        }
    }
    second_best.with_context(|| format!("cannot connect to {}", failures.join("\nnor to ")))
}

fn addresses(info: &Conninfo) -> Result<Vec<Address<'_>>> {
    let list =
        |keyword| Vec::from_iter(info.get(keyword).unwrap_or_default().split(',').map(str::trim));
    let (hosts, numerics, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(numerics.len());
    ensure!([1, count].contains(&ports.len()), "give one port, or one for each host");
    let address = |index: usize| {
        let port = match ports[index % ports.len()] {
            "" => USUAL_PORT,
            port => port.parse().ok().context("a port must be a number up to 65535")?,
        };
        let [host, numeric] = [&hosts, &numerics]
            .map(|list| list.get(index).copied().filter(|name| !name.is_empty()));
        let has_socket =
            |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
        let usual = || SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or(SOCKET_FOLDERS[0]);
        Ok(Address { host: host.or(numeric).unwrap_or_else(usual), numeric, port })
    };
    (0..count).map(address).collect()
}

fn connect_to(info: &Conninfo, address: &Address, mode: Mode) -> Result<Client> {
    let (user, database) = (user(info), database(info));
    let mut config = Config::new();
    config.host(address.host).port(address.port).user(&user).dbname(&database);
    config.application_name(info.get("application_name").unwrap_or("pgscanviz"));
    config.keepalives_idle(SILENCE / 3).keepalives_interval(SILENCE / 6).tcp_user_timeout(SILENCE);
    if let Some(options) = info.get("options") {
        config.options(options);
    }
    if let Some(numeric) = address.numeric {
        config.hostaddr(numeric.parse().ok().context("hostaddr must be an IP address")?);
    }
    config.channel_binding(info.choice(
        "channel_binding",
        &[
            ("prefer", ChannelBinding::Prefer),
            ("disable", ChannelBinding::Disable),
            ("require", ChannelBinding::Require),
        ],
    )?);
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    config.ssl_negotiation(info.choice("sslnegotiation", &negotiations)?);

    let stored = |path: std::path::PathBuf| {
        let look_up =
            |host| password_in(&path, [host, &address.port.to_string(), &database, &user]);
        let is_usual_socket = SOCKET_FOLDERS.contains(&address.host);
        Ok(look_up(address.host)?.or(if is_usual_socket { look_up("localhost")? } else { None }))
    };
    let password: Result<Option<String>> = match info.get("password") {
        Some(password) => Ok(Some(password.into())),
        None => info.file("passfile", ".pgpass").map_or(Ok(None), stored),
    };
    if let Ok(Some(password)) = &password {
        config.password(password);
    }

    let tries: &[SslMode] = match mode {
        _ if address.host.starts_with('/') && address.numeric.is_none() => &[SslMode::Disable],
        Mode::Disable => &[SslMode::Disable],
        Mode::Allow => &[SslMode::Disable, SslMode::Require],
        Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
        _ => &[SslMode::Require],
    };
    let mut reasons = Vec::new();
    for &way in tries {
        let error = match attempt(info, config.ssl_mode(way).clone(), mode)? {
            Ok(client) => return Ok(client),
            Err(error) => error,
        };
        reasons.push(advised(&error, password.as_ref().err()));
        // Only these can turn out otherwise the other way.
        let is_refusal = error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
        if !is_refusal && !error.to_string().contains("TLS") {
            break;
        }
    }
    bail!("{}", reasons.into_iter().unique().join("; and on a second try, "))
}

/// The crate's own time limit ends with the TCP handshake, so the rest is waited for here.
fn attempt(info: &Conninfo, config: Config, mode: Mode) -> Result<Result<Client, postgres::Error>> {
    let seconds = info.get("connect_timeout").map_or(Ok(USUAL_TIMEOUT), |text| text.trim().parse());
    let seconds = seconds.ok().context("connect_timeout must be a number of seconds")?;
    let is_plain = config.get_ssl_mode() == SslMode::Disable;
    let connector = (!is_plain).then(|| tls::connector(info, mode)).transpose()?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let _ =
            sender.send(connector.map_or_else(|| config.connect(NoTls), |tls| config.connect(tls)));
    });
    let limit = if seconds == 0 { Duration::MAX } else { Duration::from_secs(seconds) };
    receiver.recv_timeout(limit).map_err(|_| {
        anyhow!("no answer in {seconds} s; check the host and port, or raise connect_timeout")
    })
}

fn suits(client: &mut Client, wanted: Wanted) -> Result<bool> {
    let (question, answer) = match wanted {
        Wanted::Any => return Ok(true),
        Wanted::Writable(is) => {
            ("SELECT pg_catalog.current_setting('transaction_read_only') = 'off'", is)
        }
        Wanted::Standby(is) => ("SELECT pg_catalog.pg_is_in_recovery()", is),
        Wanted::PreferStandby => return suits(client, Wanted::Standby(true)),
    };
    Ok(client.query_one(question, &[])?.try_get::<_, bool>(0)? == answer)
}

fn advised(error: &postgres::Error, passfile_problem: Option<&anyhow::Error>) -> String {
    let cause = match error.as_db_error() {
        Some(refusal) => refusal.message().to_owned(),
        None => error.source().map_or_else(|| error.to_string(), ToString::to_string),
    };
    if cause == "password missing" {
        let next_step = passfile_problem
            .map_or("put it in ~/.pgpass or PGPASSWORD".into(), ToString::to_string);
        return format!("the server asks for a password; {next_step}");
    }
    let next_step = match error.code() {
        Some(&SqlState::INVALID_PASSWORD) => {
            "check the password in the DSN, PGPASSWORD or ~/.pgpass"
        }
        Some(&SqlState::INVALID_CATALOG_NAME) => "name another with --db",
        Some(_) => "check the user and sslmode, as for psql",
        None if cause.contains("certificate") => {
            "check sslrootcert, and that the host is the one in the certificate"
        }
        None if error.to_string().contains("TLS") => "check sslmode",
        None => "check that a server is running there",
    };
    format!("{cause}; {next_step}")
}
