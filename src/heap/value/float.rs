//! Floats, ordered and printed as the server does.

use bigdecimal::BigDecimal;

/// An integer that sorts as `value` does. NaN equals itself, and is above everything else.
#[inline(always)]
pub fn float_key(value: f64) -> i64 {
    let size = if value.is_nan() { i64::MAX } else { value.abs().to_bits().cast_signed() };
    if value < 0.0 { -size } else { size }
}

pub(super) fn float8_text(value: f64) -> String {
    let size = value.abs();
    text(value, &format!("{size:e}"), [size.next_down(), size.next_up()], 15)
}

pub(super) fn float4_text(value: f32) -> String {
    let size = value.abs();
    text(value.into(), &format!("{size:e}"), [size.next_down(), size.next_up()].map(f64::from), 6)
}

/// Prints a float, with its exponent if that is below -4, or is `plain_below` or more.
fn text(value: f64, shortest: &str, neighbours: [f64; 2], plain_below: i32) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value.is_nan() {
        return "NaN".into();
    } else if value.is_infinite() {
        return format!("{sign}Infinity");
    }
    let digits = unambiguous(value.abs(), shortest, neighbours);
    let (mantissa, exponent) = digits.split_once('e').unwrap_or((&digits, "0"));
    match (exponent.parse::<i32>().unwrap_or(0), digits.parse::<BigDecimal>()) {
        (exponent, Ok(number)) if (-4..plain_below).contains(&exponent) => {
            format!("{sign}{}", number.to_plain_string())
        }
        (exponent, _) => format!("{sign}{mantissa}e{exponent:+03}"),
    }
}

/// The shortest digits that are strictly nearer to `size` than to its neighbours. Rust's `shortest`
/// may lie exactly halfway, which the server avoids: it prints 1e23 as 9.999999999999999e+22.
fn unambiguous(size: f64, shortest: &str, neighbours: [f64; 2]) -> String {
    let [Ok(exact), Ok(below), Ok(above)] =
        [size, neighbours[0], neighbours[1]].map(BigDecimal::try_from)
    else {
        return shortest.into();
    };
    let (low, high) = (below + &exact, above + &exact);
    let is_inside = |digits: &String| {
        digits.parse::<BigDecimal>().is_ok_and(|n| low < n.double() && n.double() < high)
    };
    let rounded = |decimals: usize| format!("{size:.decimals$e}");
    let min = shortest.find('e').unwrap_or(0).saturating_sub(2);
    let mut candidates =
        [rounded(min), shortest.into()].into_iter().chain((min + 1..17).map(rounded));
    candidates.find(is_inside).unwrap_or(shortest.into())
}
