//! Drawing the Workers screen from its panels.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Margin, Rect, Span};

use super::layout::Rows;
use super::view::View;
use super::{
    BitmapScreen, Side, accounts, code, counters, index, lanes, legend, order, reads, sentence,
    strip, summary,
};
use crate::capture::run::Prefetcher;
use crate::redaction::Redaction;
use crate::run::{BitmapTable, EXAMPLES};
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};
use crate::ui::{JobState, Panel, ScreenText};

type Render = fn(&View, Rect, &mut Canvas);

impl BitmapScreen {
    pub(super) fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let (name, context) = (self.table_name(), self.context());
        if self.bitmap.is_none() && self.sides[0].subject.is_none() {
            let inside =
                canvas.frame(area, if self.is_captured() { "Capture" } else { "Bitmap" }, "");
            draw_wrapped(self.preparation(canvas.redaction), inside, canvas);
            let sentence = match self.job.is_over()
                || self.is_captured()
                || self.sides[0].is_sequential()
            {
                true => "",
                false => "An index would supply the TIDs. This pass is not part of the timed scan.",
            };
            return ScreenText {
                name,
                context,
                sentence: sentence.into(),
                status: Line::default(),
            };
        }

        let density = canvas.density;
        let columns = Layout::horizontal(vec![Fill(1); self.sides.len()]).split(area);
        let width = density.inside(columns[0]).width;
        let rows = Rows::of(self, canvas, area, width);
        let mut views = self.views(width, canvas.redaction);
        // On the scale of a real server's streams, a prefetch iterator's lead would not show at all.
        let are_alike = |one: &View, other: &View| {
            !self.is_captured() || one.state.is_stream == other.state.is_stream
        };
        for alike in views.chunk_by_mut(are_alike) {
            let capacity = counters::capacity(alike);
            alike.iter_mut().for_each(|view| view.capacity = capacity);
        }
        let [heading, index, middle, legend, conditions] = Layout::vertical([
            Length(rows.heading),
            Length(rows.index),
            Fill(1),
            Length(rows.notes / 2),
            Length(rows.notes / 2),
        ])
        .areas(area);
        strip::render_heading(&views[0], heading, canvas);
        if !index.is_empty() {
            index::render(&views[self.focus], index, canvas);
        }
        let has_sides = rows.of_side().iter().any(|&rows| rows > 0) || canvas.only.is_none();
        for (view, column) in views.iter().zip(columns.iter()).filter(|_| has_sides) {
            render_side(view, &rows, column.intersection(middle), canvas);
        }
        let [legend, conditions] = [legend, conditions].map(|row| row.inner(Margin::new(1, 0)));
        draw([legend::line(self, legend.width, canvas)], legend, canvas);
        if matches!(canvas.focus, Some(Panel::Blocks | Panel::Lanes)) {
            canvas.places.footnotes.push(legend::line(self, u16::MAX, canvas));
        }
        canvas.provenance = summary::provenance(self);
        draw(
            [summary::conditions(&views[0], rows.summary == 0, conditions.width, canvas)],
            conditions,
            canvas,
        );
        let now = views.iter().map(|view| view.state.nanos).max().unwrap_or(0);
        let status = self.live.status(std::time::Duration::from_nanos(now), canvas);
        ScreenText { name, context, sentence: sentence::of(self, &views), status }
    }

    /// The table's name, if it is not the one that the other screens show.
    fn table_name(&self) -> Option<String> {
        match &self.setup.table {
            BitmapTable::Own => None,
            BitmapTable::Example(number) => {
                Some(format!("example {}/{}", number + 1, EXAMPLES.len()))
            }
            BitmapTable::Cell(_, workload) => workload.table().map(|table| table.name().into()),
            BitmapTable::Captured(_) => Some(
                self.sides[0].subject.as_ref().map_or("a server".into(), |it| it.table.clone()),
            ),
        }
    }

    fn context(&self) -> String {
        let Side { settings, subject, .. } = &self.sides[0];
        let (cache, prefetches) = match subject {
            Some(subject) => (subject.cache, subject.prefetcher != Prefetcher::None),
            None if self.is_captured() => return "captured".into(),
            None => (
                settings.read_delay.is_zero().then_some(settings.cache),
                settings.variant.is_stream() || !settings.is_sequential,
            ),
        };
        let parts = [
            (subject.is_none() && settings.is_sequential).then(|| "seq".into()),
            cache.map(|cache| cache.name().into()),
            Some(format!("leader + {}", settings.workers)),
            prefetches.then(|| format!("eic {}", settings.eic)),
        ];
        itertools::join(parts.into_iter().flatten(), " · ")
    }

    fn preparation(&self, redaction: Redaction) -> Line<'static> {
        let percent = match &self.job {
            JobState::Failed(error) if self.is_captured() => {
                return error.line("The run could not be captured", redaction);
            }
            _ if self.is_captured() => {
                return format!("Setting probes on {}…", self.title(0, redaction)).into();
            }
            JobState::Failed(error) => {
                return error.line("The bitmap could not be built", redaction);
            }
            _ if self.sides[0].is_sequential() => return "Opening the table…".into(),
            JobState::Running(progress) if progress.total() > 0 => {
                progress.done() * 100 / progress.total()
            }
            _ => 0,
        };
        format!("Working out the bitmap from the table, as its indexes would give it: {percent}%")
            .into()
    }
}

