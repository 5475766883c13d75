//! The Bench screen: every strategy timed on a whole table, as in Freund's message.

mod bars;
mod quoted;
mod strategies;
mod waits;

use std::sync::Arc;

use ratatui::prelude::{Line, Rect, Span};

use crate::bench::comparison::Comparison;
use crate::bench::seq::{Design, Method, Results, SiteResults};
use crate::progress::Progress;
use crate::run::{JobEvent, Task};
use crate::scan::ScanInput;
use crate::scan::seq::Plan;
use crate::ui::benchmark::Benchmark;
use crate::ui::screen::inexact_reasons;
use crate::ui::widgets::{Canvas, Headline, draw_wrapped, theme};
use crate::ui::{Action, Request, Screen, ScreenText, Setup, Tab};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    In 2022 Andres Freund timed three queries on a table of 50 million rows, with four versions \
    (branches) of PostgreSQL's scan, and with memory near to the CPU, far from it, or spread out. \
    This reruns that here, for every strategy. v puts his figures beside these, under his names \
    for the branches. `pgscanviz bench seq` prints the whole report.";

/// The panel in view.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pane {
    Bars,
    Quoted,
    Strategies,
    Waits,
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
            pane: Pane::Bars,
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

    /// The selected site's times for all queries together, once a round has ended.
    fn total(&self) -> Option<&Comparison> {
        self.site()?.total.as_ref()
    }

    /// Fills a panel that has no times: with the benchmark's failure, or else with `words`.
    fn say_why_empty(&self, words: &'static str, area: Rect, canvas: &mut Canvas) {
        if canvas.framing.shows_missing_times() || !self.benchmark.lacks_times() {
            draw_wrapped(self.benchmark.failure().unwrap_or(words.into()), area, canvas);
        }
    }

    fn sentence(&self) -> Line<'static> {
        if let Some(failure) = self.benchmark.failure() {
            return failure;
        }
        if !self.benchmark.was_asked_for() {
            let words = "It makes a large table in memory, and times every strategy on it for under a minute.";
            return Line::from_iter([Span::styled("Press r to start. ", theme::NOW), words.into()]);
        }
        let reverse = self.plans.iter().position(|plan| plan.strategy.name == "reverse");
        let timing = self.total().zip(reverse).map(|(total, reverse)| &total.timings[reverse]);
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
        let finding = timing.to_first.finding(&self.plans[0].label());
        let placement = self.benchmark.placement.name();
        let finding = format!("With placement {placement}, reverse {finding}.");
        Line::from_iter([finding.into(), self.benchmark.caution()])
    }
}

impl Screen for BenchScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        match self.pane() {
            Pane::Bars => bars::render(self, area, canvas),
            Pane::Quoted => quoted::render(self, area, canvas),
            Pane::Strategies => strategies::render(self, area, canvas),
            Pane::Waits => waits::render(self, area, canvas),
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
                    Pane::Bars => Pane::Quoted,
                    Pane::Quoted => Pane::Strategies,
                    Pane::Strategies => Pane::Waits,
                    Pane::Waits => Pane::Bars,
                }
            }
            Action::Select(by) => self.site += by,
            _ => drop(self.benchmark.update(action)),
        }
        None
    }

    /// The first strategy's time, and that of the fastest.
    fn headlines(&self) -> Vec<Headline> {
        let timings = self.total().map(|total| &total.timings);
        let times = || timings.into_iter().flatten().map(|timing| timing.seconds).zip(&self.plans);
        let fastest = times().min_by(|one, other| one.0.total_cmp(&other.0));
        let headline = |((seconds, plan), style): ((f64, &Plan), _)| {
            Headline::new(
                Some(format!("{:.1}", seconds * 1e3)),
                format!("ms {}", plan.label()),
                style,
            )
        };
        times().take(1).chain(fastest).zip([theme::MEMORY, theme::DONE]).map(headline).collect()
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
