//! The help: what a screen is about, and its keys.

use ratatui::layout::Constraint;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Widget};

use super::canvas::Canvas;
use super::keys::{self, Binding};
use super::panel::draw;
use super::{Mode, theme};

const WIDTH: u16 = 80;
const EVERYWHERE: [(&str, &str); 4] = [
    (" F", " presenter "),
    (" R", " record "),
    (" P", " screenshot "),
    (" mouse", " click, scroll, drag a timeline "),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HelpPage {
    /// After the introduction, where both fit.
    Keys,
    Introduction,
}

pub(super) fn render(canvas: &mut Canvas, mode: Mode, page: HelpPage) {
    let key = |binding: &Binding| {
        Line::from_iter([
            Span::styled(format!("{:>10}  ", binding.label), theme::KEY),
            Span::raw(binding.help),
        ])
    };
    let keys = Vec::from_iter(keys::bindings(mode).filter(|it| !it.help.is_empty()).map(key));
    let mut lines =
        Vec::from_iter(textwrap::wrap(introduction(mode), 72).into_iter().map(Line::raw));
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
    let entry = |(label, meaning)| [Span::styled(label, theme::KEY), Span::raw(meaning)];
    let skipped = if mode == Mode::List { EVERYWHERE.len() - 1 } else { 0 };
    let block =
        block.title_bottom(Line::from_iter(EVERYWHERE.into_iter().skip(skipped).flat_map(entry)));
    canvas.forget_targets();
    Clear.render(area, canvas);
    draw(lines, block.inner(area), canvas);
    block.render(area, canvas);
}

fn introduction(mode: Mode) -> &'static str {
    match mode {
        Mode::Page => {
            "A page holds rows (tuples) and a list of line pointers to them. A scan tests which tuples its \
             snapshot may see, and lists those in the array rs_vistuples for the query. Memory arrives in \
             whole cache lines, and a prefetch asks for one early. Strategies differ in their order and in \
             what they prefetch."
        }
        Mode::Item => {
            "An update or a delete leaves the old row in place, marked with its transaction in t_xmax. A \
             snapshot, xmin:xmax:running, says which transactions had ended: all below xmin, none from xmax \
             on, and between them all but those listed. A tuple is visible if its inserter had committed \
             by then and no deleter had."
        }
        Mode::Table => {
            "Every page of the table is read in the background and measured. Each strip is one measure, \
             from the first block to the last, and the map shows the marked one in detail. A jump key \
             pressed again goes on to the next block in its ranking."
        }
        Mode::List => {
            "These are the tables that the catalogs list. A search finds those whose database, schema or \
             name holds each word, and also finds the catalogs themselves, such as pg_class."
        }
        Mode::Race => {
            "Each lane is one strategy on the same page. Its plot shows where in the page each read fell, \
             from its start at the bottom to its end at the top: cyan for the scan, green for the query. \
             CPUs follow a rising line best. The bars below are real times, with no tracing."
        }
        Mode::Chunks => {
            "Workers share a sequential scan through one counter, phs_nallocated. Each adds its chunk size \
             to it, and scans the blocks that it has passed over. Near the end each halves its chunks, so \
             that none is left working alone. With more workers than cores, they take long turns."
        }
        Mode::Bench => {
            "In 2022 Andres Freund timed three queries on a table of 50 million rows, with four versions \
             (branches) of PostgreSQL's scan, and with memory near to the CPU, far from it, or spread out. \
             This reruns that here. A ratio below 1 is faster than head. Miss % is the share of loads that \
             the CPU's last cache could not serve. `pgscanviz bench seq` prints the whole report."
        }
        Mode::Bitmap => {
            "An index gives a bitmap of blocks, which workers claim with the main iterator. An exact \
             block lists its rows; a lossy one, for which work_mem had no room, is searched whole.\n\n\
             To avoid waiting, workers advise the kernel of blocks ahead, taken from the prefetch \
             iterator. prefetch_pages is how far ahead they believe that is, and prefetch_target how far \
             it should be, up to eic. The true lead is the real gap. Advice for a claimed block is late.\n\n\
             Patch 0010 (late-decrement) lowers the counter only after the read. Blocks being read then \
             still count, and the lead shrinks. That is a likely cause, not a proven one, of the \
             slowdown that Melanie Plageman reported in 2024. early-decrement is her fix.\n\n\
             The stream variants have no counter. Each worker queues blocks up to its own distance, \
             joins neighbours into one read, and keeps up to eic reads in flight.\n\n\
             e shows four regressions in turn, each beside its fix."
        }
        Mode::Block => {
            "This is what a worker does with one block of a bitmap. An index points at a row's first \
             version, so on an exact page each listed item starts a search along its HOT chain of \
             updates. A lossy page has no list: every tuple is tested, and the condition is checked again."
        }
        Mode::Grid => {
            "In 2024 Tomas Vondra timed Melanie Plageman's patches over a grid of tables and settings. This \
             reruns part of it on your disk. A column is a cache state, and how many values the condition \
             matches. Red cells (+) are slower than the baseline, green (-) faster, and ~ within the \
             noise. `pgscanviz bench bitmap` runs any other grid."
        }
    }
}
