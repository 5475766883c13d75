//! The replacement for `linux/` on any other Unix, and under the `portable` feature. Each item
//! either does nothing that a measurement depends on, or reports what is lacking.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use memmap2::MmapMut;

use super::lacks;
use super::types::{SystemInfo, ThreadUsage};

pub const IS_PORTABLE: bool = true;

#[cfg(not(target_os = "macos"))]
pub fn system_info() -> SystemInfo {
    SystemInfo::default()
}

#[cfg(target_os = "macos")]
pub fn system_info() -> SystemInfo {
    use std::ffi::CStr;

    // Zeros follow the value, which terminate a string and widen a little-endian number.
    let sysctl = |name: &CStr| {
        let mut value = [0_u8; 256];
        let (out, mut size, nothing) = (value.as_mut_ptr().cast(), 255, std::ptr::null_mut());
        // SAFETY: the name ends with a zero, at most `size` bytes are written, and nothing is set.
        let status = unsafe { libc::sysctlbyname(name.as_ptr(), out, &mut size, nothing, 0) };
        (status == 0).then_some(value)
    };
    let text = |name| Some(CStr::from_bytes_until_nul(&sysctl(name)?).ok()?.to_str().ok()?.into());
    let number = |name| Some(u64::from_le_bytes(*sysctl(name)?.first_chunk()?)).filter(|&n| n > 0);
    SystemInfo {
        cpu: text(c"machdep.cpu.brand_string"),
        os_release: text(c"kern.osproductversion"),
        // On an Apple CPU, the names without `perflevel0` describe the efficiency cores.
        cache_sizes: [
            number(c"hw.perflevel0.l1dcachesize").or(number(c"hw.l1dcachesize")),
            number(c"hw.perflevel0.l2cachesize").or(number(c"hw.l2cachesize")),
            number(c"hw.l3cachesize"),
        ],
        cache_line: number(c"hw.cachelinesize"),
    }
}

/// The scan still counts this call, but withholds its time unless a delay simulates the disk.
pub fn advise_will_need(_: &File, _offset: u64, _length: u64) -> io::Result<()> {
    Ok(())
}

pub fn reopen(_: &File) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn open_noatime(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn advise_huge_pages(_: &MmapMut, _: bool) {}

pub fn thread_usage() -> Option<ThreadUsage> {
    None
}

pub fn pin_this_thread(_: Option<usize>) -> Result<usize, String> {
    Err(lacks("pinning a thread"))
}

/// Does nothing, since only Linux keeps a priority for each thread.
pub fn lower_priority() {}

pub fn evict(_: &[&File], _tolerated: u64) -> Result<(), String> {
    Err(lacks("dropping a file from the OS cache"))
}

pub enum Ring {}

impl Ring {
    pub fn new(_depth: u32) -> Result<Self, String> {
        Err(format!(
            "io_uring cannot be used: {}; use stream18 with --io-method worker or sync",
            lacks("it")
        ))
    }

    pub fn start(&mut self, _: Arc<File>, _offset: u64, _length: usize) -> io::Result<()> {
        match *self {}
    }

    pub fn is_ready(&mut self) -> bool {
        match *self {}
    }

    pub fn finish(&mut self, _: &mut Vec<u8>) -> io::Result<()> {
        match *self {}
    }
}

pub mod counters {
    use crate::machine::types::{EventCode, Reading};

    pub enum Counter {}

    pub fn open(_: EventCode) -> Result<Counter, String> {
        Err(super::lacks("a counter"))
    }

    pub fn read(counter: &mut Counter) -> Option<Reading> {
        match *counter {}
    }
}

pub mod numa {
    use std::io;

    pub fn bind(_: &mut [u8], _interleave: bool, _nodes: &[u32]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn nodes_of(_: &[&u8]) -> io::Result<Vec<i32>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
