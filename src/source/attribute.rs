//! From a row of `pg_attribute`, however it was read, to a column.

use anyhow::{Context, Result};

use crate::heap::column::Storage;
use crate::heap::types::Type;
use crate::heap::varlena::Varlena;
use crate::query::{Collation, Column, Role};
use crate::text::printable;

/// `attcollation` of a column that uses its database's collation.
pub(super) const DEFAULT_COLLATION: u32 = 100;

/// `FirstNormalObjectId`.
pub(super) const FIRST_USER_OID: u32 = 16384;

pub(super) struct Attribute {
    pub name: String,
    pub type_name: String,
    pub is_array: bool,
    /// The column's type or, for a domain, the underlying type.
    pub base_type: u32,
    /// The oids and labels of `base_type`, in sort order, if it is an enum.
    pub labels: Vec<(u32, String)>,
    /// `attlen`, `attalign` and `attgenerated`.
    pub length: i16,
    pub alignment: u8,
    pub generated: u8,
    pub is_dropped: bool,
    pub collation: Option<Collation>,
    /// `attmissingval` as it is stored: an array of one element.
    pub missing: Option<Vec<u8>>,
}

impl Attribute {
    pub fn into_column(self) -> Result<Column> {
        let damaged =
            || format!("pg_attribute's row for column {} is damaged", printable(&self.name));
        let alignment = b"csid".iter().position(|&letter| letter == self.alignment);
        let alignment = alignment.filter(|_| self.length > 0 || self.length == -1);
        let storage = Storage {
            length: self.length.try_into().ok(),
            alignment: 1 << alignment.with_context(damaged)?,
        };
        let missing = self.missing.as_deref().map(|array| only_element(array, storage));
        let missing = missing.map(|element| element.with_context(damaged)).transpose()?;
        let (role, type_name) = match (self.is_dropped, self.generated) {
            (true, _) => (Role::Dropped, String::new()),
            (false, b'v') => (Role::Virtual, self.type_name),
            (false, _) => (Role::Ordinary, self.type_name),
        };
        let type_name = match type_name.strip_prefix('_') {
            Some(element) if self.is_array => format!("{element}[]"),
            _ => type_name,
        };
        let data_type = Type::from_catalog(type_name, self.base_type, storage, self.labels);
        let (name, collation) = (self.name, self.collation);
        Ok(Column { name, data_type, role, collation, missing, is_missing_unknown: false })
    }
}

fn only_element(array: &[u8], storage: Storage) -> Option<Vec<u8>> {
    /// The dimensions, a flag for nulls, the element type, one size and one lower bound.
    const ARRAY_HEADER: usize = 20;
    let payload = Varlena::new(array).ok()?.payload().ok()?.ok()?;
    Some(storage.leading(payload.get(ARRAY_HEADER..)?).ok()?.to_vec())
}

/// The collation of a `pg_collation` row. The name implies the order only if initdb created it.
pub(super) fn collation(oid: u32, name: &str, is_deterministic: bool) -> Option<Collation> {
    match oid {
        ..FIRST_USER_OID => Collation::of(name, is_deterministic),
        _ => Some(Collation { name: name.into(), is_deterministic }),
    }
}

/// A database's collation, from `datlocprovider` and `datcollate`.
pub(super) fn database_collation(provider: u8, locale: &str) -> Option<Collation> {
    match provider {
        // The built-in provider orders by code point.
        b'b' => None,
        b'i' => Collation::of("from ICU", true),
        _ => Collation::of(locale, true),
    }
}
