//! Running a query's steps on one tuple at a time, as the executor does.

use std::hint::cold_path;

use super::cursors::{Cursors, NULL};
use super::field::{Guesses, Values};
use super::layout::Noticed;
use super::{Condition, Query, Totals};
use crate::heap::{Damaged, Tuple};

/// Where the query's columns lie in the tuple last located.
#[derive(Debug)]
pub struct Row {
    /// The address in the tuple of each column that the query reads.
    addresses: Vec<[u16; 1]>,
    end: usize,
    /// The addresses hold for every tuple whose flags word has these bits in these places, like
    /// `attcacheoff`.
    flags: u64,
    flags_mask: u64,
    has_out_of_line: bool,
    /// The guesses made in all the tuples so far.
    pub guesses: Guesses,
}

impl Row {
    /// Stands in `flags` while there are no addresses to reuse. No mask has this bit, so no tuple
    /// matches it.
    const NO_FLAGS: u64 = 1;

    pub fn new(query: &Query) -> Self {
        let addresses = vec![[NULL]; query.layout.columns()];
        let flags_mask = query.shape_columns().map_or(0, Tuple::shape_mask);
        let (end, has_out_of_line, guesses) = Default::default();
        Self { addresses, end, flags: Self::NO_FLAGS, flags_mask, has_out_of_line, guesses }
    }

    /// Locates the tuple, tests it and adds it up. Returns whether it met the conditions.
    #[inline(always)]
    pub fn take(
        &mut self,
        query: &Query,
        tuple: Tuple,
        totals: &mut Totals,
    ) -> Result<bool, Damaged> {
        self.locate(query, tuple)?;
        let is_accepted = self.meets(&query.conditions, tuple)?;
        // A bare count takes no branch on the verdict, which is often hard to predict.
        if totals.subtotals.is_empty() && !self.has_out_of_line {
            totals.rows += u64::from(is_accepted);
        } else if is_accepted {
            self.add(query, tuple, totals)?;
        }
        Ok(is_accepted)
    }

    #[inline(always)]
    pub fn locate(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        if tuple.flags_word() & self.flags_mask != self.flags {
            return self.locate_afresh(query, tuple);
        }
        if self.end <= tuple.bytes().len() { Ok(()) } else { Err(Damaged) }
    }

    #[inline(always)]
    fn locate_afresh(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        let (bytes, mut cursors) = (tuple.bytes(), Cursors::<1>::at(tuple.bytes()));
        (self.flags, self.has_out_of_line) = (Self::NO_FLAGS, false);
        let noticed = Noticed {
            unknown_default: &mut self.guesses.default,
            out_of_line: &mut self.has_out_of_line,
        };
        query.layout.locate(bytes, (&mut cursors, 1), &mut self.addresses, noticed, |_| {})?;
        self.end = cursors.positions[0].into();
        // A tuple that lacks a column is always located afresh, so that each guess is noted.
        if self.flags_mask != 0 && tuple.natts() >= self.addresses.len() {
            self.flags = tuple.flags_word() & self.flags_mask;
        }
        Ok(())
    }

    /// Locates the tuple, and fails if any later step on it could.
    #[inline]
    pub fn check(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        self.locate(query, tuple)?;
        query.fallible.iter().try_for_each(|field| {
            let values = Values { field, bytes: tuple.bytes() };
            values.check(self.address(field.column), &mut self.guesses)
        })
    }

    /// Whether the located tuple meets the conditions. One that depends on an out-of-line value
    /// passes, and [`Self::add`] counts the row as undecided.
    #[inline(always)]
    pub fn meets(&mut self, conditions: &[Condition], tuple: Tuple) -> Result<bool, Damaged> {
        let mut kept = [true];
        for condition in conditions {
            if kept == [false] {
                break;
            }
            let at = self.addresses[condition.column];
            condition.filter(tuple.bytes(), &at, &mut kept, &mut self.guesses)?;
        }
        Ok(kept[0])
    }

    /// Adds the located tuple to the totals.
    #[inline(always)]
    pub fn add(&mut self, query: &Query, tuple: Tuple, totals: &mut Totals) -> Result<(), Damaged> {
        totals.rows += 1;
        for subtotal in &mut totals.subtotals {
            let at = self.addresses[subtotal.column];
            if at != [NULL] {
                subtotal.add(tuple.bytes(), &at, &mut self.guesses)?;
            }
        }
        if self.has_out_of_line {
            cold_path();
            totals.undecided +=
                u64::from(query.is_undecided(tuple.bytes(), &|it| self.address(it)));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn address(&self, column: usize) -> u16 {
        self.addresses[column][0]
    }

    #[inline(always)]
    pub fn is_null(&self, column: usize) -> bool {
        self.address(column) == NULL
    }

    /// Appends the sort key of a column that [`Query::sorting_by`] was given, in a checked tuple.
    pub fn append_sort_key(
        &mut self,
        query: &Query,
        tuple: Tuple,
        column: usize,
        key: &mut Vec<u8>,
    ) {
        let field = query.sorted.iter().find(|it| it.column == column);
        let at = self.address(column);
        let value =
            field.map(|field| Values { field, bytes: tuple.bytes() }.decode(at, &mut self.guesses));
        value.into_iter().flatten().for_each(|value| value.append_sort_key(key));
    }

    /// The end of the last column, which is the minimum length of the tuple.
    pub fn end(&self) -> usize {
        self.end
    }

    /// Whether every tuple of the located one's shape has its columns at the same places.
    #[inline(always)]
    pub fn follows_shape(&self) -> bool {
        self.flags != Self::NO_FLAGS
    }
}
