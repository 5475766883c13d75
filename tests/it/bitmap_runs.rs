//! Running bitmap scans in this process, with every event kept.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clap::ValueEnum;
use pgscanviz::internals::heap::dataset::{Dataset, Shape};
use pgscanviz::internals::machine::os::Ring;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::query::Query;
use pgscanviz::internals::run::{self, Record};
use pgscanviz::internals::scan::bitmap::{BuiltBitmap, WorkMem};
use pgscanviz::internals::scan::io::BlockList;
use pgscanviz::internals::scan::io::{
    Access, Event, IoMethod, Report, Settings, SharedScan, VARIANTS, Variant,
};
use pgscanviz::internals::scan::seq::STRATEGIES;
use pgscanviz::internals::scan::{Clock, Probe, ScanContext, ScanInput};
use pgscanviz::internals::source::Source;
use pgscanviz::internals::source::table::{Kind, Table};

use crate::support::{did_not_run, has_linux, in_repository, query, settings};

/// All that can run here.
pub fn io_methods() -> Vec<IoMethod> {
    let test = "a test of io_uring";
    let has_ring =
        has_linux(test) && Ring::new(1).inspect_err(|why| did_not_run(test, why)).is_ok();
    let can_run = |method: &IoMethod| *method != IoMethod::IoUring || has_ring;
    IoMethod::value_variants().iter().copied().filter(can_run).collect()
}

/// All that can run here.
pub fn variants() -> Vec<Variant> {
    let methods = io_methods();
    VARIANTS.iter().copied().filter(|it| methods.contains(&it.io_method(IoMethod::Sync))).collect()
}

pub fn scheduled(variant: Variant, workers: usize, eic: u16, seed: u64) -> Settings {
    let read_delay = Duration::from_micros(500);
    Settings { variant, schedule_seed: Some(seed), read_delay, ..settings(workers, eic) }
}

pub fn uniform(rows: u64) -> ScanContext {
    let kind = Kind::Dataset(Dataset::plain(Shape::Uniform));
    ScanContext::new(Table { kind, rows }.in_memory().unwrap())
}

struct Log<'a> {
    records: &'a Mutex<Vec<Record>>,
    clock: &'a Clock,
    worker: u8,
}

impl Probe<Event> for Log<'_> {
    fn emit(&mut self, event: Event) {
        let nanos = self.clock.now().as_nanos() as u64;
        self.records.lock().unwrap().push(Record { nanos, worker: self.worker, event });
    }
}

pub struct Bitmap {
    pub context: ScanContext,
    pub query: Query,
    pub built: Arc<BuiltBitmap>,
    pub blocks: Arc<BlockList>,
}

impl Bitmap {
    pub fn of(context: ScanContext, query: Query, work_mem: WorkMem) -> Self {
        let table = Arc::new(ScanInput { context: context.clone(), query: query.clone() });
        let built = run::Bitmap::build(table, work_mem, &Progress::default()).unwrap();
        Self { context, query, built: built.built.unwrap(), blocks: built.blocks }
    }

    pub fn counting(context: ScanContext, filter: &str, work_mem: WorkMem) -> Self {
        let query = query(&context, "count(*)", filter);
        Self::of(context, query, work_mem)
    }

    /// From the sample's file, so that no run has to spool it.
    pub fn sample(name: &str, filter: &str, work_mem: WorkMem) -> Self {
        Self::file(&in_repository(&format!("sample-data/{name}.heap")), filter, work_mem)
    }

    pub fn file(path: &Path, filter: &str, work_mem: WorkMem) -> Self {
        Self::counting(ScanContext::new(Source::open(path, None, None).unwrap()), filter, work_mem)
    }

    /// The report lists the TIDs, unless pages are to be skipped.
    pub fn run(&self, settings: Settings) -> (Report, Vec<Record>) {
        let (clock, records) = (settings.clock(), Mutex::default());
        let sequential =
            settings.is_sequential.then(|| Access::Sequential((&STRATEGIES[0]).into()));
        let access = sequential.unwrap_or(Access::Bitmap(&self.built));
        let scan = SharedScan::new(&self.context, &self.query, access, settings, &clock).unwrap();
        let log = |worker| Log { records: &records, clock: &clock, worker: worker as u8 };
        let probes = (0..settings.lanes()).map(log);
        let report = scan.keeping_tids(!settings.skip_fetch).run(probes, &Progress::default());
        (report.unwrap(), records.into_inner().unwrap())
    }
}

/// A serial scan's reads and advice under `io_method=sync`, as in `R10x2 A20`.
pub fn calls_in(records: &[Record]) -> String {
    let mut claimed = Default::default();
    let call = |record: &Record| {
        let (call, block, blocks) = match record.event {
            Event::Claim { block } => {
                claimed = block;
                return None;
            }
            Event::Read { blocks } => ('R', claimed, blocks),
            Event::Advised { block, blocks, .. } => ('A', block, blocks),
            _ => return None,
        };
        let length = if blocks > 1 { format!("x{blocks}") } else { String::new() };
        Some(format!("{call}{block}{length}"))
    };
    itertools::join(records.iter().filter_map(call), " ")
}
