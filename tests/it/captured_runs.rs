//! Tracing a real server's run, against its own EXPLAIN and against strace.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pgscanviz::internals::capture::run::{Limits, News};
use pgscanviz::internals::capture::{Place, Server, Workload};
use pgscanviz::internals::machine::process::Process;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::scan::io::{Entry, Event};
use pgscanviz::internals::source;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::exports::{after_script, words};
use crate::postgres::Postgres;
use crate::private_server::{BITMAP_ONLY, IN_PARALLEL, Private, builds, can_trace, set};

const RANGE: &str = "select sum(n) from spread where a < 400";

/// A server of the test's own, with `capture.sql` loaded.
pub struct Traced(pub Postgres);

impl Traced {
    pub fn start(bin: &std::path::Path) -> Self {
        let server = Postgres::start_from(bin, &[]);
        server.run_script("postgres", "capture.sql");
        Self(server)
    }

    #[track_caller]
    fn capture(&self, sql: &str, settings: &[&str]) -> Value {
        let arguments =
            [&["capture", "--format", "json", "--sql", sql], &set(settings)[..]].concat();
        self.0.fetch(&arguments).json()["run"].clone()
    }

    /// The heap blocks of a serial plan: those that its bitmap scans count, and those that its
    /// sequential scans touch.
    fn explained_blocks(&self, sql: &str, settings: &[&str]) -> u64 {
        fn blocks(node: &Value) -> u64 {
            let counts: &[&str] = match node["Node Type"].as_str().unwrap() {
                "Bitmap Heap Scan" => &["Exact Heap Blocks", "Lossy Heap Blocks"],
                "Seq Scan" => &["Shared Hit Blocks", "Shared Read Blocks"],
                _ => &[],
            };
            let own: u64 = counts.iter().map(|name| node[name].as_u64().unwrap()).sum();
            own + node["Plans"].as_array().into_iter().flatten().map(blocks).sum::<u64>()
        }
        let mut session = self.0.session("postgres");
        settings.iter().for_each(|it| _ = session.run(&format!("set {}'", it.replace('=', "='"))));
        // The first run fills the session's caches, whose reads would count to the scan.
        let plans = [0, 1]
            .map(|_| session.value(&format!("explain (analyze, buffers, format json) {sql}")));
        blocks(&serde_json::from_str::<Value>(&plans[1]).unwrap()[0]["Plan"])
    }

    /// The blocks of a bitmap scan, each with its TIDs, as the model is given them.
    fn entries(&self, sql: &str, settings: &[&str]) -> Vec<Entry> {
        let place = Place::Running(source::server::Server::new(&self.0.dsn(), None).unwrap());
        let settings = settings.iter().map(|it| it.parse().unwrap()).collect();
        let (workload, progress) = (
            Workload { sql: Some(sql.into()), settings, ..Workload::default() },
            &Progress::default(),
        );
        let server = Server::open(place, workload, false, progress).unwrap();
        server.run(Limits::keeping(u64::MAX), progress, &mut drop).unwrap().blocks.entries.clone()
    }

    /// Captures the query on empty buffers while strace watches the whole server. Returns the
    /// capture, and strace's counts of reads and of advice on `spread`.
    fn beside_strace(&self, sql: &str, settings: &[&str]) -> (Value, [usize; 2]) {
        self.0.restart();
        let file = self.0.session("postgres").value("select pg_relation_filepath('spread')");
        let status = fs::read_to_string(self.0.path("data/postmaster.pid")).unwrap();
        let postmaster: u32 = status.lines().next().unwrap().parse().unwrap();
        let workers = Process::children_titled(postmaster, "io worker").into_iter().map(|it| it.0);
        let (pids, log) = (Vec::from_iter(workers.chain([postmaster])), self.0.path("calls"));
        let mut strace = Command::new("strace");
        strace.args(["-f", "-y", "-s0", "-e", "trace=pread64,preadv,fadvise64", "-o", &log]);
        let mut strace = strace
            .args(pids.iter().map(|pid| format!("-p{pid}")))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = BufReader::new(strace.stderr.take().unwrap()).lines();
        assert!(said.by_ref().take(pids.len()).all(|line| line.unwrap().contains("attached")));
        let capture = self.capture(sql, settings);
        kill_process(Pid::from_child(&strace), Signal::INT).unwrap();
        strace.wait().unwrap();
        let log = fs::read_to_string(log).unwrap();
        let count = |call| {
            log.lines().filter(|it| it.contains(call) && it.contains(&format!("{file}>"))).count()
        };
        (capture, [" pread", " fadvise"].map(count))
    }
}

