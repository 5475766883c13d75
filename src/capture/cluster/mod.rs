//! A private cluster: made once for a build and its scripts, and run only while this program is.

mod build;
mod script;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

pub use self::build::Build;
pub use self::script::Script;
use self::script::checksum;
use super::session::{ConnectionLost, Session};
use super::workload::{Query, Setting};
use crate::machine::libpq::Connection;
use crate::machine::os;
use crate::machine::process::{Child, User};
use crate::progress::Progress;
use crate::scan::io::Cache;
use crate::text::{shortened, shown};
use crate::writing::{ClusterFolder, scratch_file};

/// `/tmp` is often in memory, where no run can be cold, and a home folder is closed to `nobody`.
pub const DEFAULT_FOLDER: &str = "/var/tmp";
const USER: &str = "postgres";
/// The longest folder in which a socket's path still fits.
const MAX_FOLDER_BYTES: usize = 90;
const MAX_START_TIME: Duration = Duration::from_secs(120);
/// How long a server gets to log a crash, after the connection has been lost.
const CRASH_LOG_TIME: Duration = Duration::from_secs(3);
/// Lower numbers are the catalogs'.
const FIRST_USER_FILENODE: u32 = 16384;
/// A table changes only as its script and the query have it, and a crash is not hidden.
const DEFAULTS: [&str; 3] = ["autovacuum=off", "restart_after_crash=off", "listen_addresses="];

pub struct Cluster {
    /// It comes first, so that the server has ended before its folder is let go.
    server: Option<Child>,
    folder: ClusterFolder,
    pub build: Build,
    scripts: Vec<Script>,
    fingerprint: String,
}

impl Cluster {
    /// Takes the folder for this build and these scripts, within `parent`. Nothing is started yet.
    pub fn new(build: Build, scripts: Vec<Script>, parent: &Path) -> Result<Self> {
        let paths = Vec::from_iter(scripts.iter().map(|script| &script.path));
        let name = checksum(format!("{:?} {paths:?}", build.folder).as_bytes());
        let folder = ClusterFolder::take(parent, &name)?;
        let path = folder.data.to_str().unwrap_or(",");
        ensure!(
            path.len() <= MAX_FOLDER_BYTES && !path.contains(','),
            "{} cannot hold a socket; give --cluster-dir a short path with no comma",
            shown(&folder.data)
        );
        let fingerprint =
            scripts.iter().map(|script| &script.fingerprint).join("\n") + &build.fingerprint();
        Ok(Self { server: None, folder, build, scripts, fingerprint })
    }

    pub fn data(&self) -> &Path {
        &self.folder.data
    }

    /// Whether the stopped cluster holds what its scripts make. After a crash it may not, since
    /// recovery empties unlogged tables.
    pub fn is_loaded(&self) -> bool {
        const STATE_OFFSET: u64 = 16;
        const SHUT_DOWN: u32 = 1;
        let (control, mut state) = (File::open(self.data().join("global/pg_control")), [0; 4]);
        self.folder.contents() == self.fingerprint
            && control.and_then(|file| file.read_exact_at(&mut state, STATE_OFFSET)).is_ok()
            && u32::from_ne_bytes(state) == SHUT_DOWN
    }

    fn is_running(&mut self) -> bool {
        self.server.as_mut().is_some_and(|server| matches!(server.poll(), Ok(None)))
    }

    /// Stops the server, which empties its `shared_buffers`.
    pub fn stop(&mut self) {
        self.server = None;
    }

    /// Makes the cluster afresh, and leaves it stopped. If that fails, nothing of it is kept.
    pub fn load(&mut self, progress: &Progress) -> Result<()> {
        let loaded = self.fill(progress);
        self.stop();
        loaded.inspect_err(|_| _ = self.folder.empty(None))
    }

