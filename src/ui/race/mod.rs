//! The Race screen: two to four strategies on the same page, slowed down, and on the whole table
//! at full speed.

mod bars;
mod draw;
mod figures;
mod lane;
mod pace;

use std::sync::Arc;
use std::time::Duration;

use ratatui::prelude::{Line, Rect};

pub(super) use self::figures::FIGURES;
use crate::bench::cache::Detail;
use crate::bench::seq::{Design, Method};
use crate::heap::BlockNumber;
use crate::progress::Progress;
use crate::run::{CacheSpec, JobEvent, Task};
use crate::scan::seq::{Plan, STRATEGIES};
use crate::ui::benchmark::Benchmark;
use crate::ui::cache_job::CacheJob;
use crate::ui::page::PageScreen;
use crate::ui::widgets::{Canvas, Headline, Playback, Target, theme, wrapped};
use crate::ui::{Action, LANES, Request, Screen, ScreenText, Setup, Tab, Value, figure};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    Each lane is one strategy on the same page, and is as long as that page took it from cold \
    caches. A ! marks a wait for memory. Both are measured, but the spacing of the steps within a \
    lane is simulated. Above each lane is the address that it reads, with the page's end at the top.";
const WITH_SERVER: &str = "\
    Each lane is one scan of the same page, under the address that it reads. A real server was \
    stepped, so it has no time: lanes of servers alone are as long as their instructions, and \
    beside one of our strategies as long as their steps. `pgscanviz bench server` times builds.";

const STEPS_PER_SECOND: u32 = 50;

pub(super) struct RaceScreen {
    /// A Page screen for each lane, all on the same block. The first is the baseline.
    lanes: Vec<PageScreen>,
    selected: usize,
    /// It has a position for each step of the lane with most steps. In a race by time, each
    /// position stands for an equal share of the slowest lane's time.
    playback: Playback,
    /// The lanes' times and waits on this page.
    maps: CacheJob,
    runs_by_steps: bool,
    shows_absolute: bool,
    benchmark: Benchmark,
    /// Whether the sentence is about the full-speed run, which the user turned to last.
    describes_benchmark: bool,
    notice: Option<Line<'static>>,
}

impl RaceScreen {
    pub fn new(setup: &Setup, page: &PageScreen) -> Self {
        let ours = setup.lanes.iter().map(|&strategy| page.with_strategy(strategy));
        let mut screen = Self {
            lanes: (0..setup.steppers.len())
                .map(|number| page.with_server(number))
                .chain(ours)
                .collect(),
            selected: 0,
            playback: Playback::new(STEPS_PER_SECOND),
            maps: CacheJob::default(),
            runs_by_steps: false,
            shows_absolute: false,
            benchmark: Benchmark::new(&page.input, setup, Tab::Race),
            describes_benchmark: false,
            notice: None,
        };
        screen.fit_playback();
        screen
    }

    fn plans(&self) -> Vec<Plan> {
        self.lanes.iter().map(PageScreen::plan).collect()
    }

    /// Whether a lane is a real server's. Those have no times, so then no lane is timed.
    fn has_server(&self) -> bool {
        self.lanes.iter().any(|lane| lane.server().is_some())
    }

    fn fit_playback(&mut self) {
        self.playback.set_last(self.lanes.iter().map(PageScreen::steps).max().unwrap_or(0));
    }

    /// Times can be compared only within one run, so any change has all lanes measured again.
    fn measure_again(&mut self) {
        self.maps.reset();
        self.lanes.iter_mut().for_each(|lane| lane.show_maps(None));
    }

    fn add_or_remove(&mut self, by: isize) {
        let is_absent = |name| {
            self.lanes
                .iter()
                .all(|lane| lane.server().is_some() || lane.plan().strategy.name != name)
        };
        if !LANES.contains(&self.lanes.len().saturating_add_signed(by)) {
            self.notice = Some(Line::styled("A race has two to four lanes.", theme::BAD));
        } else if by < 0 {
            self.lanes.remove(self.selected);
            self.selected = self.selected.min(self.lanes.len() - 1);
        } else if let Some(strategy) = STRATEGIES.iter().rfind(|strategy| is_absent(strategy.name))
        {
            self.selected = self.lanes.len();
            self.lanes.push(self.lanes[0].with_strategy(strategy));
        }
    }
}

