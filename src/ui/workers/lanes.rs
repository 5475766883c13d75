//! A lane for each worker: what it is doing, and what it has been doing.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::history::LABEL_WIDTH;
use super::view::View;
use crate::text::duration;
use crate::trace::timeline::Activity;
use crate::ui::panel::draw;
use crate::ui::theme::{self, Mark, keyed, mark};

const IDLE: Mark = mark(" ", theme::FAINT, "idle");
const LOCKING: Mark = mark("▪", theme::MEMORY, "claim");
const ADVISING: Mark = mark("a", theme::PREFETCH, "advise");
const READING: Mark = mark("─", theme::WAITING, "read");
const PROCESSING: Mark = mark("▆", theme::DONE, "process");

fn mark_of(activity: Activity) -> Mark {
    match activity {
        Activity::Idle => IDLE,
        Activity::Locking => LOCKING,
        Activity::Advising => ADVISING,
        Activity::Reading => READING,
        Activity::Processing => PROCESSING,
    }
}

pub fn name(worker: usize) -> String {
    if worker == 0 { "leader".into() } else { format!("w{worker}") }
}

pub fn render(view: &View, area: Rect, buffer: &mut Buffer) {
    let scale = format!("{} a cell", duration(view.history.slice_length));
    let detail = keyed(scale, &[LOCKING, READING, PROCESSING, ADVISING]);
    let inside = view.density.frame(area, buffer, "Workers", detail);
    let lanes = &view.state.lanes;
    let columns = lanes.len().div_ceil(inside.height.max(1).into());
    let per_column = lanes.len().div_ceil(columns);
    let areas = Layout::horizontal(vec![Fill(1); columns]).spacing(1).split(inside);
    let acting = view.screen.timeline.records()[..view.state.step]
        .last()
        .map(|record| usize::from(record.worker));

    for (column, &area) in areas.iter().enumerate() {
        let has_room_for_words = area.width > 60;
        let [labels, charts] =
            Layout::horizontal([Length(if has_room_for_words { LABEL_WIDTH } else { 7 }), Fill(1)])
                .areas(area);
        let workers = column * per_column..lanes.len().min((column + 1) * per_column);
        let label = |worker: usize| {
            let lane = lanes[worker];
            let style = if acting == Some(worker) { theme::NOW } else { theme::PLAIN };
            let mark = mark_of(lane.activity);
            let entry = match lane.activity {
                Activity::Advising => Some(lane.pulled),
                _ => lane.holds.map(|(entry, _)| entry),
            };
            let block = entry.map_or(String::new(), |entry| format!("block {}", view.block(entry)));
            let doing = if has_room_for_words {
                format!("{:<8}{block}", mark.meaning)
            } else {
                String::new()
            };
            Line::from_iter([
                Span::styled(format!("{:<7}", name(worker)), style),
                Span::styled(doing, mark.style),
            ])
        };
        let chart = |worker: usize| -> Line {
            let slices = view.history.latest(charts.width).iter();
            slices.map(|slice| mark_of(slice.activities[worker]).span()).collect()
        };
        draw(workers.clone().map(label), labels, buffer);
        draw(workers.map(chart), charts, buffer);
    }
}
