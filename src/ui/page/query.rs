//! The top row: the query as SQL, the pass that is running, and the page's checksum.

use ratatui::prelude::{Line, Margin, Rect, Span};

use super::code;
use super::view::View;
use crate::heap::checksum::Check;
use crate::scan::ScanInput;
use crate::text::{printable, shortened};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw, theme};

fn sql(view: &View) -> String {
    let ScanInput { context, query } = &*view.screen.input;
    if view.screen.server().is_some() {
        let sql = view.trace.capture.as_ref().and_then(|it| it.sql.as_deref());
        let sql = view.redaction.sql(sql, context.source.is_built_in());
        return sql.unwrap_or_else(|| format!("Seq Scan on {}", context.source.name));
    }
    let condition = view.redaction.condition(&context.source, query.filter_text.as_deref());
    let condition = condition.map(|text| format!(" WHERE {text}")).unwrap_or_default();
    printable(&format!(
        "SELECT {} FROM {}{condition}",
        query.labels.join(", "),
        context.source.name
    ))
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Query, area);
    let (area, sql) = (area.inner(Margin::new(1, 0)), sql(view));
    let pass = code::current(view).map(|(number, count, pass)| {
        Span::raw(format!("  pass {number} of {count}: {}", pass.title))
    });
    let mut notes = Line::from_iter([Span::raw("  "), theme::checksum(&view.trace.checksum)]);
    let fits = |more: usize| Span::raw(&sql).width() + more <= area.width.into();
    // A failed checksum matters more than the query's end.
    if (view.screen.server().is_some() || canvas.only.is_some() || !fits(notes.width()))
        && !matches!(view.trace.checksum, Check::Failed(_))
    {
        notes = Line::default();
    }
    notes.extend(pass.filter(|pass| canvas.only.is_none() && fits(notes.width() + pass.width())));
    let sql = shortened(&sql, usize::from(area.width).saturating_sub(notes.width()));
    draw([Span::styled(sql, theme::KEY).into()], area, canvas);
    draw([notes.right_aligned()], area, canvas);
}
