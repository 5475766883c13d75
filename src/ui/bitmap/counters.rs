//! What the workers believe and what is true, as two rows of boxes, with the gap between them.

use ratatui::prelude::{Line, Rect, Span, Style};

use super::view::View;
use super::{Side, distance};
use crate::timeline::run_state::{Lane, RunState};
use crate::ui::widgets::{Canvas, Headline, draw, theme};

/// The columns for `prefetch_pages`, and a space.
const LABEL_WIDTH: u16 = 15;
const BOX: &str = "█";
const MISSING: &str = "╳";

/// One row of boxes.
struct Counter {
    word: &'static str,
    name: &'static str,
    style: Style,
    /// `None` if nothing prefetches, or if a server's counter could not be read.
    value: Option<i64>,
}

/// Over the workers that scan. An I/O worker has no stream.
fn total(state: &RunState, figure: fn(&Lane) -> u16) -> i64 {
    state.lanes[..state.participants].iter().map(|lane| i64::from(figure(lane))).sum()
}

fn counters(state: &RunState, side: &Side) -> [Counter; 2] {
    let (word, name, value) = match (state.is_stream, state.is_captured) {
        (true, true) => ("reads", "in flight", Some(total(state, |lane| lane.in_flight))),
        (true, false) => {
            let name = if state.participants == 1 { "distance" } else { "all distances" };
            ("wanted", name, Some(total(state, |lane| lane.distance)))
        }
        (false, _) => (
            "believed",
            "prefetch_pages",
            side.has_counter().then_some(state.prefetch_pages.into()),
        ),
    };
    let lead = (side.settings.eic > 0 || state.is_stream).then(|| state.lead());
    let real = if state.is_stream && state.is_captured { "depth" } else { "real" };
    [
        Counter { word, name, style: theme::MEMORY, value },
        Counter { word: real, name: "blocks ahead", style: theme::PREFETCH, value: lead },
    ]
}

pub fn headlines(state: &RunState, side: &Side) -> [Headline; 2] {
    counters(state, side).map(|it| {
        let words = match state.is_stream && state.is_captured {
            true => format!("{}: {}", it.word, it.name),
            false => format!("{} lead", it.word),
        };
        Headline::new(it.value, words, it.style)
    })
}

