//! The screens as one whole: which is in view, the job that is running, and what surrounds them.

mod chrome;
mod frame;
mod help;
mod hints;
mod input;
mod opening;
mod overlay;
mod scripting;
mod tables;

use std::sync::Arc;
use std::time::Duration;

use strum::VariantArray;

use self::help::HelpPage;
use self::hints::Pressed;
use self::opening::Opening;
pub use self::overlay::{CAPTION_LINES, Caption, Overlay};
use self::tables::Notice;
use crate::capture::ScanKind;
use crate::progress::Progress;
use crate::run::{Job, JobEvent};
use crate::scan::ScanInput;
use crate::ui::page::PageScreen;
use crate::ui::rows::RowsScreen;
use crate::ui::{Request, Screen, ScreenId, Screens, Setup, Tab};
use crate::warning::{Kind, Warning};

pub struct Ui {
    setup: Setup,
    input: Arc<ScanInput>,
    /// The table in view as it was before its snapshot was edited.
    as_opened: Arc<ScanInput>,
    screens: Screens,
    in_view: ScreenId,
    /// The screens that their tabs return to.
    visited: Vec<ScreenId>,
    opening: Option<Opening>,
    notice: Option<Notice>,
    help: Option<HelpPage>,
    /// The latest keys. `None` outside presenter mode.
    pressed: Option<Pressed>,
    has_quit: bool,
    /// The latest job's screen and progress. Only one runs: two would disturb each other's times.
    job: Option<(ScreenId, Arc<Progress>)>,
    jobs_started: u64,
}

impl Ui {
    pub fn new(input: ScanInput, setup: &Setup) -> Self {
        let input = Arc::new(input);
        let mut ui = Self {
            setup: setup.clone(),
            screens: Screens::new(&input, setup, RowsScreen::new(&input, setup)),
            as_opened: Arc::clone(&input),
            input,
            in_view: ScreenId::List,
            visited: match setup.scan {
                Some(ScanKind::Seq) => vec![ScreenId::Chunks],
                Some(ScanKind::Bitmap) => vec![ScreenId::Grid],
                None => Vec::new(),
            },
            opening: None,
            notice: None,
            help: None,
            pressed: setup.presents.then(Pressed::default),
            has_quit: false,
            job: None,
            jobs_started: 0,
        };
        if ui.has_only_a_run() {
            ui.show(ScreenId::Bitmap)
        } else if ui.has_table() {
            ui.show_tab(setup.tab)
        } else {
            ui.show(ScreenId::List)
        }
        ui
    }

    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// False while the user has yet to choose a table from the list.
    fn has_table(&self) -> bool {
        self.setup.catalog.as_ref().is_none_or(|catalog| catalog.current.is_some())
    }

    /// Whether the table in view only stands in for one whose run was captured.
    fn has_only_a_run(&self) -> bool {
        self.setup.has_captured_runs() && self.input.context.source.relation.pages() == 0
    }

    fn screen(&self) -> &dyn Screen {
        self.screens.get(self.in_view)
    }

    fn screen_mut(&mut self) -> &mut dyn Screen {
        self.screens.get_mut(self.in_view)
    }

    fn show_tab(&mut self, tab: Tab) {
        let rows = (tab == Tab::Rows).then_some(&ScreenId::Rows);
        let screen =
            self.visited.iter().chain(ScreenId::VARIANTS).find(|id| id.tab() == tab).or(rows);
        self.show(screen.copied().unwrap_or(self.in_view));
    }

    fn show(&mut self, id: ScreenId) {
        match id {
            ScreenId::List if self.setup.catalog.is_none() => {
                return self.refuse(
                    "Only a data directory or a server has a list of tables; name one as SOURCE.",
                );
            }
            ScreenId::List | ScreenId::Block => {}
            _ if id != ScreenId::Bitmap && self.has_only_a_run() => {
                return self.refuse(
                    "Only the run was captured, and none of its pages. To step a page, start a private server with --server.",
                );
            }
            _ if !self.has_table() => {
                return self.refuse("Open a table first, with Enter; or q quits.");
            }
            _ => {
                self.visited.retain(|other| other.tab() != id.tab());
                self.visited.push(id);
            }
        }
        self.in_view = id;
        self.screen_mut().enter();
    }

    fn refuse(&mut self, reason: &str) {
        self.notice = Some(Notice::Refused(reason.into()));
    }

    fn grant(&mut self, request: Option<Request>) {
        match request {
            None => {}
            Some(Request::Show(id)) => self.show(id),
            Some(Request::OpenPage(id, index)) => {
                index.into_iter().for_each(|index| self.screens.rows.item.page.open(index));
                self.screens.rows.item.reset(id == ScreenId::Item);
                self.show(id);
            }
            Some(Request::OpenBlock(table, built, entry)) => {
                self.screens.block = PageScreen::of_bitmap(&table, built, entry);
                self.show(ScreenId::Block);
            }
            Some(Request::OpenBitmap(setup)) => {
                self.screens.bitmap.open(setup);
                self.show(ScreenId::Bitmap);
            }
            Some(Request::OpenTable(entry)) => self.opening = Some(Opening::new(entry)),
            Some(Request::ChangeSnapshot { snapshot, earlier, when }) => {
                self.change_snapshot(snapshot, earlier, when)
            }
            Some(Request::Refuse(reason)) => self.refuse(&reason),
        }
    }

    /// Whether the picture changes with time alone.
    pub fn is_animating(&self) -> bool {
        self.help.is_none() && (self.opening.is_some() || self.screen().is_animating())
    }

    pub fn tick(&mut self, elapsed: Duration) {
        if self.help.is_none() {
            self.screen_mut().tick(elapsed);
        }
    }

    /// The job to start now, if the screen in view needs one. Any earlier job is cancelled.
    pub fn next_job(&mut self) -> Option<Job> {
        self.job.take_if(|(_, progress)| progress.check().is_err());
        let (progress, is_idle) = (Arc::new(Progress::default()), self.job.is_none());
        let task = match &mut self.opening {
            Some(opening) => opening.next_task(self.setup.catalog.as_ref()?, &progress),
            None => self.screen_mut().next_task(&progress, is_idle),
        }?;
        self.cancel_job();
        (self.job, self.jobs_started) =
            (Some((self.in_view, Arc::clone(&progress))), self.jobs_started + 1);
        Some(Job { id: self.jobs_started, input: Arc::clone(&self.input), task, progress })
    }

    fn cancel_job(&mut self) {
        self.job.take().inspect(|(_, progress)| progress.cancel());
    }

    /// Takes an event of the job with this id. Those of a cancelled job are ignored.
    pub fn receive(&mut self, id: u64, event: JobEvent) {
        let current =
            self.job.as_ref().filter(|job| id == self.jobs_started && job.1.check().is_ok());
        let Some(&(owner, _)) = current else { return };
        if !matches!(event, JobEvent::Update(_) | JobEvent::Regions(_)) {
            self.job = None;
        }
        match self.opening.take_if(|opening| opening.has_started()) {
            Some(opening) => self.end_opening(opening.entry, event),
            None => self.screens.get_mut(owner).receive(event),
        }
    }

    /// Why the results in view are withheld, if they are. Damage has its own marks instead.
    pub fn inexact_reasons(&self) -> Vec<Warning> {
        let mut reasons = self.screen().inexact_reasons();
        reasons.retain(|reason| reason.kind != Kind::DamagedPages);
        reasons
    }
}
