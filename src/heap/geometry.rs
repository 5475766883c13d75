//! Page sizes.

use super::{LinePointer, PAGE_HEADER_SIZE, Tuple};

/// The sizes that follow from a server's page size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub(super) page_size: usize,
}

impl Geometry {
    pub const DEFAULT: Self = Self { page_size: 8192 };
    pub const MIN: Self = Self { page_size: 1024 };
    pub const MAX: Self = Self { page_size: 32768 };
    const SEGMENT_BYTES: usize = 1 << 30;

    pub fn new(page_size: usize) -> Option<Self> {
        let allowed = Self::MIN.page_size..=Self::MAX.page_size;
        (page_size.is_power_of_two() && allowed.contains(&page_size)).then_some(Self { page_size })
    }

    pub const fn page_size(self) -> usize {
        self.page_size
    }

    /// `MaxHeapTuplesPerPage`, which also limits the line pointers.
    pub const fn max_items(self) -> usize {
        (self.page_size - PAGE_HEADER_SIZE) / (Tuple::MIN_SIZE + LinePointer::SIZE)
    }

    /// Pages in a full segment file of a server with the default segment size.
    pub const fn segment_pages(self) -> usize {
        Self::SEGMENT_BYTES / self.page_size
    }
}
