//! A timed experiment that a screen runs and watches: its table, its placement and its state.

use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::job::Phase;
use super::keys::Action;
use super::{News, Scene, Setup, Task, theme};
use crate::bench::seq::{DEFAULT_TIME_LIMIT, Design, Method, Results, Update};
use crate::progress::Progress;
use crate::scan::seq::Plan;
use crate::source::Placement;
use crate::source::table::Table;
use crate::text::{counted, size};

pub(super) struct Trial {
    scene: Arc<Scene>,
    large: Table,
    huge_pages: bool,
    /// Whether it runs on `large`, and not on the scene's table.
    pub is_generated: bool,
    pub placement: Placement,
    /// `None` until a run is asked for.
    phase: Option<Phase<()>>,
    pub results: Option<Results>,
    pub doubts: Vec<String>,
    /// Whose turn it is.
    turn: Option<usize>,
    /// By contestant, the seconds of its latest turn.
    pub laps: Vec<Option<f64>>,
}

impl Trial {
    pub fn new(scene: Arc<Scene>, setup: &Setup, is_generated: bool) -> Self {
        let mut trial = Self {
            placement: scene.subject.source.relation.placement(),
            scene,
            large: setup.large,
            huge_pages: setup.huge_pages,
            is_generated,
            phase: None,
            results: None,
            doubts: Vec::new(),
            turn: None,
            laps: Vec::new(),
        };
        trial.keep_placement_possible();
        trial
    }

    /// A generated table has no file.
    fn keep_placement_possible(&mut self) {
        if self.is_generated && self.placement == Placement::File {
            self.placement = Placement::InOrder;
        }
    }

    /// Stops any run, and forgets what it found.
    pub fn clear(&mut self) {
        self.phase.take().iter_mut().for_each(Phase::reset);
        (self.results, self.turn) = (None, None);
        self.doubts.clear();
        self.laps.clear();
    }

    pub fn restart(&mut self) {
        self.clear();
        self.phase = Some(Phase::Due);
    }

    /// Returns whether the action was one for a trial.
    pub fn update(&mut self, action: Action) -> bool {
        match action {
            Action::Stop => {
                self.running().inspect(|progress| progress.cancel());
                return true;
            }
            Action::RunAgain => {}
            Action::Table => self.is_generated ^= true,
            Action::Placement => {
                self.placement = match self.placement {
                    Placement::File => Placement::InOrder,
                    Placement::InOrder => Placement::Shuffled,
                    Placement::Shuffled => Placement::File,
                }
            }
            _ => return false,
        }
        self.keep_placement_possible();
        self.restart();
        true
    }

    /// Unlike other jobs, one that was cancelled stays stopped, and keeps what it has found.
    pub fn start_if_due(
        &mut self,
        progress: &Arc<Progress>,
        task: impl FnOnce(Method) -> (Vec<Plan>, Method, Design),
    ) -> Option<Task> {
        self.phase.as_mut().filter(|phase| matches!(phase, Phase::Due))?.start(progress);
        let (plans, method, design) = task(Method {
            huge_pages: self.huge_pages,
            time_limit: Some(DEFAULT_TIME_LIMIT),
            ..Method::usual(self.placement)
        });
        self.laps = vec![None; plans.len() + 2];
        let generated = self.is_generated.then_some(self.large);
        Some(Task::Experiment { plans, method, design, generated })
    }

    pub fn receive(&mut self, news: News) {
        match news {
            News::Doubts(doubts) => self.doubts = doubts,
            News::Measured(Update::TurnBegan(contestant)) => self.turn = Some(contestant),
            News::Measured(Update::TurnEnded(contestant, seconds)) => {
                self.laps[contestant] = Some(seconds)
            }
            News::Measured(Update::SoFar(results)) => self.results = Some(*results),
            News::ExperimentEnded(ended) => {
                self.phase = Some(Phase::of(ended.map(|results| {
                    self.doubts.extend(results.warnings());
                    self.results = Some(*results);
                })));
            }
            _ => {}
        }
    }

    pub fn running(&self) -> Option<&Progress> {
        self.phase.as_ref()?.running()
    }

    pub fn is_animating(&self) -> bool {
        matches!(self.phase, Some(Phase::Due)) || self.running().is_some()
    }

    pub fn was_asked_for(&self) -> bool {
        self.phase.is_some()
    }

    pub fn failure(&self) -> Option<Line<'static>> {
        let Some(Phase::Failed(error)) = &self.phase else { return None };
        let text = format!("It could not run: {}. p and t offer other ways.", cause(error));
        Some(Line::styled(text, theme::BAD))
    }

    fn pages(&self) -> u64 {
        if self.is_generated {
            self.large.pages()
        } else {
            self.scene.subject.source.relation.pages() as u64
        }
    }

    /// Whose turn it is, and how far through the table it has come, from 0 to 1.
    pub fn turn(&self) -> Option<(usize, f64)> {
        let pages = self.pages().max(1);
        Some((self.turn?, (self.running()?.done() % pages) as f64 / pages as f64))
    }

    /// As in `generated large, 211 MiB, in-order`.
    pub fn ground(&self) -> String {
        let (name, bytes) = match self.is_generated {
            true => ("generated large", self.large.bytes()),
            false => ("this table", self.scene.subject.source.relation.bytes()),
        };
        format!("{name}, {}, {}", size(bytes), self.placement.name())
    }

    /// The first reason to doubt the figures, to follow a sentence about them.
    pub fn caution(&self) -> Span<'static> {
        let doubt = self.doubts.first().map(|doubt| cause(doubt));
        let remedy = if self.is_generated { "" } else { " t tries a large table." };
        Span::styled(
            doubt.map_or(String::new(), |doubt| format!(" Note: {doubt}.{remedy}")),
            theme::WAITING,
        )
    }

    /// As in `▶ 40% · 3 rounds`.
    pub fn status(&self) -> Line<'static> {
        let rounds = counted(self.results.as_ref().map_or(0, Results::rounds) as u64, "round");
        let text = match (&self.phase, self.running()) {
            (None, _) => return Line::default(),
            (_, Some(progress)) if progress.total() > 0 => {
                format!("▶ {}% · {rounds}", (progress.done() * 100 / progress.total()).min(99))
            }
            (Some(Phase::Due), _) | (_, Some(_)) => "▶ laying the pages out".into(),
            (Some(Phase::Running(_)), None) => format!("stopped after {rounds}"),
            (Some(Phase::Ended(())), _) => format!("{rounds}, interleaved"),
            (Some(Phase::Failed(_)), _) => "not run".into(),
        };
        Span::styled(text, theme::STRONG).into()
    }
}

/// A message without its remedy, which follows a semicolon and is meant for the command line.
fn cause(message: &str) -> &str {
    message.split(';').next().unwrap_or(message)
}
