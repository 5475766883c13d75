//! A lane for each worker: what it is doing, and what it has been doing.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::counters::LABEL_WIDTH;
use super::view::View;
use crate::scan::bitmap::Variant;
use crate::scan::worker_name;
use crate::text::duration;
use crate::timeline::run_state::Activity;
use crate::ui::widgets::theme::{self, Mark, keyed, mark};
use crate::ui::widgets::{Canvas, draw, subheading};

/// The columns for a stream's distance, queue and reads in flight.
const FIGURES_WIDTH: u16 = 11;
const NARROWEST_LANE: u16 = 11;

fn mark_of(activity: Activity) -> Mark {
    match activity {
        Activity::Idle => mark(" ", theme::FAINT, "idle"),
        Activity::Finished => mark(" ", theme::FAINT, "finished"),
        Activity::Claiming => mark("▪", theme::MEMORY, "claim"),
        Activity::Advising => mark("a", theme::PREFETCH, "advise"),
        Activity::Reading => mark("─", theme::WAITING, "read"),
        Activity::Processing => mark("▆", theme::DONE, "process"),
        Activity::Spinning => mark("s", theme::BAD, "spin"),
        Activity::Sleeping => mark("z", theme::BAD, "sleep"),
    }
}

pub fn legend(view: &View) -> Line<'static> {
    use Activity::*;
    let marks = [Claiming, Reading, Processing, Advising, Spinning, Sleeping].map(mark_of);
    keyed(format!("{} a cell", duration(view.history.slice_length)), &marks)
}

pub fn max_columns(width: u16, has_stream: bool) -> usize {
    let lane = if has_stream { FIGURES_WIDTH + 7 } else { NARROWEST_LANE };
    usize::from((width + 1) / (lane + 1))
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let title = match view.side.settings.variant {
        Variant::StreamUring if view.is_wide => {
            "Workers · distance, queue, reads in flight · to advise is to submit to io_uring"
        }
        _ if view.state.is_stream && view.is_wide => "Workers · distance, queue, reads in flight",
        _ if view.state.is_stream => "Workers · distance, queue, in flight",
        _ => "Workers",
    };
    let inside = subheading(title, area, canvas);
    let count = view.state.lanes.len();
    let columns = count.div_ceil(inside.height.max(1).into());
    let per_column = count.div_ceil(columns);
    let areas = Layout::horizontal(vec![Fill(1); columns]).spacing(1).split(inside);
    for (column, &area) in areas.iter().enumerate() {
        let name_width = if usize::from(inside.width) / columns < 26 { 4 } else { 7 };
        let label_width = match view.state.is_stream {
            _ if view.is_wide && columns == 1 => LABEL_WIDTH,
            true => name_width + FIGURES_WIDTH,
            false => name_width,
        };
        let [labels, charts] = Layout::horizontal([Length(label_width), Fill(1)]).areas(area);
        let workers = column * per_column..count.min((column + 1) * per_column);
        let chart = |worker: usize| {
            let slices = view.history.latest(charts.width).iter();
            Line::from_iter(slices.map(|slice| mark_of(slice.activities[worker]).span()))
                .right_aligned()
        };
        draw(
            workers.clone().map(|worker| label(view, worker, name_width.into(), label_width)),
            labels,
            canvas,
        );
        draw(workers.map(chart), charts, canvas);
    }
}

fn label(view: &View, worker: usize, name_width: usize, width: u16) -> Line<'static> {
    let lane = view.state.lanes[worker];
    let is_acting = view.last.is_some_and(|record| usize::from(record.worker) == worker);
    let name =
        Some(worker_name(worker)).filter(|name| name.len() < name_width).unwrap_or("ldr".into());
    let mut line = Line::from(Span::styled(
        format!("{name:name_width$}"),
        if is_acting { theme::NOW } else { theme::PLAIN },
    ));
    let mark = mark_of(lane.activity);
    if view.state.is_stream {
        line.push_span(format!("{:>3} {:>3} {:>2} ", lane.distance, lane.queued, lane.in_flight));
    }
    if width == LABEL_WIDTH {
        let block = match lane.activity {
            _ if view.state.is_stream => None,
            Activity::Advising => Some(lane.advises),
            _ => lane.holds.map(|(block, _)| block),
        };
        let block = block.map_or(String::new(), |block| format!("block {block}"));
        line.push_span(Span::styled(format!("{:<8}{block}", mark.meaning), mark.style));
    }
    line
}
