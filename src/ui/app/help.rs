//! The help: what a screen is about, and its keys.

use ratatui::prelude::{Constraint, Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Widget};

use crate::ui::keys::Binding;
use crate::ui::widgets::{Canvas, draw, theme};
use crate::ui::{ScreenId, keys};

const WIDTH: u16 = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HelpPage {
    /// The list of keys, which follows the introduction where both fit.
    Keys,
    Introduction,
}

pub(super) fn render(
    canvas: &mut Canvas,
    screen: ScreenId,
    introduction: &'static str,
    page: HelpPage,
) {
    let key = |binding: &Binding| {
        Line::from_iter([
            Span::styled(format!("{:>10}  ", binding.label), theme::KEY),
            Span::raw(binding.help),
        ])
    };
    let (border, listed): (Vec<_>, Vec<_>) =
        keys::bindings(screen).partition(|it| it.is_on_border());
    let keys = Vec::from_iter(listed.into_iter().filter(|it| !it.help.is_empty()).map(key));
    let mut lines = Vec::from_iter(textwrap::wrap(introduction, 72).into_iter().map(Line::raw));
    let mut title = " Help ";
    if page == HelpPage::Keys && lines.len() + keys.len() + 3 <= canvas.area.height.into() {
        lines.extend([Line::default()].into_iter().chain(keys));
    } else if page == HelpPage::Keys {
        (lines, title) = (keys, " Help · ? again explains this screen ");
    }
    let area =
        canvas.area.centered(Constraint::Length(WIDTH), Constraint::Length(lines.len() as u16 + 2));
    let block =
        Block::bordered().padding(Padding::horizontal(3)).title(Span::styled(title, theme::STRONG));
    let entry = |(label, meaning)| {
        [Span::styled(format!(" {label}"), theme::KEY), format!(" {meaning} ").into()]
    };
    let border = border.iter().map(|it| (it.label, it.help));
    let border = border.chain([("mouse", "click, scroll, drag a timeline")]);
    let block = block.title_bottom(Line::from_iter(border.flat_map(entry)));
    canvas.forget_targets();
    Clear.render(area, canvas);
    draw(lines, block.inner(area), canvas);
    block.render(area, canvas);
}
