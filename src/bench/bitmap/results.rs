//! What a grid has measured so far.

use std::sync::Arc;
use std::time::Duration;

use itertools::chain;

use super::{Against, Candidate, Comparison, Grid, Tables};
use crate::bench::stats::Ratio;
use crate::bench::warnings::{debug_build, few_rounds};
use crate::scan::Outcome;
use crate::scan::io::NO_ADVICE;
use crate::text::counted;
use crate::warning::Warning;

#[derive(Clone, Debug, Default)]
pub struct Results {
    /// Each cell's result: `None` until it has run, and an error if it could not be timed.
    pub cells: Vec<Option<Result<Arc<Comparison>, String>>>,
    /// The outcome of the first table's scan, for its damage and its assumptions.
    pub outcome: Option<Outcome>,
    /// Warm cells in which so many runs read from the disk that their medians may have moved.
    pub cells_not_warm: u64,
    pub time_left: Option<Duration>,
    pub is_interrupted: bool,
}

impl Results {
    pub fn comparison(&self, cell: usize) -> Option<&Comparison> {
        self.cells.get(cell)?.as_ref()?.as_deref().ok()
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        (0..self.cells.len()).filter_map(|cell| self.comparison(cell))
    }

    /// Why a cell has no figures.
    pub fn gap(&self, cell: usize) -> Option<&str> {
        match self.cells.get(cell) {
            Some(Some(Ok(_))) => None,
            Some(Some(Err(reason))) => Some(reason),
            _ => Some("it has not been run"),
        }
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let reasons = self.cells.iter().flatten().filter_map(|cell| cell.as_ref().err());
        let mut warnings = Vec::new();
        if let Some(why) = reasons.clone().find(|why| *why != NO_ADVICE) {
            warnings.push(Warning::timing(format!("cold cells are n/a: {why}"), ""));
        }
        if let Some(why) = reasons.clone().find(|why| *why == NO_ADVICE) {
            let cause = format!("cells that advise are n/a: {why}, as with --read-delay 500us");
            warnings.push(Warning::timing(cause, ""));
        }
        if self.cells_not_warm > 0 {
            let cause = counted(self.cells_not_warm, "warm cell") + " had to read from the disk";
            warnings.push(Warning::timing(cause, "free some memory, or use fewer --rows"));
        }
        let left = self.cells.iter().filter(|cell| cell.is_none()).count() as u64;
        if left > 0 && !self.is_interrupted {
            let cause = counted(left, "cell") + " did not fit in three minutes";
            warnings.push(Warning::timing(cause, "--rounds lifts that limit"));
        }
        warnings.extend(self.comparisons().map(Comparison::rounds).min().and_then(few_rounds));
        warnings
    }
}

impl Grid {
    /// The time of the variant at `position`, over that of the one that it is compared with.
    pub fn change(&self, cell: &Comparison, position: usize) -> Ratio {
        let timing = &cell.timings[position];
        if self.against == Against::First { timing.to_first } else { timing.to_previous }
    }

    pub fn oversubscription(&self) -> Option<Warning> {
        let busiest = self.cells.iter().max_by_key(|cell| cell.workers)?;
        self.settings_of(busiest, self.candidates[0]).oversubscription(self.cores)
    }

    /// The warnings that are known before anything has run.
    pub fn early_warnings(&self) -> Vec<Warning> {
        let refusal = |(candidate, why): &(Candidate, _)| {
            Warning::timing(format!("{} is n/a: {why}", candidate.name()), "")
        };
        let copy = self.cells.iter().find_map(|cell| match &self.tables {
            Some(Tables::Named(input)) => {
                self.settings_of(cell, self.candidates[0]).copy_warning(&input.context.source)
            }
            _ => None,
        });
        chain!(debug_build(), self.oversubscription(), copy, self.refused.iter().map(refusal))
            .collect()
    }
}
