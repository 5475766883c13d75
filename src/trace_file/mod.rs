//! Trace files: a table's first pages and a list of runs, with the machine that made them.
//!
//! A [`Trace`] produces runs by looking them up, so the screens that replay it are the ones that
//! showed it live. Only the module of each format version has stored types.

mod bundled;
mod file;
mod source;
mod v1;

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

pub use self::bundled::WithBundledMaps;
#[cfg(feature = "internals")]
pub use self::bundled::bundled_line;
pub use self::file::{bundled_captures, is_trace, read};
pub use self::source::{STAGES, Stage};
pub use self::v1::MAX_PAGES;
use crate::machine::host::Host;
use crate::run::{CaptureSpec, Execution, Producer, Run, RunSpec, Summary, ThisMachine};
use crate::scan::ScanInput;
use crate::scan::seq::Strategy;
use crate::source::table::Table;
use crate::text::{VERSION, counted, grouped};

pub struct Trace {
    /// The version of pgscanviz that saved the trace.
    program: String,
    pub machine: String,
    pub cores: Option<usize>,
    /// The strategy that the Page screen opens with.
    pub strategy: &'static Strategy,
    pub table: Arc<ScanInput>,
    /// The latest runs of each kind. The last scan or benchmark is the one to open on.
    pub runs: Vec<Arc<Run>>,
}

impl Producer for Trace {
    fn produce(&self, execution: &mut Execution) -> Result<Summary> {
        if execution.spec.needs_no_table() {
            return ThisMachine.produce(execution);
        }
        execution.replay(&self.runs)
    }
}

impl Trace {
    /// A trace of runs that were made on this machine.
    pub fn new(table: Arc<ScanInput>, runs: Vec<Arc<Run>>, strategy: &'static Strategy) -> Self {
        let host = Host::describe();
        Self {
            program: VERSION.into(),
            machine: host.text(),
            cores: host.cores,
            strategy,
            table,
            runs,
        }
    }

    /// Says where the trace was made, and what it holds.
    pub fn about(&self) -> String {
        let (Self { machine, program, .. }, source) = (self, &self.table.context.source);
        let contents = |run: &Arc<Run>| match &run.spec {
            RunSpec::StrategyTimes(_) => (0, "times per tuple", Vec::new()),
            RunSpec::Cache(_) => (1, "cache maps", Vec::new()),
            RunSpec::Bitmap(spec) if spec.settings.is_sequential => {
                (2, "a sequential scan's reads", Vec::new())
            }
            RunSpec::Bitmap(_) => (2, "a bitmap scan", Vec::new()),
            RunSpec::Seq(spec) => (3, "a sequential scan", Vec::from_iter(spec.generated)),
            RunSpec::SeqBench(spec) => {
                (4, "a comparison of strategies", Vec::from_iter(spec.generated))
            }
            RunSpec::BitmapBench(grid) => (5, "a grid of bitmap scans", grid.generated_tables()),
            RunSpec::Capture(CaptureSpec { block: Some(_), .. }) => {
                (6, "a server's page step", Vec::new())
            }
            RunSpec::Capture(_) | RunSpec::Model(..) => (7, "a server's run", Vec::new()),
        };
        let held = Vec::from_iter(self.runs.iter().map(contents).sorted_by_key(|it| it.0));
        let generated = held.iter().rev().flat_map(|(.., tables)| tables);
        let describe =
            |table: &Table| format!("{}: {}, generated", table.name(), counted(table.rows, "row"));
        // A grid on generated tables is saved with a sample's pages, on which nothing ran.
        let is_placeholder = matches!(&self.runs[..], [only]
            if matches!(&only.spec, RunSpec::BitmapBench(grid) if grid.named.is_none()));
        let captured = self.runs.iter().filter_map(|run| run.summary.try_as_run_capture_ref());
        let captured = Vec::from_iter(
            captured
                .map(|it| format!("{}: no pages", it.subject.table))
                .filter(|it| source.relation.pages() == 0 || !it.starts_with(&source.name)),
        );
        let servers =
            self.runs.iter().filter_map(|run| run.spec.try_as_capture_ref()).map(|it| &it.server);
        let servers = servers
            .unique_by(|it| it.number)
            .map(|it| format!("server   PostgreSQL {}\n", it.name.version));
        let is_placeholder = is_placeholder || source.relation.pages() == 0 && !captured.is_empty();
        let own = (!is_placeholder).then(|| {
            format!(
                "{}: {} of {}, {} row values",
                source.name,
                grouped(source.relation.pages() as u64),
                counted(source.whole_pages() as u64, "page"),
                if source.has_values() { "with" } else { "without" },
            )
        });
        format!(
            "machine  {machine}\nprogram  pgscanviz {program}\n{}table    {}\nruns     {}",
            String::from_iter(servers),
            own.into_iter()
                .chain(generated.map(describe).chain(captured).unique())
                .join("\n         "),
            if held.is_empty() {
                "none".into()
            } else {
                held.iter().map(|it| it.1).dedup().join(", ")
            }
        )
    }
}
