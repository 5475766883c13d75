//! One text as the value of each kind of option. A value that is accepted must be within its
//! limits, and mean the same when it is written out again.

use std::time::Duration;

use pgscanviz::internals::heap::churn::Share;
use pgscanviz::internals::option_values::{self as values, Sweep};
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::Settings;
use pgscanviz::internals::scan::seq::MAX_DISTANCE;

pub const SEEDS: [&str; 14] = [
    "50,000_000",
    "3–9",
    "500 µs",
    "1.5ms",
    "100×30",
    "2x",
    "10 min",
    "'1.5 GiB'",
    "128kB",
    "every:2",
    "33.3 %",
    "0.2",
    "distance = 0..=64:8, 1-3, 5…7",
    "Windows-1251",
];

pub fn check(text: &str) {
    let (hits, share) = (values::hits(text).ok(), values::share(Share::WHOLE));
    let io_combine_limit = values::io_combine_limit(text).unwrap_or(1);
    assert!(Settings { hits, io_combine_limit, ..Settings::default() }.is_within_limits());
    if let Ok(size) = values::work_mem(text) {
        assert!((WorkMem::MIN.0..=WorkMem::MAX.0).contains(&size.0));
        assert_eq!(values::work_mem(&size.to_string()), Ok(size));
    }
    if let Ok(given) = share(text) {
        assert_eq!(share(&given.to_string()), Ok(given));
    }
    if let Ok(range) = values::blocks(text) {
        assert_eq!(values::blocks(&format!("{}-{}", range.start().0, range.end().0)), Ok(range));
    }
    if let Ok(Sweep(distances)) = text.parse() {
        assert!(distances.is_sorted_by(|a, b| a < b && *b <= MAX_DISTANCE));
    }
    if let Ok(size) = values::screen_size(text) {
        assert_eq!(values::screen_size(&size.to_string()), Ok(size));
    }
    if let Ok(encoding) = values::encoding(text) {
        assert_eq!(values::encoding(encoding.name).map(|it| it.name), Ok(encoding.name));
    }
    assert!(values::delay(text).unwrap_or_default() <= Duration::from_secs(10));
    assert_ne!(values::length(text), Ok(Duration::ZERO));
    assert!(values::speed(text).unwrap_or(1.0).is_normal());
    let _ = values::index_names(text);
}
