//! What each strategy reads and prefetches, and in what order.

use pgscanviz::internals::heap::ItemNumber;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::scan::seq::{Aim, Event, Plan, Prefetch, STRATEGIES, Scanner, Stop};
use pgscanviz::internals::timeline::page::PageTrace;
use pgscanviz::internals::timeline::page_state::LineState;

use crate::support::{PAGE, events, load_clock, query, run, sample, strategy};

fn plan(name: &str, distance: Option<u16>) -> Plan {
    Plan::from(strategy(name)).at_distance(distance)
}

fn trace_at(table: &str, plan: Plan, index: usize) -> PageTrace {
    let context = sample(table);
    PageTrace::record(&context, &query(&context, "sum(a)", ""), plan, index)
}

fn trace_of(table: &str, name: &str) -> PageTrace {
    trace_at(table, plan(name, None), 3)
}

fn tests(trace: &PageTrace) -> Vec<(ItemNumber, usize)> {
    let test = |event| match event {
        Event::Test { item, address, .. } => Some((item, address)),
        _ => None,
    };
    events(trace).filter_map(test).collect()
}

fn prefetches(trace: &PageTrace) -> Vec<Prefetch> {
    trace.end.prefetches.iter().map(|issued| issued.prefetch).collect()
}

fn prefetched_tuples(trace: &PageTrace) -> Vec<ItemNumber> {
    let tuple = |prefetch: Prefetch| match prefetch.aim {
        Aim::Tuple { item, .. } => Some(item),
        _ => None,
    };
    prefetches(trace).into_iter().filter_map(tuple).collect()
}

#[test]
fn the_forward_family_reads_memory_downward_and_the_reverse_family_upward() {
    let forward = tests(&trace_of("large", "head"));
    assert!(forward.len() == 185 && forward.is_sorted_by(|a, b| a.1 > b.1));
    for name in ["next-tuple", "early-prefetch", "batched", "next-page"] {
        assert_eq!(tests(&trace_of("large", name)), forward, "{name}");
    }
    for name in ["andres", "david+andres", "reverse+tuple-prefetch", "reverse-unrolled"] {
        assert!(tests(&trace_of("large", name)).iter().eq(forward.iter().rev()), "{name}");
    }
}

#[test]
fn reverse_prefetches_five_pointers_ahead_and_fills_the_array_from_slot_290() {
    for (asked, ahead) in [(None, 5), (Some(40), 40)] {
        let trace = trace_at("churn", plan("reverse", asked), 3);
        let expected = (1..=trace.lines() as u16)
            .map(|item| Aim::Pointer { item: ItemNumber(item + ahead), items_ahead: ahead });
        assert!(prefetches(&trace).iter().map(|prefetch| prefetch.aim).eq(expected));
        assert!(prefetches(&trace).iter().all(|p| p.address - p.from == 4 * usize::from(ahead)));
        assert_eq!(trace.end.filled().end, 291);
    }
}

#[test]
fn reverse_unrolled_asks_for_each_cache_line_of_pointers_once() {
    let trace = trace_of("large", "reverse-unrolled");
    // The header and 185 pointers take 12 lines.
    assert!(prefetches(&trace).iter().map(|prefetch| prefetch.address / 64).eq(1..=12));
}

#[test]
fn batched_reads_every_pointer_before_it_tests_a_tuple() {
    let all: Vec<Event> = events(&trace_of("churn", "batched")).collect();
    let last_pointer = all.iter().rposition(|event| matches!(event, Event::Pointer(_))).unwrap();
    assert!(
        last_pointer < all.iter().position(|event| matches!(event, Event::Test { .. })).unwrap()
    );
}

#[test]
fn a_tuple_prefetch_comes_that_many_tests_before_its_own() {
    for (name, distance) in [
        ("reverse+tuple-prefetch", 1),
        ("reverse+tuple-prefetch", 7),
        ("early-prefetch", 1),
        ("early-prefetch", 7),
    ] {
        let trace = trace_at("large", plan(name, Some(distance)), 3);
        let order: Vec<ItemNumber> = tests(&trace).into_iter().map(|(item, _)| item).collect();
        assert_eq!(prefetched_tuples(&trace), order[distance.into()..], "{name}");
        let mut tested = 0;
        for event in events(&trace) {
            match event {
                Event::Test { .. } => tested += 1,
                Event::Prefetch(Prefetch { aim: Aim::Tuple { item, .. }, .. }) => {
                    assert_eq!(item, order[tested + usize::from(distance)], "{name}")
                }
                _ => {}
            }
        }
    }
}

#[test]
fn an_all_visible_page_is_neither_tested_nor_reversed() {
    for strategy in STRATEGIES.iter().filter(|strategy| strategy.name != "simd") {
        let trace = trace_of("vacuumed", strategy.name);
        assert_eq!((tests(&trace).len(), trace.end.filled().start), (0, 0), "{}", strategy.name);
    }
    for name in ["forward", "reverse", "reverse+tuple-prefetch", "reverse-unrolled", "batched"] {
        assert_eq!(prefetches(&trace_of("vacuumed", name)), [], "{name}");
    }
    let early = trace_of("vacuumed", "early-prefetch");
    assert_eq!(prefetched_tuples(&early).len(), early.end.filled().len() - 1);
}

