//! Seeded properties of the sequential scans and their traces.

use fastrand::Rng;
use pgscanviz::heap::identify::identify;
use pgscanviz::heap::{ItemNumber, Page};
use pgscanviz::machine::lanes::Kernel;
use pgscanviz::progress::Progress;
use pgscanviz::query::Query;
use pgscanviz::scan::bitmap::Prepass;
use pgscanviz::scan::seq::{Aim, Event, STRATEGIES, Scanner, Strategy};
use pgscanviz::scan::{Outcome, Subject};
use pgscanviz::trace::page::PageTrace;
use pgscanviz::trace::page_state::LineState;

use crate::bitmap_steps::run_scheduled;
use crate::model::naive;
use crate::model::table::Table;
use crate::support::{query, sample, settings, strategy};

/// `SEEDS=100000 cargo test --release equivalence` searches further.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}

fn random_table(seed: u64) -> Table {
    let mut rng = Rng::with_seed(seed);
    let mut table = Table::random(&mut rng);
    if seed % 2 == 1 {
        table.damage(&mut rng);
    }
    table
}

fn kernels() -> Vec<Kernel> {
    [Kernel::available(), vec![Kernel::PortableWide]].concat()
}

fn scan(subject: &Subject, query: &Query, strategy: &'static Strategy) -> Outcome {
    let mut scanner = Scanner::new(subject, query, strategy);
    scanner.scan(0..subject.source.relation.pages());
    scanner.finish()
}

fn events(trace: &PageTrace) -> impl Iterator<Item = Event> {
    (1..=trace.steps()).flat_map(|step| trace.step(step)).copied()
}

#[test]
fn every_strategy_and_kernel_equals_the_naive_scan() {
    let (mut rows, mut damaged) = (0, 0);
    for seed in seeds(1500) {
        let table = random_table(seed);
        let expected = naive::scan(&table);
        let mut subject = table.subject(Kernel::Portable);
        let query = table.query(&subject);
        let first = scan(&subject, &query, &STRATEGIES[0]);
        assert_eq!(first.totals.values(&query), expected.values, "seed {seed}");
        assert!(
            first.damage.named.iter().map(|(block, _)| block.0).eq(expected.damaged.clone()),
            "seed {seed}"
        );
        for kernel in kernels() {
            subject.kernel = kernel;
            for strategy in STRATEGIES {
                assert_eq!(
                    scan(&subject, &query, strategy),
                    first,
                    "seed {seed}, {}, {kernel:?}",
                    strategy.name
                );
            }
        }
        rows += expected.tids.len();
        damaged += expected.damaged.len();
    }
    assert!(
        rows > 1000 && damaged > 10,
        "the tables exercise too little: {rows} rows, {damaged} damaged pages"
    );
}

#[test]
fn a_traces_final_state_equals_the_untraced_result() {
    for seed in seeds(200) {
        let table = random_table(seed);
        let subject = table.subject(kernels()[seed as usize / 2 % kernels().len()]);
        let query = table.query(&subject);
        let expected = naive::scan(&table).tids;
        for strategy in STRATEGIES {
            let mut tids = Vec::new();
            for index in 0..subject.source.relation.pages() {
                let trace = PageTrace::record(&subject, &query, strategy, index);
                let state = trace.state_at(trace.steps());
                let mut scanner = Scanner::new(&subject, &query, strategy);
                scanner.scan(index..index + 1);
                let (filled, items) = (scanner.array().filled(), scanner.array().items().to_vec());
                assert_eq!(trace.outcome, scanner.finish(), "seed {seed}, {}", strategy.name);
                if trace.damage.is_none() {
                    assert!(
                        state.slots[filled]
                            .iter()
                            .copied()
                            .eq(items.iter().map(|&item| Some(ItemNumber(item))))
                    );
                    assert_eq!(
                        (state.filled().len(), state.rows),
                        (items.len(), trace.outcome.totals.rows)
                    );
                    tids.extend(events(&trace).filter_map(|event| match event {
                        Event::Result { item, accepted: true } => Some((trace.block.0, item.0)),
                        _ => None,
                    }));
                }
                assert_every_step_has_its_line_of_code(&trace);
            }
            assert_eq!(tids, expected, "seed {seed}, {}", strategy.name);
        }
    }
}

fn assert_every_step_has_its_line_of_code(trace: &PageTrace) {
    let mut code = &[][..];
    for event in (1..=trace.steps()).map(|step| trace.step(step)[0]) {
        if let Event::Begin(pass) = event {
            code = pass.code;
            assert!(
                code.len() <= 5 && code.iter().all(|(_, line)| line.len() <= 28),
                "{code:?} will not fit"
            );
        }
        assert!(code.iter().any(|&(op, _)| op == event.op()), "{event:?} has no line in {code:?}");
    }
}

