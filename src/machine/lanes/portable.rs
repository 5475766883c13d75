//! Plain arrays, which the compiler turns into whatever vectors every CPU of the target has.

use std::array::from_fn;

use super::{Lanes, Mask, Vectorized, last_pair};

#[derive(Clone, Copy, Debug)]
pub struct Portable<const N: usize>;

impl<const N: usize> Portable<N> {
    #[inline(never)]
    pub fn run<V: Vectorized>(self, work: V) -> V::Output {
        work.run(self)
    }
}

macro_rules! lanewise {
    ($($name:ident => $operation:path),*) => {$(
        #[inline(always)]
        fn $name(self, a: [u32; N], b: [u32; N]) -> [u32; N] {
            from_fn(|lane| $operation(a[lane], b[lane]))
        }
    )*};
}

impl<const N: usize> Lanes for Portable<N> {
    const WIDTH: usize = N;
    type Vector = [u32; N];

    lanewise!(
        and => std::ops::BitAnd::bitand,
        or => std::ops::BitOr::bitor,
        xor => std::ops::BitXor::bitxor,
        add => u32::wrapping_add,
        sub => u32::wrapping_sub
    );

    #[inline(always)]
    fn splat(self, value: u32) -> [u32; N] {
        [value; N]
    }

    #[inline(always)]
    fn indexes(self) -> [u32; N] {
        from_fn(|lane| lane as u32)
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> [u32; N] {
        let (words, _) = bytes[..N * 4].as_chunks();
        from_fn(|lane| u32::from_le_bytes(words[lane]))
    }

    #[inline(always)]
    fn gather_pairs(self, bytes: &[u8], offsets: [u32; N]) -> ([u32; N], [u32; N]) {
        let last = last_pair(bytes);
        let (mut first, mut second) = ([0; N], [0; N]);
        for lane in 0..N {
            let (words, _) = bytes[offsets[lane].min(last) as usize..][..8].as_chunks();
            first[lane] = u32::from_le_bytes(words[0]);
            second[lane] = u32::from_le_bytes(words[1]);
        }
        (first, second)
    }

    #[inline(always)]
    fn compress(self, values: [u32; N], chosen: Mask, out: &mut [u16]) {
        let out = &mut out[..N];
        if chosen == (1 << N) - 1 {
            return out.copy_from_slice(&from_fn::<u16, N, _>(|lane| values[lane] as u16));
        }
        let mut next = 0;
        for (lane, value) in values.into_iter().enumerate() {
            out[next] = value as u16;
            next += (chosen >> lane & 1) as usize;
        }
    }

    #[inline(always)]
    fn shift_right(self, a: [u32; N], bits: u32) -> [u32; N] {
        from_fn(|lane| a[lane] >> bits)
    }

    #[inline(always)]
    fn equal(self, a: [u32; N], b: [u32; N]) -> Mask {
        (0..N).fold(0, |mask, lane| mask | Mask::from(a[lane] == b[lane]) << lane)
    }

    #[inline(always)]
    fn negative(self, a: [u32; N]) -> Mask {
        (0..N).fold(0, |mask, lane| mask | (a[lane] >> 31) << lane)
    }
}
