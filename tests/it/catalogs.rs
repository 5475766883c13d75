//! Tables opened by name, from a server and from its data directory, on every major at hand.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use pgscanviz::internals::heap::encoding::Encoding;
use pgscanviz::internals::machine::os::read_noatime;
use serde_json::{Value, json};

use crate::postgres::{Postgres, Session, succeed, unprivileged};
use crate::support::{PAGE, PROGRAM, Run, run, run_json};

/// Each with the columns that are decoded.
const TABLES: [(&str, &str); 13] = [
    ("kinds", "*"),
    ("scattered", "*"),
    ("toasted", "id, n"),
    ("toasted where id <> 2", "t"),
    ("altered", "id, feeling, i8, t, nothing, n, d, long"),
    ("\"Sales\".\"Order Lines\"", "*"),
    ("Public.ORDERS", "*"),
    ("shop.\"Sales\".orders", "*"),
    ("größe😀", "*"),
    ("\"=bell\x07\x1b[2J'; --\"", "*"),
    ("summary", "*"),
    ("renamed", "*"),
    ("truncated", "*"),
];

const EXTREMES: &str = "min(i2), max(i8), min(o), min(f4), max(f4), min(f8), max(f8), min(n), max(n), \
    min(t), max(t), max(v), min(c), max(c), min(d), max(d), min(tm), max(tz), min(tz), min(ts), max(ts), \
    min(tstz), max(tstz), min(iv), max(iv), max(dom), count(b), count(j), count(*)";
const SUMS: &str = "count(*), sum(id), sum(f4), sum(f8), sum(n), sum(iv), sum(dom)";
const CONDITIONS: [&str; 34] = [
    "flag",
    "not flag and i2 < 7.5",
    "flag is false and i2 <> 7.5 and 7 <= i2",
    "flag = 'yes' and i8 between -1e17 and 2.5e17",
    "i2 > -3.5 and i2 <= '7'::int8",
    "o >= 3000000000",
    "f4 = 0.1",
    "f4 = '0.1'",
    "f4 >= 0.1::real and f4 < 'NaN'",
    "f8 between -1e-3 and .5",
    "f8 = 0 and f4 = 0",
    "n = 0",
    "n > 1_0e-1 and n <> 'NaN'",
    "t = ''",
    "t >= 'c' and t is not null",
    "t <> '日本語' and v < 'é'",
    "c = 'ab'",
    "c > 'a ' and nm <= 'c4'",
    "u > '{80000000-0000-0000-0000-000000000000}'",
    "u = 'A0EEBC999C0B4EF8BB6D6BB9BD380A11'",
    "d < '0001-01-01'",
    "d between '0500-03-01 BC' and date '2000-02-29'",
    "d = 'Infinity'",
    "tm >= '12:00:00.5'",
    "tm = '24:00'",
    "tz < '12:00+05:30'",
    "ts > '1999-12-31T23:59:59.01'",
    "ts >= '2000/01/01'::date",
    "tstz between '2024-01-01 00:00+0530' and timestamp with time zone '2024-01-15 12:00:00-08'",
    "tstz <= '2024-02-29T11:00:00Z'",
    "iv > '1.5 days'",
    "iv <= interval '-1 year 2 days -03:00:00.25'",
    "iv between '90 minutes ago' and '2 mons 1 week'",
    "dom = 7",
];

fn shop(bin: &Path) -> Postgres {
    let server = Postgres::start_from(bin, &["--data-checksums"]);
    let mut admin = server.session("postgres");
    for name in ["far", "near"] {
        fs::create_dir(server.path(name)).unwrap();
        server.give(&server.path(name));
        admin.run(&format!("create tablespace {name} location '{}'", server.path(name)));
    }
    admin.run("create database shop tablespace near").run("create table orders ()");
    server.run_script("shop", "values.sql");
    server.run_script("shop", "catalogs.sql");
    server
}

