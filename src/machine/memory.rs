//! Mapped memory: files, and private areas.

use std::fs::File;
use std::io;

use memmap2::{Mmap, MmapMut};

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
