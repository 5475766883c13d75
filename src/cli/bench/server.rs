//! `pgscanviz bench server`.

use std::path::PathBuf;

use anyhow::Result;
use itertools::{Itertools, iproduct};
use serde_json::json;

use super::{Format, FormatOption, command_line, print_document};
use crate::bench::server::{Candidate, Experiment};
use crate::bench::stats::{DEFAULT_ROUNDS, MAX_ROUNDS, MIN_ROUNDS};
use crate::capture::cluster::Build;
use crate::capture::{ScanKind, Setting, require_platform};
use crate::cli::output::{print_csv, print_json, warn, warnings_so_far};
use crate::cli::progress_bar::with_progress_bar;
use crate::cli::server_options::{ServerOptions, Target};
use crate::cli::{Status, UsageError, choices, values};
use crate::machine::host::Host;
use crate::progress::Cancelled;
use crate::scan::io::Cache;
use crate::text::{JSON_FORMAT, VERSION, csv_rows, printable, shown};

const MAX_CANDIDATES: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// How many times the query is timed on each server
    #[arg(long, value_name = "N", default_value_t = DEFAULT_ROUNDS, value_parser = values::number::<usize>(MIN_ROUNDS as u64..=MAX_ROUNDS as u64))]
    rounds: usize,
    /// Time each build under each of these values of one server setting
    #[arg(long, value_name = "NAME=A,B")]
    sweep: Option<Setting>,
    /// With warm, the query runs once before each timed run. With cold, shared_buffers and the OS
    /// cache are emptied first [default: warm; with --scan bitmap, cold]
    #[arg(long, value_parser = choices::of::<Cache>(), hide_possible_values = true)]
    cache: Option<Cache>,
    /// The query to time if there is no --sql. seq is Freund's sequential scan, and bitmap is
    /// Plageman's bitmap scan
    #[arg(long, default_value = "seq", value_parser = choices::of::<ScanKind>(), conflicts_with = "sql")]
    scan: ScanKind,
    /// The database to connect to [default: postgres]
    #[arg(long, value_name = "NAME", alias = "dbname", alias = "database")]
    db: Option<String>,
    #[command(flatten)]
    servers: ServerOptions,
    #[command(flatten)]
    output: FormatOption,
}

pub fn run(args: Args) -> Result<Status> {
    let (mut experiment, host) = (args.experiment()?, &Host::describe());
    let results = with_progress_bar("timing", 0, |progress| experiment.run(progress))?;
    experiment.warnings(&results).iter().for_each(warn);
    let command = &command_line();
    match args.output.format {
        Format::Json => print_json(&json!({
            "format": JSON_FORMAT,
            "version": VERSION,
            "command": command,
            "machine": host,
            "query": experiment.query.sql,
            "interrupted": results.is_interrupted,
            "results": experiment.rows(&results),
            "warnings": warnings_so_far(),
        })),
        Format::Csv => print_csv(csv_rows(
            &experiment.rows(&results),
            &["server", "server_version", "settings"],
            &host.text(),
            command,
        )),
        format => print_document(format, experiment.report(&results, host, command)),
    }?;
    if results.is_interrupted { Err(Cancelled.into()) } else { Ok(Status::Done) }
}

impl Args {
    /// The values of the setting that is swept, or else one that stands for no setting.
    fn swept(&self) -> Result<Vec<Option<Setting>>, UsageError> {
        let given = self.servers.set.iter().chain(&self.sweep);
        if let Some(name) = given.map(|setting| &setting.name).duplicates().next() {
            bail_usage!(
                "{name} is set twice, and --set applies to every server; to compare values, write --sweep {name}=A,B"
            );
        }
        let of = |Setting { name, value }: &Setting| {
            Vec::from_iter(
                value
                    .split(',')
                    .map(|it| Some(Setting { name: name.clone(), value: it.trim().into() })),
            )
        };
        let swept = self.sweep.as_ref().map_or(vec![None], of);
        match self.servers.server.len() * swept.len() {
            2..=MAX_CANDIDATES => Ok(swept),
            ..2 => {
                bail_usage!("give two or more builds with --server, or one and --sweep NAME=A,B")
            }
            count => {
                bail_usage!("that makes {count} servers to time, and the limit is {MAX_CANDIDATES}")
            }
        }
    }

    fn experiment(&self) -> Result<Experiment> {
        let swept = self.swept()?;
        require_platform()?;
        let (builds, scripts) = (self.servers.builds()?, self.servers.scripts()?);
        let distinct = Vec::from_iter(builds.iter().unique_by(|build| &build.folder));
        let has_short_names = distinct.iter().map(|build| build.short_name()).all_unique();
        let candidate = |((typed, build), swept): ((&PathBuf, &Build), &Option<Setting>)| {
            let name = if has_short_names { build.short_name() } else { shown(typed) };
            let parts = [
                Some(name).filter(|_| swept.is_none() || distinct.len() > 1),
                swept.as_ref().map(Setting::to_string),
            ];
            Candidate {
                server: typed.to_string_lossy().into(),
                label: printable(&parts.into_iter().flatten().join(" ")),
                cluster: distinct.iter().position(|&it| it == build).unwrap_or(0),
                settings: self.servers.set.iter().chain(swept).cloned().collect(),
            }
        };
        let candidates: Vec<_> =
            iproduct!(self.servers.server.iter().zip(&builds), &swept).map(candidate).collect();
        let mut workload = self.servers.workload(&Target {
            database: self.db.as_deref(),
            cache: self.cache,
            ..Target::default()
        });
        workload.settings.clone_from(&candidates[0].settings);
        Ok(Experiment {
            clusters: distinct
                .iter()
                .map(|&build| self.servers.cluster(build.clone(), &scripts))
                .try_collect()?,
            candidates,
            query: workload.query(self.scan),
            is_cold: workload.cache_for(self.scan) == Cache::Cold,
            database: workload.database,
            rounds: self.rounds,
        })
    }
}
