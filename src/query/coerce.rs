//! From a constant to the value that the server would compare a column with.
//!
//! A constant in quotes takes its column's type. A cast is applied as the server applies it, and
//! one whose effect is not reproduced here is refused.

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use itertools::Itertools;

use super::columns::{Column, Columns};
use super::constant::{Cast, Constant};
use super::input::{read, usual_form};
use super::moment::Moment;
use super::tokens::{QueryError, Result};
use super::type_name::Modifiers;
use crate::heap::column::IntWidth;
use crate::heap::types::{Kind, Type};
use crate::heap::value::time::{DAY, time_text, timestamp_text};
use crate::heap::value::{Numeric, Text, Value};
use crate::text::{printable, shortened};
use crate::warning::{self, Warning};

/// Every integer of a smaller size is a `float8` too.
const EXACT_IN_FLOAT8: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// What only a server can say of a constant.
pub trait Session: Send + Sync {
    /// A date and time that name no zone, in the session's.
    fn timestamptz(&self, local: &str) -> anyhow::Result<Value>;
    fn timetz(&self, local: &str) -> anyhow::Result<Value>;
    /// In the database's encoding.
    fn encode(&self, text: &str) -> anyhow::Result<Vec<u8>>;
}

pub(super) struct Coercion<'a> {
    pub column: &'a Column,
    pub columns: &'a Columns,
    pub warnings: &'a mut Vec<Warning>,
}

