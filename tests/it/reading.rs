//! Opening files: segments, damage, and things that are not heaps.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};

use pgscanviz::internals::heap::checksum::checksum;
use pgscanviz::internals::heap::{BlockNumber, u16_at};
use pgscanviz::internals::scan::seq::STRATEGIES;

use crate::support::{PAGE, PROGRAM, Scratch, run, run_json, sample_bytes};

const COLUMNS: &str = "a int8, b int8, c int8";

/// The first pages of `large`, which hold 185 rows each.
fn pages(count: usize) -> Vec<u8> {
    sample_bytes("large")[..count * PAGE].to_vec()
}

fn patched(mut bytes: Vec<u8>, at: usize, patch: &[u8]) -> Vec<u8> {
    bytes[at..at + patch.len()].copy_from_slice(patch);
    bytes
}

#[test]
fn segments_follow_by_themselves_under_their_true_block_numbers() {
    let scratch = Scratch::new();
    let first = scratch.path("16384");
    let file = File::create(&first).unwrap();
    file.write_all_at(&pages(1), 0).unwrap();
    file.set_len(1 << 30).unwrap();
    run(&["scan", &first]).assert_says(4, "a later one is likely to be missing");
    run(&["scan", &first, "--blocks", "0-9"]).clean();
    let mut page = pages(2).split_off(PAGE);
    let sum = checksum(&page, BlockNumber(131_072));
    page[8..10].copy_from_slice(&sum.to_le_bytes());
    let second = scratch.write("16384.1", page);
    scratch.write("16384.2", "");

    let tids = |command, file| {
        run(&[command, file, "--columns", COLUMNS, "--where", "a between 185 and 186", "--tids"])
    };
    assert_eq!(tids("scan", &first).clean().stdout, "(0,185)\n(131072,1)\n");
    assert_eq!(tids("bitmap", &first).clean().stdout, "(0,185)\n(131072,1)\n");
    assert_eq!(tids("scan", &second).stdout, "(131072,1)\n");
}

#[test]
fn a_short_or_absent_segment_is_named() {
    let scratch = Scratch::new();
    let first = scratch.write("t", pages(2));
    scratch.write("t.2", pages(1));
    let run = run_json(&["scan", &first, "--verify=off", "--inexact"]);
    run.assert_says(3, "block 2 is damaged: it and the blocks up to 262143 are missing");
    assert_eq!(run.json()["rows"], 3 * 185);
    scratch.write("t.9", pages(1));
    run_json(&["scan", &first])
        .assert_says(3, "block 262145 is damaged: it and the blocks up to 1179647");
}

#[test]
fn a_dumped_page_takes_the_block_number_that_it_is_given() {
    let scratch = Scratch::new();
    let page = scratch.write("page", pages(1));
    assert!(
        run(&["scan", &page, "--first-block", "77", "--tids", "--verify=off"])
            .clean()
            .stdout
            .starts_with("(77,1)\n")
    );
    run(&["inspect", &page, "--first-block", "77", "--blocks", "0-9"])
        .assert_says(1, "only block 77");
    run(&["scan", &scratch.write("two", pages(2)), "--first-block", "4294967294"])
        .assert_says(1, "2^32");
}

#[test]
fn empty_files_and_zero_pages_hold_no_rows() {
    let scratch = Scratch::new();
    for (bytes, pages, rows) in
        [(vec![], 0, 0), (vec![0; 2 * PAGE], 2, 0), (patched(pages(2), 0, &[0; PAGE]), 2, 185)]
    {
        let file = scratch.write("t", bytes);
        let result = run_json(&["scan", &file, "--placement", "shuffled"]).clean().json();
        assert_eq!([&result["pages"], &result["rows"]], [pages, rows]);
        assert_eq!(
            run(&["inspect", &file, "--format", "csv"]).clean().stdout.lines().count(),
            rows + 1
        );
        assert_eq!(
            run_json(&["bitmap", &file, "--columns", COLUMNS, "--where", "a > 0"]).clean().json()["rows"],
            rows
        );
    }
}

