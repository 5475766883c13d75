//! What stands in for `linux/` on any other Unix, and under the `portable` feature. Each part
//! either does nothing that a figure depends on, or says what is lacking.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use memmap2::MmapMut;

use super::host::Facts;
use super::lacks;
use super::os::ThreadUsage;

pub const IS_PORTABLE: bool = true;

#[cfg(not(target_os = "macos"))]
pub fn facts() -> Facts {
    Facts::default()
}

#[cfg(target_os = "macos")]
pub fn facts() -> Facts {
    use std::ffi::CStr;

    // Zeros follow the value, which ends a text and widens a little-endian number.
    let sysctl = |name: &CStr| {
        let mut value = [0_u8; 256];
        let (out, mut room, nothing) = (value.as_mut_ptr().cast(), 255, std::ptr::null_mut());
        // SAFETY: the name ends with a zero, at most `room` bytes are written, and nothing is set.
        let status = unsafe { libc::sysctlbyname(name.as_ptr(), out, &mut room, nothing, 0) };
        (status == 0).then_some(value)
    };
    let text = |name| Some(CStr::from_bytes_until_nul(&sysctl(name)?).ok()?.to_str().ok()?.into());
    let number = |name| Some(u64::from_le_bytes(*sysctl(name)?.first_chunk()?)).filter(|&n| n > 0);
    Facts {
        cpu: text(c"machdep.cpu.brand_string"),
        os_release: text(c"kern.osproductversion"),
        // The plain names give an Apple CPU's efficiency cores.
        cache_sizes: [
            number(c"hw.perflevel0.l1dcachesize").or(number(c"hw.l1dcachesize")),
            number(c"hw.perflevel0.l2cachesize").or(number(c"hw.l2cachesize")),
            number(c"hw.l3cachesize"),
        ],
        cache_line: number(c"hw.cachelinesize"),
    }
}

pub fn setting(_: &Path) -> Option<String> {
    None
}

/// The scan still counts the call, but its time is withheld unless a delay stands in for the disk.
pub fn advise_will_need(_: &File, _offset: u64, _length: u64) -> io::Result<()> {
    Ok(())
}

pub fn reopen(_: &File) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn open_untouched(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn ask_for_huge_pages(_: &MmapMut, _: bool) {}

pub fn thread_usage() -> Option<ThreadUsage> {
    None
}

pub fn pin_this_thread(_: Option<usize>) -> Result<usize, String> {
    Err(lacks("pinning a thread"))
}

/// Only Linux keeps a priority for each thread.
pub fn lower_priority() {}

pub fn evict(_: &[&File], _tolerated: u64) -> Result<(), String> {
    Err(lacks("dropping a file from the OS cache"))
}

pub fn cached_bytes(_: &File) -> io::Result<u64> {
    Err(io::ErrorKind::Unsupported.into())
}

pub enum Ring {}

impl Ring {
    pub fn new(_depth: u32) -> Result<Self, String> {
        Err(format!("io_uring cannot be used: {}; use stream18", lacks("it")))
    }

    pub fn start(&mut self, _: Arc<File>, _offset: u64, _length: usize) -> io::Result<()> {
        match *self {}
    }

    pub fn finish(&mut self, _: &mut Vec<u8>) -> io::Result<()> {
        match *self {}
    }
}

pub mod counters {
    use crate::machine::counters::{EventCode, Reading};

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
