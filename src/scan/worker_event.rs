//! The events of a parallel scan's workers.

use crate::heap::BlockNumber;

/// A worker's step. A change to shared state is emitted under its lock, so the order is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// This block is to be read next, which ends the worker's previous one. It came from the
    /// main iterator, or from the head of a stream's queue.
    Claim {
        block: BlockNumber,
    },
    /// The worker began to wait for a read of so many blocks, from the claimed one on.
    Read {
        blocks: u16,
    },
    /// The claimed block gave this many visible tuples.
    Found {
        visible: u16,
    },
    /// The claimed block is all-visible, so its rows are counted from the bitmap.
    Skip {
        rows: u16,
    },
    /// This block was handed out for prefetching: by the prefetch iterator, or to a stream.
    Pull {
        block: BlockNumber,
    },
    /// The advice call returned.
    Advised {
        block: BlockNumber,
        blocks: u16,
        fault: Option<Fault>,
    },
    /// Another worker holds this lock.
    Contend(Lock),
    /// The wait for a lock is over.
    Resume,
    /// No block is left.
    Exit,

    /// `prefetch_pages` fell by one.
    Decrement,
    /// `prefetch_pages` rose by one.
    Increment,
    /// `prefetch_target` rose to this.
    Target(i32),
    /// `prefetch_pages` was 0, so the prefetch iterator was moved past this block.
    CatchUp {
        block: BlockNumber,
    },
    /// A serial catch-up passed another block than the one claimed. A server would raise an error.
    OutOfSync,
    /// The pulled block has a buffer, in which its read has at least begun, so it was not advised.
    Resident {
        block: BlockNumber,
    },
    /// The pulled block was expected to be skipped, so it was not advised.
    Withheld {
        block: BlockNumber,
        is_needed: bool,
    },

    /// A stream queued these blocks, and unless they were a hit, has one more read in flight.
    Start {
        block: BlockNumber,
        blocks: u16,
        launch: Launch,
    },
    /// io_uring, or the I/O workers' queue, has taken the read of these blocks.
    Submitted {
        block: BlockNumber,
        blocks: u16,
    },
    /// A stream's oldest read is over.
    Arrived,
    /// A stream set its look-ahead distance, or kept it where it might have changed.
    Adjust {
        distance: u16,
        cause: Cause,
    },
    /// A stream's distance changed to this. Only the traces of release 1.0 have it.
    Distance(u16),
    /// The I/O workers' queue was full, or else its lock was busy, so the stream reads for itself.
    Fallback {
        is_full: bool,
    },
    /// A stream counted this all-visible block's rows from the bitmap, and did not queue it.
    PassOver {
        block: BlockNumber,
    },
    /// A sequential scan's worker added `size` to `phs_nallocated`, which stood at `first`.
    Chunk {
        first: u64,
        size: u32,
    },

    /// The worker has the claimed block in hand, and its rows are not counted.
    Opened,
    /// A probe found these values in `prefetch_pages` and `prefetch_target`.
    Counters {
        pages: i32,
        target: i32,
    },
    /// A read call began, other than one that a worker waits in for its claim.
    BeginRead,
    BeginAdvice,
    /// A read call returned. Our own scans say so only of one that had a `BeginRead`.
    Returned {
        block: BlockNumber,
        blocks: u16,
    },
}

impl Event {
    /// Whether the event shows prefetching going wrong, in a scan at this `eic`.
    pub fn is_fault(self, eic: u16) -> bool {
        match self {
            Self::Advised { fault, .. } => fault.is_some() || eic == 0,
            Self::Withheld { is_needed, .. } => is_needed,
            other => other == Self::OutOfSync,
        }
    }
}

/// What a stream does when it starts some blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// Nothing: the block is in the pool.
    Hit,
    /// Nothing until the consumer gets there.
    Deferred,
    Advice,
    /// It hands the read to io_uring or to the I/O workers.
    Async,
    /// It reads them at once, although reads are otherwise asynchronous.
    Immediate,
}

/// Why a stream has its distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A block had to be read.
    Miss,
    /// The worker had to wait for a read.
    Wait,
    /// A read was over before the worker needed it.
    NoWait,
    /// A read had no advice, so looking further than one whole read gains nothing.
    Unadvised,
    /// A block was in `shared_buffers`.
    Hit,
    /// A hit came while a read was in flight.
    HitDuringRead,
    /// A hit came too soon after a read.
    HitAfterRead,
    /// The process has pinned its share of `shared_buffers`.
    PinLimit,
    /// The stream has no ramp.
    Fixed,
    /// No block is left.
    End,
}

/// What was wrong with some advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its block had been claimed for reading.
    Late,
    /// Its block is skipped, and never read.
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// The spinlock.
    Counters,
    Iterator,
    /// A block that another worker is reading.
    Block,
}
