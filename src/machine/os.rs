//! System calls that only some systems have.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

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

/// The same file, even if it has no name, with a read-ahead state of its own.
pub fn reopen(file: &File) -> io::Result<File> {
    use std::os::fd::AsRawFd;
    open_untouched(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref())
}

/// Opens a file for reading so that not even its access time changes, which only its owner may ask.
pub fn open_untouched(path: &Path) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::fs::OpenOptionsExt;
        if let Ok(file) = File::options().read(true).custom_flags(libc::O_NOATIME).open(path) {
            return Ok(file);
        }
    }
    File::open(path)
}

pub fn read_untouched(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_untouched(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How often a thread has left its CPU, and what it has had from a disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadUsage {
    /// To wait, as for a read or a lock.
    pub voluntary: u64,
    /// Because another thread was given the CPU.
    pub involuntary: u64,
    /// 0 on a kernel that does not count them.
    pub disk_bytes: u64,
}

impl ThreadUsage {
    #[cfg(target_os = "linux")]
    pub fn of_this_thread() -> Option<Self> {
        let mut usage = std::mem::MaybeUninit::<libc::rusage>::uninit();
        // SAFETY: the call is given room for a whole `rusage`, and fills it if it returns 0.
        let usage = unsafe {
            (libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) == 0)
                .then(|| usage.assume_init())
        }?;
        Some(Self {
            voluntary: usage.ru_nvcsw as u64,
            involuntary: usage.ru_nivcsw as u64,
            disk_bytes: usage.ru_inblock as u64 * 512,
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn of_this_thread() -> Option<Self> {
        None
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

/// Keeps the calling thread on `cpu`, or else on the CPU that it is on now. Returns that CPU.
#[cfg(target_os = "linux")]
pub fn pin_this_thread(cpu: Option<usize>) -> io::Result<usize> {
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
    let cpu = cpu.unwrap_or_else(sched_getcpu);
    if cpu >= CpuSet::MAX_CPU {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut only = CpuSet::new();
    only.set(cpu);
    sched_setaffinity(None, &only)?;
    Ok(cpu)
}

#[cfg(not(target_os = "linux"))]
pub fn pin_this_thread(_: Option<usize>) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Makes the calling thread, and those that it starts, give way to others. Only Linux keeps a
/// priority for each thread.
pub fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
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
