//! `pgscanviz inspect`: the rows of pageinspect's `heap_page_items`.

use std::io::Write;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::options::SourceOptions;
use super::output::{Format, FormatOption, csv_error, name_damage, stdout};
use super::{Status, values};
use crate::heap::{BlockNumber, ItemNumber, LinePointer, Page, Tid, Tuple, Xid};
use crate::scan::DamageReport;
use crate::source::Relation;
use crate::text::{JSON_FORMAT, field};

#[derive(clap::Args)]
pub struct Args {
    /// One block, such as 3, or a range, such as 3-9 [default: all]
    #[arg(long, value_name = "RANGE", value_parser = values::blocks)]
    blocks: Option<RangeInclusive<BlockNumber>>,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    output: FormatOption,
}

/// The fields of [`Item`], with the width that each usually needs.
const COLUMNS: [(&str, usize); 13] = [
    ("block", 5),
    ("lp", 3),
    ("lp_off", 6),
    ("lp_flags", 8),
    ("lp_len", 6),
    ("t_xmin", 10),
    ("t_xmax", 10),
    ("t_field3", 8),
    ("t_ctid", 12),
    ("t_infomask2", 11),
    ("t_infomask", 10),
    ("t_hoff", 6),
    ("t_bits", 0),
];

#[derive(Serialize)]
struct Item {
    block: BlockNumber,
    lp: ItemNumber,
    lp_off: usize,
    lp_flags: u8,
    lp_len: usize,
    t_xmin: Option<Xid>,
    t_xmax: Option<Xid>,
    t_field3: Option<i32>,
    t_ctid: Option<Tid>,
    t_infomask2: Option<u16>,
    t_infomask: Option<u16>,
    t_hoff: Option<usize>,
    t_bits: Option<String>,
}

impl Item {
    fn new(block: BlockNumber, lp: ItemNumber, pointer: LinePointer, tuple: Option<Tuple>) -> Self {
        Self {
            block,
            lp,
            lp_off: pointer.offset(),
            lp_flags: pointer.state() as u8,
            lp_len: pointer.length(),
            t_xmin: tuple.map(Tuple::xmin),
            t_xmax: tuple.map(Tuple::xmax),
            t_field3: tuple.map(|tuple| tuple.field3().cast_signed()),
            t_ctid: tuple.map(Tuple::ctid),
            t_infomask2: tuple.map(|tuple| tuple.infomask2().bits()),
            t_infomask: tuple.map(|tuple| tuple.infomask().bits()),
            t_hoff: tuple.map(Tuple::hoff),
            t_bits: tuple.and_then(Tuple::null_bitmap_text),
        }
    }
}

pub fn run(args: Args) -> Result<Status> {
    let source = args.source.open()?;
    let relation = &source.relation;
    let wanted =
        |block: BlockNumber| args.blocks.as_ref().is_none_or(|blocks| blocks.contains(&block));
    let faults: Vec<_> =
        relation.faults().iter().filter(|(block, _)| wanted(*block)).cloned().collect();
    let mut indexes =
        (0..relation.pages()).filter(|&index| wanted(relation.block(index))).peekable();
    ensure!(
        args.blocks.is_none() || indexes.peek().is_some() || !faults.is_empty(),
        "--blocks names nothing in {}, which has {}",
        source.name,
        relation.extent()
    );

    let mut damage = DamageReport::of(&faults);
    let items = indexes.flat_map(|index| items(relation, index, &mut damage));
    let mut out = stdout();
    match args.output.format {
        Format::Table => print_table(&mut out, items)?,
        Format::Csv => print_csv(&mut out, items).map_err(csv_error)?,
        Format::Json => {
            // Written piece by piece, so that memory does not grow with the table.
            write!(out, "{{\"format\":{JSON_FORMAT},\"items\":[")?;
            for (position, item) in items.enumerate() {
                write!(
                    out,
                    "{}\n{}",
                    if position > 0 { "," } else { "" },
                    serde_json::to_string(&item)?
                )?;
            }
            writeln!(out, "\n],\"damaged_pages\":{}}}", damage.count)?;
        }
    }
    out.flush()?;
    Ok(name_damage(&damage))
}

/// A page with a damaged header has no rows. One with a damaged item keeps them, as evidence.
fn items<'a>(
    relation: &'a Relation,
    index: usize,
    report: &mut DamageReport,
) -> impl Iterator<Item = Item> + use<'a> {
    let block = relation.block(index);
    let page = Page::new(relation.page(index));
    if let Some(damage) = page.clone().map_or_else(Some, Page::first_damage) {
        report.add(block, damage);
    }
    let rows = move |page: Page<'a>| {
        page.pointers()
            .map(move |(lp, pointer)| Item::new(block, lp, pointer, page.stored_at(pointer)))
    };
    page.into_iter().flat_map(rows)
}

fn print_csv(out: impl Write, mut items: impl Iterator<Item = Item>) -> csv::Result<()> {
    let mut out = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    out.write_record(COLUMNS.map(|(name, _)| name))?;
    items.try_for_each(|item| out.serialize(item))?;
    Ok(out.flush()?)
}

fn print_table(out: &mut impl Write, items: impl Iterator<Item = Item>) -> Result<()> {
    let mut print = |cell: &dyn Fn(&str) -> String| {
        let cells = COLUMNS.map(|(name, width)| format!("{:>width$}", cell(name)));
        writeln!(out, "{}", cells.join(" ").trim_end())
    };
    print(&str::to_owned)?;
    for item in items {
        let fields = serde_json::to_value(item)?;
        print(&|name| field(&fields[name]))?;
    }
    Ok(())
}
