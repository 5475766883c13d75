//! Opening a table from the list, or fetching the one in view again.

use std::sync::Arc;

use ratatui::text::{Line, Span};

use crate::progress::Progress;
use crate::run::{Catalog, Task};
use crate::source::listing::Entry;
use crate::text::{grouped, shortened};
use crate::ui::JobState;
use crate::ui::widgets::theme;

pub(super) struct Opening {
    pub entry: Entry,
    job: JobState,
}

impl Opening {
    pub fn new(entry: Entry) -> Self {
        Self { entry, job: JobState::Due }
    }

    pub fn next_task(&mut self, catalog: &Catalog, progress: &Arc<Progress>) -> Option<Task> {
        let task = || Task::Open(Arc::clone(&catalog.tables), self.entry.clone());
        self.job.start_once(progress).then(task)
    }

    pub fn has_started(&self) -> bool {
        self.job.running().is_some()
    }

    pub fn cancel(self) {
        self.job.cancel();
    }

    pub fn sentence(&self, width: usize) -> Line<'static> {
        let [done, total] =
            self.job.running().map_or([0, 0], |progress| [progress.done(), progress.total()]);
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
