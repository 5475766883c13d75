//! The bitmap scan's steps, under seeded schedules and on real threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pgscanviz::heap::large;
use pgscanviz::progress::Progress;
use pgscanviz::query::Query;
use pgscanviz::scan::Clock;
use pgscanviz::scan::bitmap::{
    Event, Flow, Prepass, Report, Settings, SharedScan, Worker, run_on_threads,
};
use pgscanviz::scan::{NoProbe, Probe, Subject};
use pgscanviz::source::Source;
use pgscanviz::trace::recorder::{MAX_EVENTS, record};
use pgscanviz::trace::timeline::{Record, Timeline};

use crate::support::{
    PAGE, Scratch, in_repository, query, run_json, sample, sample_bytes, settings,
};

struct VirtualClock(AtomicU64);

impl Clock for VirtualClock {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }
}

struct Log<'a>(&'a mut Vec<Record>, u64, usize);

impl Probe<Event> for Log<'_> {
    fn emit(&mut self, event: Event) {
        self.0.push(Record { nanos: self.1, worker: self.2 as u8, event });
    }
}

/// Gives each step, which takes 2 µs, to a worker chosen at random among those not waiting.
pub fn run_scheduled(
    subject: &Subject,
    query: &Query,
    prepass: &Prepass,
    settings: Settings,
    seed: u64,
) -> (Report, Vec<Record>) {
    let clock = VirtualClock(AtomicU64::new(0));
    let scan =
        SharedScan::new(subject, query, prepass, settings, &clock).unwrap().keeping_tids(true);
    let mut workers: Vec<_> =
        (0..settings.participants()).map(|_| (Worker::new(&scan), Flow::Continue)).collect();
    let (mut rng, mut records) = (fastrand::Rng::with_seed(seed), Vec::new());
    while workers.iter().any(|(_, flow)| *flow != Flow::Done) {
        let number = rng.u32(..workers.len() as u32) as usize;
        let (now, (worker, flow)) = (clock.0.fetch_add(2000, Relaxed), &mut workers[number]);
        if !matches!(*flow, Flow::WaitUntil(time) if time > Duration::from_nanos(now)) {
            *flow = worker.step(&mut Log(&mut records, now, number)).unwrap();
        }
    }
    (scan.report(workers.into_iter().map(|(worker, _)| worker.finish()), clock.now()), records)
}

fn prepare(subject: Subject, filter: &str) -> (Subject, Query, Prepass) {
    let query = query(&subject, "count(*), sum(b)", filter);
    let prepass = Prepass::run(&subject, &query, &Progress::default()).unwrap();
    (subject, query, prepass)
}

#[test]
fn a_serial_scan_reads_and_advises_exactly_as_postgresql_16_did_under_strace() {
    let (subject, query, prepass) = prepare(sample("bitmap"), "a between 1 and 8");
    let call = |record: &Record| match record.event {
        Event::Claim { entry } => Some(format!(" R{}", prepass.bitmap.page(entry))),
        Event::Advised { entry, .. } => Some(format!(" A{}", prepass.bitmap.page(entry))),
        _ => None,
    };
    let line = |eic| {
        let (_, records) = run_scheduled(&subject, &query, &prepass, settings(0, eic), 0);
        format!("eic {eic}:{}\n", records.iter().filter_map(call).collect::<String>())
    };
    let servers =
        std::fs::read_to_string(in_repository("sample-data/answers/bitmap.calls.txt")).unwrap();
    assert_eq!([0, 1, 2, 8].map(line).concat(), servers);
}

/// Checks what must hold after every event, and that the events add up to the report.
fn check_run(settings: Settings, prepass: &Prepass, report: &Report, records: &[Record]) {
    let entries = prepass.bitmap.entries();
    let mut timeline = Timeline::new(settings, entries);
    timeline.extend(records);
    let mut state = timeline.state_at(0);
    for record in records {
        let before = state.clone();
        state.apply(record);
        assert!((0..=state.prefetch_target.max(0)).contains(&state.prefetch_pages), "{state:?}");
        assert!((before.prefetch_target..=settings.eic.into()).contains(&state.prefetch_target));
        match record.event {
            Event::Claim { entry } => assert_eq!(entry, before.claimed),
            Event::Pull { entry } | Event::CatchUp { entry } => assert_eq!(entry, before.pulled),
            _ => {}
        }
    }
    assert_eq!((&state, &state), (timeline.head(), &timeline.state_at(records.len())));
    let advice: u32 = state.lanes.iter().map(|lane| lane.advice_calls).sum();
    let late: u32 = state.lanes.iter().map(|lane| lane.late_advice_calls).sum();
    let statistics = report.statistics;
    assert_eq!([entries, state.claimed].map(u64::from), [statistics.exact_pages; 2]);
    assert_eq!(
        [advice, late].map(u64::from),
        [statistics.advice_calls, statistics.late_advice_calls]
    );
    assert_eq!((advice > 0, statistics.out_of_sync), (settings.eic > 0, 0));
}

