//! `pgscanviz inspect`: the rows of pageinspect's `heap_page_items`, and each page's checksum.

use std::io::Write;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::options::RowOptions;
use super::output::{
    Format, FormatOption, csv_error, doubt_checksums, json_text, name_damage, stdout,
};
use super::source::SourceOptions;
use super::verification::Verification;
use super::{Status, UsageError};
use crate::heap::types::Kind;
use crate::heap::{BlockNumber, Damage, ItemNumber, LinePointer, Page, Tid, Tuple};
use crate::mvcc::Judge;
use crate::query::{Cell, Columns, Role};
use crate::scan::{DamageReport, Subject};
use crate::text::{JSON_FORMAT, csv_text, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Add whether each tuple is visible, and its columns' values
    #[arg(long)]
    values: bool,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    rows: RowOptions,
    #[command(flatten)]
    output: FormatOption,
}

/// With the width that each usually needs.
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

enum Field<'a> {
    Null,
    Number(i64),
    Tid(Tid),
    /// `t_bits`, as it is stored.
    Bits(&'a [u8]),
}

impl Field<'_> {
    /// By hand, since this is where nearly all of a long listing's time goes.
    #[inline(always)]
    fn write_csv(&self, out: &mut Vec<u8>) {
        let number = |number: i64, out: &mut Vec<u8>| {
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
        };
        match *self {
            Self::Null => {}
            Self::Number(value) => number(value, out),
            Self::Tid(Tid { block, item }) => {
                out.extend_from_slice(b"\"(");
                number(block.0.into(), out);
                out.push(b',');
                number(item.0.into(), out);
                out.extend_from_slice(b")\"");
            }
            Self::Bits(bytes) => out.extend(bytes.iter().flat_map(|&byte| Tuple::bit_digits(byte))),
        }
    }

    fn json(&self) -> Value {
        match *self {
            Self::Null => Value::Null,
            Self::Number(value) => value.into(),
            Self::Tid(tid) => tid.to_string().into(),
            Self::Bits(bytes) => Tuple::bits_text(bytes).into(),
        }
    }
}

struct Item<'a> {
    block: BlockNumber,
    lp: ItemNumber,
    pointer: LinePointer,
    page: Page<'a>,
    /// Under `--values`, for a normal item with a sound header.
    content: Option<(bool, Vec<Cell<'a>>)>,
}

impl Item<'_> {
    #[inline(always)]
    fn fields(&self) -> [Field<'_>; COLUMNS.len()] {
        let (pointer, tuple) = (self.pointer, self.page.stored_at(self.pointer));
        let number = |read: fn(Tuple) -> i64| tuple.map(read).map_or(Field::Null, Field::Number);
        [
            Field::Number(self.block.0.into()),
            Field::Number(self.lp.0.into()),
            Field::Number(pointer.offset() as i64),
            Field::Number(pointer.state() as i64),
            Field::Number(pointer.length() as i64),
            number(|tuple| tuple.xmin().0.into()),
            number(|tuple| tuple.xmax().0.into()),
            number(|tuple| tuple.field3().cast_signed().into()),
            tuple.map(Tuple::ctid).map_or(Field::Null, Field::Tid),
            number(|tuple| tuple.infomask2().bits().into()),
            number(|tuple| tuple.infomask().bits().into()),
            number(|tuple| tuple.hoff() as i64),
            tuple.and_then(Tuple::null_bitmap).map_or(Field::Null, Field::Bits),
        ]
    }

    /// Whether it is visible, and then each value as psql prints it, made safe by `guard` if it is text.
    fn content_texts(&self, guard: fn(&str) -> String) -> impl Iterator<Item = Option<String>> {
        let text = move |cell: &Cell| {
            let text = cell.value.as_ref().ok()?.as_ref()?.to_string();
            let kind = cell.column.data_type.kind;
            Some(if kind.is_text() || kind == Kind::Document { guard(&text) } else { text })
        };
        self.content.iter().flat_map(move |(is_visible, cells)| {
            [Some(if *is_visible { "t" } else { "f" }.into())]
                .into_iter()
                .chain(cells.iter().map(text))
        })
    }
}

