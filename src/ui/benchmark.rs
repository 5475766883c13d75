//! A timed experiment that a screen runs and watches: its table, its placement and its state.

use std::sync::Arc;

use ratatui::text::{Line, Span};

use crate::bench::comparison::Comparison;
use crate::bench::seq::{DEFAULT_TIME_LIMIT, Design, Method, Results};
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::{JobEvent, RunSpec, SeqBenchSpec, Summary, Task, Update};
use crate::scan::ScanInput;
use crate::scan::seq::Plan;
use crate::source::Placement;
use crate::source::table::Table;
use crate::text::{counted, size};
use crate::ui::widgets::theme;
use crate::ui::{Action, JobState, Setup, Tab};
use crate::warning::Warning;

pub struct Benchmark {
    pub input: Arc<ScanInput>,
    large: Table,
    huge_pages: bool,
    /// Whether the benchmark runs on `large`, and not on the table in view.
    pub is_generated: bool,
    pub placement: Placement,
    job: JobState,
    pub results: Option<Results>,
    pub warnings: Vec<Warning>,
    /// The candidate that has just had a turn.
    turn: Option<usize>,
    /// For each candidate, the pages and the seconds of all its turns.
    tallies: Vec<(usize, f64)>,
}

impl Benchmark {
    pub fn new(input: &Arc<ScanInput>, setup: &Setup, tab: Tab) -> Self {
        let (saved, own) = (setup.saved_benchmark(tab), input.context.source.relation.placement());
        let is_generated = saved.map_or(tab == Tab::Bench, |saved| saved.generated.is_some());
        let mut benchmark = Self {
            placement: saved.map_or(own, |saved| saved.method.placements[0]),
            input: Arc::clone(input),
            large: setup.large,
            huge_pages: setup.huge_pages,
            is_generated,
            job: JobState::Idle,
            results: None,
            warnings: Vec::new(),
            turn: None,
            tallies: Vec::new(),
        };
        if saved.is_none() {
            benchmark.keep_placement_possible();
        }
        if saved.is_some() {
            benchmark.restart();
        }
        benchmark
    }

    /// Replaces the file placement for a generated table, which has no file.
    fn keep_placement_possible(&mut self) {
        if self.is_generated && self.placement == Placement::File {
            self.placement = Placement::InOrder;
        }
    }

    /// Stops any run, and forgets what it found.
    pub fn clear(&mut self) {
        std::mem::replace(&mut self.job, JobState::Idle).cancel();
        (self.results, self.turn) = (None, None);
        self.warnings.clear();
        self.tallies.clear();
    }

    fn restart(&mut self) {
        self.clear();
        self.job = JobState::Due;
    }

