//! Address over time: where in the page each read fell, for this page and those before it.

use itertools::Itertools;
use ratatui::prelude::{Constraint, Layout, Line, Position, Rect, Span, Style};
use ratatui::symbols::pixel::QUADRANTS;

use super::view::View;
use crate::text::counted;
use crate::timeline::page::PageTrace;
use crate::timeline::page_state::{Access, Reader};
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, CURRENT, Mark, keyed, mark};
use crate::ui::widgets::{Canvas, Density, Target, draw};

const AXIS_WIDTH: u16 = 6;
/// A page gets at least this many columns.
const PAGE_WIDTH: u16 = 19;

const PAGE_STEP: Mark = mark("▞", theme::MEMORY, "scan");
const QUERY: Mark = mark("•", theme::PLAIN, "query");

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let room =
        usize::from((view.density.inside(area).width - AXIS_WIDTH) / PAGE_WIDTH).saturating_sub(1);
    let earlier = &view.screen.earlier[view.screen.earlier.len().saturating_sub(room)..];
    let detail = keyed(counted(earlier.len() as u64 + 1, "page"), &[PAGE_STEP, QUERY]);
    let inside = canvas.panel(Panel::Plot, area, "Address over time", detail);
    let label_rows = u16::from(view.density == Density::Roomy || inside.height > 6);
    let [inside, labels] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(label_rows)]).areas(inside);
    let [axis, plotted] =
        Layout::horizontal([Constraint::Length(AXIS_WIDTH), Constraint::Fill(1)]).areas(inside);
    let page_size = view.trace.geometry.page_size();
    let tick = |row: u16| match row {
        0 => format!("{page_size:>5}┤"),
        _ if row + 1 == axis.height => "    0┤".into(),
        _ => "     │".into(),
    };
    draw((0..axis.height).map(|row| Line::styled(tick(row), theme::FAINT)), axis, canvas);

    let blocks = earlier
        .iter()
        .map(|trace| (trace.block, Some(&trace.end.accesses)))
        .chain([(view.trace.block, None)]);
    let strips =
        Layout::horizontal(vec![Constraint::Fill(1); earlier.len() + 1]).spacing(1).split(plotted);
    for ((block, earlier_reads), &area) in blocks.zip(strips.iter()) {
        let is_current = earlier_reads.is_none();
        if let Some(reads) = earlier_reads {
            Strip { area, page_size, total: reads.len() }.plot(reads, Some(theme::FAINT), canvas);
            let divider = Rect { x: area.right(), width: 1, ..area };
            draw((0..area.height).map(|_| Line::styled("┊", theme::FAINT)), divider, canvas);
        } else {
            plot_current(view, area, canvas);
            canvas.target(area, Target::Timeline);
        }
        let label = Span::styled(
            format!("block {block}"),
            if is_current { theme::PLAIN } else { theme::FAINT },
        );
        draw(
            [Line::from(label).centered()],
            Rect { x: area.x, width: area.width, ..labels },
            canvas,
        );
    }
}

/// Each first read of a line of tuples, by its place in memory, on this page and those before it.
pub fn render_absolute(view: &View, area: Rect, canvas: &mut Canvas) {
    let (relation, page_size) =
        (&view.screen.context().source.relation, view.trace.geometry.page_size());
    let pages = Vec::from_iter(view.screen.earlier.iter().chain([view.trace]));
    let place = |trace: &PageTrace| {
        relation.index_of(trace.block).map(|index| relation.page(index).as_ptr())
    };
    // Pages that do not follow each other in memory are drawn in their order, without the gaps.
    let rank = |trace: &PageTrace| pages.iter().filter(|other| place(other) < place(trace)).count();
    let firsts = |trace: &PageTrace, reads: &[Access]| {
        let upper = trace.page().map_or(0, |page| page.upper());
        let tuples = reads.iter().filter(|read| read.address >= upper);
        let lines = tuples.unique_by(|read| read.address / view.state.cache_line);
        let start = rank(trace) * page_size;
        Vec::from_iter(
            lines.map(|read| Access { address: start + read.address, reader: Reader::PageStep }),
        )
    };
    let earlier = view.screen.earlier.iter().flat_map(|trace| firsts(trace, &trace.end.accesses));
    let mut reads = Vec::from_iter(earlier);
    let total = reads.len() + firsts(view.trace, &view.trace.end.accesses).len();
    reads.extend(firsts(view.trace, &view.state.accesses));

    let digits = pages.iter().map(|trace| trace.block.to_string().len()).max().unwrap_or(0) as u16;
    let [axis, plotted] =
        Layout::horizontal([Constraint::Length(digits + 1), Constraint::Fill(1)]).areas(area);
    let label = |row: u16| {
        let middle = |trace: &&&PageTrace| {
            (2 * (pages.len() - rank(trace)) - 1) * usize::from(axis.height) / (2 * pages.len())
                == usize::from(row)
        };
        let block = pages.iter().find(middle).map(|trace| trace.block.to_string());
        Line::styled(format!("{}│", block.unwrap_or_default()), theme::FAINT).right_aligned()
    };
    draw((0..axis.height).map(label), axis, canvas);
    let strip = Strip { area: plotted, page_size: pages.len() * page_size, total };
    strip.plot(&reads, None, canvas);
    strip.mark_last(view, &reads, canvas);
}

fn plot_current(view: &View, area: Rect, canvas: &mut Canvas) {
    let (reads, total) = (&view.state.accesses, view.trace.end.accesses.len());
    let strip = Strip { area, page_size: view.trace.geometry.page_size(), total };
    strip.plot(reads, None, canvas);
    strip.mark_last(view, reads, canvas);
}

/// One page's part of the plot. A cell holds two points each way.
struct Strip {
    area: Rect,
    page_size: usize,
    /// How many reads fill the strip's width.
    total: usize,
}

impl Strip {
    /// The cell for a read, and the bit of its quadrant in [`QUADRANTS`].
    fn locate(&self, time: usize, access: &Access) -> (Position, usize) {
        let x = time * usize::from(self.area.width) * 2 / self.total;
        let y = (self.page_size - 1 - access.address) * usize::from(self.area.height) * 2
            / self.page_size;
        (
            Position::new(self.area.x + (x / 2) as u16, self.area.y + (y / 2) as u16),
            1 << (y % 2 * 2 + x % 2),
        )
    }

    fn mark_last(&self, view: &View, reads: &[Access], canvas: &mut Canvas) {
        if let Some(last) = reads.last().filter(|_| !view.is_at_end()) {
            let cell = &mut canvas[self.locate(reads.len() - 1, last).0];
            cell.set_symbol(CURRENT.glyph).set_style(CURRENT.style);
        }
    }

    fn plot(&self, reads: &[Access], style: Option<Style>, canvas: &mut Canvas) {
        for (time, access) in reads.iter().enumerate() {
            let (position, quadrant) = self.locate(time, access);
            let cell = &mut canvas[position];
            let drawn =
                QUADRANTS.iter().position(|&glyph| cell.symbol().starts_with(glyph)).unwrap_or(0);
            match access.reader {
                Reader::PageStep => cell
                    .set_char(QUADRANTS[drawn | quadrant])
                    .set_style(style.unwrap_or(PAGE_STEP.style)),
                Reader::Query if drawn == 0 => {
                    cell.set_symbol(QUERY.glyph).set_style(style.unwrap_or(QUERY.style))
                }
                Reader::Query => cell,
            };
        }
    }
}
