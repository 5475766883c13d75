//! PostgreSQL's page checksum: 32 interleaved FNV-like hashes, folded together.
//!
//! The page is read as rows of 32 words, and each column feeds its own hash, so a compiler can do a
//! row in a few vector instructions. Two rows of zeros then mix the last words in. The block number
//! enters last, so a valid page in the wrong place fails too.

use super::page::is_zero;
use super::{BlockNumber, Damage, Page, u16_at};
use crate::machine::cpu::prefetch;
use crate::machine::lanes::{Kernel, Lanes, Vectorized};

const LANES: usize = 32;
const ROW: usize = 4 * LANES;
const PREFETCH_DISTANCE: usize = 2048;

/// `checksumBaseOffsets`.
const SEEDS: [u32; LANES] = [
    0x5B1F36E9, 0xB8525960, 0x02AB50AA, 0x1DE66D2A, 0x79FF467A, 0x9BB9F8A3, 0x217E7CD2, 0x83E13D2C,
    0xF8D4474F, 0xE39EB970, 0x42C6AE16, 0x993216FA, 0x7B093B5D, 0x98DAFF3C, 0xF718902A, 0x0B1C9CDB,
    0xE58F764B, 0x187636BC, 0x5D7B3BB1, 0xE73DE7DE, 0x92BEC979, 0xCCA6C0B2, 0x304A0979, 0x85AA43D4,
    0x783125BB, 0x6CA8EAA2, 0xE407EAC6, 0x4B5CFC3E, 0x9FBF8C76, 0x15CA20BE, 0xF2CA9FD3, 0x959BD756,
];

/// The value that belongs in `pd_checksum`, whatever is there now.
pub fn checksum(page: &[u8], block: BlockNumber) -> u16 {
    ((Kernel::best().run(Hash(page)) ^ block.0) % 65535 + 1) as u16
}

/// The hash of a page. As a kernel's work, it is compiled for the widest vectors that the CPU has.
struct Hash<'a>(&'a [u8]);

impl Vectorized for Hash<'_> {
    type Output = u32;

    #[inline(always)]
    fn run<L: Lanes>(self, _: L) -> u32 {
        let (rows, _) = self.0.as_chunks();
        let (mut first, mut hashes) = (rows[0], SEEDS);
        first[Page::PD_CHECKSUM..][..2].fill(0);
        mix(&mut hashes, &first);
        for (number, row) in rows.iter().enumerate().skip(1) {
            // The next page mostly follows this one, and the CPU alone stops at every 4 KiB.
            prefetch(self.0, number * ROW + PREFETCH_DISTANCE);
            prefetch(self.0, number * ROW + PREFETCH_DISTANCE + ROW / 2);
            mix(&mut hashes, row);
        }
        mix(&mut hashes, &[0; ROW]);
        mix(&mut hashes, &[0; ROW]);
        hashes.iter().fold(0, |folded, hash| folded ^ hash)
    }
}

#[inline(always)]
fn mix(hashes: &mut [u32; LANES], row: &[u8; ROW]) {
    for (hash, word) in hashes.iter_mut().zip(row.as_chunks().0) {
        let mixed = *hash ^ u32::from_le_bytes(*word);
        *hash = mixed.wrapping_mul(16_777_619) ^ mixed >> 17;
    }
}

/// What is known of a relation's checksums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checksums {
    On,
    Off,
    /// There is no `pg_control` to say. A page that has a checksum must match it.
    Unknown,
    /// One page in a file, which may have come from a disk or from a server's memory.
    Dumped,
    /// Pages from a server's memory. A server computes a checksum only as it writes a page out.
    InMemory,
    /// Pages whose row values were taken out.
    Stripped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    Verified,
    Failed(Damage),
    /// The checksum does not match, on a page that may have been dumped from memory.
    StaleOrDamaged,
    /// The page cannot be verified, for this reason.
    Unavailable(&'static str),
}

impl Checksums {
    pub fn for_dumped_page(self) -> Self {
        if self == Self::Off { self } else { Self::Dumped }
    }

    pub fn can_fail(self) -> bool {
        matches!(self, Self::On | Self::Unknown)
    }

    pub fn check(self, page: &[u8], block: BlockNumber) -> Check {
        let stored = u16_at(page, Page::PD_CHECKSUM);
        Check::Unavailable(match self {
            Self::Off => "the cluster has checksums off",
            Self::Stripped => "the trace holds these pages without their row values",
            Self::InMemory => "a page in a server's memory carries a stale one",
            _ if stored == 0 && is_zero(page) => "a page that was never used has none",
            Self::Unknown | Self::Dumped if stored == 0 => "none is set, as with checksums off",
            _ => match checksum(page, block) {
                computed if computed == stored => return Check::Verified,
                _ if self == Self::Dumped => return Check::StaleOrDamaged,
                computed => return Check::Failed(Damage::Checksum { stored, computed }),
            },
        })
    }
}

impl Check {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Verified => "checksum ok",
            Self::Failed(_) => "checksum FAILED",
            Self::StaleOrDamaged | Self::Unavailable(_) => "checksum n/a",
        }
    }

    /// Why the page was not verified, if it was not.
    pub fn reason(&self) -> Option<&'static str> {
        match self {
            Self::Verified | Self::Failed(_) => None,
            Self::StaleOrDamaged => {
                Some("it does not match, but a page dumped from memory carries a stale one")
            }
            Self::Unavailable(reason) => Some(reason),
        }
    }

    pub fn failure(self) -> Option<Damage> {
        if let Self::Failed(damage) = self { Some(damage) } else { None }
    }
}
