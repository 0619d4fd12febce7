//! A random orthogonal map in O(d log d), after which every coordinate of a vector looks Gaussian.
//!
//! Each of four rounds negates some coordinates, and applies the Hadamard transform to the longest
//! power of two of them: the first ones in rounds 0 and 2, and the last ones in rounds 1 and 3. Where that
//! is not all of them, the round ends by turning the halves `(a, b)` into `(a + b, a - b) / √2`.

use std::f32::consts::FRAC_1_SQRT_2;

use crate::kernels::kernels;

const ROUNDS: usize = 4;

pub struct Rotation {
    /// 1 or -1, round after round.
    signs: Vec<f32>,
}

pub fn padded(dimensions: usize) -> usize {
    dimensions.next_multiple_of(64)
}

impl Rotation {
    pub fn sign_bytes(dimensions: usize) -> usize {
        ROUNDS * padded(dimensions) / 8
    }

    pub fn new(sign_bits: &[u8]) -> Self {
        let signs = |byte: u8| (0..8).map(move |bit| if byte >> bit & 1 == 0 { 1.0 } else { -1.0 });
        Self {
            signs: sign_bits.iter().flat_map(|&byte| signs(byte)).collect(),
        }
    }

    pub fn load(sign_bits: &[u8], dimensions: usize) -> Option<Self> {
        (sign_bits.len() == Self::sign_bytes(dimensions)).then(|| Self::new(sign_bits))
    }

    /// Pads the vector with zeros, and rotates it.
    pub fn apply(&self, rotated: &mut Vec<f32>) {
        let length = self.signs.len() / ROUNDS;
        rotated.resize(length, 0.0);
        let span = 1 << length.ilog2();
        for (round, signs) in self.signs.chunks_exact(length).enumerate() {
            rotated
                .iter_mut()
                .zip(signs)
                .for_each(|(value, sign)| *value *= sign);
            let start = round % 2 * (length - span);
            kernels().hadamard(&mut rotated[start..start + span]);
            if span < length {
                let (low, high) = rotated.split_at_mut(length / 2);
                for (a, b) in low.iter_mut().zip(high) {
                    (*a, *b) = ((*a + *b) * FRAC_1_SQRT_2, (*a - *b) * FRAC_1_SQRT_2);
                }
            }
        }
    }
}