#[test]
fn the_page_size_comes_from_the_file() {
    let scratch = Scratch::new();
    for size in [1024, 2048, 4096, 16384, 32768] {
        let mut bytes = vec![0; 3 * size];
        pgscanviz::internals::heap::large::write_page(
            &mut bytes[size..2 * size],
            BlockNumber(1),
            u64::MAX,
            true,
        );
        let result = run_json(&["scan", &scratch.write("t", bytes)]).clean().json();
        assert_eq!([&result["pages"], &result["rows"]], [3, (size - 24) / 44]);
    }
}

#[test]
fn a_damaged_page_is_named_and_skipped_by_every_scan() {
    let last_tuple = PAGE - 40;
    let cases: [(usize, &[u8], &str); 7] = [
        (0, &[0xAB; 64], "pd_pagesize_version"),
        (10, &[0xFF, 0], "pd_flags"),
        (12, &[0, 0x30], "pd_lower"),
        (14, &[0, 0], "not all zeros"),
        (24 + 4 * 99, &[0xF8, 0xFF, 0x50, 0], "item 100 claims 40 bytes at offset 32760"),
        (last_tuple + 22, &[200], "item 1 has t_hoff 200"),
        (last_tuple + 22, &[40], "item 1 does not hold the declared columns"),
    ];
    let scratch = Scratch::new();
    for (block, (at, patch, cause)) in [0, 1].into_iter().cycle().zip(cases) {
        let file = scratch.write("t", patched(pages(3), block * PAGE + at, patch));
        let query = [&file, "--columns", COLUMNS, "--where", "a > 0"];
        let scans = STRATEGIES.iter().map(|strategy| ["scan", "--strategy", strategy.name]);
        for command in scans.chain([["bitmap", "--workers", "2"]]) {
            let run = run_json(&[&command[..], &query, &["--verify=off", "--inexact"]].concat());
            run.assert_says(3, &format!("block {block} is damaged"));
            run.assert_says(3, cause);
            assert_eq!(
                [&run.json()["rows"], &run.json()["damaged_pages"]],
                [370, 1],
                "{command:?}"
            );
        }
        let tids = |more: &[&str]| {
            run(&[&["scan", "--tids"], &query[..], more].concat()).stdout.lines().count()
        };
        assert_eq!([tids(&[]), tids(&["--inexact"])], [0, 370]);
    }
}

#[test]
fn inspect_shows_a_damaged_item_as_pageinspect_does() {
    let scratch = Scratch::new();
    let run = run(&[
        "inspect",
        &scratch.write("t", patched(pages(1), 24, &[0xF8, 0xFF, 0x50, 0])),
        "--format",
        "csv",
    ]);
    run.assert_says(3, "block 0");
    assert_eq!(run.stdout.lines().nth(1), Some("0,1,32760,1,40,,,,,,,,"));
}

#[test]
fn inspect_lists_the_chosen_blocks_in_every_format() {
    let inspect = |format| {
        run(&["inspect", "--sample", "large", "--blocks", "42-99", "--format", format]).clean()
    };
    assert_eq!(inspect("table").stdout.lines().count(), 1 + 185 + 45 + 1);
    assert_eq!(inspect("json").json()["items"][185]["t_ctid"], "(43,1)");
}

#[test]
fn a_cut_off_last_page_is_named() {
    let scratch = Scratch::new();
    let run = run_json(&["scan", &scratch.write("t", &pages(2)[..PAGE + 100]), "--inexact"]);
    run.assert_says(3, "block 1 is damaged: the file ends 100 bytes into it");
    assert_eq!(run.json()["rows"], 185);
}

#[test]
fn a_hot_chain_that_loops_is_named() {
    let tuple = PAGE - 40;
    let mut bytes = pages(1);
    bytes.copy_within(tuple..tuple + 4, tuple + 4);
    let bytes = patched(bytes, tuple + 19, &[0x40, 0x01, 0x05]);
    let scratch = Scratch::new();
    run(&["bitmap", &scratch.write("t", bytes), "--columns", COLUMNS, "--where", "a = 1"])
        .assert_says(3, "from item 1 loops");
}

