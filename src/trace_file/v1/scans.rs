//! Converting parallel scans to and from format 1.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::events::{self, MAX_NANOS, renumbered};
use super::mirror::Mirror;
use super::{Bulk, stored};
use crate::heap::{BlockNumber, Geometry};
use crate::query::Totals;
use crate::redaction::Redaction;
use crate::run::{Bitmap, BitmapSpec, EventLog, Record, Run, RunSpec, SeqSpec, Summary};
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{BlockList, IoMethod, Report, Settings, Variant};
use crate::scan::seq::parallel::{self, Chunk, Claimer};
use crate::scan::{DamageReport, MAX_TRACED_WORKERS, Outcome, ScanInput};
use crate::source::table::Table;
use crate::timeline::run_state::RunState;

/// The part named `bitmap`, in postcard: each block, with the number of its TIDs unless it is lossy.
type Entries = Vec<(u32, Option<u16>)>;

pub fn store_blocks(blocks: &BlockList) -> Result<Vec<u8>> {
    let entries: Entries = blocks.entries.iter().map(|&(block, tids)| (block.0, tids)).collect();
    Ok(postcard::to_stdvec(&entries)?)
}

pub fn restore_blocks(bytes: &[u8]) -> Result<BlockList> {
    let entries: Entries = postcard::from_bytes(bytes)?;
    let is_rising = entries.iter().tuple_windows().all(|(one, next)| one.0 < next.0);
    let max_tids = entries.iter().filter_map(|entry| entry.1).max().unwrap_or(0);
    ensure!(
        is_rising && usize::from(max_tids) <= Geometry::MAX.max_items(),
        "its bitmap is unsound"
    );
    Ok(BlockList::new(
        entries.into_iter().map(|(block, tids)| (BlockNumber(block), tids)).collect(),
    ))
}

pub fn store_events(log: &EventLog, blocks: &BlockList) -> Result<Vec<u8>> {
    events::store(log, |event| renumbered(event, |block| blocks.entry_of(BlockNumber(block))))
}

/// Refuses an event that a scan of `blocks`, which began in `state`, could not have made.
pub fn restore_events(
    packed: &[u8],
    dropped: u64,
    mut state: RunState,
    blocks: &BlockList,
) -> Result<EventLog> {
    events::restore(packed, dropped, |mut record: Record| {
        let to_block = |entry| Some(blocks.entries.get(entry as usize)?.0.0);
        record.event = renumbered(record.event, to_block)?;
        state.admits(&record, blocks).then(|| state.apply(&record)).map(|()| record.event)
    })
}

/// Aggregates may give a row's value away, and the screens do not say how a page was damaged, so
/// neither is stored.
impl Mirror for stored::Found {
    type Live = Outcome;

    fn store(Outcome { totals, assumed, guesses, damage }: &Outcome) -> Self {
        let (damaged_pages, first_damaged) = (damage.count, damage.first.map(|block| block.0));
        let guesses = Some(Mirror::store(guesses));
        Self { rows: totals.rows, assumed: *assumed, guesses, damaged_pages, first_damaged }
    }

    fn restore(self) -> Outcome {
        let (count, first) = (self.damaged_pages, self.first_damaged.map(BlockNumber));
        let damage = DamageReport { count, first, named: Vec::new() };
        let guesses = self.guesses.restore().unwrap_or_default();
        Outcome { totals: Totals::of_count(self.rows), assumed: self.assumed, guesses, damage }
    }
}

impl stored::Settings {
    /// A variant of the run that has these settings. It keeps the mark that it had when it ran.
    pub fn restore_variant(&self, stored::Variant(variant): stored::Variant) -> Variant {
        let had_original =
            [Variant::PG16, Variant::STREAM18, Variant::STREAM_URING].contains(&variant);
        if self.io_method.is_none() && !had_original {
            variant.as_reconstruction()
        } else {
            variant
        }
    }
}

impl Mirror for stored::Settings {
    type Live = Settings;

    fn store(live: &Settings) -> Self {
        Self {
            variant: stored::Variant(live.variant),
            recheck_flag: Mirror::store(&live.recheck_flag),
            cache: Mirror::store(&live.cache),
            io_method: Some(Mirror::store(&live.io_method)),
            hits: Mirror::store(&live.hits),
            workers: live.workers,
            eic: live.eic,
            io_combine_limit: live.io_combine_limit,
            max_pins: live.max_pins,
            skip_fetch: live.skip_fetch,
            read_delay: live.read_delay,
            schedule_seed: live.schedule_seed,
            is_sequential: live.is_sequential,
            io_workers: live.io_workers,
        }
    }

    fn restore(self) -> Settings {
        Settings {
            variant: self.restore_variant(self.variant),
            recheck_flag: self.recheck_flag.restore(),
            cache: self.cache.restore(),
            io_method: self.io_method.restore().unwrap_or(IoMethod::Sync),
            hits: self.hits.restore(),
            workers: self.workers,
            eic: self.eic,
            io_combine_limit: self.io_combine_limit,
            max_pins: self.max_pins,
            skip_fetch: self.skip_fetch,
            read_delay: self.read_delay,
            schedule_seed: self.schedule_seed,
            is_sequential: self.is_sequential,
            io_workers: self.io_workers,
        }
    }
}

