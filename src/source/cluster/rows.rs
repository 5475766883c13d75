//! Where the catalogs' columns lie in their rows, from PostgreSQL 12 to 19.
//!
//! The columns that are needed are never NULL and come before any that are, so each has a fixed
//! offset from `t_hoff`. Most catalogs start with an `oid` and a 64-byte name.

use crate::heap::column::{ColumnWalk, Storage};
use crate::heap::encoding::Encoding;
use crate::heap::value::until_zero;
use crate::heap::varlena::Varlena;
use crate::heap::{Tuple, u16_at, u32_at};
use crate::query::Collation;
use crate::source::attribute::database_collation;

pub(super) const PG_TYPE: u32 = 1247;
pub(super) const PG_ATTRIBUTE: u32 = 1249;
pub(super) const PG_CLASS: u32 = 1259;
pub(super) const PG_DATABASE: u32 = 1262;
pub(super) const PG_INDEX: u32 = 2610;
pub(super) const PG_INHERITS: u32 = 2611;
pub(super) const PG_NAMESPACE: u32 = 2615;
pub(super) const PG_OPCLASS: u32 = 2616;
pub(super) const PG_COLLATION: u32 = 3456;
pub(super) const PG_ENUM: u32 = 3501;

const NAME_LENGTH: usize = 64;
const TEXT: Storage = Storage { length: None, alignment: 4 };

/// A catalog's row. A field is `None` if the row is too short for it.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub tuple: Tuple<'a>,
    pub major: u32,
}

impl<'a> Row<'a> {
    fn from(self, at: usize) -> Option<&'a [u8]> {
        self.tuple.bytes().get(self.tuple.hoff() + at..)
    }

    pub fn byte(self, at: usize) -> Option<u8> {
        self.from(at)?.first().copied()
    }

    fn int2(self, at: usize) -> Option<i16> {
        Some(u16_at(self.from(at)?.get(..2)?, 0).cast_signed())
    }

    pub fn oid(self, at: usize) -> Option<u32> {
        Some(u32_at(self.from(at)?.get(..4)?, 0))
    }

    pub fn name(self, at: usize, encoding: Encoding) -> Option<String> {
        Some(encoding.decode(until_zero(self.from(at)?.get(..NAME_LENGTH)?)))
    }
}

pub(super) struct DatabaseRow {
    pub oid: u32,
    pub name: String,
    pub encoding: Encoding,
    pub tablespace: u32,
    pub is_template: bool,
    pub collation: Option<Collation>,
}

impl DatabaseRow {
    pub fn read(row: Row) -> Option<Self> {
        let utf8 = Encoding::default();
        let (is_template, tablespace, collation) = if row.major >= 15 {
            let locale =
                Varlena::new(TEXT.leading(row.from(96)?).ok()?).ok()?.payload().ok()?.ok()?;
            (77, 92, database_collation(row.byte(76)?, &utf8.decode(&locale)))
        } else {
            (204, 224, database_collation(b'c', &row.name(76, utf8)?))
        };
        Some(Self {
            oid: row.oid(0)?,
            name: row.name(4, utf8)?,
            encoding: Encoding::numbered(row.oid(72)?),
            tablespace: row.oid(tablespace)?,
            is_template: row.byte(is_template)? != 0,
            collation,
        })
    }
}

pub(super) struct ClassRow {
    pub oid: u32,
    pub name: String,
    pub namespace: u32,
    pub method: u32,
    /// 0 if a relation map gives the file number.
    pub filenode: u32,
    /// 0 for the database's default tablespace.
    pub tablespace: u32,
    pub pages: u32,
    pub tuples: f32,
    pub persistence: u8,
    pub kind: u8,
    pub columns: i16,
    pub is_populated: bool,
    pub is_partition: bool,
}

impl ClassRow {
    pub fn read(row: Row, encoding: Encoding) -> Option<Self> {
        // PostgreSQL 18 added relallfrozen before the later fields.
        let later = if row.major >= 18 { 4 } else { 0 };
        Some(Self {
            oid: row.oid(0)?,
            name: row.name(4, encoding)?,
            namespace: row.oid(68)?,
            method: row.oid(84)?,
            filenode: row.oid(88)?,
            tablespace: row.oid(92)?,
            pages: row.oid(96)?,
            tuples: f32::from_bits(row.oid(100)?),
            persistence: row.byte(114 + later)?,
            kind: row.byte(115 + later)?,
            columns: row.int2(116 + later)?,
            is_populated: row.byte(125 + later)? != 0,
            is_partition: row.byte(127 + later)? != 0,
        })
    }
}

/// A row of `pg_index`.
pub(super) struct IndexKeysRow {
    pub oid: u32,
    pub is_valid: bool,
    pub is_partial: bool,
    /// For each key: its `attnum`, collation, operator class and options.
    pub keys: Vec<(i16, u32, u32, i16)>,
}

