//! The Bench screen for bitmap scans: Vondra's grid, filling in as its cells end.

mod detail;
mod table;

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use crate::bench::bitmap::layout::{GridLayout, layouts};
use crate::bench::bitmap::{Against, Grid, QUOTED, Results};
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::{BitmapTable, JobEvent, RunSpec, Summary, Task, Update};
use crate::text::size;
use crate::ui::widgets::{Canvas, Target, draw_wrapped, theme};
use crate::ui::{Action, BitmapSetup, JobState, Request, Screen, ScreenText, Setup};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    In 2024 Tomas Vondra timed Melanie Plageman's patches over a grid of tables and settings. This \
    reruns part of it on your disk. A column is a cache state, and how many values the condition \
    matches. Red cells (+) are slower than the baseline, and green (-) faster. ~ is the same \
    to within 3%, and ? is inconclusive. `pgscanviz bench bitmap` runs any other grid.";

pub(super) struct GridScreen {
    /// The grid and its layout, or the reason why there is none.
    grid: Result<(Grid, GridLayout), String>,
    /// The bytes that the grid's tables would add to the disk.
    missing_bytes: u64,
    job: JobState,
    results: Results,
    warnings: Vec<Warning>,
    row: usize,
    /// The selected column, counted through the columns of each variant in turn.
    column: usize,
}

impl GridScreen {
    pub fn new(setup: &Setup) -> Self {
        let missing_bytes = setup.grid.as_ref().map_or(0, |(bytes, _)| *bytes);
        let grid = setup.grid.clone().map(|(_, grid)| {
            let layout = layouts(&grid).swap_remove(0);
            (grid, layout)
        });
        // The selection starts on the second variant, in the first cell at Plageman's settings.
        let place = grid.as_ref().ok().and_then(|(grid, layout)| {
            let row = layout.rows.iter().position(|(_, cells)| grid.cells[cells[0]].is_original());
            Some((row?, layout.columns.len()))
        });
        let (row, column) = place.unwrap_or_default();
        let is_saved = setup.saved.iter().any(|spec| matches!(spec, RunSpec::BitmapBench(_)));
        let job = if is_saved { JobState::Due } else { JobState::Idle };
        let (results, warnings) = Default::default();
        Self { grid, missing_bytes, job, results, warnings, row, column }
    }

    fn apply(&mut self, action: Action) {
        let Ok((grid, layout)) = &mut self.grid else { return };
        let moved = |from: usize, by, count: usize| from.saturating_add_signed(by).min(count - 1);
        match action {
            Action::Select(by) => self.row = moved(self.row, by, layout.rows.len()),
            Action::Step(by) => {
                self.column = moved(self.column, by, layout.columns.len() * grid.candidates.len())
            }
            Action::Stop => self.job.cancel(),
            Action::Compare => {
                grid.against =
                    if grid.against == Against::First { Against::Previous } else { Against::First };
            }
            Action::RunAgain => {
                self.job.reset();
                self.results = Results::default();
            }
            _ => {}
        }
    }

    /// The selected cell's position in the grid, and the variant's.
    fn selected(&self, layout: &GridLayout) -> (usize, usize) {
        let columns = layout.columns.len();
        (layout.rows[self.row].1[self.column % columns], self.column / columns)
    }

    /// The selected run beside its baseline, once the cell has been timed.
    fn bitmap_setup(&self) -> Option<BitmapSetup> {
        let (grid, layout) = self.grid.as_ref().ok()?;
        let (number, variant) = self.selected(layout);
        self.results.comparison(number)?;
        let cell = &grid.cells[number];
        let mut sides = Vec::from(
            [grid.baseline_of(variant), variant]
                .map(|n| grid.settings_of(cell, grid.candidates[n])),
        );
        sides.dedup();
        let table = BitmapTable::Cell(grid.tables.clone(), cell.workload);
        Some(BitmapSetup { table, work_mem: grid.work_mem_of(grid.candidates[variant]), sides })
    }

