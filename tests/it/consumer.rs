//! The compiled query, on random rows of every kind of column, against decoding each value whole.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::cmp::Ordering::{self, Equal, Greater, Less};

use fastrand::Rng;
use itertools::Itertools;
use pgscanviz::internals::heap::ordinary::Ordinary;
use pgscanviz::internals::heap::value::Value;
use pgscanviz::internals::heap::{Geometry, Page};
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::mvcc::NoSegments;
use pgscanviz::internals::query::{Column, Columns};
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::Variant;
use pgscanviz::internals::scan::seq::{Plan, STRATEGIES, Scanner};
use pgscanviz::internals::scan::{Outcome, ScanContext};
use pgscanviz::internals::source::table::{Kind, Table};
use pgscanviz::internals::source::{Relation, Source};

use crate::bitmap_runs::{Bitmap, scheduled};
use crate::equivalence::kernels;
use crate::support::{PAGE, query, seeds, strategy};

const TYPES: [&str; 14] = [
    "int2", "int4", "int8", "float4", "float8", "numeric", "numeric", "text", "bpchar", "bool",
    "uuid", "date", "timetz", "name",
];
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("=", &[Equal]),
    ("<>", &[Less, Greater]),
    ("<", &[Less]),
    ("<=", &[Less, Equal]),
    (">", &[Greater]),
    (">=", &[Greater, Equal]),
];

/// Mostly the usual values, and some at each edge of what a machine integer holds.
fn numeric(rng: &mut Rng) -> Vec<u8> {
    let (weight, count) = match rng.u8(..60) {
        0 => return rng.choice([0xC000_u16, 0xD000, 0xF000]).unwrap().to_le_bytes().into(),
        1..10 => (rng.i16(-7..7), rng.i16(1..11)),
        10..20 => (3, rng.i16(1..6)),
        _ => (rng.i16(-1..2), rng.i16(0..3)),
    };
    let scale = (4 * (count - 1 - weight)).max(0) as u16 + rng.u16(..2);
    let header = match (count, rng.u8(..4) == 0) {
        (0, _) => vec![0x8000 | rng.u16(..3) << 7],
        (_, is_negative) if scale > 63 => vec![u16::from(is_negative) << 14 | scale, weight as u16],
        (_, is_negative) => {
            vec![0x8000 | u16::from(is_negative) << 13 | scale << 7 | weight as u16 & 0x7F]
        }
    };
    let digits = (0..count).map(|_| rng.choice([1, 2, 9999]).unwrap());
    header.into_iter().chain(digits).flat_map(u16::to_le_bytes).collect()
}

/// A value's bytes, and the alignment that they need.
fn stored(column: &Column, rng: &mut Rng) -> (Vec<u8>, usize) {
    let (storage, small) = (column.data_type.storage, rng.i64(-3..4));
    let float = match rng.u16(..400) {
        0 => rng.choice([f64::NAN, f64::INFINITY]).unwrap(),
        1..80 => -0.0,
        _ => small as f64 / 7.0,
    };
    let letters = Vec::from_iter((0..rng.usize(..3)).map(|_| rng.choice(*b"ab ").unwrap()));
    let mut bytes: Vec<u8> = match &*column.data_type.name {
        "float4" => (float as f32).to_le_bytes().into(),
        "float8" => float.to_le_bytes().into(),
        "int8" if rng.u8(..9) == 0 => {
            rng.choice([i64::MIN, i64::MAX]).unwrap().to_le_bytes().into()
        }
        "bool" => vec![rng.u8(..2)],
        "uuid" => vec![rng.choice([0, 0x7F, 0x80, 0xFF]).unwrap(); 16],
        "timetz" => [
            &(rng.i64(..).rem_euclid(3) * 3_600_000_000).to_le_bytes()[..],
            &(small as i32 * 3600).to_le_bytes(),
        ]
        .concat(),
        "numeric" => numeric(rng),
        "text" | "bpchar" | "name" => letters,
        _ => small.to_le_bytes().into(),
    };
    match storage.length {
        Some(length) => bytes.resize(length, 0),
        None if rng.u8(..20) > 0 => {
            return ([vec![(bytes.len() as u8 + 1) << 1 | 1], bytes].concat(), 1);
        }
        None => bytes = [((bytes.len() as u32 + 4) << 2).to_le_bytes().into(), bytes].concat(),
    }
    (bytes, storage.alignment)
}

