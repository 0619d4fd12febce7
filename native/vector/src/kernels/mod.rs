//! The inner loops. Each is written once in `generic`, over the few operations of [`lanes::Lanes`],
//! and compiled for each instruction set. The best that the processor has is chosen at run time.

#[cfg(target_arch = "aarch64")]
mod arm;
mod generic;
mod lanes;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use once_cell::sync::Lazy;

/// How many vectors one block of sign codes holds.
pub const BLOCK_VECTORS: usize = 32;

pub fn kernels() -> &'static dyn Kernels {
    static BEST: Lazy<&'static dyn Kernels> = Lazy::new(|| supported().pop().unwrap_or(&Portable));
    *BEST
}

/// From slowest to fastest.
fn supported() -> Vec<&'static dyn Kernels> {
    let portable: &'static dyn Kernels = &Portable;
    #[cfg(target_arch = "x86_64")]
    return [Some(portable), x86::Avx2::detect(), x86::Avx512::detect()]
        .into_iter()
        .flatten()
        .collect();
    #[cfg(target_arch = "aarch64")]
    return [Some(portable), arm::Neon::detect()]
        .into_iter()
        .flatten()
        .collect();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    vec![portable]
}

/// Centroids laid out for [`Kernels::assign`]: in panels, each of which holds half the squared norms of
/// a few centroids, negated, and then those centroids' values dimension by dimension.
pub struct Panels {
    dimensions: usize,
    values: Vec<f32>,
}

#[derive(Clone, Copy)]
pub struct Match {
    pub centroid: u32,
    /// `x·c - |c|²/2`, which is highest for the nearest centroid.
    pub score: f32,
}

impl Match {
    pub const NONE: Self = Self {
        centroid: 0,
        score: f32::NEG_INFINITY,
    };
}

/// Slices of unequal length are cut to the shortest; no kernel reads out of bounds.
pub trait Kernels: Sync {
    fn dot(&self, a: &[f32], b: &[f32]) -> f32;

    fn squared_l2(&self, a: &[f32], b: &[f32]) -> f32;

    fn byte_dot(&self, numbers: &[u8], query: &[f32]) -> f32;

    fn pack(&self, centroids: &[f32], dimensions: usize) -> Panels;

    /// Each vector's nearest centroid by L2. The vectors have the centroids' dimensions.
    fn assign(&self, centroids: &Panels, vectors: &[&[f32]]) -> Vec<Match>;

    /// Each vector's [`Match::score`] for every centroid, and then some padding.
    fn scores(&self, centroids: &Panels, vectors: &[&[f32]]) -> Vec<Vec<f32>>;

    /// The orthonormal Walsh-Hadamard transform, of a power of two of at least 16 values.
    fn hadamard(&self, values: &mut [f32]);

    /// Rounds `values * scale` to the nearest of `2^bits` levels, one apart and centred on zero.
    /// Gives each level, and its number from the lowest.
    fn quantize(
        &self,
        values: &[f32],
        scale: f32,
        bits: u32,
        levels: &mut [f32],
        numbers: &mut [u8],
    );

    /// The inner product of `query`, a multiple of 64 long, with numbers stored as bit planes.
    fn plane_dot(&self, planes: &[u8], query: &[f32]) -> f32;

    /// For each vector of a block, the sum of the table entries that its 4-bit codes select. Both
    /// slices have 16 bytes for each group of 4 dimensions. Code byte `i` holds vector `i` in its low
    /// half and vector `i + 16` in its high half.
    fn scan_block(&self, codes: &[u8], tables: &[u8]) -> [u32; BLOCK_VECTORS];
}

/// Implements [`Kernels`] for `$set`, of which a value must exist only where the features do.
/// `$tile` is how many vectors `assign` keeps in registers.
macro_rules! compile_kernels {
    ($set:ty, $lanes:ty, $tile:literal, $(#[$features:meta])?) => {
        impl $crate::kernels::Kernels for $set {
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                dot(a: &[f32], b: &[f32]) -> f32);
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                squared_l2(a: &[f32], b: &[f32]) -> f32);
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                byte_dot(numbers: &[u8], query: &[f32]) -> f32);
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                pack(centroids: &[f32], dimensions: usize) -> $crate::kernels::Panels);
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                assign<$tile>(centroids: &$crate::kernels::Panels, vectors: &[&[f32]])
                    -> Vec<$crate::kernels::Match>);
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                scores<$tile>(centroids: &$crate::kernels::Panels, vectors: &[&[f32]]) -> Vec<Vec<f32>>);
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                hadamard(values: &mut [f32]) -> ());
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                quantize(values: &[f32], scale: f32, bits: u32, levels: &mut [f32], numbers: &mut [u8]) -> ());
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                plane_dot(planes: &[u8], query: &[f32]) -> f32);
            $crate::kernels::compile_kernels!(@each $lanes, [$(#[$features])?],
                scan_block(codes: &[u8], tables: &[u8]) -> [u32; $crate::kernels::BLOCK_VECTORS]);
        }
    };
    (@each $lanes:ty, [$(#[$features:meta])?],
        $name:ident $(<$tile:literal>)? ($($argument:ident: $type:ty),*) -> $output:ty) => {
        fn $name(&self, $($argument: $type),*) -> $output {
            $(#[$features])?
            unsafe fn compiled($($argument: $type),*) -> $output {
                $crate::kernels::generic::$name::<$lanes $(, $tile)?>($($argument),*)
            }
            // SAFETY: `self` exists, so the processor has the features.
            unsafe { compiled($($argument),*) }
        }
    };
}
use compile_kernels;

struct Portable;
compile_kernels!(Portable, lanes::Plain, 4,);