#[test]
fn next_tuple_prefetches_gain_something_only_on_all_visible_pages() {
    for (table, can_gain) in [("large", false), ("vacuumed", true)] {
        let state = trace_of(table, "david").end;
        assert_eq!(state.prefetches.len(), state.filled().len() - 1);
        let gains = state.prefetches.iter().any(|issued| issued.found == LineState::Untouched);
        assert_eq!(gains, can_gain);
    }
}

#[test]
fn a_backward_scan_prefetches_the_tuples_that_it_will_take_next() {
    let trace = trace_at("large", Plan { is_backward: true, ..plan("next-tuple", Some(2)) }, 3);
    assert!(prefetched_tuples(&trace).into_iter().eq((1..=183).rev().map(ItemNumber)));
}

#[test]
fn page_prefetches_name_every_line_of_a_later_page_and_none_beyond_the_table() {
    // At AVX-512's width a line is asked for twice: into L2, and later into L1.
    let cases = [
        ("simd", Kernel::Portable, 1),
        ("simd", Kernel::PortableWide, 2),
        ("next-page", Kernel::Portable, 1),
    ];
    for (name, kernel, times) in cases {
        let context = ScanContext { kernel, ..sample("large") };
        let query = query(&context, "sum(a)", "");
        for (distance, is_backward) in [(1, false), (4, false), (9, false), (4, true)] {
            let plan = Plan { is_backward, ..plan(name, Some(distance)) };
            let asked_at = |index| prefetches(&PageTrace::record(&context, &query, plan, index));
            let mut lines = Vec::new();
            for before in 1..=12 {
                let asked = asked_at(if is_backward { 20 + before } else { 20 - before });
                let on_page = asked.into_iter().filter(|p| p.address / PAGE == before);
                lines.extend(on_page.map(|prefetch| prefetch.address % PAGE / 64));
            }
            lines.sort_unstable();
            let expected: Vec<_> = (0..128 * times).map(|n| n / times).collect();
            assert_eq!(lines, expected, "{name} at {distance}, {kernel:?}");
            assert_eq!(asked_at(if is_backward { 0 } else { 43 }), []);
        }
    }
}

#[test]
fn every_distance_changes_the_prefetches_and_0_switches_them_off() {
    for strategy in STRATEGIES {
        let at = |distance| prefetches(&trace_at("large", plan(strategy.name, Some(distance)), 3));
        assert_eq!(at(2) != at(3), strategy.distance.is_some(), "{}", strategy.name);
        // These two take the distance for their tuples, and keep the patch's for the pointers.
        let kept = if strategy.name.starts_with("reverse+") { 185 } else { 0 };
        assert_eq!(at(0).len(), kept, "{}", strategy.name);
    }
}

#[test]
fn a_stop_counts_the_same_steps_as_the_screens() {
    let Some(clock) = load_clock("the test of stopping a scan") else { return };
    for (table, select) in [
        ("large", "count(*)"),
        ("churn", "sum(a)"),
        ("vacuumed", "sum(a)"),
        ("vacuumed", "count(*)"),
    ] {
        let context = sample(table);
        let query = query(&context, select, "");
        for strategy in STRATEGIES {
            let steps = PageTrace::record(&context, &query, strategy, 3).steps();
            let is_reached = |step| {
                let mut stop = Stop::after(step, &0, clock);
                Scanner::new(&context, &query, strategy).scan_stopped(3, &mut stop);
                stop.ticks.is_some()
            };
            let reached = [0, 1, steps, steps + 1].map(is_reached);
            assert_eq!(reached, [false, true, true, false], "{} on {table}", strategy.name);
        }
    }
}

#[test]
fn the_command_line_turns_scans_around_and_says_when_a_distance_does_nothing() {
    let scan = |more: &[&str]| run(&[&["scan", "--sample", "churn"], more].concat());
    let forward = scan(&["--tids"]).clean().stdout;
    for strategy in STRATEGIES {
        let backward = scan(&["--tids", "--backward", "--strategy", strategy.name]).clean().stdout;
        assert!(backward.lines().eq(forward.lines().rev()), "{}", strategy.name);
    }
    let prose = scan(&["--strategy", "early-prefetch", "--distance", "8"]).clean().stdout;
    assert!(prose.contains("(a reconstruction, 8 items ahead)"), "{prose}");
    scan(&["--strategy", "forward", "--distance", "8"]).assert_says(0, "next-page");
    scan(&["--distance", "1025"]).assert_says(2, "0 to 1,024");
    scan(&["--strategy", "revers"]).assert_says(2, "reverse-unrolled");
    scan(&["--backward", "--workers", "1"]).assert_says(2, "only runs forward");
}
