//! Driving the screens with no terminal, on a virtual clock and a seeded schedule.

use std::time::Duration;

use crossterm::event::KeyCode::{self, *};
use pgscanviz::internals::bench::bitmap::{DEFAULT_ROWS, Grid};
use pgscanviz::internals::bench::per_tuple::PerTuple;
use pgscanviz::internals::bench::seq::freund;
use pgscanviz::internals::machine::cpu::CacheLine;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::run::{
    BitmapTable, Execution, Executor, Job, JobEvent, Producer, RunSpec, Summary, ThisMachine,
    Untimed, Update,
};
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::Variant;
use pgscanviz::internals::scan::seq::parallel::Report;
use pgscanviz::internals::scan::seq::{Plan, STRATEGIES};
use pgscanviz::internals::scan::{Outcome, ScanContext, ScanInput};
use pgscanviz::internals::source::table;
use pgscanviz::internals::trace_file::WithBundledMaps;
use pgscanviz::internals::ui::{BitmapSetup, Overlay, Setup, Tab, Ui};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;

use crate::bench::invented;
use crate::bitmap_bench::{self, default_grid};
use crate::bitmap_runs::scheduled;
use crate::parallel::{log_of, scheduled_claims};
use crate::support::{query, sample, strategy};

pub struct Driver(pub Ui);

pub fn setup(tab: Tab) -> Setup {
    Setup {
        tab,
        plans: STRATEGIES.iter().map(Plan::from).collect(),
        strategy: strategy("reverse"),
        page: None,
        welcomes: false,
        steppers: Vec::new(),
        lanes: ["forward", "reverse", "simd"].map(strategy).into(),
        scan: None,
        bitmap: BitmapSetup {
            table: BitmapTable::Own,
            work_mem: WorkMem::DEFAULT,
            sides: vec![scheduled(Variant::PG16, 4, 8, 1)],
        },
        grid: with_bytes(default_grid("tables", DEFAULT_ROWS)),
        cores: Some(2),
        large: table::Table::large(5_000_000),
        huge_pages: true,
        catalog: None,
        example: None,
        saved: Default::default(),
        earlier: None,
        compared_snapshot: None,
        presents: false,
    }
}

pub fn with_bytes(grid: Grid) -> Result<(u64, Grid), String> {
    Ok((grid.missing_bytes(), grid))
}

/// Does a job for real, and passes on each of its events.
pub fn perform(job: Job, receive: impl FnMut(JobEvent)) {
    job.wait(&Executor::new(ThisMachine), &Progress::default(), receive).unwrap();
}

pub fn text_of(buffer: &Buffer) -> String {
    let rows = buffer.content.chunks(buffer.area.width.into());
    rows.map(|row| String::from_iter(row.iter().map(Cell::symbol)).trim_end().to_owned() + "\n")
        .collect()
}

/// Makes up whatever would have to be timed, and takes cache maps from the bundled ones.
pub struct Invented;

impl Producer for Invented {
    fn produce(&self, execution: &mut Execution) -> anyhow::Result<Summary> {
        let ScanInput { context, query } = &**execution.input;
        let relation = &context.source.relation;
        Ok(match execution.spec {
            RunSpec::StrategyTimes(plans) => Summary::StrategyTimes(PerTuple {
                nanoseconds: (0..)
                    .zip(plans)
                    .map(|(n, &plan)| (plan, (12.0 - f64::from(n), 0.1)))
                    .collect(),
                bytes: relation.bytes(),
                placement: relation.placement(),
                is_debug_build: false,
            }),
            RunSpec::BitmapBench(grid) => Summary::BitmapBench(bitmap_bench::invented(grid)),
            RunSpec::Seq(spec) => {
                let pages = spec.generated.map_or(relation.pages(), |table| table.pages() as usize);
                execution.send(Update::Events(log_of(&scheduled_claims(
                    pages,
                    spec.workers + 1,
                    1,
                ))));
                let (outcome, elapsed) = (Outcome::new(query), Duration::from_millis(2));
                Summary::Seq(Report { outcome, elapsed, shares: Vec::new() })
            }
            RunSpec::SeqBench(spec) => {
                let policies = spec.method.policies.clone().unwrap_or(freund::POLICIES.into());
                Summary::SeqBench(invented(spec.plans.len(), &policies, 1))
            }
            RunSpec::Cache(_) => return WithBundledMaps(Untimed).produce(execution),
            _ => return ThisMachine.produce(execution),
        })
    }
}

impl Driver {
    pub fn of(input: ScanInput) -> Self {
        let mut driver = Self(Ui::new(input, &setup(Tab::Page)));
        driver.run_jobs();
        driver
    }

    pub fn new(context: ScanContext, select: &str, filter: &str) -> Self {
        // So that the steps are the same on every CPU.
        let (kernel, cache_line) = (Kernel::Portable, CacheLine::Standard);
        Self::of(ScanInput {
            query: query(&context, select, filter),
            context: ScanContext { kernel, cache_line, ..context },
        })
    }

    pub fn sample(name: &str, filter: &str) -> Self {
        Self::new(sample(name), "count(*), sum(a)", filter)
    }

    pub fn run_jobs(&mut self) {
        while let Some(job) = self.0.next_job() {
            let id = job.id;
            job.wait(&Executor::new(Invented), &Progress::default(), |it| self.0.receive(id, it))
                .unwrap();
        }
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
