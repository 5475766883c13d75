//! The built-in types: their names, how they are stored, and how their values are read.

use super::column::{IntWidth, Storage};

/// What a value's bytes mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Int(IntWidth),
    /// `oid`, `xid` and `cid`.
    Unsigned,
    Float4,
    Float8,
    Numeric,
    Text,
    /// `char(n)`, whose trailing spaces are shown but not compared.
    PaddedText,
    /// `name` and `"char"`, which have fixed lengths and are padded with zeros.
    Name,
    /// `json` and `xml`, which are stored as text but have no order or equality.
    Document,
    Uuid,
    Date,
    Time,
    TimeTz,
    Timestamp,
    TimestampTz,
    Interval,
    /// An enum, which is stored as the oid of one of its labels.
    Enum,
    /// Any type that is not decoded. Its values are shown as hex.
    Other,
}

impl Kind {
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::PaddedText | Self::Name)
    }

    /// Whether a value prints as text that a user wrote.
    pub fn is_user_text(self) -> bool {
        self.is_text() || matches!(self, Self::Document | Self::Enum)
    }

    /// The width of the integer that is stored, if values compare as those integers do.
    pub fn stored_integer(self) -> Option<IntWidth> {
        match self {
            Self::Int(width) => Some(width),
            Self::Date => Some(IntWidth::Four),
            Self::Time | Self::Timestamp | Self::TimestampTz => Some(IntWidth::Eight),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    pub name: String,
    pub storage: Storage,
    pub kind: Kind,
    /// An enum's labels in their sort order, each with its oid.
    pub labels: Vec<(u32, String)>,
}

const fn fixed(length: usize, alignment: usize) -> Storage {
    Storage { length: Some(length), alignment }
}

const fn varlena(alignment: usize) -> Storage {
    Storage { length: None, alignment }
}

/// Each decoded type's oid, spellings, storage and kind. The first spelling is the catalog's.
#[rustfmt::skip]
const DECODED: [(u32, &str, Storage, Kind); 24] = [
    (16, "bool,boolean", fixed(1, 1), Kind::Bool),
    (21, "int2,smallint,smallserial,serial2", fixed(2, 2), Kind::Int(IntWidth::Two)),
    (23, "int4,int,integer,serial,serial4", fixed(4, 4), Kind::Int(IntWidth::Four)),
    (20, "int8,bigint,bigserial,serial8", fixed(8, 8), Kind::Int(IntWidth::Eight)),
    (26, "oid", fixed(4, 4), Kind::Unsigned),
    (28, "xid", fixed(4, 4), Kind::Unsigned),
    (29, "cid", fixed(4, 4), Kind::Unsigned),
    (700, "float4,real", fixed(4, 4), Kind::Float4),
    (701, "float8,float,double precision", fixed(8, 8), Kind::Float8),
    (1700, "numeric,decimal,dec", varlena(4), Kind::Numeric),
    (25, "text", varlena(4), Kind::Text),
    (1043, "varchar,character varying,char varying,nchar varying", varlena(4), Kind::Text),
    (1042, "bpchar,char,character,nchar", varlena(4), Kind::PaddedText),
    (19, "name", fixed(64, 1), Kind::Name),
    (18, "\"char\"", fixed(1, 1), Kind::Name),
    (114, "json", varlena(4), Kind::Document),
    (142, "xml", varlena(4), Kind::Document),
    (2950, "uuid", fixed(16, 1), Kind::Uuid),
    (1082, "date", fixed(4, 4), Kind::Date),
    (1083, "time,time without time zone", fixed(8, 8), Kind::Time),
    (1266, "timetz,time with time zone", fixed(12, 8), Kind::TimeTz),
    (1114, "timestamp,timestamp without time zone", fixed(8, 8), Kind::Timestamp),
    (1184, "timestamptz,timestamp with time zone", fixed(8, 8), Kind::TimestampTz),
    (1186, "interval", fixed(16, 8), Kind::Interval),
];

/// The types that can only be skipped, grouped by their storage.
#[rustfmt::skip]
const UNDECODED: [(&str, Storage); 10] = [
    ("regclass,regtype,regproc,regprocedure,regrole,regnamespace,regconfig", fixed(4, 4)),
    ("tid", fixed(6, 2)),
    ("macaddr", fixed(6, 4)),
    ("macaddr8", fixed(8, 4)),
    ("money,pg_lsn,xid8", fixed(8, 8)),
    ("point", fixed(16, 8)),
    ("line,circle", fixed(24, 8)),
    ("box,lseg", fixed(32, 8)),
    ("bytea,jsonb,jsonpath,inet,cidr,bit,bit varying,varbit,tsvector,tsquery,citext,hstore,\
      int4range,numrange,daterange,int4multirange,nummultirange,datemultirange", varlena(4)),
    ("path,polygon,pg_snapshot,txid_snapshot,\
      int8range,tsrange,tstzrange,int8multirange,tsmultirange,tstzmultirange", varlena(8)),
];

impl Type {
    /// Whether the type is `"char"`, or a domain over that.
    pub fn is_one_byte_char(&self) -> bool {
        self.kind == Kind::Name && self.storage.length == Some(1)
    }

    /// Every spelling that is known, with its type.
    pub fn spellings() -> impl Iterator<Item = (&'static str, Self)> {
        let decoded = DECODED.into_iter().flat_map(|(_, names, storage, kind)| {
            let name = names.split(',').next().unwrap_or(names);
            names.split(',').map(move |spelling| (spelling, name, storage, kind))
        });
        let undecoded = UNDECODED.into_iter().flat_map(|(names, storage)| {
            names.split(',').map(move |name| (name, name, storage, Kind::Other))
        });
        decoded.chain(undecoded).map(|(spelling, name, storage, kind)| {
            (spelling, Self { name: name.into(), storage, kind, labels: Vec::new() })
        })
    }

    /// A type as a catalog describes it. For a domain, `base_oid` is that of the type beneath it.
    pub fn from_catalog(
        name: String,
        base_oid: u32,
        storage: Storage,
        labels: Vec<(u32, String)>,
    ) -> Self {
        let known = DECODED.iter().find(|known| (known.0, known.2) == (base_oid, storage));
        let other =
            if !labels.is_empty() && storage == fixed(4, 4) { Kind::Enum } else { Kind::Other };
        Self { name, storage, kind: known.map_or(other, |known| known.3), labels }
    }

    pub fn array(&self) -> Self {
        let storage = varlena(self.storage.alignment.max(4));
        Self { name: format!("{}[]", self.name), storage, kind: Kind::Other, labels: Vec::new() }
    }
}
