//! Dates, times and intervals, as a server prints them in the ISO style with its zone set to UTC.
//!
//! Days and microseconds count from 2000-01-01. The largest and smallest are the infinities.

use std::fmt;

use chrono::{Datelike, NaiveDate};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
/// The calendar's period, which is used for PostgreSQL's years beyond the range of `chrono`.
const DAYS_IN_400_YEARS: i64 = 146_097;
/// 2000-01-01, as a day number of `chrono`.
const EPOCH: i32 = 730_120;

/// The days from 2000-01-01 to a date. Year 0 is 1 BC.
pub fn day_number(year: i32, month: u32, day: u32) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(2000 + year.rem_euclid(400), month, day)?;
    let cycles = i64::from(year.div_euclid(400)) - 5;
    Some(i64::from(date.num_days_from_ce() - EPOCH) + cycles * DAYS_IN_400_YEARS)
}

/// Prints a date, with `between` after it and before any ` BC`.
fn date_with(days: i64, between: &str) -> String {
    let within = days.rem_euclid(DAYS_IN_400_YEARS) as i32;
    let date = NaiveDate::from_num_days_from_ce_opt(EPOCH + within).unwrap_or_default();
    let (year, era) = match i64::from(date.year()) + days.div_euclid(DAYS_IN_400_YEARS) * 400 {
        year @ 1.. => (year, ""),
        year => (1 - year, " BC"),
    };
    format!("{year:04}-{:02}-{:02}{between}{era}", date.month(), date.day())
}

pub(super) fn date_text(days: i32) -> String {
    match days {
        i32::MIN => "-infinity".into(),
        i32::MAX => "infinity".into(),
        _ => date_with(days.into(), ""),
    }
}

pub fn timestamp_text(micros: i64, zone: &str) -> String {
    let time = time_text(micros.rem_euclid(DAY));
    match micros {
        i64::MIN => "-infinity".into(),
        i64::MAX => "infinity".into(),
        _ => date_with(micros.div_euclid(DAY), &format!(" {time}{zone}")),
    }
}

pub fn time_text(micros: i64) -> String {
    let sign = if micros < 0 { "-" } else { "" };
    let (seconds, fraction) = ((micros / SECOND).abs(), (micros % SECOND).abs());
    let fraction = format!(".{fraction:06}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub(super) fn in_utc(micros: i64, seconds_west: i32) -> i64 {
    micros.saturating_add(i64::from(seconds_west) * SECOND)
}

pub(super) fn zone_text(seconds_west: i32) -> String {
    let offset = time_text(i64::from(seconds_west).abs() * SECOND);
    format!("{}{}", if seconds_west > 0 { '-' } else { '+' }, offset.trim_end_matches(":00"))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

impl Interval {
    pub const INFINITY: Self = Self { months: i32::MAX, days: i32::MAX, micros: i64::MAX };
    pub const MINUS_INFINITY: Self = Self { months: i32::MIN, days: i32::MIN, micros: i64::MIN };

    /// The length in microseconds, by which intervals are compared. A month counts as 30 days.
    pub(super) fn span(self) -> i128 {
        (i128::from(self.months) * 30 + i128::from(self.days)) * i128::from(DAY)
            + i128::from(self.micros)
    }

    /// The sum of two intervals, or `None` where the server would report it as out of range.
    pub fn plus(self, other: Self) -> Option<Self> {
        let is_infinite = |interval| [Self::INFINITY, Self::MINUS_INFINITY].contains(&interval);
        match (is_infinite(self), is_infinite(other)) {
            (false, false) => Some(Self {
                months: self.months.checked_add(other.months)?,
                days: self.days.checked_add(other.days)?,
                micros: self.micros.checked_add(other.micros)?,
            }),
            (true, true) if self != other => None,
            (true, _) => Some(self),
            (false, true) => Some(other),
        }
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::INFINITY => return f.write_str("infinity"),
            Self::MINUS_INFINITY => return f.write_str("-infinity"),
            _ => {}
        }
        let counts = [(self.months / 12, "year"), (self.months % 12, "mon"), (self.days, "day")];
        let counted = |(count, unit): (i32, &str)| {
            (count != 0).then(|| format!("{count} {unit}{}", if count == 1 { "" } else { "s" }))
        };
        let has_time = self.micros != 0 || *self == Self::default();
        let parts = counts.into_iter().filter_map(counted);
        // A positive part shows its sign after a negative one.
        let (mut gap, mut follows_negative) = ("", false);
        for part in parts.chain(has_time.then(|| time_text(self.micros))) {
            let is_negative = part.starts_with('-');
            write!(f, "{gap}{}{part}", if follows_negative && !is_negative { "+" } else { "" })?;
            (gap, follows_negative) = (" ", is_negative);
        }
        Ok(())
    }
}
