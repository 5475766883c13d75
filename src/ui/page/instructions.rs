//! A real server's instructions on this page: how many have run, and in which functions.

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::capture::page::{Function, PageCapture};
use crate::text::{grouped, shortened};
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, Mark, keyed, mark};
use crate::ui::widgets::{Canvas, Columns, draw, draw_wrapped};

const PAGE_STEP: Mark = mark("━", theme::MEMORY, "page step");
const QUERY: Mark = mark("═", theme::PLAIN, "query");
const NAME_WIDTH: usize = 44;

impl View<'_> {
    /// The instructions that have run by the end of this step.
    pub fn instructions(&self) -> Option<u64> {
        Some(self.trace.capture.as_ref()?.instructions_by(self.step))
    }

    /// The function that took this step, as a position among the capture's.
    fn function(&self) -> Option<usize> {
        let step = self.trace.capture.as_ref()?.steps.get(self.step.checked_sub(1)?);
        step.filter(|_| !self.is_at_end()).map(|step| step.function)
    }
}

/// The page step's share of the instructions, as a percentage.
pub fn page_step_share(capture: &PageCapture) -> u64 {
    (capture.page_step_instructions() * 100 + capture.instructions() / 2)
        / capture.instructions().max(1)
}

pub fn render_count(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Instructions, area);
    let Columns { gutter, main } = Columns::of(area);
    draw([Line::styled("Instructions", theme::STRONG)], gutter, canvas);
    let Some((capture, so_far)) = view.trace.capture.as_ref().zip(view.instructions()) else {
        let note = if view.screen.awaits_capture() { "stepping the backend…" } else { "n/a" };
        return draw([Line::styled(note, theme::FAINT)], main, canvas);
    };
    let count = match view.is_at_end() {
        true => {
            format!("{}, of which {}% in the page step", grouped(so_far), page_step_share(capture))
        }
        false => format!("{} of {}", grouped(so_far), grouped(capture.instructions())),
    };
    let room = usize::from(main.width).saturating_sub(count.len() + 15);
    let function =
        view.function().map(|it| format!(", in {}", shortened(&capture.functions[it].name, room)));
    draw([Line::from(Span::styled("captured", theme::FAINT)).right_aligned()], main, canvas);
    draw(
        [Line::from_iter([
            Span::styled(count, theme::MEMORY),
            function.unwrap_or_default().into(),
        ])],
        main,
        canvas,
    );
}

pub fn render_functions(view: &View, area: Rect, canvas: &mut Canvas) {
    let detail = keyed("own instructions, whole page".into(), &[PAGE_STEP, QUERY]);
    let inside = canvas.panel(Panel::Functions, area, "Functions", detail);
    let Some(capture) = &view.trace.capture else {
        return draw_wrapped(
            "They are known once the server has stepped the page.",
            inside,
            canvas,
        );
    };
    let shown = &capture.functions[..capture.functions.len().min(inside.height.into())];
    let name_width = shown.iter().map(|it| it.name.len()).max().unwrap_or(0).min(NAME_WIDTH);
    let most = shown.iter().map(Function::instructions).max().unwrap_or(0).max(1);
    let track = u64::from(inside.width).saturating_sub(name_width as u64 + 14);
    let row = |(position, function): (usize, &Function)| {
        let is_running = view.function() == Some(position);
        let name = shortened(&function.name, name_width);
        let words = format!(
            "{} {name:name_width$} {:>9}  ",
            if is_running { "▶" } else { " " },
            grouped(function.instructions())
        );
        let bar = |mark: Mark, count: u32| {
            Span::styled(
                mark.glyph.repeat(((u64::from(count) * track + most / 2) / most) as usize),
                mark.style,
            )
        };
        Line::from_iter([
            Span::styled(words, if is_running { theme::NOW } else { theme::PLAIN }),
            bar(PAGE_STEP, function.in_page_step),
            bar(QUERY, function.in_query),
        ])
    };
    draw(shown.iter().enumerate().map(row), inside, canvas);
}
