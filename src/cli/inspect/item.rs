//! One line pointer as a row, and the pass that finds them.

use anyhow::Result;
use serde_json::Value;

use super::line::{LONGEST_LINE, Line};
use super::verification::Verification;
use crate::heap::{BlockNumber, Damage, ItemNumber, LinePointer, Page, Tid, Tuple};
use crate::query::{Cell, Columns, Role};
use crate::scan::{DamageReport, ScanContext};

/// The columns of a listing, each with the width that it usually needs.
pub const COLUMNS: [(&str, usize); 13] = [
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
    Number(u32),
    /// `t_field3`, which pageinspect prints with a sign.
    Signed(i32),
    Tid(Tid),
    /// `t_bits`, as it is stored.
    Bits(&'a [u8]),
}

pub struct Item<'a> {
    block: BlockNumber,
    lp: ItemNumber,
    pointer: LinePointer,
    tuple: Option<Tuple<'a>>,
    /// With `--values`, a valid tuple's visibility, if that is known, and its columns.
    pub content: Option<(Option<bool>, Vec<Cell<'a>>)>,
}

/// A receiver of fields. It is a trait because the compiler would not inline a closure here.
trait Fields {
    fn take(&mut self, field: Field);
}

/// Writes fields as CSV, with a comma after each.
impl Fields for Line<'_> {
    #[inline(always)]
    fn take(&mut self, field: Field) {
        match field {
            Field::Null => {}
            Field::Number(number) => self.push_number(number),
            Field::Signed(number) => {
                if number < 0 {
                    self.push(*b"-");
                }
                self.push_number(number.unsigned_abs());
            }
            Field::Tid(Tid { block, item }) => {
                self.push(*b"\"(");
                self.push_number(block.0);
                self.push(*b",");
                self.push_number(item.0.into());
                self.push(*b")\"");
            }
            Field::Bits(bytes) => {
                for &byte in bytes {
                    self.push(Tuple::bit_digits(byte));
                }
            }
        }
        self.push(*b",");
    }
}

impl Fields for Vec<Value> {
    fn take(&mut self, field: Field) {
        self.push(match field {
            Field::Null => Value::Null,
            Field::Number(number) => number.into(),
            Field::Signed(number) => number.into(),
            Field::Tid(tid) => tid.to_string().into(),
            Field::Bits(bytes) => Tuple::bits_text(bytes).into(),
        });
    }
}

impl Item<'_> {
    /// Passes on each field, in the order of [`COLUMNS`].
    #[inline(always)]
    fn give_fields(&self, to: &mut impl Fields) {
        const OF_THE_POINTER: usize = 5;
        to.take(Field::Number(self.block.0));
        to.take(Field::Number(self.lp.0.into()));
        to.take(Field::Number(self.pointer.offset() as u32));
        to.take(Field::Number(self.pointer.state() as u32));
        to.take(Field::Number(self.pointer.length() as u32));
        let Some(tuple) = self.tuple else {
            for _ in OF_THE_POINTER..COLUMNS.len() {
                to.take(Field::Null);
            }
            return;
        };
        to.take(Field::Number(tuple.xmin().0));
        to.take(Field::Number(tuple.xmax().0));
        to.take(Field::Signed(tuple.field3().cast_signed()));
        to.take(Field::Tid(tuple.ctid()));
        to.take(Field::Number(tuple.infomask2().bits().into()));
        to.take(Field::Number(tuple.infomask().bits().into()));
        to.take(Field::Number(tuple.hoff() as u32));
        to.take(tuple.null_bitmap().map_or(Field::Null, Field::Bits));
    }

    /// Writes each field with a comma after it, and returns their length.
    pub fn write_csv(&self, bytes: &mut [u8; LONGEST_LINE]) -> usize {
        let mut line = Line { bytes, length: 0 };
        self.give_fields(&mut line);
        line.length
    }

    pub fn fields(&self) -> Vec<Value> {
        let mut values = Vec::with_capacity(COLUMNS.len());
        self.give_fields(&mut values);
        values
    }

    /// The tuple's visibility, and then each value as psql prints it. `guard` makes text safe.
    pub fn content_texts(&self, guard: fn(&str) -> String) -> impl Iterator<Item = Option<String>> {
        let text = move |cell: &Cell| {
            if cell.is_unknown {
                return Some("n/a".into());
            }
            let text = cell.value.as_ref().ok()?.as_ref()?.to_string();
            Some(if cell.column.data_type.kind.is_user_text() { guard(&text) } else { text })
        };
        self.content.iter().flat_map(move |(visibility, cells)| {
            [Some(visibility.map_or("n/a", |is_visible| if is_visible { "t" } else { "f" }).into())]
                .into_iter()
                .chain(cells.iter().map(text))
        })
    }
}

/// What a pass found besides its rows.
pub struct Findings {
    pub damage: DamageReport,
    pub checksums: Verification,
    /// Tuples whose visibility was asked for and is unknown.
    pub unknown: u64,
}

/// Passes each item to `print`, with its values if `columns` are given. A page with a damaged
/// header has no items. One with other damage keeps them, as evidence.
pub fn each_item(
    context: &ScanContext,
    columns: Option<&Columns>,
    mut print: impl FnMut(&Item) -> Result<()>,
) -> Result<Findings> {
    let (source, mut checker, mut unknown) = (&context.source, context.checker(), 0);
    let (mut damage, mut checksums) =
        (DamageReport::of(source.relation.faults()), Verification::default());
    for index in source.relation.pass_from(0) {
        let (block, check) = (source.relation.block(index), source.checksum(index));
        checksums.add(&check);
        let page = Page::new(source.relation.page(index));
        let mut fault = page.clone().map_or_else(Some, Page::any_damage);
        if let Ok(page) = page {
            for (lp, pointer) in page.pointers() {
                let mut item =
                    Item { block, lp, pointer, tuple: page.stored_at(pointer), content: None };
                if let Some(columns) = columns.filter(|_| pointer.is_normal())
                    && let Ok(tuple) = page.valid_tuple(pointer)
                {
                    let cells =
                        columns.cells(tuple).filter(|cell| cell.column.role == Role::Ordinary);
                    let (verdict, cells) = (checker.verdict(tuple), Vec::from_iter(cells));
                    unknown += u64::from(verdict.is_assumed());
                    // A row that was rolled back may have had other columns.
                    if verdict.is_visible() && cells.iter().any(|cell| cell.value.is_err()) {
                        fault.get_or_insert(Damage::Columns(lp));
                    }
                    item.content = Some((verdict.visibility(), cells));
                }
                print(&item)?;
            }
        }
        if let Some(fault) = Damage::all_of([fault, check.failure()]) {
            damage.add(block, fault);
        }
    }
    Ok(Findings { damage, checksums, unknown })
}
