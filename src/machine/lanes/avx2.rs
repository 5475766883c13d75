//! Eight lanes with AVX2.

use std::arch::x86_64::*;

use super::{Lanes, Mask, Vectorized, last_pair};

/// Proof that the CPU has AVX2. That alone makes the register operations below sound.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        found.then_some(Self(()))
    }

    #[inline(always)]
    pub fn run<V: Vectorized>(self, work: V) -> V::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<V: Vectorized>(lanes: Avx2, work: V) -> V::Output {
            work.run(lanes)
        }
        // SAFETY: `detect` found these features.
        unsafe { with_avx2(self, work) }
    }
}

/// For each mask, the byte shuffle that packs the chosen 16-bit values: AVX2 cannot compress.
static PACKINGS: [[u8; 16]; 256] = {
    let mut table = [[0; 16]; 256];
    let mut mask = 0;
    while mask < 256 {
        let (mut rest, mut next) = (mask as u8, 0);
        while rest != 0 {
            table[mask][next] = rest.trailing_zeros() as u8 * 2;
            table[mask][next + 1] = table[mask][next] + 1;
            rest &= rest - 1;
            next += 2;
        }
        mask += 1;
    }
    table
};

impl Lanes for Avx2 {
    const WIDTH: usize = 8;
    type Vector = __m256i;

    register_operations! {
        splat(value: u32) -> __m256i { _mm256_set1_epi32(value.cast_signed()) }
        indexes() -> __m256i { _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) }
        and(a: __m256i, b: __m256i) -> __m256i { _mm256_and_si256(a, b) }
        or(a: __m256i, b: __m256i) -> __m256i { _mm256_or_si256(a, b) }
        xor(a: __m256i, b: __m256i) -> __m256i { _mm256_xor_si256(a, b) }
        add(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi32(a, b) }
        sub(a: __m256i, b: __m256i) -> __m256i { _mm256_sub_epi32(a, b) }
        shift_right(a: __m256i, bits: u32) -> __m256i { _mm256_srl_epi32(a, _mm_cvtsi32_si128(bits.cast_signed())) }
        equal(a: __m256i, b: __m256i) -> Mask { _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b))) as Mask }
        negative(a: __m256i) -> Mask { _mm256_movemask_ps(_mm256_castsi256_ps(a)) as Mask }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> __m256i {
        // SAFETY: the slicing checks that 32 bytes can be read.
        unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
    }

    #[inline(always)]
    fn gather_pairs(self, bytes: &[u8], offsets: __m256i) -> (__m256i, __m256i) {
        // SAFETY: each offset is lowered to one at which eight bytes lie inside `bytes`.
        unsafe {
            let offsets = _mm256_min_epu32(offsets, self.splat(last_pair(bytes)));
            // Plain loads, because gather instructions are slow on AMD, and on Intel with the
            // microcode against Downfall.
            let offsets = std::hint::black_box(std::mem::transmute::<__m256i, [u32; 8]>(offsets));
            let pair = |lane: usize| {
                let address = bytes.as_ptr().add(offsets[lane] as usize);
                address.cast::<i64>().read_unaligned()
            };
            // With the pairs in this order, one shuffle per result restores lane order.
            let a = _mm256_castsi256_ps(_mm256_setr_epi64x(pair(0), pair(1), pair(4), pair(5)));
            let b = _mm256_castsi256_ps(_mm256_setr_epi64x(pair(2), pair(3), pair(6), pair(7)));
            (
                _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(a, b)),
                _mm256_castps_si256(_mm256_shuffle_ps::<0b11_01_11_01>(a, b)),
            )
        }
    }

    #[inline(always)]
    fn compress(self, values: __m256i, chosen: Mask, out: &mut [u16]) {
        // SAFETY: a packing has 16 bytes, and the slicing checks that 16 can be written.
        unsafe {
            let narrow = _mm_packus_epi32(
                _mm256_castsi256_si128(values),
                _mm256_extracti128_si256::<1>(values),
            );
            let packing = _mm_loadu_si128(PACKINGS[usize::from(chosen as u8)].as_ptr().cast());
            _mm_storeu_si128(out[..8].as_mut_ptr().cast(), _mm_shuffle_epi8(narrow, packing));
        }
    }
}
