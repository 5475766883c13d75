//! Options as people type them, and mistakes as people make them.

use pgscanviz::internals::mvcc::Snapshot;
use pgscanviz::internals::query::{Columns, Select, Where};

use crate::support::{run, run_json};

fn values(options: &[&str]) -> serde_json::Value {
    run_json(&[&["scan", "--sample", "large"], options].concat()).clean().json()["values"].clone()
}

#[test]
fn spellings_of_one_condition_agree() {
    for filter in [
        "a between 1 and 8",
        "\u{feff}WHERE A BETWEEN 1 AND 8;\r\n",
        "a>=1 and a<9",
        "a >= 1 -- an old Mac's line end\rand a < 8.5 /* or 8 */",
        "((a >= '-5'::bigint) AND (a <= 8))",
        "-1 < a and 8 >= \"a\" -- the first eight",
        "a\u{a0}<= +8 and\ta != 1_000 and c is null and b is not null",
    ] {
        assert_eq!(
            values(&["--select", "Select Sum( a )", "--where", filter]),
            serde_json::json!(["36"]),
            "{filter}"
        );
    }
}

#[test]
fn reserved_words_may_name_columns() {
    for [a, b] in [["like", "constraint"], ["not", "true"], ["false", "null"], ["check", "date"]] {
        let (columns, select) =
            (format!("{a} int8 primary key, {b} int8 not null"), format!("sum({a})"));
        let filter = format!(
            "{a} between 1 and 9 and {a} < 9 and {b} = 0 and {b} is not null and -'1' < {b}"
        );
        assert_eq!(
            values(&["--columns", &columns, "--select", &select, "--where", &filter])[0],
            "36",
            "{a}"
        );
    }
}

#[test]
fn constants_beyond_int8_compare_as_numbers() {
    for (filter, rows) in [
        ("a < 99999999999999999999", "8000"),
        ("a = 18446744073709551617", "0"),
        ("a <> 18446744073709551617", "8000"),
        ("a < '99999999999999999999'::numeric", "8000"),
        ("a between 9 and 1", "0"),
    ] {
        assert_eq!(values(&["--where", filter])[0], rows, "{filter}");
    }
}

#[test]
fn spellings_of_one_layout_agree() {
    let clean: Columns =
        "a int8, b varchar, c float8, d float4, e timestamptz, f numeric".parse().unwrap();
    let typed = "(\r\n A BIGINT NOT NULL PRIMARY KEY,\r\n \"b\" character varying(20), c double precision, d float(10),\r\n \
                 e timestamp(3) with time zone, f numeric(10, 2),\r\n);";
    assert_eq!(typed.parse::<Columns>().unwrap().list, clean.list);
}

#[test]
fn names_of_choices_ignore_case_and_spaces() {
    let result = run_json(&[
        "scan",
        "--sample",
        "LARGE",
        "--strategy",
        " David+Andres\r",
        "--placement",
        "IN_ORDER",
    ]);
    assert_eq!(result.clean().json()["strategy"], "reverse+next-tuple");
}

#[test]
fn csv_quotes_its_headings_and_leaves_null_empty() {
    let args = [
        "scan",
        "--sample",
        "large",
        "--columns",
        "a int8, b int8, \"c,\"\"\" int8",
        "--select",
        "sum(a), sum(\"c,\"\"\")",
        "--format",
        "csv",
    ];
    let output = run(&args).clean().stdout;
    let rows: Vec<_> = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(output.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .collect();
    assert!(rows[0].iter().eq([
        "strategy",
        "placement",
        "pages",
        "seconds",
        "rows",
        "assumed",
        "damaged_pages",
        "sum(a)",
        "sum(\"c,\"\"\")"
    ]));
    assert!(rows[1].iter().skip(4).eq(["8000", "0", "0", "32004000", ""]));
}

#[test]
fn mistakes_name_their_cause() {
    let nested = format!("{}a = 1{}", "(".repeat(40), ")".repeat(40));
    for (option, text, cause) in [
        ("--where", "z = 1", "the columns are a, b, note, c"),
        ("--where", "a = 1 or a = 2", "`and`, the only way"),
        ("--where", "a < 'x'", "column a is int8, and 'x' is not read as that"),
        ("--where", "a < 1,000", "character 6"),
        ("--where", "a = ‘1’", "straight quotes"),
        ("--where", "note = 1", "write text in 'quotes'"),
        ("--where", &nested, "limit of 32"),
        ("--select", "avg(a)", "count, sum, min or max"),
        ("--columns", "a bigitn", "nearest is bigint"),
        ("--columns", "a int8, A int4", "listed twice"),
        ("--snapshot", "100:104", "two colons"),
        ("--strategy", "backward", "reverse+next-tuple"),
    ] {
        run(&["scan", "--sample", "churn", option, text]).assert_says(2, cause);
    }
    run(&["scan", "--sample", "large", "--columns", "a int4, b int4, c int4"])
        .assert_says(1, "does not fit");
    run(&["bitmap", "--sample", "large"]).assert_says(2, "--where");
    run(&["bitmap", "--sample", "large", "--where", "a = 1", "--eic", "1001"])
        .assert_says(2, "0 to 1,000");
    run(&[]).assert_says(2, "needs a terminal");
}

#[test]
fn random_text_never_panics_and_accepted_conditions_survive_being_printed() {
    let pieces = [
        "a",
        "\"B\"",
        " ",
        " and ",
        " between ",
        " is ",
        "not ",
        "null",
        "1",
        "-",
        "<",
        "=",
        ">",
        "(",
        ")",
        "'",
        "\"",
        ",",
        ":",
        "é",
        "sum",
        " int8",
        "[",
        "]",
        "*",
    ];
    let mut rng = fastrand::Rng::with_seed(0);
    let mut accepted = 0;
    for _ in 0..200_000 {
        let text: String = (0..rng.usize(..7)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let _ = (text.parse::<Select>(), text.parse::<Columns>(), text.parse::<Snapshot>());
        if let Ok(filter) = text.parse::<Where>() {
            assert_eq!(filter.to_string().parse::<Where>().unwrap(), filter, "{text}");
            accepted += 1;
        }
    }
    assert!(accepted > 20);
}
