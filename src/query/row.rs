//! Finding a query's columns in one tuple.

use super::Query;
use crate::heap::column::{ColumnWalk, IntWidth};
use crate::heap::value::Value;
use crate::heap::{Damaged, Tuple};

/// Places that no column can have, since they are inside the header.
const NULL: usize = 0;
const MISSING: usize = 1;

/// What had to be guessed to read some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guesses {
    /// A row is older than a column, and was given NULL for its unknown default.
    pub default: bool,
    /// Some text is not UTF8, which was only assumed to be its encoding.
    pub encoding: bool,
}

impl Guesses {
    pub fn add(&mut self, other: Self) {
        self.default |= other.default;
        self.encoding |= other.encoding;
    }
}

/// Where the query's columns lie in the tuple last located.
#[derive(Debug)]
pub struct Row {
    /// An offset in the tuple for each column, or [`NULL`], or [`MISSING`] where its default applies.
    places: Vec<usize>,
    /// By column, for those that the query decodes.
    values: Vec<Option<Value>>,
    end: usize,
    /// How many columns a tuple's shape places, as PostgreSQL's `attcacheoff` does: all, or 0.
    shaped_columns: usize,
    /// The shape for which `places` holds.
    shape: u32,
    /// In all the tuples located so far.
    pub guesses: Guesses,
}

impl Row {
    /// No tuple has this shape, since no shape counts so many columns.
    const NO_SHAPE: u32 = u32::MAX;

    pub fn new(query: &Query) -> Self {
        let columns = query.storage.len();
        let follows_shape = query.decoded.is_empty()
            && columns <= 8
            && query.storage.iter().all(|column| column.length.is_some());
        let shaped_columns = if follows_shape { columns } else { 0 };
        let (places, values) = (vec![NULL; columns], vec![None; columns]);
        Self {
            places,
            values,
            end: 0,
            shaped_columns,
            shape: Self::NO_SHAPE,
            guesses: Guesses::default(),
        }
    }

    #[inline(always)]
    pub fn locate(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        if self.shaped_columns == 0 || tuple.shape(self.shaped_columns) != self.shape {
            self.walk(query, tuple)?;
        }
        let fits = self.end <= tuple.bytes().len() && tuple.natts() <= query.widest_row;
        if fits { Ok(()) } else { Err(Damaged) }
    }

    #[inline(always)]
    fn walk(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        self.shape = Self::NO_SHAPE;
        let mut walk = ColumnWalk::new(tuple)?;
        for (place, &storage) in self.places.iter_mut().zip(&query.storage) {
            *place = walk.next(storage)?.map_or(NULL, |bytes| bytes.start);
        }
        if tuple.natts() < self.places.len() || !query.decoded.is_empty() {
            self.complete(query, tuple)?;
        }
        self.end = walk.position();
        // A tuple that lacks a column is always walked, so that each guess at a default is noted.
        if self.shaped_columns > 0 && tuple.natts() >= self.shaped_columns {
            self.shape = tuple.shape(self.shaped_columns);
        }
        Ok(())
    }

    /// Supplies the defaults of columns that are newer than the tuple, and decodes values.
    #[inline(never)]
    fn complete(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        let columns = &query.columns;
        for (place, column) in self.places.iter_mut().zip(&columns.list).skip(tuple.natts()) {
            *place = if column.missing.is_some() { MISSING } else { NULL };
            self.guesses.default |= column.is_missing_unknown;
        }
        for &index in &query.decoded {
            let data_type = &columns.list[index].data_type;
            let decode = |onward| {
                Value::decode(data_type.storage.leading(onward)?, data_type, columns.encoding)
            };
            self.values[index] = self.bytes_from(query, tuple, index).map(decode).transpose()?;
            if !columns.is_encoding_known
                && let Some(Value::Text(text)) = &self.values[index]
            {
                self.guesses.encoding |= str::from_utf8(&text.bytes).is_err();
            }
        }
        Ok(())
    }

    /// The column's bytes and all that follow them, or `None` for NULL.
    #[inline(always)]
    fn bytes_from<'a>(
        &self,
        query: &'a Query,
        tuple: Tuple<'a>,
        column: usize,
    ) -> Option<&'a [u8]> {
        match self.places[column] {
            NULL => None,
            MISSING => query.columns.list[column].missing.as_deref(),
            place => Some(&tuple.bytes()[place..]),
        }
    }

    #[inline(always)]
    pub fn is_null(&self, column: usize) -> bool {
        self.places[column] == NULL
    }

    /// The column's offset, if the tuple stores it.
    pub(super) fn place(&self, column: usize) -> Option<usize> {
        Some(self.places[column]).filter(|&place| place > MISSING)
    }

    #[inline(always)]
    pub fn integer(
        &self,
        query: &Query,
        tuple: Tuple,
        column: usize,
        width: IntWidth,
    ) -> Option<i64> {
        Some(width.read(self.bytes_from(query, tuple, column)?, 0))
    }

    /// `None` for NULL, and for a column that the query does not decode.
    pub fn value(&self, column: usize) -> Option<&Value> {
        self.values[column].as_ref()
    }

    /// The end of the last column, which is the least length that the tuple can have.
    pub fn end(&self) -> usize {
        self.end
    }

    /// How many leading columns the query needs, if a tuple's shape is enough to place them.
    pub fn shaped_columns(&self) -> Option<usize> {
        Some(self.shaped_columns).filter(|&columns| columns > 0)
    }
}