    fn fill(&mut self, progress: &Progress) -> Result<()> {
        self.folder.empty(User::in_place_of_root())?;
        let options =
            ["--username", USER, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"];
        self.initdb(&options, progress)?;
        self.start(&Vec::from_iter("fsync=off".parse()), progress)?;
        for script in &self.scripts {
            self.run_script(script, progress)?;
        }
        self.stop();
        self.initdb(&["--sync-only"], progress)?;
        Ok(self.folder.set_contents(&self.fingerprint)?)
    }

    fn initdb(&self, options: &[&str], progress: &Progress) -> Result<()> {
        let data = self.data().to_string_lossy();
        let arguments =
            Vec::from_iter(options.iter().chain(&["--pgdata", &data]).map(|it| it.to_string()));
        let (lock, log) = (self.folder.share_lock()?, self.folder.new_log()?);
        let next_step = "check the build, and that the server's user can reach --cluster-dir";
        ensure!(
            succeeds(self.build.start("initdb", &arguments, lock, log)?, progress)?,
            "initdb failed: {}; {next_step}",
            complaint(&self.log())
        );
        Ok(())
    }

    fn run_script(&self, script: &Script, progress: &Progress) -> Result<()> {
        let (file, input) = match (&script.text, &script.path) {
            (None, Some(path)) => (path.as_os_str(), Stdio::null()),
            (text, _) => {
                let mut spool = scratch_file()?;
                spool.write_all(text.as_deref().unwrap_or_default().as_bytes())?;
                (OsStr::new("-"), spool.rewind().map(|()| spool)?.into())
            }
        };
        // The seed gives each build the same rows, if the script calls random().
        let options =
            ["-Xqw", "-v", "ON_ERROR_STOP=1", "-U", USER, "-c", "SET seed TO 0"].map(OsStr::new);
        let arguments =
            [&options[..], &["-h".as_ref(), self.data().as_ref(), "-f".as_ref(), file]].concat();
        let mut errors = scratch_file()?;
        if succeeds(self.build.start_psql(&arguments, input, errors.try_clone()?)?, progress)? {
            return Ok(());
        }
        let (name, mut said) =
            (script.path.as_deref().map_or("the script".into(), shown), Vec::new());
        errors.rewind().and_then(|()| io::copy(&mut errors, &mut said))?;
        let said =
            self.crash_in_log().unwrap_or_else(|| complaint(&String::from_utf8_lossy(&said)));
        bail!("loading {name} failed: {said}; mend it, or give another --init")
    }

    /// Starts the stopped server.
    fn start(&mut self, settings: &[Setting], progress: &Progress) -> Result<()> {
        let given = settings.iter().map(|it| format!("{}={}", it.name, it.value));
        let all = DEFAULTS.map(String::from).into_iter().chain(given);
        // The server works in its data directory, so its socket goes there too.
        let place = ["-D", &self.data().to_string_lossy(), "-k", "."].map(String::from);
        let arguments =
            Vec::from_iter(place.into_iter().chain(all.flat_map(|it| ["-c".into(), it])));
        let (lock, log) = (self.folder.share_lock()?, self.folder.new_log()?);
        let (mut server, began) =
            (self.build.start("postgres", &arguments, lock, log)?, Instant::now());
        // The last line of this file is the server's status.
        let status = self.data().join("postmaster.pid");
        while !fs::read_to_string(&status).is_ok_and(|text| text.trim_end().ends_with("\nready")) {
            progress.check()?;
            ensure!(
                server.poll()?.is_none() && began.elapsed() < MAX_START_TIME,
                "the server did not start: {}; check the build and any --set",
                complaint(&self.log())
            );
        }
        self.server = Some(server);
        Ok(())
    }

    /// Plans the query on the running server. With a `cache`, the server is first started afresh,
    /// and the blocks of the query's tables are put there.
    pub fn prepare(
        &mut self,
        settings: &[Setting],
        database: Option<&str>,
        query: &Query,
        cache: Option<Cache>,
        progress: &Progress,
    ) -> Result<Session> {
        if cache.is_some() || !self.is_running() {
            self.stop();
            if !self.is_loaded() {
                self.load(progress)?;
            }
            if cache == Some(Cache::Cold) {
                self.evict()?;
            }
            self.start(settings, progress)?;
        }
        let mut session = Session::begin(self.connect(database)?, query, progress)?;
        if matches!(cache, Some(Cache::Warm | Cache::Resident)) {
            session.facts.tables.iter().try_for_each(|table| self.warm(&table.path, progress))?;
        }
        if cache == Some(Cache::Resident) {
            session.run(&|| progress.check().is_ok())?;
        }
        Ok(session)
    }

    pub fn connect(&self, database: Option<&str>) -> Result<Connection> {
        let host = self.data().to_string_lossy();
        let settings = [("host", &*host), ("user", USER), ("dbname", database.unwrap_or(USER))];
        let connection =
            Connection::open(&settings.map(|(name, value)| (name.into(), value.into())));
        connection.context("cannot connect to the private server")
    }

    /// The files of the tables and indexes that the scripts made, in every tablespace.
    fn user_files(&self) -> Vec<PathBuf> {
        let within = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
        };
        let tablespaces = within(self.data().join("pg_tblspc")).flat_map(within);
        let files = tablespaces.chain([self.data().join("base")]).flat_map(within).flat_map(within);
        let filenode =
            |path: &Path| path.file_name()?.to_str()?.split(['.', '_']).next()?.parse::<u32>().ok();
        files.filter(|path| filenode(path) >= Some(FIRST_USER_FILENODE)).collect()
    }

