//! Reading numbers, sizes, times and ranges in options, however they are cased or spaced.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use ratatui::layout::Size;

use crate::export::{MAX_LENGTH, MAX_SIZE, Moment};
use crate::heap::BlockNumber;
use crate::heap::churn::Share;
use crate::heap::encoding::Encoding;
use crate::query;
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{Hits, MAX_IO_COMBINE_LIMIT};
use crate::scan::seq::MAX_DISTANCE;
use crate::text::{grouped, trimmed};
use crate::ui::{MIN_HEIGHT, MIN_WIDTH};

const MAX_DELAY: Duration = Duration::from_secs(10);
/// The pixels that a side of a picture may have.
const SIDES: RangeInclusive<usize> = 100..=16_384;

pub fn tidy(text: &str) -> String {
    trimmed(text).to_lowercase()
}

pub fn encoding(text: &str) -> Result<Encoding, String> {
    let plain = |name: &str| tidy(name).replace(['-', '_'], "").replace("windows", "win");
    Encoding::all().find(|encoding| plain(encoding.name) == plain(text)).ok_or_else(|| {
        "give the name that `SHOW server_encoding` prints, such as UTF8, LATIN1 or WIN1251".into()
    })
}

/// A whole number, with or without separators between its thousands.
pub fn number<T: TryFrom<u64>>(
    allowed: RangeInclusive<u64>,
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| {
        let (text, min, max) = (tidy(text), allowed.start(), grouped(*allowed.end()));
        let groups: Vec<&str> = text.split([',', '_']).collect();
        let in_thousands = groups[1..].iter().all(|group| group.len() == 3);
        (groups.concat().parse::<u64>().ok())
            .filter(|number| in_thousands && allowed.contains(number))
            .and_then(|number| T::try_from(number).ok())
            .ok_or_else(|| format!("give a whole number from {min} to {max}"))
    }
}

pub fn block(text: &str) -> Result<BlockNumber, String> {
    // PostgreSQL keeps the highest number to mean "no block".
    number(0..=u64::from(u32::MAX) - 1)(text).map(BlockNumber)
}

pub fn blocks(text: &str) -> Result<RangeInclusive<BlockNumber>, String> {
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    match (block(first), block(last)) {
        // A comma is refused because 3,100 could be a list as well as a number.
        (Ok(first), Ok(last)) if first <= last && !text.contains(',') => Ok(first..=last),
        _ => Err("give one block, such as 3, or a rising range, such as 3-9".into()),
    }
}

fn split_at_unit(text: &str) -> (&str, &str) {
    text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()))
}

/// A number, and the unit that follows it.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let (amount, unit) = split_at_unit(text);
    Some((amount.trim().parse().ok()?, unit))
}

