//! Reading Linux's `/proc` and `/sys`. On any other system, every value is `None`.

use std::path::Path;

pub const CPU_INFO: &str = "/proc/cpuinfo";

/// The facts about a processor that decide which counters it has.
pub struct Processor {
    pub vendor: Option<String>,
    pub family: Option<u32>,
    pub is_virtual: bool,
}

impl Processor {
    pub fn describe() -> Self {
        let flags = field(CPU_INFO, "flags").unwrap_or_default();
        Self {
            vendor: field(CPU_INFO, "vendor_id"),
            family: field(CPU_INFO, "cpu family").and_then(|family| family.parse().ok()),
            is_virtual: flags.split(' ').any(|flag| flag == "hypervisor"),
        }
    }
}

/// The trimmed text of a file in `/proc` or `/sys`.
pub fn setting(path: impl AsRef<Path>) -> Option<String> {
    let text = (!super::IS_PORTABLE).then(|| std::fs::read_to_string(path))?;
    Some(text.ok()?.trim().to_owned())
}

/// The value on the first `name: value` line of a file.
pub fn field(path: &str, name: &str) -> Option<String> {
    setting(path)?.lines().find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

/// Parses a size such as `32768K` or `24 kB` into bytes.
pub fn kibibytes(text: &str) -> Option<u64> {
    let digits = text.trim_matches(|c: char| !c.is_ascii_digit());
    digits.parse::<u64>().ok()?.checked_mul(1024)
}
