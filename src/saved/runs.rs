//! Parallel runs as they are saved: their events, and what they came to.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::packed::{MAX_NANOS, Packed};
use super::times::SavedPlan;
use crate::heap::{BlockNumber, Damage, Geometry};
use crate::query::{Guesses, Query};
use crate::scan::bitmap::{
    Account, Event, MAX_EIC, Prepass, Report, Selection, Settings, Statistics, WorkMem,
};
use crate::scan::seq::parallel::{self, Chunk};
use crate::scan::{Outcome, Scene};
use crate::source::table::Table;
use crate::trace::recorder::{Record, RecordedRun};
use crate::trace::run_state::RunState;
use crate::ui::{Built, Discretion, MAX_WORKERS};

/// An outcome, less its aggregates.
#[derive(Clone, Serialize, Deserialize)]
struct Found {
    rows: u64,
    assumed: u64,
    #[serde(default)]
    guesses: Guesses,
    damaged_pages: u64,
    first_damaged: Option<u32>,
}

impl Found {
    fn of(outcome: &Outcome) -> Self {
        Self {
            rows: outcome.totals.rows,
            assumed: outcome.assumed,
            guesses: outcome.guesses,
            damaged_pages: outcome.damage.count,
            first_damaged: outcome.damage.named.first().map(|(block, _)| block.0),
        }
    }

