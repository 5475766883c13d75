//! Options that several commands share.

use anyhow::Result;

use super::output::warn;
use super::progress_bar::with_plain_progress_bar;
use super::{UsageError, choices, values};
use crate::machine::cpu::CacheLine;
use crate::machine::lanes::Kernel;
use crate::machine::numa::Binding;
use crate::mvcc::Snapshot;
use crate::progress::Progress;
use crate::query::{Columns, Query, Select, Where};
use crate::scan::ScanContext;
use crate::scan::seq::{MAX_DISTANCE, Plan, Strategy};
use crate::source::{Layout, Placement, Source, check_room};
use crate::warning::{Kind, Warning};

/// How tuples are read and judged.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Query")]
pub struct RowOptions {
    /// The table's leading columns, for a source that has no catalog. Write them as in CREATE
    /// TABLE, such as 'a int8, b text'
    #[arg(long, value_name = "LIST")]
    columns: Option<Columns>,
    /// The snapshot that decides which rows are visible, as pg_current_snapshot() prints it
    /// [default: see every transaction that is known to have committed]
    #[arg(long, value_name = "XMIN:XMAX:XIP")]
    snapshot: Option<Snapshot>,
}

impl RowOptions {
    pub fn context(&self, mut source: Source) -> Result<ScanContext> {
        if let Some(columns) = &self.columns {
            source.declare_columns(columns.clone())?;
        }
        Ok(ScanContext::new(source).under(self.snapshot.clone(), usize::MAX))
    }
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Query")]
pub struct QueryOptions {
    #[command(flatten)]
    rows: RowOptions,
    /// The aggregates to compute. Each is count(*), or the count, sum, min or max of a column
    /// [default: count(*)]
    #[arg(long, value_name = "LIST")]
    pub select: Option<Select>,
    /// The conditions that a row must meet, joined by `and`, such as "a between 1 and 8 and day >=
    /// '2024-01-31'"
    #[arg(long = "where", value_name = "COND", allow_hyphen_values = true)]
    pub filter: Option<Where>,
}

impl QueryOptions {
    pub fn is_given(&self) -> bool {
        self.rows.columns.is_some()
            || self.rows.snapshot.is_some()
            || self.select.is_some()
            || self.filter.is_some()
    }

    /// Takes from `given` whatever this does not say.
    pub fn inherit(&mut self, given: &Self) {
        let (own, given) = (self.clone(), given.clone());
        let (columns, snapshot) =
            (own.rows.columns.or(given.rows.columns), own.rows.snapshot.or(given.rows.snapshot));
        *self = Self {
            rows: RowOptions { columns, snapshot },
            select: own.select.or(given.select),
            filter: own.filter.or(given.filter),
        };
    }

    pub fn context(&self, source: Source) -> Result<ScanContext> {
        self.rows.context(source)
    }

    /// Builds the query, and leaves its warnings for the caller to show.
    pub fn resolve(&self, context: &ScanContext, default: Select) -> Result<Query, UsageError> {
        let (select, filter) =
            (self.select.clone().unwrap_or(default), self.filter.clone().unwrap_or_default());
        let query = Query::new(&context.source.columns, &select, &filter);
        query.map_err(|error| match context.source.require_values() {
            Ok(()) => error.into(),
            Err(lack) => UsageError(lack.to_string()),
        })
    }

    pub fn query(&self, context: &ScanContext, default: Select) -> Result<Query, UsageError> {
        let query = self.resolve(context, default)?;
        context.warnings(&query).iter().for_each(warn);
        Ok(query)
    }
}

#[derive(Clone, clap::Args)]
pub struct VerifyOption {
    /// Verify checksums before any timing, and count a page that fails as damaged [default: on]
    #[arg(long, value_name = "SWITCH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "on", value_parser = choices::of::<Switch>(), help_heading = "Source")]
    verify: Option<Switch>,
}

impl VerifyOption {
    pub fn is_on(&self) -> bool {
        self.verify != Some(Switch::Off)
    }

    /// Takes from `given` what is not set here.
    pub fn inherit(&mut self, given: &Self) {
        self.verify = self.verify.or(given.verify);
    }