pub fn run(args: Args) -> Result<Status> {
    let subject = args.rows.subject(args.source.open()?)?;
    let columns = args.values.then_some(&subject.source.columns);
    ensure!(
        columns.is_none_or(|columns| !columns.list.is_empty()),
        UsageError(
            "--values needs the columns; list them, as in --columns 'a int8, b text'".into()
        )
    );
    let listed = columns.into_iter().flat_map(|columns| &columns.list);
    let names = Vec::from_iter(
        listed.filter(|column| column.role == Role::Ordinary).map(|column| &*column.name),
    );
    let headings = || columns.map(|_| "visible").into_iter().chain(names.iter().copied());
    let mut walk = Walk {
        subject: &subject,
        columns,
        judge: subject.judge(),
        damage: DamageReport::of(subject.source.relation.faults()),
        checksums: Verification::default(),
    };
    let mut out = stdout();
    match args.output.format {
        Format::Table => {
            let line = |cells: [String; COLUMNS.len()], content: Vec<String>| {
                let cells =
                    cells.iter().zip(COLUMNS).map(|(cell, (_, width))| format!("{cell:>width$}"));
                let content = content.iter().map(|text| format!("| {text}"));
                Vec::from_iter(cells.chain(content)).join(" ").trim_end().to_owned()
            };
            writeln!(
                out,
                "{}",
                line(COLUMNS.map(|(name, _)| name.into()), headings().map(printable).collect())
            )?;
            walk.each(|item| {
                let content =
                    item.content_texts(printable).map(|text| text.unwrap_or("NULL".into()));
                let cells = item.fields().map(|field| crate::text::field(&field.json()));
                Ok(writeln!(out, "{}", line(cells, content.collect()))?)
            })?;
            writeln!(out, "{}", walk.checksums)?;
        }
        Format::Csv => {
            let quoted = |fields: &mut dyn Iterator<Item = String>, line: &mut Vec<u8>| {
                csv::Writer::from_writer(line).write_record(fields).map_err(csv_error)
            };
            let mut line = Vec::new();
            let fixed = COLUMNS.into_iter().map(|(name, _)| name);
            quoted(&mut fixed.chain(headings()).map(csv_text), &mut line)?;
            out.write_all(&line)?;
            walk.each(|item| {
                line.clear();
                for field in item.fields() {
                    field.write_csv(&mut line);
                    line.push(b',');
                }
                if columns.is_some() {
                    let texts = item.content_texts(csv_text).map(Option::unwrap_or_default);
                    quoted(
                        &mut texts.chain(std::iter::repeat(String::new())).take(1 + names.len()),
                        &mut line,
                    )?;
                } else {
                    line.pop();
                    line.push(b'\n');
                }
                Ok(out.write_all(&line)?)
            })?;
        }
        Format::Json => {
            // Written piece by piece, so that memory does not grow with the table.
            write!(out, "{{\"format\":{JSON_FORMAT},\"items\":[")?;
            let mut comma = "";
            walk.each(|item| {
                let fields = COLUMNS.into_iter().zip(item.fields());
                let mut object =
                    Value::from_iter(fields.map(|((name, _), field)| (name, field.json())));
                if let Some((is_visible, _)) = item.content {
                    let values = item.content_texts(str::to_owned).skip(1);
                    object["visible"] = is_visible.into();
                    object["values"] = Value::from_iter(names.iter().copied().zip(values));
                }
                let comma = std::mem::replace(&mut comma, ",");
                Ok(write!(out, "{comma}\n{}", json_text(object.to_string()))?)
            })?;
            let checksums = json!(walk.checksums);
            writeln!(
                out,
                "\n],\"damaged_pages\":{},\"checksums\":{checksums}}}",
                walk.damage.count
            )?;
        }
    }
    out.flush()?;
    doubt_checksums(&walk.damage, &subject.source);
    Ok(name_damage(&walk.damage))
}

struct Walk<'a> {
    subject: &'a Subject,
    /// If values are wanted.
    columns: Option<&'a Columns>,
    judge: Judge<'a>,
    damage: DamageReport,
    checksums: Verification,
}

impl Walk<'_> {
    /// A page with a damaged header has no rows. One with other damage keeps them, as evidence.
    fn each(&mut self, mut print: impl FnMut(&Item) -> Result<()>) -> Result<()> {
        let source = &self.subject.source;
        for index in source.relation.pass_from(0) {
            let (block, check) = (source.relation.block(index), source.checksum(index));
            self.checksums.add(&check);
            let page = Page::new(source.relation.page(index));
            let mut fault = page.clone().map_or_else(Some, Page::any_damage);
            for (page, (lp, pointer)) in
                page.into_iter().flat_map(|page| page.pointers().map(move |item| (page, item)))
            {
                let mut item = Item { block, lp, pointer, page, content: None };
                if let Some(columns) = self.columns.filter(|_| pointer.is_normal())
                    && let Ok(tuple) = page.sound_tuple(pointer)
                {
                    let cells = Vec::from_iter(
                        columns.cells(tuple).filter(|cell| cell.column.role == Role::Ordinary),
                    );
                    let is_visible = self.judge.verdict(tuple).is_visible();
                    // A row that was rolled back may have had other columns.
                    if is_visible && cells.iter().any(|cell| cell.value.is_err()) {
                        fault.get_or_insert(Damage::Columns(lp));
                    }
                    item.content = Some((is_visible, cells));
                }
                print(&item)?;
            }
            if let Some(damage) = Damage::all_of([fault, check.failure()]) {
                self.damage.add(block, damage);
            }
        }
        Ok(())
    }
}
