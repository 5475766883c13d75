//! `--columns`, `--select`, `--where`, a table's name and a DSN, as the input's parts. A query
//! that is accepted is run on a page with a column of every type.

use std::sync::LazyLock;

use pgscanviz::internals::heap::Geometry;
use pgscanviz::internals::mvcc::NoSegments;
use pgscanviz::internals::query::{Columns, Query, Select, Where, name_parts};
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::scan::seq::{STRATEGIES, Scanner};
use pgscanviz::internals::source::server::Server;
use pgscanviz::internals::source::{Relation, Source};
use pgscanviz::internals::text::is_terminal_control;

use super::pages::{KINDS, page_of_kinds};
use super::{SEPARATOR, first_parts};

pub fn seeds() -> Vec<Vec<u8>> {
    let statement = "CREATE TABLE IF NOT EXISTS s.t (id int PRIMARY KEY DEFAULT nextval('s'::regclass), \
        \"Flag\" bool NOT NULL REFERENCES u (x) ON DELETE SET NULL, i2 numeric(10, -2)[] COLLATE \"C\", \
        g interval day to second GENERATED ALWAYS AS (1) STORED, CONSTRAINT c CHECK (id > 0));";
    let described = " Column | Type\n--+--\n id | integer\n flag | timestamp(3) with time zone\n";
    let seeds = [
        ["", "count(*), sum(i8), min(t)", "(id between -1 and 5e2) and not flag", "a.\"B c\"", ""],
        ["", "max(n), sum(f4)", "n > 'NaN' and f8 <= '1.5'::real and 3 <> o", "t", "shop"],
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
    ];
    seeds.map(|parts| parts.map(str::as_bytes).join(SEPARATOR)).into()
}

pub fn check(input: &[u8]) -> bool {
    static SUBJECT: LazyLock<ScanContext> = LazyLock::new(|| {
        let relation = Relation::from_bytes(&page_of_kinds(), Geometry::DEFAULT).unwrap();
        ScanContext::new(Source::new(String::new(), relation, Box::new(NoSegments)))
    });
    static DEFAULT: LazyLock<Columns> = LazyLock::new(|| KINDS.parse().unwrap());

    let [columns, select, filter, table, dsn] = first_parts(input).map(String::from_utf8_lossy);
    // This reads the DSN, and does not connect.
    let _ = (name_parts(&table), Server::new(&dsn, None));
    let select = said_safely(select.parse::<Select>());
    let parsed = said_safely(filter.parse::<Where>());
    // A trace keeps a condition as text.
    if let Some(parsed) = parsed.as_ref().filter(|_| !filter.contains(is_terminal_control)) {
        assert_eq!(parsed.to_string().parse::<Where>().ok().as_ref(), Some(parsed), "{parsed}");
    }
    let columns =
        if columns.is_empty() { Some(DEFAULT.clone()) } else { said_safely(columns.parse()) };
    let Some(columns) = columns else { return false };
    let query = Query::new(&columns, &select.unwrap_or_default(), &parsed.unwrap_or_default());
    let Some(query) = said_safely(query) else { return false };
    let [plain, tuned] = [&STRATEGIES[0], &STRATEGIES[STRATEGIES.len() - 1]].map(|strategy| {
        let mut scanner = Scanner::new(&SUBJECT, &query, strategy);
        scanner.scan(0..1);
        scanner.finish().totals.labelled(&query)
    });
    assert_eq!(plain, tuned);
    assert!(!(plain + &query.text()).contains(is_terminal_control));
    true
}

fn said_safely<T>(result: Result<T, impl ToString>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().contains(is_terminal_control))).ok()
}