/// A frozen tuple, in which `null_share` of 100 values are NULL.
fn tuple(columns: &[Column], null_share: u8, rng: &mut Rng) -> Vec<u8> {
    let are_stored = Vec::from_iter(columns.iter().map(|_| rng.u8(..100) >= null_share));
    let has_nulls = are_stored.contains(&false);
    let mut tuple = vec![0; 18];
    tuple.extend(
        [columns.len() as u16, 0xB00 | u16::from(has_nulls)].map(u16::to_le_bytes).concat(),
    );
    tuple.push(0);
    let byte = |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
    tuple.extend(are_stored.chunks(8).map(byte).filter(|_| has_nulls));
    tuple.resize(tuple.len().next_multiple_of(8), 0);
    tuple[22] = tuple.len() as u8;
    for (column, _) in columns.iter().zip(are_stored).filter(|it| it.1) {
        let (bytes, alignment) = stored(column, rng);
        tuple.resize(tuple.len().next_multiple_of(alignment), 0);
        tuple.extend(bytes);
    }
    tuple
}

fn page(columns: &[Column], rng: &mut Rng) -> Vec<u8> {
    let (mut page, mut lower, mut upper) = (vec![0; PAGE], 24, PAGE);
    let [null_share, old_share] =
        [[0, 0, 10, 60], [0, 0, 10, 100]].map(|it| rng.choice(it).unwrap());
    for _ in 0..rng.usize(1..150) {
        let natts =
            if rng.u8(..100) < old_share { rng.usize(..columns.len()) } else { columns.len() };
        let tuple = tuple(&columns[..natts], null_share, rng);
        if lower + 4 + tuple.len().next_multiple_of(8) <= upper {
            upper -= tuple.len().next_multiple_of(8);
            page[upper..][..tuple.len()].copy_from_slice(&tuple);
            page[lower..][..4]
                .copy_from_slice(&((upper | 1 << 15 | tuple.len() << 17) as u32).to_le_bytes());
            lower += 4;
        }
    }
    let header = [4 * rng.usize(..2), lower, upper, PAGE, PAGE | 4];
    page[10..20].copy_from_slice(&header.map(|it| (it as u16).to_le_bytes()).concat());
    page
}

fn table(rng: &mut Rng) -> ScanContext {
    let (kinds, count) =
        (if rng.u8(..4) == 0 { 5 } else { TYPES.len() }, rng.choice([3, 7, 20]).unwrap());
    let declared = (0..count).map(|n| format!("c{n} {}", TYPES[rng.usize(..kinds)])).join(",");
    let mut columns = declared.parse::<Columns>().unwrap().built_in();
    for column in &mut columns.list {
        column.missing = rng.bool().then(|| stored(column, rng).0);
    }
    let bytes = Vec::from_iter((0..6).flat_map(|_| page(&columns.list, rng)));
    let relation = Relation::from_bytes(&bytes, Geometry::DEFAULT).unwrap();
    ScanContext::new(Source {
        columns,
        ..Source::new(String::new(), relation, Box::new(NoSegments))
    })
}

type Row = Vec<Option<Value>>;
type Predicate<'a> = &'a dyn Fn(Option<&Value>) -> bool;

/// A condition, and the rows that it leaves. Its constants are values of the table.
fn narrowed(rows: Vec<Row>, column: usize, rng: &mut Rng) -> (String, Vec<Row>) {
    let constants = rng.choose_multiple(rows.iter().filter_map(|row| row[column].clone()), 2);
    let (operator, orders) = rng.choice(OPERATORS).unwrap();
    let is_inside = rng.bool();
    let not = if is_inside { "" } else { "not" };
    let (text, passes): (_, Predicate) = match (rng.u8(..6), &constants[..]) {
        (1, [a, b]) => (format!("{not} in ('{a}', '{b}')"), &|it| {
            it.is_some_and(|it| constants.contains(it) == is_inside)
        }),
        (2.., [a, _]) => (format!("{operator} '{a}'"), &|it| {
            it.is_some_and(|it| orders.contains(&it.compare(&constants[0]).unwrap()))
        }),
        _ => (format!("is {not} null"), &|it| it.is_none() == is_inside),
    };
    (
        format!("c{column} {text}"),
        rows.into_iter().filter(|row| passes(row[column].as_ref())).collect(),
    )
}

fn aggregate<'a>(function: &str, values: impl Iterator<Item = &'a Value>) -> Option<String> {
    let values = Vec::from_iter(values.cloned());
    let keep = |order| {
        values
            .iter()
            .reduce(|kept, next| if kept.compare(next) == Some(order) { kept } else { next })
    };
    match (function, values.first()) {
        ("count", _) => Some(values.len().to_string()),
        ("min", _) => keep(Less).map(Value::to_string),
        ("max", _) => keep(Greater).map(Value::to_string),
        (_, Some(Value::Int(_))) => Some(
            values.iter().map(|it| i128::from(it.integer().unwrap())).sum::<i128>().to_string(),
        ),
        _ => values
            .into_iter()
            .reduce(|sum, next| sum.plus(&next).unwrap())
            .map(|sum| sum.to_string()),
    }
}

