//! From a constant to the value that the server would compare a column with.
//!
//! A constant in quotes takes its column's type. A cast is applied as the server applies it, and
//! one whose effect is not reproduced here is refused.

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};
use itertools::Itertools;

use super::columns::{Column, Columns, Session};
use super::constant::{Cast, Constant};
use super::datetime::DateTime;
use super::input::{expected_form, read};
use super::tokens::{QueryError, Result};
use super::type_name::Modifiers;
use crate::heap::column::IntWidth;
use crate::heap::types::{Kind, Type};
use crate::heap::value::time::{DAY, time_text, timestamp_text};
use crate::heap::value::{Numeric, Text, Value};
use crate::text::{printable, shortened};
use crate::warning::{self, Warning};

/// Every integer of a smaller magnitude than this is exact as a `float8`.
const EXACT_IN_FLOAT8: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

pub(super) struct Coercion<'a> {
    pub column: &'a Column,
    pub columns: &'a Columns,
    pub warnings: &'a mut Vec<Warning>,
}

impl Coercion<'_> {
    /// The constant's value. For an integer column it may be a fractional or too large [`Numeric`].
    pub fn value(&mut self, constant: &Constant) -> Result<Value> {
        let own = &self.column.data_type;
        let cast = match &constant.cast {
            Some(Cast::Other(name)) if own.kind == Kind::Enum && *name == own.name => None,
            Some(Cast::Other(_)) => return Err(self.bad_cast(constant)),
            Some(Cast::BuiltIn(of, modifiers)) => Some((of, modifiers)),
            None => None,
        };
        let value = match cast {
            Some((of, _)) if !is_comparable(own, of) => return Err(self.bad_cast(constant)),
            _ if own.kind.is_text() => self.text(constant, cast)?,
            Some((of, modifiers)) => self.cast(constant, of.kind, modifiers)?,
            None if own.kind == Kind::Enum && constant.is_quoted => {
                let index = own.labels.iter().position(|label| label.1 == constant.text);
                index.map(|index| Value::Label(index, constant.text.clone()))
            }
            None => match (own.kind, constant.is_quoted) {
                (kind, true) | (kind @ Kind::Unsigned, false) => read(&constant.text, kind),
                (Kind::Bool, false) => constant.text.parse().ok().map(Value::Bool),
                (Kind::Int(_) | Kind::Numeric | Kind::Float4 | Kind::Float8, false) => {
                    read(&constant.text, Kind::Numeric)
                }
                _ => None,
            },
        };
        let widened = value.and_then(|value| self.widened(value, constant));
        widened.ok_or_else(|| self.bad_value(constant))
    }

    /// The constants of an `in (…)`. The server converts them all to one type, which is the
    /// column's unless a cast widens it.
    pub fn list(&mut self, constants: &[Constant]) -> Result<Vec<Value>> {
        let kind = self.column.data_type.kind;
        let value = |constant: &Constant| match &constant.cast {
            _ if constants.len() == 1 => self.value(constant),
            Some(Cast::BuiltIn(of, _))
                if of.name != self.column.data_type.name
                    && !matches!((kind, of.kind), (Kind::Int(_), Kind::Int(_))) =>
            {
                Err(self.bad_cast(constant))
            }
            None if kind == Kind::Float4 => {
                self.value(&Constant { is_quoted: true, ..constant.clone() })
            }
            _ => self.value(constant),
        };
        let values: Vec<Value> = constants.iter().map(value).try_collect()?;
        // No integer equals a fraction, and the rest are quicker to compare as integers.
        let narrowed = |value: Value| match (&value, kind) {
            (Value::Numeric(Numeric::Finite(number)), Kind::Int(_)) => {
                number.to_i64().filter(|_| number.is_integer()).map(Value::Int)
            }
            _ => Some(value),
        };
        Ok(values.into_iter().filter_map(narrowed).collect())
    }

    /// Applies a cast to `constant`. `None` if the constant is not a value of type `to`.
    fn cast(&self, constant: &Constant, to: Kind, modifiers: &Modifiers) -> Result<Option<Value>> {
        let rounded = |scale: i32| match read(&constant.text, Kind::Numeric)? {
            Value::Numeric(Numeric::Finite(number)) => {
                Some(number.with_scale_round(scale.into(), RoundingMode::HalfUp))
            }
            _ => None,
        };
        let is_number = matches!(to, Kind::Int(_) | Kind::Numeric | Kind::Float4 | Kind::Float8);
        Ok(match (to, &modifiers.numbers[..]) {
            _ if !modifiers.fields.is_empty() => return Err(self.bad_cast(constant)),
            (Kind::Numeric, &[digits, ref scale @ ..]) => {
                let scale = scale.first().copied().unwrap_or(0);
                let fits =
                    |number: &BigDecimal| number.is_zero() || number.digits() <= digits as u64;
                let is_allowed = (1..=1000).contains(&digits) && (-1000..=1000).contains(&scale);
                let number = is_allowed.then(|| rounded(scale)).flatten().filter(fits);
                number.map(|number| Value::Numeric(Numeric::Finite(number)))
            }
            (_, [_, ..]) => return Err(self.bad_cast(constant)),
            (Kind::Int(_), []) if !constant.is_quoted => {
                rounded(0).and_then(|whole| read(&whole.to_plain_string(), to))
            }
            (Kind::Bool, []) if !constant.is_quoted => constant.text.parse().ok().map(Value::Bool),
            _ if constant.is_quoted || is_number || to == Kind::Unsigned => {
                read(&constant.text, to)
            }
            _ => None,
        })
    }

    /// Converts `value` so that it compares with the column's values as in the server's operator.
    fn widened(&mut self, value: Value, constant: &Constant) -> Option<Value> {
        let finite = |number: BigDecimal| Value::Numeric(Numeric::Finite(number));
        let midnight = |days: i32| match days {
            i32::MAX => Some(i64::MAX),
            i32::MIN => Some(i64::MIN),
            _ => i64::from(days).checked_mul(DAY),
        };
        let without_zone = DateTime::parse(&constant.text.trim().to_lowercase())
            .filter(|datetime| datetime.seconds_west.is_none());
        Some(match (self.column.data_type.kind, value) {
            (Kind::Int(width), value) if let Some(number) = value.float() => {
                let is_exact = width != IntWidth::Eight || number.abs() < EXACT_IN_FLOAT8;
                finite(BigDecimal::try_from(number).ok().filter(|_| is_exact)?)
            }
            (Kind::Int(_), Value::Numeric(number)) if !matches!(number, Numeric::Finite(_)) => {
                return None;
            }
            (Kind::Numeric, Value::Int(number)) => finite(number.into()),
            // An integer or a numeric is not narrowed, so a real of 0.1 is not equal to 0.1.
            (Kind::Float4 | Kind::Float8, value @ (Value::Int(_) | Value::Numeric(_))) => {
                read(&value.to_string(), Kind::Float8)?
            }
            (Kind::Date, Value::Timestamp(micros)) => match micros {
                i64::MAX => Value::Date(i32::MAX),
                i64::MIN => Value::Date(i32::MIN),
                _ if micros % DAY == 0 => Value::Date((micros / DAY) as i32),
                // A time after midnight lies between two dates, and any fraction compares the same.
                _ => finite(BigDecimal::from(micros.div_euclid(DAY)) + BigDecimal::from(1).half()),
            },
            (Kind::Timestamp, Value::Date(days)) => Value::Timestamp(midnight(days)?),
            (Kind::TimestampTz, Value::Date(days)) => self.in_zone(midnight(days)?, constant),
            (Kind::TimestampTz, Value::Timestamp(micros)) => self.in_zone(micros, constant),
            (Kind::TimestampTz, Value::TimestampTz(micros)) if without_zone.is_some() => {
                self.in_zone(micros, constant)
            }
            (Kind::TimeTz, Value::TimeTz(micros, _)) if let Some(datetime) = without_zone => {
                let local = match datetime.days {
                    Some(days) => timestamp_text(days.checked_mul(DAY)?.checked_add(micros)?, ""),
                    None => time_text(micros),
                };
                self.ask_for_zone(|session| session.timetz(&local), constant)
                    .unwrap_or(Value::TimeTz(micros, 0))
            }
            (_, value) => value,
        })
    }

    fn in_zone(&mut self, local: i64, constant: &Constant) -> Value {
        let ask = |session: &dyn Session| session.timestamptz(&timestamp_text(local, ""));
        let is_finite = ![i64::MIN, i64::MAX].contains(&local);
        let answer = is_finite.then(|| self.ask_for_zone(ask, constant)).flatten();
        answer.unwrap_or(Value::TimestampTz(local))
    }

    /// Has the server apply its time zone. `None`, with a warning, if no server can answer.
    fn ask_for_zone(
        &mut self,
        ask: impl FnOnce(&dyn Session) -> anyhow::Result<Value>,
        constant: &Constant,
    ) -> Option<Value> {
        let answer = self.columns.session.as_deref().and_then(|session| ask(session).ok());
        if answer.is_none() {
            let cause = format!(
                "a constant for {} names no time zone, and no server was there to give its own",
                self.column.spelled()
            );
            let remedy = "add one, such as +00 or +01";
            self.warnings
                .push(Warning::new(warning::Kind::TimeZone, cause, remedy).with_private(constant));
        }
        answer
    }

    fn text(
        &mut self,
        constant: &Constant,
        cast: Option<(&Type, &Modifiers)>,
    ) -> Result<Option<Value>> {
        let own = &self.column.data_type;
        let length = match cast.map(|(_, modifiers)| &modifiers.numbers[..]) {
            _ if !constant.is_quoted => return Ok(None),
            // In SQL_ASCII the server would truncate by bytes.
            Some([_]) if self.columns.encoding.name == "SQL_ASCII" && !constant.text.is_ascii() => {
                return Err(self.bad_cast(constant));
            }
            Some(&[length @ 1..=i32::MAX])
                if cast.is_some_and(|(of, _)| ["varchar", "bpchar"].contains(&&*of.name)) =>
            {
                length as usize
            }
            Some([_, ..]) => return Err(self.bad_cast(constant)),
            _ => usize::MAX,
        };
        let text = String::from_iter(constant.text.chars().take(length));
        // Only a cast to `text` makes the spaces after a `char(n)` count.
        let is_text = cast.is_some_and(|(of, _)| of.name == "text");
        let is_padded = own.kind == Kind::PaddedText && !is_text;
        let Some(bytes) = self.encoded(&text, constant) else { return Ok(None) };
        // The server would truncate longer text to fit a `name` or a `"char"`, or read an escape.
        let room = own.storage.length.filter(|_| !is_text).map(|length| length.max(2) - 1);
        if room.is_some_and(|room| bytes.len() > room) {
            return Err(QueryError(format!(
                "{constant} is longer than column {} can hold; shorten it",
                self.column.spelled()
            )));
        }
        Ok(Some(Value::Text(Text { bytes, encoding: self.columns.encoding, is_padded })))
    }

    /// `text` in the database's encoding. `None` if the encoding lacks one of its characters.
    fn encoded(&mut self, text: &str, constant: &Constant) -> Option<Vec<u8>> {
        let encoding = self.columns.encoding;
        let own = encoding.encode(text);
        if own.as_ref().is_some_and(|bytes| encoding.decodes_exactly(bytes)) {
            return own;
        } else if let Some(session) = &self.columns.session {
            return session.encode(text).ok();
        } else if own.is_some() || !encoding.knows_every_character() {
            let cause = format!(
                "a constant for {} has a character that the server may store otherwise in {}",
                self.column.spelled(),
                encoding.name
            );
            let remedy = "use --dsn, so that the server converts it";
            self.warnings
                .push(Warning::new(warning::Kind::Encoding, cause, remedy).with_private(constant));
            return own.or_else(|| Some(text.into()));
        }
        None
    }

    fn bad_value(&self, constant: &Constant) -> QueryError {
        let own = &self.column.data_type;
        let remedy = match (&constant.cast, own.kind) {
            (Some(Cast::BuiltIn(..)), _) => {
                "leave the cast out, or write a value that it takes".into()
            }
            (_, Kind::Enum) => {
                let labels =
                    own.labels.iter().map(|label| format!("'{}'", printable(&label.1))).join(", ");
                format!("write one of {}", shortened(&labels, 200))
            }
            (_, kind) => format!("write {}", expected_form(kind, self.columns.encoding)),
        };
        self.column.type_error(&format!("and {constant} is not read as that; {remedy}"))
    }

    fn bad_cast(&self, constant: &Constant) -> QueryError {
        self.column.type_error(&format!(
            "and the cast in {constant} cannot be applied to it here; \
             write the value that the cast gives"
        ))
    }
}

/// Whether the server casts the column, for want of an operator between it and the constant.
pub(super) fn casts(column: &Column, constant: &Constant) -> bool {
    match (column.data_type.kind, &constant.cast) {
        (Kind::Int(_), Some(Cast::BuiltIn(of, _))) => !matches!(of.kind, Kind::Int(_)),
        (Kind::Int(_), None) => read(&constant.text, Kind::Int(IntWidth::Eight)).is_none(),
        (Kind::PaddedText, Some(Cast::BuiltIn(of, _))) => of.name == "text",
        _ => false,
    }
}

/// Whether a column of type `own` is compared here with a value of type `cast`.
fn is_comparable(own: &Type, cast: &Type) -> bool {
    use Kind::*;
    match (own.kind, cast.kind) {
        (Int(_) | Float4 | Float8, Int(_) | Numeric | Float4 | Float8) => true,
        (Numeric, Int(_)) | (Date | Timestamp | TimestampTz, Date | Timestamp) => true,
        (PaddedText, Text) => true,
        (Name, Text) => cast.name == "text" && !own.is_one_byte_char(),
        (Name, Name) => own.storage == cast.storage,
        (own, cast) => own == cast,
    }
}