    fn outcome(&self, query: &Query) -> Outcome {
        let mut outcome = Outcome::new(query);
        (outcome.totals.rows, outcome.totals.subtotals) = (self.rows, Vec::new());
        (outcome.assumed, outcome.damage.count) = (self.assumed, self.damaged_pages);
        outcome.guesses = self.guesses;
        // The screens name the block, and not what was wrong with it.
        outcome
            .damage
            .named
            .extend(self.first_damaged.map(|block| (BlockNumber(block), Damage::Missing(block))));
        outcome
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedWorkers {
    /// In postcard: each block, and how many items it has unless it is lossy.
    #[serde(skip)]
    pub entries: Vec<u8>,
    selection: Selection,
    condition: Option<String>,
    pub work_mem: WorkMem,
    pub sides: Vec<SavedSide>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedSide {
    pub settings: Settings,
    #[serde(skip)]
    pub events: Packed,
    dropped: u64,
    found: Found,
    statistics: Statistics,
    accounts: Vec<Account>,
    elapsed: Duration,
    not_cold: Option<String>,
    not_warm: Option<String>,
    #[serde(default)]
    lacked_advice: bool,
}

impl SavedWorkers {
    /// With no side yet.
    pub fn of(built: &Built, discretion: Discretion) -> Self {
        let Prepass { bitmap, selection, work_mem, .. } = &built.prepass;
        let entry = |entry| {
            let items = (!bitmap.is_lossy(entry)).then(|| bitmap.items(entry).count() as u16);
            (built.block(entry).0, items)
        };
        let entries = Vec::from_iter((0..bitmap.entries()).map(entry));
        Self {
            entries: postcard::to_stdvec(&entries).expect("memory takes any write"),
            selection: *selection,
            condition: discretion.condition(&built.scene).map(String::from),
            work_mem: *work_mem,
            sides: Vec::new(),
        }
    }

    /// Fails unless every event is one that a run could have made.
    pub fn built(&self, scene: &Scene) -> Result<Built> {
        let entries: Vec<(u32, Option<u16>)> = postcard::from_bytes(&self.entries)?;
        let is_rising = entries.iter().tuple_windows().all(|(one, next)| one.0 < next.0);
        let most_items = entries.iter().filter_map(|entry| entry.1).max().unwrap_or(0);
        ensure!(
            is_rising && usize::from(most_items) <= Geometry::LARGEST.max_items(),
            "its bitmap is unsound"
        );
        let shared =
            self.sides.iter().map(|side| (side.settings.workers, side.settings.eic)).all_equal();
        ensure!((1..=2).contains(&self.sides.len()) && shared, "its sides do not match");
        self.sides.iter().try_for_each(|side| side.check(entries.len() as u32))?;
        let mut scene = scene.clone();
        scene.query.filter_text.clone_from(&self.condition);
        Ok(Built {
            scene: Arc::new(scene),
            prepass: Prepass::outlined(&entries, self.selection, self.work_mem),
        })
    }
}

impl SavedSide {
    pub fn of(settings: Settings, events: Packed, run: &RecordedRun<Report>) -> Self {
        let report = &run.report;
        Self {
            settings,
            events,
            dropped: run.dropped,
            found: Found::of(&report.outcome),
            statistics: report.statistics,
            accounts: report.accounts.clone(),
            elapsed: report.elapsed,
            not_cold: report.not_cold.clone(),
            not_warm: report.not_warm.clone(),
            lacked_advice: report.lacked_advice,
        }
    }

    fn check(&self, entries: u32) -> Result<()> {
        let settings = self.settings;
        ensure!(
            settings.workers <= MAX_WORKERS && settings.eic <= MAX_EIC,
            "its settings pass their limits"
        );
        ensure!(self.accounts.len() == settings.participants(), "its workers do not add up");
        let spent = self.accounts.iter().flat_map(|account| account.spent);
        let longest = spent.chain([self.elapsed, settings.read_delay]).max().unwrap_or_default();
        ensure!(longest <= Duration::from_nanos(MAX_NANOS), "its times pass their limit");
        let mut state = RunState::new(settings);
        self.events.unpack::<Event>(|records| {
            records.iter().try_for_each(|record| {
                ensure!(
                    state.admits(record, entries),
                    "its event {} is impossible",
                    state.step + 1
                );
                state.apply(record);
                Ok(())
            })
        })
    }

    pub fn run(&self, query: &Query) -> RecordedRun<Report> {
        let report = Report {
            outcome: self.found.outcome(query),
            statistics: self.statistics,
            accounts: self.accounts.clone(),
            tids: Vec::new(),
            elapsed: self.elapsed,
            not_cold: self.not_cold.clone(),
            not_warm: self.not_warm.clone(),
            lacked_advice: self.lacked_advice,
        };
        RecordedRun { report, dropped: self.dropped }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedChunks {
    pub plan: SavedPlan,
    /// The rows of the generated table, if it ran on one.
    pub generated: Option<u32>,
    pub seed: Option<u64>,
    #[serde(skip)]
    pub claims: Packed,
    dropped: u64,
    found: Found,
    elapsed: Duration,
    /// The pages that each participant scanned.
    pub shares: Vec<u64>,
}

impl SavedChunks {
    pub fn of(
        plan: SavedPlan,
        generated: Option<Table>,
        seed: Option<u64>,
        claims: Packed,
        RecordedRun { report, dropped }: &RecordedRun<parallel::Report>,
    ) -> Self {
        Self {
            plan,
            generated: generated.map(|table| table.rows as u32),
            seed,
            claims,
            dropped: *dropped,
            found: Found::of(&report.outcome),
            elapsed: report.elapsed,
            shares: report.shares.clone(),
        }
    }

    pub fn check(&self, own_pages: usize) -> Result<()> {
        ensure!((1..=MAX_WORKERS + 1).contains(&self.shares.len()), "its workers pass their limit");
        let pages =
            self.generated.map_or(own_pages, |rows| Table::large(rows.into()).pages() as usize);
        let largest = parallel::Claimer::first_size(pages);
        self.claims.unpack::<Chunk>(|claims| {
            let is_possible =
                |Record { worker, event: Chunk { first, size }, .. }: &Record<Chunk>| {
                    usize::from(*worker) < self.shares.len()
                        && (size.is_power_of_two() && *size <= largest)
                        && *first <= pages as u64 + largest * (self.shares.len() as u64 + 1)
                };
            claims.iter().all(is_possible).then_some(()).context("one of its claims is impossible")
        })
    }

    pub fn run(&self, query: &Query) -> RecordedRun<parallel::Report> {
        let (outcome, shares) = (self.found.outcome(query), self.shares.clone());
        RecordedRun {
            report: parallel::Report { outcome, elapsed: self.elapsed, shares },
            dropped: self.dropped,
        }
    }
}