impl Coercion<'_> {
    /// For an integer column it may be a [`Numeric`], with a fraction or out of range.
    pub fn value(&mut self, constant: &Constant) -> Result<Value> {
        let own = &self.column.data_type;
        let cast = match &constant.cast {
            Some(Cast::Other(name)) if own.kind == Kind::Enum && *name == own.name => None,
            Some(Cast::Other(_)) => return Err(self.unapplied(constant)),
            Some(Cast::BuiltIn(of, modifiers)) => Some((of, modifiers)),
            None => None,
        };
        let value = match cast {
            Some((of, _)) if !is_comparable(own, of) => return Err(self.unapplied(constant)),
            _ if own.kind.is_text() => self.text(constant, cast)?,
            Some((of, modifiers)) => self.cast(constant, of.kind, modifiers)?,
            None if own.kind == Kind::Enum => {
                let place = own.labels.iter().position(|label| label.1 == constant.text);
                place
                    .filter(|_| constant.is_quoted)
                    .map(|place| Value::Label(place, constant.text.clone()))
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
        let value = value.ok_or_else(|| self.misread(constant))?;
        self.widened(value, constant).ok_or_else(|| self.misread(constant))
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
                Err(self.unapplied(constant))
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
                bigdecimal::ToPrimitive::to_i64(number)
                    .filter(|_| number.is_integer())
                    .map(Value::Int)
            }
            _ => Some(value),
        };
        Ok(values.into_iter().filter_map(narrowed).collect())
    }

    /// `None` if the constant is no value of that type.
    fn cast(&self, constant: &Constant, to: Kind, modifiers: &Modifiers) -> Result<Option<Value>> {
        let rounded = |scale: i32| match read(&constant.text, Kind::Numeric)? {
            Value::Numeric(Numeric::Finite(number)) => {
                Some(number.with_scale_round(scale.into(), RoundingMode::HalfUp))
            }
            _ => None,
        };
        let is_number = matches!(to, Kind::Int(_) | Kind::Numeric | Kind::Float4 | Kind::Float8);
        Ok(match (to, &modifiers.numbers[..]) {
            _ if !modifiers.fields.is_empty() => return Err(self.unapplied(constant)),
            (Kind::Numeric, &[digits, ref scale @ ..]) => {
                let scale = scale.first().copied().unwrap_or(0);
                let fits =
                    |number: &BigDecimal| number.is_zero() || number.digits() <= digits as u64;
                let is_allowed = (1..=1000).contains(&digits) && (-1000..=1000).contains(&scale);
                let number = is_allowed.then(|| rounded(scale)).flatten().filter(fits);
                number.map(|number| Value::Numeric(Numeric::Finite(number)))
            }
            (_, [_, ..]) => return Err(self.unapplied(constant)),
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

    /// As a value that compares with the column's own as the server's operator would.
    fn widened(&mut self, value: Value, constant: &Constant) -> Option<Value> {
        let finite = |number: BigDecimal| Value::Numeric(Numeric::Finite(number));
        let midnight = |days: i32| match days {
            i32::MAX => Some(i64::MAX),
            i32::MIN => Some(i64::MIN),
            _ => i64::from(days).checked_mul(DAY),
        };
        let without_zone = Moment::parse(&constant.text.trim().to_lowercase())
            .filter(|moment| moment.seconds_west.is_none());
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
                // Any fraction puts it between two days.
                _ => finite(BigDecimal::from(micros.div_euclid(DAY)) + BigDecimal::from(1).half()),
            },
            (Kind::Timestamp, Value::Date(days)) => Value::Timestamp(midnight(days)?),
            (Kind::TimestampTz, Value::Date(days)) => self.in_zone(midnight(days)?, constant),
            (Kind::TimestampTz, Value::Timestamp(micros)) => self.in_zone(micros, constant),
            (Kind::TimestampTz, Value::TimestampTz(micros)) if without_zone.is_some() => {
                self.in_zone(micros, constant)
            }
            (Kind::TimeTz, Value::TimeTz(micros, _)) if let Some(moment) = without_zone => {
                let local = match moment.days {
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

    /// `None`, with a warning, if there is no server to ask or it cannot say.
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
            // In that encoding the server would cut by bytes.
            Some([_]) if self.columns.encoding.name == "SQL_ASCII" && !constant.text.is_ascii() => {
                return Err(self.unapplied(constant));
            }
            Some(&[length @ 1..=i32::MAX])
                if cast.is_some_and(|(of, _)| ["varchar", "bpchar"].contains(&&*of.name)) =>
            {
                length as usize
            }
            Some([_, ..]) => return Err(self.unapplied(constant)),
            _ => usize::MAX,
        };
        let text = String::from_iter(constant.text.chars().take(length));
        // Only a cast to `text` makes the spaces after a `char(n)` count.
        let is_text = cast.is_some_and(|(of, _)| of.name == "text");
        let is_padded = own.kind == Kind::PaddedText && !is_text;
        let Some(bytes) = self.encoded(&text, constant) else { return Ok(None) };
        // The server would cut it to fit a `name` or a `"char"`, or read an escape in it.
        let room = own.storage.length.filter(|_| !is_text).map(|length| length.max(2) - 1);
        if room.is_some_and(|room| bytes.len() > room) {
            return Err(QueryError(format!(
                "{constant} is longer than column {} can hold; shorten it",
                self.column.spelled()
            )));
        }
        Ok(Some(Value::Text(Text { bytes, encoding: self.columns.encoding, is_padded })))
    }

    /// `None` if the database's encoding lacks one of its characters.
    fn encoded(&mut self, text: &str, constant: &Constant) -> Option<Vec<u8>> {
        let encoding = self.columns.encoding;
        let own = encoding.encode(text);
        if own.as_ref().is_some_and(|bytes| encoding.is_sure_of(bytes)) {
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

    fn misread(&self, constant: &Constant) -> QueryError {
        let Column { data_type: own, .. } = self.column;
        let remedy = match (&constant.cast, own.kind) {
            (Some(Cast::BuiltIn(..)), _) => {
                "leave the cast out, or write a value that it takes".into()
            }
            (_, Kind::Enum) => {
                let labels =
                    own.labels.iter().map(|label| format!("'{}'", printable(&label.1))).join(", ");
                format!("write one of {}", shortened(&labels, 200))
            }
            (_, kind) => format!("write {}", usual_form(kind, self.columns.encoding)),
        };
        QueryError(format!(
            "column {} is {}, and {constant} is not read as that; {remedy}",
            self.column.spelled(),
            printable(&own.name)
        ))
    }

    fn unapplied(&self, constant: &Constant) -> QueryError {
        QueryError(format!(
            "column {} is {}, and the cast in {constant} cannot be applied to it here; \
             write the value that the cast gives",
            self.column.spelled(),
            printable(&self.column.data_type.name)
        ))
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
