//! A grid of bitmap scans as it is saved. Its ratios are worked out again from the rounds.

use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::times::check_rounds;
use crate::bench::bitmap::{self as grid, Against, Cell, Grid, Tables};
use crate::bench::stats::Ratio;
use crate::machine::host::Host;
use crate::scan::Scene;
use crate::scan::bitmap::{Settings, Statistics, Variant, WorkMem};
use crate::source::shelf::Shelf;
use crate::ui::Discretion;

const MAX_CELLS: usize = 20_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedGrid {
    variants: Vec<Variant>,
    against: Against,
    settings: Settings,
    work_mem: WorkMem,
    /// That of a named table.
    condition: Option<String>,
    /// A cell that was not reached has no result, and one that was refused has the reason.
    cells: Vec<(Cell, Option<Result<SavedCell, String>>)>,
    pub doubts: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedCell {
    /// By variant.
    seconds: Vec<Vec<f64>>,
    statistics: Vec<Statistics>,
    control: Ratio,
}

impl SavedGrid {
    pub fn of(
        grid: &Grid,
        results: &grid::Results,
        doubts: Vec<String>,
        discretion: Discretion,
    ) -> Self {
        let saved = |result: &Result<Arc<grid::Comparison>, String>| match result {
            Ok(comparison) => Ok(SavedCell {
                seconds: comparison.timings.iter().map(|it| it.all_seconds.clone()).collect(),
                statistics: comparison.timings.iter().map(|it| it.statistics).collect(),
                control: comparison.control,
            }),
            Err(reason) => Err(reason.clone()),
        };
        let cell = |(number, &cell): (usize, &Cell)| {
            (cell, results.cells.get(number).and_then(Option::as_ref).map(saved))
        };
        Self {
            variants: grid.variants.clone(),
            against: grid.against,
            settings: grid.settings,
            work_mem: grid.work_mem,
            condition: match &grid.tables {
                Tables::Named(scene) => discretion.condition(scene).map(String::from),
                Tables::Generated(_) => None,
            },
            cells: grid.cells.iter().enumerate().map(cell).collect(),
            doubts,
        }
    }

    pub fn restored(&self, scene: &Scene, cores: Option<usize>) -> Result<(Grid, grid::Results)> {
        let count = self.variants.len();
        ensure!((1..=MAX_CELLS).contains(&self.cells.len()) && count > 0, "its grid is empty");
        let comparison = |cell: &SavedCell| {
            ensure!(
                [cell.seconds.len(), cell.statistics.len()] == [count; 2],
                "its grid lacks a variant"
            );
            check_rounds(cell.seconds.iter())?;
            Ok(Arc::new(grid::Comparison::of_rounds(&cell.seconds, &cell.statistics, cell.control)))
        };
        let result = |(_, result): &(Cell, Option<Result<SavedCell, String>>)| match result {
            Some(Ok(cell)) => comparison(cell).map(|comparison| Some(Ok(comparison))),
            Some(Err(reason)) => Ok(Some(Err(reason.clone()))),
            None => Ok(None),
        };
        let mut named = scene.clone();
        named.query.filter_text.clone_from(&self.condition);
        let tables = match self.condition {
            Some(_) => Tables::Named(Arc::new(named)),
            // Nothing is ever read from it.
            None => Tables::Generated(Shelf::default()),
        };
        let grid = Grid {
            cells: self.cells.iter().map(|cell| cell.0).collect(),
            variants: self.variants.clone(),
            refused: Vec::new(),
            against: self.against,
            settings: self.settings,
            work_mem: self.work_mem,
            rounds: 0,
            time_limit: None,
            tables,
            host: Host { cores, ..Host::describe() },
        };
        Ok((
            grid,
            grid::Results {
                cells: self.cells.iter().map(result).try_collect()?,
                ..Default::default()
            },
        ))
    }
}
