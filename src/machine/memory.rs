//! Mapped memory: files, and private areas.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut, UncheckedAdvice};

use super::{host, system};

/// Maps a whole file for reading.
pub(super) fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only, but a running server may change the file beneath it. Its
    // readers copy each offset out before checking it, so a change gives a stale or torn answer
    // and never an access outside the page.
    unsafe { Mmap::map(file) }
}

/// A mapped file, or memory that has none.
pub struct Mapping {
    pub bytes: Mmap,
    file: Option<Arc<File>>,
}

impl Mapping {
    pub fn of_file(file: File) -> io::Result<Self> {
        Ok(Self { bytes: map_file(&file)?, file: Some(Arc::new(file)) })
    }

    pub fn of_area(area: MmapMut) -> io::Result<Self> {
        Ok(Self { bytes: area.make_read_only()?, file: None })
    }

    /// Copies `bytes` to page-aligned memory, so that cache lines fall as they do in a file.
    pub fn of_bytes(bytes: &[u8]) -> io::Result<Self> {
        let mut area = private_area(bytes.len(), false)?;
        area.copy_from_slice(bytes);
        Self::of_area(area)
    }

    pub fn file(&self) -> Option<&Arc<File>> {
        self.file.as_ref()
    }

    /// Takes a file's pages out of this process until they are next touched. They stay in the OS
    /// cache, but no longer count as our memory, and can be dropped from it.
    pub fn release(&self, range: Range<usize>) {
        if self.file.is_some() && !range.is_empty() && range.end <= self.bytes.len() {
            // SAFETY: a shared, read-only mapping of a file shows the same bytes afterwards.
            let _ = unsafe {
                self.bytes.unchecked_advise_range(
                    UncheckedAdvice::DontNeed,
                    range.start,
                    range.len(),
                )
            };
        }
    }
}

/// Page-aligned zeroed memory. Huge pages are a request that the kernel may decline.
pub fn private_area(length: usize, huge_pages: bool) -> io::Result<MmapMut> {
    let area = MmapMut::map_anon(length)?;
    system::ask_for_huge_pages(&area, huge_pages);
    Ok(area)
}

/// How much of the mapping that holds `area` the kernel has put in huge pages, from 0 to 1.
pub fn huge_page_share(area: &[u8]) -> Option<f64> {
    let holds_area = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        Some((start?..end?).contains(&area.as_ptr().addr()))
    };
    let mappings = host::setting("/proc/self/smaps")?;
    let lines = mappings.lines().skip_while(|line| holds_area(line) != Some(true));
    let amount = |name| host::kibibytes(lines.clone().find_map(|line| line.strip_prefix(name))?);
    Some(amount("AnonHugePages:")? as f64 / amount("Anonymous:")?.max(1) as f64)
}
