//! The innermost loop: a tile of the result, held in registers.
//!
//! Tiles of every shape do the same arithmetic for an element, so how a result is cut up never shows.

use super::lanes::Lanes;
use super::pack::pack_right;
use super::small::{RUN_ROWS, Run, multiply_run};
use super::{Matrix, Product, Real};

/// With two vectors a row this fills 12 of 16 registers, and with four, 24 of 32.
pub const TILE_ROWS: usize = 6;

/// `result = scale * left @ right`, or `+=`, in real numbers. Only `left` may have gaps in its rows.
pub struct Tile<T> {
    pub result: Matrix<T>,
    pub left: Matrix<T>,
    pub right: Matrix<T>,
    pub columns: usize,
    pub depth: usize,
    pub scale: T,
    pub adds: bool,
}

type Kernel<T> = unsafe fn(&Tile<T>);
type RunKernel<T> = unsafe fn(&Run<T>);

/// What one instruction set has for one type. The processor has that set.
pub struct Kernels<T: 'static> {
    /// A power of two.
    pub lanes: usize,
    /// The columns of a whole tile.
    pub width: usize,
    /// How much of the right operand is expected to stay in the second cache.
    pub block_bytes: usize,
    /// For a whole tile of packed operands.
    pub packed: Kernel<T>,
    /// For the whole width, by rows less one.
    pub wide: [Kernel<T>; TILE_ROWS],
    /// For any width, by vectors less one and rows less one.
    pub narrow: &'static [[Kernel<T>; TILE_ROWS]],
    /// For runs of small tiles, by parts less one and rows less one.
    pub runs: [[RunKernel<T>; RUN_ROWS]; 2],
    pub pack_right: unsafe fn(&Product<T>, *mut T),
}

impl<T> Kernels<T> {
    pub fn for_shape(&self, rows: usize, columns: usize) -> Kernel<T> {
        let vectors = (columns - 1) >> self.lanes.trailing_zeros();
        (if columns == self.width { &self.wide } else { &self.narrow[vectors] })[rows - 1]
    }
}

