//! A table's columns, and their values in a tuple.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::tokens::{QueryError, Result, spelled};
use crate::heap::column::ColumnWalk;
use crate::heap::encoding::Encoding;
use crate::heap::types::Type;
use crate::heap::value::Value;
use crate::heap::{Damaged, Tuple};
use crate::text::{nearest, printable};

/// With more columns than this, an error names only those that are spelled most alike.
const MAX_NAMED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// A dropped column, whose bytes old rows still hold.
    Dropped,
    /// A column that is generated when it is read, and stored as NULL.
    Virtual,
}

/// A collation that does not order text by its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collation {
    pub name: String,
    /// Whether only the same bytes are equal.
    pub is_deterministic: bool,
}

impl Collation {
    /// The collation called `name`, or `None` for the locales that order text by its bytes.
    pub fn of(name: &str, is_deterministic: bool) -> Option<Self> {
        let bytewise = ["c", "posix", "c.utf8", "ucs_basic", "pg_c_utf8", "pg_unicode_fast"];
        let is_bytewise = bytewise.contains(&&*name.to_lowercase().replace('-', ""));
        (!is_bytewise).then(|| Self { name: name.into(), is_deterministic })
    }

    /// The collation of a database that no catalog describes. A database's is always deterministic.
    pub(super) fn unknown() -> Self {
        Self { name: "default".into(), is_deterministic: true }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub data_type: Type,
    pub role: Role,
    pub collation: Option<Collation>,
    /// `attmissingval`, as a tuple would store it: the value in rows older than the column.
    pub missing: Option<Vec<u8>>,
    /// Whether `missing` is unknown. Only a catalog has it, since the column's `DEFAULT` may have
    /// been changed after the column was added.
    pub is_missing_unknown: bool,
}

impl Column {
    pub fn new(name: String, data_type: Type) -> Self {
        Self {
            name,
            data_type,
            role: Role::Ordinary,
            collation: None,
            missing: None,
            is_missing_unknown: true,
        }
    }

    /// The column's name as SQL would need it written, safe to show.
    pub fn spelled(&self) -> String {
        spelled(&self.name)
    }

    /// An error that names the column and its type, and goes on with `problem`.
    pub(super) fn type_error(&self, problem: &str) -> QueryError {
        let type_name = printable(&self.data_type.name);
        QueryError(format!("column {} is {type_name}, {problem}", self.spelled()))
    }
}

/// One column of one tuple.
pub struct Cell<'a> {
    pub column: &'a Column,
    /// The column's byte range in the tuple, if the tuple stores it.
    pub place: Option<Range<usize>>,
    /// The decoded value, or `None` for NULL.
    pub value: std::result::Result<Option<Value>, Damaged>,
    /// Whether the tuple is older than the column, and the column's default is not known.
    pub is_unknown: bool,
}

/// The conversions of a constant that only a server can do.
pub trait Session: Send + Sync {
    /// Reads a date and time that name no zone in the session's time zone.
    fn timestamptz(&self, local: &str) -> anyhow::Result<Value>;
    fn timetz(&self, local: &str) -> anyhow::Result<Value>;
    /// Converts `text` to the database's encoding.
    fn encode(&self, text: &str) -> anyhow::Result<Vec<u8>>;
}

/// The leading columns of a table; later ones need not be known.
#[derive(Clone, Default)]
pub struct Columns {
    pub list: Vec<Column>,
    pub encoding: Encoding,
    /// Whether `encoding` is known. If not, UTF8 is assumed.
    pub is_encoding_known: bool,
    /// Whether the list was given as all of the table's columns. Such a list omits dropped ones.
    pub is_complete: bool,
    /// The server that the table came from, if it did.
    pub session: Option<Arc<dyn Session>>,
}

impl Columns {
    pub fn of_catalog(list: Vec<Column>, encoding: Encoding) -> Self {
        Self { list, encoding, is_encoding_known: true, ..Self::default() }
    }

    /// Marks the columns as those of a built-in table: UTF8, the C collation, and no defaults.
    pub fn built_in(self) -> Self {
        let known = |column| Column { collation: None, is_missing_unknown: false, ..column };
        Self::of_catalog(self.list.into_iter().map(known).collect(), self.encoding)
    }

