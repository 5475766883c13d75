//! What this machine is, as its kernel tells. Whatever that does not say is `None`.

use std::path::Path;
use std::sync::LazyLock;

use serde::Serialize;

use super::system;

pub(super) const CPU_INFO: &str = "/proc/cpuinfo";

/// Those that each system is asked for in its own way.
#[derive(Default)]
pub(super) struct Facts {
    pub cpu: Option<String>,
    pub os_release: Option<String>,
    pub cache_sizes: [Option<u64>; 3],
    pub cache_line: Option<u64>,
}

static FACTS: LazyLock<Facts> = LazyLock::new(system::facts);

/// For labelling results.
#[derive(Clone, Debug, Serialize)]
pub struct Host {
    pub cpu: Option<String>,
    pub cores: Option<usize>,
    pub last_level_cache_bytes: Option<u64>,
    pub os: &'static str,
    pub os_release: Option<String>,
    pub arch: &'static str,
    pub is_virtual: bool,
}

impl Host {
    /// Call it before pinning: a pinned thread sees one core.
    pub fn describe() -> Self {
        Self {
            cpu: FACTS.cpu.clone(),
            cores: cores(),
            last_level_cache_bytes: cache_sizes().into_iter().flatten().max(),
            os: std::env::consts::OS,
            os_release: FACTS.os_release.clone(),
            arch: std::env::consts::ARCH,
            is_virtual: Processor::describe().is_virtual,
        }
    }

    /// As in `AMD EPYC, 2 virtual cores, 32 MiB last-level cache, linux 6.1.0`.
    pub fn text(&self) -> String {
        use crate::text::{counted, printable, size};
        let core = if self.is_virtual { "virtual core" } else { "core" };
        let parts = [
            Some(printable(self.cpu.as_deref().unwrap_or(self.arch))),
            self.cores.map(|cores| counted(cores as u64, core)),
            self.last_level_cache_bytes.map(|bytes| format!("{} last-level cache", size(bytes))),
            self.os_release.as_ref().map(|release| format!("{} {}", self.os, printable(release))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// Those that the calling thread may use.
pub fn cores() -> Option<usize> {
    std::thread::available_parallelism().ok().map(usize::from)
}

/// What decides which counters there are.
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

/// The bytes of data that the L1, L2 and L3 caches hold.
pub fn cache_sizes() -> [Option<u64>; 3] {
    FACTS.cache_sizes
}

/// In bytes.
pub fn cache_line() -> Option<u64> {
    FACTS.cache_line
}

/// Bytes that could be allocated now without swapping, or passing a container's limit.
pub fn available_memory() -> Option<u64> {
    let groups = setting("/proc/self/cgroup").unwrap_or_default();
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let limit = |group: &Path| room_in_cgroup(&Path::new("/sys/fs/cgroup").join(group));
    let system = field("/proc/meminfo", "MemAvailable").and_then(|text| kibibytes(&text));
    Path::new(own).ancestors().filter_map(limit).chain(system).min()
}

/// Its limit less what it uses, but for cached files, which the kernel drops to make room.
pub fn room_in_cgroup(folder: &Path) -> Option<u64> {
    let bytes = |name| setting(folder.join(name))?.parse::<u64>().ok();
    let statistics = setting(folder.join("memory.stat")).unwrap_or_default();
    let cached = statistics.lines().filter_map(|line| match line.split_once(' ')? {
        ("active_file" | "inactive_file", bytes) => bytes.parse::<u64>().ok(),
        _ => None,
    });
    let used = bytes("memory.current").unwrap_or(0).saturating_sub(cached.sum());
    Some(bytes("memory.max")?.saturating_sub(used))
}

/// Seconds since boot, summed over all CPUs.
#[derive(Clone, Copy, Debug)]
pub struct CpuUse {
    pub busy: f64,
    /// Given by the hypervisor to another machine.
    pub stolen: f64,
}

impl CpuUse {
    pub fn now() -> Option<Self> {
        /// `USER_HZ`, which Linux fixes for this file.
        const TICKS_A_SECOND: f64 = 100.0;
        let text = setting("/proc/stat")?;
        let ticks: Vec<f64> = text.lines().next()?.split(' ').flat_map(str::parse).collect();
        let [user, nice, system, _idle, _io_wait, irq, soft_irq, stolen, ..] = ticks[..] else {
            return None;
        };
        let busy = (user + nice + system + irq + soft_irq) / TICKS_A_SECOND;
        Some(Self { busy, stolen: stolen / TICKS_A_SECOND })
    }
}

/// The text of one of Linux's own files, without the space around it.
pub fn setting(path: impl AsRef<Path>) -> Option<String> {
    system::setting(path.as_ref())
}

/// The value on the first `name: value` line of a file.
pub(super) fn field(path: &str, name: &str) -> Option<String> {
    setting(path)?.lines().find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

/// The bytes in `32768K` or `24 kB`.
pub(super) fn kibibytes(text: &str) -> Option<u64> {
    let digits = text.trim_matches(|c: char| !c.is_ascii_digit());
    digits.parse::<u64>().ok()?.checked_mul(1024)
}
