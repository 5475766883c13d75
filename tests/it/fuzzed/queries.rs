//! `--columns`, `--select`, `--where`, a table's name, a DSN and another option's value, as the
//! input's parts. A query that is accepted is run on a page with a column of every type, by a
//! sequential scan and by a bitmap. The table's name serves as `--indexes` too.

use std::sync::LazyLock;

use pgscanviz::internals::heap::Geometry;
use pgscanviz::internals::heap::types::{Kind, Type};
use pgscanviz::internals::mvcc::NoSegments;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::query::{
    Columns, Query, Select, Where, after_only, index_names, name_parts, search_path, spelled,
};
use pgscanviz::internals::scan::bitmap::{BuiltBitmap, WorkMem};
use pgscanviz::internals::scan::seq::{STRATEGIES, Scanner};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::source::server::{Server, looks_like_dsn};
use pgscanviz::internals::source::{Index, Key, Relation, Source};
use pgscanviz::internals::text::is_terminal_control;
use pgscanviz::internals::timeline::page::PageTrace;

use super::pages::{KINDS, page_of_kinds};
use super::{SEPARATOR, first_parts, options};

pub fn seeds() -> Vec<Vec<u8>> {
    let statement = "CREATE TABLE IF NOT EXISTS s.t (id int PRIMARY KEY DEFAULT nextval('s'::regclass), \
        \"Flag\" bool NOT NULL REFERENCES u (x) ON DELETE SET NULL, i2 numeric(10, -2)[] COLLATE \"C\", \
        g interval day to second GENERATED ALWAYS AS (1) STORED, CONSTRAINT c CHECK (id > 0));";
    let described = " Column | Type\n--+--\n id | integer\n flag | timestamp(3) with time zone\n";
    let seeds = [
        ["", "count(*), sum(i8), min(t)", "(id between -1 and 5e2) and not flag", "\"B c\".i0", ""],
        ["", "max(n), sum(f4)", "n > 'NaN' and f8 <= '1.5'::real and 3 <> o", "i7", "shop"],
        [
            "",
            "max(d)",
            "d >= date '2024-01-31 BC' and tstz < '2024-01-31T14:05:09.5+01:00'",
            "",
            "",
        ],
        [
            "",
            "sum(iv)",
            "iv < '1 year -3 days 04:05 ago' and tz = '14:05 utc' and t is not null",
            "",
            "",
        ],
        ["", "count(u)", "u = 'a0eebc999c0b4ef8bb6d6bb9bd380a11' and c = 'é''' -- why", "", ""],
        [statement, "sum(id)", "\"Flag\" is true", "", "host=a,b port = 1 password='x \\' y'"],
        [described, "count(flag)", "id != 1", "", "postgresql://u:p%40@[::1]:5/db?sslmode=require"],
        [
            "",
            "sum(i2)",
            "id in (1, 2.5, '3', 4::int8) and f4 not in (0.1, 'NaN') and flag",
            "i0, s.i1",
            "",
        ],
        ["", "count(*)", "n <= 1.25::numeric(5, -1) and i8 > 1e3::float8", "only (t)", ""],
        ["", "count(v)", "v in ('é', 'b'::varchar(1)) and c <> char(2) 'a' and nm = 'nm'", "", ""],
        ["", "min(ts)", "d < timestamp '2024-01-31 01:00' and ts > 'infinity'::date", "", ""],
        ["mood int4", "max(mood)", "mood in ('sad', 'ok'::mood) and mood >= s.mood 'ok'", "i0", ""],
    ];
    let casts = Type::spellings().filter(|(_, it)| it.kind != Kind::Other);
    let casts = format!("|{}", Vec::from_iter(casts.map(|(spelling, _)| spelling)).join("|"));
    let with_value = |(parts, value): (&[&str; 5], &str)| {
        Vec::from_iter(parts.iter().chain([&value]).map(|it| it.as_bytes())).join(SEPARATOR)
    };
    // The last value only gives the fuzzer the types' names to copy.
    seeds.iter().cycle().zip(options::SEEDS.into_iter().chain([&*casts])).map(with_value).collect()
}

