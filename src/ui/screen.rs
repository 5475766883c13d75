//! What every screen does, and what it can ask of the others.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::prelude::{Line, Rect};

use crate::heap::{BlockNumber, ItemNumber};
use crate::mvcc::Snapshot;
use crate::progress::Progress;
use crate::run::{JobEvent, Task};
use crate::scan::bitmap::BuiltBitmap;
use crate::scan::{Outcome, ScanInput};
use crate::source::listing::Entry;
use crate::ui::widgets::{Canvas, Headline, Playback, Target};
use crate::ui::{Action, BitmapSetup, ScreenId, Value};
use crate::warning::Warning;

pub const NO_SINGLE_BLOCK: &str =
    "this screen shows no single block; use Page, Race, Workers or Table";
/// The most pages that are read to answer a key, which must be answered at once.
pub const PAGES_CHECKED_PER_KEY: usize = 4096;
pub const NO_ITEMS: &str = "this screen shows no items; use Page";

/// Only the first three methods are required. The screen in view alone gets keys, time and jobs.
pub trait Screen {
    /// Draws the panels within `area`, and returns the words for the rows around them.
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText;

    /// Carries out what a key stands for in the table of keys.
    fn update(&mut self, action: Action) -> Option<Request>;

    /// What the help says that the screen is about.
    fn introduction(&self) -> &'static str;

    /// The few figures that presenter mode shows in large digits.
    fn headlines(&self) -> Vec<Headline> {
        Vec::new()
    }

    /// Called when the screen comes into view.
    fn enter(&mut self) {}

    /// The job to start now, if one is due. It cancels the running job; `is_idle` says none runs.
    fn next_task(&mut self, _progress: &Arc<Progress>, _is_idle: bool) -> Option<Task> {
        None
    }

    /// Takes an event of the screen's job, even while another screen is in view.
    fn receive(&mut self, _event: JobEvent) {}

    /// Whether the screen still waits for what it is to show. Times may come later.
    fn is_busy(&self) -> bool {
        false
    }

    /// Whether the picture changes with time alone.
    fn is_animating(&self) -> bool {
        self.playback().is_some_and(Playback::is_playing)
    }

    fn tick(&mut self, _elapsed: Duration) {}

    /// The position in the run, if the screen plays one.
    fn playback(&self) -> Option<&Playback> {
        None
    }

    /// Stops the run at a step, and returns its playback.
    fn stop_at(&mut self, _step: usize) -> Option<&mut Playback> {
        None
    }

    /// Makes a position mean that step of the scan, on a screen whose positions can mean times.
    fn count_steps(&mut self) {}

    /// The steps at which the passes of the page in view begin.
    fn passes(&self) -> Vec<usize> {
        Vec::new()
    }

    /// Whether letters are text now, and not commands.
    fn is_typing(&self) -> bool {
        false
    }

    /// Whether this key goes to [`Self::type_key`]. `is_bound` says if it has an action as well.
    fn takes_as_text(&self, _key: KeyEvent, _is_bound: bool) -> bool {
        self.is_typing()
    }

    fn type_key(&mut self, _key: KeyEvent) -> Option<Request> {
        None
    }

    /// While text is typed, the picture under it normally stays as it is.
    fn takes_mouse(&self) -> bool {
        !self.is_typing()
    }

    /// Takes a click on a target that the screen has put on the canvas.
    fn click(&mut self, _target: Target) -> Option<Request> {
        None
    }

    /// What the mouse wheel stands for. `by` is 1 for a downward turn.
    fn scroll_action(&self, by: isize) -> Action {
        Action::Step(by)
    }

    /// Goes to a block for a lesson. The error ends with what to do.
    fn go_to_block(&mut self, _block: BlockNumber) -> Result<(), String> {
        Err(NO_SINGLE_BLOCK.into())
    }

    /// Selects an item for a lesson. The error ends with what to do.
    fn go_to_item(&mut self, _item: ItemNumber) -> Result<(), String> {
        Err(NO_ITEMS.into())
    }

    /// A figure for a caption. `None` if the screen has no such figure, or no such lane or side.
    fn figure(&self, _name: &str, _side: usize) -> Option<Value> {
        None
    }

    /// The reasons why the results in view may not be the server's, and so are withheld.
    fn inexact_reasons(&self) -> Vec<Warning> {
        Vec::new()
    }
}

/// A screen's words for the parts around it.
pub struct ScreenText {
    /// The table's name, if it is not the one in view.
    pub name: Option<String>,
    /// Follows the table's name at the top.
    pub context: String,
    /// What just happened, and why.
    pub sentence: Line<'static>,
    pub status: Line<'static>,
}

/// What a screen asks for that lies beyond it.
pub enum Request {
    /// Shows another screen as it is.
    Show(ScreenId),
    /// Shows the Page or the Item screen on the page at this index.
    OpenPage(ScreenId, Option<usize>),
    /// Shows what a worker does with this entry of a bitmap.
    OpenBlock(Arc<ScanInput>, Arc<BuiltBitmap>, u32),
    /// Shows the Workers screen with this setup.
    OpenBitmap(BitmapSetup),
    /// Opens a table of the list.
    OpenTable(Entry),
    /// Tests visibility by `snapshot`, and marks what differs from `earlier`. `when` describes it.
    ChangeSnapshot { snapshot: Option<Snapshot>, earlier: Arc<ScanInput>, when: Option<String> },
    /// Says why a key did nothing.
    Refuse(String),
}

/// The index of a block, or an error for a lesson's author.
pub fn index_of(block: BlockNumber, input: &ScanInput) -> Result<usize, String> {
    let relation = &input.context.source.relation;
    let missing = || format!("there is no block {block}; choose among its {}", relation.extent());
    relation.index_of(block).ok_or_else(missing)
}

/// The reasons why a scan's result is not exact, as far as they are known without an `outcome`.
pub fn inexact_reasons(
    ScanInput { context, query }: &ScanInput,
    outcome: Option<&Outcome>,
) -> Vec<Warning> {
    context.inexact_reasons(query, outcome.unwrap_or(&Outcome::new(query)))
}
