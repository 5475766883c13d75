//! The Bench screen for the second message: the bitmap grid, filling in as its cells end.

mod detail;
mod table;

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::canvas::Canvas;
use super::chrome::Captions;
use super::discretion::Discretion;
use super::job::Phase;
use super::keys::Action;
use super::panel::draw_wrapped;
use super::{Ground, Lineup, Scene, Setup, Task, theme};
use crate::bench::bitmap::sheet::{Sheet, sheets};
use crate::bench::bitmap::{Against, Grid, Results, prose};
use crate::progress::Progress;
use crate::text::size;
use crate::warning::Warning;

pub(super) struct GridScreen {
    /// Or why there is none.
    grid: Result<(Grid, Sheet), String>,
    /// What its tables would add to the disk. If anything, it waits to be asked for.
    missing_bytes: u64,
    phase: Option<Phase<()>>,
    results: Results,
    doubts: Vec<Warning>,
    row: usize,
    /// Counts through the columns of each variant in turn.
    column: usize,
}

impl GridScreen {
    pub fn new(scene: &Scene, setup: &Setup) -> Self {
        let missing_bytes = setup
            .grid
            .iter()
            .filter(|_| !scene.subject.source.is_from_trace())
            .map(Grid::missing_bytes)
            .sum();
        let grid = setup.grid.clone().map(|grid| {
            let sheet = sheets(&grid).swap_remove(0);
            (grid, sheet)
        });
        // It opens on the second variant, in the first cell at the message's settings.
        let place = grid.as_ref().ok().and_then(|(grid, sheet)| {
            let row =
                sheet.rows.iter().position(|(_, cells)| grid.cells[cells[0]].is_the_messages());
            Some((row?, sheet.columns.len()))
        });
        let (row, column) = place.unwrap_or_default();
        let phase = (missing_bytes == 0 && grid.is_ok()).then_some(Phase::Due);
        Self {
            grid,
            missing_bytes,
            phase,
            results: Results::default(),
            doubts: Vec::new(),
            row,
            column,
        }
    }

    /// A run that was cancelled stays stopped, and keeps what it has found.
    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        let (grid, _) = self.grid.as_ref().ok()?;
        if !self.phase.as_mut()?.start_once(progress) {
            return None;
        }
        Some(Task::Grid(Box::new(grid.clone())))
    }

    pub fn set_doubts(&mut self, doubts: Vec<Warning>) {
        self.doubts = doubts;
    }

    pub fn set_results(&mut self, results: Results) {
        self.results = results;
    }

    pub fn end(&mut self, results: anyhow::Result<Results>) {
        self.phase = Some(Phase::of(results.map(|results| self.results = results)));
    }

    fn running(&self) -> Option<&Progress> {
        self.phase.as_ref()?.running()
    }

    pub fn is_animating(&self) -> bool {
        self.phase.as_ref().is_some_and(Phase::is_due_or_running)
    }

    pub fn update(&mut self, action: Action) {
        let Ok((grid, sheet)) = &mut self.grid else { return };
        let moved = |from: usize, by, count: usize| from.saturating_add_signed(by).min(count - 1);
        match action {
            Action::Select(by) => self.row = moved(self.row, by, sheet.rows.len()),
            Action::Step(by) => {
                self.column = moved(self.column, by, sheet.columns.len() * grid.variants.len())
            }
            Action::Stop => self.running().into_iter().for_each(Progress::cancel),
            Action::Compare => {
                grid.against =
                    if grid.against == Against::First { Against::Previous } else { Against::First };
            }
            Action::RunAgain => {
                self.phase.replace(Phase::Due).iter_mut().for_each(Phase::reset);
                self.results = Results::default();
            }
            _ => {}
        }
    }

    pub fn point(&mut self, row: usize, column: usize) {
        (self.row, self.column) = (row, column);
    }

    /// The selected cell's position in the grid, and the variant's.
    fn selected(&self, sheet: &Sheet) -> (usize, usize) {
        let columns = sheet.columns.len();
        (sheet.rows[self.row].1[self.column % columns], self.column / columns)
    }

    /// The selected run beside its baseline, once the cell has been timed.
    pub fn lineup(&self) -> Option<Lineup> {
        let (grid, sheet) = self.grid.as_ref().ok()?;
        let (number, variant) = self.selected(sheet);
        self.results.comparison(number)?;
        let cell = &grid.cells[number];
        let mut sides = Vec::from(
            [grid.baseline_of(variant), variant].map(|n| grid.settings_of(cell, grid.variants[n])),
        );
        sides.dedup();
        Some(Lineup {
            ground: Ground::Cell(grid.tables.clone(), cell.workload),
            work_mem: grid.work_mem,
            sides,
        })
    }

    pub fn render(&self, area: Rect, canvas: &mut Canvas) -> Captions {
        let density = canvas.density(area);
        let sentence = match &self.grid {
            Ok((grid, sheet)) => {
                let rows = density.height(sheet.rows.len() + 2);
                let [top, bottom] = Layout::vertical([Length(rows), Fill(1)]).areas(area);
                table::render(self, grid, sheet, density, top, canvas);
                detail::render(self, grid, self.selected(sheet).0, density, bottom, canvas);
                self.sentence(grid, sheet, canvas.discretion)
            }
            Err(reason) => {
                let about = "This screen times the bitmap scan's variants against each other, over a grid \
                             of tables, workers and effective_io_concurrency.";
                let inside = density.frame(area, canvas, "Bitmap grid", "");
                draw_wrapped(format!("{about}\n\n{}", prose::QUOTED), inside, canvas);
                Line::styled(format!("n/a: {reason}."), theme::NOW)
            }
        };
        let (name, context) = (Some("bitmap".into()), "Plageman's experiment".into());
        Captions { name, context, sentence, status: Line::styled(self.status(), theme::STRONG) }
    }

    fn sentence(&self, grid: &Grid, sheet: &Sheet, discretion: Discretion) -> Line<'static> {
        match &self.phase {
            None => Line::from_iter([
                Span::styled("Press r to start. ", theme::NOW),
                format!(
                    "It takes under three minutes, and first writes {} of tables to {}.",
                    size(self.missing_bytes),
                    discretion.choose(&grid.tables.place(), "the cache folder")
                )
                .into(),
            ]),
            Some(Phase::Failed(error)) => error.line("It failed", discretion),
            _ => detail::sentence(grid, &self.results, self.selected(sheet)).into(),
        }
    }

    fn status(&self) -> String {
        let Ok((grid, _)) = &self.grid else { return "not run".into() };
        let cells = format!(
            "{} of {} cells",
            self.results.cells.iter().flatten().count(),
            grid.cells.len()
        );
        let state = match (&self.phase, self.results.time_left) {
            (None, _) => return "not run".into(),
            _ if !self.is_animating() && !matches!(self.phase, Some(Phase::Ended(()))) => {
                format!("stopped at {cells}")
            }
            _ if !self.is_animating() => cells,
            (_, Some(left)) => format!("▶ {cells}, about {} s left", left.as_secs()),
            (_, None) => "▶ preparing the tables".into(),
        };
        let is_crowded = grid.crowding().is_some();
        format!("{state} · measured{}", if is_crowded { " · workers outnumber cores" } else { "" })
    }
}