macro_rules! kernels {
    ($(#[$features:meta])? $lanes:ty, $block_bytes:expr, $most:literal, [$($vectors:literal),*]) => {{
        type T = <$lanes as Lanes>::Real;
        const WIDTH: usize = $most * <$lanes>::COUNT;

        $(#[$features])?
        unsafe fn any<const ROWS: usize, const VECTORS: usize, const IS_NARROW: bool>(tile: &Tile<T>) {
            // SAFETY: the caller vouches for the tile.
            unsafe { multiply::<$lanes, ROWS, VECTORS, IS_NARROW, false>(tile) }
        }

        $(#[$features])?
        unsafe fn packed(tile: &Tile<T>) {
            // SAFETY: the caller vouches for the tile.
            unsafe { multiply::<$lanes, TILE_ROWS, $most, false, true>(tile) }
        }

        $(#[$features])?
        unsafe fn pack(block: &Product<T>, to: *mut T) {
            // SAFETY: the caller vouches for the block and the room.
            unsafe { pack_right::<T, WIDTH>(block, to) }
        }

        $(#[$features])?
        unsafe fn run<const ROWS: usize, const PARTS: usize>(run: &Run<T>) {
            // SAFETY: the caller vouches for the tiles.
            unsafe { multiply_run::<$lanes, ROWS, PARTS>(run) }
        }

        const fn runs<const PARTS: usize>() -> [RunKernel<T>; RUN_ROWS] {
            [run::<1, PARTS>, run::<2, PARTS>, run::<3, PARTS>, run::<4, PARTS>]
        }

        const fn by_rows<const V: usize, const N: bool>() -> [Kernel<T>; TILE_ROWS] {
            [any::<1, V, N>, any::<2, V, N>, any::<3, V, N>, any::<4, V, N>, any::<5, V, N>, any::<6, V, N>]
        }

        static KERNELS: Kernels<T> = Kernels {
            lanes: <$lanes>::COUNT,
            width: WIDTH,
            block_bytes: $block_bytes,
            packed,
            wide: by_rows::<$most, false>(),
            narrow: &[$(by_rows::<$vectors, true>()),*],
            runs: [runs::<1>(), runs::<2>()],
            pack_right: pack,
        };
        &KERNELS
    }};
}

macro_rules! choice {
    ($name:ident, $real:ty, $avx512:ident, $avx2:ident, $neon:ident, $lanes:literal) => {
        /// The kernels that this processor can run, with the fastest first.
        pub fn $name() -> impl Iterator<Item = &'static Kernels<$real>> {
            let portable = kernels!([$real; $lanes], 256 << 10, 2, [1, 2]);
            #[cfg(target_arch = "x86_64")]
            let special = {
                use std::arch::x86_64::{$avx2, $avx512};
                let wide = kernels!(
                    #[target_feature(enable = "avx512f")]
                    $avx512,
                    512 << 10,
                    4,
                    [1, 2, 3, 4]
                );
                let usual = kernels!(
                    #[target_feature(enable = "avx2,fma")]
                    $avx2,
                    256 << 10,
                    2,
                    [1, 2]
                );
                let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
                is_x86_feature_detected!("avx512f")
                    .then_some(wide)
                    .into_iter()
                    .chain(has_avx2.then_some(usual))
            };
            #[cfg(target_arch = "aarch64")]
            let special = std::iter::once(kernels!(std::arch::aarch64::$neon, 256 << 10, 4, [1, 2, 3, 4]));
            special.chain([portable])
        }
    };
}

choice!(for_singles, f32, __m512, __m256, float32x4_t, 4);
choice!(for_doubles, f64, __m512d, __m256d, float64x2_t, 2);

/// The shape of the AVX-512 kernels, for any processor.
#[cfg(test)]
pub fn widest_shape() -> &'static Kernels<f64> {
    kernels!([f64; 8], 512 << 10, 4, [1, 2, 3, 4])
}

/// # Safety
/// The processor must have `V`, and the tile's matrices must be there, with `ROWS` rows. Its columns must
/// fill `VECTORS` vectors, or if it is narrow, end in the last of them.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
unsafe fn multiply<
    V: Lanes,
    const ROWS: usize,
    const VECTORS: usize,
    const IS_NARROW: bool,
    const IS_PACKED: bool,
>(
    tile: &Tile<V::Real>,
) {
    let &Tile { result, mut left, mut right, columns, depth, scale, adds } = tile;
    let in_last = columns - (VECTORS - 1) * V::COUNT;
    // SAFETY: every access is to a row, a column and a term of the tile.
    unsafe {
        if IS_PACKED {
            // Constant strides become parts of the addresses.
            left.down = 1;
            left.across = TILE_ROWS as isize;
            right.down = (VECTORS * V::COUNT) as isize;
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    V::prefetch(result.at(row, 0).add((vector + 1) * V::COUNT - 1));
                }
            }
        }
        let zero = V::splat(Real::ZERO);
        let mut accumulators = [[zero; VECTORS]; ROWS];
        // A closure would not get the caller's instruction set.
        macro_rules! add_term {
            () => {
                let mut values = [zero; VECTORS];
                for vector in 0..VECTORS {
                    let from = right.start.add(vector * V::COUNT);
                    let is_cut = IS_NARROW && vector == VECTORS - 1;
                    values[vector] = if is_cut { V::load_first(from, in_last) } else { V::load(from) };
                }
                for row in 0..ROWS {
                    let factor = V::splat(*left.at(row, 0));
                    for vector in 0..VECTORS {
                        accumulators[row][vector] =
                            factor.multiply_add(values[vector], accumulators[row][vector]);
                    }
                }
                left = left.from(0, 1);
                right = right.from(1, 0);
            };
        }
        let rounds = if IS_PACKED { depth / 4 } else { 0 };
        for _ in 0..rounds {
            add_term!();
            add_term!();
            add_term!();
            add_term!();
        }
        for _ in 4 * rounds..depth {
            add_term!();
        }
        let scale = V::splat(scale);
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                let to = result.at(row, 0).add(vector * V::COUNT);
                let accumulator = accumulators[row][vector];
                // Some processors are slow to store under a mask, even a full one.
                if IS_NARROW && vector == VECTORS - 1 && in_last < V::COUNT {
                    let old = if adds { V::load_first(to, in_last) } else { zero };
                    accumulator.multiply_add(scale, old).store_first(to, in_last);
                } else {
                    accumulator.multiply_add(scale, if adds { V::load(to) } else { zero }).store(to);
                }
            }
        }
    }
}
