//! Driving the screens with no terminal, on a virtual clock and a seeded schedule.

use std::time::Duration;

use crossterm::event::KeyCode::{self, *};
use pgscanviz::bench::bitmap::USUAL_ROWS;
use pgscanviz::bench::per_tuple::PerTuple;
use pgscanviz::bench::seq::message;
use pgscanviz::machine::cpu::CacheLine;
use pgscanviz::machine::lanes::Kernel;
use pgscanviz::scan::bitmap::{Variant, WorkMem};
use pgscanviz::scan::seq::parallel::Report;
use pgscanviz::scan::seq::{Plan, STRATEGIES};
use pgscanviz::scan::{Outcome, Scene, Subject};
use pgscanviz::source::table;
use pgscanviz::trace::recorder::RecordedRun;
use pgscanviz::ui::{Ground, Job, Lineup, News, Overlay, Screen, Setup, Task, Ui};
use pgscanviz::work::{Runner, perform};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;

use crate::bench::invented;
use crate::bitmap_bench::{self, usual_grid};
use crate::bitmap_runs::scheduled;
use crate::parallel::scheduled_claims;
use crate::support::{query, sample, strategy};

pub struct Driver(pub Ui);

pub fn setup(screen: Screen) -> Setup {
    Setup {
        screen,
        plans: STRATEGIES.iter().map(Plan::from).collect(),
        strategy: strategy("reverse"),
        racers: ["forward", "reverse", "simd"].map(strategy).into(),
        scan: None,
        bitmap: Lineup {
            ground: Ground::Own,
            work_mem: WorkMem::USUAL,
            sides: vec![scheduled(Variant::Pg16, 4, 8, 1)],
        },
        grid: Ok(usual_grid("tables", USUAL_ROWS)),
        cores: Some(2),
        large: table::Table::large(5_000_000),
        huge_pages: true,
        catalog: None,
        example: None,
        saved: Default::default(),
    }
}

pub fn text_of(buffer: &Buffer) -> String {
    let rows = buffer.content.chunks(buffer.area.width.into());
    rows.map(|row| String::from_iter(row.iter().map(Cell::symbol)).trim_end().to_owned() + "\n")
        .collect()
}

/// Makes up whatever would have to be timed.
pub struct Invented;

impl Runner for Invented {
    fn run(&self, job: &Job, tell: &mut dyn FnMut(News)) {
        let Scene { subject, query } = &*job.scene;
        let news = match job.task.clone() {
            Task::TimeStrategies(_) => {
                let nanoseconds = (0..STRATEGIES.len()).map(|n| (12.0 - n as f64, 0.1)).collect();
                vec![News::Timings(Ok(PerTuple {
                    nanoseconds,
                    bytes: subject.source.relation.bytes(),
                    placement: subject.source.relation.placement(),
                    is_debug_build: false,
                }))]
            }
            Task::Grid(grid) => vec![News::GridEnded(Ok(bitmap_bench::invented(&grid)))],
            Task::RunChunks { workers, generated, .. } => {
                let pages =
                    generated.map_or(subject.source.relation.pages(), |t| t.pages() as usize);
                let (outcome, elapsed) = (Outcome::new(query), Duration::from_millis(2));
                let report = Report { outcome, elapsed, shares: Vec::new() };
                let ended = News::ChunksEnded(Ok(RecordedRun { report, dropped: 0 }));
                vec![News::Claims(scheduled_claims(pages, workers + 1, 1)), ended]
            }
            Task::Experiment { plans, method, .. } => {
                let policies = method.policies.unwrap_or(message::POLICIES.into());
                vec![News::ExperimentEnded(Ok(Box::new(invented(plans.len(), &policies, 1))))]
            }
            _ => return perform(job, tell),
        };
        news.into_iter().for_each(tell);
    }
}

impl Driver {
    pub fn of(scene: Scene) -> Self {
        let mut driver = Self(Ui::new(scene, &setup(Screen::Page)));
        driver.run_jobs();
        driver
    }

    pub fn new(subject: Subject, select: &str, filter: &str) -> Self {
        // So that the steps are the same on every CPU.
        let (kernel, cache_line) = (Kernel::Portable, CacheLine::Usual);
        Self::of(Scene {
            query: query(&subject, select, filter),
            subject: Subject { kernel, cache_line, ..subject },
        })
    }

    pub fn sample(name: &str, filter: &str) -> Self {
        Self::new(sample(name), "count(*), sum(a)", filter)
    }

    pub fn run_jobs(&mut self) {
        let Some(job) = self.0.next_job() else { return };
        Invented.run(&job, &mut |news| self.0.receive(job.id, news));
    }

    pub fn press(&mut self, key: KeyCode, times: usize) -> &mut Self {
        for _ in 0..times {
            self.0.press(key.into());
            self.run_jobs();
        }
        self
    }

    pub fn type_in(&mut self, text: &str) -> &mut Self {
        text.chars()
            .fold(self, |driver, c| driver.press(if c == '\n' { Enter } else { Char(c) }, 1))
    }

    pub fn picture(&self, width: u16, height: u16) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.0.render(&mut buffer, &Overlay::default());
        text_of(&buffer)
    }

    pub fn small(&self) -> String {
        self.picture(80, 24)
    }

    #[track_caller]
    pub fn shows(&mut self, words: &str) -> &mut Self {
        let text = self.small().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(words), "{words:?} is not in\n{}", self.small());
        self
    }
}
