//! The Page screen: one page step, then its consumer, a step at a time.

mod array;
mod baseline;
mod cache;
mod code;
pub mod figures;
mod go_to;
mod inspector;
mod instructions;
mod layout;
mod origin;
mod picture;
pub mod plot;
mod pointers;
mod prefetches;
mod query;
mod screen;
pub mod sentence;
mod spans;
mod stepping;
mod timings;
mod view;
mod welcome;

use std::sync::Arc;

use ratatui::text::{Line, Span};

pub(super) use self::inspector::{header_lines, pointer_text, without_tuple};
pub(super) use self::layout::without_pages;
pub(super) use self::view::View;
use crate::bench::cache::{CacheMap, CacheMaps};
use crate::bench::per_tuple::PerTuple;
use crate::heap::ItemNumber;
use crate::run::ServerRef;
use crate::scan::bitmap::BuiltBitmap;
use crate::scan::seq::{MAX_DISTANCE, Plan, STRATEGIES, Strategy};
use crate::scan::{ScanContext, ScanInput};
use crate::survey::changes::PageChanges;
use crate::timeline::page::{EARLIER_PAGES, PageTrace, most_varied_page};
use crate::ui::cache_job::CacheJob;
use crate::ui::widgets::changes::Baseline;
use crate::ui::widgets::{Playback, Prompt, neighbour, theme};
use crate::ui::{Action, JobState, Panel, Setup};

const STEPS_PER_SECOND: u32 = 20;
/// The speed for a bitmap's block, which has few steps if it is exact.
const BITMAP_STEPS_PER_SECOND: u32 = 5;
/// A server has to scan all the pages before the one that it steps, so that opens among the first.
const PAGES_FOR_STEPPING: usize = 64;
const DISTANCES: [u16; 17] =
    [0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, MAX_DISTANCE];

pub(super) struct PageScreen {
    pub input: Arc<ScanInput>,
    /// A plan for each strategy, so that each keeps its own distance.
    plans: Vec<Plan>,
    strategy: &'static Strategy,
    servers: Vec<ServerRef>,
    /// The one among those whose step is shown, in place of the strategy's.
    stepped: Option<usize>,
    capture: JobState,
    plays_on_arrival: bool,
    /// The bitmap, if the screen shows its blocks in place of a sequential scan's.
    bitmap: Option<Arc<BuiltBitmap>>,
    /// A page's index, or an entry of that bitmap.
    index: usize,
    /// The scan of the page in view, unless the table has no pages.
    trace: Option<PageTrace>,
    /// The pages that the scan took before this one.
    earlier: Vec<PageTrace>,
    pub playback: Playback,
    selected: Option<ItemNumber>,
    baseline: Option<Baseline>,
    /// What has changed on this page since the baseline.
    changes: PageChanges,
    /// Whether the user has left the page that opened first.
    has_moved: bool,
    prompt: Option<Prompt>,
    /// What the last key did, or why it did nothing.
    notice: Option<Line<'static>>,
    timings: JobState,
    cache: CacheJob,
    /// The panel that the user has put under the picture.
    detail: Option<Panel>,
    /// Whether the scan plays on from page to page, in words for a newcomer, until a key is pressed.
    is_welcoming: bool,
    /// Whether the pointers are marked by their headers' loads.
    shows_loads: bool,
    /// Whether the last key was the one that asks for those.
    has_just_asked: bool,
}

impl PageScreen {
    pub fn new(input: &Arc<ScanInput>, setup: &Setup) -> Self {
        let mut screen = Self::unopened(input, setup.plans.clone(), setup.strategy);
        (screen.servers, screen.stepped) =
            (setup.steppers.clone(), setup.steppers.first().map(|_| 0));
        screen.baseline = setup.baseline();
        let max_pages = screen.stepped.map_or(usize::MAX, |_| PAGES_FOR_STEPPING);
        if let Some(index) = setup
            .page
            .or_else(|| screen.first_changed_page())
            .or_else(|| most_varied_page(input, screen.plan(), max_pages))
        {
            screen.open(index);
        }
        if setup.welcomes {
            screen.is_welcoming = screen.stepped.is_none();
            screen.play();
        }
        screen
    }

    /// A screen that shows no page.
    pub fn blank(input: &Arc<ScanInput>) -> Self {
        Self::unopened(input, STRATEGIES.iter().map(Plan::from).collect(), &STRATEGIES[0])
    }

    pub fn of_bitmap(input: &Arc<ScanInput>, built: Arc<BuiltBitmap>, entry: u32) -> Self {
        let playback = Playback::new(BITMAP_STEPS_PER_SECOND);
        let mut screen = Self { bitmap: Some(built), playback, ..Self::blank(input) };
        screen.open(entry as usize);
        screen
    }

