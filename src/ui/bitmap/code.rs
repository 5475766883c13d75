//! The loop that each worker runs, as code, with the line that its variant moved.

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use super::{BitmapScreen, Side, order};
use crate::scan::io::{Stage, Variant};
use crate::timeline::run_state::Activity;
use crate::ui::widgets::{Canvas, draw, theme};

const TOP_UP: [&str; 2] = ["   while prefetch_pages < target:", "     advise; prefetch_pages += 1"];

/// The loop's lines, for a scan of ours with two iterators. `None` is the place that the decrement has left.
fn lines(side: &Side) -> Option<Vec<Option<Stage>>> {
    let settings = Some(side.settings).filter(|it| side.server.is_none() && !it.is_sequential)?;
    let is_parallel = settings.workers > 0;
    let orders = [settings.variant.stages(is_parallel)?, Variant::PG16.stages(is_parallel)?];
    // A catch-up in its usual place only distracts from the decrement.
    let is_shown = |&stage: &Stage| {
        order::matters(stage, settings)
            && (stage != Stage::CatchUp || order::is_moved(stage, orders))
    };
    let mut lines = Vec::from_iter(orders[0].into_iter().filter(is_shown).map(Some));
    if order::is_moved(Stage::Decrement, orders) {
        lines.insert(lines.iter().position(|&line| line == Some(Stage::Claim))? + 1, None);
    }
    Some(lines)
}

pub fn height(screen: &BitmapScreen) -> u16 {
    let height = |side| lines(side).map_or(1, |lines| 1 + lines.len() + TOP_UP.len());
    screen.sides.iter().map(height).max().unwrap_or(0) as u16
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let Some(lines) = lines(view.side) else { return draw([order::line(view.side)], area, canvas) };
    let position = |line| lines.iter().position(|&other| other == line);
    let moved = position(None).zip(position(Some(Stage::Decrement)));
    let line = |(index, &stage): (usize, &Option<Stage>)| {
        let arrow = match moved {
            Some((from, to)) if index == from.min(to) => ["┌─", "┌▶"][usize::from(index == to)],
            Some((from, to)) if index == from.max(to) => ["└─", "└▶"][usize::from(index == to)],
            Some((from, to)) if (from.min(to)..from.max(to)).contains(&index) => "│ ",
            _ => "  ",
        };
        let code = match stage {
            None => Span::styled("(its place in PostgreSQL 16)", theme::FAINT),
            Some(Stage::Claim) => "claim the next block".into(),
            Some(Stage::Decrement) if moved.is_some() => {
                Span::styled("prefetch_pages -= 1", theme::NOW.patch(theme::SOLID))
            }
            Some(Stage::Decrement) => "prefetch_pages -= 1".into(),
            Some(Stage::CatchUp | Stage::CatchUpAtZero) => "keep the iterators in step".into(),
            Some(Stage::Read) => "read that block".into(),
        };
        let waiting = stage.filter(|&it| it == Stage::Read).and_then(|_| waiting(view));
        [Span::styled(arrow, theme::NOW), " ".into(), code].into_iter().chain(waiting).collect()
    };
    let all = [Line::styled("for each block:", theme::FAINT)].into_iter();
    draw(all.chain(lines.iter().enumerate().map(line)).chain(TOP_UP.map(Line::raw)), area, canvas);
}

/// How many processes are waiting for a read at the step in view.
fn waiting(view: &View) -> Option<Span<'static>> {
    let lanes = view.state.lanes.iter().take(view.state.participants);
    let words = match lanes.filter(|lane| lane.activity == Activity::Reading).count() {
        0 => return None,
        1 => "  ◀ 1 waits here".into(),
        count => format!("  ◀ {count} wait here"),
    };
    Some(Span::styled(words, theme::WAITING))
}
