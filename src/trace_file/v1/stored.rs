//! Format 1's JSON. Every name here is in users' files, so none may change. A field with a
//! default is one that some earlier release did not write.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::mirror::{Mirror, mirror_enums, mirror_structs};
use crate::bench::{self, cache};
use crate::heap::{checksum, churn, column, dataset, types};
use crate::machine::{cpu, numa, os};
use crate::scan::{bitmap, io};
use crate::{capture, mvcc, query, source, warning};

/// Declares stored types whose conversions are written by hand.
macro_rules! records {
    ($(struct $name:ident { $($(#[$option:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Serialize, Deserialize)]
        pub struct $name { $($(#[$option])* pub $field: $type),* }
    )*};
}

records! {
    struct Trace {
        program: String, machine: String, cores: Option<usize>, strategy: String, table: Table,
        runs: Runs,
    }
    struct Table {
        name: String, page_size: usize, first_block: u32, whole_pages: u32, status: Status,
        snapshot: Option<String>, checksums: Checksums, verifies: bool,
        // Whether simd took 16 pointers at a time, and not 8.
        has_wide_kernel: bool,
        #[serde(default)] cache_line: Option<CacheLine>,
        is_built_in: bool, select: String, values: Option<Values>,
        // Release 1.0's sentences, which hold paths if the trace has row values.
        warnings: Vec<String>,
        #[serde(default)] typed_warnings: Vec<Warning>,
        #[serde(default)] snapshot_doubt: Option<Warning>,
        #[serde(default)] cleanup: Option<Cleanup>,
    }
    struct Status { answers: Option<Answers>, #[serde(default)] description: Option<Description> }
    struct Answers {
        statuses: BTreeMap<u32, XactStatus>, updaters: BTreeMap<u32, Option<u32>>,
        // A snapshot, the ids that were running, and the oldest that may have committed since.
        first_look: Option<(String, Vec<u32>, Option<u32>)>,
    }
    struct Values {
        columns: Vec<Column>, encoding: String, #[serde(default)] is_encoding_assumed: bool,
        condition: Option<String>,
    }

    struct Plan { strategy: String, distance: Option<u16>, is_backward: bool }
    struct Timings { plans: Vec<Plan>, measured: PerTuple }
    struct PerTuple {
        nanoseconds: Vec<(f64, f64)>, bytes: u64, placement: Placement, is_debug_build: bool,
    }
    struct Maps {
        index: usize, placement: Placement, cpu: String, is_debug_build: bool,
        calibration: Calibration, maps: Vec<Map>,
    }
    struct Map {
        plan: Plan, steps: usize, digest: u32, first_tuple_line: usize, trials: usize,
        // Sets of lines are bitmaps in hex.
        checkpoints: Vec<(usize, String)>, prefetched_earlier: String,
        reads: Vec<Lookup>, prefetches: Vec<Lookup>, page_nanos: Option<f64>,
    }
    // Release 1.0's timed loads, which are read and no longer written. Each has a header's offset.
    struct Loads { plan: Plan, index: usize, loads: (Scale, Vec<(usize, f64)>) }
    struct Scale { memory: f64, edges: [f64; 3], recognized: [f64; 3] }
    struct Histogram { counts: [u64; 4], total_nanos: f64 }
    struct Workers {
        selection: Selection, condition: Option<String>, work_mem: u32, sides: Vec<Side>,
        #[serde(default)] indexes: Option<IndexUse>,
    }
    // Release 1.0 wrote no `io_method`. Its variants were made before the real patches had been read.
    struct Settings {
        variant: Variant, workers: usize, eic: u16, io_combine_limit: u16, max_pins: u16,
        skip_fetch: bool, recheck_flag: RecheckFlag, cache: Cache, read_delay: Duration,
        schedule_seed: Option<u64>, #[serde(default)] io_method: Option<IoMethod>,
        #[serde(default)] is_sequential: bool, #[serde(default)] io_workers: Option<[u8; 2]>,
        #[serde(default)] hits: Option<Hits>,
    }
    struct Swept { io_method: Option<IoMethod>, eic: Option<u16>, work_mem: Option<u32> }
    struct Side {
        settings: Settings, dropped: u64, found: Found, statistics: Statistics,
        accounts: Vec<Account>, elapsed: Duration, not_cold: Option<String>,
        not_warm: Option<String>, #[serde(default)] lacked_advice: bool,
    }
    struct Found {
        rows: u64, assumed: u64, #[serde(default)] guesses: Option<Guesses>, damaged_pages: u64,
        first_damaged: Option<u32>,
    }
    struct Chunks {
        // `generated` is the rows of the table `large`, if the scan ran on that.
        plan: Plan, generated: Option<u32>, seed: Option<u64>, dropped: u64, found: Found,
        elapsed: Duration, shares: Vec<u64>,
    }

    struct Trial {
        plans: Vec<Plan>, generated: Option<u32>, is_race: bool, is_the_messages: bool,
        doubts: Vec<String>, sites: Vec<Site>, counter_gaps: [Option<String>; 5],
        scale: Option<Result<Scale, String>>,
        #[serde(default)] calibration: Option<Result<Calibration, String>>,
    }
    struct Site {
        placement: Placement, policy: Policy, absence: Option<String>, landing: Landing,
        // Each plan's rounds, the control's and the plain read's; or none at all.
        contestants: Vec<Rounds>, loads: Vec<Histogram>, #[serde(default)] waits: Vec<Waits>,
    }
    struct Rounds { seconds: Vec<f64>, cpu_seconds: f64, counts: [Option<f64>; 5], is_scaled: bool }
    struct Grid {
        variants: Vec<Variant>, against: Against, settings: Settings, work_mem: u32,
        condition: Option<String>,
        // In a sweep, the settings of each of `variants`.
        #[serde(default)] swept: Vec<Swept>,
        // A cell that was not reached has no result, and one that was refused has the reason.
        cells: Vec<(Cell, Option<Result<CellResult, String>>)>, doubts: Vec<String>,
    }
    // A capture has either a page or a run. `folder` is its build's, and is kept only with values.
    struct Capture {
        server: usize, version: String, folder: Option<String>, page: Option<PageCapture>,
        run: Option<RunCapture>,
    }
    struct PageCapture {
        // Each step has the instructions so far, its function's position, and its events.
        table: Table, sql: Option<String>, steps: Vec<(u32, usize, Vec<PageEvent>)>,
        functions: Vec<Function>, pruned: usize, other_prefetches: usize, is_cut_short: bool,
    }
    struct RunCapture {
        subject: Subject, processes: usize, io_workers: usize, totals: Option<Totals>,
        lost_events: u64, dropped: u64, elapsed: Duration, statistics: Statistics,
        in_flight_sum: u64, counter_gap: Option<String>,
    }
    struct CellResult {
        seconds: Vec<Vec<f64>>, statistics: Vec<Statistics>, control: Ratio,
        #[serde(default)] control_seconds: Option<Vec<f64>>,
    }
}

/// A step, a line, the nanoseconds beyond a hit, and whether the line was absent.
#[derive(Serialize, Deserialize)]
pub struct Lookup(pub usize, pub usize, pub u32, pub bool);

/// An event of a captured page. Most start with their item, and a prefetch with the byte that it
/// names and the byte being worked on.
#[derive(Serialize, Deserialize)]
pub enum PageEvent {
    Begin(String),
    Prune(u16),
    Pointer(u16),
    Test(u16, bool),
    Hint(u16),
    Store(u16, usize),
    Fetch(u16, usize),
    Read(u16, usize, usize),
    PrefetchPointer(usize, usize, u16, u16),
    PrefetchTuple(usize, usize, u16, u16),
    PrefetchPage(usize, usize),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Runs {
    pub latest: Option<Kind>,
    pub timings: Option<Timings>,
    pub loads: Option<Loads>,
    #[serde(default)]
    pub maps: Vec<Maps>,
    pub workers: Option<Workers>,
    pub chunks: Option<Chunks>,
    pub trial: Option<Trial>,
    pub grid: Option<Grid>,
    /// Oldest first.
    #[serde(default)]
    pub captures: Vec<Capture>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Workers,
    Chunks,
    Trial,
    Grid,
}

#[derive(Serialize, Deserialize)]
pub enum Workload {
    Generated { dataset: Dataset, rows: u64, matches: u64 },
    Named,
}

impl Mirror for Workload {
    type Live = bench::bitmap::Workload;

    fn store(live: &Self::Live) -> Self {
        let Self::Live::Generated { dataset, rows, matches } = *live else { return Self::Named };
        Self::Generated { dataset: Mirror::store(&dataset), rows, matches }
    }

    fn restore(self) -> Self::Live {
        let Self::Generated { dataset, rows, matches } = self else { return Self::Live::Named };
        Self::Live::Generated { dataset: dataset.restore(), rows, matches }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Kilobytes(u32);

impl Mirror for Kilobytes {
    type Live = bitmap::WorkMem;

    fn store(live: &Self::Live) -> Self {
        Self(live.0)
    }

    fn restore(self) -> Self::Live {
        bitmap::WorkMem(self.0)
    }
}

/// A share, in hundredths of a percent.
#[derive(Serialize, Deserialize)]
pub struct Hundredths(u16);

impl Mirror for Hundredths {
    type Live = churn::Share;

    fn store(live: &Self::Live) -> Self {
        Self(live.0)
    }

    fn restore(self) -> Self::Live {
        churn::Share(self.0)
    }
}

/// A variant's name without its hyphens, and with a capital for each word, as in `LateDecrement`.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Variant(pub io::Variant);

impl From<Variant> for String {
    fn from(Variant(variant): Variant) -> Self {
        let capitalized = |word: &str| {
            let mut letters = word.chars();
            String::from_iter(
                letters.next().into_iter().flat_map(char::to_uppercase).chain(letters),
            )
        };
        variant.name().split('-').map(capitalized).collect()
    }
}

impl TryFrom<String> for Variant {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let mut all = io::VARIANTS.iter().copied().map(Self);
        all.find(|&variant| String::from(variant) == name).ok_or("there is no such variant")
    }
}

mirror_structs! {
    struct Warning = warning::Warning {
        kind: WarningKind, cause: String, remedy: String, private: Option<String>,
    }
    struct Cleanup = source::Cleanup { horizon: Option<u32>, never_vacuumed: bool }
    struct Description = mvcc::Description { coverage: Coverage, has_wide_offsets: bool }
    struct Column = query::Column {
        name: String, data_type: Type, role: Role, collation: Option<Collation>,
        missing: Option<Vec<u8>>, #[serde(default)] is_missing_unknown: bool,
    }
    struct Type = types::Type {
        name: String, storage: Storage, kind: TypeKind,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] labels: Vec<(u32, String)>,
    }
    struct Storage = column::Storage { length: Option<usize>, alignment: usize }
    struct Collation = query::Collation { name: String, is_deterministic: bool }
    struct Guesses = query::Guesses { default: bool, encoding: bool }
    struct IndexUse = bitmap::IndexUse {
        names: Vec<String>, imagined: Option<String>, exact_work_mem: Kilobytes, notes: Vec<String>,
    }
    #[derive(Default)]
    struct StreamStatistics = io::StreamStatistics {
        prefetch_count: u64, prefetch_sum: u64, prefetch_max: u64, capacity: u64, io_count: u64,
        io_waits: u64, io_blocks: u64, in_progress_sum: u64, fallback_reads: u64,
    }
    struct Statistics = io::Statistics {
        exact_pages: u64, lossy_pages: u64, skipped_pages: u64, removed_by_recheck: u64,
        read_calls: u64, advice_calls: u64, late_advice_calls: u64, unused_advice_calls: u64,
        withheld_advice: u64, out_of_sync: u64, claims: u64, believed_sum: i64, lead_sum: i64,
        overstated_sum: i64, #[serde(default)] removed_by_filter: u64,
        #[serde(default)] stream: StreamStatistics,
    }
    struct Account = io::Account {
        // The times are of reading, advising, spinning, sleeping and processing.
        statistics: Statistics, spent: [Duration; 5], usage: Option<ThreadUsage>,
    }
    struct ThreadUsage = os::ThreadUsage { voluntary: u64, involuntary: u64, disk_bytes: u64 }
    struct Calibration = cache::Calibration {
        memory_nanos: f64, edge_nanos: f64, read_cached: f64, false_cached: f64,
    }
    struct Waits = cache::Waits { reads: u64, absent: u64, headers: [u64; 2], header_nanos: f64 }
    struct Landing = source::ActualPlacement { huge_page_share: Option<f64>, nodes: Option<BTreeMap<u32, f64>> }
    struct Cell = bench::bitmap::Cell { workload: Workload, workers: usize, eic: u16, cache: Cache }
    struct Dataset = dataset::Dataset { shape: Shape, is_fuzzed: bool, seed: u64 }
    struct Function = capture::page::Function { name: String, in_page_step: u32, in_query: u32 }
    struct Subject = capture::run::Subject {
        table: String, kind: ScanKind, prefetcher: Prefetcher, model: Settings,
        io_method: Option<String>, io_lanes: usize, cache: Option<Cache>, segment_blocks: u32,
        scans_in_plan: usize, sql: Option<String>, is_built_in: bool,
    }
    struct Totals = capture::run::Totals {
        blocks: u64, read_calls: u64, ring_reads: u64, advice_calls: u64,
    }
    struct Ratio = bench::stats::Ratio { value: f64, interval: Option<(f64, f64)> }
}

mirror_enums! {
    #[serde(rename_all = "snake_case")]
    enum WarningKind = warning::Kind {
        StaleFiles, MissingSegment, DamagedCatalog, DamagedPages, DoubtfulChecksum = UncertainChecksum,

        UnknownTransactions, OldSnapshot, Collation, TimeZone, Encoding, ColumnDefault, Source,
        UnusedOption, Timing, Saved,
    }
    enum Checksums = checksum::Checksums { On, Off, Unknown, Dumped, InMemory, Stripped }
    enum CacheLine = cpu::CacheLine { Usual = Standard, Wide }
    enum Coverage = mvcc::Coverage { All, Before(xid: u32), None }
    enum XactStatus = mvcc::Status { Unfinished, Committed, Aborted, SubCommitted }
    enum Role = query::Role { Ordinary, Dropped, Virtual }
    enum TypeKind = types::Kind {
        Bool, Int(width: IntWidth), Unsigned, Float4, Float8, Numeric, Text, PaddedText, Name,
        Document, Uuid, Date, Time, TimeTz, Timestamp, TimestampTz, Interval, Enum, Other,
    }
    enum IntWidth = column::IntWidth { Two, Four, Eight }
    enum Selection = bitmap::Selection { Matching, OneIn(share: u64) }
    enum IoMethod = io::IoMethod { Sync, Worker, IoUring }
    enum Hits = io::Hits { Every(step: u32), Share(share: Hundredths) }
    enum RecheckFlag = io::RecheckFlag { Current, Prefetched }
    enum Cache = io::Cache { Warm, Cold, Resident }
    enum Placement = source::Placement { File, InOrder, Shuffled }
    enum Policy = numa::Policy { Default, Local, Remote, Interleave }
    enum Against = bench::bitmap::Against { First, Previous }
    enum ScanKind = capture::ScanKind { Bitmap, Seq }
    enum Prefetcher = capture::run::Prefetcher { None, Iterator, Stream }
    enum Shape = dataset::Shape { Uniform, Linear, Cyclic }
}