    /// Another strategy on the same block.
    pub fn with_strategy(&self, strategy: &'static Strategy) -> Self {
        self.beside(strategy).opened_like(self)
    }

    fn beside(&self, strategy: &'static Strategy) -> Self {
        Self {
            servers: self.servers.clone(),
            ..Self::unopened(&self.input, self.plans.clone(), strategy)
        }
    }

    fn opened_like(mut self, other: &Self) -> Self {
        if other.trace.is_some() {
            self.open(other.index);
        }
        self
    }

    /// Plays now, or else once the server has stepped the page.
    fn play(&mut self) {
        self.plays_on_arrival = self.awaits_capture();
        if !self.plays_on_arrival {
            self.playback.play();
        }
    }

    fn unopened(input: &Arc<ScanInput>, plans: Vec<Plan>, strategy: &'static Strategy) -> Self {
        Self {
            input: Arc::clone(input),
            plans,
            strategy,
            servers: Vec::new(),
            stepped: None,
            capture: JobState::Idle,
            plays_on_arrival: false,
            bitmap: None,
            index: 0,
            trace: None,
            earlier: Vec::new(),
            playback: Playback::new(STEPS_PER_SECOND),
            selected: None,
            baseline: None,
            changes: PageChanges::default(),
            has_moved: false,
            prompt: None,
            notice: None,
            timings: JobState::Due,
            cache: CacheJob::default(),
            detail: None,
            is_welcoming: false,
            shows_loads: false,
            has_just_asked: false,
        }
    }

    pub fn plan(&self) -> Plan {
        let plan = self.plans[self.strategy.position()];
        Plan { is_backward: plan.is_backward && self.stepped.is_none(), ..plan }
    }

    fn times(&self) -> Option<&PerTuple> {
        self.timings.summary().filter(|_| self.stepped.is_none())?.try_as_strategy_times_ref()
    }

    /// Takes maps that another screen has had measured.
    pub fn show_maps(&mut self, maps: Option<CacheMaps>) {
        self.cache.maps = maps;
    }

    pub fn map(&self) -> Option<&CacheMap> {
        self.cache.map(self.plan(), self.trace.as_ref()?)
    }