impl Screen for RaceScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        self.draw(area, canvas)
    }

    fn headlines(&self) -> Vec<Headline> {
        self.clocks()
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        self.notice = None;
        if self.has_server()
            && matches!(
                action,
                Action::RunAgain | Action::Table | Action::Placement | Action::Direction
            )
        {
            let reason = "That is for a race of our own strategies. `pgscanviz bench server` times real servers.";
            return Some(Request::Refuse(reason.into()));
        }
        self.describes_benchmark = self.benchmark.update(action);
        let (plans, had_server) = (self.plans(), self.has_server());
        match action {
            _ if self.describes_benchmark => self.playback.pause(),
            Action::Select(by) => self.selected = wrapped(self.selected, by, self.lanes.len()),
            Action::View => self.shows_absolute ^= true,
            Action::Pace => self.runs_by_steps ^= true,
            Action::Lanes(by) => self.add_or_remove(by),
            Action::Strategy(_) | Action::Distance(_) => {
                self.lanes[self.selected].apply(action);
                self.notice = self.lanes[self.selected].notice();
            }
            Action::Block(_) | Action::Direction => {
                self.lanes.iter_mut().for_each(|lane| lane.apply(action));
                self.notice = self.lanes[0].notice();
                self.playback.seek(0);
            }
            _ => self.playback.update(action),
        }
        self.fit_playback();
        let has_changed = self.plans() != plans || self.has_server() != had_server;
        if has_changed {
            self.benchmark.clear();
        }
        if has_changed || matches!(action, Action::Block(_)) {
            self.measure_again();
        }
        None
    }

    fn introduction(&self) -> &'static str {
        if self.has_server() { WITH_SERVER } else { INTRODUCTION }
    }

    /// The maps are measured only while no other job runs, so that they cancel none.
    fn next_task(&mut self, progress: &Arc<Progress>, is_idle: bool) -> Option<Task> {
        if self.has_server() {
            return self
                .lanes
                .iter_mut()
                .find(|lane| lane.awaits_capture())?
                .capture_task(progress);
        }
        let plans = self.plans();
        let maps = plans.iter().map(|&plan| (plan, Detail::Lookups)).collect();
        let spec = CacheSpec { plans: maps, index: self.lanes[0].index() };
        if is_idle
            && self.lanes[0].trace().is_some()
            && let Some(task) = self.maps.next_task(progress, spec)
        {
            return Some(task);
        }
        // The benchmark waits for the maps, which take a moment.
        self.maps.job.running().is_none().then_some(())?;
        self.benchmark.next_task(progress, |method| {
            (plans, Method { measures_waits: false, ..method }, Design::Other)
        })
    }

    /// Only the finished maps are shown, so that no lane changes its length during the race.
    fn receive(&mut self, event: JobEvent) {
        if let Some(lane) = self.lanes.iter_mut().find(|lane| lane.is_capturing()) {
            lane.receive_capture(event);
            self.fit_playback();
        } else if self.maps.job.running().is_none() {
            self.benchmark.receive(event);
        } else if !matches!(event, JobEvent::Update(_)) {
            self.maps.receive(event);
            self.lanes.iter_mut().for_each(|lane| lane.show_maps(self.maps.maps.clone()));
        }
    }

    fn is_busy(&self) -> bool {
        self.lanes.iter().any(PageScreen::awaits_capture)
    }

    fn count_steps(&mut self) {
        self.runs_by_steps = true;
    }

    fn is_animating(&self) -> bool {
        self.playback.is_playing() || self.benchmark.is_animating()
    }

    fn tick(&mut self, elapsed: Duration) {
        self.playback.tick(elapsed);
    }

    fn playback(&self) -> Option<&Playback> {
        Some(&self.playback)
    }

    fn stop_at(&mut self, step: usize) -> Option<&mut Playback> {
        (self.notice, self.describes_benchmark) = (None, false);
        Some(self.playback.stop_at(step))
    }

    fn click(&mut self, target: Target) -> Option<Request> {
        if let Target::Nth(lane) = target {
            self.selected = lane.min(self.lanes.len() - 1);
        }
        None
    }

    fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        self.lanes.iter_mut().try_for_each(|lane| lane.go_to_block(block))?;
        self.stop_at(0);
        self.measure_again();
        self.fit_playback();
        Ok(())
    }

    fn figure(&self, name: &str, lane: usize) -> Option<Value> {
        // Until a race is timed, `verdict` is that on the lane's item, as on Page.
        let is_of_page = !["ns", "ahead"].contains(&name)
            && (name != "verdict" || !self.benchmark.was_asked_for());
        let of_page = self.lanes.get(lane)?.figure(name, 0).filter(|_| is_of_page);
        of_page.or_else(|| figure::read(FIGURES, name, &self.benchmark, lane))
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        self.lanes[0].inexact_reasons()
    }
}
