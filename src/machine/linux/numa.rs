//! `mbind` and `move_pages`, which no well-kept crate offers without libnuma.

use std::io;
use std::ptr::null;

use libc::{c_int, c_long, c_ulong};

/// Linux's own limit on NUMA nodes.
const MAX_NODES: usize = 1024;
const MASK_BITS: usize = c_ulong::BITS as usize;

fn checked(result: c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn bind(area: &mut [u8], interleave: bool, nodes: &[u32]) -> io::Result<()> {
    let mut mask: [c_ulong; _] = [0; MAX_NODES / MASK_BITS];
    for node in nodes.iter().map(|&node| node as usize) {
        *mask.get_mut(node / MASK_BITS).ok_or(io::ErrorKind::InvalidInput)? |=
            1 << (node % MASK_BITS);
    }
    let mode = c_long::from(if interleave { libc::MPOL_INTERLEAVE } else { libc::MPOL_BIND });
    // The kernel reads one bit fewer than it is told to.
    let (start, bits) = (area.as_mut_ptr(), MAX_NODES + 1);
    // SAFETY: the kernel reads only the mask. It changes where `area` lies, not what it holds.
    checked(unsafe {
        libc::syscall(libc::SYS_mbind, start, area.len(), mode, mask.as_ptr(), bits, 0_usize)
    })
}

/// The node of each address, which is negative for an address that is not in memory.
pub fn nodes_of(addresses: &[&u8]) -> io::Result<Vec<c_int>> {
    let mut nodes = vec![-1; addresses.len()];
    let (count, pages, out) = (addresses.len(), addresses.as_ptr(), nodes.as_mut_ptr());
    // SAFETY: with no target nodes nothing moves, and both arrays have `count` entries.
    checked(unsafe {
        libc::syscall(libc::SYS_move_pages, 0_usize, count, pages, null::<c_int>(), out, 0_usize)
    })?;
    Ok(nodes)
}
