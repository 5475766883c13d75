//! The variants: four orders of one set of steps, and five sets of rules for one stream.

use self::Stage::{CatchUp, Claim, Decrement, Read};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Variant {
    /// PostgreSQL 16: the counter is adjusted between choosing a block and reading it
    Pg16,
    /// Patch 0010: it is adjusted after the read (a reconstruction)
    LateDecrement,
    /// The first fix: the whole adjustment comes before the block is chosen (a reconstruction)
    EarlyAdjust,
    /// The final fix: only the parallel decrement comes before (a reconstruction)
    EarlyDecrement,
    /// The first streaming read, which gives advice even at eic 0 (a reconstruction)
    StreamDraft,
    /// Its fix: no advice for the read that comes next (a reconstruction)
    StreamSkipLast,
    /// PostgreSQL 17's stream rules, which no release uses for bitmaps (a reconstruction)
    Stream,
    /// PostgreSQL 18 with io_method=sync
    Stream18,
    /// PostgreSQL 18 with io_method=io_uring
    StreamUring,
}

/// `Decrement` and `CatchUp` are the two halves of `BitmapAdjustPrefetchIterator`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Claim,
    Decrement,
    CatchUp,
    Read,
}

/// Whose rules a read stream follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rules {
    Draft,
    SkipLast,
    Pg17,
    Pg18Sync,
    Pg18Uring,
}

pub(super) enum Mechanism {
    TwoIterators([Stage; 4]),
    Stream(Rules),
}

impl Variant {
    pub(super) fn mechanism(self, is_parallel: bool) -> Mechanism {
        use Mechanism::{Stream, TwoIterators};
        match self {
            Self::Pg16 => TwoIterators([Claim, Decrement, CatchUp, Read]),
            Self::LateDecrement => TwoIterators([Claim, Read, Decrement, CatchUp]),
            Self::EarlyAdjust => TwoIterators([Decrement, CatchUp, Claim, Read]),
            Self::EarlyDecrement if is_parallel => TwoIterators([Decrement, Claim, Read, CatchUp]),
            Self::EarlyDecrement => Self::LateDecrement.mechanism(is_parallel),
            Self::StreamDraft => Stream(Rules::Draft),
            Self::StreamSkipLast => Stream(Rules::SkipLast),
            Self::Stream => Stream(Rules::Pg17),
            Self::Stream18 => Stream(Rules::Pg18Sync),
            Self::StreamUring => Stream(Rules::Pg18Uring),
        }
    }

    /// The order of a worker's steps for each block. A stream has none of them.
    pub fn stages(self, is_parallel: bool) -> Option<[Stage; 4]> {
        match self.mechanism(is_parallel) {
            Mechanism::TwoIterators(stages) => Some(stages),
            Mechanism::Stream(_) => None,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The name, with the star that marks a reconstruction.
    pub fn label(self) -> String {
        format!("{}{}", self.name(), if self.is_reconstruction() { "*" } else { "" })
    }

    /// Whether no released server scans a bitmap this way.
    pub fn is_reconstruction(self) -> bool {
        !matches!(self, Self::Pg16 | Self::Stream18 | Self::StreamUring)
    }

    /// Whether a block stays in `prefetch_pages` while it is being read.
    pub fn decrements_late(self, is_parallel: bool) -> bool {
        matches!(self.mechanism(is_parallel), Mechanism::TwoIterators([_, Read, ..]))
    }

    pub fn is_stream(self) -> bool {
        matches!(self.mechanism(false), Mechanism::Stream(_))
    }
}
