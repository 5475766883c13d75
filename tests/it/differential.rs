//! Random schemas, histories and conditions against a real server. Exit status 0 means its answer.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::postgres::{Postgres, Session};
use crate::support::{Run, Scratch, run, seeds};

const TABLES: usize = 4;
const QUERIES: usize = 6;
const STEPS: usize = 25;

/// A type, an expression of `i` for its values, and constants to compare it with. The server
/// refuses some of them, and then so must we.
#[rustfmt::skip]
const TYPES: [(&str, &str, &[&str]); 18] = [
    ("int2", "i % 7 - 3", &["1.5", "1.5::int", "-2.5::int2", "'2'", "'1.5'", "2::real", "40000", "40000::int2"]),
    ("int8", "i * 7 % 11 + 9007199254740990 * (i % 2)", &["4", "9007199254740993", "9007199254740993::float8", "4.5::numeric(2)", "'8'::int4"]),
    ("oid", "(i % 3 * 2147483647::int8 + 1)", &["-1", "'-1'", "1", "2147483648", "1.5", "4294967296"]),
    ("numeric(6,2)", "i % 9 * 0.05", &["0.25", "0.25::numeric(2,1)", "0.3::float4", "0.4::int", "'NaN'", "12.5::numeric(2,1)"]),
    ("numeric", "(array[9999999999999999.5, 1e16, 1.0, 1.00, -1e-20, 1e-21, 999999999999.9999, -0.00000001, 9.9e15, 0])[1 + i % 10]", &["1", "1e16", "-1e-20", "1e-21", "5e-21", "1e40", "999999999999.9999", "'NaN'"]),
    ("float4", "i % 4 * 0.1", &["0.1", "'0.1'", "0.1::real", "0.2::float8", "0", "0.25::numeric(2,1)", "'1e50'"]),
    ("float8", "i % 4 * 0.1 + i % 2 * 1e308", &["0.2", "0.2::real", "'0.2'", "1e308", "'Infinity'"]),
    ("text", "(array['a', 'ab', 'B', 'abc', 'ab ', 'é'])[1 + i % 6]", &["'ab'", "'abc'::varchar(2)", "'ab '::char(3)", "'B'::text", "'é'", "5", "5::text"]),
    ("text collate words", "(array['a', 'A', 'b', 'B'])[1 + i % 4]", &["'B'", "'a'"]),
    ("varchar(3)", "(array['a', 'ab', 'ab ', 'B'])[1 + i % 4]", &["'ab'", "'ab '::bpchar", "'abc'::varchar(2)", "char 'ab'"]),
    ("char(3)", "(array['a', 'ab', 'abc'])[1 + i % 3]", &["'ab '", "'ab '::text", "'ab '::varchar", "'abc'::char", "char 'abc'", "'abc'::char(2)"]),
    ("name", "(array['a', 'ab', 'B'])[1 + i % 3]", &["'ab'", "'ab'::text", "'B'::name"]),
    ("\"char\"", "(array['a', 'B', 'b'])[1 + i % 3]::\"char\"", &["'a'", "'b'::text", "'B'::\"char\""]),
    ("date", "date '2024-01-30' + i % 5", &["'2024-02-01'", "timestamp '2024-02-01 12:00'", "'2024-02-01'::timestamp", "timestamptz '2024-02-01 00:00+00'", "'infinity'"]),
    ("timestamp", "timestamp '2024-02-01' + i % 5 * interval '0.3 s'", &["'2024-02-01 00:00:00.6'", "'2024-02-01 00:00:00.6'::timestamp(0)", "date '2024-02-01'", "'2024-02-01 00:00+01'", "'2024-02-01 00:00+01'::timestamptz"]),
    ("timestamptz", "timestamptz '2024-01-31 22:00+00' + i % 5 * interval '1 h'", &["'2024-02-01'", "date '2024-02-01'", "'2024-02-01+00'", "timestamp '2024-02-01 01:00'", "'2024-01-31T23:00Z'"]),
    ("interval", "i % 5 * interval '12 h'", &["'1 day'", "'36 hours'::interval day", "interval '12:00'", "'-1 day 36 hours'", "'-1 day +36 hours'"]),
    ("mood", "(enum_range(null::mood))[1 + i % 3]", &["'paid'", "'new'::mood", "mood 'new'", "'sent'", "'lost'"]),
];

#[derive(Clone)]
struct Question {
    table: String,
    select: String,
    filter: String,
    snapshot: Option<String>,
}

/// `None` where the server raises an error.
type Expected = Option<Value>;