#[test]
fn any_query_on_any_columns_equals_decoding_each_value() {
    let mut accepted = 0;
    for seed in seeds(600) {
        let rng = &mut Rng::with_seed(seed);
        let mut context = table(rng);
        let Source { relation, columns, .. } = context.source.clone();
        let tuples = (0..relation.pages())
            .flat_map(|index| Page::new(relation.page(index)).unwrap().valid_tuples());
        let row = |(_, tuple)| Row::from_iter(columns.cells(tuple).map(|cell| cell.value.unwrap()));
        let (mut rows, mut conditions) = (Vec::from_iter(tuples.map(row)), Vec::new());
        for _ in 0..rng.usize(..3) {
            let (condition, left) = narrowed(rows, rng.usize(..columns.list.len()), rng);
            rows = left;
            conditions.push(condition);
        }
        let calls = Vec::from_iter((0..rng.usize(1..4)).map(|_| {
            let column = rng.usize(..columns.list.len());
            let has_sum = TYPES[..7].contains(&&*columns.list[column].data_type.name);
            (
                ["count", "min", "max", "sum", "sum"][rng.usize(..if has_sum { 5 } else { 3 })],
                column,
            )
        }));
        let select =
            calls.iter().map(|(function, column)| format!("{function}(c{column})")).join(",");
        let query = query(&context, &format!("count(*), {select}"), &conditions.join(" and "));
        let expected = |rows: &[Row]| {
            let of = |&(function, column): &(_, usize)| {
                aggregate(function, rows.iter().flat_map(|row| &row[column]))
            };
            Vec::from_iter([Some(rows.len().to_string())].into_iter().chain(calls.iter().map(of)))
        };
        let (forward, why) = (expected(&rows), format!("seed {seed}: {}", query.text()));
        accepted += rows.len();
        rows.reverse();
        let backward = expected(&rows);

        let simd = kernels().into_iter().map(|kernel| (strategy("simd"), kernel));
        for ((strategy, kernel), is_backward) in simd
            .chain([(rng.choice(STRATEGIES).unwrap(), Kernel::Portable)])
            .cartesian_product([false, true])
        {
            context.kernel = kernel;
            let mut scanner =
                Scanner::new(&context, &query, Plan { is_backward, ..strategy.into() });
            scanner.scan(0..relation.pages());
            let expected = if is_backward { &backward } else { &forward };
            assert_eq!(
                &scanner.finish().totals.values(&query),
                expected,
                "{why}, {}, {kernel:?}",
                strategy.name
            );
        }
        // Floats that are added in parts round otherwise, as they do in the server.
        if !calls.iter().any(|&(function, column)| {
            function == "sum" && columns.list[column].data_type.name.starts_with("float")
        }) {
            let mut merged = Outcome::new(&query);
            for index in 0..relation.pages() {
                let mut scanner = Scanner::new(&context, &query, strategy("simd"));
                scanner.scan(index..index + 1);
                merged.merge(scanner.into_part());
            }
            assert_eq!(merged.totals.values(&query), forward, "{why}, in parts");
        }
        if !conditions.is_empty() {
            let bitmap = Bitmap::of(context, query.clone(), WorkMem(seed as u32 % 3));
            let (report, _) = bitmap.run(scheduled(Variant::PG16, 0, 0, seed));
            assert_eq!(report.outcome.totals.values(&query), forward, "{why}, by a bitmap");
        }
    }
    assert!(accepted > 1000, "the conditions left only {accepted} rows");
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every request on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_scan_of_an_ordinary_table_allocates_nothing_for_a_row_or_a_page() {
    let table = Table { kind: Kind::Ordinary(Ordinary { seed: 1 }), rows: 20_000 };
    let context = ScanContext::new(table.in_memory().unwrap());
    let select = "max(id), sum(qty), sum(price), sum(total), max(total), min(note), max(at)";
    let query =
        query(&context, select, "total > 5 and note <> 'a' and qty not in (1, 2) and price < 99");
    for strategy in STRATEGIES {
        let (mut scanner, before) = (Scanner::new(&context, &query, strategy), ALLOCATIONS.get());
        scanner.scan(0..context.source.relation.pages());
        // Each of the two extremes that keep bytes has a buffer in each of the two totals.
        let count = ALLOCATIONS.get() - before;
        assert!((1..=12).contains(&count), "{}: {count}", strategy.name);
        assert!(scanner.finish().totals.rows > 15_000);
    }
}
