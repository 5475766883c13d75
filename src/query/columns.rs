//! A table's columns, and their values in a tuple.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::Session;
use super::tokens::{QueryError, Result, spelled};
use crate::heap::column::ColumnWalk;
use crate::heap::encoding::Encoding;
use crate::heap::types::Type;
use crate::heap::value::Value;
use crate::heap::{Damaged, Tuple};
use crate::text::nearest;

/// Beyond this many, a message names only the columns that are spelled most alike.
const MOST_NAMED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// Old rows still hold its bytes.
    Dropped,
    /// Generated when it is read, and stored as NULL.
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
    /// `None` for the locales that do order text by its bytes.
    pub fn of(name: &str, is_deterministic: bool) -> Option<Self> {
        let bytewise = ["c", "posix", "c.utf8", "ucs_basic", "pg_c_utf8", "pg_unicode_fast"];
        let is_bytewise = bytewise.contains(&&*name.to_lowercase().replace('-', ""));
        (!is_bytewise).then(|| Self { name: name.into(), is_deterministic })
    }

    /// That of a database which no catalog describes. A database's is always deterministic.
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

    /// Its name as SQL would need it written, safe to show.
    pub fn spelled(&self) -> String {
        spelled(&self.name)
    }
}

/// One column of one tuple.
pub struct Cell<'a> {
    pub column: &'a Column,
    /// Its bytes in the tuple, if it has any there.
    pub place: Option<Range<usize>>,
    /// `None` for NULL.
    pub value: std::result::Result<Option<Value>, Damaged>,
    /// The tuple is older than the column, whose default is not known.
    pub is_unknown: bool,
}

/// The leading columns of a table; later ones need not be known.
#[derive(Clone, Default)]
pub struct Columns {
    pub list: Vec<Column>,
    pub encoding: Encoding,
    /// False while UTF8 is only assumed.
    pub is_encoding_known: bool,
    /// Whether they were given as all of a table's, which hides any that were dropped.
    pub are_whole: bool,
    /// The server that the table came from, if it did.
    pub session: Option<Arc<dyn Session>>,
}

impl Columns {
    pub fn of_catalog(list: Vec<Column>, encoding: Encoding) -> Self {
        Self { list, encoding, is_encoding_known: true, ..Self::default() }
    }

    /// For the program's own tables, whose text is UTF8 under the C collation, with no defaults.
    pub fn built_in(self) -> Self {
        let known = |column| Column { collation: None, is_missing_unknown: false, ..column };
        Self::of_catalog(self.list.into_iter().map(known).collect(), self.encoding)
    }

    /// Whether `tuple` has a column besides these, though they were given as all.
    pub fn leave_one_out_of(&self, tuple: Tuple) -> bool {
        self.are_whole && tuple.natts() > self.list.len()
    }

    /// Whether `tuple` could be a row with these columns. When they are all of its columns, they
    /// must also use all of its bytes, which catches most wrongly declared widths.
    pub fn fit(&self, tuple: Tuple) -> bool {
        ColumnWalk::new(tuple).is_ok_and(|mut walk| {
            self.list.iter().all(|column| walk.next(column.data_type.storage).is_ok())
                && (tuple.natts() > self.list.len() || walk.position() == tuple.bytes().len())
        })
    }

    /// Once a column does not fit the tuple, all later ones are damaged too.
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

    /// Takes over what only the catalogs know, as far as the two layouts agree. Fails if they put
    /// a column of the same name elsewhere.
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
                if known.len() > MOST_NAMED {
                    let near = nearest(name, known.iter().map(|&name| (name, name)));
                    (which, known) = match near.is_empty() {
                        true => ("the first columns are", known[..MOST_NAMED].to_vec()),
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
