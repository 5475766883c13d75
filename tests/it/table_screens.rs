//! The Table screen, the list of tables and the item inspector.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use crossterm::event::KeyCode::*;
use pgscanviz::internals::heap::large;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::run::{Catalog, TableOpener};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::source::listing::{Entry, Listing};
use pgscanviz::internals::source::{Origin, Source, table};
use pgscanviz::internals::ui::{Setup, Tab, Ui};

use crate::driver::{Driver, perform, setup};
use crate::pasted::recorded;
use crate::support::{PAGE, Scratch, query, run_json, sample, sample_bytes};

fn input(context: ScanContext) -> ScanInput {
    ScanInput { query: query(&context, "count(*)", ""), context }
}

fn of_file(bytes: &[u8]) -> Driver {
    let scratch = Scratch::new();
    Driver::of(input(ScanContext::new(
        Source::open(scratch.write("t", bytes).as_ref(), None, None).unwrap(),
    )))
}

pub fn of_every_type() -> Driver {
    let mut source =
        Source::pasted("page".into(), recorded("wrapped.txt").as_bytes(), None, None).unwrap();
    source
        .declare_columns(recorded("columns.txt").replace("small_positive", "int").parse().unwrap())
        .unwrap();
    Driver::of(input(ScanContext::new(source)))
}

#[test]
fn table_at_both_sizes() {
    let mut driver = Driver::sample("churn", "");
    insta::assert_snapshot!("table_small", driver.type_in("5").small());
    insta::assert_snapshot!("table_large", driver.type_in("oo").picture(160, 48));
    insta::assert_snapshot!(
        "table_many_blocks",
        Driver::sample("bitmap", "").type_in("5dd").small()
    );
}

#[test]
fn the_maps_figures_and_jumps_follow_pageinspects_listing() {
    let listing = std::fs::read_to_string(crate::support::in_repository(
        "sample-data/answers/churn.items.csv",
    ))
    .unwrap();
    let mut pages = vec![[0_u32; 2]; 27];
    for item in csv::Reader::from_reader(listing.as_bytes())
        .into_records()
        .map(Result::unwrap)
        .filter(|item| &item[3] == "1")
    {
        let page = &mut pages[item[0].parse::<usize>().unwrap()];
        *page = [page[0] + (item[9].parse::<u32>().unwrap() >> 15), page[1] + 1];
    }
    let share = |block: &usize| f64::from(pages[*block][0]) / f64::from(pages[*block][1]);
    let mut blocks = Vec::from_iter(0..pages.len());
    blocks.sort_by(|a, b| share(b).total_cmp(&share(a)));
    let rows = run_json(&["scan", "--sample", "churn"]).json()["rows"].as_u64().unwrap();
    let mut driver = Driver::sample("churn", "");
    driver
        .type_in("5")
        .shows(&format!("{} visible rows", pgscanviz::internals::text::grouped(rows)));
    for block in &blocks[..3] {
        driver
            .type_in("h")
            .shows(&format!("Block {block} is number"))
            .shows(&format!("HOT {:.0}% ─", 100.0 * share(block)));
    }
    driver
        .type_in("x")
        .shows("No block is damaged")
        .type_in("\n")
        .shows(&format!("block {}/26", blocks[2]));
}

#[test]
fn a_large_table_fills_in_as_it_is_read_and_resumes_after_another_job() {
    let source = table::Table::large(40_000 * large::ROWS_PER_PAGE).blank().unwrap();
    let mut driver = Driver(Ui::new(input(ScanContext::new(source)), &setup(Tab::Table)));
    let job = driver.0.next_job().unwrap();
    driver.shows("reading, 0%");
    let (id, progress) = (job.id, Arc::clone(&job.progress));
    perform(job, |event| {
        driver.0.receive(id, event);
        progress.cancel();
    });
    driver.shows("reading, 5%").run_jobs();
    driver.shows("measured").shows("a cell").press(Down, 1).press(End, 1).shows("Block 39999");
}

#[test]
fn damage_is_mapped_and_named_on_screen() {
    let mut bytes = sample_bytes("large");
    bytes[8 * PAGE - 1] ^= 1;
    // Item 1 of block 0 becomes its own HOT successor.
    let tuple = PAGE - 40;
    bytes.copy_within(tuple..tuple + 4, tuple + 4);
    bytes[tuple + 19..][..3].copy_from_slice(&[0x40, 0x01, 0x05]);
    let mut driver = of_file(&bytes);
    driver.type_in("5x").shows("damaged 2").shows("the HOT chain from item 1 loops");
    driver.type_in("i").shows("(0,1) again: the chain loops");
    driver.type_in("5x").shows("Block 7 is damaged: it fails its checksum");
    driver
        .type_in("\n")
        .shows("checksum FAILED")
        .shows("Under --verify=off")
        .type_in("]")
        .shows("checksum ok");
}