impl Question {
    fn ask(&self, session: &mut Session) -> Expected {
        let Self { table, select, filter, .. } = self;
        let rows = session.attempt(&format!("select {select} from {table} where {filter}"));
        rows.ok().map(|rows| json!(rows[0]))
    }

    /// `source` says where the table is.
    fn run(&self, source: &[&str], rng: &mut Rng) -> Run {
        let commands = ["scan", "scan --strategy forward", "bitmap --eic 0", "bitmap --skip-fetch"];
        let mut args = Vec::from_iter(rng.choice(commands).unwrap().split(' '));
        args.extend(source);
        args.extend(["--select", &self.select, "--where", &self.filter, "--format", "json"]);
        args.extend(self.snapshot.iter().flat_map(|snapshot| ["--snapshot", snapshot]));
        run(&args)
    }
}

struct Table {
    name: String,
    /// Each as a position in [`TYPES`]. Column `n` is named `c{n}`, and is `None` once dropped.
    columns: Vec<Option<usize>>,
    rows: u32,
    writers: Vec<Session>,
    /// Those that hold a snapshot open.
    readers: Vec<Session>,
    /// What each earlier snapshot saw when it was taken.
    earlier: Vec<(Question, Expected)>,
}

fn session(server: &Postgres) -> Session {
    let mut session = server.session("postgres");
    session.run("set lock_timeout = '2ms'");
    session
}

impl Table {
    fn create(server: &Postgres, name: String, rng: &mut Rng) -> Self {
        let columns = (0..rng.usize(2..6)).map(|_| Some(rng.usize(..TYPES.len()))).collect();
        let table =
            Self { name, columns, rows: 0, writers: vec![], readers: vec![], earlier: vec![] };
        let index = if rng.bool() { "create index on TABLE (id)" } else { "" };
        let statement =
            format!("{} with (fillfactor = {}); {index}", table.statement(), rng.u8(30..=100));
        session(server).run(&statement.replace("TABLE", &table.name));
        table
    }

    fn present(&self) -> Vec<(usize, usize)> {
        self.columns.iter().enumerate().filter_map(|(n, of)| Some((n, (*of)?))).collect()
    }

    fn statement(&self) -> String {
        let columns = self.present().into_iter().map(|(n, of)| format!(", c{n} {}", TYPES[of].0));
        format!("create table {} (id int4{})", self.name, String::from_iter(columns))
    }

    fn write(&mut self, rng: &mut Rng) -> String {
        let (name, some) = (&self.name, format!("id % {} = {}", rng.u32(3..30), rng.u32(..3)));
        match rng.u8(..12) {
            0..=2 => {
                let value = |(n, of): (usize, usize)| {
                    format!(", case when (i + {n}) % 9 > 0 then {} end", TYPES[of].1)
                };
                let (values, first) =
                    (String::from_iter(self.present().into_iter().map(value)), self.rows + 1);
                self.rows += rng.u32(1..120);
                format!(
                    "insert into {name} select i{values} from generate_series({first}, {}) i",
                    self.rows
                )
            }
            3 | 4 => format!("update {name} set id = id + {} where {some}", rng.u8(..2)),
            5 => format!("delete from {name} where {some} or id > {}", self.rows * 9 / 10),
            6 if rng.u8(..4) == 0 => format!("delete from {name}"),
            6 => format!(
                "select from {name} where {some} for {}",
                rng.choice(["share", "key share", "update"]).unwrap()
            ),
            7 => "begin".into(),
            8 => "begin; savepoint s".into(),
            _ => rng
                .choice(["commit", "commit", "rollback", "rollback to s", "savepoint s"])
                .unwrap()
                .into(),
        }
    }

    /// A step that would wait for a lock fails instead, and its transaction is rolled back.
    fn live(&mut self, server: &Postgres, rng: &mut Rng) {
        self.writers.resize_with(3, || session(server));
        let mut admin = session(server);
        for _ in 0..STEPS {
            let name = self.name.clone();
            match rng.u8(..24) {
                0 | 1 => self.take_snapshot(server, rng),
                2 => self.readers.clear(),
                3 => {
                    let chores = [
                        "vacuum",
                        "vacuum freeze",
                        "vacuum full",
                        "vacuum (index_cleanup false)",
                        "truncate",
                        "table",
                    ];
                    _ = admin.attempt(&format!("{} {name}", rng.choice(chores).unwrap()));
                }
                4 => _ = admin.run("checkpoint"),
                5 => {
                    let (n, of) = (self.columns.len(), rng.usize(..TYPES.len()));
                    let default = TYPES[of].1.replace("i %", "5 %").replace("i *", "5 *");
                    let add =
                        format!("alter table {name} add c{n} {} default ({default})", TYPES[of].0);
                    self.columns.extend(admin.attempt(&add).ok().map(|_| Some(of)));
                }
                6 if self.present().len() > 1 => {
                    let (n, _) = rng.choice(self.present()).unwrap();
                    self.columns[n].take_if(|_| {
                        admin.attempt(&format!("alter table {name} drop c{n}")).is_ok()
                    });
                }
                _ => {
                    let (statement, writer) = (self.write(rng), rng.usize(..self.writers.len()));
                    if self.writers[writer].attempt(&statement).is_err() {
                        self.writers[writer].run("rollback");
                    }
                }
            }
        }
    }

