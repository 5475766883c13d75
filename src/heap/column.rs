//! Finding a tuple's columns. A tuple does not describe them, so their storage must be given.

use std::ops::Range;

use super::{Damaged, Infomask, Tuple, u16_at, u32_at, u64_at, varlena};

/// A type's `typlen` and `typalign`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    /// `typlen`, or `None` for a varlena, which starts with its own length.
    pub length: Option<usize>,
    pub alignment: usize,
}

impl Storage {
    /// The value that starts `bytes`.
    #[inline(always)]
    pub fn leading(self, bytes: &[u8]) -> Result<&[u8], Damaged> {
        self.length.or_else(|| varlena::size(bytes)).and_then(|end| bytes.get(..end)).ok_or(Damaged)
    }
}

/// The widths of `int2`, `int4` and `int8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntWidth {
    Two = 2,
    Four = 4,
    Eight = 8,
}

impl IntWidth {
    /// The integer at `at`, which the caller knows to be in range.
    #[inline(always)]
    pub fn read(self, bytes: &[u8], at: usize) -> i64 {
        match self {
            Self::Two => u16_at(bytes, at).cast_signed().into(),
            Self::Four => u32_at(bytes, at).cast_signed().into(),
            Self::Eight => u64_at(bytes, at).cast_signed(),
        }
    }
}

/// Steps over a tuple's columns, first to last.
pub struct ColumnWalk<'a> {
    tuple: Tuple<'a>,
    null_bitmap: Option<&'a [u8]>,
    column: usize,
    position: usize,
}

impl<'a> ColumnWalk<'a> {
    #[inline]
    pub fn new(tuple: Tuple<'a>) -> Result<Self, Damaged> {
        if !tuple.has_valid_header() {
            return Err(Damaged);
        }
        let header = tuple.bytes().get(Tuple::T_BITS..tuple.hoff());
        let null_bitmap = header.filter(|_| tuple.infomask().contains(Infomask::HASNULL));
        Ok(Self { tuple, null_bitmap, column: 0, position: tuple.hoff() })
    }

    /// The next column's bytes within the tuple, or `None` for NULL.
    #[inline]
    pub fn next(&mut self, storage: Storage) -> Result<Option<Range<usize>>, Damaged> {
        let column = self.column;
        self.column += 1;
        if column >= self.tuple.natts() {
            return Ok(None);
        }
        if let Some(bits) = self.null_bitmap
            && bits.get(column / 8).ok_or(Damaged)? >> (column % 8) & 1 == 0
        {
            return Ok(None);
        }
        let bytes = self.tuple.bytes();
        // Padding is always zero, and a varlena with a one-byte header is not padded.
        let unpadded =
            storage.length.is_none() && bytes.get(self.position).is_some_and(|&b| b != 0);
        let start = if unpadded {
            self.position
        } else {
            (self.position + storage.alignment - 1) & !(storage.alignment - 1)
        };
        self.position = start + storage.leading(bytes.get(start..).ok_or(Damaged)?)?.len();
        Ok(Some(start..self.position))
    }

    /// The offset at which the columns walked so far end.
    pub fn position(&self) -> usize {
        self.position
    }
}
