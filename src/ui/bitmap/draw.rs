//! Drawing the Workers screen from its panels.

use itertools::izip;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Margin, Rect};

use super::layout::Rows;
use super::view::View;
use super::{BitmapScreen, accounts, counters, lanes, sentence, steps, strip, summary};
use crate::redaction::Redaction;
use crate::run::{BitmapTable, EXAMPLES};
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};
use crate::ui::{JobState, Panel, ScreenText};

impl BitmapScreen {
    pub(super) fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let settings = self.setup.sides[0];
        let mut context = format!("leader + {} · eic {}", settings.workers, settings.eic);
        let name = match &self.setup.table {
            BitmapTable::Own => None,
            BitmapTable::Example(number) => {
                Some(format!("example {}/{}", number + 1, EXAMPLES.len()))
            }
            BitmapTable::Cell(_, workload) => workload.table().map(|table| table.name().into()),
        };
        if settings.read_delay.is_zero() {
            context = format!("{} · {context}", settings.cache.name());
        }
        let Some(bitmap) = &self.bitmap else {
            let inside = canvas.frame(area, "Bitmap", "");
            draw_wrapped(self.preparation(canvas.redaction), inside, canvas);
            let sentence = if self.job.is_over() {
                ""
            } else {
                "An index would supply the TIDs. This pass is not part of the timed scan."
            }
            .into();
            return ScreenText { name, context, sentence, status: Line::default() };
        };

        let density = canvas.density;
        let columns = Layout::horizontal(vec![Fill(1); self.sides.len()]).split(area);
        let width = density.inside(columns[0]).width;
        let rows = Rows::of(self, canvas, area, width);
        let views = self.views(bitmap, width, canvas.redaction);
        let side_rows = rows.strip + rows.counters + rows.lanes + rows.accounts + rows.summary;
        let side_rows = density.height(side_rows.into());
        let [heading, middle, notes, log] = Layout::vertical([
            Length(u16::from(side_rows < area.height)),
            Length(side_rows),
            Length(rows.notes),
            Length(rows.log),
        ])
        .areas(area);
        strip::render_heading(bitmap, heading, canvas);
        for (view, column) in views.iter().zip(columns.iter()) {
            render_side(view, &rows, column.intersection(middle), canvas);
        }
        let lines = [strip::legend(self), lanes::legend(&views[0]), summary::conditions(self)];
        draw(lines, notes.inner(Margin::new(1, 0)), canvas);
        if rows.log > 0 {
            steps::render_log(&views[self.focus], log, canvas);
        }
        let now = views.iter().map(|view| view.state.nanos).max().unwrap_or(0);
        let status = self.live.status(std::time::Duration::from_nanos(now), canvas);
        ScreenText { name, context, sentence: sentence::of(self, &views), status }
    }

    fn preparation(&self, redaction: Redaction) -> Line<'static> {
        let percent = match &self.job {
            JobState::Failed(error) => {
                return error.line("The bitmap could not be built", redaction);
            }
            JobState::Running(progress) if progress.total() > 0 => {
                progress.done() * 100 / progress.total()
            }
            _ => 0,
        };
        format!("Building the bitmap from the table, in place of an index: {percent}%").into()
    }
}

fn render_side(view: &View, rows: &Rows, area: Rect, canvas: &mut Canvas) {
    let screen = view.screen;
    let is_marked = screen.sides.len() > 1 && screen.focus == view.number;
    let title = format!("{}{}", if is_marked { "▸ " } else { "" }, screen.title(view.number));
    let inside = canvas.frame(area, &title, "");
    if screen.entries() == 0 {
        let note = Line::styled("No row matches, so there is nothing to read.", theme::PLAIN);
        return draw_wrapped(note, inside, canvas);
    }
    let heights = [rows.strip, rows.counters, rows.lanes, rows.accounts, rows.summary];
    let areas: [Rect; 5] = Layout::vertical(heights.map(Length)).areas(inside);
    let panels =
        [strip::render, counters::render, lanes::render, accounts::render, summary::render];
    let names = [Panel::Blocks, Panel::Counters, Panel::Lanes, Panel::Accounts, Panel::Summary];
    for (render, name, area) in izip!(panels, names, areas).filter(|(.., area)| area.height > 0) {
        canvas.note(name, area.outer(Margin::new(1, 0)));
        render(view, area, canvas);
    }
}