/// The program's arguments, and the `values` or the listed rows that the server gives for them.
type Case = (Vec<String>, Value);

fn listing_case(session: &mut Session, table: &str, columns: &str) -> Case {
    let name = table.split(" where ").next().unwrap();
    let names = session.column(&format!(
        "select json_object_keys(to_json(r)) from (select {columns} from {name} limit 1) r"
    ));
    let rows =
        session.rows(&format!("select ctid, {columns} from {table}")).into_iter().map(|row| {
            (
                row[0].clone().unwrap(),
                Value::from_iter(names.iter().cloned().zip(row[1..].to_vec())),
            )
        });
    let is_whole = name == table;
    let args = ["inspect", "--values", "--table", name].map(String::from).into();
    (args, json!({ "rows": Value::from_iter(rows), "whole": is_whole }))
}

fn cases(session: &mut Session) -> Vec<Case> {
    let mut cases =
        Vec::from_iter(TABLES.map(|(table, columns)| listing_case(session, table, columns)));
    let mut query = |command: &str, table: &str, select: &str, filter: &str| {
        // Servers before 16 do not take a separator in a number.
        let sql = format!("select {select} from {table} where {}", filter.replace("1_0", "10"));
        let args =
            command.split(' ').chain(["--table", table, "--select", select, "--where", filter]);
        cases.push((args.map(String::from).collect(), json!(session.rows(&sql)[0])));
    };
    for filter in CONDITIONS {
        query("scan", "kinds", "count(*), sum(id)", filter);
        query("scan", "scattered", SUMS, filter);
    }
    for command in
        ["scan", "scan --strategy reverse --backward", "scan --workers 2", "bitmap --workers 2"]
    {
        query(command, "kinds", EXTREMES, "id >= 0");
        query(command, "scattered", EXTREMES, "t > '1'");
        query(
            command,
            "altered",
            "count(i8), sum(i8), count(nothing), sum(n), min(t), max(d), min(long)",
            "id > 3",
        );
        query(
            command,
            "altered",
            "count(*), sum(id)",
            "i8 = -7 and t = 'unchanged' and n is not null",
        );
    }
    for filter in
        ["feeling = 'low'", "feeling < 'high'::mood", "altered.feeling not in ('low', 'high')"]
    {
        query("scan", "altered", "count(*), min(feeling), max(altered.feeling)", filter);
    }
    query("scan", "kinds", "sum(n), sum(f8), sum(f4)", "id <> 2 and id < 8");
    query("scan", "toasted", "count(t), sum(n)", "t <> 'short'");
    query("scan", "empty", "count(*), min(id), sum(id)", "id > 0");
    query("scan", "events_highest", "count(*), min(id)", "id > 0");
    query("scan", "pg_class", "count(*), max(relnatts)", "relname >= 'a' and relkind = 'r'");
    query("scan", "pg_database", "count(*), max(oid)", "datname <> 'x'");
    cases
}

fn check(cases: &[Case], open: &dyn Fn(&[&str]) -> Run) {
    for (args, expected) in cases {
        let args = Vec::from_iter(args.iter().map(String::as_str).chain(["--format", "json"]));
        let result = open(&args).clean().json();
        let Some(rows) = expected["rows"].as_object() else {
            assert_eq!(result["values"], *expected, "{args:?}");
            continue;
        };
        let visible =
            result["items"].as_array().unwrap().iter().filter(|item| item["visible"] == true);
        let ours = BTreeMap::from_iter(
            visible.map(|item| (format!("({},{})", item["block"], item["lp"]), &item["values"])),
        );
        assert!(expected["whole"] == false || ours.len() == rows.len(), "{args:?}");
        for (tid, row) in rows {
            for (name, value) in row.as_object().unwrap() {
                assert_eq!(ours[tid][name], *value, "{args:?}, {tid}, {name}");
            }
        }
    }
}