    /// Turns verification on or off. If `--verify` was given, warns of a table without checksums.
    pub fn apply(&self, context: ScanContext) -> ScanContext {
        const PAGES_TRIED: usize = 16;
        let source = &context.source;
        let tried = source.relation.spread(PAGES_TRIED).filter(|_| self.verify == Some(Switch::On));
        let reasons = tried.map(|index| source.checksum(index).reason());
        if let Some([reason, ..]) = reasons.collect::<Option<Vec<_>>>().as_deref() {
            warn(&Warning::new(Kind::UnusedOption, format!("checksums are n/a: {reason}"), ""));
        }
        ScanContext { verifies: self.is_on(), ..context }
    }
}

pub fn verify_with_progress(context: &ScanContext) -> Result<()> {
    with_plain_progress_bar("verifying checksums", |progress| {
        progress.set_total(context.source.relation.pages() as u64);
        Ok(context.verify(progress)?)
    })
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Memory and CPU")]
pub struct MachineOptions {
    /// Whether a private copy of the table asks for huge pages
    #[arg(long, default_value = "on", value_name = "SWITCH", value_parser = choices::of::<Switch>())]
    huge_pages: Switch,
    /// The vector instructions that the simd strategy uses [default: the widest that this CPU has]
    #[arg(long, value_parser = choices::kernel())]
    kernel: Option<Kernel>,
    /// The size of cache line that the prefetches and the screens assume [default: this machine's;
    /// in a recording, 64]
    #[arg(long, value_name = "BYTES", value_parser = choices::of::<CacheLine>())]
    cache_line: Option<CacheLine>,
}

impl MachineOptions {
    /// Takes from `given` what is not set here.
    pub fn inherit(&mut self, given: &Self) {
        self.kernel = self.kernel.or(given.kernel);
        self.cache_line = self.cache_line.or(given.cache_line);
    }

    pub fn on_cpu(&self, context: ScanContext) -> ScanContext {
        let cache_line = self.cache_line.unwrap_or(context.cache_line);
        ScanContext { kernel: self.kernel.unwrap_or(context.kernel), cache_line, ..context }
    }

    pub fn asks_for_huge_pages(&self) -> bool {
        self.huge_pages == Switch::On
    }
}

/// For the commands that scan in one place.
#[derive(Clone, clap::Args)]
pub struct PlacedOptions {
    #[command(flatten)]
    pub machine: MachineOptions,
    /// Where the pages lie in memory while they are scanned
    #[arg(long, default_value = "file", value_parser = choices::of::<Placement>())]
    pub placement: Placement,
}

impl PlacedOptions {
    pub fn apply(&self, context: ScanContext) -> Result<ScanContext> {
        let context = self.machine.on_cpu(context);
        if self.placement == Placement::File {
            return Ok(context);
        }
        let layout = Layout {
            is_shuffled: self.placement == Placement::Shuffled,
            huge_pages: self.machine.asks_for_huge_pages(),
            binding: Binding::default(),
        };
        let stored = &context.source.relation;
        check_room(stored.bytes(), &[&layout], "use --placement file")?;
        let copy = |index, bytes: &mut [u8]| bytes.copy_from_slice(stored.page(index));
        Ok(context.with_relation(stored.copied(&layout, &Progress::default(), copy)?))
    }
}

#[derive(Clone, clap::Args)]
pub struct PlanOptions {
    /// How far ahead the strategy prefetches. The unit is line pointers, tuples or pages, depending
    /// on the strategy. 0 turns its prefetch off
    #[arg(long, value_name = "N", value_parser = values::number::<u16>(0..=MAX_DISTANCE.into()))]
    distance: Option<u16>,
    /// Scan the pages, and the rows in each page, from last to first
    #[arg(long)]
    pub backward: bool,
}

impl PlanOptions {
    pub fn plans(&self, strategies: &[&'static Strategy]) -> Vec<Plan> {
        if self.distance.is_some() && strategies.iter().all(|strategy| strategy.distance.is_none())
        {
            let remedy =
                format!("these strategies have one: {}", choices::strategies_with_a_distance());
            warn(&Warning::new(Kind::UnusedOption, "--distance does nothing here", remedy));
        }
        let plan = |&strategy: &&'static Strategy| {
            Plan { is_backward: self.backward, ..strategy.into() }.at_distance(self.distance)
        };
        strategies.iter().map(plan).collect()
    }
}
