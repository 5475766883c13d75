//! Finding a query's columns in one tuple.

use super::Query;
use crate::heap::column::{ColumnWalk, IntWidth};
use crate::heap::value::{Value, integer_key};
use crate::heap::{Damaged, Tuple};

/// `NULL` and `MISSING` are offsets that no column can have, since they are inside the header.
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
    offsets: Vec<usize>,
    /// The value of each column that the query decodes, indexed by column.
    values: Vec<Option<Value>>,
    end: usize,
    /// How many columns get their offsets from a tuple's shape, like `attcacheoff`: all, or 0.
    shaped_columns: usize,
    /// The tuple shape for which `offsets` is valid.
    shape: u32,
    /// The guesses made in all the tuples located so far.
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
        let (offsets, values) = (vec![NULL; columns], vec![None; columns]);
        Self {
            offsets,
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
        let fits = self.end <= tuple.bytes().len() && tuple.natts() <= query.max_natts;
        if fits { Ok(()) } else { Err(Damaged) }
    }

    #[inline(always)]
    fn walk(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        self.shape = Self::NO_SHAPE;
        let mut walk = ColumnWalk::new(tuple)?;
        for (offset, &storage) in self.offsets.iter_mut().zip(&query.storage) {
            *offset = walk.next(storage)?.map_or(NULL, |bytes| bytes.start);
        }
        if tuple.natts() < self.offsets.len() || !query.decoded.is_empty() {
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
        for (offset, column) in self.offsets.iter_mut().zip(&columns.list).skip(tuple.natts()) {
            *offset = if column.missing.is_some() { MISSING } else { NULL };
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
        match self.offsets[column] {
            NULL => None,
            MISSING => query.columns.list[column].missing.as_deref(),
            offset => Some(&tuple.bytes()[offset..]),
        }
    }

    #[inline(always)]
    pub fn is_null(&self, column: usize) -> bool {
        self.offsets[column] == NULL
    }

    /// The column's offset, if the tuple stores it.
    pub(super) fn offset(&self, column: usize) -> Option<usize> {
        Some(self.offsets[column]).filter(|&offset| offset > MISSING)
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

    /// The column's decoded value. `None` for NULL, or if the query does not decode the column.
    pub fn value(&self, column: usize) -> Option<&Value> {
        self.values[column].as_ref()
    }

    /// Appends the sort key of a column that [`Query::sorting_by`] was given. It must not be NULL.
    pub fn append_sort_key(&self, query: &Query, tuple: Tuple, column: usize, key: &mut Vec<u8>) {
        match query.columns.list[column].data_type.kind.stored_integer() {
            Some(width) => {
                key.extend(integer_key(self.integer(query, tuple, column, width).unwrap_or(0)))
            }
            None => self.value(column).into_iter().for_each(|value| value.append_sort_key(key)),
        }
    }

    /// The end of the last column, which is the minimum length of the tuple.
    pub fn end(&self) -> usize {
        self.end
    }

    /// How many leading columns the query needs, if a tuple's shape is enough to locate them.
    pub fn shaped_columns(&self) -> Option<usize> {
        Some(self.shaped_columns).filter(|&columns| columns > 0)
    }
}