    fn sentence(&self, grid: &Grid, layout: &GridLayout, redaction: Redaction) -> Line<'static> {
        match &self.job {
            JobState::Idle if self.missing_bytes == 0 => Line::from_iter([
                Span::styled("Press r to start. ", theme::NOW),
                "It takes under three minutes.".into(),
            ]),
            JobState::Idle => Line::from_iter([
                Span::styled("Press r to start. ", theme::NOW),
                format!(
                    "It takes under three minutes, and first writes {} of tables to {}.",
                    size(self.missing_bytes),
                    redaction.choose(&grid.folder(), "the cache folder")
                )
                .into(),
            ]),
            JobState::Failed(error) => error.line("It failed", redaction),
            _ => detail::sentence(grid, &self.results, self.selected(layout)).into(),
        }
    }

    fn status(&self) -> String {
        let Ok((grid, _)) = &self.grid else { return "not run".into() };
        let cells = format!(
            "{} of {} cells",
            self.results.cells.iter().flatten().count(),
            grid.cells.len()
        );
        let state = match (&self.job, self.results.time_left) {
            (JobState::Idle, _) => return "not run".into(),
            _ if !self.is_animating() && !matches!(self.job, JobState::Done(_)) => {
                format!("stopped at {cells}")
            }
            _ if !self.is_animating() => cells,
            (_, Some(left)) => format!("▶ {cells}, about {} s left", left.as_secs()),
            (_, None) => "▶ preparing the tables".into(),
        };
        let is_oversubscribed = grid.oversubscription().is_some();
        format!(
            "{state} · measured{}",
            if is_oversubscribed { " · workers outnumber cores" } else { "" }
        )
    }
}

impl Screen for GridScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let density = canvas.density;
        let sentence = match &self.grid {
            Ok((grid, layout)) => {
                let rows = density.height(layout.rows.len() + 2);
                let [top, bottom] = Layout::vertical([Length(rows), Fill(1)]).areas(area);
                canvas
                    .provenance
                    .extend(self.results.cells.iter().flatten().next().map(|_| "measured".into()));
                table::render(self, grid, layout, top, canvas);
                detail::render(self, grid, self.selected(layout).0, bottom, canvas);
                self.sentence(grid, layout, canvas.redaction)
            }
            Err(reason) => {
                let about = "This screen times the bitmap scan's variants against each other, over a grid \
                             of tables, workers and effective_io_concurrency.";
                let inside = canvas.frame(area, "Bitmap grid", "");
                draw_wrapped(format!("{about}\n\n{QUOTED}"), inside, canvas);
                Line::styled(format!("n/a: {reason}."), theme::NOW)
            }
        };
        let (name, context) = (Some("bitmap".into()), "Plageman's experiment".into());
        ScreenText { name, context, sentence, status: Line::styled(self.status(), theme::STRONG) }
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        self.apply(action);
        self.bitmap_setup().filter(|_| action == Action::Open).map(Request::OpenBitmap)
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    /// A run that was cancelled stays stopped, and keeps what it has found.
    fn next_task(&mut self, progress: &Arc<Progress>, _: bool) -> Option<Task> {
        let (grid, _) = self.grid.as_ref().ok()?;
        self.job
            .start_once(progress)
            .then(|| Task::Run(RunSpec::BitmapBench(Box::new(grid.clone()))))
    }

    fn receive(&mut self, event: JobEvent) {
        let summary = match self.job.receive(event) {
            Some(Update::Warnings(warnings)) => return self.warnings = warnings,
            Some(Update::Partial(summary)) => Some(*summary),
            _ => self.job.summary().cloned(),
        };
        if let Some(Summary::BitmapBench(results)) = summary {
            self.results = results;
        }
    }

    fn is_animating(&self) -> bool {
        self.job.is_due_or_running()
    }

    fn click(&mut self, target: Target) -> Option<Request> {
        if let Target::Cell(row, column) = target {
            (self.row, self.column) = (row, column);
        }
        None
    }

    fn scroll_action(&self, by: isize) -> Action {
        Action::Select(by)
    }
}