pub fn delay(text: &str) -> Result<Duration, String> {
    let seconds = match quantity(&tidy(text)) {
        Some((0.0, "")) => Some(0.0),
        Some((amount, "us" | "µs" | "μs")) => Some(amount / 1e6),
        Some((amount, "ms")) => Some(amount / 1e3),
        Some((amount, "s")) => Some(amount),
        _ => None,
    };
    (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
        .filter(|&delay| delay <= MAX_DELAY)
        .ok_or_else(|| "give a time of up to 10s with its unit, such as 500us or 2ms".into())
}

pub fn screen_size(text: &str) -> Result<Size, String> {
    let text = tidy(text);
    let side = |text: &str, allowed: RangeInclusive<u16>| {
        text.trim().parse().ok().filter(|it| allowed.contains(it))
    };
    let size = text.split_once(['x', '×', '*', ',']).and_then(|(width, height)| {
        Some(Size::new(
            side(width, MIN_WIDTH..=MAX_SIZE.width)?,
            side(height, MIN_HEIGHT..=MAX_SIZE.height)?,
        ))
    });
    size.ok_or_else(|| {
        format!(
            "give columns and rows, from {MIN_WIDTH}x{MIN_HEIGHT} to {MAX_SIZE}, such as 100x30"
        )
    })
}

pub fn pixels(text: &str) -> Result<[usize; 2], String> {
    let text = tidy(text);
    let side = |text: &str| text.trim().parse().ok().filter(|it| SIDES.contains(it));
    let sides = text.trim_end_matches("px").split_once(['x', '×', '*', ',']);
    sides.and_then(|(width, height)| Some([side(width)?, side(height)?])).ok_or_else(|| {
        let (least, most) = (SIDES.start(), grouped(*SIDES.end() as u64));
        format!("give a width and a height, each from {least} to {most}, such as 1920x1080")
    })
}

/// Parses `40%` or `3s`. A bare number could be either, so it is refused unless it is 0.
pub fn moment(text: &str) -> Result<Moment, String> {
    let text = tidy(text);
    let moment = match seconds(&text) {
        _ if text.ends_with('%') => share(Share::WHOLE)(&text).ok().map(Moment::Share),
        Some(seconds) if seconds == 0.0 || text.ends_with(char::is_alphabetic) => {
            Duration::try_from_secs_f64(seconds).ok().map(Moment::Time)
        }
        _ => None,
    };
    moment.ok_or("give a share from 0% to 100%, such as 40%, or a time, such as 3s".into())
}

pub fn speed(text: &str) -> Result<f64, String> {
    let factor = tidy(text).trim_matches(['x', '×', ' ']).parse().ok();
    factor
        .filter(|it| (0.1..=100.0).contains(it))
        .ok_or("give a factor from 0.1 to 100, such as 2".into())
}

/// A time in a recording. A bare number is seconds.
fn seconds(text: &str) -> Option<f64> {
    match quantity(&tidy(text)) {
        Some((amount, "ms")) => Some(amount / 1e3),
        Some((amount, "" | "s" | "sec" | "seconds")) => Some(amount),
        Some((amount, "m" | "min" | "minutes")) => Some(amount * 60.0),
        Some((amount, "h")) => Some(amount * 3600.0),
        _ => None,
    }
}

pub fn length(text: &str) -> Result<Duration, String> {
    let seconds =
        seconds(text).filter(|seconds| (1.0..=MAX_LENGTH.as_secs_f64()).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a time from 1s to 60min, such as 10s".into())
}

/// A size as postgresql.conf or `SHOW` has it, in `unit`s, which a bare number counts. As in the
/// server, kB is 1,024 bytes and the result is rounded.
fn size_in(unit: f64, text: &str) -> Option<f64> {
    let text = tidy(text).replace(['\'', '"'], "");
    let (amount, suffix) = split_at_unit(&text);
    let bytes = match suffix.trim_end() {
        "" => unit,
        "b" => 1.0,
        "k" | "kb" | "kib" => 1024.0,
        "m" | "mb" | "mib" => 1024_f64.powi(2),
        "g" | "gb" | "gib" => 1024_f64.powi(3),
        "t" | "tb" | "tib" => 1024_f64.powi(4),
        _ => return None,
    };
    let whole = number::<u32>(0..=u32::MAX.into())(amount).map(f64::from);
    Some((whole.or_else(|_| amount.trim().parse()).ok()? * bytes / unit).round())
}

pub fn work_mem(text: &str) -> Result<WorkMem, String> {
    let allowed = f64::from(WorkMem::MIN.0)..=f64::from(WorkMem::MAX.0);
    let kilobytes = size_in(1024.0, text).filter(|kilobytes| allowed.contains(kilobytes));
    kilobytes
        .map(|kilobytes| WorkMem(kilobytes as u32))
        .ok_or_else(|| format!("give a size from {} to 2TB, such as 128kB or 4MB", WorkMem::MIN))
}

/// Parses `io_combine_limit` into blocks of 8 kB.
pub fn io_combine_limit(text: &str) -> Result<u16, String> {
    let blocks = size_in(8192.0, text).filter(|n| (1.0..=MAX_IO_COMBINE_LIMIT.into()).contains(n));
    blocks.map(|blocks| blocks as u16).ok_or_else(|| {
        format!("give 1 to {MAX_IO_COMBINE_LIMIT} blocks, such as 16, or 8kB to 1MB, such as 128kB")
    })
}

/// Parses `every:2` or `30%`. A bare number could be either, so it is refused.
pub fn hits(text: &str) -> Result<Hits, String> {
    let text = tidy(text);
    let hits = match text.strip_prefix("every") {
        Some(step) => number(1..=u32::MAX.into())(step.trim_start_matches([' ', ':', '=']))
            .map(Hits::Every)
            .ok(),
        None => share(Share::WHOLE)(&text).ok().filter(|_| text.ends_with('%')).map(Hits::Share),
    };
    hits.ok_or_else(|| {
        "give every:N, such as every:2 for each second block, or a share from 0% to 100%".into()
    })
}

pub fn index_names(text: &str) -> Result<Vec<String>, String> {
    query::index_names(trimmed(text)).ok_or_else(|| {
        "give names by SQL's rules, separated by commas, such as orders_pkey,\"By Day\"".into()
    })
}

/// Parses `20%`, `20` or `0.2`. A bare 1 could be either kind, so it is refused.
pub fn share(max: Share) -> impl Fn(&str) -> Result<Share, String> + Clone {
    move |text| {
        let text = tidy(text);
        let (amount, is_percent) =
            text.strip_suffix('%').map_or((&*text, false), |n| (n.trim(), true));
        let percent = match amount.parse::<f64>() {
            Ok(1.0) if !is_percent => {
                return Err("1 could mean 1% or 100%; write one of those".into());
            }
            Ok(fraction) if !is_percent && fraction < 1.0 => fraction * 100.0,
            parsed => parsed.unwrap_or(f64::NAN),
        };
        let hundredths = (percent * 100.0).round();
        (percent >= 0.0 && hundredths <= max.0.into())
            .then_some(Share(hundredths as u16))
            .ok_or_else(|| format!("give a share from 0% to {max}, such as 20% or 0.2"))
    }
}

/// The distances to try: at least two, rising.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sweep(pub Vec<u16>);

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let distance = |text: &str| number::<u16>(0..=MAX_DISTANCE.into())(text).ok();
        let part = |text: &str| {
            let (range, step) = text.split_once(':').unwrap_or((text, "1"));
            let ends =
                ["..=", "...", "..", "…", "-", "–"].iter().find_map(|to| range.split_once(to));
            let (first, last) = ends.unwrap_or((range, range));
            let (range, step) = (distance(first)?..=distance(last)?, distance(step)?);
            (step > 0 && !range.is_empty()).then(|| range.step_by(step.into()))
        };
        let text = tidy(text);
        let list = text.strip_prefix("distance").and_then(|rest| rest.trim().strip_prefix('='));
        let parts = list.and_then(|list| list.split(',').map(part).collect::<Option<Vec<_>>>());
        let distances: std::collections::BTreeSet<u16> =
            parts.into_iter().flatten().flatten().collect();
        (distances.len() > 1).then(|| Self(distances.into_iter().collect())).ok_or_else(|| {
            format!(
                "give two or more distances up to {MAX_DISTANCE}, as in distance=0..64, \
                 distance=0..64:8 (every eighth) or distance=1,2,4"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_may_group_their_thousands_but_not_hold_decimals() {
        let rows = number::<u64>(0..=50_000_000);
        for text in ["50000000", "50,000,000", " 50_000_000\r"] {
            assert_eq!(rows(text), Ok(50_000_000));
        }
        for text in ["1,5", "1.500", "-1", "50000001", ""] {
            assert!(rows(text).is_err(), "{text}");
        }
    }

    #[test]
    fn delays_need_a_unit() {
        for text in ["500us", "500 µs", "0.5MS", "0.0005s"] {
            assert_eq!(delay(text), Ok(Duration::from_micros(500)));
        }
        assert_eq!(delay("0"), Ok(Duration::ZERO));
        for text in ["500", "-1ms", "11s", "nan s"] {
            assert!(delay(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_read_and_shown_as_postgresql_spells_them() {
        for text in ["4MB", "4096", "4,096kB", " '4 mb'\r", "4194304B", "0.00390625GB"] {
            assert_eq!(work_mem(text), Ok(WorkMem(4096)), "{text}");
        }
        assert_eq!(work_mem("2TB").map(|max| max.to_string()).as_deref(), Ok("2TB"));
        for text in ["63kB", "4", "3TB", "-4MB", "4 bits", "nan", "1,5MB", ""] {
            assert!(work_mem(text).is_err(), "{text}");
        }
        assert_eq!(
            [64, 1536, 4096, 1 << 20].map(|n| WorkMem(n).to_string()),
            ["64kB", "1536kB", "4MB", "1GB"]
        );
        assert_eq!(["16", "128kB", "1MB"].map(io_combine_limit), [16, 16, 128].map(Ok));
        assert!(["0", "129", "2MB"].map(io_combine_limit).iter().all(Result::is_err));
    }

    #[test]
    fn shares_are_percentages_or_fractions_and_a_bare_one_is_neither() {
        for text in ["20%", " 20 %\r", "20", "0.2", ".20"] {
            assert_eq!(share(Share::WHOLE)(text), Ok(Share(2000)), "{text}");
        }
        assert_eq!(
            ["0", "0.5%", "100"].map(share(Share::WHOLE)),
            [0, 50, 10_000].map(Share).map(Ok)
        );
        assert!(share(Share::WHOLE)("1").unwrap_err().contains("1% or 100%"));
        for text in ["-1%", "101", "nan", "inf", "0,2", ""] {
            assert!(share(Share::WHOLE)(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sweeps_include_both_ends() {
        for text in
            ["distance=0..4:2", "Distance = 0 .. 4 : 2", "distance=4,0,2,2", "distance=0,2-4:2"]
        {
            assert_eq!(text.parse(), Ok(Sweep(vec![0, 2, 4])), "{text}");
        }
        for text in [
            "0..4",
            "rows=0..4",
            "distance=4..0",
            "distance=3",
            "distance=0..4:0",
            "distance=0..1025",
        ] {
            assert!(text.parse::<Sweep>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_moment_is_a_share_or_a_time_and_a_bare_number_is_neither() {
        assert_eq!(moment(" 40 %"), Ok(Moment::Share(Share(4000))));
        for text in ["1.5s", "1500 MS", "0.025min"] {
            assert_eq!(moment(text), Ok(Moment::Time(Duration::from_millis(1500))), "{text}");
        }
        for text in ["40", "0.4", "101%", "-1s", "inf s", "%", ""] {
            assert!(moment(text).is_err(), "{text}");
        }
    }

    #[test]
    fn block_ranges_rise() {
        assert_eq!(blocks("3 - 9"), Ok(BlockNumber(3)..=BlockNumber(9)));
        assert_eq!(blocks("3"), Ok(BlockNumber(3)..=BlockNumber(3)));
        for text in ["9-3", "3,100", "-3"] {
            assert!(blocks(text).is_err(), "{text}");
        }
    }
}