    /// Whether `tuple` has more columns than the list, though the list was given as complete.
    pub fn omits_column_of(&self, tuple: Tuple) -> bool {
        self.is_complete && tuple.natts() > self.list.len()
    }

    /// Whether `tuple` could be a row with these columns. When they are all of its columns, they
    /// must also use all of its bytes, which catches most wrongly declared widths.
    pub fn fit(&self, tuple: Tuple) -> bool {
        ColumnWalk::new(tuple).is_ok_and(|mut walk| {
            self.list.iter().all(|column| walk.next(column.data_type.storage).is_ok())
                && (tuple.natts() > self.list.len() || walk.position() == tuple.bytes().len())
        })
    }

    /// The tuple's cells, in order. Once a column does not fit, all later ones are damaged too.
    pub fn cells<'a>(&'a self, tuple: Tuple<'a>) -> impl Iterator<Item = Cell<'a>> {
        let mut walk = ColumnWalk::new(tuple).ok();
        self.list.iter().enumerate().map(move |(index, column)| {
            let Some(Ok(place)) = walk.as_mut().map(|walk| walk.next(column.data_type.storage))
            else {
                walk = None;
                return Cell { column, place: None, value: Err(Damaged), is_unknown: false };
            };
            let missing = column.missing.as_deref().filter(|_| index >= tuple.natts());
            let stored = place.clone().map(|place| &tuple.bytes()[place]).or(missing);
            let value = stored.map(|bytes| Value::decode(bytes, &column.data_type, self.encoding));
            let is_unknown = index >= tuple.natts() && column.is_missing_unknown;
            Cell { column, place, value: value.transpose(), is_unknown }
        })
    }

    /// Copies what only the catalogs know, as far as the two layouts agree. Fails if `catalog` has
    /// a column of the same name at another position.
    pub fn learn_from(&mut self, catalog: &Self) -> Result<()> {
        (self.encoding, self.is_encoding_known) = (catalog.encoding, catalog.is_encoding_known);
        self.session.clone_from(&catalog.session);
        for (index, own) in self.list.iter().enumerate() {
            let known = catalog.list.iter().position(|known| known.name == own.name);
            if let Some(known) = known.filter(|&known| known != index && catalog.is_encoding_known)
            {
                return Err(QueryError(format!(
                    "--columns makes {} column {}, but it is column {} in the table's rows, counting any \
                     that were dropped; leave --columns out",
                    own.spelled(),
                    index + 1,
                    known + 1
                )));
            }
        }
        let pairs = self.list.iter_mut().zip(&catalog.list);
        for (own, known) in pairs.take_while(|(a, b)| a.data_type.storage == b.data_type.storage) {
            own.missing.clone_from(&known.missing);
            own.is_missing_unknown = known.is_missing_unknown;
            if own.collation == Some(Collation::unknown()) {
                own.collation.clone_from(&known.collation);
            }
            if known.role == Role::Virtual {
                own.role = Role::Virtual;
            }
        }
        Ok(())
    }

    pub(super) fn find(&self, name: &str) -> Result<usize> {
        let present = || self.list.iter().enumerate().filter(|(_, c)| c.role != Role::Dropped);
        let wanted = spelled(name);
        let problem = match present().find(|(_, column)| column.name == name) {
            Some((index, column)) if column.role == Role::Ordinary => return Ok(index),
            Some(_) => format!(
                "column {wanted} is virtual, so its values are not in the pages; \
                 use the columns that it is computed from"
            ),
            None if self.list.is_empty() => format!(
                "a heap file does not describe its columns, so {wanted} is unknown; \
                 list them in order, as in --columns 'a int8, b text'"
            ),
            None => {
                let mut known = Vec::from_iter(present().map(|(_, column)| &*column.name));
                let mut which = "the columns are";
                if known.len() > MAX_NAMED {
                    let near = nearest(name, known.iter().map(|&name| (name, name)));
                    (which, known) = match near.is_empty() {
                        true => ("the first columns are", known[..MAX_NAMED].to_vec()),
                        false => ("the nearest are", near),
                    };
                }
                let known = known.into_iter().map(spelled).join(", ");
                format!("there is no column {wanted}; {which} {known}")
            }
        };
        Err(QueryError(problem))
    }
}
