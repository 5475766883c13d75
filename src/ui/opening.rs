//! Opening a table from the list, or fetching the one in view again.

use std::sync::Arc;

use anyhow::Result;
use ratatui::text::{Line, Span};

use super::job::Phase;
use super::{Task, theme};
use crate::progress::Progress;
use crate::scan::Scene;
use crate::source::listing::{Entry, Listing};
use crate::text::{grouped, shortened};

/// A data directory or a server. Its methods may be slow, so only jobs call them.
pub trait Tables: Send + Sync {
    fn list(&self) -> Result<Listing>;
    fn open(&self, entry: &Entry, progress: &Progress) -> Result<Scene>;
}

#[derive(Clone)]
pub struct Catalog {
    pub tables: Arc<dyn Tables>,
    pub listing: Arc<Listing>,
    /// The table in view, once there is one.
    pub current: Option<Entry>,
}

pub(super) struct Opening {
    pub entry: Entry,
    phase: Phase<()>,
}

impl Opening {
    pub fn new(entry: Entry) -> Self {
        Self { entry, phase: Phase::Due }
    }

    pub fn start_if_due(&mut self, catalog: &Catalog, progress: &Arc<Progress>) -> Option<Task> {
        self.phase.start_once(progress).then(|| Task::Open(catalog.clone(), self.entry.clone()))
    }

    pub fn cancel(mut self) {
        self.phase.reset();
    }

    pub fn sentence(&self, width: usize) -> Line<'static> {
        let [done, total] =
            self.phase.running().map_or([0, 0], |progress| [progress.done(), progress.total()]);
        let name = shortened(&self.entry.qualified(), 40);
        if total == 0 {
            return format!("Opening {name}… Esc stops.").into();
        }
        let words =
            format!("Fetching {name}: {} of {} pages. Esc stops. ", grouped(done), grouped(total));
        let filled = width * done.min(total) as usize / total as usize;
        Line::from_iter([
            words.into(),
            Span::styled("━".repeat(filled), theme::MEMORY),
            Span::styled("─".repeat(width - filled), theme::FAINT),
        ])
    }
}
