//! The bitmap scan's steps, under seeded schedules and on real threads.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use pgscanviz::internals::heap::{BlockNumber, large};
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::run::tracer::trace;
use pgscanviz::internals::run::{EventLog, MAX_EVENTS, Record};
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::BlockList;
use pgscanviz::internals::scan::io::{
    Access, Cache, Event, Fault, Hits, IoMethod, Lock, RecheckFlag, Report, Settings, SharedScan,
    Variant, Work,
};
use pgscanviz::internals::scan::{Probe, ScanContext};
use pgscanviz::internals::source::{RelationFiles, Source};
use pgscanviz::internals::timeline::bitmap::Timeline;
use pgscanviz::internals::timeline::block_states::BlockState;
use pgscanviz::internals::timeline::run_state::RunState;

use crate::bitmap_runs::{Bitmap, io_methods, scheduled, variants};
use crate::support::{
    PAGE, Scratch, did_not_run, has_linux, run_json, sample_bytes, seeds, settings,
};

/// Far below PostgreSQL's least, so that a sample's bitmap turns lossy.
const TINY: WorkMem = WorkMem(1);

/// Follows one run, and checks what must hold after every event.
struct Checker {
    settings: Settings,
    entries: u32,
    blocks: Arc<BlockList>,
    /// By worker: claims not yet settled, and reservations not yet pulled.
    unsettled: Vec<i64>,
    reserved: Vec<i64>,
    claimed: HashSet<u32>,
    advised: HashSet<u32>,
}

impl Checker {
    fn entry(&self, block: BlockNumber) -> u32 {
        self.blocks.entry_of(block).unwrap()
    }

    fn follow(&mut self, record: &Record, before: &RunState, state: &RunState) {
        let worker = usize::from(record.worker);
        match record.event {
            Event::Claim { block } | Event::PassOver { block } => {
                assert!(self.claimed.insert(self.entry(block)))
            }
            Event::Advised { block, blocks, .. } => {
                let entry = self.entry(block);
                assert!((entry..).take(blocks.into()).all(|entry| self.advised.insert(entry)));
                assert!(
                    self.settings.workers > 0
                        || state.is_stream
                        || (entry > 0 && entry >= state.claimed)
                );
            }
            Event::Pull { block } | Event::CatchUp { block } => {
                assert_eq!(self.entry(block), before.pulled)
            }
            _ => {}
        }
        if state.is_stream {
            self.follow_stream(record.event, before, state, worker);
        } else {
            self.follow_iterators(record.event, before, state, worker);
        }
    }

    fn follow_iterators(
        &mut self,
        event: Event,
        before: &RunState,
        state: &RunState,
        worker: usize,
    ) {
        let Settings { variant, workers, eic, .. } = self.settings;
        assert!((0..=state.prefetch_target.max(0)).contains(&state.prefetch_pages));
        assert!((before.prefetch_target..=eic.into()).contains(&state.prefetch_target));
        let (unsettled, reserved) = (&mut self.unsettled[worker], &mut self.reserved[worker]);
        match event {
            Event::Claim { block } => {
                assert_eq!(self.blocks.entry_of(block).unwrap(), before.claimed);
                *unsettled += 1;
            }
            Event::Decrement | Event::CatchUp { .. } => *unsettled -= 1,
            Event::Increment => *reserved += 1,
            Event::Pull { .. } => *reserved -= 1,
            _ => {}
        }
        if eic == 0 || state.pulled == self.entries {
            return;
        }
        // The counter overstates the lead by just these two, and no worker owes more than one of each.
        let allowed = match variant {
            _ if variant == Variant::EARLY_ADJUST => -1..=0,
            // The fix's catch-ups are not paired with its claims, which is how it can run away.
            _ if variant == Variant::EARLY_DECREMENT && workers > 0 => i64::MIN..=i64::MAX,
            _ => 0..=1,
        };
        assert!(allowed.contains(unsettled) && reserved.abs() <= 1);
        if let Event::Read { .. } = event
            && variant != Variant::EARLY_DECREMENT
        {
            assert_eq!(*unsettled == 1, variant == Variant::LATE_DECREMENT);
        }
        let owed: i64 = self.unsettled.iter().chain(&self.reserved).sum();
        assert_eq!(state.lead(), i64::from(state.prefetch_pages) - owed);
    }

