//! A lock on a server's program file, which keeps a page step and a traced run apart.
//!
//! Probes belong to that file, so the kernel may write them into a stepped backend's code too, while
//! the step reads that code and writes its own breakpoints there.

use std::fs::{File, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::machine::process::Process;
use crate::progress::Progress;

const MAX_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Dropping this closes the file, which releases the lock.
pub struct ProgramLock {
    _file: File,
}

impl ProgramLock {
    /// Exclusive, since a step is short.
    pub fn for_stepping(process: Process, progress: &Progress) -> Result<Self> {
        Self::take(process, File::try_lock, progress)
    }

    /// Shared, since runs may be long and do not disturb each other's probes.
    pub fn for_probing(process: Process, progress: &Progress) -> Result<Self> {
        Self::take(process, File::try_lock_shared, progress)
    }

    fn take(
        process: Process,
        try_lock: fn(&File) -> Result<(), TryLockError>,
        progress: &Progress,
    ) -> Result<Self> {
        let file = File::open(process.program()).context("cannot open the server's program")?;
        let began = Instant::now();
        // A file system that has no such locks is no reason to refuse a capture.
        while let Err(TryLockError::WouldBlock) = try_lock(&file) {
            progress.check()?;
            if began.elapsed() > MAX_WAIT {
                bail!(
                    "another capture has held this build's program for a minute, and a page cannot \
                     be stepped while a run is traced; try again when that one has ended"
                );
            }
            thread::sleep(POLL_INTERVAL);
        }
        Ok(Self { _file: file })
    }
}
