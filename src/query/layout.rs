//! Finding a query's columns in tuples, by steps that are compiled once.
//!
//! A step passes a run of fixed-width columns in one addition, and then perhaps a varlena. It ends
//! at a column that is wanted, or whose width varies.
//!
//! ```text
//! id int8, customer int4, note text | qty int4, total numeric | price float8
//! 12 bytes and a varlena              4 bytes and a varlena     8 bytes
//! ```

use std::hint::cold_path;

use super::Columns;
use super::cursors::{Cursors, DEFAULT, Extent};
use crate::heap::column::Storage;
use crate::heap::{Damaged, Tuple};

/// What the header costs for each tuple, and what a step does, where adding an integer costs 1.
const HEADER_WORK: usize = 1;
const STEP_WORK: usize = 2;

#[derive(Clone, Debug, Default)]
struct Step {
    /// The byte of the null bitmap to load first, or 0. The first byte comes with the header.
    bitmap_byte: u16,
    /// The fixed-width columns, one by one.
    parts: Vec<Extent>,
    /// The same columns as one extent, which passes them at once in a tuple where none is NULL.
    run: Extent,
    /// The column that ends the step: a varlena, or else the last of the parts.
    column: usize,
    last: Extent,
    ends_in_varlena: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    steps: Vec<Step>,
    /// How many leading columns the steps pass, and the most that a tuple may have.
    columns: u16,
    max_natts: u16,
    /// The wanted columns that have a default.
    defaulted: Vec<u16>,
    /// A tuple with fewer columns than this lacks one whose default is not known.
    known_from: u16,
    /// The columns' bits in the null bitmap, if [`Tuple::shape`] is enough to locate them all.
    pub shape_columns: Option<u8>,
}

/// What has been noticed in the tuples that were located.
pub(super) struct Noticed<'a> {
    pub unknown_default: &'a mut bool,
    pub out_of_line: &'a mut bool,
}

impl Layout {
    pub fn new(table: &Columns, wanted: &[usize]) -> Self {
        let columns = &table.list[..wanted.iter().max().map_or(0, |last| last + 1)];
        let mut steps: Vec<Step> = Vec::new();
        for (index, column) in columns.iter().enumerate() {
            let Storage { length, alignment } = column.data_type.storage;
            let (bits, alignment_mask) = (1 << (index % 8), alignment as u16 - 1);
            let extent = Extent { bits, alignment_mask, length: length.map_or(0, bounded) };
            // Within a run that starts at least as aligned, the padding is always the same.
            let goes_on = |step: &Step| {
                let fits = length.is_none() || alignment_mask <= step.run.alignment_mask;
                fits && index % 8 > 0 && !step.ends_in_varlena && !wanted.contains(&step.column)
            };
            let mut step = steps.pop_if(|step| goes_on(step)).unwrap_or_else(|| Step {
                bitmap_byte: if index % 8 == 0 { bounded(index / 8) } else { 0 },
                // The first column starts at `t_hoff`, which is aligned for any type.
                run: Extent {
                    alignment_mask: if index == 0 {
                        Tuple::ALIGNMENT as u16 - 1
                    } else {
                        alignment_mask
                    },
                    ..Extent::default()
                },
                ..Step::default()
            });
            if length.is_some() {
                let padded = usize::from(step.run.length).next_multiple_of(alignment);
                step.run.length = bounded(padded + usize::from(extent.length));
                step.run.bits |= bits;
                step.parts.push(extent);
            }
            steps.push(Step {
                column: index,
                last: extent,
                ends_in_varlena: length.is_none(),
                ..step
            });
        }
        let follows_shape = columns.len() <= 8 && steps.iter().all(|step| !step.ends_in_varlena);
        let defaulted = wanted.iter().filter(|&&index| columns[index].missing.is_some());
        let last_unknown = columns.iter().rposition(|column| column.is_missing_unknown);
        Self {
            steps,
            columns: bounded(columns.len()),
            max_natts: if table.is_complete {
                bounded(table.list.len())
            } else {
                Tuple::NATTS_MASK
            },
            defaulted: defaulted.map(|&index| bounded(index)).collect(),
            known_from: last_unknown.map_or(0, |index| bounded(index + 1)),
            shape_columns: follows_shape.then(|| ((1_u16 << columns.len()) - 1) as u8),
        }
    }

    /// How many leading columns a tuple must be passed through.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns.into()
    }

    /// The work that [`Self::locate`] will announce, for each tuple.
    pub fn work(&self) -> usize {
        HEADER_WORK + STEP_WORK * self.steps.len()
    }

    /// Gives each wanted column its `addresses` in `bytes`, for the first `count` of the `cursors`.
    /// `announce` is told of each step's work before it is done.
    #[inline(always)]
    pub fn locate<const N: usize>(
        &self,
        bytes: &[u8],
        (cursors, count): (&mut Cursors<N>, usize),
        addresses: &mut [[u16; N]],
        noticed: Noticed,
        mut announce: impl FnMut(usize),
    ) -> Result<(), Damaged> {
        let count = count.min(N);
        announce(HEADER_WORK);
        let has_old_tuples = cursors.pass_header(count, self.columns, self.max_natts)?;
        if has_old_tuples {
            cold_path();
            cursors.mark_unstored(count, 0);
        }
        for step in &self.steps {
            announce(STEP_WORK);
            if step.bitmap_byte > 0 {
                cold_path();
                cursors.load_bitmap(count, bytes, step.bitmap_byte)?;
                cursors.mark_unstored(if has_old_tuples { count } else { 0 }, 8 * step.bitmap_byte);
            }
            match step.parts.len() {
                0 => {}
                2.. if cursors.has_nulls(count, step.run.bits) => {
                    for &part in &step.parts {
                        cursors.pass_fixed(count, part);
                    }
                }
                _ => cursors.pass_fixed(count, step.run),
            }
            let addresses = &mut addresses[step.column];
            match step.ends_in_varlena {
                true => {
                    cursors.pass_varlena(count, bytes, step.last, addresses, noticed.out_of_line)?
                }
                false => cursors.note_fixed(count, step.last, addresses),
            }
        }
        if has_old_tuples {
            cold_path();
            for &column in &self.defaulted {
                for (row, address) in addresses[usize::from(column)][..count].iter_mut().enumerate()
                {
                    if column >= cursors.natts(row) {
                        *address = DEFAULT;
                    }
                }
            }
            *noticed.unknown_default |= (0..count).any(|row| cursors.natts(row) < self.known_from);
        }
        cursors.check_ends(count)
    }
}

/// Caps a count of bytes or columns at `i16::MAX`, which is more than any tuple has.
fn bounded(number: usize) -> u16 {
    number.min(i16::MAX as usize) as u16
}
