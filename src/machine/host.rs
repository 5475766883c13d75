//! This machine's description, as its kernel reports it. Anything unreported is `None`.

use std::path::Path;
use std::sync::LazyLock;

use serde::Serialize;

pub use super::procfs::setting;
use super::procfs::{Processor, field, kibibytes};
use super::system;
use super::types::SystemInfo;

static SYSTEM_INFO: LazyLock<SystemInfo> = LazyLock::new(system::system_info);

/// The description of this machine with which results are labelled.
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
    /// Call this before pinning: a pinned thread sees one core.
    pub fn describe() -> Self {
        Self {
            cpu: SYSTEM_INFO.cpu.clone(),
            cores: cores(),
            last_level_cache_bytes: cache_sizes().into_iter().flatten().max(),
            os: std::env::consts::OS,
            os_release: SYSTEM_INFO.os_release.clone(),
            arch: std::env::consts::ARCH,
            is_virtual: Processor::describe().is_virtual,
        }
    }

    /// The CPU's name, or else its architecture's.
    pub fn cpu_name(&self) -> String {
        crate::text::printable(self.cpu.as_deref().unwrap_or(self.arch))
    }

    /// A summary, as in `AMD EPYC, 2 virtual cores, 32 MiB last-level cache, linux 6.1.0`.
    pub fn text(&self) -> String {
        use crate::text::{counted, printable, size};
        let core = if self.is_virtual { "virtual core" } else { "core" };
        let parts = [
            Some(self.cpu_name()),
            self.cores.map(|cores| counted(cores as u64, core)),
            self.last_level_cache_bytes.map(|bytes| format!("{} last-level cache", size(bytes))),
            self.os_release.as_ref().map(|release| format!("{} {}", self.os, printable(release))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// The number of cores that the calling thread may use.
pub fn cores() -> Option<usize> {
    std::thread::available_parallelism().ok().map(usize::from)
}

/// The bytes of data that the L1, L2 and L3 caches hold.
pub fn cache_sizes() -> [Option<u64>; 3] {
    SYSTEM_INFO.cache_sizes
}

/// The size of a cache line, in bytes.
pub fn cache_line() -> Option<u64> {
    SYSTEM_INFO.cache_line
}

/// Bytes that could be allocated now without swapping, or passing a container's limit.
pub fn available_memory() -> Option<u64> {
    let groups = setting("/proc/self/cgroup").unwrap_or_default();
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let limit = |group: &Path| available_in_cgroup(&Path::new("/sys/fs/cgroup").join(group));
    let system = field("/proc/meminfo", "MemAvailable").and_then(|text| kibibytes(&text));
    Path::new(own).ancestors().filter_map(limit).chain(system).min()
}

/// A cgroup's memory limit less its use, not counting cached files, which the kernel can drop.
pub fn available_in_cgroup(folder: &Path) -> Option<u64> {
    let bytes = |name| setting(folder.join(name))?.parse::<u64>().ok();
    let statistics = setting(folder.join("memory.stat")).unwrap_or_default();
    let cached = statistics.lines().filter_map(|line| match line.split_once(' ')? {
        ("active_file" | "inactive_file", bytes) => bytes.parse::<u64>().ok(),
        _ => None,
    });
    let used =
        bytes("memory.current").unwrap_or(0).saturating_sub(cached.fold(0, u64::saturating_add));
    Some(bytes("memory.max")?.saturating_sub(used))
}

/// CPU time in seconds since boot, summed over all CPUs.
#[derive(Clone, Copy, Debug)]
pub struct CpuUse {
    pub busy: f64,
    /// The time that the hypervisor gave to another machine.
    pub stolen: f64,
}

impl CpuUse {
    pub fn now() -> Option<Self> {
        /// `USER_HZ`, which Linux fixes for `/proc/stat`.
        const TICKS_PER_SECOND: f64 = 100.0;
        let text = setting("/proc/stat")?;
        let ticks: Vec<f64> = text.lines().next()?.split(' ').flat_map(str::parse).collect();
        let [user, nice, system, _idle, _io_wait, irq, soft_irq, stolen, ..] = ticks[..] else {
            return None;
        };
        let busy = (user + nice + system + irq + soft_irq) / TICKS_PER_SECOND;
        Some(Self { busy, stolen: stolen / TICKS_PER_SECOND })
    }
}
