//! A page, through every strategy and kernel, which must agree; through a bitmap; and onto the
//! screens. The input is three bytes of choices, and the page.

use pgscanviz::internals::heap::churn::{Churn, Share};
use pgscanviz::internals::heap::identify::identify;
use pgscanviz::internals::heap::ordinary::{self, Ordinary};
use pgscanviz::internals::heap::{BlockNumber, Geometry, large};
use pgscanviz::internals::lesson::App;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::query::{Columns, Query};
use pgscanviz::internals::scan::bitmap::{BuiltBitmap, WorkMem};
use pgscanviz::internals::scan::seq::{Plan, STRATEGIES, Scanner};
use pgscanviz::internals::scan::{Outcome, ScanContext, ScanInput};
use pgscanviz::internals::source::samples::SAMPLES;
use pgscanviz::internals::source::{Relation, Source};
use pgscanviz::internals::timeline::page::PageTrace;
use pgscanviz::internals::ui::Ui;

use super::screens::{start, tour, untimed};

const INTEGERS: &str = "a int8, b int8, c int8";
/// The leading columns of the page in `tests/recorded/`.
pub const KINDS: &str = "id int4, flag bool, i2 int2, i8 int8, o oid, f4 real, f8 float8, n numeric, \
    t text, v varchar, c char(4), nm name, j json, u uuid, d date, tm time, tz timetz, ts timestamp, \
    tstz timestamptz, iv interval, b bytea";
/// Columns, aggregates and a condition.
const QUERIES: [[&str; 3]; 10] = [
    [INTEGERS, "count(*)", ""],
    [INTEGERS, "sum(a), count(c)", ""],
    [INTEGERS, "count(*), sum(b)", "a between 2 and 900 and c is null"],
    ["a int2, b int4, c int2, d int8", "sum(b), sum(d)", "c <> 0"],
    [KINDS, "sum(n), max(t), min(tz), sum(iv), max(f8)", "f4 < 1e30"],
    [KINDS, "min(nm), max(d), max(u), min(ts)", "t <> 'x'"],
    [KINDS, "count(j), sum(n), min(c)", "i8 not in (1, 2) and n < 1e9 and v in ('é', 'b')"],
    [ordinary::COLUMNS, "sum(total), sum(price), max(note), min(at)", ""],
    [ordinary::COLUMNS, "sum(qty), max(total)", "total > 5.5 and qty not in (1, 2)"],
    [ordinary::COLUMNS, "count(note), min(price)", "note <> 'a' and price between 1 and 99"],
];

/// A page that a server wrote, with a column of every decoded type.
pub fn page_of_kinds() -> Vec<u8> {
    let text = include_bytes!("../../recorded/unaligned.txt");
    Source::pasted(String::new(), text, None, None).unwrap().relation.page(0).into()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let [mut fresh, mut churned] = [[0; 1024].to_vec(), [0; 8192].to_vec()];
    large::write_page(&mut fresh, BlockNumber(0), 100, true);
    let half = Share(5000);
    let churn = Churn { dead: half, all_visible: Share(0), disorder: half, seed: 0 };
    churn.write_page(&mut churned, BlockNumber(0), 20);
    let of_samples = SAMPLES.iter().map(|sample| sample.open().unwrap().relation.page(3).to_vec());
    let plain = [fresh, churned].into_iter().chain(of_samples);
    let plain = plain.flat_map(|page| (0..4).map(move |query| (query, page.clone())));
    let mut mixed = vec![0; 8192];
    Ordinary { seed: 1 }.write_page(&mut mixed, BlockNumber(0), 100);
    let all = plain.chain([4, 5, 6].map(|query| (query, page_of_kinds())));
    let all = all.chain([7, 8, 9].map(|query| (query, mixed.clone())));
    all.map(|(query, page)| [&[query, query, query][..], &page].concat()).collect()
}

pub fn check(input: &[u8]) -> bool {
    let Some((&[query, flags, strategy], bytes)) = input.split_first_chunk() else { return false };
    let geometry = identify(bytes).ok().flatten().unwrap_or(Geometry::MIN);
    let mut page = bytes.to_vec();
    page.resize(geometry.page_size(), 0);

    let [columns, select, filter] = QUERIES[usize::from(query) % QUERIES.len()];
    let columns: Columns = columns.parse().unwrap();
    let query = Query::new(&columns, &select.parse().unwrap(), &filter.parse().unwrap_or_default());
    let relation = Relation::from_bytes(&page, geometry).unwrap();
    let source = Source { relation, columns, ..churn_sample() };
    let snapshot = (flags & 1 == 1).then(|| "780:790:782,788".parse().unwrap());
    let (context, query) = (ScanContext { snapshot, ..ScanContext::new(source) }, query.unwrap());

    let plan = |strategy: usize| Plan {
        is_backward: flags & 2 == 2,
        ..Plan::from(&STRATEGIES[strategy % STRATEGIES.len()])
    };
    let scan = |plan: Plan, kernel| {
        let context = ScanContext { kernel, ..context.clone() };
        let mut scanner = Scanner::new(&context, &query, plan);
        scanner.scan(0..1);
        scanner.finish()
    };
    let told = |outcome: Outcome| (outcome.totals.values(&query), outcome.assumed, outcome.damage);
    let expected = told(scan(plan(0), Kernel::Portable));
    for plan in (1..STRATEGIES.len()).map(plan) {
        let kernels = if plan.strategy.name == "simd" { Kernel::available() } else { Vec::new() };
        for kernel in kernels.into_iter().chain([Kernel::PortableWide]) {
            assert_eq!(told(scan(plan, kernel)), expected, "{} on {kernel:?}", plan.label());
        }
    }
    let traced = PageTrace::record(&context, &query, plan(strategy.into()), 0);
    assert_eq!(told(traced.outcome), expected);

    let built = BuiltBitmap::run(&context, &query, WorkMem::DEFAULT, &Progress::default()).unwrap();
    let input = ScanInput { context: context.clone(), query: query.clone() };
    for entry in 0..built.bitmap.entries() {
        PageTrace::of_bitmap(&input, &built, entry);
    }
    // Drawing takes far longer than all of the above.
    if flags >> 4 == 0xF {
        let start = start(ScanInput { context, query });
        let app = App::new(Ui::new(start.input, &start.setup));
        tour(app, &untimed(), "$ i >v _ _ < 5", flags & 4 == 4);
    }
    expected.2.count == 0
}

/// For its status files.
fn churn_sample() -> Source {
    static SOURCE: std::sync::LazyLock<Source> =
        std::sync::LazyLock::new(|| SAMPLES[0].open().unwrap());
    SOURCE.clone()
}