    fn follow_stream(&mut self, event: Event, before: &RunState, state: &RunState, worker: usize) {
        let Settings { variant, eic, io_combine_limit: limit, max_pins, cache, .. } = self.settings;
        let is_draft = [Variant::STREAM_DRAFT, Variant::STREAM_SKIP_LAST].contains(&variant);
        let cap = match variant {
            _ if cache == Cache::Resident && !is_draft => 1,
            _ if is_draft || variant == Variant::STREAM17 => (4 * eic).max(limit),
            _ => (eic + 1) * limit,
        };
        let (lane, cap) = (state.lanes[worker], cap.min(max_pins));
        // The draft limits only the reads that it advises, and passes even that limit.
        assert!(
            (is_draft || lane.in_flight <= eic.max(1))
                && lane.distance <= cap
                && lane.queued <= cap
        );
        assert!(lane.distance > 0 || state.pulled == self.entries);
        match event {
            Event::Claim { block } => assert!(before.lanes[worker].holds < Some((block, false))),
            Event::Read { blocks } => assert!((1..=limit).contains(&blocks)),
            _ => {}
        }
    }
}

/// Also checks that the events add up to the report, which the workers count for themselves.
fn check_run(settings: Settings, blocks: &Arc<BlockList>, report: &Report, records: &[Record]) {
    let (mut timeline, entries) = (Timeline::new(settings, Arc::clone(blocks)), blocks.count());
    // In uneven parts, since no state may depend on how the events arrived.
    records.chunks(300).for_each(|part| timeline.extend(&EventLog::of(part)));
    let zeros = vec![0; settings.lanes()];
    let (claimed, advised) = Default::default();
    let mut checker = Checker {
        settings,
        entries,
        blocks: Arc::clone(blocks),
        unsettled: zeros.clone(),
        reserved: zeros,
        claimed,
        advised,
    };
    let (mut cursor, mut leads) = (timeline.cursor_at(0), Vec::new());
    for record in records {
        let before = cursor.state.clone();
        assert_eq!(
            cursor.next().map(|unpacked| (unpacked.worker, unpacked.event)),
            Some((record.worker, record.event))
        );
        checker.follow(record, &before, &cursor.state);
        if let Event::Claim { .. } = record.event {
            leads.push(before.lead() as f64);
        }
    }
    let (state, figures) = (timeline.head(), report.statistics);
    assert!(*state == cursor.state && *state == timeline.state_at(records.len()));
    assert_eq!([checker.claimed.len() as u64, figures.pages()], [u64::from(entries); 2]);
    for (worker, (lane, account)) in state.lanes.iter().zip(&report.accounts).enumerate() {
        let own = account.statistics;
        let count = |is_counted: fn(Event) -> bool| {
            let own_records = records.iter().filter(|record| usize::from(record.worker) == worker);
            own_records.filter(|record| is_counted(record.event)).count() as u64
        };
        let traced = [
            count(|event| matches!(event, Event::Claim { .. } | Event::PassOver { .. })),
            count(|event| matches!(event, Event::Advised { .. })),
            count(|event| matches!(event, Event::Advised { fault: Some(Fault::Late), .. })),
            lane.queued.into(),
            lane.in_flight.into(),
        ];
        assert_eq!(traced, [own.pages(), own.advice_calls, own.late_advice_calls, 0, 0]);
    }
    use BlockState::*;
    assert!((0..entries).all(|entry| !matches!(
        timeline.block_state(state, entry),
        Ahead | Queued | Advised | Reading
    )));
    if settings.schedule_seed.is_some() && settings.eic > 0 && !leads.is_empty() {
        assert_eq!(figures.mean_lead(), Some(leads.iter().sum::<f64>() / leads.len() as f64));
    }
    let may_advise = match settings.variant {
        _ if settings.cache == Cache::Resident => false,
        _ if settings.method() != IoMethod::Sync => false,
        variant => variant == Variant::STREAM_DRAFT || settings.eic > 0,
    };
    let count =
        |is_counted: fn(&Event) -> bool| records.iter().filter(|it| is_counted(&it.event)).count();
    let reads = count(|it| matches!(it, Event::Arrived)) as u64;
    assert!(!state.is_stream || [figures.read_calls, figures.stream.io_count] == [reads; 2]);
    assert!(may_advise || figures.advice_calls == 0);
    assert!(settings.cache != Cache::Resident || figures.read_calls == 0);
    assert!(
        figures.out_of_sync == 0
            || (settings.variant, settings.workers) == (Variant::EARLY_ADJUST, 0)
    );
}

