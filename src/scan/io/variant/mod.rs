//! The variants: four orders of the two iterators' steps, the draft stream with its fix, and a file
//! for each read stream's rules.

mod pg17;
mod pg18;
mod pg19;
mod rules;

use std::fmt;

use clap::builder::PossibleValue;

use self::Stage::{CatchUp, CatchUpAtZero, Claim, Decrement, Read};
pub(super) use self::rules::{FinishedRead, NewRead, Rules, StreamState};

/// Every variant. One that is listed here appears in each command, screen and equivalence test.
pub static VARIANTS: &[Variant] = &[
    Variant::PG16,
    Variant::LATE_DECREMENT,
    Variant::EARLY_ADJUST,
    Variant::EARLY_DECREMENT,
    Variant::STREAM_DRAFT,
    Variant::STREAM_SKIP_LAST,
    pg17::VARIANT,
    pg18::VARIANT,
    Variant::STREAM_URING,
    pg19::VARIANT,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum IoMethod {
    /// The scan makes its own reads, and prefetches with posix_fadvise
    Sync,
    /// I/O workers make the reads, which they take from one queue
    #[value(alias = "workers")]
    Worker,
    /// The scan hands its reads to the kernel through io_uring
    #[value(name = "io_uring", aliases = ["io-uring", "uring"])]
    IoUring,
}

impl IoMethod {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// `Decrement` and `CatchUp` are the two halves of `BitmapAdjustPrefetchIterator`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Claim,
    Decrement,
    /// Moves the prefetch iterator on if there was nothing to decrement.
    CatchUp,
    /// Moves it on if the counter is 0 now, whether or not it was decremented.
    CatchUpAtZero,
    Read,
}

#[derive(Clone, Copy)]
pub(super) enum Mechanism {
    TwoIterators { serial: [Stage; 4], parallel: [Stage; 4] },
    Draft { advises_next_read: bool },
    Stream(fn() -> Box<dyn Rules>),
}

#[derive(Clone, Copy)]
pub struct Variant {
    name: &'static str,
    summary: &'static str,
    pub(super) mechanism: Mechanism,
    /// The PostgreSQL whose buffer manager and I/O workers it runs on.
    pub(super) major: u32,
    /// The `io_method` that its name stands for.
    io_method: Option<IoMethod>,
    /// Whether no original code was at hand, so that this is our reading of a description.
    is_reconstruction: bool,
}

const PATCH_0010: [Stage; 4] = [Claim, Read, Decrement, CatchUp];

impl Variant {
    pub const PG16: Self = Self::iterators(
        "pg16",
        "PostgreSQL 16, and 17's bitmap scan. prefetch_pages is decremented before a block is read",
        [[Claim, Decrement, CatchUp, Read]; 2],
    );
    pub const LATE_DECREMENT: Self = Self::iterators(
        "late-decrement",
        "Plageman's patch 0010. prefetch_pages is decremented after the block is read",
        [PATCH_0010; 2],
    );
    pub const EARLY_ADJUST: Self = Self::iterators(
        "early-adjust",
        "Plageman's first fix. All prefetch state is adjusted before the next block is chosen",
        [[Decrement, CatchUp, Claim, Read]; 2],
    );
    pub const EARLY_DECREMENT: Self = Self::iterators(
        "early-decrement",
        "Plageman's final fix. Only a parallel scan's decrement comes before the block is chosen",
        [PATCH_0010, [Decrement, Claim, Read, CatchUpAtZero]],
    );
    pub const STREAM_DRAFT: Self = Self::new(
        "stream-draft",
        "The draft read stream of February 2024. It never ramps up, and prefetches even at eic 0",
        Mechanism::Draft { advises_next_read: true },
    );
    pub const STREAM_SKIP_LAST: Self = Self {
        is_reconstruction: true,
        ..Self::new(
            "stream-skip-last",
            "The fix for stream-draft. The read that comes next is not prefetched (a reconstruction)",
            Mechanism::Draft { advises_next_read: false },
        )
    };
    pub const STREAM17: Self = pg17::VARIANT;
    pub const STREAM18: Self = pg18::VARIANT;
    pub const STREAM_URING: Self = Self {
        name: "stream-uring",
        summary: "The same as stream18 with --io-method io_uring",
        io_method: Some(IoMethod::IoUring),
        ..pg18::VARIANT
    };
    pub const STREAM19: Self = pg19::VARIANT;

    const fn new(name: &'static str, summary: &'static str, mechanism: Mechanism) -> Self {
        Self { name, summary, mechanism, major: 16, io_method: None, is_reconstruction: false }
    }

    const fn iterators(
        name: &'static str,
        summary: &'static str,
        [serial, parallel]: [[Stage; 4]; 2],
    ) -> Self {
        Self::new(name, summary, Mechanism::TwoIterators { serial, parallel })
    }

    /// A read stream under the rules `R`, in PostgreSQL `major`, which is 17, 18 or 19.
    const fn stream<R: Rules + Default + 'static>(
        name: &'static str,
        summary: &'static str,
        major: u32,
    ) -> Self {
        Self { major, ..Self::new(name, summary, Mechanism::Stream(|| Box::new(R::default()))) }
    }

    /// What a server of this major version does.
    pub fn of_major(major: u32, is_sequential: bool) -> Self {
        match major {
            19.. => Self::STREAM19,
            18 => Self::STREAM18,
            17 if is_sequential => Self::STREAM17,
            _ => Self::PG16,
        }
    }

    /// The order of a worker's steps for each block. A stream has none of them.
    pub fn stages(self, is_parallel: bool) -> Option<[Stage; 4]> {
        let Mechanism::TwoIterators { serial, parallel } = self.mechanism else { return None };
        Some(if is_parallel { parallel } else { serial })
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn is_reconstruction(self) -> bool {
        self.is_reconstruction
    }

    /// The same variant, as a saved run knew it before its original had been read.
    pub fn as_reconstruction(self) -> Self {
        Self { is_reconstruction: true, ..self }
    }

    /// The name, with the star that marks a reconstruction.
    pub fn label(self) -> String {
        format!("{}{}", self.name, if self.is_reconstruction { "*" } else { "" })
    }

    /// Whether a block stays in `prefetch_pages` while it is being read.
    pub fn decrements_late(self, is_parallel: bool) -> bool {
        matches!(self.stages(is_parallel), Some([_, Read, ..]))
    }

    pub fn is_stream(self) -> bool {
        self.stages(false).is_none()
    }

    /// Whether it has anything of its own to do in a sequential scan. The patches change none.
    pub fn scans_sequentially(self) -> bool {
        self == Self::PG16 || matches!(self.mechanism, Mechanism::Stream(_))
    }

    /// The method that it reads by when `asked` for one.
    pub fn io_method(self, asked: IoMethod) -> IoMethod {
        self.io_method.unwrap_or(if self.major >= 18 { asked } else { IoMethod::Sync })
    }

    pub fn can_read_by(self, method: IoMethod) -> bool {
        self.io_method(method) == method
    }

    /// Whether `io_method` is a choice under it.
    pub fn takes_io_method(self) -> bool {
        self.major >= 18 && self.io_method.is_none()
    }
}

impl PartialEq for Variant {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Variant {}

impl std::hash::Hash for Variant {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl clap::ValueEnum for Variant {
    fn value_variants<'a>() -> &'a [Self] {
        VARIANTS
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).help(self.summary))
    }
}
