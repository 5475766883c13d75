//! Seeded properties of the sequential scans and their traces.

use fastrand::Rng;
use pgscanviz::internals::heap::identify::identify;
use pgscanviz::internals::heap::{Geometry, Infomask, ItemNumber, Page, Tuple};
use pgscanviz::internals::machine::cpu::CacheLine;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::mvcc::{Hinted, NoSegments};
use pgscanviz::internals::query::{Columns, Query};
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::Variant;
use pgscanviz::internals::scan::seq::{
    Event, MAX_DISTANCE, Plan, STRATEGIES, Scanner, Stop, Strategy,
};
use pgscanviz::internals::scan::{Outcome, ScanContext};
use pgscanviz::internals::source::{Relation, Source};
use pgscanviz::internals::timeline::page::PageTrace;

use crate::bitmap_runs::{Bitmap, scheduled};
use crate::model::naive;
use crate::model::table::Table;
use crate::support::{PAGE, events, load_clock, query, sample, sample_bytes, seeds, strategy};

fn random_table(seed: u64) -> Table {
    let mut rng = Rng::with_seed(seed);
    let mut table = Table::random(&mut rng);
    if seed % 2 == 1 {
        table.damage(&mut rng);
    }
    table
}

pub fn kernels() -> Vec<Kernel> {
    [Kernel::available(), vec![Kernel::PortableWide]].concat()
}

/// At any distance, and in either direction.
fn random_plan(strategy: &'static Strategy, rng: &mut Rng) -> Plan {
    let distance = [None, None, Some(0), Some(rng.u16(..9)), Some(rng.u16(..=MAX_DISTANCE))];
    Plan { is_backward: rng.bool(), ..strategy.into() }.at_distance(rng.choice(distance).flatten())
}

fn context_of(bytes: &[u8], columns: Columns) -> ScanContext {
    let relation = Relation::from_bytes(bytes, Geometry::DEFAULT).unwrap();
    ScanContext::new(Source {
        columns,
        ..Source::new(String::new(), relation, Box::new(NoSegments))
    })
}

fn scan(context: &ScanContext, query: &Query, plan: impl Into<Plan>) -> Outcome {
    let mut scanner = Scanner::new(context, query, plan);
    scanner.scan(0..context.source.relation.pages());
    scanner.finish()
}

