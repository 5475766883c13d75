//! The four regressions of Plageman's message, each beside its fix.

use anyhow::{Context, Result};

use crate::heap::dataset::{Dataset, Shape};
use crate::query::Query;
use crate::scan::bitmap::{RecheckFlag, SIMULATED_READ_DELAY, Settings, Variant, WorkMem};
use crate::scan::{ScanContext, ScanInput};
use crate::source::samples::SAMPLES;
use crate::source::table::{Kind, Table};

pub struct Example {
    /// The rows of a `uniform` table. `None` for the sample that has pages with no visible row.
    rows: Option<u64>,
    condition: &'static str,
    variants: [Variant; 2],
    workers: usize,
    eic: u16,
    /// Whether the example is of patch 0004, which needs skipped pages and lossy ones.
    skip_fetch: bool,
    /// How fast a screen should play the example.
    pub steps_per_second: u32,
}

pub static EXAMPLES: [Example; 4] = {
    use Variant::*;
    const BASE: Example = Example {
        rows: Some(20_000),
        condition: "a between 10 and 13",
        variants: [Pg16; 2],
        workers: 0,
        eic: 8,
        skip_fetch: false,
        steps_per_second: 50,
    };
    [
        Example { variants: [LateDecrement, EarlyDecrement], workers: 4, ..BASE },
        Example {
            rows: None,
            condition: "a between 1 and 8",
            variants: [EarlyAdjust, EarlyDecrement],
            eic: 1,
            steps_per_second: 20,
            ..BASE
        },
        Example { variants: [StreamDraft, StreamSkipLast], eic: 0, ..BASE },
        Example { rows: Some(100_000), condition: "a between 0 and 19", skip_fetch: true, ..BASE },
    ]
};

impl Example {
    pub fn work_mem(&self) -> WorkMem {
        if self.skip_fetch { WorkMem::MIN } else { WorkMem::DEFAULT }
    }

    /// The settings with the regression, and those with its fix.
    pub fn sides(&self) -> Vec<Settings> {
        let Self { variants, workers, eic, skip_fetch, .. } = *self;
        let (read_delay, schedule_seed) = (SIMULATED_READ_DELAY, Some(1));
        let shared =
            Settings { workers, eic, skip_fetch, read_delay, schedule_seed, ..Settings::default() };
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
