//! The selected block, the top of the ranking, and the table's columns.

use itertools::{Itertools, chain};
use ratatui::prelude::{Line, Rect, Span};

use super::TableScreen;
use super::measures::{key_of, percent, words};
use crate::heap::PointerState;
use crate::query::{Column, Role};
use crate::source::Source;
use crate::survey::{Measure, PageFacts};
use crate::text::{columns, counted, printable, shortened, with_header};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Density, draw, draw_wrapped, theme};

const RANKED_BY: [Measure; 4] = [Measure::Dead, Measure::Fill, Measure::Disorder, Measure::Hot];

pub fn render_block(facts: &PageFacts, area: Rect, canvas: &mut Canvas) {
    let count = |state: PointerState| facts.pointers[state as usize];
    let shares = RANKED_BY
        .map(|measure| format!("{} {}", words(measure).name, percent(facts.fraction(measure))));
    let mut items =
        format!("{} of {} visible", facts.visible, counted(count(PointerState::Normal), "tuple"));
    if facts.unknown > 0 {
        items += &format!(", {} unknown", facts.unknown);
    }
    let others = [PointerState::Redirect, PointerState::Dead, PointerState::Unused];
    let others = others.into_iter().filter(|&state| count(state) > 0);
    let others = others.map(|state| format!("{} {}", count(state), state.name())).join(", ");
    if !others.is_empty() {
        items += &format!(" · pointers: {others}");
    }
    let is_all_visible = facts.fraction(Measure::AllVisible).part > 0;
    let checksum = match facts.checksum.reason() {
        Some(reason) => Line::raw(format!("{}: {reason}", facts.checksum.label())),
        None => Line::from(theme::checksum(&facts.checksum)),
    };
    let (title, shares) = (format!("Block {}", facts.block), shares.join(" · "));
    let flag = if is_all_visible { " · all-visible" } else { "" };
    let (detail, lines) = match canvas.density {
        Density::Compact => (shares + flag, vec![items.into(), checksum]),
        Density::Roomy => (flag.replace(" · ", ""), vec![items.into(), shares.into(), checksum]),
    };
    draw_wrapped(lines, canvas.panel(Panel::Summary, area, &title, detail), canvas);
}

pub fn render_ranking(screen: &TableScreen, area: Rect, canvas: &mut Canvas) {
    let words_of = words(screen.measure);
    let title = format!("The {}", words_of.ranking);
    let inside = canvas.frame(area, &title, format!("{} jumps", key_of(screen.measure)));
    let ranking = screen.survey.ranking(
        screen.measure,
        0..screen.relation().pages(),
        usize::from(inside.height - 1),
    );
    if ranking.is_empty() {
        return draw_wrapped(format!("No block {}.", words_of.finding), inside, canvas);
    }
    let row = |&index: &usize| {
        let facts = screen.facts_of(index);
        let block = format!("{} {}", if index == screen.index { "●" } else { " " }, facts.block);
        chain([block], RANKED_BY.map(|measure| percent(facts.fraction(measure))))
    };
    let header = chain(["  block"], RANKED_BY.map(|measure| words(measure).name));
    let text = columns(&with_header(header, ranking.iter().map(row)));
    let line = |(number, line): (usize, &str)| {
        let style = match number {
            0 => theme::MEMORY,
            _ if line.starts_with('●') => theme::NOW,
            _ => theme::PLAIN,
        };
        Line::styled(line.to_owned(), style)
    };
    draw(text.lines().enumerate().map(line), inside, canvas);
}

pub fn render_columns(source: &Source, area: Rect, canvas: &mut Canvas) {
    let list = &source.columns.list;
    let detail = format!("{} · text in {}", list.len(), source.columns.encoding.name);
    let inside =
        canvas.frame(area, "Columns", if list.is_empty() { String::new() } else { detail });
    if list.is_empty() {
        return draw_wrapped("A heap file does not describe them; --columns does.", inside, canvas);
    }
    let name = |column: &Column| Span::raw(shortened(&column.spelled(), 30));
    let present = list.iter().filter(|column| column.role != Role::Dropped);
    let width = present.map(|column| name(column).width()).max().unwrap_or(0);
    let line = |column: &Column| match column.role {
        Role::Dropped => Line::styled("(dropped)", theme::FAINT),
        _ => Line::from_iter([
            name(column),
            " ".repeat(width - name(column).width()).into(),
            Span::styled(format!("  {}", printable(&column.data_type.name)), theme::MEMORY),
        ]),
    };
    let shown =
        if list.len() > inside.height.into() { usize::from(inside.height - 1) } else { list.len() };
    let more = Line::styled(format!("and {} more", list.len() - shown), theme::FAINT);
    draw(
        list[..shown].iter().map(line).chain((shown < list.len()).then_some(more)),
        inside,
        canvas,
    );
}
