//! The Bench screen: the experiment of Freund's message, filling in as its rounds end.

mod loads;
mod message;
mod strategies;

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;

use super::canvas::Canvas;
use super::chrome::Captions;
use super::keys::Action;
use super::panel::{Density, draw_wrapped};
use super::trial::Trial;
use super::{Scene, Screen, Setup, Task};
use crate::bench::latency::DISTURBANCE;
use crate::bench::seq::{Design, Method, Results, SiteResults, prose};
use crate::bench::stats::Difference;
use crate::progress::Progress;
use crate::scan::seq::Plan;

/// Which panel a small terminal shows. A large one shows all.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Panel {
    Message,
    Strategies,
    Loads,
}

pub(super) struct BenchScreen {
    plans: Vec<Plan>,
    pub trial: Trial,
    may_quote: bool,
    panel: Panel,
    /// Counts round the sites that exist here.
    site: isize,
}

impl BenchScreen {
    pub fn new(scene: Arc<Scene>, setup: &Setup) -> Self {
        let saved = setup.saved.trial.as_ref().filter(|saved| saved.screen == Screen::Bench);
        Self {
            plans: saved.map_or(&setup.plans, |saved| &saved.plans).clone(),
            trial: Trial::new(scene, setup, Screen::Bench),
            may_quote: saved.is_none_or(|saved| saved.is_the_messages),
            panel: Panel::Message,
            site: 0,
        }
    }

    /// The quoted figures mean nothing beside another table's, or another query's.
    fn is_the_messages(&self) -> bool {
        self.trial.is_generated && self.may_quote
    }

    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        let is_message = self.is_the_messages();
        self.trial.start_if_due(progress, |method| match is_message {
            true => (self.plans.clone(), Method { policies: None, ..method }, Design::Message),
            false => (self.plans.clone(), method, Design::Other),
        })
    }

    pub fn update(&mut self, action: Action) {
        match action {
            Action::View => {
                self.panel = match self.panel() {
                    Panel::Message => Panel::Strategies,
                    Panel::Strategies => Panel::Loads,
                    Panel::Loads => Panel::Message,
                }
            }
            Action::Select(by) => self.site += by,
            _ => drop(self.trial.update(action)),
        }
    }

    fn panel(&self) -> Panel {
        if self.panel == Panel::Message && !self.is_the_messages() {
            Panel::Strategies
        } else {
            self.panel
        }
    }

    fn site(&self) -> Option<&SiteResults> {
        let sites = self.trial.results.iter().flat_map(|results| &results.sites);
        let sites: Vec<_> = sites.filter(|results| results.site.layout.is_ok()).collect();
        sites.get(self.site.checked_rem_euclid(sites.len().cast_signed())? as usize).copied()
    }

    pub fn render(&self, area: Rect, canvas: &mut Canvas) -> Captions {
        match (canvas.density(area), self.panel()) {
            (Density::Roomy, _) => self.render_all(area, canvas),
            (density, Panel::Message) => message::render(self, density, area, canvas),
            (density, Panel::Strategies) => strategies::render(self, density, area, canvas),
            (density, Panel::Loads) => loads::render(self, density, area, canvas),
        }
        let mut status = self.trial.status();
        status.push_span(format!(" · {}", self.trial.ground()));
        let name = self.trial.is_generated.then(|| "large".into());
        let context = if self.is_the_messages() { "Freund's experiment" } else { "all strategies" };
        Captions { name, context: context.into(), sentence: self.sentence(), status }
    }

    fn render_all(&self, area: Rect, canvas: &mut Canvas) {
        let density = Density::Roomy;
        let rows = density.height(self.plans.len() + 3);
        let [top, middle] = Layout::vertical([Length(rows), Fill(1)]).areas(area);
        strategies::render(self, density, top, canvas);
        let [left, right] = Layout::horizontal([Length(76), Fill(1)]).areas(middle);
        let [upper, lower] = Layout::vertical([Length(rows + 1), Fill(1)]).areas(right);
        loads::render(self, density, upper, canvas);
        if self.is_the_messages() {
            message::render(self, density, left, canvas);
        } else {
            let note =
                "The quoted figures are for the message's own table. Press t to run on that.";
            draw_wrapped(note, density.frame(left, canvas, message::TITLE, ""), canvas);
        }
        let doubts = self.trial.doubts.iter().map(|doubt| canvas.discretion.doubt(doubt));
        let notes: Vec<Line> =
            doubts.chain([prose::LEFT_OUT, DISTURBANCE].map(Line::raw)).collect();
        draw_wrapped(notes, density.frame(lower, canvas, "Reading these figures", ""), canvas);
    }

    fn sentence(&self) -> Line<'static> {
        if let Some(failure) = self.trial.failure() {
            return failure;
        }
        let total = self.site().and_then(|site| site.total.as_ref());
        let reverse = self.plans.iter().position(|plan| plan.strategy.name == "reverse");
        let timing = total.zip(reverse).map(|(total, reverse)| &total.timings[reverse]);
        let (Some(timing), false) = (timing, self.trial.is_animating()) else {
            return match self.trial.results.as_ref().map_or(0, Results::rounds) {
                _ if !self.trial.is_animating() => "It was stopped before a round had ended. r runs it again.",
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
        let placement = self.trial.placement.name();
        let finding = format!("With placement {placement}, reverse (andres) {finding}.");
        Line::from_iter([finding.into(), self.trial.caution()])
    }
}
