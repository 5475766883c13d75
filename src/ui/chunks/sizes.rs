//! A row for each chunk size, with the claims of that size in their order.

use ratatui::prelude::{Line, Rect, Span};

use crate::scan::seq::parallel::Claimer;
use crate::text::{counted, grouped};
use crate::timeline::chunks::ChunkLog;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw, theme, window};

const LABEL_WIDTH: usize = 30;

/// How many sizes a chunk can have.
pub fn rows(log: &ChunkLog) -> usize {
    Claimer::first_size(log.pages).ilog2() as usize + 1
}

pub fn render(log: &ChunkLog, step: usize, area: Rect, canvas: &mut Canvas) {
    let (allocated, pages) = (grouped(log.allocated(step)), grouped(log.pages as u64));
    let detail = format!("claim by claim · phs_nallocated {allocated} of {pages} blocks");
    let inside = canvas.panel(Panel::Sizes, area, "Chunk size", detail);

    let (claims, largest) = (&log.claims()[..step], Claimer::first_size(log.pages));
    // While the run is live, the claims to come are not known yet.
    let total = log.claims().len().max(log.pages.div_ceil(largest as usize)).max(1);
    let width = usize::from(inside.width) - LABEL_WIDTH;
    let current = claims.last().map_or(largest, |claim| claim.event.size);
    let row = |size: u64| {
        let (mut cells, mut chunks) = (vec![' '; width], 0);
        for (number, claim) in
            claims.iter().enumerate().filter(|(_, claim)| claim.event.size == size)
        {
            cells[number * width / total..((number + 1) * width).div_ceil(total)].fill('━');
            chunks += u64::from(!claim.event.within(log.pages).is_empty());
        }
        let (words, bar) = match chunks {
            _ if size == current => (theme::NOW, theme::NOW),
            0 => (theme::FAINT, theme::MEMORY),
            _ => (theme::PLAIN, theme::MEMORY),
        };
        let label = format!("{:<13}{:>15}  ", counted(size, "block"), counted(chunks, "chunk"));
        Line::from_iter([Span::styled(label, words), Span::styled(String::from_iter(cells), bar)])
    };
    let shown = window(rows(log), inside.height.into(), (largest / current).ilog2() as usize);
    draw(shown.map(|halvings| row(largest >> halvings)), inside, canvas);
}
