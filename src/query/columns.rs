//! A table's columns, and their values in a tuple.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::tokens::{QueryError, Result, spelled};
use crate::heap::column::ColumnWalk;
use crate::heap::encoding::Encoding;
use crate::heap::types::Type;
use crate::heap::value::Value;
use crate::heap::{Damaged, Tuple};
use crate::text::nearest;

/// Beyond this many, a message names only the columns that are spelled most alike.
const MOST_NAMED: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Ordinary,
    /// Old rows still hold its bytes.
    Dropped,
    /// Generated when it is read, and stored as NULL.
    Virtual,
}

/// A collation that does not order text by its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Collation {
    pub name: String,
    /// Whether only the same bytes are equal.
    pub is_deterministic: bool,
}

impl Collation {
    /// `None` for the locales that do order text by its bytes.
    pub fn of(name: &str, is_deterministic: bool) -> Option<Self> {
        let bytewise =
            ["c", "posix", "c.utf8", "ucs_basic", "pg_c_utf8", "pg_unicode_fast", "default"];
        let is_bytewise = bytewise.contains(&&*name.to_lowercase().replace('-', ""));
        (!is_bytewise).then(|| Self { name: name.into(), is_deterministic })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub data_type: Type,
    pub role: Role,
    pub collation: Option<Collation>,
    /// `attmissingval`, as a tuple would store it: the value in rows older than the column.
    pub missing: Option<Vec<u8>>,
}

impl Column {
    pub fn new(name: String, data_type: Type) -> Self {
        Self { name, data_type, role: Role::Ordinary, collation: None, missing: None }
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
}

/// The leading columns of a table; later ones need not be known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    pub list: Vec<Column>,
    pub encoding: Encoding,
}

impl Columns {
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
                return Cell { column, place: None, value: Err(Damaged) };
            };
            let missing = column.missing.as_deref().filter(|_| index >= tuple.natts());
            let stored = place.clone().map(|place| &tuple.bytes()[place]).or(missing);
            let value = stored.map(|bytes| Value::decode(bytes, &column.data_type, self.encoding));
            Cell { column, place, value: value.transpose() }
        })
    }

    /// Takes over what only the catalogs know, as far as the two layouts agree.
    pub fn learn_from(&mut self, catalog: &Self) {
        self.encoding = catalog.encoding;
        let pairs = self.list.iter_mut().zip(&catalog.list);
        for (own, known) in pairs.take_while(|(a, b)| a.data_type.storage == b.data_type.storage) {
            own.missing.clone_from(&known.missing);
            own.collation = own.collation.take().or_else(|| known.collation.clone());
            if known.role == Role::Virtual {
                own.role = Role::Virtual;
            }
        }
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
