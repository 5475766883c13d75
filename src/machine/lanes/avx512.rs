//! Sixteen lanes with AVX-512's foundation instructions.

use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::{Lanes, Mask, Vectorized};

/// Proof that the CPU has AVX-512F. That alone makes the register operations below sound.
#[derive(Clone, Copy, Debug)]
pub struct Avx512(Avx2);

impl Avx512 {
    pub fn detect() -> Option<Self> {
        Avx2::detect().filter(|_| is_x86_feature_detected!("avx512f")).map(Self)
    }

    #[inline(always)]
    pub fn run<V: Vectorized>(self, work: V) -> V::Output {
        #[target_feature(enable = "avx512f,avx2,bmi1,bmi2,popcnt")]
        fn with_avx512<V: Vectorized>(lanes: Avx512, work: V) -> V::Output {
            work.run(lanes)
        }
        // SAFETY: `detect` found these features.
        unsafe { with_avx512(self, work) }
    }
}

impl Lanes for Avx512 {
    const WIDTH: usize = 16;
    type Vector = __m512i;

    register_operations! {
        splat(value: u32) -> __m512i { _mm512_set1_epi32(value.cast_signed()) }
        indexes() -> __m512i { _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) }
        and(a: __m512i, b: __m512i) -> __m512i { _mm512_and_si512(a, b) }
        or(a: __m512i, b: __m512i) -> __m512i { _mm512_or_si512(a, b) }
        xor(a: __m512i, b: __m512i) -> __m512i { _mm512_xor_si512(a, b) }
        add(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi32(a, b) }
        sub(a: __m512i, b: __m512i) -> __m512i { _mm512_sub_epi32(a, b) }
        shift_right(a: __m512i, bits: u32) -> __m512i { _mm512_srl_epi32(a, _mm_cvtsi32_si128(bits.cast_signed())) }
        equal(a: __m512i, b: __m512i) -> Mask { _mm512_cmpeq_epi32_mask(a, b).into() }
        negative(a: __m512i) -> Mask { _mm512_cmplt_epi32_mask(a, _mm512_setzero_si512()).into() }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> __m512i {
        // SAFETY: the slicing checks that 64 bytes can be read.
        unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
    }

    #[inline(always)]
    fn gather_pairs(self, bytes: &[u8], offsets: __m512i) -> (__m512i, __m512i) {
        // SAFETY: `self` exists only if the CPU has these instructions, which touch no memory.
        unsafe {
            let low = self.0.gather_pairs(bytes, _mm512_castsi512_si256(offsets));
            let high = self.0.gather_pairs(bytes, _mm512_extracti64x4_epi64::<1>(offsets));
            (
                _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low.0), high.0),
                _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low.1), high.1),
            )
        }
    }

    #[inline(always)]
    fn compress(self, values: __m512i, chosen: Mask, out: &mut [u16]) {
        // SAFETY: the slicing checks that 32 bytes can be written.
        unsafe {
            // On AMD, a compress and a separate store are far faster than a compressing store.
            let packed = _mm512_cvtepi32_epi16(_mm512_maskz_compress_epi32(chosen as u16, values));
            _mm256_storeu_si256(out[..16].as_mut_ptr().cast(), packed);
        }
    }
}
