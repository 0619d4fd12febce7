//! AVX2 and AVX-512.
//!
//! The register types are private to this file, and only the kernels compiled here use them, so
//! every intrinsic runs after `detect` has found its feature. Every pointer comes from a slice that
//! was just cut to the length of the access.

use std::arch::x86_64::*;

use super::lanes::{Lanes, intrinsics};
use super::{Kernels, compile_kernels};

pub(super) struct Avx2(());
pub(super) struct Avx512(());

compile_kernels!(Avx2, Ymm, 6, #[target_feature(enable = "avx2,fma")]);
compile_kernels!(Avx512, Zmm, 12, #[target_feature(enable = "avx512f,avx512bw")]);

impl Avx2 {
    pub fn detect() -> Option<&'static dyn Kernels> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(&Self(()))
    }
}

impl Avx512 {
    pub fn detect() -> Option<&'static dyn Kernels> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw"))
            .then_some(&Self(()))
    }
}

#[derive(Clone, Copy)]
struct Ymm(__m256);

impl Lanes for Ymm {
    const WIDTH: usize = 8;
    type Bytes = __m256i;

    intrinsics! {
        fn splat(value: f32) -> Self { Self(_mm256_set1_ps(value)) }
        fn load(values: &[f32]) -> Self { Self(_mm256_loadu_ps(values[..8].as_ptr())) }
        fn widen(numbers: &[u8]) -> Self {
            Self(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(numbers[..8].as_ptr().cast()))))
        }
        fn store(self, values: &mut [f32]) { _mm256_storeu_ps(values[..8].as_mut_ptr(), self.0) }
        fn add(self, other: Self) -> Self { Self(_mm256_add_ps(self.0, other.0)) }
        fn sub(self, other: Self) -> Self { Self(_mm256_sub_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_ps(self.0, other.0)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            Self(_mm256_fmadd_ps(self.0, factor.0, addend.0))
        }
        fn sum(self) -> f32 {
            let four = _mm_add_ps(_mm256_castps256_ps128(self.0), _mm256_extractf128_ps::<1>(self.0));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }
        fn any_above(self, bound: f32) -> bool {
            _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GT_OQ>(self.0, _mm256_set1_ps(bound))) != 0
        }
        fn load_bytes(bytes: &[u8]) -> __m256i { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
        fn store_words(words: __m256i, into: &mut [u16]) {
            _mm256_storeu_si256(into[..16].as_mut_ptr().cast(), words)
        }
        fn look_up(tables: __m256i, codes: __m256i) -> [__m256i; 2] {
            let low = _mm256_and_si256(codes, _mm256_set1_epi8(15));
            let high = _mm256_and_si256(_mm256_srli_epi16::<4>(codes), _mm256_set1_epi8(15));
            [_mm256_shuffle_epi8(tables, low), _mm256_shuffle_epi8(tables, high)]
        }
        fn add_words(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi16(a, b) }
        fn high_bytes(words: __m256i) -> __m256i { _mm256_srli_epi16::<8>(words) }
        fn spread_bits(bits: &[u8]) -> __m256i {
            const EACH: i64 = 0x0101_0101_0101_0101;
            let all = _mm256_set1_epi32(bits[..4].as_ptr().cast::<i32>().read_unaligned());
            let copies = _mm256_shuffle_epi8(all, _mm256_setr_epi64x(0, EACH, 2 * EACH, 3 * EACH));
            let kept = _mm256_and_si256(copies, _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64));
            _mm256_min_epu8(kept, _mm256_set1_epi8(1))
        }
    }
}

#[derive(Clone, Copy)]
struct Zmm(__m512);

impl Lanes for Zmm {
    const WIDTH: usize = 16;
    type Bytes = __m512i;

    intrinsics! {
        fn splat(value: f32) -> Self { Self(_mm512_set1_ps(value)) }
        fn load(values: &[f32]) -> Self { Self(_mm512_loadu_ps(values[..16].as_ptr())) }
        fn widen(numbers: &[u8]) -> Self {
            Self(_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(numbers[..16].as_ptr().cast()))))
        }
        fn store(self, values: &mut [f32]) { _mm512_storeu_ps(values[..16].as_mut_ptr(), self.0) }
        fn add(self, other: Self) -> Self { Self(_mm512_add_ps(self.0, other.0)) }
        fn sub(self, other: Self) -> Self { Self(_mm512_sub_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_ps(self.0, other.0)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            Self(_mm512_fmadd_ps(self.0, factor.0, addend.0))
        }
        fn sum(self) -> f32 { _mm512_reduce_add_ps(self.0) }
        fn any_above(self, bound: f32) -> bool {
            _mm512_cmp_ps_mask::<_CMP_GT_OQ>(self.0, _mm512_set1_ps(bound)) != 0
        }
        fn load_bytes(bytes: &[u8]) -> __m512i { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
        fn store_words(words: __m512i, into: &mut [u16]) {
            _mm512_storeu_si512(into[..32].as_mut_ptr().cast(), words)
        }
        fn look_up(tables: __m512i, codes: __m512i) -> [__m512i; 2] {
            let low = _mm512_and_si512(codes, _mm512_set1_epi8(15));
            let high = _mm512_and_si512(_mm512_srli_epi16::<4>(codes), _mm512_set1_epi8(15));
            [_mm512_shuffle_epi8(tables, low), _mm512_shuffle_epi8(tables, high)]
        }
        fn add_words(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi16(a, b) }
        fn high_bytes(words: __m512i) -> __m512i { _mm512_srli_epi16::<8>(words) }
        fn spread_bits(bits: &[u8]) -> __m512i {
            _mm512_maskz_set1_epi8(bits[..8].as_ptr().cast::<u64>().read_unaligned(), 1)
        }
    }
}