    /// The index of the page in view.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn steps(&self) -> usize {
        self.playback.last()
    }

    pub fn notice(&self) -> Option<Line<'static>> {
        self.notice.clone()
    }

    /// A prompt or a notice, which comes before any other sentence.
    pub fn interjection(&self) -> Option<Line<'static>> {
        let prompt = self.prompt.as_ref().map(|prompt| {
            let help = format!("  ({}; 12,46 selects item 46; Esc cancels)", self.extent());
            Line::from_iter([
                Span::styled("Go to block: ", theme::NOW),
                prompt.span(24),
                help.into(),
            ])
        });
        prompt.or(self.notice())
    }

    pub fn context(&self) -> &ScanContext {
        &self.input.context
    }

    pub fn trace(&self) -> Option<&PageTrace> {
        self.trace.as_ref()
    }

    pub fn selected(&self) -> Option<ItemNumber> {
        self.selected
    }

    pub fn select(&mut self, item: ItemNumber) {
        (self.selected, self.notice, self.is_welcoming) = (Some(item), None, false);
    }

    /// Makes sure that an item is selected: the current one, a changed one, or else any tuple.
    pub fn select_some_item(&mut self) {
        let Some(trace) = &self.trace else { return };
        let changed = self.changes.items.iter().map(|&(item, _)| item);
        let tuples =
            trace.page().into_iter().flat_map(|page| page.valid_tuples()).map(|(item, _)| item);
        let current = self.selected.or(trace.item_at(self.playback.step()));
        let mut candidates =
            current.into_iter().chain(changed).chain(tuples).chain([ItemNumber(1)]);
        self.selected = candidates.find(|&item| trace.pointer(item).is_some());
    }

    fn refuse(&mut self, reason: String) {
        self.notice = Some(Line::styled(reason, theme::BAD));
    }

    fn record(&self, index: usize) -> PageTrace {
        let ScanInput { context, query } = &*self.input;
        match &self.bitmap {
            Some(built) => PageTrace::of_bitmap(&self.input, built, index as u32),
            None if self.stepped.is_some() => PageTrace::unscanned(&self.input, index),
            None => PageTrace::record(context, query, self.plan(), index),
        }
    }

    pub fn open(&mut self, index: usize) {
        self.has_moved |= self.trace.is_some() && index != self.index;
        self.index = index;
        let earlier = (1..=EARLIER_PAGES as isize).rev().filter_map(|back| self.page_after(-back));
        self.earlier =
            earlier.filter(|_| self.stepped.is_none()).map(|index| self.record(index)).collect();
        self.capture.reset();
        self.cache.reset();
        let trace = self.record(index);
        self.selected = self.selected.filter(|&item| trace.pointer(item).is_some());
        let changes = self.comparer().map(|mut comparer| comparer.changes(trace.block));
        self.changes = changes.unwrap_or_default();
        self.playback.seek(0);
        self.playback.set_last(trace.steps());
        self.trace = Some(trace);
    }

    /// Traces the page again, and seeks as far through it, so that the pictures can be compared.
    fn reopen(&mut self) {
        let (step, last) = (self.playback.step(), self.playback.last().max(1));
        self.open(self.index);
        self.playback.seek(step * self.playback.last() / last);
    }

    /// The table's pages, or the bitmap's entries.
    fn pages(&self) -> usize {
        let in_bitmap = self.bitmap.as_ref().map(|built| built.bitmap.entries() as usize);
        in_bitmap.unwrap_or(self.input.context.source.relation.pages())
    }

    /// The index of the page that lies `by` pages on in the table, if there is one.
    fn page_beside(&self, by: isize) -> Option<usize> {
        self.index.checked_add_signed(by).filter(|&index| index < self.pages())
    }

    /// The index of the page that lies `by` pages on in the scan's direction, if there is one.
    fn page_after(&self, by: isize) -> Option<usize> {
        self.plan().page_after(self.index, by, self.pages())
    }

    fn change_distance(&mut self, by: isize) {
        let (plan, name) = (self.plan(), self.strategy.name);
        let Some(distance) = plan.distance else {
            return self.refuse(format!(
                "{name} does not prefetch, so it has no distance. s tries another strategy."
            ));
        };
        let plan = plan.at_distance(Some(neighbour(&DISTANCES, distance, by)));
        self.plans[self.strategy.position()] = plan;
        self.timings.reset();
        self.reopen();
        let default = self.strategy.distance.map_or(0, |distance| distance.default);
        let distance = plan.distance_text().unwrap_or_default();
        self.notice = Some(format!("{name}: {distance}. Its usual distance is {default}.").into());
    }

    fn turn_around(&mut self) {
        self.plans.iter_mut().for_each(|plan| plan.is_backward ^= true);
        self.timings.reset();
        self.reopen();
        let words = match self.plan().is_backward {
            true => {
                "The scan now runs backward: the array is filled as before, but taken from its last entry."
            }
            false => "The scan runs forward again.",
        };
        self.notice = Some(words.into());
    }

    pub fn apply(&mut self, action: Action) {
        (self.notice, self.has_just_asked) = (None, action == Action::Latency);
        self.is_welcoming &= matches!(action, Action::Speed(_));
        let Some(trace) = &self.trace else { return };
        let step = self.playback.step();
        let current = trace.item_at(step).or(trace.pointer(ItemNumber(1)).map(|_| ItemNumber(1)));
        match action {
            Action::PlayOrPause if self.awaits_capture() => self.plays_on_arrival ^= true,
            Action::Distance(_) | Action::Direction | Action::Latency if self.stepped.is_some() => {
                self.refuse("That is for our own strategies, which s turns to.".into())
            }
            Action::PlayOrPause
                if self.playback.is_at_end()
                    && let Some(next) = self.page_after(1) =>
            {
                self.open(next);
                self.play();
            }
            Action::Leap(direction) => {
                let starts = trace.passes().map(|(start, _)| start);
                let stops: Vec<usize> =
                    [0].into_iter().chain(starts).chain([trace.steps()]).collect();
                self.playback.seek(neighbour(&stops, step, direction));
            }
            Action::Block(by) => match self.page_beside(by) {
                Some(index) => self.open(index),
                None if self.bitmap.is_some() => {
                    self.refuse("The bitmap has no more blocks that way.".into())
                }
                None => self.refuse(format!("There is no more: the table has {}.", self.extent())),
            },
            Action::Distance(by) => self.change_distance(by),
            Action::Direction => self.turn_around(),
            Action::Latency => self.shows_loads ^= true,
            Action::View => {
                let shown = self.details().iter().position(|&it| Some(it) == self.detail);
                self.detail = self.details().get(shown.map_or(0, |shown| shown + 1)).copied();
                self.selected = None;
            }
            Action::GoTo => self.prompt = Some(Prompt::default()),
            Action::Strategy(by) => self.change_scan(by),
            Action::Select(by) => {
                let moved = self.selected.map(|item| item.0.saturating_add_signed(by as i16));
                let moved = moved.map(|item| ItemNumber(item.clamp(1, trace.lines() as u16)));
                self.selected = moved.or(current);
            }
            Action::Explain if self.selected.is_none() => self.selected = current,
            Action::Explain | Action::Deselect => self.selected = None,
            _ => self.playback.update(action),
        }
    }

    fn extent(&self) -> String {
        self.input.context.source.relation.extent()
    }
}
