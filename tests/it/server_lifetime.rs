//! Making, reusing and ending private servers; what goes wrong with them; and leaving others unharmed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::captured_runs::Traced;
use crate::postgres::{Postgres, is_root, unprivileged};
use crate::private_server::{
    BITMAP_ONLY, IN_PARALLEL, Private, can_trace, eventually, numbers, set,
};
use crate::support::{PROGRAM, did_not_run, has_linux, run_with, run_words};

const SUM: &str = "select sum(a) from fresh";
const PAGE: [&str; 2] = ["--page", "0"];
const SLOW: &str = "select sum(n), count(pg_sleep(0.02)::text) from spread where a < 5000";

fn spawn(arguments: &[impl AsRef<std::ffi::OsStr>]) -> Child {
    Command::new(PROGRAM)
        .args(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
fn a_cluster_is_reused_until_its_script_or_a_file_that_it_reads_changes() {
    let Some(mut private) = Private::with_defaults("reusing a cluster") else { return };
    let rows = private.write("my rows.csv", "1\n2\n3\n");
    private.write("part.sql", format!("\\copy fresh from '{rows}'\n"));
    let script = "create table fresh (a int8);\r\n\\ir part.sql\r\n";
    private.init = private.write("main.sql", format!("\u{feff}{script}"));
    let step = |private: &Private| {
        let run = private.run("capture --format json", SUM, &PAGE);
        assert_eq!(private.processes(), [""; 0]);
        (run.stderr.contains("making a cluster"), numbers(&run.json()["page"]["vistuples"]).len())
    };
    assert_eq!([step(&private), step(&private)], [(true, 3), (false, 3)]);
    private.write("my rows.csv", "1\n2\n3\n4\n");
    assert_eq!([step(&private), step(&private)], [(true, 4), (false, 4)]);
    let as_windows_saves =
        "\u{feff}create table fresh as select 1::int8 a; -- é\r\n".encode_utf16();
    private.write("main.sql", Vec::from_iter(as_windows_saves.flat_map(u16::to_le_bytes)));
    assert_eq!(step(&private), (true, 1));

    // No variable of the user's leads the script or the query to another server.
    let arguments = private.arguments("capture", SUM, &PAGE);
    let variables = [
        ("PGHOSTADDR", "127.0.0.1"),
        ("PGPORT", "1"),
        ("PGSERVICE", "none"),
        ("PGOPTIONS", "-c nonsense=1"),
    ];
    run_with(&Vec::from_iter(arguments.iter().map(String::as_str)), |it| it.envs(variables))
        .clean();
    let clean = || run_words("capture --clean --cluster-dir", &[&private.path("")]);
    clean().assert_says(0, "removed 1 cluster");
    clean().assert_says(0, "removed 0 clusters");
}

#[test]
fn each_failure_names_its_cause() {
    let Some(mut private) = Private::with_defaults("a server's failures") else { return };
    let fails = |sql, rest: &[&str], words| {
        private.run("capture --page 0", sql, rest).assert_says(1, words)
    };
    fails("select 1", &[], "the query has no heap scan");
    fails(
        "select * from spread where a = 7",
        &set(&BITMAP_ONLY),
        "only a sequential scan's page can be stepped",
    );
    fails("select * from nowhere", &[], "relation \"nowhere\" does not exist");
    fails("set jit = off; select * from fresh", &[], "settings go in --set");
    fails("delete from fresh", &[], "read-only transaction");
    fails(SUM, &["--set", "no_such=1"], "unrecognized configuration parameter \"no_such\"");
    fails(SUM, &["--table", "churn"], "give --table one of public.fresh");
    private
        .run("capture --page 9", SUM, &[])
        .assert_says(1, "there is no block 9; public.fresh has blocks 0 to 2");
    private
        .run("capture --page 2", "select * from fresh limit 1", &[])
        .assert_says(1, "ended before it scanned block 2");
    private
        .run("capture", SUM, &["--set", "listen_addresses=*"])
        .assert_says(2, "sets listen_addresses itself");
    fails("select crash() from fresh", &[], "the backend crashed (server process");
    assert!(private.run("capture", SUM, &PAGE).stderr.contains("making a cluster"));

    // A copy of the build in which the page step has another name.
    fs::create_dir(private.path("renamed")).unwrap();
    for program in ["postgres", "initdb"] {
        let mut bytes = fs::read(Path::new(&private.bin).join(program)).unwrap();
        for name in [&b"\0heapgetpage\0"[..], b"\0heap_prepare_pagescan\0"] {
            let places =
                Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at..].starts_with(name)));
            places.into_iter().for_each(|at| bytes[at + 1] = b'X');
        }
        let copy = private.write(&format!("renamed/{program}"), bytes);
        fs::set_permissions(copy, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let renamed = private.path("renamed");
    let own = std::mem::replace(&mut private.bin, renamed);
    private.run("capture", SUM, &PAGE).assert_says(1, "this build has no symbol heapgetpage");
    private.bin = private.path("");
    private
        .run("capture", SUM, &PAGE)
        .assert_says(1, "has no program postgres; give the folder that `pg_config");
    private.bin = own;
    private.init = private.write("bad.sql", "create table fresh (a int8);\ncreate tabel x;\n");
    for _ in 0..2 {
        private
            .run("capture", SUM, &PAGE)
            .assert_says(1, "bad.sql:2: ERROR: syntax error at or near \"tabel\"");
    }
    assert_eq!(private.processes(), [""; 0]);
}

#[test]
fn wrong_options_are_refused_before_any_server_is_reached() {
    if !has_linux("a server's options") {
        for command in ["capture --server x", "bench server --server x --server y", "--server x"] {
            run_words(command, &[]).assert_says(1, "needs x86-64 Linux");
        }
        return;
    }
    for (command, status, words) in [
        ("capture", 2, "name a build with --server"),
        ("capture --dsn", 2, "give the query to watch"),
        ("capture --sql x --dsn --page 1", 2, "only on a server that pgscanviz started"),
        ("capture --sql x --dsn --cache cold", 2, "only for a private one"),
        ("capture --sql x --dsn --server y", 2, "give one of them"),
        ("capture --sql ; --server y", 2, "give a query"),
        ("capture --server y --set work_mem", 2, "write NAME=VALUE"),
        ("capture --server /no/such/bin", 1, "cannot open /no/such/bin, which --server names"),
        // An address that is set aside for documentation. Nothing is sent to it.
        ("capture --sql x --dsn host=192.0.2.1", 1, "the server is remote"),
        ("record --out x.txt --server y --eic 4", 2, "--set effective_io_concurrency=8"),
        ("record --out x.txt --server y --sample large", 2, "leave out SOURCE"),
        ("bench server --server y", 2, "two or more builds"),
        ("bench server --server y --server z --set jit=on --set JIT=off", 2, "--sweep jit=A,B"),
    ] {
        run_words(command, &[]).assert_says(status, words);
    }
}

#[test]
fn no_process_of_a_private_server_outlives_a_kill_at_any_stage() {
    let Some(private) =
        Private::with_defaults("killing the program").filter(|_| can_trace("killing the program"))
    else {
        return;
    };
    let stepped = "select sum(a + n), count(pg_sleep(0.02)::text) from spread";
    let stages = [
        ("initdb", SUM, &PAGE[..], Signal::KILL),
        ("psql", SUM, &PAGE, Signal::KILL),
        ("SELECT", stepped, &PAGE, Signal::KILL),
        ("SELECT", SLOW, &[], Signal::KILL),
        ("SELECT", SLOW, &[], Signal::TERM),
        ("SELECT", stepped, &["--page", "900"], Signal::INT),
    ];
    for (title, sql, rest, signal) in stages {
        // A load runs SELECTs too, so it is got out of the way.
        (title == "SELECT").then(|| private.capture(SUM, &PAGE));
        let mut program = spawn(&private.arguments("capture", sql, rest));
        eventually(title, || {
            private.processes().iter().any(|it| !it.starts_with(PROGRAM) && it.contains(title))
        });
        kill_process(Pid::from_child(&program), signal).unwrap();
        assert_eq!(program.wait().unwrap().code(), (signal != Signal::KILL).then_some(130));
        eventually("every process ended", || private.processes().is_empty());
    }
    assert_eq!(numbers(&private.capture(SUM, &PAGE)["page"]["vistuples"]).len(), 196);
}

#[test]
fn a_running_server_is_unharmed_by_a_kill_and_its_query_ends() {
    let Some(bin) =
        Postgres::default_bin("killing a trace").filter(|_| can_trace("killing a trace"))
    else {
        return;
    };
    let Traced(server) = Traced::start(&bin);
    let (mut bystander, dsn, mut rng) =
        (server.session("postgres"), server.dsn(), fastrand::Rng::with_seed(18));
    let queries = "select count(*) from pg_stat_activity where application_name = 'pgscanviz' and state = 'active' and query like 'select%'";
    let busy = "select count(*) from spread s, lateral (select sum(n) from other where a < s.n % 9000) o where s.a < 9000 and sum > 0";
    let settings = set(&[&BITMAP_ONLY[..], &IN_PARALLEL].concat());
    for round in 0..6 {
        let mut program =
            spawn(&[&["capture", "--dsn", &dsn, "--sql", busy], &settings[..]].concat());
        if round >= 3 {
            eventually("the query began", || bystander.value(queries) != "0");
        }
        std::thread::sleep(Duration::from_millis(rng.u64(..150)));
        let signal = if round == 5 { Signal::INT } else { Signal::KILL };
        kill_process(Pid::from_child(&program), signal).unwrap();
        assert_eq!(program.wait().unwrap().code(), (round == 5).then_some(130));
        eventually("the query ended", || bystander.value(queries) == "0");
    }
    assert_eq!(bystander.value("select count(*) from spread where a < 9973"), "30000");
    let log = fs::read_to_string(server.path("log")).unwrap();
    assert!(
        log.contains("canceling statement due to user request") && !log.contains("by signal"),
        "{log}"
    );

    let write = server.fetch(&[
        "capture",
        "--sql",
        "with gone as (delete from fresh returning a) select * from gone",
    ]);
    write.assert_says(1, "read-only transaction");
    let unlock = server.fetch(&[
        "capture",
        "--sql",
        "delete from fresh",
        "--set",
        "transaction_read_only=off",
    ]);
    unlock.assert_says(1, "cannot set transaction_read_only=off");
    assert_eq!(bystander.value("select count(*) from fresh"), "550");
}

#[test]
fn an_ordinary_user_can_step_a_page_and_is_told_what_a_run_needs() {
    let Some(private) = Private::with_defaults("an ordinary user") else { return };
    if !is_root() {
        return did_not_run("dropping privileges", "this is not root");
    }
    let copy = private.path("pgscanviz");
    fs::copy(PROGRAM, &copy).unwrap();
    let as_nobody = |arguments: Vec<String>| {
        let output = unprivileged(&copy).args(arguments).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (status, said) = as_nobody(private.arguments("capture", SUM, &PAGE));
    assert!(status == Some(0) && said.contains("196 items: 1-50 81-226"), "{said}");
    let (status, said) = as_nobody(private.arguments("capture", SUM, &[]));
    assert!(
        status == Some(1) && said.contains("needs root") && said.contains("CAP_PERFMON"),
        "{said}"
    );
    let (_, said) = as_nobody(vec!["doctor".into(), "--format=csv".into()]);
    assert!(
        said.contains("server pages,ok") && said.contains("server runs,n/a,\"tracing a run"),
        "{said}"
    );
}

#[test]
fn bench_server_finds_a_real_difference_and_names_each_row() {
    let Some(private) = Private::with_defaults("bench server") else { return };
    let sql = "select count(*), pg_sleep(current_setting('my.pause')::float8) from fresh";
    let sweep = ["--sweep", "my.pause=0.003,0.3", "--rounds", "3"];
    let json = private.run("bench server --format json", sql, &sweep).json();
    let rows = json["results"].as_array().unwrap();
    let summary =
        Vec::from_iter(rows.iter().map(|it| json!([it["server"], it["settings"], it["rounds"]])));
    assert_eq!(
        json!(summary),
        json!([[private.bin, "my.pause=0.003", 3], [private.bin, "my.pause=0.3", 3]])
    );
    let [seconds, low, ratio, high] = ["median_seconds", "ratio_low", "ratio", "ratio_high"]
        .map(|it| rows[1][it].as_f64().unwrap());
    assert!(seconds >= 0.3 && 1.0 < low && low <= ratio && ratio <= high, "{json}");
    assert_eq!((&rows[0]["ratio"], &rows[1]["difference"]), (&json!(1.0), &json!("slower")));

    let twice = ["--server", &private.bin, "--rounds", "3", "--cache", "cold"];
    let email = private
        .run("bench server --format email", "select sum(a), clock_timestamp() from fresh", &twice)
        .stdout;
    assert!(email.is_ascii() && email.lines().all(|line| line.len() <= 72), "{email}");
    assert!(
        ["baseline", "control", "cold:", "returned other rows"].iter().all(|it| email.contains(it)),
        "{email}"
    );
    assert_eq!(private.processes(), [""; 0]);
}