#[test]
fn what_is_not_a_heap_is_refused_by_name() {
    let scratch = Scratch::new();
    let with_special =
        |tail: &[u8]| patched(patched(pages(1), 16, &8176_u16.to_le_bytes()), PAGE - 2, tail);
    let mut big_endian = pages(1);
    big_endian[8..20].chunks_mut(2).for_each(<[u8]>::reverse);
    let mut noise = vec![0; 5 * PAGE];
    fastrand::Rng::with_seed(0).fill(&mut noise);
    for (name, bytes, cause) in [
        ("t", with_special(&[0, 0]), "B-tree index"),
        ("t", with_special(&[0x81, 0xFF]), "GiST index"),
        ("t", patched(pages(1), 18, &[254]), "layout version 254"),
        ("t", big_endian, "big-endian"),
        ("t", noise, "not a PostgreSQL heap file"),
        ("t", b"a,b\r\n1,2\r\n".to_vec(), "not a PostgreSQL heap file"),
        ("16384_vm", pages(1), "visibility map"),
    ] {
        let run = run(&["inspect", &scratch.write(name, bytes)]);
        run.assert_says(1, cause);
        assert_eq!(run.stdout, "");
    }
    run(&["scan", &scratch.path("")]).assert_says(1, "is not a data directory");
    run(&["scan", &scratch.path("absent")]).assert_says(1, "pg_relation_filepath");
    assert!(Command::new("mkfifo").arg(scratch.path("pipe")).status().unwrap().success());
    run(&["scan", &scratch.path("pipe")]).assert_says(1, "is a pipe");
}

#[test]
fn backups_archives_and_compressed_files_are_called_that() {
    let scratch = Scratch::new();
    let heap = scratch.write("data/base/5/16384", sample_bytes("large"));
    let tar = scratch.path("backup/base.tar");
    scratch.write("backup/backup_manifest", "");
    crate::postgres::succeed(Command::new("tar").args([
        "-cf",
        &tar,
        "-C",
        &scratch.path("data"),
        ".",
    ]));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::copy(&mut File::open(&heap).unwrap(), &mut gzip).unwrap();
    let gzip = gzip.finish().unwrap();
    let incremental = [&0xD3AE_1F0D_u32.to_le_bytes()[..], &[0; PAGE - 4], &pages(2)].concat();
    scratch.write("newer/pg_xact/0000", "");
    scratch.write("newer/backup_label", "START WAL LOCATION: 0/2\nINCREMENTAL FROM LSN: 0/1\n");
    for (source, words) in [
        (tar, "tar archive, as pg_basebackup makes; unpack it"),
        (scratch.path("backup"), "unpack base.tar"),
        (scratch.write("16384.gz", &gzip), "compressed with gzip; decompress it"),
        (scratch.write("INCREMENTAL.16384", incremental), "pg_combinebackup"),
        (scratch.path("newer"), "pg_combinebackup"),
        (scratch.write("newer/base/5/16385", pages(2)), "pg_combinebackup"),
        (scratch.write("shop.sql", "--\n-- PostgreSQL database dump\n--\n\\x00"), "pg_dump"),
    ] {
        let run = run(&["scan", &source]);
        run.assert_says(1, words);
        assert_eq!((run.stdout.len(), run.stderr.lines().count()), (0, 1));
    }
    crate::support::run_with(&["scan", "-"], |command| command.write_stdin(gzip))
        .assert_says(1, "gunzip");
    // A page whose LSN starts as gzip does.
    run(&["scan", &scratch.write("t", patched(pages(2), 0, &[0x1F, 0x8B, 8])), "--verify=off"])
        .clean();
}

#[test]
fn control_characters_in_names_never_reach_the_terminal() {
    for args in [
        &["scan", "no\x1b[2Jfile"][..],
        &["scan", "--strategy", "\x1b[2J"],
        &["scan", "--sample", "large", "--select", "sum(\"\x1b[2J\")"],
    ] {
        let run = run(args);
        assert!(run.status != 0 && !run.stderr.contains('\x1b'), "{:?}", run.stderr);
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    for format in ["table", "csv", "json"] {
        let mut command = Command::new(PROGRAM);
        command
            .args(["inspect", "--sample", "large", "--format", format])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}

#[test]
fn checksums_equal_those_that_the_server_stored() {
    for (block, page) in (0..).zip(sample_bytes("churn").chunks(PAGE)) {
        assert_eq!(checksum(page, BlockNumber(block)), u16_at(page, 8));
    }
}