    fn take_snapshot(&mut self, server: &Postgres, rng: &mut Rng) {
        let mut reader = session(server);
        let snapshot = reader
            .run("begin isolation level repeatable read")
            .value("select txid_current_snapshot()");
        let (select, filter) = ("count(*), sum(id)".into(), "id > 0".into());
        let question =
            Question { table: self.name.clone(), select, filter, snapshot: Some(snapshot) };
        let expected = question.ask(&mut reader);
        self.earlier.push((question, expected));
        self.readers.extend(rng.bool().then_some(reader));
    }

    fn question(&self, rng: &mut Rng) -> Question {
        let (n, of) = rng.choice(self.present()).unwrap();
        let (data_type, _, constants) = TYPES[of];
        let [one, other] = [(); 2].map(|()| rng.choice(constants).unwrap());
        let filter = match rng.u8(..8) {
            0 => "id > 0".into(),
            1 => format!("c{n} is not null"),
            2 => format!("c{n} {}in ({one}, {other})", if rng.bool() { "" } else { "not " }),
            3 => format!("{}.c{n} between {one} and {other}", self.name),
            _ => format!("c{n} {} {one}", rng.choice(["=", "=", "<>", "<", ">="]).unwrap()),
        };
        let aggregate = match data_type {
            "int2" | "int8" | "numeric(6,2)" | "float8" | "interval" if rng.bool() => "sum",
            // The server prints the first in its own zone, and has no `min` of the second.
            "timestamptz" | "name" => "count",
            _ => rng.choice(["count", "min", "max"]).unwrap(),
        };
        let select = format!("count(*), sum(id), {aggregate}(c{n})");
        Question { table: self.name.clone(), select, filter, snapshot: None }
    }
}

