use std::array::from_fn;

/// One SIMD register of floats, and its twin of bytes. Loads and stores use the front of a slice,
/// which must be long enough.
pub(super) trait Lanes: Copy {
    const WIDTH: usize;
    /// `4 * WIDTH` bytes, also read as 16-bit words.
    type Bytes: Copy;

    fn splat(value: f32) -> Self;
    fn load(values: &[f32]) -> Self;
    fn widen(numbers: &[u8]) -> Self;
    fn store(self, values: &mut [f32]);
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// `self * factor + addend`
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sum(self) -> f32;
    fn any_above(self, bound: f32) -> bool;

    fn load_bytes(bytes: &[u8]) -> Self::Bytes;
    fn store_words(words: Self::Bytes, into: &mut [u16]);
    /// Looks up the low, and the high, half of each code in its own 16 bytes of `tables`.
    fn look_up(tables: Self::Bytes, codes: Self::Bytes) -> [Self::Bytes; 2];
    fn add_words(a: Self::Bytes, b: Self::Bytes) -> Self::Bytes;
    fn high_bytes(words: Self::Bytes) -> Self::Bytes;

    /// A byte of 0 or 1 for each bit, the lowest first.
    #[inline(always)]
    fn spread_bits(bits: &[u8]) -> Self::Bytes {
        let mut bytes = [[0; 8]; 8];
        for (eight, bits) in bytes.iter_mut().zip(&bits[..Self::WIDTH / 2]) {
            // Each byte keeps another bit of a copy, and the sum carries that into its highest.
            let kept = (u64::from(*bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
            *eight = ((kept + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101).to_le_bytes();
        }
        Self::load_bytes(bytes.as_flattened())
    }
}

/// Inlines each function, so that it takes on its kernel's features, and lets it use intrinsics.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsics {
    ($(fn $name:ident $arguments:tt $(-> $output:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name $arguments $(-> $output)? {
            // SAFETY: see the top of the file that uses this macro.
            unsafe { $body }
        }
    )*};
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) use intrinsics;

/// Plain arrays, which the compiler vectorises as far as every processor of the target allows.
#[derive(Clone, Copy)]
pub(super) struct Plain([f32; 4]);

impl Lanes for Plain {
    const WIDTH: usize = 4;
    type Bytes = [u16; 8];

    fn splat(value: f32) -> Self {
        Self([value; 4])
    }

    fn load(values: &[f32]) -> Self {
        Self(from_fn(|lane| values[..4][lane]))
    }

    fn widen(numbers: &[u8]) -> Self {
        Self(from_fn(|lane| numbers[..4][lane].into()))
    }

    fn store(self, values: &mut [f32]) {
        values[..4].copy_from_slice(&self.0);
    }

    fn add(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane] + other.0[lane]))
    }

    fn sub(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane] - other.0[lane]))
    }

    fn max(self, other: Self) -> Self {
        Self(from_fn(|lane| self.0[lane].max(other.0[lane])))
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(from_fn(|lane| {
            self.0[lane] * factor.0[lane] + addend.0[lane]
        }))
    }

    fn sum(self) -> f32 {
        self.0.iter().sum()
    }

    fn any_above(self, bound: f32) -> bool {
        self.0.iter().any(|value| *value > bound)
    }

    fn load_bytes(bytes: &[u8]) -> Self::Bytes {
        from_fn(|word| u16::from_le_bytes([bytes[2 * word], bytes[2 * word + 1]]))
    }

    fn store_words(words: Self::Bytes, into: &mut [u16]) {
        into[..8].copy_from_slice(&words);
    }

    fn look_up(tables: Self::Bytes, codes: Self::Bytes) -> [Self::Bytes; 2] {
        let entry = |code: u16| tables[usize::from(code & 15) / 2] >> (8 * (code & 1)) & 255;
        [0, 4].map(|shift| codes.map(|pair| entry(pair >> shift) | entry(pair >> (8 + shift)) << 8))
    }

    fn add_words(a: Self::Bytes, b: Self::Bytes) -> Self::Bytes {
        from_fn(|word| a[word].wrapping_add(b[word]))
    }

    fn high_bytes(words: Self::Bytes) -> Self::Bytes {
        words.map(|word| word >> 8)
    }
}
