//! Running the program on private clusters, for the tests of captures.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use pgscanviz::internals::capture::cluster::{Build, Cluster, Script};
use pgscanviz::internals::capture::run::require_privileges;
use pgscanviz::internals::capture::{Place, Server, Workload};
use pgscanviz::internals::progress::Progress;
use serde_json::Value;

use crate::postgres::{Postgres, succeed};
use crate::support::{Run, did_not_run, has_linux, in_repository, run};

/// With these, a condition on an index is a bitmap scan.
pub const BITMAP_ONLY: [&str; 3] =
    ["enable_seqscan=off", "enable_indexscan=off", "enable_indexonlyscan=off"];
pub const IN_PARALLEL: [&str; 6] = [
    "cpu_tuple_cost=1",
    "max_parallel_workers_per_gather=3",
    "parallel_setup_cost=0",
    "parallel_tuple_cost=0",
    "min_parallel_table_scan_size=0",
    "min_parallel_index_scan_size=0",
];

pub fn set<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    settings.iter().flat_map(|&setting| ["--set", setting]).collect()
}

pub fn major_of(bin: &Path) -> u32 {
    let version = succeed(Command::new(bin.join("postgres")).arg("--version"));
    let number = version.split(' ').nth(2).unwrap();
    number.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
}

/// One build of each major from 15 on. `PG_BIN` comes first, which on Debian is a stripped one.
pub fn builds(test: &str) -> Vec<(u32, PathBuf)> {
    let all = Postgres::every_bin(test).into_iter().filter(|_| has_linux(test));
    let all = all.map(|bin| (major_of(&bin), bin)).filter(|(major, _)| *major >= 15);
    itertools::Itertools::unique_by(all, |(major, _)| *major).collect()
}

/// Whether probes can be set. If not, says that `test` did not run.
pub fn can_trace(test: &str) -> bool {
    has_linux(test)
        && require_privileges().inspect_err(|why| did_not_run(test, &why.to_string())).is_ok()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|it| it.as_u64().unwrap()).collect()
}

/// A build, with a folder for its clusters that every user can reach and that is on a disk.
pub struct Private {
    pub bin: String,
    pub init: String,
    folder: tempfile::TempDir,
}

impl Private {
    /// Its script is `capture.sql`.
    pub fn of(bin: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("pgscanviz.").tempdir_in("/var/tmp").unwrap();
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o1777)).unwrap();
        let mut private = Self { bin: bin.to_str().unwrap().into(), init: String::new(), folder };
        private.init = private
            .write("init.sql", fs::read(in_repository("tests/scripts/capture.sql")).unwrap());
        private
    }

    pub fn with_defaults(test: &str) -> Option<Self> {
        Postgres::default_bin(test).filter(|_| has_linux(test)).map(|bin| Self::of(&bin))
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().trim_end_matches('/').into()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// The words of `command`, the options for this server and `sql`, and then `rest`.
    pub fn arguments(&self, command: &str, sql: &str, rest: &[&str]) -> Vec<String> {
        let own = [
            "--server",
            &self.bin,
            "--init",
            &self.init,
            "--cluster-dir",
            &self.path(""),
            "--sql",
            sql,
        ];
        command
            .split_whitespace()
            .chain(own)
            .chain(rest.iter().copied())
            .map(String::from)
            .collect()
    }

    pub fn run(&self, command: &str, sql: &str, rest: &[&str]) -> Run {
        run(&Vec::from_iter(self.arguments(command, sql, rest).iter().map(String::as_str)))
    }

    #[track_caller]
    pub fn capture(&self, sql: &str, rest: &[&str]) -> Value {
        self.run("capture --format json", sql, rest).json()
    }

    /// The server, in this process.
    pub fn open(&self, sql: &str, settings: &[&str]) -> Server {
        let (build, script) =
            (Build::at(self.bin.as_ref()).unwrap(), Script::read(self.init.as_ref()).unwrap());
        let cluster = Cluster::new(build, vec![script], self.folder.path()).unwrap();
        let settings = settings.iter().map(|it| it.parse().unwrap()).collect();
        let workload = Workload { sql: Some(sql.into()), settings, ..Workload::default() };
        Server::open(Place::Private(Box::new(cluster)), workload, false, &Progress::default())
            .unwrap()
    }

    /// The titles of the processes that work in this folder, or name it.
    pub fn processes(&self) -> Vec<String> {
        let title = |entry: fs::DirEntry| {
            let title = fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
            let is_inside = fs::read_link(entry.path().join("cwd"))
                .is_ok_and(|it| it.starts_with(&self.folder));
            (is_inside || title.contains(&self.path(""))).then_some(title)
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(title).collect()
    }
}
