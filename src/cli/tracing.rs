//! `--save-trace`, and whether what is saved may hold a user's values.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::UsageError;
use super::output::tell;
use super::progress_bar::with_progress_bar;
use super::source::SourceOptions;
use crate::saved::{self, Keeper};
use crate::scan::Scene;
use crate::scan::seq::Strategy;
use crate::text::shown;
use crate::ui::{Discretion, Job, MAX_WORKERS, News, Task};
use crate::warning::Warning;
use crate::work::Runner;
use crate::writing::WholeFile;

#[derive(clap::Args)]
pub struct PrivacyOption {
    /// Let recordings and traces hold your table's row values, and paths and server names
    #[arg(long, help_heading = "Saving")]
    with_values: bool,
}

impl PrivacyOption {
    pub fn discretion(&self) -> Discretion {
        if self.with_values { Discretion::Frank } else { Discretion::Discreet }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Saving")]
pub struct TraceOptions {
    /// Keep the run, with its machine and its measurements, for `replay` and `record`
    #[arg(long, value_name = "TRACE")]
    save_trace: Option<PathBuf>,
    /// Replace that file if it is a trace already
    #[arg(long, requires = "save_trace")]
    force: bool,
}

impl TraceOptions {
    pub fn is_asked_for(&self) -> bool {
        self.save_trace.is_some()
    }

    /// Before the run, so that no run is made in vain.
    pub fn check(&self, source: &SourceOptions) -> Result<()> {
        let Some(path) = &self.save_trace else { return Ok(()) };
        source.refuse_as_output(path)?;
        // A trace's name has no ending to tell it from a heap file's.
        ensure!(
            !path.is_file() || saved::is_trace(path),
            "{} exists and is no trace, so it is never replaced; choose another name",
            shown(path)
        );
        WholeFile::create(path, self.force).map(drop)
    }

    pub fn check_workers(&self, workers: usize) -> Result<(), UsageError> {
        let problem = format!(
            "a trace is shown on the Workers screen, so it has at most {MAX_WORKERS} --workers"
        );
        (workers <= MAX_WORKERS || !self.is_asked_for()).then_some(()).ok_or(UsageError(problem))
    }

    /// For a run that is saved, and so traced.
    pub fn time_warning() -> Warning {
        Warning::timing("the scan was traced, which its time includes", "")
    }

    pub fn keeper(&self, scene: &Scene, discretion: Discretion) -> Option<Keeper> {
        self.is_asked_for().then(|| Keeper::new(Arc::new(scene.clone()), discretion))
    }

    /// A replay's Page screen is to open with `strategy`.
    pub fn save(&self, keeper: &Keeper, strategy: &Strategy) -> Result<()> {
        let Some(path) = &self.save_trace else { return Ok(()) };
        with_progress_bar("saving the trace", 0, |_| {
            keeper.save(strategy, WholeFile::create(path, self.force)?)
        })?;
        tell(&format!("saved {0}; `pgscanviz replay {0}` plays it", shown(path)));
        Ok(())
    }
}

/// Does a task as the screens would have it done, and returns all its news but the events.
pub fn run_kept(keeper: &Keeper, task: Task) -> Vec<News> {
    let job = Job { id: 0, scene: keeper.scene(), task, progress: Arc::default() };
    let mut all = Vec::new();
    keeper.run(&job, &mut |news| {
        all.extend(Some(news).filter(|it| !matches!(it, News::Events(..) | News::Claims(_))))
    });
    all
}
