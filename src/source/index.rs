//! A table's indexes, from rows of `pg_index`, however those were read.

use super::attribute::FIRST_USER_OID;

const BTREE: u32 = 403;
const OTHER_METHODS: [(u32, &str); 5] = [
    (405, "a hash index"),
    (783, "a GiST index"),
    (2742, "a GIN index"),
    (3580, "a BRIN index"),
    (4000, "an SP-GiST index"),
];
/// The bits of `indoption`.
const DESCENDING: i16 = 1;
const NULLS_FIRST: i16 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    /// Not yet safe to show.
    pub name: String,
    /// Its keys that are columns, in order.
    pub keys: Vec<Key>,
    /// What it is, as in `a hash index`, unless it is a valid B-tree on whole columns and all rows.
    pub other_kind: Option<&'static str>,
    /// Before 16, the planner kept a boolean condition as a filter although an index took it.
    pub filters_booleans: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    /// A position in the row, from 0.
    pub column: usize,
    pub is_descending: bool,
    pub has_nulls_first: bool,
    /// Whether it can be searched with the column's own `=`, and with its `<`.
    pub serves_equality: bool,
    pub serves_order: bool,
}

impl Key {
    /// The key of `CREATE INDEX ON t (column)`.
    pub fn plain(column: usize) -> Self {
        let (is_descending, has_nulls_first) = (false, false);
        Self { column, is_descending, has_nulls_first, serves_equality: true, serves_order: true }
    }
}

pub(super) struct IndexRow {
    /// Its server's major version.
    pub major: u32,
    pub name: String,
    /// `relam`.
    pub method: u32,
    pub is_valid: bool,
    pub is_partial: bool,
    pub keys: Vec<KeyRow>,
}

pub(super) struct KeyRow {
    /// `attnum`, or 0 for an expression.
    pub number: i16,
    pub options: i16,
    pub operator_class: u32,
    pub class_name: String,
    /// Whether its collation is its column's, without which no condition can use it.
    pub has_own_collation: bool,
}

impl From<IndexRow> for Index {
    fn from(IndexRow { major, name, method, is_valid, is_partial, keys }: IndexRow) -> Self {
        let other_kind = if method != BTREE {
            let known = OTHER_METHODS.iter().find(|known| known.0 == method);
            Some(known.map_or("an extension's index", |known| known.1))
        } else if !is_valid {
            Some("an invalid index")
        } else if is_partial {
            Some("a partial index")
        } else if keys.iter().any(|key| key.number < 1) {
            Some("an index on an expression")
        } else if keys.iter().any(|key| key.operator_class >= FIRST_USER_OID) {
            Some("an index with an extension's operator class")
        } else {
            None
        };
        let key = |key: &KeyRow| {
            Some(Key {
                column: usize::try_from(key.number).ok()?.checked_sub(1)?,
                is_descending: key.options & DESCENDING != 0,
                has_nulls_first: key.options & NULLS_FIRST != 0,
                serves_equality: key.has_own_collation,
                serves_order: key.has_own_collation && !key.class_name.ends_with("_pattern_ops"),
            })
        };
        Self {
            name,
            keys: keys.iter().filter_map(key).collect(),
            other_kind,
            filters_booleans: major < 16,
        }
    }
}
