//! The options that name a real server, and what it is to run.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::UsageError;
use super::output::notify;
use super::progress_bar::with_progress_bar;
use crate::capture::cluster::{Build, Cluster, DEFAULT_FOLDER, Script};
use crate::capture::{Place, Server, ServerName, Setting, Workload, require_platform};
use crate::machine::process::forget_variables;
use crate::run::{Captures, ServerRef};
use crate::scan::io::Cache;
use crate::source;
use crate::text::{shown, trimmed};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "A real server")]
pub struct ServerOptions {
    /// Start a private cluster of this build of PostgreSQL. Give the folder that `pg_config
    /// --bindir` prints
    #[arg(long, value_name = "BINDIR")]
    pub server: Vec<PathBuf>,
    /// A psql script that fills the private cluster [default: one that makes the tables large,
    /// uniform and cyclic]
    #[arg(long, value_name = "FILE.sql", requires = "server")]
    init: Option<PathBuf>,
    /// The query for the server to run, in a read-only transaction [default: Andres Freund's
    /// sequential scan of large, or Melanie Plageman's bitmap scan of cyclic]
    #[arg(long, value_name = "QUERY", allow_hyphen_values = true, value_parser = query)]
    sql: Option<String>,
    /// Change a setting of the server. Repeat the option for more settings
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<Setting>,
    /// The folder under which your private clusters are kept for reuse [default: /var/tmp]
    #[arg(long, value_name = "DIR")]
    cluster_dir: Option<PathBuf>,
}

/// What other groups of options say about the server.
#[derive(Default)]
pub struct Target<'a> {
    pub dsn: Option<&'a str>,
    pub database: Option<&'a str>,
    pub table: Option<&'a str>,
    pub cache: Option<Cache>,
}

fn query(text: &str) -> Result<String, String> {
    let text = trimmed(text);
    if text.trim_matches(';').is_empty() {
        Err("give a query, such as 'SELECT count(*) FROM t'".into())
    } else {
        Ok(text.into())
    }
}

/// Clears the `PG` variables if a private server is named, since they could lead its client or its
/// script to another. It must be called before any thread is started.
pub fn isolate_environment() {
    if std::env::args_os()
        .any(|it| it == "--server" || it.as_encoded_bytes().starts_with(b"--server="))
    {
        forget_variables("PG");
    }
}

impl ServerOptions {
    pub fn is_given(&self) -> bool {
        !self.server.is_empty() || self.sql.is_some() || !self.set.is_empty()
    }

    pub fn folder(&self) -> PathBuf {
        self.cluster_dir.clone().unwrap_or(DEFAULT_FOLDER.into())
    }

    pub fn workload(&self, target: &Target) -> Workload {
        Workload {
            sql: self.sql.clone(),
            settings: self.set.clone(),
            database: target.database.map(String::from),
            table: target.table.map(String::from),
            cache: target.cache,
        }
    }

    /// Fails unless the options name a server and a query for it.
    pub fn check(&self, target: &Target) -> Result<(), UsageError> {
        match (self.server.is_empty(), target.dsn) {
            (true, None) => bail_usage!(
                "name a build with --server BINDIR, or a running server of this machine with --dsn"
            ),
            (false, Some(_)) => bail_usage!(
                "--server starts a private server, and --dsn names a running one; give one of them"
            ),
            (true, Some(_)) if self.sql.is_none() => {
                bail_usage!("give the query to watch, with --sql")
            }
            (true, Some(_)) if target.cache.is_some() => {
                bail_usage!(
                    "--cache restarts the server, so it is only for a private one; use --server, or leave it out"
                )
            }
            _ => Ok(()),
        }
    }

    /// The builds, each of which is checked before any is loaded.
    pub fn builds(&self) -> Result<Vec<Build>> {
        self.server.iter().map(|bindir| Build::at(bindir)).collect()
    }

    /// The scripts that fill a cluster. Without a query of the user's, it has the default tables.
    pub fn scripts(&self) -> Result<Vec<Script>> {
        let demo = (self.init.is_none() || self.sql.is_none()).then(|| Ok(Script::demo()));
        demo.into_iter().chain(self.init.as_deref().map(Script::read)).collect()
    }

    /// A cluster of `build` that is loaded and stopped.
    pub fn cluster(&self, build: Build, scripts: &[Script]) -> Result<Cluster> {
        let mut cluster = Cluster::new(build, scripts.into(), &self.folder())?;
        if !cluster.is_loaded() {
            let (build, data) = (shown(&cluster.build.folder), shown(cluster.data()));
            notify(&format!("making a cluster of {build} in {data}, which later runs reuse"));
            with_progress_bar("loading", 0, |progress| cluster.load(progress))?;
        }
        Ok(cluster)
    }

    /// Starts or reaches each server, and checks that the query has a heap scan on it.
    pub fn open(&self, target: &Target) -> Result<Vec<(Arc<Server>, ServerRef)>> {
        require_platform()?;
        self.check(target)?;
        let (builds, scripts) = (self.builds()?, self.scripts()?);
        let is_built_in = self.init.is_none() && self.sql.is_none();
        let running = target.dsn.map(|dsn| {
            Ok((Place::Running(source::server::Server::new(dsn, target.database)?), None))
        });
        let private = builds.into_iter().map(|build| {
            let folder = Some(build.short_name());
            anyhow::Ok((Place::Private(Box::new(self.cluster(build, &scripts)?)), folder))
        });
        let open = |(number, place): (usize, Result<_>)| {
            let (place, folder) = place?;
            let open =
                |progress: &_| Server::open(place, self.workload(target), is_built_in, progress);
            let server = Arc::new(with_progress_bar("planning the query", 0, open)?);
            let name = ServerName { version: server.version.clone(), rank: None, folder };
            Ok((Arc::clone(&server), ServerRef { number, name, captures: Captures::Live(server) }))
        };
        running.into_iter().chain(private).enumerate().map(open).collect()
    }
}