#[test]
fn blocks_are_explains_and_calls_are_straces_on_every_major() {
    for (major, bin) in builds("tracing a run").into_iter().filter(|_| can_trace("tracing a run")) {
        let server = Traced::start(&bin);
        let lossy = [&BITMAP_ONLY[..], &["work_mem=64kB"]].concat();
        let nested = [
            &BITMAP_ONLY[..],
            &[
                "enable_hashjoin=off",
                "enable_mergejoin=off",
                "enable_material=off",
                "enable_memoize=off",
            ],
        ]
        .concat();
        for (sql, settings) in [
            ("select sum(n) from spread where a < 5000", &lossy[..]),
            ("select sum(a) from spread where n > 25000", &BITMAP_ONLY),
            ("select sum(a) from spread where words @@ 'w12:*'", &BITMAP_ONLY),
            ("select sum(a) from spread where a < 20 or a > 9950 or words @@ 'w7'", &BITMAP_ONLY),
            ("select sum(s.n + o.n) from spread s join other o using (a) where o.a < 300", &nested),
            ("select sum(s.n + o.n) from spread s join other o using (n)", &[]),
            ("select * from spread where a < 400 limit 100", &BITMAP_ONLY),
        ] {
            let run = server.capture(sql, settings);
            assert_eq!(run["blocks"], server.explained_blocks(sql, settings), "{major}: {sql}");
            assert!(
                run["blocks"].as_u64().unwrap() > 20 && run["lost_events"] == 0,
                "{major}: {run}"
            );
        }

        let mut session = server.0.session("postgres");
        let counts = "select count(*) from spread where a < 5000 group by (ctid::text::point)[0] order by (ctid::text::point)[0]";
        let counts = Vec::from_iter(session.column(counts).iter().map(|it| it.parse::<u16>().ok()));
        let half = "select sum(n) from spread where a < 5000";
        let [exact, mixed] =
            [&BITMAP_ONLY[..], &lossy].map(|settings| server.entries(half, settings));
        assert_eq!(Vec::from_iter(exact.iter().map(|it| it.1)), counts, "{major}");
        lossy.iter().for_each(|it| _ = session.run(&format!("set {}'", it.replace('=', "='"))));
        let plan = session.column(&format!("explain analyze {half}")).join("\n");
        let lossy_blocks = mixed.iter().filter(|it| it.1.is_none()).count();
        assert!(
            lossy_blocks > 0 && plan.contains(&format!(" lossy={lossy_blocks}\n")),
            "{major}: {lossy_blocks} {plan}"
        );
        drop(session);

        let methods = if major < 18 { &[""][..] } else { &["sync", "worker"] };
        for method in methods {
            server.0.configure(&if major < 18 {
                String::new()
            } else {
                format!("io_method = {method}")
            });
            let bitmap = [&BITMAP_ONLY[..], &["effective_io_concurrency=8"]].concat();
            for (sql, serial) in [(RANGE, &bitmap[..]), ("select sum(n) from spread", &[])] {
                let blocks = server.explained_blocks(sql, serial);
                for (settings, processes) in
                    [(serial.to_vec(), 1), ([serial, &IN_PARALLEL].concat(), 4)]
                {
                    let (run, [reads, advice]) = server.beside_strace(sql, &settings);
                    let found = ["blocks", "processes", "read_calls", "advice_calls"]
                        .map(|name| &run[name]);
                    assert_eq!(
                        json!(found),
                        json!([blocks, processes, reads, advice]),
                        "{major} {method}: {sql}"
                    );
                    assert!(
                        reads > 50 && (advice > 100) == (sql == RANGE && *method != "worker"),
                        "{major}: {run}"
                    );
                    assert_eq!(run["io_workers"] != 0, *method == "worker", "{major}: {run}");
                    let [counter, lead, depth] =
                        ["mean_counter", "mean_lead", "mean_depth"].map(|it| run[it].as_f64());
                    if major < 18 && sql == RANGE {
                        assert!(
                            [counter, lead].iter().all(|it| (4.0..=8.5).contains(&it.unwrap())),
                            "{major}: {run}"
                        );
                    } else {
                        assert_eq!(
                            (counter, lead, depth > Some(1.0)),
                            (None, None, major >= 17),
                            "{major}: {run}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn another_sessions_scan_of_the_same_table_is_left_out() {
    for (major, bin) in builds("a busy server")
        .into_iter()
        .filter(|it| [16, 18].contains(&it.0) && can_trace("a busy server"))
    {
        let server = Traced::start(&bin);
        server.0.configure("shared_buffers = 1MB");
        server.0.restart();
        let settings = [&BITMAP_ONLY[..], &IN_PARALLEL].concat();
        let (blocks, is_done) =
            (server.explained_blocks(RANGE, &BITMAP_ONLY), AtomicBool::new(false));
        let run = std::thread::scope(|scope| {
            scope.spawn(|| {
                let mut session = server.0.session("postgres");
                settings.iter().for_each(|it| _ = session.run(&format!("set {it}")));
                while !is_done.load(Relaxed) {
                    session.run("select sum(n) from spread where a > 5000");
                }
            });
            let run = server.0.fetch(
                &[&["capture", "--format=json", "--sql", RANGE], &set(&settings)[..]].concat(),
            );
            is_done.store(true, Relaxed);
            run.json()["run"].clone()
        });
        assert_eq!((&run["blocks"], &run["processes"]), (&json!(blocks), &json!(4)), "{major}");
        assert!((1..=blocks).contains(&run["read_calls"].as_u64().unwrap()), "{major}: {run}");
    }
}

#[test]
fn our_model_makes_a_serial_scans_calls_and_shows_where_another_eic_differs() {
    for (major, bin) in builds("the model").into_iter().filter(|_| can_trace("the model")) {
        let private = Private::of(&bin);
        let mut reads = Vec::new();
        // 19's asynchronous streams depend on which reads they wait for, which is chance.
        for method in match major {
            ..18 => &["jit=off"][..],
            18 => &["io_method=sync", "io_method=worker", "io_method=io_uring"],
            _ => &["io_method=sync"],
        } {
            let (trace, settings) = (
                private.path(method),
                [&BITMAP_ONLY[..], &["effective_io_concurrency=4", method]].concat(),
            );
            let run = private.capture(
                RANGE,
                &[&set(&settings)[..], &["--cache=cold", "--save-trace", &trace]].concat(),
            )["run"]
                .clone();
            let calls = run["read_calls"].as_u64().unwrap() + run["advice_calls"].as_u64().unwrap();
            let screen =
                |keys| words(&after_script(&format!("[[step]]\nkeys = '{keys}'"), &[&trace]));
            let calls = pgscanviz::internals::text::grouped(calls);
            assert!(
                screen("c").contains(&format!("Both sides make the same {calls} calls")),
                "{major} {method}: {}",
                screen("c")
            );
            // An asynchronous stream gives no advice, and its reads do not depend on its depth.
            let gives_advice = run["advice_calls"] != 0;
            assert_eq!(gives_advice, major < 18 || method.ends_with("sync"), "{run}");
            let deeper = screen("i x");
            assert_eq!(deeper.contains("They first differ at call"), gives_advice, "{deeper}");
            assert_eq!(
                run["ring_reads"].as_u64().unwrap() > 400,
                method.ends_with("uring"),
                "{run}"
            );
            reads.push(run["read_calls"].clone());
        }
        assert!(reads.iter().all(|it| it.as_u64().unwrap() > 400), "{reads:?}");
    }
}

#[test]
fn a_sequential_scan_has_each_page_once_its_read_is_over() {
    for (major, bin) in
        builds("a sequential run").into_iter().filter(|_| can_trace("a sequential run"))
    {
        let private = Private::of(&bin);
        let (server, mut events) = (private.open("select sum(a + n) from spread", &[]), Vec::new());
        let mut keep = |news| {
            if let News::Events(_, more) = news {
                events.extend(more.into_iter().filter(|it| it.1 == 0).map(|it| it.2));
            }
        };
        let run = server.run(Limits::keeping(u64::MAX), &Progress::default(), &mut keep).unwrap();
        let pages =
            Vec::from_iter(events.split(|it| matches!(it, Event::Claim { .. } | Event::Exit)));
        let pages = &pages[1..pages.len() - 1];
        assert_eq!(pages.len() as u64, run.totals.unwrap().blocks, "{major}");
        assert!(pages.iter().all(|it| it.last() == Some(&Event::Opened)), "{major}");
        // An event is past taking back if the backend loses its core for long enough just after it.
        let twice = pages.iter().filter(|it| it[..it.len() - 1].contains(&Event::Opened)).count();
        let read =
            pages.iter().filter(|it| it.iter().any(|it| matches!(it, Event::Read { .. }))).count();
        assert!(read > 50 && twice < read / 2, "{major}: {twice} of {read}");
    }
}

#[test]
fn a_full_buffer_withholds_the_counts_and_a_full_recording_keeps_them() {
    let Some(private) = Private::with_defaults("lost events").filter(|_| can_trace("lost events"))
    else {
        return;
    };
    let server = private.open(RANGE, &BITMAP_ONLY);
    let run = |limits| {
        let (mut kept, mut dropped) = (0, 0);
        let mut count = |news| match news {
            News::Events(_, events) => kept += events.len() as u64,
            News::Dropped(count) => dropped += count,
            News::Subject(_) => {}
        };
        (server.run(limits, &Progress::default(), &mut count).unwrap(), kept, dropped)
    };
    let roomy = Limits::keeping(u64::MAX);
    let (whole, all, none) = run(roomy);
    assert!(whole.totals.unwrap().blocks > 500 && none == 0);
    let (older_kernel, kept, _) = run(Limits { uses_links: false, ..roomy });
    assert_eq!((older_kernel.totals, kept), (whole.totals, all));
    let (cut, kept, dropped) = run(Limits::keeping(1000));
    assert_eq!(
        (cut.totals, cut.statistics.claims, kept, kept + dropped),
        (whole.totals, whole.statistics.claims, 1000, all)
    );
    let (lossy, _, dropped) = run(Limits { buffer_bytes: 4096, ..roomy });
    assert!(lossy.lost_events > 0 && dropped == lossy.lost_events);
    assert_eq!((lossy.totals, lossy.mean_lead()), (None, None));
    assert!(lossy.warnings()[0].cause.contains("could not be read in time"));
}