fn render_side(view: &View, rows: &Rows, area: Rect, canvas: &mut Canvas) {
    let screen = view.screen;
    let is_marked = screen.sides.len() > 1 && screen.focus == view.number;
    let role = screen.role(view.number).map(|role| format!("{role}: ")).unwrap_or_default();
    let title = format!(
        "{}{role}{}",
        if is_marked { "▸ " } else { "" },
        screen.title(view.number, view.redaction)
    );
    // What has no row of its own goes into the title, as far as that has room.
    let order = (rows.order == 0 && canvas.shows(Panel::Order)).then(|| order::line(view.side));
    let time = summary::bare_time(view.side, canvas.framing)
        .filter(|_| rows.summary == 0 && rows.notes > 0 && canvas.shows(Panel::Reads))
        .map(Line::from);
    let mut detail = Line::default();
    for more in time.into_iter().chain(order) {
        let used =
            Span::raw(&title).width() + detail.width() + if detail.width() > 0 { 8 } else { 5 };
        if used + more.width() <= area.width.into() {
            detail.extend(
                (detail.width() > 0).then(|| Span::raw(" · ")).into_iter().chain(more.spans),
            );
        }
    }
    let inside = canvas.frame(area, &title, detail);
    if view.blocks().count() == 0 {
        let note = match &screen.job {
            _ if !screen.is_captured() && view.side.is_sequential() => {
                "The table has no block to read."
            }
            _ if !screen.is_captured() => "No row matches, so there is nothing to read.",
            _ if view.side.run.is_some() => "The scan visited no block.",
            JobState::Failed(_) => "It did not finish.",
            _ if screen.sides[..view.number].iter().any(|side| side.run.is_none()) => {
                "It runs after the other side."
            }
            _ => "The query is running, and has not come to its first block.",
        };
        return draw_wrapped(Line::styled(note, theme::PLAIN), inside, canvas);
    }
    let panels: [(Panel, Render); 8] = [
        (Panel::Order, order::render),
        (Panel::Code, code::render),
        (Panel::Blocks, strip::render),
        (Panel::Counters, counters::render),
        (Panel::Reads, reads::render),
        (Panel::Lanes, lanes::render),
        (Panel::Accounts, accounts::render),
        (Panel::Summary, summary::render),
    ];
    let mut y = inside.y + rows.margin;
    for ((name, render), height) in panels.into_iter().zip(rows.of_side()).filter(|it| it.1 > 0) {
        let area = Rect { y, height, ..inside };
        canvas.note(name, area.outer(Margin::new(1, 0)));
        render(view, area, canvas);
        y += height + rows.spacing;
    }
}
