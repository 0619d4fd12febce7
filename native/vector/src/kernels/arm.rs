//! NEON.
//!
//! The register type is private to this file, and only the kernels compiled here use it, so every
//! intrinsic runs after `detect` has found its feature. Every pointer comes from a slice that was just
//! cut to the length of the access.

use std::arch::aarch64::*;

use super::lanes::{Lanes, intrinsics};
use super::{Kernels, compile_kernels};

pub(super) struct Neon(());

compile_kernels!(Neon, Quad, 12, #[target_feature(enable = "neon")]);

impl Neon {
    pub fn detect() -> Option<&'static dyn Kernels> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(&Self(()))
    }
}

#[derive(Clone, Copy)]
struct Quad(float32x4_t);

impl Lanes for Quad {
    const WIDTH: usize = 4;
    type Bytes = uint16x8_t;

    intrinsics! {
        fn splat(value: f32) -> Self { Self(vdupq_n_f32(value)) }
        fn load(values: &[f32]) -> Self { Self(vld1q_f32(values[..4].as_ptr())) }
        fn widen(numbers: &[u8]) -> Self {
            let bytes = vcreate_u8(numbers[..4].as_ptr().cast::<u32>().read_unaligned().into());
            Self(vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes)))))
        }
        fn store(self, values: &mut [f32]) { vst1q_f32(values[..4].as_mut_ptr(), self.0) }
        fn add(self, other: Self) -> Self { Self(vaddq_f32(self.0, other.0)) }
        fn sub(self, other: Self) -> Self { Self(vsubq_f32(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(vmaxnmq_f32(self.0, other.0)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(vfmaq_f32(addend.0, self.0, factor.0)) }
        fn sum(self) -> f32 { vaddvq_f32(self.0) }
        fn any_above(self, bound: f32) -> bool { vmaxvq_u32(vcgtq_f32(self.0, vdupq_n_f32(bound))) != 0 }
        fn load_bytes(bytes: &[u8]) -> uint16x8_t { vreinterpretq_u16_u8(vld1q_u8(bytes[..16].as_ptr())) }
        fn store_words(words: uint16x8_t, into: &mut [u16]) { vst1q_u16(into[..8].as_mut_ptr(), words) }
        fn look_up(tables: uint16x8_t, codes: uint16x8_t) -> [uint16x8_t; 2] {
            let (tables, codes) = (vreinterpretq_u8_u16(tables), vreinterpretq_u8_u16(codes));
            let low = vqtbl1q_u8(tables, vandq_u8(codes, vdupq_n_u8(15)));
            let high = vqtbl1q_u8(tables, vshrq_n_u8::<4>(codes));
            [vreinterpretq_u16_u8(low), vreinterpretq_u16_u8(high)]
        }
        fn add_words(a: uint16x8_t, b: uint16x8_t) -> uint16x8_t { vaddq_u16(a, b) }
        fn high_bytes(words: uint16x8_t) -> uint16x8_t { vshrq_n_u16::<8>(words) }
    }
}