fn check_refusals(open: &dyn Fn(&[&str]) -> Run, toast_pointer: &str) {
    for (table, words) in [
        ("ordres", "did you mean public.orders or \"Sales\".orders?"),
        ("Order Lines", "--table '\"Sales\".\"Order Lines\"'"),
        ("sales.orders", "\"Sales\".orders"),
        ("rolled_back", "there is no table rolled_back; `pgscanviz tables`"),
        ("events", "its 2 partitions:\n  public.events_low\n  public.events_highest"),
        ("glance", "is a view"),
        ("pg_class_oid_index", "is an index"),
    ] {
        open(&["scan", "--table", table]).assert_says(1, words);
    }
    open(&["scan"]).assert_says(2, "with --table");
    open(&["scan", "--table", "altered", "--select", "count(old)"]).assert_says(2, "no column old");
    open(&["scan", "--table", "altered", "--where", "feeling = 'calm'"]).assert_says(
        2,
        "is mood, and 'calm' is not read as that; write one of 'low', 'middling', 'high'",
    );
    open(&["scan", "--table", "orders", "--blocks", "900-999"])
        .assert_says(1, "--blocks names nothing");
    for [option, text] in [["--select", "max(t)"], ["--where", "t > 'a'"]] {
        let run = open(&["scan", "--table", "toasted", option, text]);
        run.assert_says(1, "out of line, which are not read, in 1 row");
        assert_eq!(run.stdout, "");
    }
    assert!(open(&["inspect", "--values", "--table", "toasted"]).stdout.contains(toast_pointer));
    for format in ["table", "csv", "json"] {
        for args in [&["tables"][..], &["inspect", "--values", "--table", "kinds"]] {
            let output = open(&[args, &["--format", format]].concat()).clean().stdout;
            assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{args:?} {format}");
            assert!(format != "csv" || !output.contains(",="), "{args:?}");
        }
    }
}

/// Every file's bytes and times.
fn fingerprint(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, [[i64; 2]; 3])> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let about = fs::metadata(&path).unwrap();
        if about.is_dir() {
            files.extend(fingerprint(&path));
        }
        // Listing a folder, as this test must, is an access to it.
        let accessed = if about.is_dir() { [0; 2] } else { [about.atime(), about.atime_nsec()] };
        let changed = [[about.mtime(), about.mtime_nsec()], [about.ctime(), about.ctime_nsec()]];
        let bytes = read_noatime(&path).unwrap_or_default();
        files.insert(path, (bytes, [accessed, changed[0], changed[1]]));
    }
    files
}

