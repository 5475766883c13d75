//! Mapped memory: files, and private areas.

use std::fs::File;
use std::io;

use memmap2::{Mmap, MmapMut};

use super::host;

/// Maps a whole file for reading.
pub fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only, but a running server may change the file beneath it. Its
    // readers copy each offset out before checking it, so a change gives a stale or torn answer
    // and never an access outside the page.
    unsafe { Mmap::map(file) }
}

/// Page-aligned zeroed memory. Huge pages are a request that the kernel may decline.
pub fn private_area(length: usize, huge_pages: bool) -> io::Result<MmapMut> {
    let area = MmapMut::map_anon(length)?;
    #[cfg(target_os = "linux")]
    {
        use memmap2::Advice::{HugePage, NoHugePage};
        // This fails only on kernels built without huge pages.
        let _ = area.advise(if huge_pages { HugePage } else { NoHugePage });
    }
    #[cfg(not(target_os = "linux"))]
    let _ = huge_pages;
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
