//! Drawing one whole frame: the screen in view, what surrounds it, and what lies over it.

use ratatui::prelude::{Buffer, Line, Margin, Rect, Span};

use super::chrome::{self, Areas, SHORTEST_BODY};
use super::overlay::{self, Overlay};
use super::{Ui, help, hints};
use crate::redaction::Redaction;
use crate::run::NOT_TIMED;
use crate::text::{counted, printable};
use crate::ui::widgets::{
    Canvas, Density, Framing, Places, draw_wrapped, headline_rows, render_headlines, theme,
};
use crate::ui::{Panel, ScreenText};
use crate::warning::Warning;

impl Ui {
    pub fn render(&self, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        self.render_with(Framing::Live, 0, buffer, overlay)
    }

    /// As [`Self::render`], without the parts that would only say that a time is missing.
    pub fn render_for_recording(&self, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        self.render_with(Framing::Recording, 0, buffer, overlay)
    }

    /// Draws a recording's panels, their label and any caption.
    pub fn render_bare(&self, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        self.render_with(Framing::Bare, 0, buffer, overlay)
    }

    /// As [`Self::render_bare`], with the status line, which lessons may point at.
    pub fn render_for_browser(&self, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        self.render_with(Framing::Browser, 0, buffer, overlay)
    }

    /// Draws the screen with `panel` in view if it has one, so that the panel can be cut out.
    pub fn render_around(&self, panel: Panel, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        let overlay =
            Overlay { highlight: Some(panel), only: None, caption: None, ..overlay.clone() };
        self.render_with(Framing::Panel, 0, buffer, &overlay)
    }

    fn render_with(
        &self,
        framing: Framing,
        text_rows: u16,
        buffer: &mut Buffer,
        overlay: &Overlay,
    ) -> Places {
        let canvas = &mut Canvas {
            buffer,
            places: Places::default(),
            focus: overlay.highlight,
            only: overlay.only.as_deref(),
            density: Density::Compact,
            timeline: None,
            redaction: overlay.redaction,
            framing,
            provenance: Vec::new(),
        };
        let banner = inexact_banner(&self.inexact_reasons(), canvas.redaction);
        let Some(areas) =
            Areas::of(canvas.area, framing, overlay.caption.as_ref(), banner.as_ref(), text_rows)
        else {
            chrome::render_too_small(canvas);
            return Places::default();
        };
        let mut body = areas.body;
        // A presenter gets the few panels of a small terminal, stretched, under large figures.
        if self.pressed.is_some() && framing != Framing::Panel {
            let (mut headlines, rows) = (self.screen().headlines(), headline_rows(body.height));
            headlines.retain(|it| it.number.is_some() || framing.shows_missing_times());
            if !headlines.is_empty() && body.height >= SHORTEST_BODY + rows {
                render_headlines(
                    &headlines,
                    Rect { height: rows, ..body }.inner(Margin::new(1, 0)),
                    canvas,
                );
                let rows = (rows + 1).min(body.height - SHORTEST_BODY);
                body = Rect { y: body.y + rows, height: body.height - rows, ..body };
            }
        } else if framing != Framing::Panel {
            canvas.density = Density::of(body);
        }
        let mut text = self.screen().render(body, canvas);
        let width = usize::from(areas.body.width) - 6;
        let opening = self.opening.as_ref().map(|opening| opening.sentence(width));
        let notice = self.notice.as_ref().map(|notice| notice.line(canvas.redaction));
        text.sentence = opening.or(notice).unwrap_or(text.sentence);
        if !framing.shows_missing_times() && text.sentence.to_string().contains(NOT_TIMED) {
            text.sentence = Line::default();
        }
        text.name.get_or_insert_with(|| self.input.context.source.name.clone());
        let label = label(&text, &canvas.provenance, overlay);
        // A sentence is known only once its screen is drawn, so a long one has that drawn again.
        if let Some(rows) = areas.more_rows_for(&text.sentence, &label).filter(|&it| it > text_rows)
        {
            canvas.reset();
            return self.render_with(framing, rows, buffer, overlay);
        }
        areas.render(canvas, self.in_view.tab(), text, overlay.caption.as_ref());
        if framing == Framing::Panel {
            canvas.places.footnotes.extend(banner.into_iter().chain([label]));
            return std::mem::take(&mut canvas.places);
        }
        draw_wrapped(label, areas.label, canvas);
        areas.render_banner(banner, canvas);
        if framing.names_keys() {
            hints::render(self.in_view, overlay, self.pressed.as_ref(), areas.hints, canvas);
        }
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

/// What a picture shows, where its figures come from, and on which machine a trace was saved.
fn label(text: &ScreenText, provenance: &[String], overlay: &Overlay) -> Line<'static> {
    let credit = overlay.notice.as_ref().and_then(|notice| notice.as_ref().ok());
    let subject = text.name.iter().chain([&text.context]).map(|it| (it, theme::FAINT));
    let parts = subject.chain(provenance.iter().map(|it| (it, theme::PLAIN)));
    let parts = parts.chain(credit.map(|it| (it, theme::FAINT)));
    let spans = parts.map(|(words, style)| Span::styled(printable(words), style));
    itertools::intersperse(spans, Span::styled(" · ", theme::FAINT)).collect()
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
