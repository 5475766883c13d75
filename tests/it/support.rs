//! Running the program, and opening tables in this process.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use assert_cmd::Command;
use pgscanviz::internals::machine::IS_PORTABLE;
use pgscanviz::internals::machine::cpu::CacheLine;
use pgscanviz::internals::machine::load_clock::LoadClock;
use pgscanviz::internals::query::Query;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::scan::io::Settings;
use pgscanviz::internals::scan::seq::{Event, Strategy};
use pgscanviz::internals::source::samples::SAMPLES;
use pgscanviz::internals::timeline::page::PageTrace;
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_pgscanviz");
pub const PAGE: usize = 8192;

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }

    /// The output of a run that had nothing to complain of, unless it was this machine's state.
    #[track_caller]
    pub fn clean(self) -> Self {
        let of_machine = ["outnumber", "a warm scan had to read", "this system takes no advice"];
        let is_about_machine = |line: &&str| of_machine.iter().any(|words| line.contains(words));
        let complaint = self.stderr.lines().find(|line| !is_about_machine(line));
        assert_eq!((self.status, complaint), (0, None));
        self
    }

    #[track_caller]
    pub fn assert_says(&self, status: i32, words: &str) {
        assert_eq!(self.status, status, "{}", self.stderr);
        assert!(self.stderr.contains(words), "{words:?} is not in {:?}", self.stderr);
    }
}

pub fn run(args: &[&str]) -> Run {
    run_with(args, |command| command)
}

/// No variable of the user's leads it to their server.
pub fn run_with(args: &[&str], prepare: impl FnOnce(&mut Command) -> &mut Command) -> Run {
    let mut command = Command::new(PROGRAM);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PG")) {
        command.env_remove(name);
    }
    let output = prepare(command.args(args).timeout(Duration::from_secs(120))).output().unwrap();
    Run {
        status: output.status.code().expect("it should exit by itself"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

pub fn run_json(args: &[&str]) -> Run {
    run(&[args, &["--format", "json"]].concat())
}

/// `words` are separated by spaces, which `rest` may hold.
pub fn run_words(words: &str, rest: &[&str]) -> Run {
    run(&Vec::from_iter(words.split(' ').chain(rest.iter().copied())))
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn sample_bytes(name: &str) -> Vec<u8> {
    std::fs::read(in_repository(&format!("sample-data/{name}.heap"))).unwrap()
}

/// A folder that is removed afterwards.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// On the build's disk, since the default temporary folder may be in memory.
    pub fn on_disk() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Says that a test, or a part of one, was left out. If `MAY_NOT_RUN` names a list, as it does in
/// CI, a notice that is not on the list fails the test.
pub fn did_not_run(test: &str, reason: &str) {
    let notice = format!("\nDID NOT RUN: {test}, because {reason}\n");
    // Written directly, since the test runner hides what a passing test prints.
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
    if let Some(list) = std::env::var_os("MAY_NOT_RUN") {
        let list = std::fs::read_to_string(list).unwrap();
        let mut allowed = list.lines().filter_map(|line| line.split_once(" | "));
        assert!(allowed.any(|(words, _)| notice.contains(words)), "this must run here:{notice}");
    }
}

/// The clock for timed loads. Without one, says that `test` did not run.
pub fn load_clock(test: &str) -> Option<LoadClock> {
    has_linux(test).then(|| LoadClock::new().inspect_err(|why| did_not_run(test, why)).ok())?
}

/// The variable's value. Without one, says that `test` did not run.
pub fn needed_variable(name: &str, test: &str) -> Option<String> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty());
    if value.is_none() {
        did_not_run(test, &format!("{name} is not set"));
    }
    value
}

/// The program's place on `PATH`. Without one, says that `test` did not run.
pub fn needed_program(name: &str, test: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&folders).map(|it| it.join(name)).find(|it| it.is_file());
    if found.is_none() {
        did_not_run(test, &format!("{name} is not on PATH"));
    }
    found
}

/// Whether the build uses Linux's own services. If not, says that `test` did not run.
pub fn has_linux(test: &str) -> bool {
    if IS_PORTABLE {
        did_not_run(test, "this is the portable build");
    }
    !IS_PORTABLE
}

pub fn events(trace: &PageTrace) -> impl Iterator<Item = Event> {
    (1..=trace.steps()).flat_map(|step| trace.step(step)).copied()
}

/// With the default cache line, so that the steps are the same on every CPU.
pub fn sample(name: &str) -> ScanContext {
    let source = SAMPLES.iter().find(|sample| sample.name == name).unwrap().open().unwrap();
    ScanContext { cache_line: CacheLine::Standard, ..ScanContext::new(source) }
}

pub fn strategy(name: &str) -> &'static Strategy {
    Strategy::named(name).unwrap()
}

/// An empty `filter` means none.
pub fn query(context: &ScanContext, select: &str, filter: &str) -> Query {
    let filter = if filter.is_empty() { Default::default() } else { filter.parse().unwrap() };
    Query::new(&context.source.columns, &select.parse().unwrap(), &filter).unwrap()
}

pub fn settings(workers: usize, eic: u16) -> Settings {
    Settings { workers, eic, ..Settings::default() }
}

/// `SEEDS=100000 cargo test --release` searches further.
pub fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(default, |count| count.parse().unwrap())
}
