//! The probes' records in any order, as a patched server might cause them, into a run's timeline.
//!
//! The first part is a byte of choices, and six bytes for each record: its tag, its process and its
//! tail, and its four values. The other parts are the tails.

use pgscanviz::internals::capture::run::{
    Counters, Follower, Hit, Prefetcher, Recording, Subject, Tables, Tag,
};
use pgscanviz::internals::capture::{Facts, Plan, ScanKind};
use pgscanviz::internals::heap::Geometry;
use pgscanviz::internals::machine::process::Record;
use pgscanviz::internals::machine::process::probe::TAIL_BYTES;
use pgscanviz::internals::run::{self, EventLog};
use pgscanviz::internals::scan::io::{Event, Settings, Variant};
use pgscanviz::internals::timeline::bitmap::Timeline;

use super::{SEPARATOR, first_parts};

pub const FACTS: &str = r#"{"pid": 1, "started": 0, "settings": {"server_version": "18.1",
    "server_version_num": "180001", "block_size": "8192", "effective_io_concurrency": "16",
    "work_mem": "4096", "io_method": "worker", "io_combine_limit": "16", "io_workers": "3",
    "shared_buffers": "16384", "max_connections": "100", "max_worker_processes": "8",
    "max_wal_senders": "10", "autovacuum_max_workers": "3"},
    "tables": [{"path": "base/5/7", "filenode": 7, "blocks": 99, "is_heap": true, "eic": 8}]}"#;
const MAX_RECORDS: usize = 100;
/// The bits of the choices.
const BITMAP: u8 = 1;
pub const STREAM: u8 = 2;
const PARALLEL: u8 = 4;
const FEW_EVENTS: u8 = 8;
/// The value that stands for a page's bytes. The next stand for more pages, and then for [`EDGES`].
const PAGE: u8 = 224;
pub const FIRST_EDGE: u8 = 250;
/// A read of 65,535 blocks takes milliseconds to follow, so only the first counts as one.
const EDGES: [u64; 6] = [u32::MAX as u64, 1 << 32, 1 << 63, !0xFFFF, 0xFFFF_0000, 1000];

/// A record as its tag, its process plus 16 times its tail, and its values.
pub type Short = (Tag, u8, [u8; 4]);

/// The first tail is `path`, and the others are a scan's counters at first and later.
pub fn input(choices: u8, records: &[Short], path: &str) -> Vec<u8> {
    let bytes = records.iter().flat_map(|&(tag, who, [a, b, c, d])| [tag as u8, who, a, b, c, d]);
    let first = Vec::from_iter([choices].into_iter().chain(bytes));
    let counters = [[0, -1], [1, 2]].map(|pair: [i32; 2]| pair.map(i32::to_le_bytes).concat());
    [&first[..], path.as_bytes(), &counters[0], &counters[1]].join(SEPARATOR)
}

pub fn seeds() -> Vec<Vec<u8>> {
    use Tag::*;
    let one = |tag, value| (tag, 0, [value, 0, 0, 0]);
    let read = |who, call, page| [(Call, who, [call, 3, page, PAGE]), (Returned, who, [PAGE; 4])];
    let opens = |who| [(Opening, who, [0; 4]), (Opened, who, [3; 4])];
    let pages = [&[(GetPage, 0, [9, 7, 1, 0])][..], &read(0, 17, PAGE)].concat();
    let iterators = [
        &[one(NewIterator, 10), one(NewIterator, 20), one(Iterating, 10)][..],
        &[(Iterated, 16, [11, 1, 5, 0]), one(Iterating, 20), (Iterated, 32, [21, 2, 5, 0])],
        &read(0, 221, PAGE + 1),
        &read(0, 17, PAGE),
        &[(Prune, 0, [7, 1, 0, 0]), one(IndexScan, 1), one(IndexScan, 0), (Worker, 1, [0; 4])],
    ];
    let stream = |is_bitmap| {
        let starts = [(NextBuffer, 0, [9, is_bitmap, 0, 0]), (Starting, 0, [10, 7, 1, 2])];
        let started =
            [(RingRead, 0, [7, 1, 0, 0]), (Started, 0, [1, 2, 0, 0]), (IoWorker, 2, [0; 4])];
        let waits =
            [one(Waiting, 10), one(Waited, 0), (Prune, 0, [7, 1, 1, 0]), starts[0], one(Reset, 9)];
        [&starts[..], &started, &opens(2), &read(2, 17, PAGE), &waits].concat()
    };
    let runs = [
        (0, pages),
        (BITMAP | PARALLEL, iterators.concat()),
        (STREAM, stream(0)),
        (STREAM | BITMAP | PARALLEL, stream(1)),
    ];
    runs.map(|(choices, run)| {
        input(choices, &[&opens(0)[..], &run, &[one(Exit, 0)]].concat(), "base/5/7.0")
    })
    .into()
}

