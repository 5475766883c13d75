//! Files, threads and clocks.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use super::system;
pub use super::system::{
    Ring, advise_will_need, cached_bytes, evict, lower_priority, open_untouched, pin_this_thread,
    reopen,
};

/// If not, [`advise_will_need`] does nothing.
pub const TAKES_ADVICE: bool = !super::IS_PORTABLE;

pub fn read_untouched(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_untouched(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How often a thread has left its CPU, and what it has had from a disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadUsage {
    /// To wait, as for a read or a lock.
    pub voluntary: u64,
    /// Because another thread was given the CPU.
    pub involuntary: u64,
    /// 0 on a kernel that does not count them.
    pub disk_bytes: u64,
}

impl ThreadUsage {
    pub fn of_this_thread() -> Option<Self> {
        system::thread_usage()
    }

    pub fn switches(self) -> u64 {
        self.voluntary + self.involuntary
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            voluntary: self.voluntary - earlier.voluntary,
            involuntary: self.involuntary - earlier.involuntary,
            disk_bytes: self.disk_bytes - earlier.disk_bytes,
        }
    }
}

/// CPU time that the calling thread has used.
pub fn thread_cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    Duration::try_from(time).unwrap_or_default()
}

/// Bytes that can still be written to the file system that holds `folder`.
pub fn free_disk_space(folder: &Path) -> Option<u64> {
    let stats = rustix::fs::statvfs(folder).ok()?;
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}
