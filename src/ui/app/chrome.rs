//! What surrounds every screen: the tabs above, and the sentence, status and caption below.

use crossterm::event::KeyCode;
use ratatui::prelude::{Constraint, Layout, Line, Margin, Rect, Span};
use ratatui::widgets::{Clear, Widget};

use super::overlay::Caption;
use crate::text::{hanging, shortened};
use crate::ui::widgets::{
    Canvas, Framing, MIN_HEIGHT, MIN_WIDTH, SeekBar, Target, draw, draw_wrapped, theme,
};
use crate::ui::{Panel, ScreenText, Tab};

/// The rows for panels that a caption leaves on the smallest terminal.
pub(super) const SHORTEST_BODY: u16 = 15;
/// The rows for the sentence, unless it is too long for them.
pub(super) const SENTENCE_ROWS: u16 = 2;
/// A timeline any shorter is not worth drawing.
const SHORTEST_TIMELINE: u16 = 10;

/// Tabs shrink to their numbers before the table's name gets less room than this.
const SHORTEST_NAME: usize = 8;

pub(super) struct Areas {
    pub tabs: Rect,
    /// The reason why results are withheld. It covers the status if a caption leaves no room.
    banner: Rect,
    pub body: Rect,
    sentence: Rect,
    /// What is shown and where it comes from, in a frame that has no tabs to say so.
    pub label: Rect,
    pub status: Rect,
    caption: Rect,
    pub hints: Rect,
}

fn rows_of(line: &Line, width: u16) -> u16 {
    hanging("", &line.to_string(), width.into()).lines().count() as u16
}

