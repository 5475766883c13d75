//! A constant in a condition. As in SQL, it takes its type from the column that it is compared with.

use std::fmt;

use bigdecimal::BigDecimal;

use super::columns::Column;
use super::moment::{Moment, interval};
use super::tokens::{QueryError, Result, Token, Tokens};
use super::type_name::type_name;
use crate::heap::encoding::Encoding;
use crate::heap::types::{Kind, Type};
use crate::heap::value::time::{DAY, Interval, SECOND};
use crate::heap::value::{Numeric, Text, Value};
use crate::text::printable;

/// Beyond the range of `numeric`, either way.
const LARGEST_EXPONENT: u64 = 140_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Constant {
    text: String,
    is_quoted: bool,
    cast: Option<Type>,
}

impl Constant {
    pub fn boolean(value: bool) -> Self {
        Self { text: value.to_string(), is_quoted: false, cast: None }
    }

    /// `-5`, `true`, `'text'`, `date '2024-01-31'`, or `'-5'::bigint` as EXPLAIN prints it.
    pub fn parse(tokens: &mut Tokens) -> Result<Self> {
        let quoted = |token: &Token| match token {
            Token::Quoted(text) => Some(text.clone()),
            _ => None,
        };
        let typed = tokens.attempt(|tokens| Some((type_name(tokens).ok()?, tokens.take(quoted)?)));
        let mut constant = if let Some((cast, text)) = typed {
            Self { text, is_quoted: true, cast: Some(cast) }
        } else if let Some(text) = tokens.take(quoted) {
            Self { text, is_quoted: true, cast: None }
        } else if let Some(value) = [true, false].into_iter().find(|b| tokens.eat(&b.to_string())) {
            Self::boolean(value)
        } else if tokens.is_at("null") {
            return Err(QueryError("nothing equals NULL; write `is null` or `is not null`".into()));
        } else {
            let sign = if !tokens.eat("+") && tokens.eat("-") { "-" } else { "" };
            let text = tokens.take(|token| match token {
                Token::Number(digits) => Some(digits.replace('_', "")),
                Token::Quoted(digits) => digits.trim().parse::<u128>().ok().map(|n| n.to_string()),
                _ => None,
            });
            let text = text.ok_or_else(|| tokens.expected("a number, or a value in 'quotes',"))?;
            Self { text: format!("{sign}{text}"), is_quoted: false, cast: None }
        };
        if constant.cast.is_none() && tokens.eat("::") {
            constant.cast = Some(type_name(tokens)?);
        }
        Ok(constant)
    }

    /// For an integer column it is a [`Numeric`], which may have a fraction or be out of range.
    pub fn value_for(&self, column: &Column, encoding: Encoding) -> Result<Value> {
        let kind = column.data_type.kind;
        let is_integer = matches!(kind, Kind::Int(_) | Kind::Unsigned);
        let wanted = match kind {
            _ if is_integer => Kind::Numeric,
            // A bare number is not narrowed, so a real of 0.1 is not equal to 0.1, as in the server.
            Kind::Float4 if !self.is_quoted || self.cast.is_some() => Kind::Float8,
            _ => kind,
        };
        let takes_bare = match wanted {
            Kind::Bool => self.text.parse::<bool>().is_ok(),
            _ => matches!(wanted, Kind::Numeric | Kind::Float8),
        };
        let is_conversion =
            |cast: &&Type| cast.kind != kind && !(is_integer && matches!(cast.kind, Kind::Int(_)));
        let text = match self.cast.as_ref().filter(is_conversion) {
            None => Some(self.text.clone()).filter(|_| self.is_quoted || takes_bare),
            Some(cast) => read(&self.text, cast.kind, Encoding::default())
                .map(|value| value.float().map_or(value.to_string(), |exact| exact.to_string())),
        };
        let value = text.and_then(|text| read(&text, wanted, encoding)).map(|value| match value {
            Value::Float8(number) if self.cast.as_ref().is_some_and(|c| c.kind == Kind::Float4) => {
                Value::Float4(number as f32)
            }
            other => other,
        });
        let is_special = |value: &Value| !matches!(value, Value::Numeric(Numeric::Finite(_)));
        value.filter(|value| !(is_integer && is_special(value))).ok_or_else(|| {
            QueryError(format!(
                "column {} is {}, which {self} is not; write {}",
                column.spelled(),
                printable(&column.data_type.name),
                usual_form(kind, encoding)
            ))
        })
    }

    /// Whether the server would read it in the session's time zone.
    pub fn lacks_a_zone(&self) -> bool {
        let moment = Moment::parse(&self.text.trim().to_lowercase());
        moment.is_some_and(|moment| moment.seconds_west.is_none())
    }
}

