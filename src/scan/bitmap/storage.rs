//! Reads and advice, which are real system calls, under two models: a buffer pool that starts
//! empty and never evicts, and an optional delay that stands in for slower storage.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use anyhow::Result;

use super::TidBitmap;
use crate::scan::Clock;
use crate::source::RelationReader;

pub(super) struct Storage<'a> {
    reader: RelationReader<'a>,
    bitmap: &'a TidBitmap,
    /// The modelled `shared_buffers`, by entry. A finished read adds a block; advice does not.
    resident: Vec<AtomicBool>,
    delay: Duration,
    /// When each entry was first advised or requested. Empty without a delay.
    first_asked: Vec<OnceLock<Duration>>,
    pub clock: &'a dyn Clock,
}

impl<'a> Storage<'a> {
    pub fn new(
        reader: RelationReader<'a>,
        bitmap: &'a TidBitmap,
        delay: Duration,
        clock: &'a dyn Clock,
    ) -> Self {
        let entries = bitmap.entries() as usize;
        let resident = std::iter::repeat_with(AtomicBool::default).take(entries).collect();
        let first_asked = vec![OnceLock::new(); if delay.is_zero() { 0 } else { entries }];
        Self { reader, bitmap, resident, delay, first_asked, clock }
    }

    pub fn is_resident(&self, entry: u32) -> bool {
        self.resident[entry as usize].load(SeqCst)
    }

    /// Starts the entry's delay if nothing has yet, and returns when it ends.
    pub fn ask_for(&self, entry: u32) -> Option<Duration> {
        Some(*self.first_asked.get(entry as usize)?.get_or_init(|| self.clock.now()) + self.delay)
    }

    pub fn advise(&self, entry: u32) -> Result<()> {
        self.ask_for(entry);
        self.reader.advise(self.bitmap.page(entry))
    }

    pub fn read(&self, entry: u32, page: &mut [u8]) -> Result<()> {
        self.reader.read(self.bitmap.page(entry), page)?;
        self.resident[entry as usize].store(true, SeqCst);
        Ok(())
    }
}