fn random_settings(seed: u64, variants: &[Variant], methods: &[IoMethod]) -> Settings {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (variant, workers) = (variants[rng.usize(..variants.len())], rng.usize(..7));
    Settings {
        io_method: methods[rng.usize(..methods.len())],
        hits: (rng.u8(..3) == 0).then(|| Hits::Every(rng.u32(1..5))),
        io_combine_limit: [1, 2, 16][rng.usize(..3)],
        max_pins: [3, 20, 1000][rng.usize(..3)],
        skip_fetch: rng.u8(..4) == 0,
        recheck_flag: if rng.bool() { RecheckFlag::Current } else { RecheckFlag::Prefetched },
        cache: if rng.u8(..8) == 0 { Cache::Resident } else { Cache::Warm },
        read_delay: Duration::from_micros([0, 5, 500][rng.usize(..3)]),
        ..scheduled(variant, workers, [0, 1, 2, 8, 100][rng.usize(..5)], seed)
    }
}

/// Each with the rows that a sequential scan finds. On `churn`, HOT updates have changed `b`.
fn bitmaps() -> Vec<(Bitmap, Vec<String>)> {
    let cases = [
        ("bitmap", "a between 70 and 71", WorkMem::DEFAULT),
        ("bitmap", "a between 70 and 71", TINY),
        ("churn", "b between 10 and 12", WorkMem::DEFAULT),
        ("churn", "b between 10 and 16", TINY),
    ];
    let prepare = |(name, filter, work_mem)| {
        let bitmap = Bitmap::sample(name, filter, work_mem);
        assert_eq!(bitmap.blocks.lossy > 0, work_mem == TINY);
        let tids = crate::support::run(&["scan", "--sample", name, "--where", filter, "--tids"])
            .clean()
            .stdout;
        (bitmap, tids.lines().map(String::from).collect())
    };
    cases.map(prepare).into()
}

fn check_settings(settings: Settings, (bitmap, tids): &(Bitmap, Vec<String>)) {
    let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let (report, records) = bitmap.run(settings);
        assert_eq!(report.outcome.totals.rows, tids.len() as u64);
        assert!(
            settings.skip_fetch
                || report.tids.iter().map(ToString::to_string).eq(tids.iter().cloned())
        );
        check_run(settings, &bitmap.blocks, &report, &records);
    }));
    assert!(checked.is_ok(), "with {settings:?}");
}

#[test]
fn thousands_of_interleavings_give_the_same_rows_and_keep_the_invariants() {
    let (bitmaps, variants, methods) = (bitmaps(), variants(), io_methods());
    for seed in seeds(4000) {
        check_settings(
            random_settings(seed, &variants, &methods),
            &bitmaps[seed as usize % bitmaps.len()],
        );
    }
}

#[test]
fn so_do_real_threads() {
    let (bitmaps, variants, methods) = (bitmaps(), variants(), io_methods());
    for seed in seeds(400) {
        let real = Settings {
            schedule_seed: None,
            read_delay: Duration::ZERO,
            ..random_settings(seed, &variants, &methods)
        };
        check_settings(real, &bitmaps[seed as usize % bitmaps.len()]);
    }
}

#[test]
fn a_seed_gives_the_same_run_each_time_and_other_seeds_give_other_orders() {
    let bitmap = Bitmap::sample("bitmap", "a = 77", WorkMem::DEFAULT);
    let records = |seed| bitmap.run(scheduled(Variant::PG16, 3, 4, seed)).1;
    assert_eq!(records(7), records(7));
    let order = |seed| Vec::from_iter(records(seed).iter().map(|record| record.worker));
    assert_eq!((0..100).map(order).collect::<HashSet<_>>().len(), 100);
}

