//! A build of PostgreSQL, and running its programs.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, ensure};

use super::script::stamp;
use crate::machine::libpq;
use crate::machine::process::{Child, User};
use crate::text::shown;

const NEEDED: [&str; 2] = ["postgres", "initdb"];

#[derive(Clone, PartialEq, Eq)]
pub struct Build {
    pub folder: PathBuf,
}

impl Build {
    pub fn at(bindir: &Path) -> Result<Self> {
        let hint = match bindir.join("bin/postgres").is_file() {
            true => format!("give {}", shown(&bindir.join("bin"))),
            false => "give the folder that `pg_config --bindir` prints".into(),
        };
        let name = shown(bindir);
        let folder = fs::canonicalize(bindir).map_err(|error| {
            anyhow!("cannot open {name}, which --server names: {error}; {hint}")
        })?;
        for program in NEEDED {
            ensure!(
                folder.join(program).is_file(),
                "--server {name} has no program {program}; {hint}"
            );
        }
        libpq::also_look_in(&folder.with_file_name("lib"));
        Ok(Self { folder })
    }

    /// Changes when the build does.
    pub fn fingerprint(&self) -> String {
        NEEDED.map(|program| stamp(&self.folder.join(program))).concat()
    }

    /// The name that tells builds apart: that of the folder which holds `bin`.
    pub fn short_name(&self) -> String {
        let own = self.folder.ancestors().find(|folder| !folder.ends_with("bin"));
        shown(own.and_then(Path::file_name).map_or(&*self.folder, Path::new))
    }

    /// Starts a program of the server's, as `nobody` if this is root. All its output goes to `log`.
    pub fn start(
        &self,
        program: &str,
        arguments: &[String],
        input: File,
        log: File,
    ) -> Result<Child> {
        let (path, user) = (self.folder.join(program), User::in_place_of_root());
        let mut command = Command::new(&path);
        command.args(arguments).current_dir("/").stdin(input).stdout(log.try_clone()?).stderr(log);
        // The log is searched for English words.
        command.env("LC_ALL", "C");
        Child::spawn(command, user).map_err(|error| match (error.kind(), user) {
            (ErrorKind::PermissionDenied, Some(_)) => anyhow!(
                "the user nobody, as whom root's server runs, may not run {}; install the build \
                 where all users can reach it, which a home folder often is not",
                shown(&path)
            ),
            _ => anyhow!("cannot run {}: {error}; check the build", shown(&path)),
        })
    }

    /// Starts psql as this user and in this folder, so that it finds the files that a script names.
    pub fn start_psql(
        &self,
        arguments: &[&std::ffi::OsStr],
        input: Stdio,
        log: File,
    ) -> Result<Child> {
        let own = self.folder.join("psql");
        let mut command = Command::new(if own.is_file() { &*own } else { Path::new("psql") });
        command.args(arguments).env("PGCLIENTENCODING", "UTF8");
        command.stdin(input).stdout(Stdio::null()).stderr(log);
        Child::spawn(command, None).map_err(|error| {
            anyhow!("cannot run psql, which loads the tables: {error}; install it, in the build or on PATH")
        })
    }
}
