//! One of the runs in view: one of our scans, a real server's, or our model of a server's.

use std::sync::Arc;
use std::time::Duration;

use crate::capture::run::{Prefetcher, RunCapture, Subject};
use crate::run::{Run, ServerRef};
use crate::scan::io::{BlockList, Report, Settings, Statistics};
use crate::timeline::bitmap::Timeline;

pub struct Side {
    /// For a server, those of our nearest variant, once they are known.
    pub settings: Settings,
    pub server: Option<ServerRef>,
    pub subject: Option<Arc<Subject>>,
    pub timeline: Timeline,
    pub run: Option<Arc<Run>>,
}

impl Side {
    pub fn new(settings: Settings, blocks: Arc<BlockList>) -> Self {
        let settings = settings.in_effect();
        Self {
            settings,
            server: None,
            subject: None,
            timeline: Timeline::new(settings, blocks),
            run: None,
        }
    }

    pub fn of_server(server: ServerRef) -> Self {
        Self { server: Some(server), ..Self::new(Settings::default(), Arc::default()) }
    }

    /// The same side, before its run.
    pub fn cleared(&self) -> Self {
        Self { server: self.server.clone(), ..Self::new(self.settings, Arc::default()) }
    }

    pub fn begin(&mut self, subject: Arc<Subject>) {
        (self.settings, self.timeline) = (subject.model, Timeline::captured(&subject));
        self.subject = Some(subject);
    }

    pub fn report(&self) -> Option<&Report> {
        self.run.as_ref()?.summary.try_as_bitmap_ref()
    }

    pub fn capture(&self) -> Option<&RunCapture> {
        self.run.as_ref()?.summary.try_as_run_capture_ref().map(Arc::as_ref)
    }

    /// The whole run's counts. A capture that lost events has none.
    pub fn statistics(&self) -> Option<&Statistics> {
        let captured = self.capture().filter(|it| it.lost_events == 0).map(|it| &it.statistics);
        captured.or(self.report().map(|report| &report.statistics))
    }

    /// The run's time once it has ended, or in two words why it has none.
    pub fn time(&self) -> Option<Result<Duration, &'static str>> {
        self.capture().map(|capture| Ok(capture.elapsed)).or(self.report().map(Report::time))
    }

    /// The means of the counter, or of a stream's distance, and of the true lead.
    pub fn means(&self) -> [Option<f64>; 2] {
        match (self.capture(), self.statistics()) {
            (Some(capture), _) => {
                [capture.mean_counter(), capture.mean_lead().or(capture.mean_depth())]
            }
            (None, figures) => [
                figures.and_then(Statistics::mean_believed),
                figures.and_then(Statistics::mean_lead),
            ],
        }
    }

    /// Whether `prefetch_pages` is known. While a capture runs, it is until a check has failed.
    pub fn has_counter(&self) -> bool {
        !self.is_sequential()
            && self
                .subject
                .as_ref()
                .is_none_or(|subject| subject.prefetcher == Prefetcher::Iterator)
            && self
                .capture()
                .map_or(self.server.is_none() || self.timeline.head().prefetch_target > 0, |it| {
                    it.counter_gap.is_none()
                })
    }

    pub fn is_sequential(&self) -> bool {
        self.settings.is_sequential
    }

    /// Whether some of its blocks are lossy, or start in `shared_buffers` while others do not.
    pub fn has_kinds(&self) -> bool {
        self.timeline.blocks().lossy > 0 || self.settings.hits.is_some()
    }

    /// The lanes to draw. An I/O worker gets one once it has read for the scan.
    pub fn lanes(&self) -> usize {
        self.timeline.head().lanes_in_use
    }
}
