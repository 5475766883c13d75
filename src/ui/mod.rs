//! The screens: their state, how it changes, and how it is drawn.
//!
//! Nothing here touches the terminal, a clock or a thread. Whoever drives a [`Ui`] passes in keys,
//! elapsed time and the news of background jobs, and runs the jobs that it asks for.

mod bench;
mod chrome;
mod chunks;
mod grid;
mod help;
mod job;
mod keys;
mod page;
mod panel;
mod playback;
mod race;
mod replay;
mod theme;
mod trial;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;

pub use job::{Job, News, Task};
pub use race::LANES;
pub use workers::{Built, Ground, Lineup, MAX_WORKERS};

use self::bench::BenchScreen;
use self::chunks::ChunksScreen;
use self::grid::GridScreen;
use self::help::HelpPage;
use self::keys::Action;
use self::page::PageScreen;
use self::race::RaceScreen;
use self::workers::WorkersScreen;
use crate::bench::bitmap::Grid;
use crate::progress::Progress;
use crate::scan::Scene;
use crate::scan::seq::{Plan, Strategy};
use crate::source::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Screen {
    /// One page of a sequential scan, step by step
    Page,
    /// Two to four strategies, in lockstep and at full speed
    Race,
    /// A parallel scan: a bitmap's prefetch counters, or a sequential scan's chunks
    Workers,
    /// The two messages' experiments, beside the figures that they gave
    Bench,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ScanKind {
    Bitmap,
    #[value(alias = "sequential")]
    Seq,
}

/// A screen, with its kinds told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Page,
    /// The Page screen, on a block of a bitmap.
    Block,
    Race,
    Bitmap,
    Chunks,
    Bench,
    Grid,
}

/// How the screens open.
pub struct Setup {
    pub screen: Screen,
    /// One for each strategy, in their usual order.
    pub plans: Vec<Plan>,
    pub strategy: &'static Strategy,
    /// As many as [`LANES`] allows.
    pub racers: Vec<&'static Strategy>,
    /// For Workers and Bench. `None` gives the first a bitmap scan, and the second sequential ones.
    pub scan: Option<ScanKind>,
    pub bitmap: Lineup,
    /// Or why there can be none.
    pub grid: Result<Grid, String>,
    pub cores: Option<usize>,
    /// What the screens generate when they need a table that outgrows the CPU's cache.
    pub large: Table,
    pub huge_pages: bool,
}

pub struct Ui {
    scene: Arc<Scene>,
    screen: Screen,
    parallel_scan: ScanKind,
    timed_scan: ScanKind,
    page: PageScreen,
    block: Option<PageScreen>,
    race: RaceScreen,
    workers: WorkersScreen,
    chunks: ChunksScreen,
    bench: BenchScreen,
    grid: GridScreen,
    help: Option<HelpPage>,
    has_quit: bool,
    /// The one job that may run: two would disturb each other's times.
    job: Option<(Mode, Job)>,
    jobs_started: u64,
}

impl Ui {
    pub fn new(scene: Scene, setup: &Setup) -> Self {
        let scene = Arc::new(scene);
        let page = PageScreen::new(Arc::clone(&scene), setup);
        Self {
            race: RaceScreen::new(Arc::clone(&scene), setup, &page),
            page,
            block: None,
            workers: WorkersScreen::new(&scene, setup),
            chunks: ChunksScreen::new(Arc::clone(&scene), setup),
            bench: BenchScreen::new(Arc::clone(&scene), setup),
            scene,
            screen: setup.screen,
            parallel_scan: setup.scan.unwrap_or(ScanKind::Bitmap),
            timed_scan: setup.scan.unwrap_or(ScanKind::Seq),
            grid: GridScreen::new(setup),
            help: None,
            has_quit: false,
            job: None,
            jobs_started: 0,
        }
    }

    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    fn mode(&self) -> Mode {
        match self.screen {
            Screen::Page if self.block.is_some() => Mode::Block,
            Screen::Page => Mode::Page,
            Screen::Race => Mode::Race,
            Screen::Workers if self.parallel_scan == ScanKind::Bitmap => Mode::Bitmap,
            Screen::Workers => Mode::Chunks,
            Screen::Bench if self.timed_scan == ScanKind::Bitmap => Mode::Grid,
            Screen::Bench => Mode::Bench,
        }
    }

    /// The Page screen in view.
    fn page(&self) -> &PageScreen {
        self.block.as_ref().unwrap_or(&self.page)
    }

    fn page_mut(&mut self) -> &mut PageScreen {
        self.block.as_mut().unwrap_or(&mut self.page)
    }

    /// Whether the picture changes with time alone.
    pub fn is_animating(&self) -> bool {
        self.help.is_none()
            && match self.mode() {
                Mode::Page | Mode::Block => self.page().is_playing(),
                Mode::Race => self.race.is_animating(),
                Mode::Bitmap => self.workers.is_animating(),
                Mode::Chunks => self.chunks.is_animating(),
                Mode::Bench => self.bench.trial.is_animating(),
                Mode::Grid => self.grid.is_animating(),
            }
    }