fn read(text: &str, kind: Kind, encoding: Encoding) -> Option<Value> {
    let tidy = text.trim().to_lowercase();
    let infinity = match tidy.trim_start_matches('+') {
        "infinity" | "inf" => Some(true),
        "-infinity" | "-inf" => Some(false),
        _ => None,
    };
    let moment = || Moment::parse(&tidy);
    let time_of_day = || moment()?.micros;
    let timestamp = |heeds_zone: bool| {
        if let Some(is_late) = infinity {
            return Some(if is_late { i64::MAX } else { i64::MIN });
        }
        let Moment { days, micros, seconds_west } = moment()?;
        let shift = seconds_west.filter(|_| heeds_zone).map_or(0, i64::from) * SECOND;
        days?.checked_mul(DAY)?.checked_add(micros.unwrap_or(0) + shift)
    };
    Some(match (kind, infinity) {
        (Kind::Bool, _) => Value::Bool(match &*tidy {
            "t" | "true" | "y" | "yes" | "on" | "1" => true,
            "f" | "false" | "n" | "no" | "off" | "0" => false,
            _ => return None,
        }),
        (Kind::Int(_) | Kind::Unsigned, _) => Value::Int(tidy.replace('_', "").parse().ok()?),
        (Kind::Float4, _) => Value::Float4(tidy.parse().ok()?),
        (Kind::Float8, _) => Value::Float8(tidy.parse().ok()?),
        (Kind::Numeric, Some(true)) => Value::Numeric(Numeric::Infinity),
        (Kind::Numeric, Some(false)) => Value::Numeric(Numeric::MinusInfinity),
        (Kind::Numeric, None) if tidy == "nan" => Value::Numeric(Numeric::NaN),
        (Kind::Numeric, None) => {
            let is_sane =
                |n: &BigDecimal| n.fractional_digit_count().unsigned_abs() < LARGEST_EXPONENT;
            Value::Numeric(Numeric::Finite(tidy.parse().ok().filter(is_sane)?))
        }
        (Kind::Text | Kind::PaddedText | Kind::Name, _) => {
            let is_padded = kind == Kind::PaddedText;
            Value::Text(Text { bytes: encoding.encode(text)?, encoding, is_padded })
        }
        (Kind::Uuid, _) => Value::Uuid(tidy.parse().ok()?),
        (Kind::Date, Some(is_late)) => Value::Date(if is_late { i32::MAX } else { i32::MIN }),
        (Kind::Date, None) => {
            let midnight = moment().filter(|moment| moment.micros.unwrap_or(0) == 0)?;
            Value::Date(midnight.days?.try_into().ok()?)
        }
        (Kind::Time, _) => Value::Time(time_of_day()?),
        (Kind::TimeTz, _) => Value::TimeTz(time_of_day()?, moment()?.seconds_west.unwrap_or(0)),
        (Kind::Timestamp, _) => Value::Timestamp(timestamp(false)?),
        (Kind::TimestampTz, _) => Value::TimestampTz(timestamp(true)?),
        (Kind::Interval, Some(true)) => Value::Interval(Interval::INFINITY),
        (Kind::Interval, Some(false)) => Value::Interval(Interval::MINUS_INFINITY),
        (Kind::Interval, None) => Value::Interval(interval(&tidy)?),
        (Kind::Document | Kind::Other, _) => return None,
    })
}

fn usual_form(kind: Kind, encoding: Encoding) -> String {
    let order = "year first since day and month can be read either way";
    match kind {
        Kind::Bool => "true or false".into(),
        Kind::Uuid => "32 hex digits in quotes".into(),
        Kind::Date => format!("a date such as '2024-01-31', {order}"),
        Kind::Time => "a time such as '14:05:09'".into(),
        Kind::TimeTz => "a time such as '14:05:09+01'".into(),
        Kind::Timestamp => format!("it as '2024-01-31 14:05:09', {order}"),
        Kind::TimestampTz => format!("it as '2024-01-31 14:05:09+01', {order}"),
        Kind::Interval => "an interval such as '1 day 02:30' or '90 minutes'".into(),
        _ if kind.is_text() => {
            format!("text in 'quotes', in characters that {} has", encoding.name)
        }
        _ => "a number, with a point before any decimals".into(),
    }
}

/// As it was written, but safe to show.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_quoted {
            true => write!(f, "'{}'", printable(&self.text.replace('\'', "''"))),
            false => f.write_str(&self.text),
        }?;
        self.cast.iter().try_for_each(|cast| write!(f, "::{}", cast.name))
    }
}
