//! The parallel bitmap heap scan.
//!
//! Two iterators cross one bitmap. The *main* iterator hands out blocks to read. The *prefetch*
//! iterator runs ahead of it and hands out blocks to advise the kernel about.
//!
//! ```text
//!            main ▼          ▼ prefetch
//! blocks  3  7  8  12 15 21  22 30 31
//!         claimed  advised   untouched
//! ```
//!
//! No worker looks at the gap between the iterators. They go by a counter, `prefetch_pages`, and
//! top it up to `prefetch_target`. The real gap, the *lead*, is measured here beside the counter.

mod block;
mod counters;
mod event;
mod hot;
mod iterator;
mod prepass;
mod shared;
mod storage;
mod threads;
mod tidbitmap;
mod worker;

use std::time::Duration;

pub use event::Event;
pub use prepass::{Prepass, Selection};
pub use shared::{Report, SharedScan, Statistics};
pub use threads::run_on_threads;
pub use tidbitmap::TidBitmap;
pub use worker::{Flow, Worker};

/// PostgreSQL's own limit on `effective_io_concurrency`.
pub const MAX_EIC: u16 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Variant {
    /// PostgreSQL 16: the counter is adjusted between choosing a block and reading it
    Pg16,
}

impl Variant {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pg16 => "pg16",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub variant: Variant,
    /// Besides the leader.
    pub workers: usize,
    /// `effective_io_concurrency`: the most blocks to advise ahead.
    pub eic: u16,
    /// Stands in for slower storage; zero for none.
    pub read_delay: Duration,
}

impl Settings {
    pub fn participants(self) -> usize {
        self.workers + 1
    }

    /// Where the scan's times come from.
    pub fn provenance(self) -> &'static str {
        if self.read_delay.is_zero() { "measured" } else { "simulated" }
    }

    /// What the reads wait for.
    pub fn storage(self) -> String {
        if self.read_delay.is_zero() {
            "via the OS cache".into()
        } else {
            format!("{} read delay", crate::text::duration(self.read_delay))
        }
    }

    /// `prefetch_target` before the first block. It starts below 0 so that a scan which needs
    /// only its first row advises nothing.
    pub fn initial_target(self) -> i32 {
        if self.eic > 0 { -1 } else { 0 }
    }
}
