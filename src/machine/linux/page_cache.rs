//! Dropping files from the OS cache, and checking that they left.

use std::fs::File;

/// Drops the files. Fails, with a cause and a remedy, if more than `tolerated` bytes stay cached.
pub fn evict(files: &[&File], tolerated: u64) -> Result<(), String> {
    use rustix::fs::{Advice, fadvise};
    const ATTEMPTS: u32 = 4;
    const PAUSE: std::time::Duration = std::time::Duration::from_millis(5);

    let drop_and_count = |file: &File, attempt: u32| {
        // Pages stay if they are dirty, or if an earlier scan's read-ahead is still filling them.
        if attempt > 0 {
            file.sync_data()?;
        }
        fadvise(file, 0, None, Advice::DontNeed)?;
        cached_bytes(file)
    };
    let mut left = 0;
    for attempt in 0..ATTEMPTS {
        std::thread::sleep(PAUSE * attempt.saturating_sub(1));
        let counts = files.iter().map(|file| drop_and_count(file, attempt));
        left = counts.sum::<std::io::Result<u64>>().map_err(|error| {
            format!("the file could not be dropped from the OS cache: {error}; use another disk")
        })?;
        if left <= tolerated {
            return Ok(());
        }
    }
    Err(explain(files[0], left))
}

fn explain(file: &File, left: u64) -> String {
    use std::os::unix::fs::MetadataExt;
    const IN_MEMORY: [u32; 2] = [libc::TMPFS_MAGIC as u32, 0x8584_58F6];

    let user = rustix::process::geteuid();
    let is_foreign =
        !user.is_root() && file.metadata().is_ok_and(|meta| meta.uid() != user.as_raw());
    if rustix::fs::fstatfs(file).is_ok_and(|meta| IN_MEMORY.contains(&(meta.f_type as u32))) {
        "the file is on tmpfs, so it cannot leave the OS cache; put it on a disk".into()
    } else if is_foreign {
        // For a file that the caller may not write, Linux reports every page as cached.
        "mincore cannot confirm that another user's file left the OS cache; run as its owner".into()
    } else {
        format!(
            "{} of the file stayed in the OS cache; stop any program that is using it, or use a copy on another disk",
            crate::text::size(left)
        )
    }
}

/// The bytes of `file` that are in the OS cache, according to `mincore`.
fn cached_bytes(file: &File) -> std::io::Result<u64> {
    // SAFETY: the map is never read, so a change to the file beneath it cannot be seen.
    let map = unsafe { memmap2::Mmap::map(file) }?;
    let page_size = rustix::param::page_size();
    let mut flags = vec![0_u8; map.len().div_ceil(page_size)];
    // SAFETY: the range is a whole mapping, and `flags` has a byte for each of its pages.
    let status =
        unsafe { libc::mincore(map.as_ptr().cast_mut().cast(), map.len(), flags.as_mut_ptr()) };
    if status != 0 && !map.is_empty() {
        return Err(std::io::Error::last_os_error());
    }
    Ok((flags.iter().filter(|&flag| flag & 1 != 0).count() * page_size) as u64)
}