#[test]
fn any_schedule_gives_the_same_rows_and_keeps_the_counters_in_bounds() {
    let (subject, query, prepass) = prepare(sample("bitmap"), "a between 1 and 8");
    let (serial, _) = run_scheduled(&subject, &query, &prepass, settings(0, 0), 0);
    for seed in 0..150 {
        let settings = settings(seed % 6, [0, 1, 2, 8, 1000][seed % 5]);
        let (report, records) = run_scheduled(&subject, &query, &prepass, settings, seed as u64);
        assert_eq!((&report.outcome, &report.tids), (&serial.outcome, &serial.tids), "seed {seed}");
        check_run(settings, &prepass, &report, &records);
    }
}

#[test]
fn advice_hides_a_simulated_delay() {
    let (subject, query, prepass) = prepare(sample("bitmap"), "a = 77");
    let read_delay = Duration::from_millis(1);
    let virtual_time = |eic| {
        run_scheduled(&subject, &query, &prepass, Settings { read_delay, ..settings(0, eic) }, 0)
            .0
            .elapsed
    };
    assert!(virtual_time(0) >= read_delay * prepass.bitmap.entries());
    assert!(virtual_time(8) < virtual_time(0) / 3);
}

#[test]
fn means_are_taken_as_each_block_is_claimed() {
    let result =
        run_json(&["bitmap", "--sample", "bitmap", "--where", "a >= 0 and b < 60", "--eic", "1"])
            .clean()
            .json();
    // Three blocks, claimed with 0, 1 and 1 advised ahead.
    assert_eq!([&result["mean_lead"], &result["mean_counter"]], [2.0 / 3.0; 2]);
    let empty = run_json(&["bitmap", "--sample", "bitmap", "--where", "a < 0"]).clean().json();
    assert!(empty["mean_lead"].is_null() && empty["rows"] == 0);
}

#[test]
fn real_threads_are_recorded_in_a_true_order_and_a_full_recording_costs_no_accuracy() {
    let (subject, query, prepass) = prepare(sample("bitmap"), "a < 100");
    let record_up_to = |limit| {
        let mut records = Vec::new();
        let run = record(
            &subject,
            &query,
            &prepass,
            settings(5, 8),
            limit,
            &Progress::default(),
            |new| records.extend(new),
        );
        (run.unwrap(), records)
    };
    for _ in 0..20 {
        let (whole, records) = record_up_to(MAX_EVENTS);
        assert_eq!(whole.dropped, 0);
        check_run(settings(5, 8), &prepass, &whole.report, &records);
        let (cut, records) = record_up_to(100);
        assert!(records.len() == 100 && cut.dropped > 500);
        assert_eq!(cut.report.outcome, whole.report.outcome);
    }
}

#[test]
fn a_failed_read_stops_every_worker_with_one_error() {
    let scratch = Scratch::new();
    let path = scratch.write("shrinks", sample_bytes("large"));
    let mut source = Source::open(path.as_ref(), None, None).unwrap();
    source.columns = large::COLUMNS.parse().unwrap();
    let (subject, query, prepass) = prepare(Subject::new(source), "a > 0");
    std::fs::File::options().write(true).open(&path).unwrap().set_len(5 * PAGE as u64).unwrap();
    let clock = Instant::now();
    let scan = SharedScan::new(&subject, &query, &prepass, settings(3, 4), &clock).unwrap();
    let error = run_on_threads(&scan, [NoProbe, NoProbe, NoProbe, NoProbe], &Progress::default())
        .unwrap_err();
    assert!(error.to_string().starts_with("cannot read block "), "{error}");
}
