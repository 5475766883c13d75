//! Files, threads and clocks.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use super::system;
pub use super::system::{
    Ring, advise_will_need, evict, lower_priority, open_noatime, pin_this_thread, reopen,
};
pub use super::types::ThreadUsage;

/// Whether this system takes advice. If not, [`advise_will_need`] does nothing.
pub const TAKES_ADVICE: bool = !super::IS_PORTABLE;

pub fn read_noatime(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_noatime(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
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
