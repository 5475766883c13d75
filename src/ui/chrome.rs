//! What surrounds every screen: the tabs above, and the sentence, status and hints below.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::keys::{self, Binding};
use super::panel::{draw, draw_wrapped, shortened};
use super::{Mode, Screen, theme};

const MIN_WIDTH: u16 = 80;
const MIN_HEIGHT: u16 = 24;

const TABS: [(Screen, &str); 5] = [
    (Screen::Page, "1 Page"),
    (Screen::Race, "2 Race"),
    (Screen::Workers, "3 Workers"),
    (Screen::Bench, "4 Bench"),
    (Screen::Table, "5 Table"),
];
/// Tabs shrink to their numbers before the table's name gets less room than this.
const SHORTEST_NAME: usize = 8;

/// A screen's words for the parts around it.
pub(super) struct Captions {
    /// The table's name, if it is not the scene's.
    pub name: Option<String>,
    /// Follows the table's name at the top.
    pub context: String,
    /// What just happened, and why.
    pub sentence: Line<'static>,
    pub status: Line<'static>,
}

pub(super) struct Areas {
    tabs: Rect,
    pub body: Rect,
    sentence: Rect,
    status: Rect,
    hints: Rect,
}

impl Areas {
    /// `None` if the terminal is too small.
    pub fn of(buffer: &Buffer) -> Option<Self> {
        use Constraint::{Fill, Length};
        let area = Some(buffer.area)
            .filter(|area| area.width >= MIN_WIDTH && area.height >= MIN_HEIGHT)?;
        let [tabs, body, sentence, status, hints] =
            Layout::vertical([Length(1), Fill(1), Length(2), Length(1), Length(1)]).areas(area);
        let [tabs, sentence, status, hints] =
            [tabs, sentence, status, hints].map(|row| row.inner(Margin::new(1, 0)));
        Some(Self { tabs, body, sentence, status, hints })
    }

    pub fn render(&self, buffer: &mut Buffer, screen: Screen, mode: Mode, captions: Captions) {
        let name = captions.name.unwrap_or_default();
        let context = Span::raw(format!(" · {}", captions.context));
        let tabs = |is_brief: bool| -> Line {
            let tab = |&(tab, label): &(Screen, &'static str)| match (tab == screen, is_brief) {
                (true, _) => Span::styled(format!("[{label}]"), theme::KEY),
                (false, true) => Span::raw(format!(" {} ", &label[..1])),
                (false, false) => Span::raw(format!(" {label} ")),
            };
            TABS.iter().map(tab).collect()
        };
        let room = |tabs: &Line| {
            usize::from(self.tabs.width)
                .saturating_sub(tabs.to_string().trim_end().len() + context.width() + 1)
        };
        let bare = name.strip_prefix("public.").unwrap_or(&name);
        let tabs = tabs(room(&tabs(false)) < SHORTEST_NAME.min(bare.len()));
        let name = if name.len() > room(&tabs) { bare } else { &name };
        let name = Span::styled(shortened(name, room(&tabs)), theme::STRONG);
        tabs.render(self.tabs, buffer);
        Line::from_iter([name, context]).right_aligned().render(self.tabs, buffer);
        let [marker, words] =
            Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]).areas(self.sentence);
        draw([Line::styled("»", theme::NOW)], marker, buffer);
        draw_wrapped(captions.sentence, words, buffer);
        captions.status.render(self.status, buffer);
        hints(mode, self.hints.width.into()).render(self.hints, buffer);
    }
}

fn hints(mode: Mode, width: usize) -> Line<'static> {
    let spans = |binding: &&Binding| {
        [Span::styled(binding.label, theme::KEY), Span::raw(format!(" {}  ", binding.hint))]
    };
    let mut shown: Vec<&Binding> =
        keys::bindings(mode).filter(|binding| !binding.hint.is_empty()).collect();
    loop {
        let line: Line = shown.iter().flat_map(spans).collect();
        if line.width() <= width + 2 {
            return line;
        }
        shown.remove(shown.len() - 3);
    }
}

pub(super) fn render_too_small(buffer: &mut Buffer) {
    let area = buffer.area;
    let notice = format!(
        "The terminal is too small: {}×{}. Enlarge it to {MIN_WIDTH}×{MIN_HEIGHT}, or press q to quit.",
        area.width, area.height
    );
    draw_wrapped(notice, area, buffer);
}