    /// Drops those files from the OS cache. The server must be stopped.
    fn evict(&self) -> Result<()> {
        for path in self.user_files() {
            os::evict(&[&File::open(path)?], 0).map_err(|why| {
                anyhow!("the run cannot be cold: {why}. --cluster-dir names another folder, and --cache warm needs none")
            })?;
        }
        Ok(())
    }

    /// Reads the files of the table at `path`, so that the OS cache has them.
    fn warm(&self, path: &str, progress: &Progress) -> Result<()> {
        let names =
            [path.into()].into_iter().chain((1..).map(|segment| format!("{path}.{segment}")));
        for mut file in names.map_while(|name: String| File::open(self.data().join(name)).ok()) {
            progress.check()?;
            io::copy(&mut file, &mut io::sink())?;
        }
        Ok(())
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.log_path()).unwrap_or_default()).into()
    }

    fn crash_in_log(&self) -> Option<String> {
        let log = self.log();
        let is_crash = |line: &&str| {
            ["TRAP:", "PANIC:", "terminated by signal"].iter().any(|it| line.contains(it))
        };
        let line = log.lines().find(is_crash)?;
        let words = line.split_once("LOG:").map_or(line, |(_, words)| words.trim());
        Some(format!(
            "the backend crashed ({words}; the log is {})",
            shown(&self.folder.log_path())
        ))
    }

    /// Replaces an error by the crash that caused it, if there was one.
    pub fn explained(&mut self, error: anyhow::Error) -> anyhow::Error {
        let began = Instant::now();
        while error.is::<ConnectionLost>() && self.is_running() && began.elapsed() < CRASH_LOG_TIME
        {
        }
        let crash = self.crash_in_log();
        crash.map_or(error, |crash| anyhow!("{crash}; mend the build, or try another query"))
    }
}

fn succeeds(mut program: Child, progress: &Progress) -> Result<bool> {
    loop {
        progress.check()?;
        if let Some(status) = program.poll()? {
            return Ok(status.success());
        }
    }
}

/// The first error in a program's output, or else its last line.
fn complaint(output: &str) -> String {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_error = |line: &&str| ["ERROR:", "FATAL:", "error:"].iter().any(|it| line.contains(it));
    let line = lines.clone().find(is_error).or(lines.next_back()).unwrap_or("it printed nothing");
    let words = line.split_once("FATAL:").map_or(line, |(_, words)| words);
    shortened(&words.split_whitespace().join(" "), 400)
}
