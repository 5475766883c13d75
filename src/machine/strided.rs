//! Reading evenly spaced words with one bounds check for them all.

use std::marker::PhantomData;

/// Yields `count` words: `first`, then every `stride`th below it.
pub struct Downward<'a> {
    next: *const [u8; 8],
    stride: usize,
    left: usize,
    words: PhantomData<&'a [[u8; 8]]>,
}

impl<'a> Downward<'a> {
    /// Panics unless all `count` words lie in `words`.
    #[inline(always)]
    pub fn new(words: &'a [[u8; 8]], first: usize, stride: usize, count: usize) -> Self {
        let reach = count.saturating_sub(1).checked_mul(stride);
        assert!(first < words.len() && reach.is_some_and(|reach| reach <= first));
        Self { next: words.as_ptr().wrapping_add(first), stride, left: count, words: PhantomData }
    }

    #[inline(always)]
    pub fn left(&self) -> usize {
        self.left
    }

    /// Calls `visit` with the next `N` words and their numbers, unless fewer are left.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self, mut visit: impl FnMut(usize, u64)) {
        let Some(left) = self.left.checked_sub(N) else { return };
        self.left = left;
        for n in 0..N {
            // SAFETY: `new` checked the first and the last word, and `left` says that this is one
            // of those from the first to the last.
            visit(n, u64::from_le_bytes(unsafe { self.next.read() }));
            self.next = self.next.wrapping_sub(self.stride);
        }
    }
}
