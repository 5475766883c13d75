//! A throwaway PostgreSQL, for tests that talk to one.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use pgscanviz::internals::machine::libpq::{self, Connection};

use crate::support::{PAGE, Run, in_repository, needed_variable, run_with};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn unprivileged(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir("/").env_clear().env("PATH", "/usr/bin:/bin");
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A port that no other test is given. It lies below those that the kernel hands to clients.
fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(20_000);
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Relaxed));
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

pub struct Postgres {
    bin: PathBuf,
    /// Under /tmp, because a socket's path may be only about 100 bytes long.
    folder: tempfile::TempDir,
    pub port: u16,
}

impl Postgres {
    pub fn default_bin(test: &str) -> Option<PathBuf> {
        needed_variable("PG_BIN", &format!("the real-server test of {test}")).map(PathBuf::from)
    }

    pub fn with_defaults(test: &str) -> Option<Self> {
        Some(Self::start_from(&Self::default_bin(test)?, &["--data-checksums"]))
    }

    /// `PG_BIN`, and each folder in `PG_OTHER_BINS`.
    pub fn every_bin(test: &str) -> Vec<PathBuf> {
        let others =
            needed_variable("PG_OTHER_BINS", &format!("the test of {test} on other majors"));
        Self::default_bin(test)
            .into_iter()
            .chain(others.iter().flat_map(std::env::split_paths))
            .collect()
    }

    fn empty(bin: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("pgscanviz.").tempdir_in("/tmp").unwrap();
        let server = Self { bin: bin.into(), folder, port: free_port() };
        server.give(&server.path(""));
        server
    }

    pub fn start_from(bin: &Path, initdb: &[&str]) -> Self {
        let server = Self::empty(bin);
        let default = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
        succeed(server.program("initdb").args(default).args(initdb));
        server.configure("autovacuum = off\nfsync = off\njit = off\ntimezone = GMT");
        server.configure("max_parallel_workers_per_gather = 0\nmax_prepared_transactions = 2");
        server.listen_and_start();
        server
    }

    /// A copy that is set up as a standby, and not started.
    pub fn base_backup(&self) -> Self {
        let standby = Self::empty(&self.bin);
        let copy =
            ["-R", "--no-sync", "--checkpoint=fast", "-D", &standby.data(), "-d", &self.dsn()];
        succeed(self.program("pg_basebackup").args(copy));
        standby
    }

    pub fn standby(&self) -> Self {
        let standby = self.base_backup();
        standby.listen_and_start();
        standby
    }

    fn listen_and_start(&self) {
        let (port, folder) = (self.port, self.path(""));
        self.configure(&format!(
            "listen_addresses = ''\nport = {port}\nunix_socket_directories = '{folder}'"
        ));
        self.control(&["start", "--log", &self.path("log")]);
    }

    /// Makes a file the server's own, and private.
    pub fn give(&self, path: &str) {
        fs::set_permissions(
            path,
            PermissionsExt::from_mode(if Path::new(path).is_dir() { 0o700 } else { 0o600 }),
        )
        .unwrap();
        if is_root() {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().trim_end_matches('/').into()
    }

    pub fn data(&self) -> String {
        self.path("data")
    }

    pub fn dsn(&self) -> String {
        format!("host={} port={} user=postgres dbname=postgres", self.path(""), self.port)
    }

    fn program(&self, name: &str) -> Command {
        let mut command = unprivileged(self.bin.join(name));
        command.env("PGDATA", self.data()).env("PGCLIENTENCODING", "UTF8");
        command
    }

    /// Takes effect at the next start.
    pub fn configure(&self, lines: &str) {
        let path = self.path("data/postgresql.conf");
        fs::write(&path, fs::read_to_string(&path).unwrap() + lines + "\n").unwrap();
    }

    #[track_caller]
    pub fn control(&self, args: &[&str]) {
        succeed(self.program("pg_ctl").args(["--wait", "--silent"]).args(args));
    }

    /// Restarts it a few transactions before their ids wrap around, in a later epoch.
    pub fn go_to_brink_of_wraparound(&self) {
        self.session("postgres").run("vacuum freeze");
        self.control(&["stop"]);
        let xid = (u32::MAX - 15).to_string();
        succeed(self.program("pg_resetwal").args([
            "-e",
            "2",
            "-x",
            &xid,
            "-u",
            &xid,
            &self.data(),
        ]));
        let segment = self.path("data/pg_xact/0FFF");
        fs::write(&segment, vec![0; 32 * PAGE]).unwrap();
        self.give(&segment);
        self.control(&["start", "--log", &self.path("log")]);
    }

    pub fn restart(&self) {
        self.control(&["restart", "--log", &self.path("log")]);
    }

    pub fn session(&self, database: &str) -> Session {
        let dsn = format!("{} dbname='{database}' client_encoding=UTF8", self.dsn());
        Session(Connection::open(&libpq::parse(&dsn).unwrap()).unwrap())
    }

    #[track_caller]
    pub fn psql(&self, args: &[&str]) -> String {
        succeed(
            self.program("psql")
                .args(["-X", "-q", "-v", "ON_ERROR_STOP=1", "-d", &self.dsn()])
                .args(args),
        )
    }

    /// From `tests/scripts`.
    pub fn run_script(&self, database: &str, name: &str) {
        let copy = self.path(name);
        fs::copy(in_repository("tests/scripts").join(name), &copy).unwrap();
        self.give(&copy);
        self.psql(&["-c", &format!("\\connect {database}"), "-f", &copy]);
    }

    /// Runs the program on this server, with an empty home.
    pub fn fetch(&self, args: &[&str]) -> Run {
        run_with(&[args, &["--dsn", &self.dsn()]].concat(), |command| {
            command.env("HOME", self.path(""))
        })
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.program("pg_ctl").args(["stop", "--wait", "--mode=immediate"]).output();
    }
}

pub struct Session(Connection);

impl Session {
    /// Each value of the last statement, as the server prints it.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<Vec<Option<String>>> {
        self.attempt(sql).unwrap_or_else(|error| panic!("{sql}: {error}"))
    }

    pub fn attempt(&mut self, sql: &str) -> anyhow::Result<Vec<Vec<Option<String>>>> {
        let text = |value: Option<Vec<u8>>| value.map(|bytes| String::from_utf8(bytes).unwrap());
        Ok(self
            .0
            .execute(sql.as_bytes())?
            .into_iter()
            .map(|row| row.into_iter().map(text).collect())
            .collect())
    }

    #[track_caller]
    pub fn column(&mut self, sql: &str) -> Vec<String> {
        self.rows(sql).into_iter().map(|mut row| row.remove(0).unwrap()).collect()
    }

    #[track_caller]
    pub fn value(&mut self, sql: &str) -> String {
        self.column(sql).remove(0)
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) -> &mut Self {
        self.rows(sql);
        self
    }
}
