//! Telling a heap file from other files, and finding its page size.

use super::packed::{Packed, recognise};
use super::page::is_zero;
use super::{Geometry, Page, u16_at, u32_at};

/// Why a file cannot be read as a heap. Each message follows the file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotHeap {
    #[error("is a {0} index, not a table")]
    Index(&'static str),
    #[error("is a sequence, not a table")]
    Sequence,
    #[error("has page layout version {0}, and only community PostgreSQL's version 4 can be read")]
    LayoutVersion(u16),
    #[error("was written by a big-endian server, whose pages cannot be read")]
    BigEndian,
    #[error("has {0} bytes of special space a page, so an unknown access method wrote it")]
    UnknownMethod(usize),
    #[error("is not a PostgreSQL heap file: it has no page header")]
    NoHeader,
    #[error("is {}", .0.kind)]
    Packed(&'static Packed),
}

impl NotHeap {
    /// What the user should do next, if this kind of file has its own remedy.
    pub fn remedy(&self) -> Option<&'static str> {
        if let Self::Packed(packed) = self { Some(packed.remedy) } else { None }
    }
}

/// How much non-zero data to search for a heap page before giving up.
const SEARCH_LIMIT: usize = 1 << 20;

/// The geometry of the first heap page in `file`, or `None` if it is all zeros. Looks past the
/// first page, so that damage there does not get the whole file rejected.
pub fn identify(file: &[u8]) -> Result<Option<Geometry>, NotHeap> {
    // A real page may start with any signature, and an archive may hold real pages further on.
    let is_not_heap = || classify(file, 0).is_none_or(|(_, kind)| kind.is_err());
    if let Some(packed) = recognise(file).filter(|_| is_not_heap()) {
        return Err(NotHeap::Packed(packed));
    }
    let step = Geometry::MIN.page_size();
    let used = file.chunks(step).enumerate().filter(|(_, chunk)| !is_zero(chunk));
    let mut error = None;
    // Inside a recognised page, bytes that look like a header are only user data.
    let mut resume_at = 0;
    for start in used.take(SEARCH_LIMIT / step).map(|(index, _)| index * step) {
        if start < resume_at {
            continue;
        }
        match classify(file, start) {
            Some((geometry, Ok(()))) => return Ok(Some(geometry)),
            Some((geometry, Err(kind))) => {
                resume_at = start + geometry.page_size();
                if matches!(error, None | Some(NotHeap::NoHeader)) {
                    error = Some(kind);
                }
            }
            None => error = error.or(Some(NotHeap::NoHeader)),
        }
    }
    error.map_or(Ok(None), Err)
}

/// The size and kind of the page at `start`, if a page could start there.
fn classify(file: &[u8], start: usize) -> Option<(Geometry, Result<(), NotHeap>)> {
    let header = file.get(start..start + Page::HEADER_SIZE)?;
    let fields = [Page::PD_PAGESIZE_VERSION, Page::PD_LOWER, Page::PD_UPPER, Page::PD_SPECIAL]
        .map(|at| u16_at(header, at));
    let geometry_of = |[size_version, lower, upper, special]: [u16; 4]| {
        let size = size_version & 0xFF00;
        let ordered = lower <= upper && upper <= special && special <= size;
        let plausible = special == size || (ordered && usize::from(lower) >= Page::HEADER_SIZE - 4);
        Geometry::new(size.into()).filter(|_| plausible && start.is_multiple_of(size.into()))
    };
    let Some(geometry) = geometry_of(fields) else {
        return geometry_of(fields.map(u16::swap_bytes)).map(|g| (g, Err(NotHeap::BigEndian)));
    };
    let [size_version, _, _, special] = fields;
    let kind = match (size_version & 0xFF, usize::from(special)) {
        (Page::LAYOUT_VERSION, special) if special == geometry.page_size() => Ok(()),
        (Page::LAYOUT_VERSION, special) => {
            Err(access_method(file.get(start + special..start + geometry.page_size())?))
        }
        (version, _) => Err(NotHeap::LayoutVersion(version)),
    };
    Some((geometry, kind))
}

/// Identifies an access method by its special space, mostly by the last two bytes.
fn access_method(special: &[u8]) -> NotHeap {
    const SEQUENCE_MAGIC: u32 = 0x1717;
    let tail = special.last_chunk().map_or(0, |&tail| u16::from_le_bytes(tail));
    match (special.len(), tail) {
        (8, 0) if u32_at(special, 0) == SEQUENCE_MAGIC => NotHeap::Sequence,
        (8, 0xFF82) => NotHeap::Index("SP-GiST"),
        (8, 0xFF83) => NotHeap::Index("bloom"),
        (8, 0xF091..=0xF093) => NotHeap::Index("BRIN"),
        (8, ..0x100) => NotHeap::Index("GIN"),
        (16, 0xFF80) => NotHeap::Index("hash"),
        (16, 0xFF81) => NotHeap::Index("GiST"),
        (16, ..=0xFF7F) => NotHeap::Index("B-tree"),
        (size, _) => NotHeap::UnknownMethod(size),
    }
}