#[test]
fn inspector_at_both_sizes() {
    let mut driver = of_every_type();
    insta::assert_snapshot!("item_why", driver.type_in("i").small());
    insta::assert_snapshot!("item_values", driver.press(Right, 3).press(Tab, 1).small());
    insta::assert_snapshot!("item_bytes", driver.press(Tab, 1).small());
    insta::assert_snapshot!("item_large", driver.press(Left, 1).picture(160, 48));
    driver.press(Tab, 2).type_in("g0,8\n").shows("3,600 bytes, stored in").shows("by lz4");
    driver.press(Right, 1).shows("out of line: 12,800 bytes (12,598 with lz4), id 16441");
    driver.press(PageDown, 9).shows("dom int4 NULL").press(PageUp, 2).shows("id int4 8");
    driver
        .type_in("g0,1\nv")
        .shows("item 10")
        .type_in("v")
        .shows("no later version")
        .type_in("V")
        .shows("item 1 ");
}

#[test]
fn editing_the_snapshot_changes_the_verdicts_to_those_of_a_scan_under_it() {
    let mut driver = Driver::sample("churn", "");
    let tids = |more: &[&str]| {
        crate::support::run_words("scan --sample churn --blocks 3 --tids", more).stdout
    };
    let (latest, earlier) = (tids(&[]), tids(&["--snapshot", "779:785:779"]));
    let only_in = |own: &str, other: &str| {
        own.lines().filter(|tid| !other.lines().any(|its| its == *tid)).count()
    };
    driver
        .type_in("g3\nis")
        .press(Backspace, 20)
        .type_in("779:785")
        .shows("two colons")
        .type_in(":779");
    let changes = format!(
        "{} now visible, {} no longer visible",
        only_in(&earlier, &latest),
        only_in(&latest, &earlier)
    );
    insta::assert_snapshot!("item_snapshot", driver.shows(&changes).small());
    driver.press(Esc, 1).shows("snapshot none");
    driver
        .type_in("<")
        .shows("just before transaction")
        .type_in(">")
        .shows("just after transaction");
    driver.type_in(">").shows("a later transaction");
    driver.type_in("s").press(Backspace, 20).type_in("779:785:779\n").press(Esc, 1).press(End, 1);
    driver.shows(&format!("Done: {} of", earlier.lines().count()));
}

/// Stands in for a server on which `large` grows by a row with each fetch.
#[derive(Default)]
struct Growing(AtomicUsize);

impl TableOpener for Growing {
    fn list(&self) -> Result<Listing> {
        let entry = |(oid, name): (u32, &str)| Entry {
            database: "shop".into(),
            schema: if name.starts_with("pg_") { "pg_catalog" } else { "public" }.into(),
            name: name.into(),
            oid,
            kind: if name == "events" { b'p' } else { b'r' },
            parents: Vec::from_iter(name.starts_with("events_").then_some(2)),
            is_partition: name.starts_with("events_"),
            bytes: (name != "events").then_some(u64::from(oid) << 20),
            ..Entry::default()
        };
        let names =
            ["pg_class", "bell\x07", "events", "events_2024", "events_2025", "large", "quotes"];
        Ok(Listing {
            name: "shop".into(),
            entries: (0..).zip(names).map(entry).collect(),
            ..Listing::default()
        })
    }

    fn open(&self, entry: &Entry, _: &Progress) -> Result<ScanInput> {
        ensure!(entry.name == "large", "it is locked");
        let source = table::Table::large(184 + self.0.fetch_add(1, Relaxed) as u64).in_memory()?;
        Ok(input(ScanContext::new(Source {
            origin: Origin::Server("900:900:".parse()?),
            ..source
        })))
    }
}

pub fn at_the_list() -> Driver {
    let tables = Arc::new(Growing::default());
    let catalog = Catalog { listing: tables.list().unwrap().into(), tables, current: None };
    let mut driver = Driver(Ui::new(
        input(sample("large")),
        &Setup { catalog: Some(catalog), ..setup(Tab::Page) },
    ));
    driver.run_jobs();
    driver
}

#[test]
fn the_list_is_searched_and_leads_to_partitions_and_tables() {
    let mut driver = at_the_list();
    insta::assert_snapshot!("list_small", driver.small());
    driver.type_in("1").shows("Open a table first").type_in("?").shows("q quit │ └").type_in(" ");
    driver.type_in("CLASS").shows("pg_catalog.pg_class").press(Esc, 1);
    driver
        .type_in("/q")
        .shows("1 table")
        .type_in("\n")
        .shows("Cannot open it: it is locked")
        .press(Esc, 1);
    driver
        .type_in("events\n")
        .shows("Partitions of public.events")
        .shows("2 tables")
        .press(Esc, 1)
        .shows("6 tables");
    driver.type_in("lareg").shows("Did you mean public.large").type_in("\n").shows("1-59 of 184");
    driver.type_in("5t").shows("search: lareg").press(Esc, 2).shows("Whole table");
    assert!(at_the_list().type_in("q").0.has_quit());
}

#[test]
fn fetching_again_marks_what_changed() {
    let mut driver = at_the_list();
    driver.type_in("large\nr").shows("On this page: 1 new").shows("+ new").shows("▫+");
    driver.type_in("r").shows("Nothing on this page has changed");
    driver.type_in("5c").shows("changed 1").shows("Block 1 is number 1");
    driver.0.press(Char('r').into());
    let job = driver.0.next_job().unwrap();
    job.progress.set_total(10);
    driver.shows("Fetching public.large: 0 of 10 pages").press(Esc, 1).shows("Block 1 is number 1");
    assert!(job.progress.check().is_err());
    Driver::sample("large", "").type_in("r").shows("opened by name");
}