#[test]
fn every_strategy_and_kernel_equals_the_naive_scan() {
    let (mut rows, mut damaged) = (0, 0);
    for seed in seeds(1500) {
        let table = random_table(seed);
        let expected = naive::scan(&table);
        let mut context = table.context(Kernel::Portable);
        context.cache_line = [CacheLine::Standard, CacheLine::Wide][seed as usize / 2 % 2];
        let query = table.query(&context);
        let first = scan(&context, &query, &STRATEGIES[0]);
        assert_eq!(first.totals.values(&query), expected.values, "seed {seed}");
        assert!(
            first.damage.named.iter().map(|(block, _)| block.0).eq(expected.damaged.clone()),
            "seed {seed}"
        );
        let mut rng = Rng::with_seed(seed);
        for kernel in kernels() {
            context.kernel = kernel;
            for strategy in STRATEGIES {
                let plan = random_plan(strategy, &mut rng);
                assert_eq!(
                    scan(&context, &query, plan),
                    first,
                    "seed {seed}, {plan:?}, {kernel:?}"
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
    let mut passes = std::collections::BTreeSet::new();
    for seed in seeds(200) {
        let table = random_table(seed);
        let context = table.context(kernels()[seed as usize / 2 % kernels().len()]);
        let query = table.query(&context);
        let expected = naive::scan(&table).tids;
        let mut rng = Rng::with_seed(seed);
        for strategy in STRATEGIES {
            let (plan, mut tids) = (random_plan(strategy, &mut rng), Vec::new());
            for index in
                Scanner::new(&context, &query, plan).order(0..context.source.relation.pages())
            {
                let trace = PageTrace::record(&context, &query, plan, index);
                let state = trace.state_at(trace.steps());
                let mut scanner = Scanner::new(&context, &query, plan);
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
                passes.extend(trace.passes().map(|(_, pass)| pass.title));
            }
            if plan.is_backward {
                tids.reverse();
            }
            assert_eq!(tids, expected, "seed {seed}, {}", strategy.name);
        }
    }
    assert!(
        passes.contains("stacked?") && passes.contains("compare"),
        "the tables miss a path: {passes:?}"
    );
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
fn simd_refuses_a_tuple_with_more_columns_than_its_table_as_the_others_do() {
    let mut bytes = sample_bytes("churn")[..PAGE].to_vec();
    let columns = "create table t (a int8, b int8, c int8)".parse().unwrap();
    let page = Page::new(&bytes).unwrap();
    let (item, _) = page
        .valid_tuples()
        .filter(|it| it.1.infomask().contains(Infomask::SETTLED))
        .last()
        .unwrap();
    let natts = page.pointer(item).unwrap().offset() + Tuple::T_INFOMASK2;
    bytes[natts] += 1;
    let mut context = context_of(&bytes, columns);
    let query = query(&context, "sum(a)", "");
    for kernel in kernels() {
        context.kernel = kernel;
        assert_eq!(scan(&context, &query, strategy("simd")).damage.count, 1, "{kernel:?}");
    }
}

#[test]
fn arbitrary_bytes_never_panic_and_never_split_the_strategies() {
    let clock = load_clock("the comparison of timed and untimed scans");
    for seed in seeds(400) {
        let mut rng = Rng::with_seed(seed);
        let mut table = Table::random(&mut rng);
        for _ in 0..rng.usize(1..40) {
            let start = rng.usize(..table.bytes.len());
            let end = table.bytes.len().min(start + (1 << rng.u8(..12)));
            rng.fill(&mut table.bytes[start..end]);
        }
        let _ = identify(&table.bytes[..rng.usize(..table.bytes.len())]);
        let context = table.context(Kernel::best());
        let query = table.query(&context);
        let first = scan(&context, &query, &STRATEGIES[0]);
        for strategy in STRATEGIES {
            assert_eq!(scan(&context, &query, strategy), first, "seed {seed}, {}", strategy.name);
            let trace = PageTrace::record(&context, &query, strategy, rng.usize(..6));
            trace.state_at(trace.steps());
            if let Some(clock) = clock {
                let mut scanner = Scanner::new(&context, &query, strategy);
                for index in 0..context.source.relation.pages() {
                    scanner.scan_stopped(index, &mut Stop::after(rng.usize(..40), &0, clock));
                }
                assert_eq!(scanner.finish(), first, "seed {seed}, {} when stopped", strategy.name);
            }
        }
        for page in table.bytes.chunks(table.page_size).filter_map(|bytes| Page::new(bytes).ok()) {
            for tuple in page.pointers().filter_map(|(_, pointer)| page.stored_at(pointer)) {
                std::hint::black_box((tuple.null_bitmap(), context.source.columns.fit(tuple)));
            }
        }
        let variant = [Variant::PG16, Variant::STREAM18][seed as usize / 2 % 2];
        Bitmap::of(context, query, WorkMem(seed as u32 % 3)).run(scheduled(variant, 2, 4, seed));
    }
}

#[test]
fn simd_notices_one_odd_item_anywhere_on_a_stacked_page() {
    let stacked = &sample_bytes("large")[..PAGE];
    let columns = sample("large").source.columns;
    for item in 1..=185 {
        let (pointer, tuple) = (20 + 4 * item, PAGE - 40 * item);
        // Dead, shorter, misplaced, rolled back, with b NULL, and with another t_hoff.
        let oddities = [
            (pointer + 2, 0x01),
            (pointer + 2, 0x10),
            (pointer, 0x08),
            (tuple + 21, 0x03),
            (tuple + 23, 0x02),
            (tuple + 22, 0x08),
        ];
        for (at, bits) in oddities {
            let mut bytes = stacked.to_vec();
            bytes[at] ^= bits;
            let mut context = context_of(&bytes, columns.clone());
            let query = query(&context, "sum(a), count(b)", "a <> 7");
            let expected = scan(&context, &query, strategy("forward"));
            for kernel in kernels() {
                context.kernel = kernel;
                assert_eq!(
                    scan(&context, &query, strategy("simd")),
                    expected,
                    "byte {at}, {kernel:?}"
                );
            }
        }
    }
}

#[test]
fn hint_bits_change_no_result_and_a_second_scan_finds_none_to_set() {
    let mut tuples = 0;
    for seed in seeds(300) {
        let mut table = Table::random(&mut Rng::with_seed(seed));
        let (stored, expected) = (table.context(Kernel::best()), naive::scan(&table));
        let mut hint = || {
            let mut hinted = Hinted::default();
            let pages = table.bytes.chunks_mut(table.page_size);
            pages.for_each(|page| hinted.add_page(page, &mut stored.checker()));
            hinted.tuples
        };
        tuples += hint();
        assert_eq!(hint(), 0, "seed {seed}");
        assert_eq!(naive::scan(&table), expected, "seed {seed}");
    }
    assert!(tuples > 1000);
}