#[test]
fn names_columns_and_values_equal_the_servers_on_every_major() {
    for bin in Postgres::every_bin("catalogs") {
        let server = shop(&bin);
        let session = &mut server.session("shop");
        println!("{}", session.value("select version()"));
        let cases = cases(session);
        let toast = session.value("select reltoastrelid from pg_class where relname = 'toasted'");
        let toast_name = session.value(&format!("select {toast}::regclass"));
        let id = session.value(&format!("select min(chunk_id) from {toast_name}"));
        let toast_pointer = format!("out of line: 12,800 bytes, id {id} in TOAST table {toast}");
        let listed = json!(session.rows(
            "select nspname, relname, pg_relation_filepath(c.oid), pg_relation_size(c.oid), relispartition::text
             from pg_class c join pg_namespace n on n.oid = relnamespace
             where relkind in ('r', 'm') and nspname in ('public', 'Sales') order by 1, 2"
        ));
        let everything = |open: &dyn Fn(&[&str]) -> Run| {
            check(&cases, open);
            check_refusals(open, &toast_pointer);
            let tables = open(&["tables", "--format", "json"]).clean().json();
            let stored = tables["tables"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|table| !table["file"].is_null());
            let row = |t: &Value| {
                json!([
                    t["schema"],
                    t["name"],
                    t["file"],
                    t["bytes"].to_string(),
                    (t["kind"] == "partition").to_string()
                ])
            };
            assert_eq!(Value::from_iter(stored.map(row)), listed);
        };
        everything(&|args| server.fetch(&[args, &["--db", "shop"]].concat()));

        let [lines, altered] = ["\"Sales\".\"Order Lines\"", "altered"].map(|table| {
            format!(
                "{}/{}",
                server.data(),
                session.value(&format!("select pg_relation_filepath('{table}')"))
            )
        });
        server.control(&["stop"]);
        let (data, before) = (&server.data(), fingerprint(server.data().as_ref()));
        everything(&|args| run(&[args, &[data, "--db", "shop"]].concat()));
        let values = |args: &[&str]| {
            run_json(&[&["scan", "--verify"], args].concat()).clean().json()["values"].clone()
        };
        assert_eq!(values(&[&lines, "--select", "sum(\"Qty \"\"x\"\"\")"]), json!(["1000"]));
        let real_path = fs::canonicalize(&lines).unwrap();
        assert_eq!(
            values(&[real_path.to_str().unwrap(), "--pgdata", data, "--select", "max(id)"]),
            json!(["500"])
        );
        let declared = "x int8, id int4, y text, z oid, list int2[], i8 int8";
        assert_eq!(
            values(&[&altered, "--columns", declared, "--select", "count(i8)"]),
            json!(["201"])
        );
        assert_eq!(values(&[data, "--table", "kinds", "--where", "id < 3"]), json!(["3"]));
        run(&["scan", data, "--table", "orders"])
            .assert_says(1, "(--db postgres) or public.orders (--db shop)");
        run(&["tables", data, "--db", "shopp"]).assert_says(1, "did you mean shop?");
        assert!(fingerprint(data.as_ref()) == before);
    }
}

#[test]
fn text_is_read_in_its_databases_encoding() {
    let Some(server) = Postgres::with_defaults("encodings") else { return };
    let mut admin = server.session("postgres");
    server.run_script("postgres", "characters.sql");
    for (number, encoding) in (0..).zip(Encoding::all()) {
        assert_eq!(admin.value(&format!("select pg_encoding_to_char({number})")), encoding.name);
        if encoding.name.starts_with("EUC")
            || ["SQL_ASCII", "UTF8", "MULE_INTERNAL"].contains(&encoding.name)
        {
            continue;
        }
        for row in admin.rows(&format!("select * from characters('{}')", encoding.name)) {
            let byte = row[0].as_ref().unwrap().parse().unwrap();
            assert_eq!(Some(encoding.decode(&[byte])), row[1], "{} {byte:#x}", encoding.name);
        }
    }
    for encoding in Encoding::all().filter(|it| ["EUC_JP", "EUC_CN", "EUC_KR"].contains(&it.name)) {
        let pairs = (0xA1..=0xFE).cartesian_product(0xA1..=0xFE).map(<[u8; 2]>::from);
        let sure = Vec::from_iter(pairs.filter(|pair| encoding.decodes_exactly(pair)).flatten());
        let (name, text) = (encoding.name, encoding.decode(&sure));
        let both = format!(
            "select convert_from('\\x{}', '{name}'), encode(convert_to('{text}', '{name}'), 'hex')",
            hex::encode(&sure)
        );
        assert!(
            sure.len() > 12_000 && admin.rows(&both)[0] == [Some(text), Some(hex::encode(&sure))],
            "{name}"
        );
    }
    let words = [
        ("LATIN1", "größe"),
        ("WIN1251", "заказы"),
        ("EUC_JP", "注文"),
        ("EUC_KR", "주문"),
        ("EUC_CN", "订单"),
    ];
    for (encoding, word) in words {
        admin.run(&format!(
            "create database \"{encoding}\" encoding '{encoding}' template template0"
        ));
        server.session(encoding).run(&format!(
            "create extension pageinspect; create table {word} as select '{word}'::text {word} union select 'z'"
        ));
    }
    let check = |open: &dyn Fn(&[&str]) -> Run| {
        for (encoding, word) in words {
            let (select, filter) = (format!("count(*), max({word})"), format!("{word} = '{word}'"));
            let run = open(&[
                "scan", "--db", encoding, "--table", word, "--select", &select, "--where", &filter,
                "--format", "json",
            ]);
            assert_eq!(run.clean().json()["values"], json!(["1", word]));
        }
        open(&["scan", "--db", "LATIN1", "--table", "größe", "--where", "größe = '注'"])
            .assert_says(2, "that LATIN1 has");
    };
    // The server and the web's table give this name's first character different codes.
    server.session("EUC_JP").run("create table names as select '髙橋'::text t");
    let by_name =
        ["scan", "--db", "EUC_JP", "--table", "names", "--where", "t = '髙橋'", "--format", "json"];
    admin.run("create database plain encoding 'SQL_ASCII' template template0");
    server.session("plain").run("create extension pageinspect; create table t as select 1").run(
        r"do $$ begin execute format('create table %I ()', convert_from('\xe4', 'SQL_ASCII')); end $$",
    );
    let beside_latin1 = ["scan", "--db", "plain", "--table", "t", "--format", "json"];
    for args in [&by_name[..], &beside_latin1] {
        assert_eq!(server.fetch(args).clean().json()["rows"], 1);
    }
    check(&|args| server.fetch(args));
    server.control(&["stop"]);
    check(&|args| run(&[args, &[&server.data()]].concat()));
    run(&[&by_name[..], &[&server.data()]].concat())
        .assert_says(4, "may store otherwise in EUC_JP");
}

