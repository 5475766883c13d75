//! Instructions that Rust has no portable spelling for.

/// Bytes in a cache line.
pub const CACHE_LINE: usize = 64;

/// Asks the CPU to bring byte `at` of `bytes` into every cache level, as `__builtin_prefetch`
/// does. `at` may lie past the end: a prefetch never faults.
#[inline(always)]
pub fn prefetch(bytes: &[u8], at: usize) {
    ask::<false>(bytes, at);
}

/// As [`prefetch`], but the line stops at the L2 cache, which can wait for more lines at once.
#[inline(always)]
pub fn prefetch_to_l2(bytes: &[u8], at: usize) {
    ask::<true>(bytes, at);
}

#[inline(always)]
fn ask<const STOPS_AT_L2: bool>(bytes: &[u8], at: usize) {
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
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
