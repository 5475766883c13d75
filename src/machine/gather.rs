//! Reading many scattered values with one bounds check for them all.

use std::marker::PhantomData;

/// The `N` bytes at each of the offsets, or `None` if any would lie outside `bytes`.
#[inline(always)]
pub fn each_at<'a, const N: usize>(
    bytes: &'a [u8],
    offsets: &'a [u16],
) -> Option<impl Iterator<Item = [u8; N]> + Clone + 'a> {
    let (last, mut excess) = (u16::try_from(bytes.len().checked_sub(N)?).ok()?, 0);
    for offset in offsets {
        excess |= offset.saturating_sub(last);
    }
    // SAFETY: no offset is above `last`, at which `N` bytes are left, and any address is aligned
    // for an array of bytes.
    let read =
        |&offset: &u16| unsafe { bytes.as_ptr().add(offset.into()).cast::<[u8; N]>().read() };
    (excess == 0).then_some(offsets.iter().map(read))
}

/// Copies the byte at each of the offsets, or the last byte for an offset past the end.
#[inline(always)]
pub fn bytes_or_last(bytes: &[u8], offsets: &[u16], out: &mut [u16]) {
    let last =
        u16::try_from(bytes.len().checked_sub(1).expect("there is a byte")).unwrap_or(u16::MAX);
    let out = &mut out[..offsets.len()];
    // The first loop becomes vector instructions, which the second cannot.
    for (place, offset) in out.iter_mut().zip(offsets) {
        *place = last.min(*offset);
    }
    for place in out {
        // SAFETY: the loop above has lowered every offset to that of a byte.
        *place = unsafe { *bytes.get_unchecked(usize::from(*place)) }.into();
    }
}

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

    /// Calls `visit` with the next `N` words, unless fewer are left.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self, mut visit: impl FnMut(u64)) {
        let Some(left) = self.left.checked_sub(N) else { return };
        self.left = left;
        for _ in 0..N {
            // SAFETY: `new` checked the first and the last word, and `left` says that this is one
            // of those from the first to the last.
            visit(u64::from_le_bytes(unsafe { self.next.read() }));
            self.next = self.next.wrapping_sub(self.stride);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_offset_past_the_end_refuses_them_all() {
        let read = |offsets| each_at::<2>(&[1, 2, 3], offsets).map(Vec::from_iter);
        assert_eq!(read(&[1, 0]), Some(vec![[2, 3], [1, 2]]));
        assert_eq!([read(&[0, 2, 1]), read(&[u16::MAX])], [None, None]);
        assert!(each_at::<4>(&[1, 2, 3], &[0]).is_none());
    }

    #[test]
    fn an_offset_past_the_end_reads_the_last_byte() {
        let mut out = [9; 4];
        bytes_or_last(&[1, 2, 3], &[1, 3, u16::MAX], &mut out);
        assert_eq!(out, [2, 3, 3, 9]);
    }
}