#[test]
fn a_directory_that_is_live_crashed_incomplete_or_too_new_says_so() {
    let Some(bin) = Postgres::default_bin("odd data directories") else { return };
    // Before 18 they are off by default, and there is no such option.
    let has_option =
        succeed(unprivileged(bin.join("initdb")).arg("--help")).contains("--no-data-checksums");
    let server =
        Postgres::start_from(&bin, if has_option { &["--no-data-checksums"] } else { &[] });
    let mut session = server.session("postgres");
    session.run(
        "create collation other (locale = 'C');
         create table t as select i, i::text collate other s from generate_series(1, 1000) i;
         create table child () inherits (t); create unlogged table scratch (i int)",
    );
    let data = &server.data();
    session
        .run("create table long (); update pg_class set relpages = 200000 where relname = 'long'");
    let cut_short = format!("{data}/{}", session.value("select pg_relation_filepath('long')"));
    let file =
        &format!("{data}/{}", session.run("checkpoint").value("select pg_relation_filepath('t')"));
    let scan = |more: &[&str]| run_json(&[&["scan", data, "--table", "only t"], more].concat());
    scan(&[]).assert_says(4, "the server is running, so its files may lack rows and commits");
    run(&["scan", file]).assert_says(4, "the server is running");
    server.control(&["stop", "--mode=immediate"]);
    scan(&[]).assert_says(4, "the server has crashed");
    server.control(&["start", "--log", &server.path("log")]);
    server.control(&["stop"]);
    assert_eq!(scan(&[]).clean().json()["rows"], 1000);
    run(&["scan", data, "--table", "t"])
        .assert_says(1, "--table 'ONLY public.t', or open one of those:\n  public.child");
    scan(&["--select", "min(s)"]).assert_says(4, "s has the collation other");

    // A stale checksum counts for nothing while they are off.
    let mut bytes = fs::read(file).unwrap();
    bytes[PAGE + 8] = 1;
    fs::write(file, bytes).unwrap();
    scan(&["--verify"]).assert_says(0, "checksums are n/a: the cluster has checksums off");
    run(&["inspect", file]).clean();

    let scratch = File::options().write(true).open(&cut_short).unwrap();
    scratch.set_len(1 << 30).unwrap();
    run(&["scan", data, "--table", "long", "--blocks", "131000-200000"])
        .assert_says(4, "a segment may be missing");
    scratch.set_len(0).unwrap();

    fs::rename(format!("{data}/pg_xact"), server.path("pg_xact")).unwrap();
    let unsure = scan(&["--inexact"]);
    unsure.assert_says(0, "pg_xact is missing");
    assert_eq!([&unsure.json()["rows"], &unsure.json()["assumed"]], [1000, 1000]);
    fs::rename(server.path("pg_xact"), format!("{data}/pg_xact")).unwrap();

    let program = server.path("pgscanviz");
    // By another process, since a file that this one has open for writing could not be run.
    succeed(std::process::Command::new("cp").args([PROGRAM, &program]));
    for locked in [file, &format!("{data}/global"), data] {
        let mode = fs::metadata(locked).unwrap().permissions();
        fs::set_permissions(locked, std::os::unix::fs::PermissionsExt::from_mode(0o0)).unwrap();
        let output =
            unprivileged(&program).args(["scan", data, "--table", "only t"]).output().unwrap();
        fs::set_permissions(locked, mode).unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1)
                && said.contains("Permission denied")
                && said.contains("owner"),
            "{said}"
        );
    }
    run(&["tables", &format!("{data}/base")]).assert_says(1, &format!("did you mean {data}?"));

    for (name, change, words) in [
        (
            "PG_VERSION",
            (|bytes| *bytes = b"20\r\n".into()) as fn(&mut Vec<u8>),
            "PostgreSQL 20, and only those of 12 to 19",
        ),
        ("global/pg_control", |bytes| bytes[100] ^= 1, "pg_control is damaged"),
        ("global/pg_control", |bytes| bytes.truncate(9), "pg_control is cut off"),
        ("global/pg_filenode.map", |bytes| bytes[9] ^= 1, "pg_filenode.map is damaged"),
    ] {
        let path = format!("{data}/{name}");
        let original = fs::read(&path).unwrap();
        let mut changed = original.clone();
        change(&mut changed);
        fs::write(&path, changed).unwrap();
        scan(&[]).assert_says(1, words);
        let by_path = run_json(&[
            "scan",
            file,
            "--columns",
            "i int",
            "--select",
            "sum(i)",
            "--verify=off",
            "--inexact",
        ]);
        by_path.assert_says(0, words);
        assert_eq!(by_path.json()["values"], json!(["500500"]));
        fs::write(&path, original).unwrap();
    }
}