#[test]
fn arbitrary_bytes_never_panic_and_never_split_the_strategies() {
    for seed in seeds(400) {
        let mut rng = Rng::with_seed(seed);
        let mut table = Table::random(&mut rng);
        for _ in 0..rng.usize(1..40) {
            let start = rng.usize(..table.bytes.len());
            let end = table.bytes.len().min(start + (1 << rng.u8(..12)));
            rng.fill(&mut table.bytes[start..end]);
        }
        let _ = identify(&table.bytes[..rng.usize(..table.bytes.len())]);
        let subject = table.subject(Kernel::best());
        let query = table.query(&subject);
        let first = scan(&subject, &query, &STRATEGIES[0]);
        for strategy in STRATEGIES {
            assert_eq!(scan(&subject, &query, strategy), first, "seed {seed}, {}", strategy.name);
            let trace = PageTrace::record(&subject, &query, strategy, rng.usize(..6));
            trace.state_at(trace.steps());
        }
        for page in table.bytes.chunks(table.page_size).filter_map(|bytes| Page::new(bytes).ok()) {
            for tuple in page.pointers().filter_map(|(_, pointer)| page.stored_at(pointer)) {
                std::hint::black_box((tuple.null_bitmap_text(), subject.source.columns.fit(tuple)));
            }
        }
        let prepass = Prepass::run(&subject, &query, &Progress::default()).unwrap();
        run_scheduled(&subject, &query, &prepass, settings(2, 4), seed);
    }
}

fn trace_of(table: &str, name: &str) -> PageTrace {
    let subject = sample(table);
    PageTrace::record(&subject, &query(&subject, "sum(a)", ""), strategy(name), 3)
}

fn tested_addresses(trace: &PageTrace) -> Vec<usize> {
    events(trace)
        .filter_map(
            |event| if let Event::Test { address, .. } = event { Some(address) } else { None },
        )
        .collect()
}

#[test]
fn forward_reads_memory_downward_and_reverse_upward() {
    let (forward, reverse) = (
        tested_addresses(&trace_of("large", "head")),
        tested_addresses(&trace_of("large", "andres")),
    );
    assert_eq!(forward.len(), 185);
    assert!(forward.is_sorted_by(|a, b| a > b) && reverse.iter().eq(forward.iter().rev()));
}

#[test]
fn reverse_prefetches_five_pointers_ahead_and_fills_the_array_from_slot_290() {
    let trace = trace_of("churn", "reverse");
    let state = trace.state_at(trace.steps());
    let expected = (1..=trace.lines() as u16)
        .map(|item| Aim::Pointer { item: ItemNumber(item + 5), items_ahead: 5 });
    assert!(state.prefetches.iter().map(|issued| issued.prefetch.aim).eq(expected));
    assert!(
        state.prefetches.iter().all(|issued| issued.prefetch.address - issued.prefetch.from == 20)
    );
    assert_eq!(state.filled().end, 291);
}

#[test]
fn an_all_visible_page_is_neither_tested_nor_reversed() {
    for strategy in ["forward", "reverse"] {
        let trace = trace_of("vacuumed", strategy);
        let state = trace.state_at(trace.steps());
        assert_eq!(
            (tested_addresses(&trace).len(), state.prefetches.len(), state.filled().start),
            (0, 0, 0)
        );
    }
}

#[test]
fn next_tuple_prefetches_gain_something_only_on_all_visible_pages() {
    for (table, can_gain) in [("large", false), ("vacuumed", true)] {
        let trace = trace_of(table, "david");
        let state = trace.state_at(trace.steps());
        assert_eq!(state.prefetches.len(), state.filled().len() - 1);
        assert_eq!(
            state.prefetches.iter().any(|issued| issued.found == LineState::Untouched),
            can_gain
        );
    }
}

#[test]
fn simd_prefetches_every_line_of_a_later_page_once() {
    let subject = sample("large");
    let query = query(&subject, "sum(a)", "");
    let mut lines = Vec::new();
    for index in 6..10 {
        let trace = PageTrace::record(&subject, &query, strategy("simd"), index);
        let addresses = trace
            .state_at(trace.steps())
            .prefetches
            .into_iter()
            .map(|issued| index * 8192 + issued.prefetch.address);
        lines.extend(
            addresses.filter(|address| address / 8192 == 10).map(|address| address % 8192 / 64),
        );
    }
    assert_eq!(lines, (0..128).collect::<Vec<_>>());
}
