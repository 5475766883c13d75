//! What a lesson or a recording adds to a screen: a caption, a highlight, and keys of its own.

use crossterm::event::KeyCode;
use ratatui::prelude::{Line, Margin, Modifier, Rect, Span};

use crate::redaction::Redaction;
use crate::text::shortened;
use crate::ui::widgets::{Canvas, MIN_WIDTH, Target, draw, theme};
use crate::ui::{Hint, Panel};

/// The lines of caption that the smallest terminal has room for.
pub const CAPTION_LINES: usize = 5;
const MIN_CAPTION_LINES: usize = 3;
/// Unicode's block elements and geometric shapes, which in a caption are always marks.
const BLOCKS_AND_SHAPES: std::ops::RangeInclusive<char> = '\u{2580}'..='\u{25ff}';

#[derive(Clone, Default)]
pub struct Overlay {
    pub caption: Option<Caption>,
    pub highlight: Option<Panel>,
    /// The only panels to draw, if a lesson has chosen some.
    pub only: Option<Vec<Panel>>,
    /// Hints that come before the screen's own.
    pub hints: Vec<Hint>,
    /// Whether the screen's own keys are out of use, and so not hinted at.
    pub takes_keys: bool,
    /// A report of success or failure, which takes the place of the hints.
    pub notice: Option<Result<String, String>>,
    pub redaction: Redaction,
}

/// A lesson's words under the screen. They must be safe to print.
#[derive(Clone, Default)]
pub struct Caption {
    pub title: String,
    /// Whether a prediction was right, if one was made, and what to say about it.
    pub verdict: Option<(Option<bool>, String)>,
    /// Lines of SQL, which stand above the text.
    pub sql: Vec<String>,
    pub text: String,
    /// The answers to choose from, if the text is a question.
    pub choices: Vec<String>,
}

impl Caption {
    /// The lines that its text and its choices need on a terminal of this width.
    pub fn lines_at(&self, width: u16) -> usize {
        self.wrapped(width).len() + self.choice_places(width).last().map_or(0, |[_, y, _]| y + 1)
    }

    /// The rows needed, with the rule above. There is a minimum, so that the panels do not jump.
    pub(super) fn height(&self, width: u16) -> u16 {
        let default = CAPTION_LINES * usize::from(MIN_WIDTH) / usize::from(width);
        1 + self.lines_at(width).max(default).max(MIN_CAPTION_LINES) as u16
    }

    fn wrapped(&self, width: u16) -> Vec<Line<'_>> {
        let style = if self.choices.is_empty() { theme::PLAIN } else { theme::STRONG };
        let sql = self.sql.iter().map(|line| (line, theme::MEMORY));
        let text = Some((&self.text, style)).filter(|_| !self.text.is_empty());
        let mut lines = Vec::new();
        for (text, style) in sql.chain(text) {
            let parts = textwrap::wrap(text, usize::from(width) - 2);
            lines.extend(parts.into_iter().map(|part| Line::styled(part, style)));
        }
        lines
    }

    /// Each choice's column, row and width: side by side if all fit on one line.
    fn choice_places(&self, width: u16) -> Vec<[usize; 3]> {
        let widths = self.choices.iter().map(|choice| Span::raw(choice).width() + 7);
        let is_one_line = widths.clone().sum::<usize>() <= width.into();
        let mut next = [0, 0];
        let place = |width: usize| {
            let [x, y] = next;
            next = if is_one_line { [x + width, y] } else { [x, y + 1] };
            [x, y, width - 3]
        };
        widths.map(place).collect()
    }

    pub(super) fn render(&self, area: Rect, canvas: &mut Canvas) {
        let verdict = self.verdict.as_ref().map(|(is_right, words)| match is_right {
            Some(true) => Span::styled(format!("{} {words}", theme::VISIBLE.glyph), theme::DONE),
            Some(false) => Span::styled(format!("{} {words}", theme::INVISIBLE.glyph), theme::BAD),
            None => Span::styled(words.clone(), theme::DONE),
        });
        let asks = (!self.choices.is_empty()).then(|| Span::styled("predict", theme::NOW));
        let detail = Line::from_iter(verdict.or(asks));
        let room = usize::from(area.width).saturating_sub(detail.width() + 8).max(8);
        let inside = canvas.rule(area, &shortened(&self.title, room), detail);
        let text = self.wrapped(area.width);
        let below = text.len();
        draw(text, inside, canvas);
        colour_marks(inside, canvas);
        for ((number, choice), [x, y, width]) in
            ('1'..).zip(&self.choices).zip(self.choice_places(area.width))
        {
            let place =
                Rect::new(inside.x + x as u16, inside.y + (below + y) as u16, width as u16, 1);
            let place = place.intersection(inside);
            let key = Span::styled(format!("[{number}] "), theme::KEY);
            draw([Line::from_iter([key, choice.into()])], place, canvas);
            canvas.target(place, Target::Key(KeyCode::Char(number)));
        }
    }
}

/// Gives each mark that a caption names, as in `(▒)`, the colour that it has in the picture above.
fn colour_marks(caption: Rect, canvas: &mut Canvas) {
    let above = Rect { height: caption.y.saturating_sub(2), ..canvas.area };
    for position in caption.positions() {
        let symbol = canvas[position].symbol().to_owned();
        let is_bracketed = canvas[(position.x - 1, position.y)].symbol() == "(";
        let is_mark = |c| BLOCKS_AND_SHAPES.contains(&c) || is_bracketed && "✓✗!╳•".contains(c);
        if symbol.starts_with(is_mark)
            && let Some(drawn) = above.positions().find(|&at| canvas[at].symbol() == symbol)
        {
            canvas[position] = canvas[drawn].clone();
        }
    }
}

/// Makes `areas` faint, but for what lies within those that are `kept`.
pub(super) fn dim(areas: [Rect; 3], kept: &[Rect], canvas: &mut Canvas) {
    for position in areas.into_iter().flat_map(Rect::positions) {
        if !kept.iter().any(|area| area.contains(position)) {
            canvas[position].set_style(theme::FAINT.remove_modifier(Modifier::BOLD));
        }
    }
}

/// Makes a panel's frame heavy, or its margins where it has no frame.
pub(super) fn highlight(area: Rect, canvas: &mut Canvas) {
    let area = area.intersection(canvas.area);
    let is_rule = |y: u16, canvas: &Canvas| {
        let ends = [area.x, area.right() - 2, area.right() - 1];
        area.height > 1 && ends.into_iter().any(|x| canvas[(x, y)].symbol() == "─")
    };
    let has_top = is_rule(area.y, canvas);
    let has_bottom = canvas[(area.x, area.bottom() - 1)].symbol() == "└";
    let inner = area.inner(Margin::new(1, 0));
    for position in area.positions() {
        let is_top = has_top && position.y == area.y;
        let is_bottom = has_bottom && position.y == area.bottom() - 1;
        let side = (!inner.contains(position)).then_some(usize::from(position.x != area.x));
        let cell = &mut canvas[position];
        let heavy = match (side, cell.symbol()) {
            (Some(side), "─" | "┌" | "┐" | " " | "│") if is_top => ["┏", "┓"][side],
            (Some(side), _) if is_bottom => ["┗", "┛"][side],
            (Some(_), " " | "│") => "┃",
            (None, "─") if is_top || is_bottom => "━",
            _ => continue,
        };
        cell.set_symbol(heavy).set_fg(theme::HIGHLIGHT);
    }
}
