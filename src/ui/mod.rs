//! The screens: their state, how it changes, and how it is drawn.
//!
//! Nothing here touches the terminal, a clock or a thread. Whoever drives a [`Ui`] passes in keys,
//! elapsed time and the news of background jobs, and runs the jobs that it asks for.

mod bench;
mod canvas;
mod changes;
mod chrome;
mod chunks;
mod cues;
mod discretion;
mod figures;
mod grid;
mod help;
mod hints;
mod item;
mod job;
mod keys;
mod list;
mod mouse;
mod opening;
mod overlay;
mod page;
mod panel;
mod playback;
mod prompt;
mod race;
mod replay;
mod scene;
mod setup;
mod table;
mod theme;
mod trial;
mod view;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent};

pub use canvas::{Places, Target};
pub use chrome::{MIN_HEIGHT, MIN_WIDTH};
pub use discretion::Discretion;
pub use figures::{FIGURES, Figure, Value};
pub use job::{Absent, Job, News, PageLoads, Task};
pub use keys::{is_suspend, plain};
pub use opening::{Catalog, Tables};
pub use overlay::{CAPTION_LINES, Caption, Hint, Overlay};
pub use panel::{Panel, shortened};
pub use race::LANES;
pub use setup::{Saved, SavedChunks, SavedTrial, ScanKind, Screen, Setup};
pub use workers::{Built, EXAMPLE_COUNT, Ground, Lineup, MAX_WORKERS};

use self::bench::BenchScreen;
use self::chunks::ChunksScreen;
use self::grid::GridScreen;
use self::help::HelpPage;
use self::hints::Pressed;
use self::item::ItemScreen;
use self::keys::Action;
use self::list::ListScreen;
use self::opening::Opening;
use self::page::PageScreen;
use self::race::RaceScreen;
use self::scene::Notice;
use self::table::TableScreen;
use self::workers::WorkersScreen;
use crate::progress::Progress;
use crate::scan::Scene;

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
    /// The Page screen's item inspector.
    Item,
    Table,
    /// The Table screen, while it lists the tables.
    List,
}

pub struct Ui {
    setup: Setup,
    scene: Arc<Scene>,
    /// The scene before its snapshot was edited.
    as_opened: Arc<Scene>,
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
    item: Option<ItemScreen>,
    table: TableScreen,
    list: Option<ListScreen>,
    shows_list: bool,
    opening: Option<Opening>,
    notice: Option<Notice>,
    help: Option<HelpPage>,
    /// `None` outside presenter mode.
    pressed: Option<Pressed>,
    has_quit: bool,
    /// The one job that may run: two would disturb each other's times.
    job: Option<(Mode, Job)>,
    jobs_started: u64,
}

impl Ui {
    pub fn new(scene: Scene, setup: &Setup) -> Self {
        let scene = Arc::new(scene);
        let page = PageScreen::new(Arc::clone(&scene), setup);
        let shows_list = setup.catalog.as_ref().is_some_and(|catalog| catalog.current.is_none());
        Self {
            race: RaceScreen::new(Arc::clone(&scene), setup, &page),
            page,
            block: None,
            workers: WorkersScreen::new(&scene, setup),
            chunks: ChunksScreen::new(Arc::clone(&scene), setup),
            bench: BenchScreen::new(Arc::clone(&scene), setup),
            table: TableScreen::new(Arc::clone(&scene), None, 0),
            grid: GridScreen::new(&scene, setup),
            as_opened: Arc::clone(&scene),
            scene,
            item: None,
            list: setup.catalog.clone().map(ListScreen::new),
            shows_list,
            opening: None,
            notice: None,
            setup: setup.clone(),
            screen: if shows_list { Screen::Table } else { setup.screen },
            parallel_scan: setup.scan.unwrap_or(ScanKind::Bitmap),
            timed_scan: setup.scan.unwrap_or(ScanKind::Seq),
            help: None,
            pressed: None,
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
            Screen::Page if self.item.is_some() => Mode::Item,
            Screen::Page => Mode::Page,
            Screen::Table if self.shows_list => Mode::List,
            Screen::Table => Mode::Table,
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
                _ if self.opening.is_some() => true,
                Mode::Item | Mode::Table | Mode::List => false,
                Mode::Page | Mode::Block => self.page().is_playing(),
                Mode::Race => self.race.is_animating(),
                Mode::Bitmap => self.workers.is_animating(),
                Mode::Chunks => self.chunks.is_animating(),
                Mode::Bench => self.bench.trial.is_animating(),
                Mode::Grid => self.grid.is_animating(),
            }
    }

