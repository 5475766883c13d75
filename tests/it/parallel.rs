//! Parallel sequential scans.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use fastrand::Rng;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::run::{EventLog, Executor, Record, RunSpec, SeqSpec, ThisMachine};
use pgscanviz::internals::scan::ScanInput;
use pgscanviz::internals::scan::seq::parallel::{Chunk, Claimer};
use pgscanviz::internals::scan::seq::{STRATEGIES, Scanner};
use pgscanviz::internals::timeline::chunks::ChunkLog;

use crate::model::table::Table;
use crate::support::{run, run_json};

/// Every claim, when a seeded choice says who makes the next.
pub fn scheduled_claims(pages: usize, participants: usize, seed: u64) -> Vec<Record<Chunk>> {
    let (mut rng, allocated) = (Rng::with_seed(seed), AtomicU64::new(0));
    let mut working: Vec<_> = (0..participants as u8).map(|n| (n, Claimer::new(pages))).collect();
    let mut claims = Vec::new();
    while !working.is_empty() {
        let next = rng.usize(..working.len());
        let (worker, event) = (working[next].0, working[next].1.claim(&allocated));
        claims.push(Record { nanos: 1000 * claims.len() as u64, worker, event });
        if event.within(pages).is_empty() {
            working.remove(next);
        }
    }
    claims
}

pub fn log_of(claims: &[Record<Chunk>]) -> EventLog {
    let record = |&Record { nanos, worker, event }: &Record<Chunk>| Record {
        nanos,
        worker,
        event: event.into(),
    };
    EventLog::of(&Vec::from_iter(claims.iter().map(record)))
}

#[test]
fn one_worker_ramps_down_in_six_sizes_over_41_667_blocks() {
    let claims = scheduled_claims(41_667, 1, 0);
    let runs = claims[..claims.len() - 1].chunk_by(|a, b| a.event.size == b.event.size);
    let runs: Vec<_> = runs.map(|run| (run[0].event.size, run.len())).collect();
    assert_eq!(runs, [(32, 1239), (16, 63), (8, 63), (4, 64), (2, 63), (1, 125)]);
    let sizes = [0, 4095, 4096, 6143, 6144, 1 << 24, u32::MAX as usize].map(Claimer::first_size);
    assert_eq!(sizes, [1, 1, 2, 2, 4, 8192, 8192]);
}

#[test]
fn under_any_schedule_each_block_is_claimed_once_and_no_chunk_grows() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (scale, participants) = (rng.u8(..22), rng.usize(1..18));
        let pages = rng.usize(..1 << scale);
        let claims = scheduled_claims(pages, participants, seed);
        let ranges = claims.iter().map(|claim| claim.event.within(pages));
        let end = ranges.fold(0, |end, range| {
            assert_eq!(range.start, end, "seed {seed}");
            range.end
        });
        assert_eq!(end, pages);
        for worker in 0..participants as u8 {
            let own = claims.iter().filter(|claim| claim.worker == worker);
            assert!(own.is_sorted_by(|a, b| a.event.size >= b.event.size), "seed {seed}");
        }

        let mut shuffled = claims.clone();
        rng.shuffle(&mut shuffled);
        let mut log = ChunkLog::new(pages, participants);
        shuffled.chunks(100).for_each(|records| log.extend(&log_of(records)));
        assert!(log.claims() == claims, "seed {seed}");
    }
}

#[test]
fn real_threads_and_seeded_turns_find_what_one_finds_and_their_log_adds_up() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut table = Table::random(&mut rng);
        table.damage(&mut rng);
        let context = table.context(Kernel::best());
        let (query, pages) = (table.query(&context), context.source.relation.pages());
        let (plan, workers) = (rng.choice(STRATEGIES).unwrap().into(), rng.usize(..5));
        let mut serial = Scanner::new(&context, &query, plan);
        serial.scan(0..pages);
        let mut log = ChunkLog::new(pages, workers + 1);
        let (expected, input) = (serial.finish(), Arc::new(ScanInput { context, query }));
        let spec = SeqSpec {
            plan,
            workers,
            generated: None,
            seed: rng.bool().then_some(seed),
            is_traced: true,
        };
        let run = Executor::new(ThisMachine)
            .execute(&input, RunSpec::Seq(spec), &Progress::default(), &mut drop)
            .unwrap();
        let report = run.summary.clone().try_as_seq().unwrap();
        log.extend(&run.events);
        assert_eq!(report.outcome, expected, "seed {seed}");
        assert!(log.shares(log.claims().len()).iter().map(|share| share.pages).eq(report.shares));
    }
}

#[test]
fn the_command_gives_the_serial_rows_and_each_workers_share() {
    let args = ["scan", "--sample", "churn", "--select", "count(*), sum(a)", "--where", "a > 9"];
    let with = |more: &[&'static str]| [&args[..], more].concat();
    let parallel = run_json(&with(&["--workers", "3"])).clean().json();
    assert_eq!(parallel["values"], run_json(&args).json()["values"]);
    let shares = parallel["pages_by_worker"].as_array().unwrap();
    assert_eq!(
        (shares.len(), shares.iter().flat_map(|share| share.as_u64()).sum::<u64>()),
        (4, 27)
    );
    let sorted = |more| {
        let mut tids: Vec<String> =
            run(&with(more)).clean().stdout.lines().map(String::from).collect();
        tids.sort();
        tids
    };
    assert_eq!(sorted(&["--tids", "--workers", "3"]), sorted(&["--tids"]));
}
