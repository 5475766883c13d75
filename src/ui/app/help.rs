//! The help: what a screen is about, its keys, and the glossary.

use crossterm::event::KeyCode;
use ratatui::prelude::{Constraint, Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Widget};

use crate::ui::keys::Binding;
use crate::ui::widgets::{Canvas, MIN_HEIGHT, draw, theme};
use crate::ui::{GLOSSARY, ScreenId, keys};

const WIDTH: u16 = 80;
const TEXT_WIDTH: usize = 72;
const TERM_WIDTH: usize = 17;
/// A page of the glossary fills the smallest terminal, so that it has the same terms on any.
const GLOSSARY_LINES: usize = MIN_HEIGHT as usize - 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HelpPage {
    /// The list of keys, which follows the introduction where both fit.
    Keys,
    Introduction,
    /// That page of the glossary, from 0.
    Glossary(usize),
}

impl HelpPage {
    /// The page of the glossary that a key turns to. Any other key closes the glossary.
    pub fn turned(page: usize, key: KeyCode) -> Option<Self> {
        use KeyCode::{Char, Down, Left, PageDown, PageUp, Right, Up};
        let count = glossary_pages().len();
        match key {
            Right | Down | PageDown | Char(' ') => Some(Self::Glossary((page + 1) % count)),
            Left | Up | PageUp => Some(Self::Glossary((page + count - 1) % count)),
            _ => None,
        }
    }
}

fn glossary_pages() -> Vec<Vec<Line<'static>>> {
    let mut pages = vec![Vec::new()];
    for &(term, meaning) in GLOSSARY {
        let lines = textwrap::wrap(meaning, TEXT_WIDTH - TERM_WIDTH);
        if pages.last().is_some_and(|page| page.len() + lines.len() > GLOSSARY_LINES) {
            pages.push(Vec::new());
        }
        let terms = [term].into_iter().chain(std::iter::repeat(""));
        let line = |(term, words)| {
            Line::from_iter([
                Span::styled(format!("{term:TERM_WIDTH$}"), theme::KEY),
                Span::raw(words),
            ])
        };
        pages
            .last_mut()
            .into_iter()
            .for_each(|page| page.extend(terms.clone().zip(lines.clone()).map(line)));
    }
    pages
}

pub(super) fn render(
    canvas: &mut Canvas,
    screen: ScreenId,
    introduction: &'static str,
    page: HelpPage,
) {
    if let HelpPage::Glossary(number) = page {
        let mut pages = glossary_pages();
        let title = format!(" Glossary · page {} of {} ", number + 1, pages.len());
        let mut lines = pages.swap_remove(number);
        lines.resize(GLOSSARY_LINES, Line::default());
        return render_box(&title, lines, [("← →", "turn the page"), ("Esc", "close")], canvas);
    }
    let key = |binding: &Binding| {
        Line::from_iter([
            Span::styled(format!("{:>10}  ", binding.label), theme::KEY),
            Span::raw(binding.help),
        ])
    };
    let (border, listed): (Vec<_>, Vec<_>) =
        keys::bindings(screen).partition(|it| it.is_on_border());
    let keys = Vec::from_iter(listed.into_iter().filter(|it| !it.help.is_empty()).map(key));
    let mut lines =
        Vec::from_iter(textwrap::wrap(introduction, TEXT_WIDTH).into_iter().map(Line::raw));
    let mut title = " Help ";
    if page == HelpPage::Keys && lines.len() + keys.len() + 3 <= canvas.area.height.into() {
        lines.extend([Line::default()].into_iter().chain(keys));
    } else if page == HelpPage::Keys {
        (lines, title) = (keys, " Help · ? again explains this screen ");
    }
    let border = border.iter().map(|it| (it.label, it.help));
    render_box(title, lines, border.chain([("mouse", "click, scroll, drag")]), canvas);
}

/// Draws `lines` over the screen, with `keys` and their meanings on the bottom border.
fn render_box<'a>(
    title: &str,
    lines: Vec<Line>,
    keys: impl IntoIterator<Item = (&'a str, &'a str)>,
    canvas: &mut Canvas,
) {
    let area =
        canvas.area.centered(Constraint::Length(WIDTH), Constraint::Length(lines.len() as u16 + 2));
    let block =
        Block::bordered().padding(Padding::horizontal(3)).title(Span::styled(title, theme::STRONG));
    let entry = |(label, meaning)| {
        [Span::styled(format!(" {label}"), theme::KEY), format!(" {meaning} ").into()]
    };
    let block = block.title_bottom(Line::from_iter(keys.into_iter().flat_map(entry)));
    canvas.forget_targets();
    Clear.render(area, canvas);
    draw(lines, block.inner(area), canvas);
    block.render(area, canvas);
}