/// For each kind of source, the answers that were given and the questions that the server answered.
#[derive(Default)]
struct Tally(BTreeMap<&'static str, [u32; 2]>);

impl Tally {
    fn check(&mut self, kind: &'static str, question: &Question, ours: &Run, expected: &Expected) {
        let Question { table, select, filter, snapshot } = question;
        let asked = format!(
            "{kind}: {select} from {table} where {filter}, under {snapshot:?}\n{}",
            ours.stderr
        );
        assert!(ours.status != 101, "{asked}");
        if ours.status == 0 {
            assert_eq!(Some(&ours.json()["values"]), expected.as_ref(), "{asked}");
        } else if let (4, Some(expected)) = (ours.status, expected) {
            let (result, rows) = (ours.json(), expected[0].as_str().unwrap().parse().unwrap());
            let bound = |name: &str| result[name].as_u64().unwrap_or(rows);
            assert!((bound("rows_at_least")..=bound("rows_at_most")).contains(&rows), "{asked}");
            assert_eq!(
                json!([result["rows"], result["values"], result["exact"]]),
                json!([null, null, false])
            );
        }
        let counts = self.0.entry(kind).or_default();
        *counts =
            [counts[0] + u32::from(ours.status == 0), counts[1] + u32::from(expected.is_some())];
    }

    fn share(&self, kind: &str) -> f64 {
        f64::from(self.0[kind][0]) / f64::from(self.0[kind][1])
    }
}

/// Creates the extension, and what [`TYPES`] names.
fn prepare(server: &Postgres) {
    let mut session = session(server);
    session.run("create extension pageinspect; create type mood as enum ('new', 'sent')");
    session.run("alter type mood add value 'paid' before 'sent'");
    // Not every build has ICU.
    let mut collate = |like| session.attempt(&format!("create collation words from \"{like}\""));
    collate("und-x-icu").or_else(|_| collate("POSIX")).unwrap();
}

/// We are asked before the server is, whose own scan would set hint bits.
fn compare(server: &Postgres, rng: &mut Rng, tally: &mut Tally) {
    // Berlin's rules, spelled out for a build that has no time zone files.
    server.configure("timezone = 'CET-1CEST,M3.5.0,M10.5.0/3'");
    server.restart();
    prepare(server);
    let (data, dsn, copies) = (&server.data(), &server.dsn(), Scratch::new());
    let mut tables =
        Vec::from_iter((0..TABLES).map(|n| Table::create(server, format!("t{n}"), rng)));
    for ending in ["running", "crashed", "stopped"] {
        tables.iter_mut().for_each(|table| table.live(server, rng));
        let files =
            tables.iter().map(|table| format!("select pg_relation_filepath('{}')", table.name));
        let files =
            files.map(|sql| format!("{data}/{}", session(server).value(&sql))).collect_vec();
        match ending {
            "crashed" => server.control(&["stop", "--mode=immediate"]),
            "stopped" => server.control(&["stop"]),
            _ => {}
        }
        let mut pending = Vec::new();
        for (table, file) in tables.iter().zip(files) {
            let (copy, statement) =
                (copies.write(&table.name, fs::read(file).unwrap_or_default()), table.statement());
            let mut sources = vec![(ending, vec![data, "--table", &table.name])];
            match ending {
                "running" => sources.push(("dsn", vec!["--dsn", dsn, "--table", &table.name])),
                "stopped" => sources.extend([
                    ("copy", vec![&copy, "--columns", &statement, "--pgdata", data]),
                    ("copy alone", vec![&copy, "--columns", &statement]),
                ]),
                _ => {}
            }
            for (kind, source) in sources {
                for question in (0..QUERIES).map(|_| table.question(rng)).collect_vec() {
                    pending.push((kind, question.run(&source, rng), question));
                }
                for (question, expected) in table.earlier.iter().rev().take(3) {
                    tally.check(
                        "earlier snapshot",
                        question,
                        &question.run(&source, rng),
                        expected,
                    );
                }
            }
        }
        if ending != "running" {
            server.control(&["start", "--log", &server.path("log")]);
            tables.iter_mut().for_each(|table| (table.writers, table.readers) = (vec![], vec![]));
        }
        let mut checker = session(server);
        checker.run("set enable_indexscan = off; set enable_bitmapscan = off");
        for (kind, ours, question) in pending {
            tally.check(kind, &question, &ours, &question.ask(&mut checker));
        }
    }
}

#[test]
fn exit_status_0_means_the_servers_answer() {
    let (bins, mut tally) = (Postgres::every_bin("the differential test"), Tally::default());
    if bins.is_empty() {
        return;
    }
    for (seed, bin) in seeds(bins.len().max(3) as u64).zip(bins.iter().cycle()) {
        println!("seed {seed}, {bin:?}");
        compare(
            &Postgres::start_from(bin, &["--data-checksums"]),
            &mut Rng::with_seed(seed),
            &mut tally,
        );
    }
    // Withholding everything would keep the rule too.
    println!("{:?}", tally.0);
    for (kind, min) in [("dsn", 0.7), ("stopped", 0.7), ("copy", 0.05), ("earlier snapshot", 0.05)]
    {
        assert!(tally.share(kind) >= min, "{kind}: {:?}", tally.0);
    }
}

#[test]
fn every_constant_is_compared_as_the_server_compares_it_or_refused() {
    let Some(server) = Postgres::with_defaults("casts") else { return };
    let (mut session, mut tally) = (server.session("postgres"), Tally::default());
    session.run(
        "alter database postgres set timezone = 'Europe/Berlin'; set timezone = 'Europe/Berlin';
         set intervalstyle = sql_standard",
    );
    prepare(&server);
    for (n, (data_type, values, constants)) in TYPES.into_iter().enumerate() {
        let table = format!("t{n}");
        session.run(&format!("create table {table} (c {data_type}); insert into {table} select {values} from generate_series(1, 60) i"));
        let tests = constants.iter().flat_map(|one| {
            [format!("c = {one}"), format!("c > {one}"), format!("c in ({one}, {})", constants[0])]
        });
        for filter in tests {
            let question = Question {
                table: table.clone(),
                select: "count(*)".into(),
                filter,
                snapshot: None,
            };
            let ours =
                question.run(&["--dsn", &server.dsn(), "--table", &table], &mut Rng::with_seed(0));
            tally.check("casts", &question, &ours, &question.ask(&mut session));
        }
    }
    assert!(tally.share("casts") > 0.75, "{:?}", tally.0);
}
