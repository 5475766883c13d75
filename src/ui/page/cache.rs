//! The page's waits for memory, from its cache map: counted, and header by header.

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::bench::cache::findings::times;
use crate::text::{counted, printable, shortened};
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, Mark, WAITED, mark};
use crate::ui::widgets::{Canvas, Columns, draw};

pub const HEADER_CACHED: Mark = mark("▒", theme::DONE, "was in the cache");

/// The sentence on the headers' loads, if the user has asked for them.
pub fn sentence(view: &View) -> Option<String> {
    let (job, loads) = (&view.screen.cache, view.header_loads.as_ref()?);
    let Some(maps) = job.maps.as_ref().filter(|_| view.map.is_some()) else {
        return Some(job.lack().map_or("The cache is being mapped…".into(), |why| {
            printable(&format!("The cache map is n/a: {why}."))
        }));
    };
    if loads.is_empty() {
        return Some("This scan reads no tuple header here, so there is no load to time.".into());
    }
    Some(format!(
        "From cold caches, {} of {} waited for memory, which takes {:.0} ns. A line that was almost there counts as cached.",
        loads.iter().filter(|(_, wait)| wait.is_some()).count(),
        counted(loads.len() as u64, "header"),
        maps.calibration.memory_nanos
    ))
}

/// Whether our own scan has no cache map, and none is to come.
pub fn is_missing(view: &View) -> bool {
    view.screen.stepped.is_none() && view.map.is_none() && view.screen.cache.lack().is_some()
}

pub fn render_waits(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Waits, area);
    let Columns { gutter, main } = Columns::of(area);
    draw([Line::styled("Waits for RAM", theme::STRONG)], gutter, canvas);
    let (job, width) = (&view.screen.cache, usize::from(main.width));
    let (Some(waits), Some(origin)) = (view.waits(), job.origin()) else {
        let note = match job.lack().map(|why| printable(&format!("n/a: {why}"))) {
            None => "measuring the CPU's cache…".into(),
            Some(note) if note.len() <= width => note,
            Some(_) => "n/a: this scan has no cache map, and l says why".into(),
        };
        return draw([Line::styled(note, theme::FAINT)], main, canvas);
    };
    let words = match (waits, view.is_at_end()) {
        (0, false) => "none so far".into(),
        (0, true) => "none on this page".into(),
        (_, false) => format!("{} so far", times(waits)),
        (_, true) => format!("{} on this page", times(waits)),
    };
    let origin = shortened(&origin, width - words.len() - 2);
    let room = (width - words.len() - 2).saturating_sub(Span::raw(&origin).width()) / 2;
    let marks = (0..waits.min(room)).flat_map(|_| [WAITED.span(), " ".into()]);
    draw([Line::from(Span::styled(origin, theme::FAINT)).right_aligned()], main, canvas);
    draw([Line::from_iter(marks.chain([words.into()]))], main, canvas);
}
