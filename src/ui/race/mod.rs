//! The Race screen: two to four strategies on the same page in lockstep, and on the whole table at
//! full speed.

mod bars;
mod figures;
mod lane;

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

pub(super) use self::figures::FIGURES;
use crate::bench::seq::{Design, Method};
use crate::heap::BlockNumber;
use crate::progress::Progress;
use crate::run::{JobEvent, Task};
use crate::scan::seq::{Plan, STRATEGIES};
use crate::ui::benchmark::Benchmark;
use crate::ui::page::{PageScreen, sentence};
use crate::ui::widgets::{Canvas, Density, Playback, Target, theme, wrapped};
use crate::ui::{Action, LANES, Request, Screen, ScreenText, Setup, Tab, Value, figure};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    Each lane is one strategy on the same page. Its plot shows where in the page each read fell, \
    from its start at the bottom to its end at the top: cyan for the scan, green for the query. \
    CPUs follow a rising line best. The bars below are real times, with no tracing.";

const STEPS_PER_SECOND: u32 = 50;

pub(super) struct RaceScreen {
    /// A Page screen for each lane, all on the same block. The first is the baseline.
    lanes: Vec<PageScreen>,
    selected: usize,
    playback: Playback,
    benchmark: Benchmark,
    /// Whether the sentence is about the full-speed run, which the user turned to last.
    describes_benchmark: bool,
    notice: Option<Line<'static>>,
}

impl RaceScreen {
    pub fn new(setup: &Setup, page: &PageScreen) -> Self {
        let mut screen = Self {
            lanes: setup.lanes.iter().map(|&strategy| page.with_strategy(strategy)).collect(),
            selected: 0,
            playback: Playback::new(STEPS_PER_SECOND),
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

    fn fit_playback(&mut self) {
        self.playback.set_last(self.lanes.iter().map(PageScreen::steps).max().unwrap_or(0));
    }

    fn add_or_remove(&mut self, by: isize) {
        let is_absent = |name| self.lanes.iter().all(|lane| lane.plan().strategy.name != name);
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
        let (density, step) = (canvas.density, self.playback.step());
        let views: Vec<_> = self.lanes.iter().filter_map(|lane| lane.view(step, canvas)).collect();
        let Some(selected) = views.get(self.selected) else {
            return self.lanes[0].render(area, canvas);
        };
        let [top, bottom] =
            Layout::vertical([Fill(1), Length(bars::height(self.lanes.len(), density))])
                .areas(area);
        let spacing = u16::from(density == Density::Compact);
        let areas = Layout::horizontal(vec![Fill(1); views.len()]).spacing(spacing).split(top);
        for (number, (view, &area)) in views.iter().zip(areas.iter()).enumerate() {
            lane::render(view, number == self.selected, area, canvas);
            canvas.target(area, Target::Nth(number));
        }
        canvas.timeline = self.playback.timeline(String::new());
        let plans = self.plans();
        bars::render(&self.benchmark, &plans, bottom, canvas);

        let sentence = match &self.notice {
            Some(notice) => notice.clone(),
            None if self.describes_benchmark => bars::sentence(&self.benchmark, &plans),
            None if step == 0 => Line::from_iter([
                Span::styled("Press space. ", theme::NOW),
                "Each plot is where in the same page a strategy reads, step by step, with the page's end at \
                 the top. Steps are not time: r measures that."
                    .into(),
            ]),
            None => {
                let name = Span::styled(format!("{}: ", selected.screen.plan().label()), theme::STRONG);
                Line::from_iter([name, sentence::happening(selected).into()])
            }
        };
        let mut status =
            Line::from(Span::styled(format!("{:<22} ", self.playback.status()), theme::STRONG));
        if self.benchmark.was_asked_for() {
            status.push_span("full speed: ");
            status.extend(self.benchmark.status().spans.into_iter().chain(["  ".into()]));
        }
        if plans.iter().any(|plan| plan.strategy.is_reconstruction) {
            status.push_span("* reconstructed ");
        }
        ScreenText { name: None, context: self.lanes[0].position(), sentence, status }
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        self.notice = None;
        self.describes_benchmark = self.benchmark.update(action);
        let plans = self.plans();
        match action {
            _ if self.describes_benchmark => self.playback.pause(),
            Action::Select(by) => self.selected = wrapped(self.selected, by, self.lanes.len()),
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
        if self.plans() != plans {
            self.benchmark.clear();
        }
        None
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    fn next_task(&mut self, progress: &Arc<Progress>, _: bool) -> Option<Task> {
        let plans = self.plans();
        self.benchmark.next_task(progress, |method| {
            (plans, Method { times_loads: false, ..method }, Design::Other)
        })
    }

    fn receive(&mut self, event: JobEvent) {
        self.benchmark.receive(event);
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
        self.fit_playback();
        Ok(())
    }

    fn figure(&self, name: &str, lane: usize) -> Option<Value> {
        let of_page = self.lanes.get(lane)?.figure(name, 0).filter(|_| name != "ns");
        of_page.or_else(|| figure::read(FIGURES, name, &self.benchmark, lane))
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        self.lanes[0].inexact_reasons()
    }
}
