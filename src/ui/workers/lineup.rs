//! What the Workers screen runs: a table, and one or two sets of settings.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::EXAMPLE_COUNT;
use crate::bench::bitmap::{Tables, Workload};
use crate::heap::BlockNumber;
use crate::heap::dataset::{Dataset, Shape};
use crate::progress::Progress;
use crate::query::Query;
use crate::scan::bitmap::{Prepass, RecheckFlag, STAND_IN_READ_DELAY, Settings, Variant, WorkMem};
use crate::scan::{Scene, Subject};
use crate::source::samples::SAMPLES;
use crate::source::table::{Kind, Table};

#[derive(Clone)]
pub struct Lineup {
    pub ground: Ground,
    pub work_mem: WorkMem,
    /// They differ only in the variant and the recheck flag.
    pub sides: Vec<Settings>,
}

#[derive(Clone)]
pub enum Ground {
    /// The table and the query that the user gave.
    Own,
    /// A position in [`EXAMPLES`].
    Example(usize),
    /// From a benchmark's cell.
    Cell(Tables, Workload),
}

/// A lineup's table, with its bitmap.
pub struct Built {
    pub scene: Arc<Scene>,
    pub prepass: Prepass,
}

impl Built {
    pub fn block(&self, entry: u32) -> BlockNumber {
        let (source, page) = (&self.scene.subject.source, self.prepass.bitmap.page(entry));
        // A saved bitmap has no pages to go with it, and holds block numbers in their place.
        if source.is_from_trace() { BlockNumber(page as u32) } else { source.relation.block(page) }
    }
}

/// One of the message's regressions, beside its fix.
pub(super) struct Example {
    /// Of a `uniform` table; `None` for the sample that has pages with no visible row.
    rows: Option<u64>,
    condition: &'static str,
    variants: [Variant; 2],
    workers: usize,
    eic: u16,
    /// Whether it shows patch 0004, which needs skipped pages and lossy ones.
    skip_fetch: bool,
    pub steps_a_second: u32,
}

pub(super) static EXAMPLES: [Example; EXAMPLE_COUNT] = {
    use Variant::*;
    const USUAL: Example = Example {
        rows: Some(20_000),
        condition: "a between 10 and 13",
        variants: [Pg16; 2],
        workers: 0,
        eic: 8,
        skip_fetch: false,
        steps_a_second: 50,
    };
    [
        Example { variants: [LateDecrement, EarlyDecrement], workers: 4, ..USUAL },
        Example {
            rows: None,
            condition: "a between 1 and 8",
            variants: [EarlyAdjust, EarlyDecrement],
            eic: 1,
            steps_a_second: 20,
            ..USUAL
        },
        Example { variants: [StreamDraft, StreamSkipLast], eic: 0, ..USUAL },
        Example { rows: Some(100_000), condition: "a between 0 and 19", skip_fetch: true, ..USUAL },
    ]
};

impl Lineup {
    pub(super) fn example(number: usize) -> Self {
        let Example { variants, workers, eic, skip_fetch, .. } = EXAMPLES[number];
        let [first, second] = variants.map(|variant| Settings {
            variant,
            workers,
            eic,
            skip_fetch,
            read_delay: STAND_IN_READ_DELAY,
            schedule_seed: Some(1),
            ..Settings::default()
        });
        let (work_mem, recheck_flag) = match skip_fetch {
            true => (WorkMem::LEAST, RecheckFlag::Current),
            false => (WorkMem::USUAL, first.recheck_flag),
        };
        Self {
            ground: Ground::Example(number),
            work_mem,
            sides: vec![Settings { recheck_flag, ..first }, second],
        }
    }

    /// Slow, so it is a job's first part. `own` is the user's scene.
    pub fn build(&self, own: &Arc<Scene>, progress: &Progress) -> Result<Built> {
        let scene = match &self.ground {
            Ground::Own => Arc::clone(own),
            Ground::Example(number) => Arc::new(EXAMPLES[*number].scene(&own.subject)?),
            Ground::Cell(tables, workload) => {
                workload.open(tables, self.sides[0].skip_fetch, progress)?
            }
        };
        progress.set_total(scene.subject.source.relation.pages() as u64);
        let prepass = Prepass::run(&scene.subject, &scene.query, self.work_mem, progress)?;
        Ok(Built { scene, prepass })
    }
}

impl Example {
    fn scene(&self, own: &Subject) -> Result<Scene> {
        let source = match self.rows {
            Some(rows) => {
                Table { kind: Kind::Dataset(Dataset::plain(Shape::Uniform)), rows }.in_memory()?
            }
            None => SAMPLES
                .iter()
                .find(|sample| sample.name == "bitmap")
                .context("no sample")?
                .open()?,
        };
        let query = Query::new(&source.columns, &Default::default(), &self.condition.parse()?)?;
        Ok(Scene { subject: own.with_source(source), query })
    }
}