    /// Returns whether the action was one that controls a benchmark.
    pub fn update(&mut self, action: Action) -> bool {
        match action {
            Action::Stop => {
                self.job.cancel();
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

    /// The job to start, if one is due. A cancelled benchmark stays stopped, and keeps its results.
    pub fn next_task(
        &mut self,
        progress: &Arc<Progress>,
        task: impl FnOnce(Method) -> (Vec<Plan>, Method, Design),
    ) -> Option<Task> {
        if !self.job.start_once(progress) {
            return None;
        }
        let (plans, method, design) = task(Method {
            huge_pages: self.huge_pages,
            time_limit: Some(DEFAULT_TIME_LIMIT),
            ..Method::with_defaults(self.placement)
        });
        self.tallies = vec![(0, 0.0); plans.len() + 2];
        let generated = self.is_generated.then_some(self.large);
        let spec = SeqBenchSpec { plans, method, design, generated, experiment: None };
        Some(Task::Run(RunSpec::SeqBench(spec)))
    }

    pub fn receive(&mut self, event: JobEvent) {
        let summary = match self.job.receive(event) {
            Some(Update::Warnings(warnings)) => return self.warnings = warnings,
            Some(Update::Turn { candidate, pages, seconds }) => {
                let tally = &mut self.tallies[candidate];
                return (self.turn, *tally) =
                    (Some(candidate), (tally.0 + pages, tally.1 + seconds));
            }
            Some(Update::Partial(summary)) => Some(*summary),
            _ => self.job.summary().cloned(),
        };
        self.results = summary.and_then(Summary::try_as_seq_bench).or(self.results.take());
    }

    pub fn is_animating(&self) -> bool {
        self.job.is_due_or_running()
    }

    pub fn was_asked_for(&self) -> bool {
        !matches!(self.job, JobState::Idle)
    }

    /// Whether there are no times, none are to come, and nothing went wrong.
    pub fn lacks_times(&self) -> bool {
        match &self.job {
            JobState::Failed(failure) => failure.is_not_available,
            job => matches!(job, JobState::Idle),
        }
    }

    pub fn failure(&self) -> Option<Line<'static>> {
        let JobState::Failed(error) = &self.job else { return None };
        if error.is_not_available {
            return Some(error.line("", Redaction::Off));
        }
        let text = format!("It could not run: {}. p and t offer other ways.", cause(&error.cause));
        Some(Line::styled(text, theme::BAD))
    }

    fn pages(&self) -> u64 {
        if self.is_generated {
            self.large.pages()
        } else {
            self.input.context.source.whole_pages() as u64
        }
    }

    pub fn comparison(&self) -> Option<&Comparison> {
        Some(self.results.as_ref()?.measured().next()?.1)
    }

    pub fn turn(&self) -> Option<usize> {
        self.job.running().and(self.turn)
    }

    /// The seconds that the whole table would take, going by this candidate's turns so far.
    pub fn pace(&self, candidate: usize) -> Option<f64> {
        let &(pages, seconds) = self.tallies.get(candidate).filter(|(pages, _)| *pages > 0)?;
        Some(seconds / pages as f64 * self.pages() as f64)
    }

    /// How much of the run is done, from 0 to 1.
    pub fn share_done(&self) -> f64 {
        self.job.running().map_or(1.0, |progress| {
            (progress.done() as f64 / progress.total().max(1) as f64).min(1.0)
        })
    }

    /// What the benchmark runs on, as in `generated large, 211 MiB, in-order`.
    pub fn ground(&self) -> String {
        let (name, bytes) = match self.is_generated {
            true => ("generated large", self.large.bytes()),
            false => (
                "this table",
                self.pages() * self.input.context.source.relation.geometry().page_size() as u64,
            ),
        };
        format!("{name}, {}, {}", size(bytes), self.placement.name())
    }

    /// The first warning, to follow a sentence about the figures.
    pub fn caution(&self) -> Span<'static> {
        let warning = self.warnings.first().map(|warning| &warning.cause);
        let remedy = if self.is_generated { "" } else { " t tries a large table." };
        Span::styled(
            warning.map_or(String::new(), |warning| format!(" Note: {warning}.{remedy}")),
            theme::WAITING,
        )
    }

    /// The run's progress, as in `▶ 40% · 3 rounds`.
    pub fn status(&self) -> Line<'static> {
        let rounds = counted(self.results.as_ref().map_or(0, Results::rounds) as u64, "round");
        let text = match (&self.job, self.job.running()) {
            (JobState::Idle, _) => "not started".into(),
            (_, Some(progress)) if progress.total() > 0 => {
                format!("▶ {}% · {rounds}", (self.share_done() * 99.0) as u32)
            }
            (JobState::Due, _) | (_, Some(_)) => "▶ laying the pages out".into(),
            (JobState::Running(_), None) => format!("stopped after {rounds}"),
            (JobState::Done(_), _) => format!("{rounds}, interleaved"),
            (JobState::Failed(_), _) => "not run".into(),
        };
        Span::styled(text, theme::STRONG).into()
    }
}

/// A message without its remedy, which follows a semicolon and is meant for the command line.
fn cause(message: &str) -> &str {
    message.split(';').next().unwrap_or(message)
}
