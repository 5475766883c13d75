//! The screens: their state, how it changes, and how it is drawn.
//!
//! Nothing here touches the terminal, a clock or a thread. Whoever drives a [`Ui`] passes in keys,
//! elapsed time and the news of background jobs, and runs the jobs that it asks for.

mod chrome;
mod job;
mod keys;
mod page;
mod panel;
mod playback;
mod theme;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;

pub use job::{Job, News, Task};
pub use workers::MAX_WORKERS;

use self::keys::Action;
use self::page::PageScreen;
use self::workers::WorkersScreen;
use crate::progress::Progress;
use crate::query::Query;
use crate::scan::Subject;
use crate::scan::bitmap::Settings;
use crate::scan::seq::Strategy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Screen {
    /// One page of a sequential scan, step by step
    Page,
    /// A parallel bitmap scan and its prefetch counters
    Workers,
}

/// What is being watched.
pub struct Scene {
    pub subject: Subject,
    pub query: Query,
}

pub struct Ui {
    scene: Arc<Scene>,
    screen: Screen,
    page: PageScreen,
    workers: WorkersScreen,
    shows_help: bool,
    has_quit: bool,
    /// The one job that may run: two would disturb each other's times.
    job: Option<Job>,
    jobs_started: u64,
}

impl Ui {
    pub fn new(
        scene: Scene,
        screen: Screen,
        strategy: &'static Strategy,
        settings: Settings,
    ) -> Self {
        let scene = Arc::new(scene);
        Self {
            page: PageScreen::new(Arc::clone(&scene), strategy),
            workers: WorkersScreen::new(Arc::clone(&scene), settings),
            scene,
            screen,
            shows_help: false,
            has_quit: false,
            job: None,
            jobs_started: 0,
        }
    }

    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Whether the picture changes with time alone.
    pub fn is_animating(&self) -> bool {
        !self.shows_help
            && match self.screen {
                Screen::Page => self.page.is_playing(),
                Screen::Workers => self.workers.is_animating(),
            }
    }

    pub fn press(&mut self, key: KeyEvent) {
        if keys::is_interrupt(key) {
            self.has_quit = true;
        } else if self.page.is_prompting() {
            self.page.type_key(key.code);
        } else {
            let action = keys::action(self.screen, key);
            if self.shows_help && action != Some(Action::Quit) {
                self.shows_help = false;
            } else if let Some(action) = action {
                self.update(action);
            }
        }
    }

    fn update(&mut self, action: Action) {
        match (action, self.screen) {
            (Action::Quit, _) => self.has_quit = true,
            (Action::Help, _) => self.shows_help = true,
            (Action::Show(screen), _) => self.screen = screen,
            (_, Screen::Page) => self.page.update(action),
            (_, Screen::Workers) => self.workers.update(action),
        }
    }

    pub fn tick(&mut self, elapsed: Duration) {
        match self.screen {
            _ if self.shows_help => {}
            Screen::Page => self.page.tick(elapsed),
            Screen::Workers => self.workers.tick(elapsed),
        }
    }

    /// The job to start now, if the screen in view needs one. Any earlier job is cancelled.
    pub fn next_job(&mut self) -> Option<Job> {
        let progress = Arc::new(Progress::default());
        let task = match self.screen {
            Screen::Page if self.job.is_none() && self.page.needs_timings() => Task::TimeStrategies,
            Screen::Page => return None,
            Screen::Workers => self.workers.start_if_due(&progress)?,
        };
        self.jobs_started += 1;
        let job = Job { id: self.jobs_started, scene: Arc::clone(&self.scene), task, progress };
        if let Some(earlier) = self.job.replace(job.clone()) {
            earlier.progress.cancel();
        }
        Some(job)
    }

    /// Takes news from the job with this id. That of a cancelled job is ignored.
    pub fn receive(&mut self, id: u64, news: News) {
        if self.job.as_ref().is_none_or(|job| job.id != id) {
            return;
        }
        if news.is_last() {
            self.job = None;
        }
        match news {
            News::Timings(timings) => self.page.set_timings(timings),
            News::Bitmap(prepass) => self.workers.set_bitmap(prepass),
            News::Events(records) => self.workers.extend(&records),
            News::RunEnded(run) => self.workers.end(run),
        }
    }

    pub fn render(&self, buffer: &mut Buffer) {
        let Some(areas) = chrome::Areas::of(buffer) else {
            return chrome::render_too_small(buffer);
        };
        let captions = match self.screen {
            Screen::Page => self.page.render(areas.body, buffer),
            Screen::Workers => self.workers.render(areas.body, buffer),
        };
        areas.render(buffer, self.screen, &self.scene.subject.source.name, captions);
        if self.shows_help {
            chrome::render_help(buffer, self.screen);
        }
    }
}
