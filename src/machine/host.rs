//! What this machine is, for labelling results.

use std::fs;

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Host {
    pub cpu: Option<String>,
    pub cores: Option<usize>,
    pub last_level_cache_bytes: Option<u64>,
    pub os: &'static str,
    pub arch: &'static str,
}

impl Host {
    pub fn describe() -> Self {
        Self {
            cpu: field("/proc/cpuinfo", "model name"),
            cores: std::thread::available_parallelism().ok().map(usize::from),
            last_level_cache_bytes: last_level_cache(),
            os: std::env::consts::OS,
            arch: std::env::consts::ARCH,
        }
    }
}

fn last_level_cache() -> Option<u64> {
    let caches = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?;
    caches
        .filter_map(|cache| kibibytes(&fs::read_to_string(cache.ok()?.path().join("size")).ok()?))
        .max()
}

/// Bytes that could be allocated now without swapping.
pub fn available_memory() -> Option<u64> {
    kibibytes(&field("/proc/meminfo", "MemAvailable")?)
}

/// The value on the first `name: value` line of a file.
fn field(path: &str, name: &str) -> Option<String> {
    fs::read_to_string(path).ok()?.lines().find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

/// The bytes in `32768K` or `24 kB`.
fn kibibytes(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    digits.parse::<u64>().ok()?.checked_mul(1024)
}