impl Areas {
    /// Divides the terminal, unless it is too small. The sentence, or the label that takes its
    /// place, gets `text_rows` if it can.
    pub fn of(
        area: Rect,
        framing: Framing,
        caption: Option<&Caption>,
        banner: Option<&Line>,
        text_rows: u16,
    ) -> Option<Self> {
        use Constraint::{Fill, Length};
        if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
            return None;
        }
        let has_keys = framing.names_keys();
        let [keys, status] = [has_keys, framing != Framing::Bare].map(u16::from);
        let shared = area.height - 3;
        let caption = caption.map_or(0, |it| it.height(area.width).min(shared - SHORTEST_BODY));
        // A caption does the sentence's job, and the sentence could give an answer away.
        let has_sentence = has_keys && caption == 0;
        let sentence = if has_sentence { SENTENCE_ROWS } else { 0 };
        let spare = (shared - caption - sentence).saturating_sub(SHORTEST_BODY);
        let wanted = banner.map_or(0, |line| rows_of(line, area.width - 2).min(3));
        let text = |least: u16| text_rows.clamp(least, least + spare.saturating_sub(wanted));
        let sentence = if has_sentence { text(SENTENCE_ROWS) } else { 0 };
        let label = if has_keys || framing == Framing::Panel { 0 } else { text(1) };
        // Without tabs and hints there is always a row for the banner.
        let banner = wanted.min(if has_keys { spare } else { spare.max(1) });
        let [tabs, banner, body, sentence, status, label, caption, hints] = Layout::vertical([
            Length(keys),
            Length(banner),
            Fill(1),
            Length(sentence),
            Length(status),
            Length(label),
            Length(caption),
            Length(keys),
        ])
        .areas(area);
        let banner = if banner.is_empty() { status } else { banner };
        let [tabs, banner, sentence, label, status, hints] =
            [tabs, banner, sentence, label, status, hints].map(|row| row.inner(Margin::new(1, 0)));
        Some(Self { tabs, banner, body, sentence, label, status, caption, hints })
    }

    /// The rows that the sentence or the label needs, if it is shown and has fewer.
    pub fn more_rows_for(&self, sentence: &Line, label: &Line) -> Option<u16> {
        let lacks = |line: &Line, area: Rect, indent: u16| {
            let rows = (!area.is_empty()).then(|| rows_of(line, area.width - indent))?;
            (rows > area.height).then_some(rows)
        };
        lacks(sentence, self.sentence, 2).or(lacks(label, self.label, 0))
    }

    pub fn render(
        &self,
        canvas: &mut Canvas,
        shown: Tab,
        text: ScreenText,
        caption: Option<&Caption>,
    ) {
        if !self.tabs.is_empty() {
            self.render_tabs(shown, text.name.unwrap_or_default(), &text.context, canvas);
        }
        let [marker, words] =
            Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]).areas(self.sentence);
        if text.sentence.width() > 0 || canvas.framing == Framing::Live {
            draw([Line::styled("»", theme::NOW)], marker, canvas);
        }
        draw_wrapped(text.sentence, words, canvas);
        if !self.status.is_empty() {
            self.render_status(text.status, canvas);
        }
        if let Some(caption) = caption {
            caption.render(self.caption, canvas);
        }
    }

    fn render_tabs(&self, shown: Tab, name: String, context: &str, canvas: &mut Canvas) {
        let context = Span::raw(format!(" · {context}"));
        let tabs = |is_brief: bool| -> Line {
            let tab = |(number, &tab): (usize, &Tab)| match (tab == shown, is_brief) {
                (true, _) => Span::styled(format!("[{number} {tab}]"), theme::KEY),
                (false, true) => Span::raw(format!(" {number} ")),
                (false, false) => Span::raw(format!(" {number} {tab} ")),
            };
            (1..).zip(&Tab::NUMBERED).map(tab).collect()
        };
        let room = |tabs: &Line| {
            usize::from(self.tabs.width)
                .saturating_sub(tabs.to_string().trim_end().len() + context.width() + 1)
        };
        let bare = name.strip_prefix("public.").unwrap_or(&name);
        let tabs = tabs(room(&tabs(false)) < SHORTEST_NAME.min(bare.len()));
        let name = if name.len() > room(&tabs) { bare } else { &name };
        let name = Span::styled(shortened(name, room(&tabs)), theme::STRONG);
        let mut x = 0;
        for (number, tab) in ('1'..).zip(&tabs.spans) {
            canvas.target_within(
                self.tabs,
                [x, 0, tab.width()],
                Target::Key(KeyCode::Char(number)),
            );
            x += tab.width();
        }
        tabs.render(self.tabs, canvas);
        Line::from_iter([name, context]).right_aligned().render(self.tabs, canvas);
    }

    pub fn render_banner(&self, banner: Option<Line<'static>>, canvas: &mut Canvas) {
        if let Some(banner) = banner {
            Clear.render(self.banner, canvas);
            draw_wrapped(banner, self.banner, canvas);
        }
    }

    fn render_status(&self, status: Line, canvas: &mut Canvas) {
        canvas.note(Panel::Status, self.status.outer(Margin::new(1, 0)));
        (&status).render(self.status, canvas);
        let Some(SeekBar { step, last, time }) = canvas.timeline.take() else { return };
        let widths = [status.width(), Span::raw(&time).width()].map(|width| width as u16);
        let [_, bar, end] = Layout::horizontal([
            Constraint::Length(widths[0]),
            Constraint::Fill(1),
            Constraint::Length(widths[1]),
        ])
        .areas(self.status);
        if bar.width < SHORTEST_TIMELINE {
            return canvas.target(self.status, Target::Timeline);
        }
        let length = usize::from(bar.width);
        let done = length * step / last.max(1);
        let parts = [
            Span::styled("━".repeat(done), theme::MEMORY),
            Span::styled("─".repeat(length - done), theme::FAINT),
        ];
        Line::from_iter(parts).render(bar, canvas);
        time.render(end, canvas);
        canvas.target(bar, Target::Timeline);
    }
}

pub(super) fn render_too_small(canvas: &mut Canvas) {
    let area = canvas.area;
    // What matters most comes first, since the rest may not fit.
    let notice = format!(
        "Too small: {}×{}. Enlarge the terminal to {MIN_WIDTH}×{MIN_HEIGHT}, or press q to quit.",
        area.width, area.height
    );
    draw_wrapped(notice, area, canvas);
}
