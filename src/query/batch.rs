//! Running a query's steps on all of a page's visible tuples, one step after another.
//!
//! ```text
//! a < 5       3  9  1  7      one loop
//! kept        ✓  ✗  ✓  ✗
//! sum(b)     10    30         one loop, over the rows that are kept
//! ```
//!
//! Where the tuples have one shape, a column lies at the same place in each, or is NULL in each.
//! Then only one is located, and a test for NULL or a count needs no loop at all.

use std::convert::identity;
use std::ops::Range;

use super::cursors::{Cursors, Headers, NULL};
use super::field::{Field, Guesses};
use super::layout::Noticed;
use super::subtotal::Subtotal;
use super::{Condition, Query, Row, Totals};
use crate::heap::{Damaged, Geometry, Page, Tuple};

/// The number of rows that a loop takes between two calls to its [`Observer`].
pub const GROUP: usize = 16;
/// Enough for the largest page, and for a vector store that starts at the last row.
const ROWS: usize = Geometry::MAX.max_items().next_multiple_of(GROUP) + GROUP;

/// A power of two, so that a mask stands in for the bounds check.
const CHOSEN: usize = ROWS.next_power_of_two();

/// Is told of a batch's work as it goes, so as to prefetch meanwhile, or to record it.
pub trait Observer {
    /// So much work is about to be done, at about this address in the page.
    fn before(&mut self, work: usize, address: usize);
    /// These bytes of the page were read, each for a row.
    fn read(&mut self, reads: impl Iterator<Item = (usize, Range<usize>)>);
}

pub struct Batch {
    count: usize,
    cursors: Box<Cursors<ROWS>>,
    /// Each row's address of each column that the query reads, unless the rows have one shape.
    addresses: Vec<[u16; ROWS]>,
    has_one_shape: bool,
    has_out_of_line: bool,
    kept: [bool; ROWS],
    chosen: Box<[u16; CHOSEN]>,
}

impl Batch {
    pub fn new(query: &Query) -> Self {
        Self {
            count: 0,
            cursors: Box::new(Cursors::at(&[0; Tuple::MIN_SIZE])),
            addresses: vec![[0; ROWS]; query.layout.columns()],
            has_one_shape: true,
            has_out_of_line: false,
            kept: [true; ROWS],
            chosen: Box::new([0; CHOSEN]),
        }
    }

    /// The work that a batch will announce for each row. `model` has located a tuple of their shape.
    #[inline(always)]
    pub fn work(query: &Query, model: Option<&Row>) -> usize {
        let work = |field: &Field| match model {
            Some(model) if model.is_null(field.column) => 0,
            _ => field.work(),
        };
        let locating =
            if model.is_none() && query.reads_columns() { query.layout.work() } else { 0 };
        locating + query.scanned.iter().map(|field| work(field)).sum::<usize>()
    }

    /// Where a page step lists its visible tuples. For those of one shape, `starts` is enough.
    #[inline(always)]
    pub fn headers(&mut self) -> &mut Headers<ROWS> {
        &mut self.cursors.headers
    }

    /// Starts on the first `count` of the headers, which all have one shape.
    #[inline(always)]
    pub fn begin_with_one_shape(&mut self, count: usize) {
        (self.count, self.has_one_shape, self.has_out_of_line) = (count, true, false);
    }

    /// Starts on the first `count` of the headers, and locates their columns.
    #[inline(always)]
    pub fn begin(
        &mut self,
        query: &Query,
        page: Page,
        count: usize,
        guesses: &mut Guesses,
        observer: &mut impl Observer,
    ) -> Result<(), Damaged> {
        // Repeating the last row up to a whole vector spares each loop a slow remainder.
        for list in self.cursors.headers.lists().into_iter().take_while(|_| count > 0) {
            let last = list[count - 1];
            list[count..count + GROUP].fill(last);
        }
        let cursors = (&mut *self.cursors, count.next_multiple_of(GROUP));
        let announce = |work| observer.before(work * count, page.upper());
        (self.count, self.has_one_shape, self.has_out_of_line) = (count, false, false);
        let noticed = Noticed {
            unknown_default: &mut guesses.default,
            out_of_line: &mut self.has_out_of_line,
        };
        query.layout.locate(page.bytes(), cursors, &mut self.addresses, noticed, announce)?;
        let Cursors { headers, positions, .. } = &*self.cursors;
        for first in (0..count).step_by(GROUP) {
            let rows = first..count.min(first + GROUP);
            observer.read(rows.map(|row| (row, headers.starts[row].into()..positions[row].into())));
        }
        Ok(())
    }

