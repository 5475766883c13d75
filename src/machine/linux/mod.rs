//! What only Linux offers. `portable.rs` has the same names.

pub mod counters;
pub mod numa;
mod page_cache;
mod uring;

use std::fs::{self, File};
use std::io;
use std::num::NonZeroU64;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use memmap2::{Advice, MmapMut};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

pub use self::page_cache::evict;
pub use self::uring::Ring;
use super::procfs::{CPU_INFO, field, kibibytes, setting};
use super::types::{SystemInfo, ThreadUsage};

pub const IS_PORTABLE: bool = false;

pub fn system_info() -> SystemInfo {
    let caches = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").into_iter().flatten().flatten();
    let caches = Vec::from_iter(caches.map(|cache| cache.path()));
    let of_cache = |level: &str, name: &str| {
        caches.iter().find_map(|cache| {
            let attribute = |name| setting(cache.join(name));
            (attribute("level")? == level && attribute("type")? != "Instruction")
                .then(|| attribute(name))?
        })
    };
    SystemInfo {
        cpu: field(CPU_INFO, "model name"),
        os_release: setting("/proc/sys/kernel/osrelease"),
        cache_sizes: ["1", "2", "3"].map(|level| kibibytes(&of_cache(level, "size")?)),
        cache_line: of_cache("1", "coherency_line_size").and_then(|size| size.parse().ok()),
    }
}

/// `posix_fadvise(WILLNEED)`: start reading this range into the OS cache.
pub fn advise_will_need(file: &File, offset: u64, length: u64) -> io::Result<()> {
    Ok(rustix::fs::fadvise(file, offset, NonZeroU64::new(length), rustix::fs::Advice::WillNeed)?)
}

/// Opens `file` again, even if it has no name, with a read-ahead state of its own.
pub fn reopen(file: &File) -> io::Result<File> {
    open_noatime(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref())
}

/// Opens a file for reading without changing its access time, which only its owner may request.
pub fn open_noatime(path: &Path) -> io::Result<File> {
    let untouched = File::options().read(true).custom_flags(libc::O_NOATIME).open(path);
    untouched.or_else(|_| File::open(path))
}

pub fn advise_huge_pages(area: &MmapMut, is_wanted: bool) {
    // This fails only on kernels built without huge pages.
    let _ = area.advise(if is_wanted { Advice::HugePage } else { Advice::NoHugePage });
}

pub fn thread_usage() -> Option<ThreadUsage> {
    let mut usage = std::mem::MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the call is given room for a whole `rusage`, all of whose fields are integers.
    let usage = unsafe {
        (libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) == 0).then(|| usage.assume_init())
    }?;
    Some(ThreadUsage {
        voluntary: usage.ru_nvcsw as u64,
        involuntary: usage.ru_nivcsw as u64,
        disk_bytes: usage.ru_inblock as u64 * 512,
    })
}

/// Keeps the calling thread on `cpu`, or else on the CPU that it is on now. Returns that CPU.
pub fn pin_this_thread(cpu: Option<usize>) -> Result<usize, String> {
    let cpu = cpu.unwrap_or_else(sched_getcpu);
    let mut only = CpuSet::new();
    if cpu < CpuSet::MAX_CPU {
        only.set(cpu);
    }
    sched_setaffinity(None, &only).map(|()| cpu).map_err(|_| {
        format!("cannot run on CPU {cpu}; `taskset -cp $$` lists those that you may use")
    })
}

/// Lowers the priority of the calling thread, and of the threads that it starts.
pub fn lower_priority() {
    let _ = rustix::process::nice(10);
}
