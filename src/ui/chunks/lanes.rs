//! A lane for each worker: its chunk size, its share, and its chunks among the latest blocks.

use ratatui::layout::Constraint::Fill;
use ratatui::prelude::{Layout, Line, Rect, Span};

use crate::scan::seq::parallel::Claimer;
use crate::scan::worker_name;
use crate::text::{counted, grouped};
use crate::timeline::chunks::ChunkLog;
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, Mark, keyed, mark};
use crate::ui::widgets::{Canvas, draw};

/// The cells that a chunk takes before the ramp-down.
const CELLS_PER_CHUNK: u64 = 4;

const START: Mark = mark("▐", theme::DONE, "chunk starts");
const REST: Mark = mark("█", theme::DONE, "");
const OTHERS: Mark = mark("·", theme::FAINT, "another's");

pub fn render(log: &ChunkLog, step: usize, area: Rect, canvas: &mut Canvas) {
    let acting = log.claims()[..step].last();
    // The scale follows the chunk size, so the lanes zoom in as the chunks shrink.
    let size = acting.map_or(Claimer::first_size(log.pages), |claim| claim.event.size);
    let scale = size.div_ceil(CELLS_PER_CHUNK);
    let detail = keyed(format!("{} a cell", counted(scale, "block")), &[START, OTHERS]);
    let inside = canvas.panel(Panel::Lanes, area, "Workers", detail);
    let shares = log.shares(step);
    let columns = shares.len().div_ceil(usize::from(inside.height - 1));
    let per_column = shares.len().div_ceil(columns);
    let areas = Layout::horizontal(vec![Fill(1); columns]).spacing(1).split(inside);

    for (column, &area) in areas.iter().enumerate() {
        let is_wide = area.width > 60;
        let label = |[name, size, chunks, pages]: [&str; 4]| match is_wide {
            true => format!("{name:<6}{size:>6}{chunks:>8}{pages:>11}  "),
            false => format!("{name:<6}{size:>6} "),
        };
        let header = label(["", "size", "chunks", "blocks"]);
        let cells = (usize::from(area.width).saturating_sub(header.len())) as u64;
        let end = log.allocated(step).min(log.pages as u64).div_ceil(scale);
        let lane = |worker: usize| {
            let share = shares[worker];
            let size = match share.latest {
                None => "-".into(),
                Some(chunk) if chunk.within(log.pages).is_empty() => "done".into(),
                Some(chunk) => grouped(chunk.size),
            };
            let text =
                label([&worker_name(worker), &size, &grouped(share.chunks), &grouped(share.pages)]);
            let is_acting = acting.is_some_and(|claim| usize::from(claim.worker) == worker);
            let cell = |cell: u64| match log.owner(cell * scale, step) {
                Some(claim) if usize::from(claim.worker) == worker => {
                    let mark = if cell * scale < claim.event.first + scale { START } else { REST };
                    Span::styled(
                        mark.glyph,
                        if Some(claim) == acting { theme::NOW } else { mark.style },
                    )
                }
                _ => OTHERS.span(),
            };
            let text = Span::styled(text, if is_acting { theme::NOW } else { theme::PLAIN });
            [text].into_iter().chain((end.saturating_sub(cells)..end).map(cell)).collect::<Line>()
        };
        let header = Line::styled(header + "the latest blocks →", theme::FAINT);
        let workers = (column * per_column..shares.len()).take(per_column);
        draw([header].into_iter().chain(workers.map(lane)), area, canvas);
    }
}