    pub fn press(&mut self, key: KeyEvent) {
        if keys::is_interrupt(key) {
            self.has_quit = true;
        } else if self.page.is_prompting() {
            self.page.type_key(key.code);
        } else {
            let action = keys::action(self.mode(), key);
            if self.help.is_some() && action != Some(Action::Quit) {
                // Only this screen's help is too long for one page.
                let turns = action == Some(Action::Help) && self.mode() == Mode::Bitmap;
                self.help =
                    (turns && self.help == Some(HelpPage::Keys)).then_some(HelpPage::Introduction);
            } else if let Some(action) = action {
                self.update(action);
            }
        }
    }

    fn update(&mut self, action: Action) {
        match (action, self.mode()) {
            (Action::Quit, _) => self.has_quit = true,
            (Action::Help, _) => self.help = Some(HelpPage::Keys),
            (Action::Show(screen), _) => (self.screen, self.block) = (screen, None),
            (Action::OtherScan, Mode::Bitmap) => self.parallel_scan = ScanKind::Seq,
            (Action::OtherScan, Mode::Chunks) => self.parallel_scan = ScanKind::Bitmap,
            (Action::OtherScan, Mode::Grid) => self.timed_scan = ScanKind::Seq,
            (Action::OtherScan, _) => self.timed_scan = ScanKind::Bitmap,
            (Action::Open, Mode::Bitmap) if let Some((built, entry)) = self.workers.selection() => {
                (self.screen, self.block) =
                    (Screen::Page, Some(PageScreen::of_bitmap(built, entry)));
            }
            (Action::Open, Mode::Grid) if let Some(lineup) = self.grid.lineup() => {
                self.workers.open(lineup);
                (self.screen, self.parallel_scan) = (Screen::Workers, ScanKind::Bitmap);
            }
            (Action::Deselect, Mode::Block) if !self.page().has_selection() => {
                self.update(Action::Show(Screen::Workers))
            }
            (_, Mode::Page | Mode::Block) => self.page_mut().update(action),
            (_, Mode::Race) => self.race.update(action),
            (_, Mode::Bitmap) => self.workers.update(action),
            (_, Mode::Chunks) => self.chunks.update(action),
            (_, Mode::Bench) => self.bench.update(action),
            (_, Mode::Grid) => self.grid.update(action),
        }
    }

    pub fn tick(&mut self, elapsed: Duration) {
        match self.mode() {
            _ if self.help.is_some() => {}
            Mode::Page | Mode::Block => self.page_mut().tick(elapsed),
            Mode::Race => self.race.tick(elapsed),
            Mode::Bitmap => self.workers.tick(elapsed),
            Mode::Chunks => self.chunks.tick(elapsed),
            Mode::Bench | Mode::Grid => {}
        }
    }

    /// The job to start now, if the screen in view needs one. Any earlier job is cancelled.
    pub fn next_job(&mut self) -> Option<Job> {
        self.job.take_if(|(_, job)| job.progress.check().is_err());
        let progress = Arc::new(Progress::default());
        let task = match self.mode() {
            Mode::Page => self.page.start_if_due(&progress, self.job.is_none()),
            Mode::Race => self.race.start_if_due(&progress),
            Mode::Bitmap => self.workers.start_if_due(&progress),
            Mode::Chunks => self.chunks.start_if_due(&progress),
            Mode::Bench => self.bench.start_if_due(&progress),
            Mode::Grid => self.grid.start_if_due(&progress),
            Mode::Block => None,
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
            News::Claims(records) => self.chunks.extend(&records),
            News::ChunksEnded(run) => self.chunks.end(run),
            of_trial if owner == Mode::Race => self.race.trial.receive(of_trial),
            of_trial => self.bench.trial.receive(of_trial),
        }
    }

    pub fn render(&self, buffer: &mut Buffer) {
        let Some(areas) = chrome::Areas::of(buffer) else {
            return chrome::render_too_small(buffer);
        };
        let mut captions = match self.mode() {
            Mode::Page | Mode::Block => self.page().render(areas.body, buffer),
            Mode::Race => self.race.render(areas.body, buffer),
            Mode::Bitmap => self.workers.render(areas.body, buffer),
            Mode::Chunks => self.chunks.render(areas.body, buffer),
            Mode::Bench => self.bench.render(areas.body, buffer),
            Mode::Grid => self.grid.render(areas.body, buffer),
        };
        captions.name.get_or_insert_with(|| self.scene.subject.source.name.clone());
        areas.render(buffer, self.screen, self.mode(), captions);
        if let Some(page) = self.help {
            help::render(buffer, self.mode(), page);
        }
    }
}
