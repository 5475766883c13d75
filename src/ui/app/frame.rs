//! Drawing one whole frame: the screen in view, what surrounds it, and what lies over it.

use ratatui::prelude::{Buffer, Line, Margin, Rect, Span};

use super::chrome::{self, Areas, SENTENCE_ROWS, SHORTEST_BODY};
use super::overlay::{self, Overlay};
use super::{Ui, help, hints};
use crate::redaction::Redaction;
use crate::text::{counted, printable};
use crate::ui::widgets::{Canvas, Density, Places, headline_rows, render_headlines, theme};
use crate::warning::Warning;

impl Ui {
    pub fn render(&self, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        self.render_with(SENTENCE_ROWS, buffer, overlay)
    }

    fn render_with(&self, sentence_rows: u16, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        let canvas = &mut Canvas {
            buffer,
            places: Places::default(),
            focus: overlay.highlight,
            density: Density::Compact,
            timeline: None,
            redaction: overlay.redaction,
        };
        let banner = inexact_banner(&self.inexact_reasons(), canvas.redaction);
        let Some(areas) =
            Areas::of(canvas.area, overlay.caption.as_ref(), banner.as_ref(), sentence_rows)
        else {
            chrome::render_too_small(canvas);
            return Places::default();
        };
        let mut body = areas.body;
        // A presenter gets the few panels of a small terminal, stretched, under large figures.
        if self.pressed.is_some() {
            let (headlines, rows) = (self.screen().headlines(), headline_rows(body.height));
            if !headlines.is_empty() && body.height >= SHORTEST_BODY + rows {
                render_headlines(
                    &headlines,
                    Rect { height: rows, ..body }.inner(Margin::new(1, 0)),
                    canvas,
                );
                let rows = (rows + 1).min(body.height - SHORTEST_BODY);
                body = Rect { y: body.y + rows, height: body.height - rows, ..body };
            }
        } else {
            canvas.density = Density::of(body);
        }
        let mut text = self.screen().render(body, canvas);
        let width = usize::from(areas.body.width) - 6;
        let opening = self.opening.as_ref().map(|opening| opening.sentence(width));
        let notice = self.notice.as_ref().map(|notice| notice.line(canvas.redaction));
        text.sentence = opening.or(notice).unwrap_or(text.sentence);
        // A sentence is known only once its screen is drawn, so a long one has that drawn again.
        if let Some(rows) = areas.more_rows_for(&text.sentence).filter(|&it| it > sentence_rows) {
            canvas.reset();
            return self.render_with(rows, buffer, overlay);
        }
        text.name.get_or_insert_with(|| self.input.context.source.name.clone());
        areas.render(canvas, self.in_view.tab(), text, overlay.caption.as_ref());
        areas.render_banner(banner, canvas);
        hints::render(self.in_view, overlay, self.pressed.as_ref(), areas.hints, canvas);
        let panels =
            canvas.places.panels.iter().filter(|(panel, _)| Some(*panel) == overlay.highlight);
        let highlighted = Vec::from_iter(panels.map(|&(_, area)| area));
        if self.pressed.is_some() {
            let dimmed = if highlighted.is_empty() { Rect::ZERO } else { body };
            overlay::dim([dimmed, areas.tabs, areas.status], &highlighted, canvas);
        }
        highlighted.into_iter().for_each(|area| overlay::highlight(area, canvas));
        if let Some(page) = self.help {
            help::render(canvas, self.in_view, self.screen().introduction(), page);
        }
        std::mem::take(&mut canvas.places)
    }
}

/// The first reason why results are withheld, with its remedy, and how many more there are.
fn inexact_banner(reasons: &[Warning], redaction: Redaction) -> Option<Line<'static>> {
    let (first, rest) = reasons.split_first()?;
    let more = match rest.len() {
        0 => String::new(),
        count => format!(" (and {})", counted(count as u64, "more cause")),
    };
    let words = printable(&format!("{}.", redaction.warning(first)));
    let label = Span::styled(format!("Not exact{more}: "), theme::NOW);
    Some(Line::from_iter([label, Span::styled(words, theme::WAITING)]))
}
