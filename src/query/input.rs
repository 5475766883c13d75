//! Reading a constant's text as a value of some type, as that type's input function does.

use bigdecimal::BigDecimal;

use super::datetime::{DateTime, interval};
use crate::heap::encoding::Encoding;
use crate::heap::types::Kind;
use crate::heap::value::time::{DAY, Interval, SECOND};
use crate::heap::value::{Numeric, Value};

/// A limit on exponents, positive or negative, that is beyond the range of `numeric`.
const MAX_EXPONENT: u64 = 140_000;

/// Reads `text` as a `kind`. A time that names no zone is read as UTC. Text and enums depend on
/// the column, and give `None`.
pub(super) fn read(text: &str, kind: Kind) -> Option<Value> {
    let lower = text.trim().to_lowercase();
    let infinity = match lower.trim_start_matches('+') {
        "infinity" | "inf" => Some(true),
        "-infinity" | "-inf" => Some(false),
        _ => None,
    };
    let integer = || lower.replace('_', "").parse::<i64>().ok();
    let is_in_range = |number: f64| match number {
        0.0 => !lower.split('e').next().unwrap_or_default().contains(|c| ('1'..='9').contains(&c)),
        _ => !number.is_infinite() || infinity.is_some(),
    };
    let datetime = || DateTime::parse(&lower);
    let time_of_day = || datetime()?.micros;
    let timestamp = |uses_zone: bool| {
        if let Some(is_max) = infinity {
            return Some(if is_max { i64::MAX } else { i64::MIN });
        }
        let DateTime { days, micros, seconds_west } = datetime()?;
        let shift = seconds_west.filter(|_| uses_zone).map_or(0, i64::from) * SECOND;
        days?.checked_mul(DAY)?.checked_add(micros.unwrap_or(0) + shift)
    };
    Some(match (kind, infinity) {
        (Kind::Bool, _) => Value::Bool(match &*lower {
            "t" | "true" | "y" | "yes" | "on" | "1" => true,
            "f" | "false" | "n" | "no" | "off" | "0" => false,
            _ => return None,
        }),
        (Kind::Int(width), _) => {
            let spare_bits = 64 - 8 * width as u32;
            Value::Int(integer().filter(|number| number << spare_bits >> spare_bits == *number)?)
        }
        // A negative number stands for the unsigned one with its bits.
        (Kind::Unsigned, _) => {
            let range = i64::from(i32::MIN)..=i64::from(u32::MAX);
            Value::Int((integer().filter(|number| range.contains(number))? as u32).into())
        }
        (Kind::Float4, _) => {
            Value::Float4(lower.parse().ok().filter(|&it: &f32| is_in_range(it.into()))?)
        }
        (Kind::Float8, _) => Value::Float8(lower.parse().ok().filter(|&it| is_in_range(it))?),
        (Kind::Numeric, Some(true)) => Value::Numeric(Numeric::Infinity),
        (Kind::Numeric, Some(false)) => Value::Numeric(Numeric::MinusInfinity),
        (Kind::Numeric, None) if lower == "nan" => Value::Numeric(Numeric::NaN),
        (Kind::Numeric, None) => {
            let is_allowed =
                |n: &BigDecimal| n.fractional_digit_count().unsigned_abs() < MAX_EXPONENT;
            Value::Numeric(Numeric::Finite(lower.parse().ok().filter(is_allowed)?))
        }
        (Kind::Uuid, _) => Value::Uuid(lower.parse().ok()?),
        (Kind::Date, Some(is_max)) => Value::Date(if is_max { i32::MAX } else { i32::MIN }),
        (Kind::Date, None) => {
            let midnight = datetime().filter(|datetime| datetime.micros.unwrap_or(0) == 0)?;
            Value::Date(midnight.days?.try_into().ok()?)
        }
        (Kind::Time, _) => Value::Time(time_of_day()?),
        (Kind::TimeTz, _) => Value::TimeTz(time_of_day()?, datetime()?.seconds_west.unwrap_or(0)),
        (Kind::Timestamp, _) => Value::Timestamp(timestamp(false)?),
        (Kind::TimestampTz, _) => Value::TimestampTz(timestamp(true)?),
        (Kind::Interval, Some(true)) => Value::Interval(Interval::INFINITY),
        (Kind::Interval, Some(false)) => Value::Interval(Interval::MINUS_INFINITY),
        (Kind::Interval, None) => Value::Interval(interval(&lower)?),
        (Kind::Text | Kind::PaddedText | Kind::Name, _) => return None,
        (Kind::Document | Kind::Enum | Kind::Other, _) => return None,
    })
}

pub(super) fn expected_form(kind: Kind, encoding: Encoding) -> String {
    let order = "year first since day and month can be read either way";
    match kind {
        Kind::Bool => "true or false".into(),
        Kind::Int(_) | Kind::Unsigned => "a whole number in its range".into(),
        Kind::Uuid => "32 hex digits in quotes".into(),
        Kind::Date => format!("a date such as '2024-01-31', {order}"),
        Kind::Time => "a time such as '14:05:09'".into(),
        Kind::TimeTz => "a time such as '14:05:09+01', with the zone as an offset".into(),
        Kind::Timestamp => format!("it as '2024-01-31 14:05:09', {order}"),
        Kind::TimestampTz => {
            format!("it as '2024-01-31 14:05:09+01', with the zone as an offset, and {order}")
        }
        Kind::Interval => {
            "an interval such as '1 day 02:30', with a sign on each part if the first has a minus"
                .into()
        }
        _ if kind.is_text() => {
            format!("text in 'quotes', in characters that {} has", encoding.name)
        }
        _ => "a number, with a point before any decimals".into(),
    }
}