#[test]
fn alone_patch_0010_and_the_final_fix_take_the_same_steps() {
    let bitmap = Bitmap::sample("bitmap", "a between 1 and 8", WorkMem::DEFAULT);
    let records = |variant| bitmap.run(scheduled(variant, 0, 8, 0)).1;
    assert_eq!(records(Variant::LATE_DECREMENT), records(Variant::EARLY_DECREMENT));
    assert_ne!(records(Variant::LATE_DECREMENT), records(Variant::PG16));
}

#[test]
fn prefetching_hides_a_simulated_delay_and_each_workers_time_is_accounted_for() {
    let bitmap = Bitmap::sample("bitmap", "a = 77", WorkMem::DEFAULT);
    for variant in variants() {
        let [plain, prefetched] = [0, 8].map(|eic| bitmap.run(scheduled(variant, 0, eic, 0)).0);
        assert!(prefetched.elapsed < plain.elapsed / 2, "{variant:?}");
        let spent = plain.accounts[0].spent;
        assert_eq!(spent.iter().sum::<Duration>(), plain.elapsed);
        assert!(spent[Work::Reading as usize] > plain.elapsed * 9 / 10);
        let advising = prefetched.accounts[0].spent[Work::Advising as usize];
        assert_eq!(advising.is_zero(), variant == Variant::STREAM_URING);
    }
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
    let Bitmap { context, query, built, blocks } =
        &Bitmap::sample("bitmap", "a < 100", WorkMem::DEFAULT);
    for variant in variants().repeat(3) {
        let settings = Settings { variant, ..settings(5, 8) };
        let record_up_to = |limit| {
            let (mut log, clock) = (EventLog::default(), &settings.clock());
            let scan =
                SharedScan::new(context, query, Access::Bitmap(built), settings, clock).unwrap();
            let report = trace(
                6,
                limit,
                clock,
                |new| log.append(&new),
                |probes| scan.run(probes, &Progress::default()),
            );
            (report.unwrap(), Vec::from_iter(log.records()), log.dropped)
        };
        let (whole, records, dropped) = record_up_to(MAX_EVENTS);
        assert_eq!(dropped, 0);
        check_run(settings, blocks, &whole, &records);
        let (cut, records, dropped) = record_up_to(100);
        assert!(records.len() == 100 && dropped > 400);
        assert_eq!(cut.outcome, whole.outcome);
    }
}

#[test]
fn a_warm_scan_of_a_file_that_has_left_the_cache_says_so() {
    let scratch = Scratch::on_disk();
    let path = scratch.write("t", sample_bytes("large"));
    let context = ScanContext::new(Source::open(path.as_ref(), None, None).unwrap());
    let bitmap = Bitmap::counting(context, "", WorkMem::DEFAULT);
    let files = RelationFiles::of(&bitmap.context.source.relation).unwrap();
    if let Err(why) = files.evict(0) {
        return did_not_run("the test of a warm scan's check", &why);
    }
    if !std::path::Path::new("/proc/self/io").exists() {
        return did_not_run("the test of a warm scan's check", "the kernel does not count reads");
    }
    // With one thread both scans run the same code, so the second need not read the program itself.
    let warning = || bitmap.run(settings(0, 0)).0.not_warm;
    assert!(warning().unwrap().contains("from the disk"));
    assert_eq!(warning(), None);
}

/// Each variant on real threads, and under a schedule.
fn both_ways() -> impl Iterator<Item = Settings> {
    let both = |variant| [Settings { variant, ..settings(3, 4) }, scheduled(variant, 3, 4, 0)];
    let with_io_workers = |settings| Settings { io_method: IoMethod::Worker, ..settings };
    let streams = [Variant::STREAM18, Variant::STREAM19].into_iter().flat_map(both);
    variants().into_iter().flat_map(both).chain(streams.map(with_io_workers))
}

