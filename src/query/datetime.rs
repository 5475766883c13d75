//! Dates, times and intervals as constants. Only forms that can mean one thing are read.

use bigdecimal::{BigDecimal, ToPrimitive};

use crate::heap::value::time::{DAY, Interval, SECOND, day_number};

/// A date, a time of day, or both.
#[derive(Default)]
pub(super) struct DateTime {
    pub days: Option<i64>,
    pub micros: Option<i64>,
    pub seconds_west: Option<i32>,
}

impl DateTime {
    /// Parses lower-case `text` such as `2024-01-31t14:05:09.5+01:00`.
    pub fn parse(text: &str) -> Option<Self> {
        let (text, is_bc) = text.strip_suffix("bc").map_or((text, false), |text| (text, true));
        // A zone may follow a date at once, as in `2025-03-01+00`.
        let (first, after) = text.split_at(text.find([' ', 't', '+', 'z']).unwrap_or(text.len()));
        let after = after.strip_prefix('t').unwrap_or(after);
        let (days, rest) =
            if first.contains(':') { (None, text) } else { (Some(date(first, is_bc)?), after) };
        let rest = rest.trim();
        let end = rest.find(|c: char| !c.is_ascii_digit() && !":.".contains(c));
        let (time, zone_text) = rest.split_at(end.unwrap_or(rest.len()));
        let micros = if time.is_empty() { None } else { Some(clock(time).filter(|&t| t <= DAY)?) };
        let zone_text = zone_text.trim();
        let seconds_west = if zone_text.is_empty() { None } else { Some(zone(zone_text)?) };
        Some(Self { days, micros, seconds_west })
    }
}

fn date(text: &str, is_bc: bool) -> Option<i64> {
    let [year, month, day] = *text.split(['-', '/', '.']).collect::<Vec<_>>() else { return None };
    let year = year.parse::<i32>().ok().filter(|&number| year.len() >= 4 && number > 0)?;
    day_number(if is_bc { 1 - year } else { year }, month.parse().ok()?, day.parse().ok()?)
}

/// The microseconds in `14:05` or `14:05:09.5`, with any number of hours.
fn clock(text: &str) -> Option<i64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let minutes = minutes.parse::<u8>().ok().filter(|&minutes| minutes < 60)?;
    let seconds = micros(seconds, SECOND).filter(|micros| (0..=60 * SECOND).contains(micros))?;
    let whole = i64::from(hours.parse::<u32>().ok()?) * 60 + i64::from(minutes);
    whole.checked_mul(60 * SECOND)?.checked_add(seconds)
}

/// `amount` units, in whole microseconds.
fn micros(amount: &str, unit: i64) -> Option<i64> {
    let amount = amount.parse::<BigDecimal>().ok().filter(|_| !amount.contains('e'))?;
    (amount * unit).round(0).to_i64()
}

fn zone(text: &str) -> Option<i32> {
    if ["z", "utc", "gmt"].contains(&text) {
        return Some(0);
    }
    let (sign, offset) = text.split_at_checked(1).filter(|(sign, _)| "+-".contains(sign))?;
    let offset = match offset.split_at_checked(2) {
        _ if offset.contains(':') => offset.into(),
        Some((hours, minutes)) if minutes.len() == 2 => format!("{hours}:{minutes}"),
        _ => format!("{offset}:0"),
    };
    let seconds = (clock(&offset).filter(|&micros| micros < 16 * 3600 * SECOND)? / SECOND) as i32;
    Some(if sign == "+" { -seconds } else { seconds })
}

/// Parses lower-case `text` such as `1 year 2 mons -3 days 04:05:06` or `1.5 hours ago`.
pub(super) fn interval(text: &str) -> Option<Interval> {
    let (text, sign) = text.strip_suffix("ago").map_or((text, 1), |text| (text, -1));
    let mut rest = Some(text.trim()).filter(|text| !text.is_empty())?;
    let (mut sum, mut parts) = (Interval::default(), 0);
    while !rest.is_empty() {
        let is_numeric = |c: char| c.is_ascii_digit() || "+-.:".contains(c);
        let (amount, after) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
        let after = after.trim_start();
        let (unit, after) =
            after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let timed = |unit: i64| {
            Some(Interval { micros: micros(amount, unit * sign)?, ..Interval::default() })
        };
        let months = |each: i64| {
            let months = amount.parse::<i64>().ok()?.checked_mul(each * sign)?.try_into().ok()?;
            Some(Interval { months, ..Interval::default() })
        };
        let part = match unit {
            "" => {
                let size = clock(amount.strip_prefix(['+', '-']).unwrap_or(amount))?;
                let micros = if amount.starts_with('-') { -size } else { size } * sign;
                Interval { micros, ..Interval::default() }
            }
            "y" | "yr" | "yrs" | "year" | "years" => months(12)?,
            "mon" | "mons" | "month" | "months" => months(1)?,
            // Constants are only compared, and for that a day is 24 hours.
            "w" | "week" | "weeks" => timed(7 * DAY)?,
            "d" | "day" | "days" => timed(DAY)?,
            "h" | "hr" | "hrs" | "hour" | "hours" => timed(3600 * SECOND)?,
            "m" | "min" | "mins" | "minute" | "minutes" => timed(60 * SECOND)?,
            "s" | "sec" | "secs" | "second" | "seconds" => timed(SECOND)?,
            "ms" | "millisecond" | "milliseconds" => timed(1000)?,
            "us" | "microsecond" | "microseconds" => timed(1)?,
            _ => return None,
        };
        (sum, rest) = (sum.plus(part)?, after.trim_start_matches([' ', ',']));
        parts += 1;
    }
    // Under IntervalStyle sql_standard, a lone minus in front stands for every part.
    let has_lone_minus = text.trim().strip_prefix('-').is_some_and(|it| !it.contains(['+', '-']));
    (parts == 1 || !has_lone_minus).then_some(sum)
}
