//! Options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::output::warn;
use super::{UsageError, values};
use crate::heap::BlockNumber;
use crate::machine::lanes::Kernel;
use crate::mvcc::Snapshot;
use crate::query::{Columns, Query, Select, Where};
use crate::scan::Subject;
use crate::scan::bitmap::{MAX_EIC, MAX_WORKERS, Settings, Variant};
use crate::source::samples::Sample;
use crate::source::{Placement, Source};

#[derive(clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceOptions {
    /// A heap file, or one dumped page. FILE.1, FILE.2 and so on follow by themselves
    pub source: Option<PathBuf>,
    /// A bundled table, in place of SOURCE
    #[arg(long, value_name = "NAME", value_parser = values::sample())]
    #[arg(conflicts_with_all = ["source", "first_block", "pgdata"])]
    pub sample: Option<&'static Sample>,
    /// The block number of the file's first page
    #[arg(long, value_name = "N", value_parser = values::block, requires = "source")]
    first_block: Option<BlockNumber>,
    /// The data directory that has the status files [default: found above SOURCE]
    #[arg(long, value_name = "DIR", requires = "source")]
    pgdata: Option<PathBuf>,
}

impl SourceOptions {
    /// `None` if the user named nothing.
    pub fn open_if_named(&self) -> Result<Option<Source>> {
        let source = match (&self.source, self.sample) {
            (Some(path), _) => Source::open(path, self.first_block, self.pgdata.as_deref())?,
            (None, Some(sample)) => sample.open()?,
            (None, None) => return Ok(None),
        };
        source.warnings.iter().for_each(|warning| warn(warning));
        Ok(Some(source))
    }

    pub fn open(&self) -> Result<Source> {
        let missing = || UsageError("name a heap file, or try --sample churn".into()).into();
        self.open_if_named()?.ok_or_else(missing)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Query")]
pub struct QueryOptions {
    /// The leading columns, such as 'a int8, b text'. Samples and generated files need none
    #[arg(long, value_name = "LIST")]
    columns: Option<Columns>,
    /// As pg_current_snapshot() prints it [default: all that is known to have committed]
    #[arg(long, value_name = "XMIN:XMAX:XIP")]
    snapshot: Option<Snapshot>,
    /// Aggregates: count(*), count(column), sum(column) [default: count(*)]
    #[arg(long, value_name = "LIST")]
    pub select: Option<Select>,
    /// Conditions joined by `and`, such as 'a between 1 and 8 and c is not null'
    #[arg(long = "where", value_name = "COND", allow_hyphen_values = true)]
    pub filter: Option<Where>,
}

impl QueryOptions {
    pub fn subject(&self, mut source: Source) -> Result<Subject> {
        if let Some(columns) = &self.columns {
            source.declare_columns(columns.clone())?;
        }
        Ok(Subject { snapshot: self.snapshot.clone(), ..Subject::new(source) })
    }

    pub fn query(&self, subject: &Subject, default: Select) -> Result<Query, UsageError> {
        let (select, filter) =
            (self.select.clone().unwrap_or(default), self.filter.clone().unwrap_or_default());
        Ok(Query::new(&subject.source.columns, &select, &filter)?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Memory and CPU")]
pub struct MachineOptions {
    /// Where the pages lie while they are scanned [default: file; for bench, in-order]
    #[arg(long, value_parser = values::choice::<Placement>())]
    placement: Option<Placement>,
    /// Whether a private copy asks for huge pages
    #[arg(long, default_value = "on", value_name = "SWITCH", value_parser = values::choice::<Switch>())]
    huge_pages: Switch,
    /// The instructions that simd uses [default: the widest that this CPU has]
    #[arg(long, value_parser = values::kernel())]
    kernel: Option<Kernel>,
}

impl MachineOptions {
    pub fn apply(&self, subject: &mut Subject, default: Placement) -> Result<()> {
        subject.kernel = self.kernel.unwrap_or(subject.kernel);
        subject.source.relation.place(self.placement.unwrap_or(default), self.asks_for_huge_pages())
    }

    pub fn asks_for_huge_pages(&self) -> bool {
        self.huge_pages == Switch::On
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Bitmap scan")]
pub struct WorkerOptions {
    /// The order of a worker's steps
    #[arg(long, value_parser = values::choice::<Variant>(), default_value = "pg16")]
    variant: Variant,
    /// Workers besides the leader [default: 0; on the Workers screen, 4]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(0..=MAX_WORKERS as u64))]
    workers: Option<usize>,
    /// effective_io_concurrency [default: 1; on the Workers screen, 8]
    #[arg(long, value_name = "N", value_parser = values::number::<u16>(0..=MAX_EIC.into()))]
    eic: Option<u16>,
    /// Simulate slower storage: a block is ready this long after it is first advised or requested
    #[arg(long, value_name = "TIME", value_parser = values::delay)]
    read_delay: Option<Duration>,
}

impl WorkerOptions {
    pub fn settings(&self, workers: usize, eic: u16, read_delay: Duration) -> Settings {
        Settings {
            variant: self.variant,
            workers: self.workers.unwrap_or(workers),
            eic: self.eic.unwrap_or(eic),
            read_delay: self.read_delay.unwrap_or(read_delay),
        }
    }
}
