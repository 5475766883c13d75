//! System calls that only some systems have.

use std::fs::File;
use std::io;
use std::time::Duration;

/// `posix_fadvise(WILLNEED)`: start reading this range into the OS cache.
#[cfg(target_os = "linux")]
pub fn advise_will_need(file: &File, offset: u64, length: u64) -> io::Result<()> {
    let length = std::num::NonZeroU64::new(length);
    Ok(rustix::fs::fadvise(file, offset, length, rustix::fs::Advice::WillNeed)?)
}

#[cfg(not(target_os = "linux"))]
pub fn advise_will_need(_: &File, _: u64, _: u64) -> io::Result<()> {
    Err(io::Error::other("this system has no posix_fadvise; use --eic 0"))
}

/// Keeps the calling thread on the CPU that it is on now. Returns whether that worked.
pub fn pin_this_thread() -> bool {
    #[cfg(target_os = "linux")]
    {
        let cpu = rustix::thread::sched_getcpu();
        let mut only = rustix::thread::CpuSet::new();
        only.set(cpu);
        rustix::thread::sched_setaffinity(None, &only).is_ok()
    }
    #[cfg(not(target_os = "linux"))]
    false
}

/// CPU time that the calling thread has used.
pub fn thread_cpu_time() -> Duration {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
    Duration::try_from(time).unwrap_or_default()
}

/// Bytes that can still be written to the file system that holds `folder`.
pub fn free_disk_space(folder: &std::path::Path) -> Option<u64> {
    let stats = rustix::fs::statvfs(folder).ok()?;
    Some(stats.f_bavail.saturating_mul(stats.f_frsize))
}