fn value(byte: u8) -> u64 {
    match byte {
        ..PAGE => byte.into(),
        PAGE..FIRST_EDGE => 8192 * u64::from(byte - PAGE + 1),
        _ => EDGES[usize::from(byte - FIRST_EDGE)],
    }
}

fn follower(choices: u8) -> (Follower, Subject) {
    let has = |bit: u8| choices & bit != 0;
    let (kind, node) = match has(BITMAP) {
        true => (ScanKind::Bitmap, "Bitmap Heap Scan"),
        false => (ScanKind::Seq, "Seq Scan"),
    };
    let workers = usize::from(has(PARALLEL));
    let explained = serde_json::json!([{"Plan": {"Node Type": node, "Schema": "s",
        "Relation Name": "t", "Parallel Aware": true, "Workers Planned": workers}}]);
    let plan = Plan::parse(&explained.to_string()).unwrap();
    let (prefetcher, variant) = match (has(STREAM), kind) {
        (true, _) => (Prefetcher::Stream, Variant::of_major(18, true)),
        (false, ScanKind::Bitmap) => (Prefetcher::Iterator, Variant::PG16),
        (false, ScanKind::Seq) => (Prefetcher::None, Variant::PG16),
    };
    let subject = Subject {
        table: "t".into(),
        kind,
        prefetcher,
        model: Settings { variant, workers, eic: 8, ..Settings::default() },
        io_method: has(STREAM).then(|| "worker".into()),
        io_lanes: has(STREAM).into(),
        cache: None,
        segment_blocks: 131_072,
        scans_in_plan: 1,
        sql: None,
        is_built_in: false,
    };
    let facts: Facts = serde_json::from_str(FACTS).unwrap();
    let tables = Tables::new(&plan, facts.tables, 8192, subject.segment_blocks);
    let max_events = if has(FEW_EVENTS) { 8 } else { 2000 };
    let recording = Recording::new(&subject, Counters::new(8, workers + 1, None), max_events);
    (Follower::new(0, tables, plan.scans[0].clone(), &subject, recording), subject)
}

/// Returns whether the scan claimed a block and opened one.
pub fn check(input: &[u8]) -> bool {
    let [first, tails @ ..] = first_parts::<4>(input);
    let Some((&choices, records)) = first.split_first() else { return false };
    let tails = tails.map(|tail| [tail, &[0; TAIL_BYTES]].concat());
    let (mut follower, subject) = follower(choices);
    let (mut timeline, mut has_opened) = (Timeline::captured(&subject), false);
    let mut send = |follower: &mut Follower, is_last| {
        let (blocks, events) = follower.run.recording.take_news(is_last);
        timeline.add_blocks(blocks);
        for (nanos, worker, event) in events {
            if let Event::Claim { block } | Event::Pull { block } = event {
                assert!(timeline.blocks().entry_of(block).is_some(), "{event:?} is not listed");
            }
            has_opened |= event == Event::Opened;
            timeline.extend(&EventLog::of(&[run::Record { nanos, worker, event }]));
        }
    };
    for (nanos, &[tag, who, values @ ..]) in (0..).zip(records.as_chunks::<6>().0).take(MAX_RECORDS)
    {
        let (pid, tail) = (u32::from(who % 4), &tails[usize::from(who / 16) % 3][..TAIL_BYTES]);
        let record = Record { nanos, pid, tag: tag.into(), values: values.map(value), tail };
        Hit::of(&record, Geometry::DEFAULT)
            .into_iter()
            .for_each(|it| follower.take(nanos, pid, it));
        if nanos % 3 == 0 {
            send(&mut follower, false);
        }
    }
    follower.finish();
    send(&mut follower, true);
    // The screens list the blocks as they come, and a trace has the list that is made at the end.
    assert_eq!(timeline.blocks().entries, follower.run.recording.finish().0.entries);
    has_opened && timeline.head().claimed > 0
}
