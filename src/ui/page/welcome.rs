//! What the opening screen says, to someone who knows only SQL.

use ratatui::text::{Line, Span};

use super::view::View;
use crate::ui::widgets::theme;

/// What is said while the array fills, each for an equal share of that time.
const WHILE_FILLING: [&str; 3] = [
    "This query reads its table one page at a time. For each row on the page, it follows a pointer to the row's bytes.",
    "Each row that the query may see goes on a list, rs_vistuples. Rows are stored from the page's end, so reading runs leftward.",
    "RAM is slow, so the CPU copies the next bytes into its cache early. Where it has not done so, the scan must wait.",
];
const WHILE_DRAINING: &str =
    "The list is complete. Now the query takes the rows off it, one by one, and adds them up.";

pub fn sentence(view: &View) -> Line<'static> {
    let filling = view.trace.passes().last().map_or(0, |(start, _)| start);
    let words = WHILE_FILLING.get(view.step * WHILE_FILLING.len() / filling.max(1));
    let lessons = Span::styled(" L starts the lessons.", theme::NOW);
    Line::from_iter([Span::raw(*words.unwrap_or(&WHILE_DRAINING)), lessons])
}
