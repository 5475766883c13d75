//! Dividing the Workers screen among its panels: bitmap, counters, lanes and result, top to
//! bottom. When roomy, the latest steps and a tally stand beside the result.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;

use super::history::{History, LABEL_WIDTH};
use super::{Phase, WorkersScreen, bitmap, counters, lanes, sentence, summary, tally};
use crate::heap::BlockNumber;
use crate::scan::bitmap::Prepass;
use crate::trace::timeline::RunState;
use crate::ui::chrome::Captions;
use crate::ui::panel::{Density, draw_wrapped};

/// All that the panels draw from, at one step.
pub(super) struct View<'a> {
    pub screen: &'a WorkersScreen,
    pub prepass: &'a Prepass,
    pub state: RunState,
    pub history: History,
    pub density: Density,
}

impl View<'_> {
    pub fn block(&self, entry: u32) -> BlockNumber {
        self.screen.scene.subject.source.relation.block(self.prepass.bitmap.page(entry))
    }
}

impl WorkersScreen {
    pub fn render(&self, area: Rect, buffer: &mut Buffer) -> Captions {
        let settings = self.settings;
        let context = format!(
            "{} · leader + {} · eic {}",
            settings.variant.name(),
            settings.workers,
            settings.eic
        );
        let density = Density::of(area);
        let Some(prepass) = &self.prepass else {
            draw_wrapped(self.preparation(), density.frame(area, buffer, "Bitmap", ""), buffer);
            return Captions {
                name: None,
                context,
                sentence:
                    "An index would supply the TIDs. This pass is not part of the timed scan."
                        .into(),
                status: Line::default(),
            };
        };
        let step = self.replay.playback.step();
        let history =
            History::up_to(&self.timeline, step, (density.inside(area).width - LABEL_WIDTH).into());
        let view =
            View { screen: self, prepass, state: self.timeline.state_at(step), history, density };
        match density {
            Density::Compact => render_compact(&view, area, buffer),
            Density::Roomy => render_roomy(&view, area, buffer),
        }
        let status = self.replay.status(self.timeline.time_at(step), area.width);
        Captions { name: None, context, sentence: sentence::of(&view), status }
    }

    fn preparation(&self) -> String {
        let done = match &self.phase {
            Phase::Failed(error) => return format!("The bitmap could not be built: {error}."),
            Phase::Running(progress) => progress.done(),
            _ => 0,
        };
        let percent = done * 100 / self.scene.subject.source.relation.pages().max(1) as u64;
        format!("Building the bitmap from the table, in place of an index: {percent}%")
    }
}

fn render_compact(view: &View, area: Rect, buffer: &mut Buffer) {
    let density = view.density;
    let counter_rows = (1 + usize::from(area.height - 19) / 5).min(4);
    let heights = [
        Length(density.height(4)),
        Length(density.height(3 * counter_rows)),
        Fill(1),
        Length(density.height(2)),
    ];
    let [first, second, third, fourth] = Layout::vertical(heights).areas(area);
    bitmap::render(view, first, buffer);
    counters::render(view, second, buffer);
    lanes::render(view, third, buffer);
    summary::render(view, fourth, buffer);
}

fn render_roomy(view: &View, area: Rect, buffer: &mut Buffer) {
    let density = view.density;
    let lane_rows = view.state.lanes.len().min(9);
    let heights = [
        Length(density.height(5)),
        Length(density.height(9)),
        Length(density.height(lane_rows)),
        Fill(1),
    ];
    let [first, second, third, fourth] = Layout::vertical(heights).areas(area);
    let [left, right] = Layout::horizontal([Fill(1), Length(48)]).areas(fourth);
    bitmap::render(view, first, buffer);
    counters::render(view, second, buffer);
    lanes::render(view, third, buffer);
    sentence::render_log(view, left, buffer);
    let [upper, lower] = Layout::vertical([Fill(1), Length(density.height(6))]).areas(right);
    tally::render(view, upper, buffer);
    summary::render(view, lower, buffer);
}
