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
mod dispatch;
mod doubts;
mod figures;
mod grid;
mod help;
mod hints;
mod input;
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

pub use canvas::{Places, Target};
pub use chrome::{MIN_HEIGHT, MIN_WIDTH};
pub use discretion::Discretion;
pub use figures::{FIGURES, Figure, Value};
pub use job::{Absent, Job, News, PageLoads, Task};
pub use keys::{is_suspend, plain};
pub use opening::{Catalog, Tables};
pub use overlay::{CAPTION_LINES, Caption, Hint, Overlay};
pub use panel::Panel;
pub use race::LANES;
pub use setup::{Saved, SavedChunks, SavedTrial, ScanKind, Screen, Setup};
pub use workers::{Built, EXAMPLE_COUNT, Ground, Lineup, MAX_WORKERS};

use self::bench::BenchScreen;
use self::chunks::ChunksScreen;
use self::grid::GridScreen;
use self::help::HelpPage;
use self::hints::Pressed;
use self::item::ItemScreen;
use self::list::ListScreen;
use self::opening::Opening;
use self::page::PageScreen;
use self::race::RaceScreen;
use self::scene::Notice;
use self::table::TableScreen;
use self::workers::WorkersScreen;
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
}
