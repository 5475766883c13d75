//! A lane for each worker: what it is doing, and what it has been doing.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::legend::of_activity;
use super::view::{View, WIDE};
use crate::timeline::run_state::{Activity, Lane};
use crate::ui::widgets::{Canvas, draw, theme};

/// The columns for a stream's distance, queue and reads in flight.
const FIGURES_WIDTH: u16 = 11;
const NARROWEST_LANE: u16 = 11;

/// The columns before a lane that has a wide side to itself, before a stream's there, and before a
/// real server's stream, whose distance is not known.
const WIDE_LABELS: [u16; 3] = [22, 44, 31];

fn name_width(width: u16) -> u16 {
    if width < 26 { 4 } else { 7 }
}

/// The columns before a lane's chart, in a column of `width`.
pub fn label_width(view: &View, width: u16) -> u16 {
    match view.state.is_stream {
        is_stream if width >= WIDE => {
            WIDE_LABELS[usize::from(is_stream) + usize::from(is_stream && view.state.is_captured)]
        }
        true => name_width(width) + FIGURES_WIDTH,
        false => name_width(width),
    }
}

pub fn max_columns(width: u16, has_stream: bool) -> usize {
    let lane = if has_stream { FIGURES_WIDTH + 7 } else { NARROWEST_LANE };
    usize::from((width + 1) / (lane + 1))
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let count = view.side.lanes();
    let columns = count.div_ceil(area.height.max(1).into());
    let per_column = count.div_ceil(columns);
    let areas = Layout::horizontal(vec![Fill(1); columns]).spacing(1).split(area);
    for (column, &area) in areas.iter().enumerate() {
        let label_width = label_width(view, area.width);
        let [labels, charts] = Layout::horizontal([Length(label_width), Fill(1)]).areas(area);
        let workers = column * per_column..count.min((column + 1) * per_column);
        let chart = |worker: usize| {
            let slices = view.history.latest(charts.width).iter();
            Line::from_iter(slices.map(|slice| of_activity(slice.activities[worker]).span()))
                .right_aligned()
        };
        draw(workers.clone().map(|worker| label(view, worker, area.width)), labels, canvas);
        draw(workers.map(chart), charts, canvas);
    }
}

fn label(view: &View, worker: usize, width: u16) -> Line<'static> {
    let (lane, name_width) = (view.state.lanes[worker], usize::from(name_width(width)));
    let is_acting = view.last.is_some_and(|record| usize::from(record.worker) == worker);
    let name =
        Some(view.lane_name(worker)).filter(|name| name.len() < name_width).unwrap_or("ldr".into());
    let mut line = Line::from(Span::styled(
        format!("{name:name_width$}"),
        if is_acting { theme::NOW } else { theme::PLAIN },
    ));
    let mark = of_activity(lane.activity);
    let Lane { distance, queued, in_flight, .. } = lane;
    if worker >= view.state.participants {
        let doing = if lane.activity == Activity::Reading { ", reads" } else { "" };
        line.extend((width >= WIDE).then(|| format!("I/O worker{doing}").into()));
    } else if view.state.is_stream && view.state.is_captured {
        line.push_span(match width >= WIDE {
            true => format!("depth {queued:<4} in flight {in_flight}"),
            false => format!("{queued:>7} {in_flight:>2} "),
        });
    } else if view.state.is_stream && width >= WIDE {
        line.push_span(format!("distance {distance:<3} queue {queued:<3} in flight {in_flight}"));
    } else if view.state.is_stream {
        line.push_span(format!("{distance:>3} {queued:>3} {in_flight:>2} "));
    } else if width >= WIDE {
        let block = match lane.activity {
            Activity::Advising => Some(lane.advises),
            _ => lane.holds.map(|(block, _)| block),
        };
        let block = block.map_or(String::new(), |block| block.to_string());
        line.push_span(Span::styled(format!("{:<8}{block}", mark.meaning), mark.style));
    }
    line
}
