//! Mapped memory: files, and private areas.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut, UncheckedAdvice};

use super::{procfs, system};

/// A mapped file, or anonymous memory.
pub struct Mapping {
    pub bytes: Mmap,
    pub file: Option<Arc<File>>,
}

impl Mapping {
    pub fn of_file(file: File) -> io::Result<Self> {
        // SAFETY: the map is read-only, but a running server may change the file beneath it. Its
        // readers copy each offset out before checking it, so a change gives a stale or torn answer
        // and never an access outside the page.
        let bytes = unsafe { Mmap::map(&file) }?;
        Ok(Self { bytes, file: Some(Arc::new(file)) })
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

    /// Unmaps a file's pages from this process until they are next touched. They stay in the OS
    /// cache, but no longer count as this process's memory, and can be evicted.
    pub fn release(&self, range: Range<usize>) {
        if self.file.is_some() && !range.is_empty() && range.end <= self.bytes.len() {
            let advice = UncheckedAdvice::DontNeed;
            // SAFETY: a shared, read-only mapping of a file shows the same bytes afterwards.
            let _ = unsafe { self.bytes.unchecked_advise_range(advice, range.start, range.len()) };
        }
    }
}

/// Page-aligned zeroed memory. Huge pages are a request that the kernel may decline.
pub fn private_area(length: usize, huge_pages: bool) -> io::Result<MmapMut> {
    let area = MmapMut::map_anon(length)?;
    system::advise_huge_pages(&area, huge_pages);
    Ok(area)
}

/// How much of the mapping that holds `area` the kernel has put in huge pages, from 0 to 1.
pub fn huge_page_share(area: &[u8]) -> Option<f64> {
    let holds_area = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        Some((start?..end?).contains(&area.as_ptr().addr()))
    };
    let mappings = procfs::setting("/proc/self/smaps")?;
    let lines = mappings.lines().skip_while(|line| holds_area(line) != Some(true));
    let amount = |name| procfs::kibibytes(lines.clone().find_map(|line| line.strip_prefix(name))?);
    Some(amount("AnonHugePages:")? as f64 / amount("Anonymous:")?.max(1) as f64)
}
