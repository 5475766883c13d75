//! The Bench screen: the experiment of Freund's message, filling in as its rounds end.

mod loads;
mod quoted;
mod strategies;

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect};

use crate::bench::latency::DISTURBANCE;
use crate::bench::seq::{Design, Method, Results, SiteResults, prose};
use crate::bench::stats::Difference;
use crate::progress::Progress;
use crate::run::{JobEvent, Task};
use crate::scan::ScanInput;
use crate::scan::seq::Plan;
use crate::ui::benchmark::Benchmark;
use crate::ui::screen::inexact_reasons;
use crate::ui::widgets::{Canvas, Density, draw_wrapped, theme};
use crate::ui::{Action, Request, Screen, ScreenText, Setup, Tab};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    In 2022 Andres Freund timed three queries on a table of 50 million rows, with four versions \
    (branches) of PostgreSQL's scan, and with memory near to the CPU, far from it, or spread out. \
    This reruns that here. A ratio below 1 is faster than head. Miss % is the share of loads that \
    the CPU's last cache could not serve. `pgscanviz bench seq` prints the whole report.";

/// Which panel a small terminal shows. A large one shows all.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pane {
    Quoted,
    Strategies,
    Loads,
}

pub(super) struct BenchScreen {
    plans: Vec<Plan>,
    benchmark: Benchmark,
    may_quote: bool,
    pane: Pane,
    /// The selected memory site, as a position that wraps round those that exist here.
    site: isize,
}

impl BenchScreen {
    pub fn new(input: &Arc<ScanInput>, setup: &Setup) -> Self {
        let saved = setup.saved_benchmark(Tab::Bench);
        Self {
            plans: saved.map_or(&setup.plans, |saved| &saved.plans).clone(),
            benchmark: Benchmark::new(input, setup, Tab::Bench),
            may_quote: saved.is_none_or(|saved| saved.design == Design::Original),
            pane: Pane::Quoted,
            site: 0,
        }
    }

    /// Whether the run is Freund's own experiment, and so can stand beside his figures.
    fn is_original(&self) -> bool {
        self.benchmark.is_generated && self.may_quote
    }

    fn pane(&self) -> Pane {
        if self.pane == Pane::Quoted && !self.is_original() { Pane::Strategies } else { self.pane }
    }

    fn site(&self) -> Option<&SiteResults> {
        let sites = self.benchmark.results.iter().flat_map(|results| &results.sites);
        let sites: Vec<_> = sites.filter(|results| results.site.layout.is_ok()).collect();
        sites.get(self.site.checked_rem_euclid(sites.len().cast_signed())? as usize).copied()
    }

    fn render_all(&self, area: Rect, canvas: &mut Canvas) {
        let density = Density::Roomy;
        let rows = density.height(self.plans.len() + 3);
        let [top, middle] = Layout::vertical([Length(rows), Fill(1)]).areas(area);
        strategies::render(self, top, canvas);
        let [left, right] = Layout::horizontal([Length(76), Fill(1)]).areas(middle);
        let [upper, lower] = Layout::vertical([Length(rows + 1), Fill(1)]).areas(right);
        loads::render(self, upper, canvas);
        if self.is_original() {
            quoted::render(self, left, canvas);
        } else {
            let note =
                "The quoted figures are for the message's own table. Press t to run on that.";
            draw_wrapped(note, canvas.frame(left, quoted::TITLE, ""), canvas);
        }
        let mut notes = theme::warnings(&self.benchmark.warnings, canvas.redaction);
        notes.extend([prose::LEFT_OUT, DISTURBANCE].map(Line::raw));
        draw_wrapped(notes, canvas.frame(lower, "Reading these figures", ""), canvas);
    }

    fn sentence(&self) -> Line<'static> {
        if let Some(failure) = self.benchmark.failure() {
            return failure;
        }
        let total = self.site().and_then(|site| site.total.as_ref());
        let reverse = self.plans.iter().position(|plan| plan.strategy.name == "reverse");
        let timing = total.zip(reverse).map(|(total, reverse)| &total.timings[reverse]);
        let (Some(timing), false) = (timing, self.benchmark.is_animating()) else {
            return match self.benchmark.results.as_ref().map_or(0, Results::rounds) {
                _ if !self.benchmark.is_animating() => "It was stopped before a round had ended. r runs it again.",
                0 => "Every strategy now runs on this machine, in turns on one CPU. The first figures \
                      come after a warm-up; all take under a minute.",
                _ => "The figures are medians, and settle as rounds are added. A server's executor and \
                      locks are left out, so gains here exceed the quoted ones.",
            }
            .into();
        };
        let finding = match timing.difference {
            Some(Difference::None) => "makes no difference beyond the noise".into(),
            Some(_) => format!("takes {:.0}% of forward's time", timing.to_first.value * 100.0),
            None => "has run too few rounds to judge".into(),
        };
        let placement = self.benchmark.placement.name();
        let finding = format!("With placement {placement}, reverse (andres) {finding}.");
        Line::from_iter([finding.into(), self.benchmark.caution()])
    }
}

impl Screen for BenchScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        match self.pane() {
            _ if canvas.density == Density::Roomy => self.render_all(area, canvas),
            Pane::Quoted => quoted::render(self, area, canvas),
            Pane::Strategies => strategies::render(self, area, canvas),
            Pane::Loads => loads::render(self, area, canvas),
        }
        let mut status = self.benchmark.status();
        status.push_span(format!(" · {}", self.benchmark.ground()));
        let name = self.benchmark.is_generated.then(|| "large".into());
        let context = if self.is_original() { "Freund's experiment" } else { "all strategies" };
        ScreenText { name, context: context.into(), sentence: self.sentence(), status }
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        match action {
            Action::View => {
                self.pane = match self.pane() {
                    Pane::Quoted => Pane::Strategies,
                    Pane::Strategies => Pane::Loads,
                    Pane::Loads => Pane::Quoted,
                }
            }
            Action::Select(by) => self.site += by,
            _ => drop(self.benchmark.update(action)),
        }
        None
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    fn next_task(&mut self, progress: &Arc<Progress>, _: bool) -> Option<Task> {
        let is_original = self.is_original();
        self.benchmark.next_task(progress, |method| match is_original {
            true => (self.plans.clone(), Method { policies: None, ..method }, Design::Original),
            false => (self.plans.clone(), method, Design::Other),
        })
    }

    fn receive(&mut self, event: JobEvent) {
        self.benchmark.receive(event);
    }

    fn is_animating(&self) -> bool {
        self.benchmark.is_animating()
    }

    fn scroll_action(&self, by: isize) -> Action {
        Action::Select(by)
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        if self.benchmark.is_generated {
            Vec::new()
        } else {
            inexact_reasons(&self.benchmark.input, None)
        }
    }
}
