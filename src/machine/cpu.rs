//! Cache lines, and prefetching one.

use super::host;

/// The cache line sizes that the scans and the screens support.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum CacheLine {
    /// The size on x86-64 and most Arm servers
    #[default]
    #[value(name = "64")]
    Standard = 64,
    /// The size on Apple silicon and POWER
    #[value(name = "128")]
    Wide = 128,
}

impl CacheLine {
    /// The size nearest to this machine's, or the default size if the machine's is unknown.
    pub fn here() -> Self {
        if host::cache_line() >= Some(Self::Wide as u64) { Self::Wide } else { Self::Standard }
    }

    #[inline(always)]
    pub const fn bytes(self) -> usize {
        self as usize
    }
}

/// Asks the CPU to bring byte `at` of `bytes` into every cache level, as `__builtin_prefetch`
/// does. `at` may lie past the end: a prefetch never faults.
#[inline(always)]
pub fn prefetch(bytes: &[u8], at: usize) {
    issue_prefetch::<false>(bytes, at);
}

/// Like [`prefetch`], but only into the L2 cache, which can wait for more lines at once.
#[inline(always)]
pub fn prefetch_to_l2(bytes: &[u8], at: usize) {
    issue_prefetch::<true>(bytes, at);
}

#[inline(always)]
fn issue_prefetch<const STOPS_AT_L2: bool>(bytes: &[u8], at: usize) {
    let address = bytes.as_ptr().wrapping_add(at);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and the instruction reads nothing that the program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if STOPS_AT_L2 {
            _mm_prefetch::<_MM_HINT_T1>(address.cast());
        } else {
            _mm_prefetch::<_MM_HINT_T0>(address.cast());
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every aarch64 CPU has the instruction, and it reads nothing that the program can see.
    unsafe {
        use std::arch::asm;
        if STOPS_AT_L2 {
            asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
        } else {
            asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
        }
    }
    let _ = address;
}

/// Whether this architecture has a prefetch instruction. If not, a prefetch does nothing.
pub const CAN_PREFETCH: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
