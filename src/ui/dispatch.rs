//! Asking for the job that the screen in view needs, and passing its news to that screen.

use std::sync::Arc;

use super::{Job, Mode, News, Ui};
use crate::progress::Progress;

impl Ui {
    /// The job to start now, if the screen in view needs one. Any earlier job is cancelled.
    pub fn next_job(&mut self) -> Option<Job> {
        self.job.take_if(|(_, job)| job.progress.check().is_err());
        let progress = Arc::new(Progress::default());
        let task = match self.mode() {
            _ if let Some(opening) = &mut self.opening => {
                opening.start_if_due(&self.list.as_ref()?.catalog, &progress)
            }
            Mode::Table => self.table.start_if_due(&progress),
            Mode::List => self.list.as_mut()?.start_if_due(&progress),
            Mode::Page => self.page.start_if_due(&progress, self.job.is_none()),
            Mode::Race => self.race.start_if_due(&progress),
            Mode::Bitmap => self.workers.start_if_due(&progress),
            Mode::Chunks => self.chunks.start_if_due(&progress),
            Mode::Bench => self.bench.start_if_due(&progress),
            Mode::Grid => self.grid.start_if_due(&progress),
            Mode::Block | Mode::Item => None,
        }?;
        self.jobs_started += 1;
        let job = Job { id: self.jobs_started, scene: Arc::clone(&self.scene), task, progress };
        if let Some((_, earlier)) = self.job.replace((self.mode(), job.clone())) {
            earlier.progress.cancel();
        }
        Some(job)
    }

    /// Takes news from the job with this id. That of a cancelled job is ignored.
    pub fn receive(&mut self, id: u64, news: News) {
        let current =
            self.job.as_ref().filter(|(_, job)| job.id == id && job.progress.check().is_ok());
        let Some(&(owner, _)) = current else { return };
        if news.is_last() {
            self.job = None;
        }
        match news {
            News::Timings(timings) => self.page.set_timings(timings),
            News::Loads(loads) => self.page.set_loads(loads),
            News::Bitmap(built) => self.workers.set_bitmap(built),
            News::Events(side, records) => self.workers.extend(side, &records),
            News::SideEnded(side, run) => self.workers.end_side(side, *run),
            News::RunEnded(ending) => self.workers.end(ending),
            News::Doubts(doubts) if owner == Mode::Grid => self.grid.set_doubts(doubts),
            News::Cells(results) => self.grid.set_results(results),
            News::GridEnded(results) => self.grid.end(results),
            News::Regions(regions) => self.table.extend(regions),
            News::Surveyed => self.table.end(),
            News::Listed(listing) => _ = self.list.as_mut().map(|list| list.set_listing(listing)),
            News::Opened(scene) => self.end_opening(scene),
            News::Claims(records) => self.chunks.extend(&records),
            News::ChunksEnded(run) => self.chunks.end(run),
            of_trial if owner == Mode::Race => self.race.trial.receive(of_trial),
            of_trial => self.bench.trial.receive(of_trial),
        }
    }
}
