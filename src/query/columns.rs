//! A table's row layout, as `--columns` gives it.

use std::str::FromStr;

use super::tokens::{QueryError, Result, Token, Tokens, spelled};
use crate::heap::Tuple;
use crate::heap::column::{ColumnWalk, IntWidth, Storage};

/// PostgreSQL's own limit.
const MAX_COLUMNS: usize = 1600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ColumnType {
    pub storage: Storage,
    /// Set for the types whose values can be compared and summed.
    pub integer: Option<IntWidth>,
}

const fn integer(width: IntWidth) -> ColumnType {
    ColumnType { integer: Some(width), ..fixed(width as usize, width as usize) }
}

const fn fixed(length: usize, alignment: usize) -> ColumnType {
    ColumnType { storage: Storage { length: Some(length), alignment }, integer: None }
}

const fn varlena(alignment: usize) -> ColumnType {
    ColumnType { storage: Storage { length: None, alignment }, integer: None }
}

/// Types by their spellings, which are separated by commas.
const TYPES: [(&str, ColumnType); 14] = [
    ("int2,smallint,smallserial,serial2", integer(IntWidth::Two)),
    ("int4,int,integer,serial,serial4", integer(IntWidth::Four)),
    ("int8,bigint,bigserial,serial8", integer(IntWidth::Eight)),
    ("bool,boolean", fixed(1, 1)),
    ("float4,real,date,oid,xid,cid", fixed(4, 4)),
    ("float8,float,double precision,money,pg_lsn,xid8,time,time without time zone", fixed(8, 8)),
    ("timestamp,timestamptz,timestamp with time zone,timestamp without time zone", fixed(8, 8)),
    ("timetz,time with time zone", fixed(12, 8)),
    ("interval,point", fixed(16, 8)),
    ("uuid", fixed(16, 1)),
    ("name", fixed(64, 1)),
    ("macaddr", fixed(6, 4)),
    ("text,varchar,character varying,char,character,bpchar,bytea,json,jsonb,xml", varlena(4)),
    ("numeric,decimal,inet,cidr,bit,bit varying,varbit,tsvector", varlena(4)),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Column {
    pub name: String,
    pub kind: ColumnType,
}

/// The leading columns of a table; later ones need not be known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns(pub(super) Vec<Column>);

impl Columns {
    /// Whether `tuple` could be a row with these columns. When they are all of its columns, they
    /// must also use all of its bytes, which catches most wrongly declared widths.
    pub fn fit(&self, tuple: Tuple) -> bool {
        ColumnWalk::new(tuple).is_ok_and(|mut walk| {
            self.0.iter().all(|column| walk.next(column.kind.storage).is_ok())
                && (tuple.natts() > self.0.len() || walk.position() == tuple.bytes().len())
        })
    }

    pub(super) fn find(&self, name: &str) -> Result<usize> {
        if let Some(index) = self.0.iter().position(|column| column.name == name) {
            return Ok(index);
        }
        let name = spelled(name);
        Err(QueryError(if self.0.is_empty() {
            format!(
                "a heap file does not describe its columns, so {name} is unknown; \
                 list them in order, as in --columns 'a int8, b text'"
            )
        } else {
            let known: Vec<String> = self.0.iter().map(|column| spelled(&column.name)).collect();
            format!("there is no column {name}; the columns are {}", known.join(", "))
        }))
    }
}

impl FromStr for Columns {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = Tokens::new(text)?;
        let mut columns: Vec<Column> = Vec::new();
        let in_parentheses = tokens.eat("(");
        loop {
            let name = tokens.name()?;
            if columns.iter().any(|column| column.name == name) {
                return Err(QueryError(format!("column {} is listed twice", spelled(&name))));
            }
            if columns.len() == MAX_COLUMNS {
                return Err(QueryError(format!("a table has at most {MAX_COLUMNS} columns")));
            }
            columns.push(Column { name, kind: column_type(&mut tokens)? });
            while ["not null", "null", "primary key", "unique"].iter().any(|c| tokens.eat(c)) {}
            if !tokens.eat(",") || matches!(tokens.peek(), None | Some(Token::Symbol(")"))) {
                break;
            }
        }
        if in_parentheses {
            tokens.expect(")")?;
        }
        tokens.finish("a comma (give only each column's name and type)")?;
        Ok(Self(columns))
    }
}

fn spellings() -> impl Iterator<Item = (&'static str, ColumnType)> {
    TYPES.iter().flat_map(|&(names, kind)| names.split(',').map(move |name| (name, kind)))
}

fn column_type(tokens: &mut Tokens) -> Result<ColumnType> {
    let word = tokens.take(|token| match token {
        Token::Word(word) => Some(word.clone()),
        _ => None,
    });
    let mut name = word.ok_or_else(|| tokens.expected("a type, such as int8 or text,"))?;
    let mut modifier = type_modifier(tokens)?;
    let tails = ["precision", "varying", "with time zone", "without time zone"];
    if let Some(tail) = tails.iter().find(|tail| tokens.eat(tail)) {
        name = format!("{name} {tail}");
        modifier = modifier.or(type_modifier(tokens)?);
    }
    // The one modifier that changes how a value is stored.
    if name == "float" && modifier.is_some_and(|bits| bits <= 24) {
        name = "float4".into();
    }
    let Some((_, kind)) = spellings().find(|(spelling, _)| *spelling == name) else {
        let nearest =
            spellings().min_by_key(|(spelling, _)| strsim::damerau_levenshtein(spelling, &name));
        return Err(QueryError(format!(
            "type {} is not known (the nearest is {}); list only the columns before it, \
             or name a type that is stored alike",
            spelled(&name),
            nearest.map_or("", |(spelling, _)| spelling),
        )));
    };
    let mut is_array = false;
    while tokens.eat("[ ]") {
        is_array = true;
    }
    Ok(if is_array { varlena(kind.storage.alignment.max(4)) } else { kind })
}

/// Passes over `(10)` or `(10, 2)`, and returns the first number.
fn type_modifier(tokens: &mut Tokens) -> Result<Option<u32>> {
    let number = |tokens: &mut Tokens| {
        let number = tokens.take(|token| match token {
            Token::Literal(digits) => digits.parse().ok(),
            _ => None,
        });
        number.ok_or_else(|| tokens.expected("a number"))
    };
    if !tokens.eat("(") {
        return Ok(None);
    }
    let first = number(tokens)?;
    if tokens.eat(",") {
        number(tokens)?;
    }
    tokens.expect(")")?;
    Ok(Some(first))
}