    pub fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let (action, meaning) = keys::action(self.mode(), key).unzip();
        self.show_key(key, meaning.filter(|_| !self.is_typing()).unwrap_or_default());
        if keys::is_interrupt(key) {
            self.has_quit = true;
        } else if self.opening.is_some() {
            self.has_quit = action == Some(Action::Quit);
            if let Some(opening) = self.opening.take_if(|_| key.code == KeyCode::Esc) {
                opening.cancel();
            }
        } else if self.help.is_some() {
            // Only this screen's help is too long for one page.
            let turns = action == Some(Action::Help) && self.mode() == Mode::Bitmap;
            self.help =
                (turns && self.help == Some(HelpPage::Keys)).then_some(HelpPage::Introduction);
            self.has_quit = action == Some(Action::Quit);
        } else if !self.type_key(key, action.is_some())
            && let Some(action) = action
        {
            self.update(action);
        }
    }

    pub fn is_presenting(&self) -> bool {
        self.pressed.is_some()
    }

    pub fn present(&mut self, is_wanted: bool) {
        self.pressed = is_wanted.then(|| self.pressed.take().unwrap_or_default());
    }

    /// Tells a presenter's audience of a key.
    pub fn show_key(&mut self, key: KeyEvent, meaning: &'static str) {
        if let Some(pressed) = &mut self.pressed {
            pressed.add(key, meaning);
        }
    }

    /// Whether letters are text now, and not commands.
    pub fn is_typing(&self) -> bool {
        self.page.is_prompting()
            || self.item.as_ref().is_some_and(|item| item.editor.is_some())
            || self.shows_list
    }

    /// Whether the key means anything on the screen in view.
    pub fn takes(&self, key: KeyEvent) -> bool {
        self.is_typing() || self.help.is_some() || keys::action(self.mode(), key).is_some()
    }

    /// Returns whether some text is being typed, which has taken the key.
    fn type_key(&mut self, key: KeyEvent, is_bound: bool) -> bool {
        if self.page.is_prompting() {
            self.page.type_key(key);
            if self.item.is_some() {
                self.page.select_some_item();
            }
            return true;
        }
        match self.list.as_mut().filter(|_| self.shows_list) {
            Some(list) => list.type_key(key, is_bound),
            None => self.edit_snapshot(key),
        }
    }

    fn update(&mut self, action: Action) {
        match (action, self.mode()) {
            (Action::Quit, _) => self.has_quit = true,
            (Action::Help, _) => self.help = Some(HelpPage::Keys),
            (Action::Present, _) => self.present(!self.is_presenting()),
            (_, Mode::List) => self.update_list(action),
            (Action::Show(Screen::Page), Mode::Item) => self.inspect(false),
            (Action::Show(screen), _) => (self.screen, self.block) = (screen, None),
            (Action::Fetch, _) => self.fetch_again(),
            (Action::EditSnapshot, _) => self.begin_snapshot_edit(),
            (Action::StepSnapshot(by), _) => self.step_snapshot(by),
            (Action::List, _) => self.show_list(),
            (Action::Open | Action::Inspect, Mode::Table) => {
                if self.scene.subject.source.relation.pages() > 0 {
                    self.page.open(self.table.index);
                }
                self.screen = Screen::Page;
                self.inspect(action == Action::Inspect);
            }
            (Action::Inspect, mode) => self.inspect(mode == Mode::Page),
            (Action::OtherScan, Mode::Bitmap) => self.parallel_scan = ScanKind::Seq,
            (Action::OtherScan, Mode::Chunks) => self.parallel_scan = ScanKind::Bitmap,
            (Action::OtherScan, Mode::Grid) => self.timed_scan = ScanKind::Seq,
            (Action::OtherScan, _) => self.timed_scan = ScanKind::Bitmap,
            (Action::Open, Mode::Bitmap) if self.workers.shows_saved_run() => {
                self.refuse("A trace holds a bitmap's blocks, but not their pages.")
            }
            (Action::Open, Mode::Bitmap) if let Some((built, entry)) = self.workers.selection() => {
                (self.screen, self.block) =
                    (Screen::Page, Some(PageScreen::of_bitmap(built, entry)));
            }
            (Action::Open, Mode::Grid) if let Some(lineup) = self.grid.lineup() => {
                self.workers.open(lineup);
                (self.screen, self.parallel_scan) = (Screen::Workers, ScanKind::Bitmap);
            }
            (Action::Deselect, Mode::Block) if self.page().selected().is_none() => {
                self.update(Action::Show(Screen::Workers))
            }
            (_, Mode::Page | Mode::Block) => self.page_mut().update(action),
            (_, Mode::Race) => self.race.update(action),
            (_, Mode::Bitmap) => self.workers.update(action),
            (_, Mode::Chunks) => self.chunks.update(action),
            (_, Mode::Bench) => self.bench.update(action),
            (_, Mode::Grid) => self.grid.update(action),
            (_, Mode::Item) => self.item.get_or_insert_default().update(action, &mut self.page),
            (_, Mode::Table) => self.table.update(action),
        }
    }

    fn inspect(&mut self, is_wanted: bool) {
        self.item = is_wanted.then(ItemScreen::default);
        if is_wanted {
            self.page.select_some_item();
        } else {
            self.page.update(Action::Deselect);
        }
    }

    pub fn tick(&mut self, elapsed: Duration) {
        match self.mode() {
            _ if self.help.is_some() => {}
            Mode::Page | Mode::Block => self.page_mut().tick(elapsed),
            Mode::Race => self.race.tick(elapsed),
            Mode::Bitmap => self.workers.tick(elapsed),
            Mode::Chunks => self.chunks.tick(elapsed),
            Mode::Bench | Mode::Grid | Mode::Item | Mode::Table | Mode::List => {}
        }
    }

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