pub fn check(input: &[u8]) -> bool {
    static SUBJECT: LazyLock<ScanContext> = LazyLock::new(|| {
        let relation = Relation::from_bytes(&page_of_kinds(), Geometry::DEFAULT).unwrap();
        ScanContext::new(Source::new(String::new(), relation, Box::new(NoSegments)))
    });
    static DEFAULT: LazyLock<Columns> = LazyLock::new(|| KINDS.parse().unwrap());

    let [columns, select, filter, table, dsn, value] =
        first_parts(input).map(String::from_utf8_lossy);
    options::check(&value);
    // This reads the DSN, and does not connect.
    let _ = (looks_like_dsn(&dsn), Server::new(&dsn, None).map(|server| server.hosts()));
    let _ = (name_parts(after_only(&table).unwrap_or(&table)), search_path(&table, "me"));
    let chosen_indexes = index_names(&table).unwrap_or_default();
    for name in chosen_indexes.iter().filter(|name| !name.contains(is_terminal_control)) {
        assert_eq!(index_names(&spelled(name)), Some(vec![name.clone()]));
    }
    let select = said_safely(select.parse::<Select>());
    let parsed = said_safely(filter.parse::<Where>());
    // A trace keeps a condition as text.
    if let Some(parsed) = parsed.as_ref().filter(|_| !filter.contains(is_terminal_control)) {
        assert_eq!(parsed.to_string().parse::<Where>().ok().as_ref(), Some(parsed), "{parsed}");
    }
    let columns =
        if columns.is_empty() { Some(DEFAULT.clone()) } else { said_safely(columns.parse()) };
    let Some(columns) = columns.map(with_enum) else { return false };
    let query = Query::new(&columns, &select.unwrap_or_default(), &parsed.unwrap_or_default());
    let Some(query) = said_safely(query) else { return false };
    let source =
        Source { indexes: Ok(indexes(&columns).into()), columns, ..SUBJECT.source.clone() };
    let context = ScanContext { source, chosen_indexes, ..SUBJECT.clone() };
    let [plain, tuned] = [&STRATEGIES[0], &STRATEGIES[STRATEGIES.len() - 1]].map(|strategy| {
        let mut scanner = Scanner::new(&context, &query, strategy);
        scanner.scan(0..1);
        scanner.finish()
    });
    let told = plain.totals.labelled(&query);
    assert_eq!(told, tuned.totals.labelled(&query));
    assert!(!(told + &query.text()).contains(is_terminal_control));

    let built = BuiltBitmap::run(&context, &query, WorkMem::DEFAULT, &Progress::default());
    let Some(built) = said_safely(built) else { return false };
    // With no condition, a bitmap holds only a sample of the rows.
    if !query.conditions.is_empty() && plain.damage.count + built.damage.count == 0 {
        let (input, entries) = (ScanInput { context, query }, 0..built.bitmap.entries());
        let rows = entries.map(|it| PageTrace::of_bitmap(&input, &built, it).outcome.totals.rows);
        assert_eq!(rows.sum::<u64>(), plain.totals.rows);
    }
    true
}

/// Only a catalog can declare an enum, so here an `int4` named `mood` becomes one.
fn with_enum(mut columns: Columns) -> Columns {
    for column in columns.list.iter_mut().filter(|it| it.name == "mood") {
        let label = |oid: u32| {
            (oid, ["sad", "ok", "\u{1b}"][oid as usize % 3].repeat(1 + oid as usize / 3))
        };
        let labels = (0..12).map(label).collect();
        column.data_type = Type::from_catalog("mood".into(), 0, column.data_type.storage, labels);
    }
    columns
}

/// `i0`, `i1` and so on, each on two columns, and of varied kinds.
fn indexes(columns: &Columns) -> Vec<Index> {
    let key = |column: usize| Key {
        is_descending: column % 2 == 1,
        serves_order: column % 3 < 2,
        ..Key::plain(column)
    };
    let index = |number: usize| Index {
        name: format!("i{number}"),
        keys: vec![key(number), key(number + 4)],
        other_kind: (number == 2).then_some("a hash index"),
        filters_booleans: true,
    };
    (0..columns.list.len().min(12)).map(index).collect()
}

fn said_safely<T>(result: Result<T, impl ToString>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().contains(is_terminal_control))).ok()
}
