//! Dividing the screen among the chunk sizes, the lanes and the result, and its sentence.

use std::time::Duration;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect};

use super::{ChunksScreen, lanes, sizes};
use crate::run::{Record, RunSpec};
use crate::scan::seq::parallel::{Chunk, Claimer, RAMP_DOWN_CHUNKS};
use crate::scan::worker_title;
use crate::text::{counted, duration, grouped, shortened};
use crate::ui::bitmap::caveats;
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};
use crate::ui::{JobState, Panel, ScreenText};

impl ChunksScreen {
    pub(super) fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let (density, step) = (canvas.density, self.live.playback.step());
        let summary = density.height(2);
        let room = area.height - summary;
        let sizes = density
            .height(sizes::rows(&self.log))
            .min(room - density.height(self.spec.workers.min(usize::from(room) - 8).min(8) + 2));
        let lanes = density.height(self.spec.workers + 2).min(room - sizes);
        let [top, middle, rest, bottom] =
            Layout::vertical([Length(sizes), Length(lanes), Fill(1), Length(summary)]).areas(area);
        sizes::render(&self.log, step, top, canvas);
        lanes::render(&self.log, step, middle, canvas);
        if rest.height >= density.height(1) {
            self.render_latest(step, rest, canvas);
        }
        self.render_summary(bottom, canvas);
        canvas.provenance.push(RunSpec::Seq(self.spec).provenance().to_string());
        ScreenText {
            name: self.spec.generated.map(|_| "generated".into()),
            context: format!("seq · leader + {}", self.spec.workers),
            sentence: self.sentence(step).into(),
            status: self.live.status(self.time_at(step), canvas),
        }
    }

    fn time_at(&self, step: usize) -> Duration {
        match &self.log.claims()[..step] {
            [first, .., last] => Duration::from_nanos(last.nanos.saturating_sub(first.nanos)),
            _ => Duration::ZERO,
        }
    }

    fn render_latest(&self, step: usize, area: Rect, canvas: &mut Canvas) {
        let inside = canvas.frame(area, "Latest claims", "");
        let line = |step| {
            let text = format!("{:>8}  {}", duration(self.time_at(step)), self.claim(step));
            Line::raw(shortened(&text, inside.width.into()))
        };
        draw((step.saturating_sub(inside.height.into()) + 1..=step).map(line), inside, canvas);
    }

    fn render_summary(&self, area: Rect, canvas: &mut Canvas) {
        let seed = self.spec.seed.map_or(String::new(), |seed| format!(", schedule seed {seed}"));
        let how = format!("{}{seed}", RunSpec::Seq(self.spec).provenance());
        let inside = canvas.panel(
            Panel::Summary,
            area,
            "Whole run",
            format!("{how}, {}", self.spec.plan.label()),
        );
        let (run, report) = match (&self.job, self.report()) {
            (JobState::Done(Some(run)), Some(report)) => (run, report),
            (JobState::Failed(error), _) => {
                return draw_wrapped(error.line("It failed", canvas.redaction), inside, canvas);
            }
            _ => return draw_wrapped("Still running.", inside, canvas),
        };
        // A claim beyond the table is a worker's last.
        let is_last = |claim: &&Record<Chunk>| claim.event.within(self.log.pages).is_empty();
        let ends = self.log.claims().iter().filter(is_last).map(|claim| claim.nanos);
        let spread =
            Duration::from_nanos(ends.clone().max().unwrap_or(0) - ends.min().unwrap_or(0));
        let mut times = duration(report.elapsed);
        times += if self.spec.seed.is_some() { " on a virtual clock" } else { " with tracing" };
        if self.spec.workers > 0 {
            times += &format!("; all workers ended within {}", duration(spread));
        }
        let caveats = caveats(&report.outcome, run.events.dropped);
        let style = if caveats.is_empty() { theme::PLAIN } else { theme::BAD };
        let result = match self.spec.generated {
            Some(_) => counted(report.outcome.totals.rows, "row"),
            None => canvas.redaction.result(&report.outcome, &self.input),
        };
        let first = caveats.into_iter().chain([result]).collect::<Vec<_>>().join(" · ");
        draw_wrapped(
            vec![Line::styled(shortened(&first, inside.width.into()), style), Line::raw(times)],
            inside,
            canvas,
        );
    }

    fn sentence(&self, step: usize) -> String {
        match step {
            _ if matches!(self.job, JobState::Failed(_)) => String::new(),
            _ if self.live.is_live => "The scan is running on real threads.".into(),
            _ if Claimer::first_size(self.log.pages) == 1 && self.live.playback.is_at_end() => {
                "Under 4,096 blocks, every chunk is one block, so there is no ramp-down. t runs on a \
                 generated table that has one."
                    .into()
            }
            0 => "This is the start of the run: no block is claimed yet. Space plays it.".into(),
            _ if self.live.playback.is_at_end() => {
                "The scan is over. Space replays it, N goes back through the ramp-down, and w adds workers.".into()
            }
            _ => self.claim(step),
        }
    }

    fn claim(&self, step: usize) -> String {
        let Record { worker, event: chunk, .. } = self.log.claims()[step - 1];
        let name = worker_title(worker.into());
        let (pages, size) = (chunk.within(self.log.pages), counted(chunk.size, "block"));
        let [first, last] =
            [pages.start, pages.end.saturating_sub(1)].map(|index| self.block(index));
        match pages.len() {
            0 => format!("{name} finds the counter past the table's end, and stops."),
            _ if self.log.halvings().any(|halving| halving == step) => format!(
                "{name} halves its chunks to {size}: its last block was within {RAMP_DOWN_CHUNKS} chunks \
                 of the end. Small chunks let all finish together."
            ),
            1 => format!("{name} adds {} to the counter, taking block {first}.", chunk.size),
            _ => format!(
                "{name} adds {} to the counter, taking blocks {first} to {last}.",
                chunk.size
            ),
        }
    }

    fn block(&self, index: usize) -> String {
        let relation = &self.input.context.source.relation;
        let stored = relation.pages().checked_sub(1).filter(|_| self.spec.generated.is_none());
        // Beyond the pages that are at hand, blocks go on in order.
        let block = |last: usize| {
            u64::from(relation.block(index.min(last)).0) + index.saturating_sub(last) as u64
        };
        grouped(stored.map_or(index as u64, block))
    }
}
