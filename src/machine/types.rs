//! The values that `linux/` and `portable.rs` exchange with the modules built on them.

/// The facts about a host that each operating system reports in its own way.
#[derive(Default)]
pub struct SystemInfo {
    pub cpu: Option<String>,
    pub os_release: Option<String>,
    pub cache_sizes: [Option<u64>; 3],
    pub cache_line: Option<u64>,
}

/// A thread's context switches, and the bytes that it has read from a disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadUsage {
    /// Switches made in order to wait, as for a read or a lock.
    pub voluntary: u64,
    /// Switches made because another thread was given the CPU.
    pub involuntary: u64,
    /// 0 on a kernel that does not count disk reads.
    pub disk_bytes: u64,
}

/// The fields of a `perf_event_attr` that name an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventCode {
    pub kind: u32,
    pub config: u64,
}

/// A counter's value, with the nanoseconds for which it was enabled and actually running.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub count: u64,
    pub enabled: u64,
    pub running: u64,
}
