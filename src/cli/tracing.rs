//! `--save-trace`, and whether what is saved may hold a user's values.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::UsageError;
use super::output::notify;
use super::progress_bar::with_progress_bar;
use super::source::SourceOptions;
use crate::redaction::Redaction;
use crate::run::Run;
use crate::scan::seq::Strategy;
use crate::scan::{MAX_TRACED_WORKERS, ScanInput};
use crate::text::shown;
use crate::trace_file::{self, Trace};
use crate::warning::Warning;
use crate::writing::WholeFile;

#[derive(clap::Args)]
pub struct PrivacyOption {
    /// Let recordings and traces hold your table's row values, and paths and server names
    #[arg(long, help_heading = "Saving")]
    with_values: bool,
}

impl PrivacyOption {
    pub fn redaction(&self) -> Redaction {
        if self.with_values { Redaction::Off } else { Redaction::On }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Saving")]
pub struct TraceOptions {
    /// Save the table's pages and this run's measurements in a file. `replay` plays it, and any command
    /// can open it as SOURCE
    #[arg(long, value_name = "TRACE")]
    save_trace: Option<PathBuf>,
    /// Replace that file if it exists and is a trace
    #[arg(long, requires = "save_trace")]
    force: bool,
}

impl TraceOptions {
    pub fn is_asked_for(&self) -> bool {
        self.save_trace.is_some()
    }

    /// Checks that the trace can be saved. It comes before the run, so that none is made in vain.
    pub fn check(&self, source: &SourceOptions) -> Result<()> {
        self.save_trace.iter().try_for_each(|path| source.refuse_as_output(path))?;
        self.check_path()
    }

    /// As [`Self::check`], for a command that reads no file.
    pub fn check_path(&self) -> Result<()> {
        let Some(path) = &self.save_trace else { return Ok(()) };
        // A trace's name has no ending to tell it from a heap file's.
        ensure!(
            !path.is_file() || trace_file::is_trace(path),
            "{} exists and is no trace, so it is never replaced; choose another name",
            shown(path)
        );
        WholeFile::create(path, self.force).map(drop)
    }

    pub fn check_workers(&self, workers: usize) -> Result<(), UsageError> {
        if workers > MAX_TRACED_WORKERS && self.is_asked_for() {
            bail_usage!(
                "a trace is shown on the Workers screen, so it has at most {MAX_TRACED_WORKERS} --workers"
            );
        }
        Ok(())
    }

    /// The warning for a run that is saved, and so was traced.
    pub fn time_warning() -> Warning {
        Warning::timing("the scan was traced, which its time includes", "")
    }

    pub fn save_one(
        &self,
        table: &Arc<ScanInput>,
        run: &Arc<Run>,
        privacy: &PrivacyOption,
    ) -> Result<()> {
        self.save(Arc::clone(table), vec![Arc::clone(run)], Strategy::initial(), privacy)
    }

    /// Saves the runs, if that was asked for. A replay's Page screen will open with `strategy`.
    pub fn save(
        &self,
        table: Arc<ScanInput>,
        mut runs: Vec<Arc<Run>>,
        strategy: &'static Strategy,
        privacy: &PrivacyOption,
    ) -> Result<()> {
        let Some(path) = &self.save_trace else { return Ok(()) };
        runs.retain(|run| run.is_worth_saving());
        let trace = Trace::new(table, runs, strategy);
        let write = |_: &_| trace.write(WholeFile::create(path, self.force)?, privacy.redaction());
        with_progress_bar("saving the trace", 0, write)?;
        notify(&format!("saved {0}; `pgscanviz replay {0}` plays it", shown(path)));
        Ok(())
    }
}