/// Adds a run to the `earlier` sides, which share its bitmap.
pub fn store_side(
    earlier: Option<stored::Workers>,
    run: &Run,
    spec: &BitmapSpec,
    report: &Report,
    redaction: Redaction,
    bulk: &mut Bulk,
) -> Result<stored::Workers> {
    let bitmap = run.bitmap.as_ref().context("the run has no bitmap")?;
    let (blocks, mut sides) = (&bitmap.blocks, earlier.map_or(Vec::new(), |it| it.sides));
    bulk.insert("bitmap".into(), store_blocks(blocks)?);
    bulk.insert(format!("events/{}", sides.len()), store_events(&run.events, blocks)?);
    sides.push(stored::Side {
        settings: Mirror::store(&spec.settings),
        dropped: run.events.dropped,
        found: Mirror::store(&report.outcome),
        statistics: Mirror::store(&report.statistics),
        accounts: Mirror::store(&report.accounts),
        elapsed: report.elapsed,
        not_cold: report.not_cold.clone(),
        not_warm: report.not_warm.clone(),
        lacked_advice: report.lacked_advice,
    });
    let condition = redaction.condition(&bitmap.table.context.source, bitmap.condition.as_deref());
    let (selection, work_mem) = (Mirror::store(&bitmap.selection), bitmap.work_mem.0);
    let (condition, indexes) = (condition.map(String::from), Mirror::store(&bitmap.indexes));
    Ok(stored::Workers { selection, condition, work_mem, sides, indexes })
}

impl stored::Workers {
    /// Returns a run for each side. `part` finds a bulky part by its name.
    pub fn restore<'a>(
        self,
        table: &Arc<ScanInput>,
        part: impl Fn(&str) -> Result<&'a [u8]>,
    ) -> Result<Vec<Run>> {
        let blocks = Arc::new(restore_blocks(part("bitmap")?)?);
        let are_alike = self
            .sides
            .iter()
            .map(|it| (it.settings.workers, it.settings.is_sequential))
            .all_equal();
        ensure!((1..=2).contains(&self.sides.len()) && are_alike, "its sides do not match");
        let bitmap = Arc::new(Bitmap {
            table: Arc::clone(table),
            condition: self.condition,
            selection: self.selection.restore(),
            work_mem: WorkMem(self.work_mem),
            indexes: self.indexes.restore(),
            blocks,
            built: None,
        });
        let side = |(number, side): (usize, stored::Side)| {
            side.restore(&bitmap, part(&format!("events/{number}"))?, number > 0)
        };
        self.sides.into_iter().enumerate().map(side).collect()
    }
}

impl stored::Side {
    fn restore(self, bitmap: &Arc<Bitmap>, packed: &[u8], is_second_side: bool) -> Result<Run> {
        let (settings, blocks) = (self.settings.restore(), &bitmap.blocks);
        ensure!(
            settings.workers <= MAX_TRACED_WORKERS && settings.is_within_limits(),
            "its settings pass their limits"
        );
        ensure!(self.accounts.len() == settings.participants(), "its workers do not add up");
        let spent = self.accounts.iter().flat_map(|account| account.spent);
        let longest = spent.chain([self.elapsed, settings.read_delay]).max().unwrap_or_default();
        ensure!(longest <= Duration::from_nanos(MAX_NANOS), "its times pass their limit");
        let events = restore_events(packed, self.dropped, RunState::new(settings), blocks)?;
        let report = Report {
            outcome: self.found.restore(),
            statistics: self.statistics.restore(),
            accounts: self.accounts.restore(),
            io_accounts: Vec::new(),
            tids: Vec::new(),
            elapsed: self.elapsed,
            not_cold: self.not_cold,
            not_warm: self.not_warm,
            lacked_advice: self.lacked_advice,
        };
        let spec = BitmapSpec { is_second_side, ..BitmapSpec::new(bitmap.work_mem, settings) };
        let run = Run::new(RunSpec::Bitmap(spec), Summary::Bitmap(report));
        Ok(Run { bitmap: Some(Arc::clone(bitmap)), events, ..run })
    }
}

impl stored::Chunks {
    pub fn store(
        run: &Run,
        spec: &SeqSpec,
        report: &parallel::Report,
        bulk: &mut Bulk,
    ) -> Result<Self> {
        bulk.insert("claims".into(), events::store(&run.events, Chunk::of)?);
        Ok(Self {
            plan: Mirror::store(&spec.plan),
            generated: spec.generated.map(|table| table.rows as u32),
            seed: spec.seed,
            dropped: run.events.dropped,
            found: Mirror::store(&report.outcome),
            elapsed: report.elapsed,
            shares: report.shares.clone(),
        })
    }

    pub fn restore(self, table: &ScanInput, packed: &[u8]) -> Result<Run> {
        let Self { seed, elapsed, shares, .. } = self;
        ensure!(
            (1..=MAX_TRACED_WORKERS + 1).contains(&shares.len()),
            "its workers pass their limit"
        );
        let generated = self.generated.map(|rows| Table::large(rows.into()));
        let pages = generated.map_or(table.context.source.whole_pages(), |it| it.pages() as usize);
        let largest = Claimer::first_size(pages);
        let events = events::restore(packed, self.dropped, |claim: Record<Chunk>| {
            let Chunk { first, size } = claim.event;
            let is_possible = usize::from(claim.worker) < shares.len()
                && (size.is_power_of_two() && size <= largest)
                && first <= pages as u64 + largest * (shares.len() as u64 + 1);
            is_possible.then(|| claim.event.into())
        })?;
        let (plan, workers) = (self.plan.restore(), shares.len() - 1);
        let spec = RunSpec::Seq(SeqSpec { plan, workers, generated, seed, is_traced: true });
        let report = parallel::Report { outcome: self.found.restore(), elapsed, shares };
        Ok(Run { events, ..Run::new(spec, Summary::Seq(report)) })
    }
}
