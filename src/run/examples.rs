//! The four regressions of Plageman's message and two later findings, each beside its remedy.

use anyhow::{Context, Result};

use crate::heap::dataset::{Dataset, Shape};
use crate::query::Query;
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{Hits, RecheckFlag, SIMULATED_READ_DELAY, Settings, Variant};
use crate::scan::{ScanContext, ScanInput};
use crate::source::samples::SAMPLES;
use crate::source::table::{Kind, Table};

pub struct Example {
    /// The rows of a `uniform` table. `None` for the sample that has pages with no visible row.
    rows: Option<u64>,
    condition: &'static str,
    variants: [Variant; 2],
    /// The word for each side.
    pub roles: [&'static str; 2],
    workers: usize,
    eic: u16,
    hits: Option<Hits>,
    /// Whether the example is of patch 0004, which needs skipped pages and lossy ones.
    skip_fetch: bool,
    /// How fast a screen should play the example.
    pub steps_per_second: u32,
}

pub static EXAMPLES: [Example; 6] = {
    const BASE: Example = Example {
        rows: Some(20_000),
        condition: "a between 10 and 13",
        variants: [Variant::PG16; 2],
        roles: ["Bug", "Fix"],
        workers: 0,
        eic: 8,
        hits: None,
        skip_fetch: false,
        steps_per_second: 50,
    };
    [
        Example {
            variants: [Variant::LATE_DECREMENT, Variant::EARLY_DECREMENT],
            workers: 4,
            ..BASE
        },
        Example {
            rows: None,
            condition: "a between 1 and 8",
            variants: [Variant::EARLY_ADJUST, Variant::EARLY_DECREMENT],
            eic: 1,
            steps_per_second: 20,
            ..BASE
        },
        Example { variants: [Variant::STREAM_DRAFT, Variant::STREAM_SKIP_LAST], eic: 0, ..BASE },
        Example { rows: Some(100_000), condition: "a between 0 and 19", skip_fetch: true, ..BASE },
        Example {
            rows: Some(150_000),
            condition: "a between 0 and 199",
            variants: [Variant::EARLY_DECREMENT, Variant::PG16],
            roles: ["Fix", "Before"],
            workers: 4,
            eic: 1,
            steps_per_second: 100,
            ..BASE
        },
        Example {
            rows: Some(4800),
            condition: "a >= 0",
            variants: [Variant::STREAM18, Variant::STREAM19],
            roles: ["Collapse", "Cure"],
            hits: Some(Hits::Every(2)),
            steps_per_second: 20,
            ..BASE
        },
    ]
};

impl Example {
    pub fn work_mem(&self) -> WorkMem {
        if self.skip_fetch { WorkMem::MIN } else { WorkMem::DEFAULT }
    }

    /// The settings that show the fault, and those that do not.
    pub fn sides(&self) -> Vec<Settings> {
        let Self { variants, workers, eic, hits, skip_fetch, .. } = *self;
        let (read_delay, schedule_seed) = (SIMULATED_READ_DELAY, Some(1));
        let shared = Settings {
            workers,
            eic,
            hits,
            skip_fetch,
            read_delay,
            schedule_seed,
            ..Settings::default()
        };
        let mut sides = variants.map(|variant| Settings { variant, ..shared });
        if skip_fetch {
            sides[0].recheck_flag = RecheckFlag::Current;
        }
        sides.into()
    }

    pub(super) fn open(&self, own: &ScanContext) -> Result<ScanInput> {
        let kind = Kind::Dataset(Dataset::plain(Shape::Uniform));
        let sample = SAMPLES.iter().find(|sample| sample.name == "bitmap").context("no sample")?;
        let source =
            self.rows.map_or_else(|| sample.open(), |rows| Table { kind, rows }.in_memory())?;
        let query = Query::new(&source.columns, &Default::default(), &self.condition.parse()?)?;
        Ok(ScanInput { context: own.with_source(source), query })
    }
}
