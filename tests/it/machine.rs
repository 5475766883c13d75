//! Counters, NUMA policies and `doctor`. What a machine lacks must be said, never made up.

use std::hint::black_box;

use pgscanviz::internals::machine::counters::{Counters, EventCode};
use pgscanviz::internals::machine::memory::private_area;
use pgscanviz::internals::machine::numa::{Binding, Policy, Topology, shares_of};
use pgscanviz::internals::machine::os::pin_this_thread;

use crate::support::{Scratch, did_not_run, has_linux, run, run_json};

#[test]
fn software_events_are_counted_where_hardware_ones_would_be() {
    if !has_linux("the test of perf_event_open") {
        return;
    }
    let [faults, minor_faults, unknown] = [2, 5, 9999].map(|config| EventCode { kind: 1, config });
    let mut counters =
        Counters::open([EventCode::TASK_CLOCK, faults, minor_faults, faults, unknown]);
    if let Some(reason) = &counters.gaps()[0] {
        return did_not_run("the test of perf_event_open", reason);
    }
    let mut touch = |pages: usize| {
        let mut area = private_area(pages * 4096, false).unwrap();
        counters
            .count(|| black_box(&mut area).iter_mut().step_by(4096).for_each(|byte| *byte = 1))
            .1
    };
    for pages in [3000, 500] {
        let [clock, faults, minor_faults, _, unknown] =
            touch(pages).map(|count| count.map(|c| c.value));
        assert!(clock.unwrap() > 0.0 && unknown.is_none());
        for counted in [faults, minor_faults].map(Option::unwrap) {
            assert!(
                (pages..pages + 100).contains(&(counted as usize)),
                "{counted} for {pages} pages"
            );
        }
    }
    assert!(counters.gaps()[4].as_ref().unwrap().contains("no such counter"));
}

#[test]
fn policies_name_the_right_nodes_of_a_larger_machine() {
    let scratch = Scratch::new();
    scratch.write("online", "0-2,4\n");
    // Node 4 has CPUs but no memory.
    scratch.write("has_memory", "0-2\n");
    for (node, cpus, distances) in [
        (0, "0-3,16-19", "10 12 32 32"),
        (1, "4-7", "12 10 32 32"),
        (2, "8-11", "30 32 10 12"),
        (4, "12-15", "32 30 12 10"),
    ] {
        scratch.write(&format!("node{node}/cpulist"), cpus);
        scratch.write(&format!("node{node}/distance"), distances);
    }
    let nodes = |cpu, allowed| {
        let topology = Topology::read(scratch.path("").as_ref(), cpu, allowed);
        [Policy::Local, Policy::Remote, Policy::Interleave]
            .map(|policy| topology.binding(policy).ok().map(|binding| binding.nodes))
    };
    assert_eq!(nodes(17, None), [Some(vec![0]), Some(vec![2]), Some(vec![0, 1, 2])]);
    assert_eq!(nodes(9, None), [Some(vec![2]), Some(vec![1]), Some(vec![0, 1, 2])]);
    assert_eq!(nodes(12, None), [None, Some(vec![0]), Some(vec![0, 1, 2])]);
    assert_eq!(nodes(5, Some("1")), [Some(vec![1]), None, Some(vec![1])]);
}

#[test]
fn pages_on_the_wrong_nodes_are_noticed() {
    let is_met = |policy, nodes: &[u32], shares: &[(u32, f64)]| {
        Binding { policy, nodes: nodes.into() }.is_met_by(&shares.iter().copied().collect())
    };
    assert!(is_met(Policy::Remote, &[1], &[(1, 1.0)]));
    assert!(!is_met(Policy::Remote, &[1], &[(0, 0.05), (1, 0.95)]));
    assert!(is_met(Policy::Interleave, &[0, 1], &[(0, 0.45), (1, 0.55)]));
    assert!(!is_met(Policy::Interleave, &[0, 1], &[(0, 0.9), (1, 0.1)]));
}

#[test]
fn the_kernel_itself_reports_the_policy_that_was_asked_for() {
    if !has_linux("the test of NUMA policies") {
        return;
    }
    let topology = Topology::seen_from(pin_this_thread(None).unwrap());
    for (policy, word) in [(Policy::Local, "bind"), (Policy::Interleave, "interleave")] {
        let binding = match topology.working_binding(policy) {
            Ok(binding) => binding,
            Err(reason) => return did_not_run("the test of mbind", &reason),
        };
        let mut area = private_area(4 << 20, false).unwrap();
        binding.apply(&mut area).unwrap();
        assert!(!binding.is_met_by(&shares_of(&area).unwrap()), "untouched pages are nowhere yet");
        area.fill(1);
        assert!(binding.is_met_by(&shares_of(&area).unwrap()));
        let maps = std::fs::read_to_string("/proc/self/numa_maps").unwrap();
        assert!(
            maps.contains(&format!("{:x} {word}:{}", area.as_ptr().addr(), binding.nodes[0])),
            "{maps}"
        );
    }
}

#[test]
fn doctor_and_bench_agree_on_what_can_be_measured() {
    let doctor = run_json(&["doctor"]).clean().json();
    let works = |name: &str| {
        let checks = doctor["checks"].as_array().unwrap();
        let check = checks.iter().find(|check| check["name"] == name).unwrap();
        assert!(check["detail"].as_str().unwrap().len() > 5);
        check["state"] == "ok"
    };
    let args = "bench seq --sample large --strategies simd --rounds 3 --memory default,local,remote,interleave";
    let report = run_json(&Vec::from_iter(args.split(' '))).json();
    let rows = report["results"].as_array().unwrap();
    for policy in ["local", "remote", "interleave"] {
        let row = rows.iter().find(|row| row["memory"] == policy).unwrap();
        let is_possible = works(&format!("{policy} memory"));
        assert_eq!(
            [row["median_seconds"].is_f64(), row["unavailable"].is_null()],
            [is_possible; 2]
        );
    }
    assert!(report["numa_nodes"].as_u64() > Some(1) || !works("remote memory"));
    for (name, field) in [
        ("task-clock", "task_clock_seconds"),
        ("cycles", "cycles"),
        ("instructions", "instructions"),
    ] {
        let is_counted = rows[0]["counters"][field].as_f64().is_some_and(|count| count > 0.0);
        assert_eq!(
            [is_counted, report["counters_unavailable"][name].is_null()],
            [works(name); 2],
            "{name}"
        );
    }
    assert!(run(&["doctor"]).clean().stdout.lines().skip(2).all(|line| line.chars().count() <= 80));
}

#[test]
fn a_cgroups_room_is_its_limit_less_what_it_uses_besides_cached_files() {
    if !has_linux("the test of a cgroup's room") {
        return;
    }
    let scratch = crate::support::Scratch::new();
    let room =
        || pgscanviz::internals::machine::host::available_in_cgroup(scratch.path("").as_ref());
    scratch.write("memory.current", "700\n");
    scratch.write("memory.stat", "anon 400\nfile 300\nactive_file 100\ninactive_file 150\n");
    scratch.write("memory.max", "max\n");
    assert_eq!(room(), None);
    scratch.write("memory.max", "1000\n");
    assert_eq!(room(), Some(550));
}
