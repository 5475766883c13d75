//! Drawing one whole frame: the screen in view, what surrounds it, and what lies over it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::canvas::{Canvas, Places};
use super::chrome::{self, Areas, Captions};
use super::overlay::{self, Overlay};
use super::{Mode, Ui, doubts, help, hints};

impl Ui {
    pub fn render(&self, buffer: &mut Buffer, overlay: &Overlay) -> Places {
        let canvas = &mut Canvas {
            buffer,
            places: Places::default(),
            focus: overlay.highlight,
            is_captioned: overlay.caption.is_some() || overlay.highlight.is_some(),
            is_presenting: self.pressed.is_some(),
            timeline: None,
            discretion: overlay.discretion,
        };
        let doubt = doubts::line(&self.doubts(), canvas.discretion);
        let Some(areas) = Areas::of(canvas.area, overlay.caption.as_ref(), doubt.as_ref()) else {
            chrome::render_too_small(canvas);
            return Places::default();
        };
        let mut captions = self.render_screen(areas.body, canvas);
        let width = usize::from(areas.body.width) - 6;
        let opening = self.opening.as_ref().map(|opening| opening.sentence(width));
        let notice = self.notice.as_ref().map(|notice| notice.line(canvas.discretion));
        captions.sentence = opening.or(notice).unwrap_or(captions.sentence);
        captions.name.get_or_insert_with(|| self.scene.subject.source.name.clone());
        areas.render(canvas, self.screen, captions, overlay.caption.as_ref());
        areas.render_doubt(doubt, canvas);
        hints::render(self.mode(), overlay, self.pressed.as_ref(), areas.hints, canvas);
        for (panel, area) in canvas.places.panels.clone() {
            if Some(panel) == overlay.highlight {
                overlay::highlight(area, canvas);
            }
        }
        if let Some(page) = self.help {
            help::render(canvas, self.mode(), page);
        }
        std::mem::take(&mut canvas.places)
    }

    fn render_screen(&self, body: Rect, canvas: &mut Canvas) -> Captions {
        match self.mode() {
            Mode::Item if let Some(item) = &self.item => item.render(&self.page, body, canvas),
            Mode::List if let Some(list) = &self.list => list.render(body, canvas),
            Mode::Table | Mode::List => self.table.render(body, canvas),
            Mode::Page | Mode::Block | Mode::Item => self.page().render(body, canvas),
            Mode::Race => self.race.render(body, canvas),
            Mode::Bitmap => self.workers.render(body, canvas),
            Mode::Chunks => self.chunks.render(body, canvas),
            Mode::Bench => self.bench.render(body, canvas),
            Mode::Grid => self.grid.render(body, canvas),
        }
    }
}