    /// Tests the rows and adds them up. If they have one shape, `model` has located such a tuple.
    #[inline(always)]
    pub fn run(
        &mut self,
        query: &Query,
        page: Page,
        model: &mut Row,
        totals: &mut Totals,
        observer: &mut impl Observer,
    ) -> Result<(), Damaged> {
        let (count, bytes) = (self.count, page.bytes());
        let Self { cursors, addresses, has_one_shape, kept, chosen, .. } = self;
        let (starts, kept) = (&cursors.headers.starts[..count], &mut kept[..count]);
        // `None` if the column is NULL in every row.
        let column = |model: &Row, column: usize| match model.address(column) {
            _ if !*has_one_shape => {
                Some(Column { page: bytes, offset: 0, addresses: &addresses[column][..count] })
            }
            NULL => None,
            offset => Some(Column { page: bytes, offset: offset.into(), addresses: starts }),
        };
        let mut rows = count;
        kept.fill(true);
        for condition in &query.conditions {
            match column(model, condition.column) {
                _ if rows == 0 => break,
                Some(column) if condition.reads_values() || !*has_one_shape => {
                    column.filter(condition, kept, &mut model.guesses, observer)?;
                    rows = kept.iter().map(|&kept| u16::from(kept)).sum::<u16>().into();
                }
                column if condition.accepts_only_null() == column.is_none() => {}
                _ => {
                    kept.fill(false);
                    rows = 0;
                }
            }
        }
        totals.rows += rows as u64;
        for subtotal in totals.subtotals.iter_mut().take_while(|_| rows > 0) {
            let Some(column) = column(model, subtotal.column) else { continue };
            let is_chosen = |&row: &usize| kept[row] & (column.addresses[row] != NULL);
            let values = if *has_one_shape { rows } else { column.count(kept) };
            let addresses = match values {
                _ if !subtotal.reads_values() => {
                    subtotal.add_count(values);
                    continue;
                }
                _ if values == count => column.addresses,
                _ => column.choose(kept, chosen),
            };
            let rows = (0..count).filter(is_chosen);
            column.add(subtotal, (addresses, rows), &mut model.guesses, observer)?;
        }
        for row in (0..count).take_while(|_| self.has_out_of_line).filter(|&row| kept[row]) {
            totals.undecided +=
                u64::from(query.is_undecided(bytes, &|column| addresses[column][row]));
        }
        Ok(())
    }

    /// Whether the row met the conditions.
    pub fn is_kept(&self, row: usize) -> bool {
        self.kept[row]
    }
}

/// One column's values: each is at its row's address in the page, plus the offset.
#[derive(Clone, Copy)]
struct Column<'a> {
    page: &'a [u8],
    offset: usize,
    addresses: &'a [u16],
}

/// Its loops are not inlined: inside the whole page step, the compiler runs out of registers.
impl Column<'_> {
    #[inline(never)]
    fn filter(
        self,
        condition: &Condition,
        kept: &mut [bool],
        guesses: &mut Guesses,
        observer: &mut impl Observer,
    ) -> Result<(), Damaged> {
        let (bytes, work) = (&self.page[self.offset..], condition.field.work());
        for (number, (addresses, kept)) in
            self.addresses.chunks(GROUP).zip(kept.chunks_mut(GROUP)).enumerate()
        {
            let rows = number * GROUP..number * GROUP + addresses.len();
            observer.before(addresses.len() * work, self.place(addresses));
            condition.filter(bytes, addresses, kept, guesses)?;
            observer.read(self.reads(&condition.field, rows.filter(|_| condition.reads_values())));
        }
        Ok(())
    }

    /// How many of the rows that are kept have a value.
    #[inline(always)]
    fn count(self, kept: &[bool]) -> usize {
        let counts = |(&kept, &at): (&bool, &u16)| u16::from(kept & (at != NULL));
        kept.iter().zip(self.addresses).map(counts).sum::<u16>().into()
    }

    /// The addresses of the values in the rows that are kept, which it lists in `chosen`.
    #[inline(never)]
    fn choose<'c>(self, kept: &[bool], chosen: &'c mut [u16; CHOSEN]) -> &'c [u16] {
        let mut count = 0;
        for (&at, &kept) in self.addresses.iter().zip(kept) {
            chosen[count % CHOSEN] = at;
            count += usize::from(kept & (at != NULL));
        }
        &chosen[..count]
    }

    /// Adds the values at `addresses`, which are those of the `rows`.
    #[inline(never)]
    fn add(
        self,
        subtotal: &mut Subtotal,
        (addresses, rows): (&[u16], impl Iterator<Item = usize> + Clone),
        guesses: &mut Guesses,
        observer: &mut impl Observer,
    ) -> Result<(), Damaged> {
        let bytes = &self.page[self.offset..];
        // The work was announced for all of the column's rows.
        let work = subtotal.field.work() * self.addresses.len() / addresses.len().max(1);
        let mut add_group = identity(
            #[inline(always)]
            |first: usize, addresses: &[u16]| {
                observer.before(addresses.len() * work, self.place(addresses));
                subtotal.add(bytes, addresses, guesses)?;
                observer.read(
                    self.reads(&subtotal.field, rows.clone().skip(first).take(addresses.len())),
                );
                Ok(())
            },
        );
        // A known length lets the compiler unroll the loop.
        let (whole, rest) = addresses.as_chunks::<GROUP>();
        for (number, addresses) in whole.iter().enumerate() {
            add_group(number * GROUP, addresses)?;
        }
        if rest.is_empty() { Ok(()) } else { add_group(whole.len() * GROUP, rest) }
    }

    /// Where in the page a group of values is read, or 0 if its first is not in the page.
    #[inline(always)]
    fn place(self, addresses: &[u16]) -> usize {
        addresses.first().map(|&at| usize::from(at)).filter(|&at| at < self.page.len()).unwrap_or(0)
    }

    /// The bytes of the page that hold these rows' values.
    #[inline(always)]
    fn reads(
        self,
        field: &Field,
        rows: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        rows.filter_map(move |row| {
            let start = usize::from(self.addresses[row]) + self.offset;
            let stored = field.data_type.storage.leading(self.page.get(start..)?).ok()?;
            Some((row, start..start + stored.len()))
        })
    }
}