/// The blocks that a whole row of boxes stands for. Streams have no common limit, so theirs follows
/// the highest figure in view.
pub fn capacity(views: &[View]) -> i64 {
    let of = |view: &View| {
        let eic = view.side.settings.eic;
        let states = view.history.latest(u16::MAX).iter().map(|slice| &slice.state);
        let values =
            states.filter(|state| state.is_stream).flat_map(|state| counters(state, view.side));
        let highest = values.filter_map(|counter| counter.value).max();
        highest.map_or(eic.into(), |highest| (highest.max(0) as u64).next_power_of_two())
    };
    views.iter().map(of).max().unwrap_or(0).max(4) as i64
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let [believed, real] = counters(&view.state, view.side);
    let room = i64::from(area.width - LABEL_WIDTH);
    let per_box = (view.capacity + room - 1) / room;
    // One box more fits on a wide side, since the true lead can pass its target.
    let boxes = (view.capacity + per_box - 1) / per_box + i64::from(view.is_wide);
    let pitch = ((room + 1) / boxes).max(1);
    let width = (pitch - (pitch / 6).max(1)).max(1);
    // Even one block gets a box, so that a low distance does not look like none.
    let count = |value: Option<i64>| match value.unwrap_or(0) {
        ..=0 => 0,
        value => ((value + per_box / 2) / per_box).max(1),
    };
    let (left, rows) = (area.x + LABEL_WIDTH, (area.height - 1) / 2);
    let gap = believed.value.zip(real.value).map_or(0, |(believed, real)| believed - real);
    // A server's counter is as the last probe found it, which may be one change ago.
    let gap = if view.state.is_stream || view.state.is_captured && gap == 1 { 0 } else { gap };

    for (number, counter) in [&believed, &real].into_iter().enumerate() {
        let area =
            Rect { y: area.y + number as u16 * rows, height: rows - u16::from(rows > 3), ..area };
        let figure = counter.value.map_or("n/a".into(), |value| value.to_string());
        let figure = format!("{figure:>0$}", usize::from(LABEL_WIDTH - 1) - counter.word.len());
        let first = Line::from_iter([counter.word.into(), Span::styled(figure, theme::BOLD)])
            .style(counter.style);
        draw([first, Line::styled(counter.name, theme::FAINT)], area, canvas);
        let filled = count(counter.value);
        let end = if number == 1 && gap > 0 { count(believed.value) } else { filled };
        for place in 0..end {
            let x = place * pitch;
            if x + width > room {
                canvas.set_string(area.right(), area.y, "+", counter.style);
                break;
            }
            let (glyph, style) =
                if place < filled { (BOX, counter.style) } else { (MISSING, theme::BAD) };
            let place = Rect { x: left + x as u16, width: width as u16, ..area };
            for position in place.positions() {
                // The top of a box stops short, to keep it apart from the row above.
                let glyph = if glyph == BOX && position.y == area.y { "▇" } else { glyph };
                canvas[position].set_symbol(glyph).set_style(style);
            }
        }
        if counter.value.is_none() {
            let why = if real.value.is_some() { "could not be read" } else { "no prefetcher" };
            canvas.set_string(left, area.y, why, theme::FAINT);
        }
    }

    let below = Rect { y: area.y + 2 * rows - u16::from(rows > 3), height: 1, ..area };
    let mut note = match view.state.is_stream {
        true if view.state.is_captured => "over all streams".into(),
        true => format!("reads in flight {}", total(&view.state, |lane| lane.in_flight)),
        false if view.side.is_sequential() && !view.state.is_captured => {
            "only the kernel reads ahead".into()
        }
        false if !view.side.has_counter() => "prefetch_target n/a".into(),
        false => format!("prefetch_target {}", view.state.prefetch_target),
    };
    let why = distance::note(view).filter(|_| view.state.is_stream);
    let unit = if per_box > 1 { format!(" · {per_box} a box") } else { String::new() };
    note += if view.is_wide && per_box == 1 { " · a box is a block" } else { &unit };
    let end = (count(believed.value) * pitch - (pitch - width)).clamp(0, room) as u16;
    let start = ((count(real.value) * pitch) as u16).min(end);
    let line = match why {
        Some(why) if why.len() + note.len() + 3 > area.width.into() => Line::raw(why),
        Some(why) => {
            Line::from_iter([why.into(), Span::styled(format!(" · {note}"), theme::FAINT)])
        }
        None => Line::styled(note, theme::FAINT),
    };
    draw([line], below, canvas);
    if gap > 0 {
        render_gap(gap, Rect { x: left + start, width: end - start, ..below }, below, canvas);
    }
}

/// Marks the boxes that are believed in and missing, with a bracket under them where there is room.
fn render_gap(gap: i64, boxes: Rect, row: Rect, canvas: &mut Canvas) {
    let is_blank = |x: &u16| canvas[(*x, row.y)].symbol() == " ";
    let free = (row.x..row.right()).rev().take_while(is_blank).last().unwrap_or(row.right()) + 1;
    let room = usize::from(boxes.right().saturating_sub(boxes.x.max(free)));
    let labels = [
        format!(" {gap} counted, but not ahead "),
        format!(" {gap} missing "),
        format!(" gap {gap} "),
    ];
    let text = match labels.iter().find(|label| label.len() + 2 <= room) {
        Some(label) => format!("└{label:─^0$}┘", room - 2),
        None => format!("gap {gap}"),
    };
    let width = Span::raw(&text).width() as u16;
    let x = boxes.right().saturating_sub(width).max(free);
    if x + width <= row.right() {
        canvas.set_string(x, row.y, text, theme::BAD.patch(theme::BOLD));
    }
}