impl IndexKeysRow {
    pub fn read(row: Row) -> Option<Self> {
        /// A vector is stored as an array of one dimension, and is never compressed.
        const VECTOR_HEADER: usize = 24;
        // PostgreSQL 15 added indnullsnotdistinct, which fills what was padding.
        let later = usize::from(row.major >= 15);
        let after =
            |vector: usize| Some(vector + (row.oid(vector)? as usize / 4).next_multiple_of(4));
        let numbers = 24;
        let collations = after(numbers)?;
        let classes = after(collations)?;
        let options = after(classes)?;
        let key = |n: usize| {
            let [narrow, wide] = [2, 4].map(|width| VECTOR_HEADER + n * width);
            Some((
                row.int2(numbers + narrow)?,
                row.oid(collations + wide)?,
                row.oid(classes + wide)?,
                row.int2(options + narrow)?,
            ))
        };
        let predicate = 19 + later;
        let is_present =
            |bits: &[u8]| bits.get(predicate / 8).map(|it| it >> (predicate % 8) & 1 == 1);
        Some(Self {
            oid: row.oid(0)?,
            is_valid: row.byte(17 + later)? != 0,
            is_partial: row.tuple.null_bitmap().map_or(Some(true), is_present)?,
            keys: (0..usize::try_from(row.int2(10)?).ok()?).map(key).collect::<Option<_>>()?,
        })
    }
}

pub(super) struct TypeRow {
    pub name: String,
    pub is_array: bool,
    pub is_enum: bool,
    /// 0 unless the type is a domain.
    pub base_type: u32,
}

impl TypeRow {
    pub fn read(row: Row, encoding: Encoding) -> Option<Self> {
        Some(Self {
            name: row.name(4, encoding)?,
            is_array: row.byte(80)? == b'A',
            is_enum: row.byte(79)? == b'e',
            // PostgreSQL 14 added typsubscript before typbasetype.
            base_type: row.oid(if row.major >= 14 { 132 } else { 128 })?,
        })
    }
}

pub(super) struct AttributeRow {
    pub number: i16,
    pub name: String,
    pub type_oid: u32,
    pub length: i16,
    pub alignment: u8,
    pub generated: u8,
    pub is_dropped: bool,
    pub collation: u32,
    pub missing: Option<Vec<u8>>,
}

/// The offsets of `attlen`, `attalign`, `atthasmissing` and `attcollation`.
struct AttributeLayout {
    length: usize,
    alignment: usize,
    has_missing: usize,
    collation: usize,
    /// The number of columns up to `attcollation`, the last that is never NULL.
    fixed: usize,
}

impl AttributeLayout {
    fn of(major: u32) -> Self {
        let [length, alignment, has_missing, collation, fixed] = match major {
            ..14 => [76, 94, 97, 108, 21],
            14 | 15 => [76, 93, 98, 108, 22],
            16 => [72, 87, 92, 104, 22],
            17 => [72, 87, 92, 100, 21],
            _ => [72, 83, 88, 96, 20],
        };
        Self { length, alignment, has_missing, collation, fixed }
    }
}

impl AttributeRow {
    pub fn read(row: Row, encoding: Encoding) -> Option<Self> {
        let AttributeLayout { length, alignment, has_missing, collation, .. } =
            AttributeLayout::of(row.major);
        let missing = match row.byte(has_missing)? {
            0 => None,
            _ => missing_value(row.tuple, row.major)?,
        };
        Some(Self {
            number: row.int2(length + 2)?,
            name: row.name(4, encoding)?,
            type_oid: row.oid(68)?,
            length: row.int2(length)?,
            alignment: row.byte(alignment)?,
            generated: row.byte(has_missing + 2)?,
            is_dropped: row.byte(has_missing + 3)? != 0,
            collation: row.oid(collation)?,
            missing,
        })
    }
}

/// `attmissingval`, the last column of a row of `pg_attribute`. `None` if the row is damaged.
pub fn missing_value(tuple: Tuple, major: u32) -> Option<Option<Vec<u8>>> {
    let AttributeLayout { collation, fixed, .. } = AttributeLayout::of(major);
    let bytes = |length, alignment| Storage { length: Some(length), alignment };
    let array = |alignment| Storage { length: None, alignment };
    let statistics_target = (major >= 17).then_some(bytes(2, 2));
    let access_list = array(if major >= 16 { 8 } else { 4 });
    let earlier = [bytes(collation + 4, 1)]
        .into_iter()
        .chain(std::iter::repeat_n(bytes(0, 1), fixed - 1))
        .chain(statistics_target)
        .chain([access_list, array(4), array(4)]);
    let mut walk = ColumnWalk::new(tuple).ok()?;
    for storage in earlier {
        walk.next(storage).ok()?;
    }
    Some(walk.next(array(8)).ok()?.map(|place| tuple.bytes()[place].to_vec()))
}