#[test]
fn a_failed_read_stops_every_worker_with_one_error() {
    let scratch = Scratch::new();
    let path = scratch.write("shrinks", sample_bytes("large"));
    let mut source = Source::open(path.as_ref(), None, None).unwrap();
    source.columns = large::COLUMNS.parse().unwrap();
    let Bitmap { context, query, built, .. } =
        &Bitmap::counting(ScanContext::new(source), "a > 0", WorkMem::DEFAULT);
    fs::File::options().write(true).open(&path).unwrap().set_len(5 * PAGE as u64 + 9).unwrap();
    for settings in both_ways() {
        let clock = settings.clock();
        let scan =
            SharedScan::new(context, query, Access::Bitmap(built), settings, &clock).unwrap();
        let error = scan.run_untraced(&Progress::default()).unwrap_err().to_string();
        assert!(error.starts_with("cannot read block ") && error.contains("has shrunk"), "{error}");
    }
}

#[test]
fn a_panic_stops_every_worker_even_under_a_lock() {
    struct PanicsAt(fn(&Event) -> bool);

    impl Probe<Event> for PanicsAt {
        fn emit(&mut self, event: Event) {
            if self.0(&event) {
                // This skips the panic hook, and with it the message.
                std::panic::resume_unwind(Box::new(()));
            }
        }
    }

    let Bitmap { context, query, built, .. } =
        &Bitmap::sample("bitmap", "a < 100", WorkMem::DEFAULT);
    let moments: [fn(&Event) -> bool; 2] = [
        |event| matches!(event, Event::Pull { block } | Event::CatchUp { block } if block.0 == 50),
        |event| matches!(event, Event::Target(4) | Event::Adjust { distance: 4 | 16, .. }),
    ];
    // Every order of the threads must pass, and repeats try more of them.
    let moments = [moments; 20].concat();
    for (settings, &moment) in itertools::iproduct!(both_ways(), &moments) {
        let clock = settings.clock();
        let scan =
            SharedScan::new(context, query, Access::Bitmap(built), settings, &clock).unwrap();
        let error = scan
            .run((0..settings.lanes()).map(|_| PanicsAt(moment)), &Progress::default())
            .unwrap_err();
        assert!(error.to_string().starts_with("a worker panicked"), "{error}");
    }
}

#[test]
fn a_wait_for_a_held_lock_is_charged_to_spinning_or_to_sleeping() {
    /// Holds each lock, from within an event emitted under it, until some worker has run into it.
    struct Holder<'a>(&'a Mutex<Vec<Event>>, &'a Condvar);

    impl Probe<Event> for Holder<'_> {
        fn emit(&mut self, event: Event) {
            let mut waits = self.0.lock().unwrap();
            let held = match event {
                Event::Claim { .. } => Lock::Iterator,
                Event::Increment => Lock::Counters,
                Event::Contend(_) => {
                    waits.push(event);
                    drop(waits);
                    // A holder that is woken at once may never have left its core.
                    std::thread::sleep(Duration::from_millis(1));
                    return self.1.notify_all();
                }
                _ => return,
            };
            let is_alone = |waits: &mut Vec<Event>| !waits.contains(&Event::Contend(held));
            drop(self.1.wait_timeout_while(waits, Duration::from_secs(60), is_alone));
        }
    }

    let Bitmap { context, query, built, .. } =
        &Bitmap::sample("bitmap", "a < 100", WorkMem::DEFAULT);
    let (settings, (waits, has_waited)) = (settings(5, 8), Default::default());
    let clock = settings.clock();
    let scan = SharedScan::new(context, query, Access::Bitmap(built), settings, &clock).unwrap();
    let probes = (0..6).map(|_| Holder(&waits, &has_waited));
    let report = scan.run(probes, &Progress::default()).unwrap();
    for (lock, work) in [(Lock::Counters, Work::Spinning), (Lock::Iterator, Work::Sleeping)] {
        assert!(waits.lock().unwrap().contains(&Event::Contend(lock)));
        assert!(report.accounts.iter().any(|account| !account.spent[work as usize].is_zero()));
    }
    if has_linux("the test of context switches") {
        assert!(report.accounts.iter().any(|account| account.usage.unwrap().voluntary > 0));
    }
}
