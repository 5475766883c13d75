//! Reads through io_uring, which are collected in the order that they were started.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use io_uring::{IoUring, opcode, types};

use crate::machine::procfs::setting;

struct Read {
    file: Arc<File>,
    offset: u64,
    /// The kernel owns this buffer until there is a result.
    buffer: Vec<u8>,
    result: Option<i32>,
}

pub struct Ring {
    ring: IoUring,
    reads: VecDeque<Read>,
    /// The `user_data` of the oldest of `reads`, by which the kernel identifies it.
    oldest: u64,
    spare_buffers: Vec<Vec<u8>>,
}

impl Ring {
    /// A ring for up to `depth` reads at a time. An error names its cause and a remedy.
    pub fn new(depth: u32) -> Result<Self, String> {
        let ring = IoUring::new(depth.next_power_of_two()).map_err(|error| {
            refusal(&error, setting("/proc/sys/kernel/io_uring_disabled").as_deref())
        })?;
        Ok(Self { ring, reads: VecDeque::new(), oldest: 0, spare_buffers: Vec::new() })
    }

    pub fn start(&mut self, file: Arc<File>, offset: u64, length: usize) -> io::Result<()> {
        let mut buffer = self.spare_buffers.pop().unwrap_or_default();
        buffer.resize(length, 0);
        let request =
            opcode::Read::new(types::Fd(file.as_raw_fd()), buffer.as_mut_ptr(), length as u32)
                .offset(offset)
                .build()
                .user_data(self.oldest + self.reads.len() as u64);
        // SAFETY: `reads` keeps the file open, and the buffer alive and untouched, until the
        // result has come. `drop` waits for that too.
        unsafe { self.ring.submission().push(&request) }.map_err(io::Error::other)?;
        self.reads.push_back(Read { file, offset, buffer, result: None });
        self.enter(0)
    }

    /// Waits for the oldest read, and swaps its bytes into `buffer`.
    pub fn finish(&mut self, buffer: &mut Vec<u8>) -> io::Result<()> {
        let (mut read, result) = self.wait()?.ok_or(io::ErrorKind::NotFound)?;
        let done = usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result))?;
        // A read may come back short.
        read.file.read_exact_at(&mut read.buffer[done..], read.offset + done as u64)?;
        self.spare_buffers.push(std::mem::replace(buffer, read.buffer));
        Ok(())
    }

    /// Whether [`Self::finish`] would not have to wait.
    pub fn is_ready(&mut self) -> bool {
        self.take_results();
        self.reads.front().is_none_or(|read| read.result.is_some())
    }

    fn take_results(&mut self) {
        for done in self.ring.completion() {
            self.reads[(done.user_data() - self.oldest) as usize].result = Some(done.result());
        }
    }

    fn wait(&mut self) -> io::Result<Option<(Read, i32)>> {
        loop {
            self.take_results();
            match self.reads.front().map(|read| read.result) {
                None => return Ok(None),
                Some(None) => self.enter(1)?,
                Some(Some(result)) => {
                    self.oldest += 1;
                    return Ok(self.reads.pop_front().map(|read| (read, result)));
                }
            }
        }
    }

    fn enter(&self, results: usize) -> io::Result<()> {
        loop {
            match self.ring.submit_and_wait(results) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                other => return other.map(drop),
            }
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        while let Ok(Some(_)) = self.wait() {}
        // After an error the kernel may still write to the remaining buffers, so they are leaked.
        self.reads.drain(..).for_each(std::mem::forget);
    }
}

/// Explains why no ring could be set up. `disabled` is the setting `kernel.io_uring_disabled`.
fn refusal(error: &io::Error, disabled: Option<&str>) -> String {
    let cause = match (error.raw_os_error(), disabled) {
        (Some(libc::EPERM), Some(level @ ("1" | "2"))) => {
            format!("kernel.io_uring_disabled is {level}; set it to 0")
        }
        (Some(libc::EPERM | libc::EACCES), _) | (Some(libc::ENOSYS), Some(_)) => {
            "a security policy forbids it, as in most containers; allow io_uring_setup".into()
        }
        (Some(libc::ENOSYS), None) => "this kernel lacks it; upgrade the kernel".into(),
        (Some(libc::ENOMEM), _) => "too little memory may be locked; raise ulimit -l".into(),
        _ => format!("{error}; try fewer workers"),
    };
    format!("io_uring cannot be used: {cause}, or use stream18 with --io-method worker or sync")
}

#[test]
fn a_refusal_names_who_refused() {
    let said = |code, disabled| refusal(&io::Error::from_raw_os_error(code), disabled);
    assert!(said(libc::EPERM, Some("2")).contains("io_uring_disabled is 2"));
    assert!(said(libc::EPERM, Some("0")).contains("containers"));
    assert!(said(libc::ENOSYS, Some("0")).contains("containers"));
    assert!(said(libc::ENOSYS, None).contains("kernel lacks it"));
}