#[test]
fn damaged_catalogs_give_a_result_or_a_message() {
    let Some(server) = Postgres::with_defaults("damaged catalogs") else { return };
    let mut session = server.session("postgres");
    session.run("create table t as select 1 a; alter table t add b text default 'x'");
    let catalogs = ["pg_class", "pg_attribute", "pg_type", "pg_namespace", "pg_database"];
    let files = catalogs.map(|name| {
        format!(
            "{}/{}",
            server.data(),
            session.value(&format!("select pg_relation_filepath('{name}')"))
        )
    });
    server.control(&["stop"]);
    for seed in crate::support::seeds(100) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let file = &files[rng.usize(..files.len())];
        let original = fs::read(file).unwrap();
        let mut bytes = original.clone();
        for _ in 0..bytes.len() / 200 {
            bytes[rng.usize(..original.len())] = rng.u8(..);
        }
        fs::write(file, bytes).unwrap();
        let run = run(&["inspect", &server.data(), "--db", "postgres", "--table", "t", "--values"]);
        assert!(
            [0, 1, 2, 3].contains(&run.status)
                && ["damaged", "cannot read pg_"].iter().any(|words| run.stderr.contains(words)),
            "seed {seed}: {}",
            run.stderr
        );
        fs::write(file, original).unwrap();
    }
}
