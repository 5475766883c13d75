//! A page as psql prints it, and as people and Windows then save it.

use std::fs;

use crate::support::{PAGE, Scratch, in_repository, run, run_with, sample_bytes};
use crate::terminal::Terminal;

pub fn recorded(name: &str) -> String {
    fs::read_to_string(in_repository("tests/recorded").join(name)).unwrap()
}

fn digits() -> String {
    recorded("unaligned.txt").lines().nth(1).unwrap()[2..].into()
}

fn wrapped(text: &str, width: usize, between: &str) -> String {
    Vec::from_iter(text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap()))
        .join(between)
}

#[test]
fn every_form_gives_the_same_page_from_a_file_and_from_standard_input() {
    let (digits, scratch) = (digits(), Scratch::new());
    let raw = hex::decode(&digits).unwrap();
    let rule = "-".repeat(digits.len() + 4);
    let aligned = format!("{:^1$}\n{rule}\n \\x{digits}\n(1 row)\n\n", "get_raw_page", rule.len());
    let texts = [
        recorded("unaligned.txt"),
        recorded("wrapped.txt"),
        recorded("boxed-expanded.txt"),
        format!("\\x{digits}"),
        format!("\\\\x{digits}\n"),
        format!("'\\x{}'::bytea", digits.to_uppercase()),
        wrapped(&digits, 76, "\n"),
        wrapped(&aligned, 79, "\n> "),
        format!(
            "db=# \\x\nExpanded display is off.\ndb=# select get_raw_page('t', 0);\n{aligned}Time: 0.3 ms\ndb=# "
        ),
    ];
    let utf16 =
        |text: &str, unit: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(unit));
    let saved = texts.iter().flat_map(|text| {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        [
            text.clone().into(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            windows.into(),
        ]
    });
    let clean = run(&["inspect", &scratch.write("raw", &raw), "--format", "csv"]).clean().stdout;
    assert_eq!(clean.lines().count(), 11);
    for (number, bytes) in saved.chain([raw]).enumerate() {
        let file = scratch.write("page.txt", &bytes);
        assert!(
            run(&["inspect", &file, "--format", "csv"]).clean().stdout == clean,
            "form {number}"
        );
        let piped =
            run_with(&["inspect", "-", "--format", "csv"], |command| command.write_stdin(bytes));
        assert!(piped.clean().stdout == clean, "form {number}");
    }
}

#[test]
fn several_rows_are_consecutive_blocks_under_the_numbers_that_their_tuples_name() {
    let pages = sample_bytes("large");
    let rows = String::from_iter(
        pages.chunks(PAGE).skip(3).take(2).map(|page| format!(" \\x{}\n", hex::encode(page))),
    );
    let scan = |more: &[&str]| {
        run_with(&[&["scan", "/dev/stdin", "--tids"], more].concat(), |command| {
            command.write_stdin(&*rows)
        })
    };
    scan(&[]).assert_says(0, "blocks 3 to 4, which its tuples name");
    assert!(scan(&[]).stdout.starts_with("(3,1)\n"));
    assert!(scan(&["--first-block", "3"]).clean().stdout.ends_with("(4,185)\n"));
}

#[test]
fn a_pasted_page_takes_its_size_from_its_header() {
    for size in [1024, 32768] {
        let mut page = vec![0; size];
        pgscanviz::internals::heap::large::write_page(
            &mut page,
            Default::default(),
            u64::MAX,
            true,
        );
        let text = wrapped(&format!("\\x{}", hex::encode(page)), 80, "\n");
        let tids =
            run_with(&["scan", "-", "--tids"], |command| command.write_stdin(text)).clean().stdout;
        assert_eq!(tids.lines().count(), (size - 24) / 44);
    }
}

#[test]
fn a_pasted_pages_checksum_is_not_held_against_it() {
    let mut page = sample_bytes("large")[..PAGE].to_vec();
    page[8] ^= 1;
    let scratch = Scratch::new();
    for file in [
        scratch.write("page.txt", format!("\\x{}", hex::encode(&page))),
        scratch.write("page.bin", &page),
    ] {
        assert!(run(&["inspect", &file]).clean().stdout.contains("checksums: n/a ("));
        run(&["scan", &file, "--verify=off"]).clean();
    }
    run(&["scan", &scratch.path("page.txt"), "--verify"])
        .assert_says(0, "memory carries a stale one");
    run(&["scan", &scratch.path("page.bin")]).assert_says(4, "damaged or was dumped");
    run(&["inspect", &scratch.path("page.bin"), "--format", "csv"])
        .assert_says(0, "n/a (it does not match");
    run(&["inspect", &scratch.write("16384", &page)]).assert_says(3, "block 0 is damaged");
}

#[test]
fn a_paste_that_is_not_a_whole_page_says_what_is_wrong() {
    let (digits, wrapped) = (digits(), recorded("wrapped.txt"));
    let line_lost =
        Vec::from_iter(wrapped.lines().enumerate().filter(|(n, _)| *n != 9).map(|(_, line)| line));
    for (text, cause) in [
        (format!("\\x{}...", &digits[..4096]), "cut off after 2,048 of its 8,192 bytes"),
        (format!("\\x{}\ndb=# ", &digits[2..]), "page header"),
        (
            format!("\\x{}\ndb=# ", &digits[..digits.len() - 2]),
            "do not end with the page's 8,192 bytes",
        ),
        (format!("\\x{digits}00"), "do not end with"),
        (line_lost.join("\n"), "cut off after 8,153"),
        (r"\000\000\000\000\030".into(), "SET bytea_output = hex"),
        ("ERROR:  block number 9 is out of range\n".into(), "no page header; paste all that"),
        (" \r\n".into(), "is empty"),
        (
            " lp | lp_off | t_data\n  1 |   8160 | \\x0100\n".into(),
            "heap_page_items, which is not the whole page; paste all that `SELECT get_raw_page",
        ),
        ("1|8160|1|28|740|0|0|(0,1)|1|2048|24|||\\x01000000\n".into(), "heap_page_items"),
    ] {
        run_with(&["scan", "-"], |command| command.write_stdin(text)).assert_says(1, cause);
    }
}

#[test]
fn a_pasted_page_takes_its_columns_from_a_description_beside_it() {
    let scratch = Scratch::new();
    let file =
        scratch.write("page.txt", format!("\\x{}", hex::encode(&sample_bytes("large")[..PAGE])));
    scratch.write("page.txt.pgscanviz.json", r#"{"format": 1, "columns": "a int8"}"#);
    assert!(run(&["scan", &file, "--select", "sum(a)"]).clean().stdout.contains("17205"));
}

#[test]
fn a_page_can_be_pasted_into_the_terminal_itself() {
    let mut terminal = Terminal::start(&["-"]);
    terminal.after("", "press Ctrl-D");
    terminal.after(&format!("\\x{}\r\x04", digits()), "10 in all");
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}
