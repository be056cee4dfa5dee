//! The few vector operations that a product needs, for each instruction set.

use super::Real;

/// Every method needs the type's instruction set, and memory for the lanes that it touches.
pub trait Lanes: Copy {
    type Real: Real;
    const COUNT: usize;

    unsafe fn splat(value: Self::Real) -> Self;
    unsafe fn load(from: *const Self::Real) -> Self;
    /// The other lanes are 0.
    unsafe fn load_first(from: *const Self::Real, count: usize) -> Self;
    unsafe fn store(self, to: *mut Self::Real);
    unsafe fn store_first(self, to: *mut Self::Real, count: usize);
    /// `self * factor + addend`.
    unsafe fn multiply_add(self, factor: Self, addend: Self) -> Self;
    /// Exchanges the parts of each complex number.
    unsafe fn swap_pairs(self) -> Self;
    unsafe fn prefetch(_: *const Self::Real) {}
}

/// For any processor. The compiler finds the vectors.
impl<T: Real, const N: usize> Lanes for [T; N] {
    type Real = T;
    const COUNT: usize = N;

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        [value; N]
    }

    #[inline(always)]
    unsafe fn load(from: *const T) -> Self {
        // SAFETY: the caller vouches for the memory.
        unsafe { from.cast::<Self>().read() }
    }

    #[inline(always)]
    unsafe fn load_first(from: *const T, count: usize) -> Self {
        // SAFETY: the caller vouches for `count` lanes.
        std::array::from_fn(|at| if at < count { unsafe { *from.add(at) } } else { T::ZERO })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut T) {
        // SAFETY: the caller vouches for the memory.
        unsafe { to.cast::<Self>().write(self) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut T, count: usize) {
        // SAFETY: the caller vouches for `count` lanes.
        unsafe { to.copy_from_nonoverlapping(self.as_ptr(), count) }
    }

    #[inline(always)]
    unsafe fn multiply_add(self, factor: Self, addend: Self) -> Self {
        std::array::from_fn(|at| self[at].multiply_add(factor[at], addend[at]))
    }

    #[inline(always)]
    unsafe fn swap_pairs(self) -> Self {
        std::array::from_fn(|at| self[at ^ 1])
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    macro_rules! lanes {
        ($vector:ty, $real:ty, $splat:ident, $load:ident, $store:ident, $fma:ident, $swap:expr) => {
            impl super::Lanes for $vector {
                type Real = $real;
                const COUNT: usize = size_of::<$vector>() / size_of::<$real>();

                #[inline(always)]
                unsafe fn splat(value: $real) -> Self {
                    // SAFETY: every AArch64 processor has NEON.
                    unsafe { $splat(value) }
                }

                #[inline(always)]
                unsafe fn load(from: *const $real) -> Self {
                    // SAFETY: the caller vouches for the memory.
                    unsafe { $load(from) }
                }

                /// NEON has no masks, so this and `store_first` go through an array.
                #[inline(always)]
                unsafe fn load_first(from: *const $real, count: usize) -> Self {
                    // SAFETY: the caller vouches for `count` lanes, and the array has them all.
                    unsafe { $load(<[$real; Self::COUNT]>::load_first(from, count).as_ptr()) }
                }

                #[inline(always)]
                unsafe fn store(self, to: *mut $real) {
                    // SAFETY: the caller vouches for the memory.
                    unsafe { $store(to, self) }
                }

                #[inline(always)]
                unsafe fn store_first(self, to: *mut $real, count: usize) {
                    let mut lanes = [0.0; Self::COUNT];
                    // SAFETY: the array has all the lanes, and the caller vouches for `count` of them.
                    unsafe {
                        $store(lanes.as_mut_ptr(), self);
                        // A copy of a length that is not constant would be a call.
                        for (at, lane) in lanes.into_iter().enumerate() {
                            if at < count {
                                *to.add(at) = lane;
                            }
                        }
                    }
                }

                #[inline(always)]
                unsafe fn multiply_add(self, factor: Self, addend: Self) -> Self {
                    // SAFETY: every AArch64 processor has NEON.
                    unsafe { $fma(addend, self, factor) }
                }

                #[inline(always)]
                unsafe fn swap_pairs(self) -> Self {
                    // SAFETY: every AArch64 processor has NEON.
                    unsafe { $swap(self) }
                }
            }
        };
    }

    lanes!(float32x4_t, f32, vdupq_n_f32, vld1q_f32, vst1q_f32, vfmaq_f32, vrev64q_f32);
    lanes!(float64x2_t, f64, vdupq_n_f64, vld1q_f64, vst1q_f64, vfmaq_f64, |pair| vextq_f64::<1>(pair, pair));
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    macro_rules! lanes {
        ($vector:ty, $real:ty, $splat:ident, $load:ident, $store:ident, $fma:ident, $swap:expr,
         |$at:ident, $count:ident, $value:ident| $load_first:expr, $store_first:expr) => {
            impl super::Lanes for $vector {
                type Real = $real;
                const COUNT: usize = size_of::<$vector>() / size_of::<$real>();

                #[inline(always)]
                unsafe fn splat(value: $real) -> Self {
                    // SAFETY: the caller vouches for the instruction set.
                    unsafe { $splat(value) }
                }

                #[inline(always)]
                unsafe fn load(from: *const $real) -> Self {
                    // SAFETY: the caller vouches for the instruction set and the memory.
                    unsafe { $load(from) }
                }

                #[inline(always)]
                unsafe fn load_first($at: *const $real, $count: usize) -> Self {
                    // SAFETY: as for `load`; masked lanes are not touched.
                    unsafe { $load_first }
                }

                #[inline(always)]
                unsafe fn store(self, to: *mut $real) {
                    // SAFETY: the caller vouches for the instruction set and the memory.
                    unsafe { $store(to, self) }
                }

                #[inline(always)]
                unsafe fn store_first(self, $at: *mut $real, $count: usize) {
                    let $value = self;
                    // SAFETY: as for `store`; masked lanes are not touched.
                    unsafe { $store_first }
                }

                #[inline(always)]
                unsafe fn multiply_add(self, factor: Self, addend: Self) -> Self {
                    // SAFETY: the caller vouches for the instruction set.
                    unsafe { $fma(self, factor, addend) }
                }

                #[inline(always)]
                unsafe fn swap_pairs(self) -> Self {
                    // SAFETY: the caller vouches for the instruction set.
                    unsafe { $swap(self) }
                }

                #[inline(always)]
                unsafe fn prefetch(at: *const $real) {
                    // SAFETY: a prefetch takes any address.
                    unsafe { _mm_prefetch(at.cast(), _MM_HINT_T0) }
                }
            }
        };
    }

    /// The mask of the first `count` 32-bit lanes.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn first(count: usize) -> __m256i {
        _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
    }

    lanes! {
        __m256, f32, _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, _mm256_fmadd_ps,
        _mm256_permute_ps::<0b10_11_00_01>,
        |at, count, value| _mm256_maskload_ps(at, first(count)), _mm256_maskstore_ps(at, first(count), value)
    }
    lanes! {
        __m256d, f64, _mm256_set1_pd, _mm256_loadu_pd, _mm256_storeu_pd, _mm256_fmadd_pd,
        _mm256_permute_pd::<0b0101>,
        |at, count, value| _mm256_maskload_pd(at, first(2 * count)),
        _mm256_maskstore_pd(at, first(2 * count), value)
    }
    lanes! {
        __m512, f32, _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_fmadd_ps,
        _mm512_permute_ps::<0b10_11_00_01>,
        |at, count, value| _mm512_maskz_loadu_ps(((1u32 << count) - 1) as u16, at),
        _mm512_mask_storeu_ps(at, ((1u32 << count) - 1) as u16, value)
    }
    lanes! {
        __m512d, f64, _mm512_set1_pd, _mm512_loadu_pd, _mm512_storeu_pd, _mm512_fmadd_pd,
        _mm512_permute_pd::<0b0101_0101>,
        |at, count, value| _mm512_maskz_loadu_pd(((1u32 << count) - 1) as u8, at),
        _mm512_mask_storeu_pd(at, ((1u32 << count) - 1) as u8, value)
    }
}
