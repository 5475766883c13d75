//! Checksums, parts of a table, and files that change beneath the program.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};

use pgscanviz::internals::scan::seq::STRATEGIES;
use serde_json::json;

use crate::support::{PAGE, PROGRAM, Scratch, run, run_json, run_words, sample_bytes};
use crate::terminal::Terminal;

const COLUMNS: &str = "a int8, b int8, c int8";

#[test]
fn a_flipped_bit_fails_its_checksum_in_inspect_and_in_every_scan() {
    let mut bytes = sample_bytes("large");
    bytes[3 * PAGE - 1] ^= 1;
    let scratch = Scratch::new();
    let file = &scratch.write("t", bytes);
    let listing = run_json(&["inspect", file]);
    listing.assert_says(3, "block 2 is damaged, or was written with checksums off: it fails");
    assert_eq!(
        listing.json()["checksums"],
        json!({ "verified": 43, "failed": 1, "unavailable": 0, "reason": null })
    );
    run(&["inspect", file, "--blocks", "3-9"]).clean();
    let scans = STRATEGIES.iter().map(|strategy| ["scan", "--strategy", strategy.name]);
    for command in scans.chain([["scan", "--workers", "2"], ["bitmap", "--workers", "2"]]) {
        let args = [&command[..], &[file, "--columns", COLUMNS, "--where", "a > 0"]].concat();
        let with = |more: &[&str]| run_json(&[&args[..], more].concat());
        assert_eq!(with(&["--verify=off"]).clean().json()["rows"], 8000);
        for (more, rows) in [
            (&[][..], json!(null)),
            (&["--verify"], json!(null)),
            (&["--inexact"], json!(8000 - 185)),
        ] {
            let verified = with(more);
            verified.assert_says(3, "block 2 is damaged");
            verified.assert_says(3, "pg_checksums --disable");
            let result = verified.json();
            assert_eq!(
                json!([result["rows"], result["damaged_pages"], result["exact"]]),
                json!([rows, 1, false])
            );
        }
    }
}

#[test]
fn a_part_of_a_file_takes_the_block_numbers_that_its_tuples_name() {
    let scratch = Scratch::new();
    let file = &scratch.write("copy", &sample_bytes("large")[5 * PAGE..]);
    let listed = run(&["scan", file, "--tids"]);
    listed.assert_says(0, "blocks 5 to 43, which its tuples name");
    assert!(listed.stdout.starts_with("(5,1)\n"));
    run(&["scan", file, "--first-block", "5"]).clean();
    run(&["scan", file, "--first-block", "0"])
        .assert_says(3, "a renamed segment needs --first-block");
}

#[test]
fn blocks_limits_every_scan_to_the_same_rows_as_a_filter_on_the_whole() {
    let tids = |command: &str, more: &[&str]| {
        run_words(&format!("{command} --sample bitmap --where a<50 --tids"), more).clean().stdout
    };
    let whole = tids("scan", &[]);
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let first = rng.u32(..150);
        let blocks = first..=first + rng.u32(..120);
        let is_within =
            |tid: &&str| blocks.contains(&tid[1..tid.find(',').unwrap()].parse().unwrap());
        for command in ["scan", "scan --placement shuffled", "bitmap --variant stream18 --eic 8"] {
            let part =
                tids(command, &["--blocks", &format!("{}-{}", blocks.start(), blocks.end())]);
            assert!(part.lines().eq(whole.lines().filter(is_within)), "{command} {blocks:?}");
        }
    }
}

#[test]
fn a_file_that_shrinks_ends_a_command_with_a_message() {
    let scratch = Scratch::new();
    for command in [&["inspect", "--format", "csv"][..], &["scan", "--tids", "--workers", "3"]] {
        let file = scratch.path("t");
        run(&["gen", "large", "--rows", "1000000", "--force", "--out", &file])
            .assert_says(0, "wrote");
        let mut program = Command::new(PROGRAM);
        let mut child = program
            .args(command)
            .arg(&file)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // It is held up by the full pipe until the file has been cut.
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 10]).unwrap();
        File::options().write(true).open(&file).unwrap().set_len(PAGE as u64).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && said.matches("a file shrank").count() == 1,
            "{said}"
        );
    }
}

#[test]
fn a_file_that_shrinks_leaves_the_terminal_restored() {
    let scratch = Scratch::new();
    let file = scratch.write("t", sample_bytes("large"));
    // The first faults on the thread that draws, and the second on a job's.
    for keys in ["]", "2r"] {
        let mut terminal = Terminal::start(&[&scratch.write("t", sample_bytes("large"))]);
        terminal.after("", "ns a tuple");
        File::create(&file).unwrap();
        terminal.after(keys, "a file shrank");
        assert!(!terminal.ends_restored());
    }
}
