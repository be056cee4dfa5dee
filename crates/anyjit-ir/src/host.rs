//! What the host's processor can do, as far as that decides the code that it gets.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostTraits {
    /// The size of a vector register.
    pub vector_bytes: u32,
    /// The size of the narrowest element that it can load and store under a mask, if it can any.
    pub narrowest_masked: Option<u32>,
    /// Whether vectors of 64-bit integers can be multiplied.
    pub multiplies_longs: bool,
    /// Whether vectors of 64-bit integers can be converted to and from floats.
    pub converts_longs: bool,
    /// Whether it counts the ones and the leading zeros in vectors with no table.
    pub counts_bits: bool,
}

impl HostTraits {
    pub const SSE2: Self = Self {
        vector_bytes: 16,
        narrowest_masked: None,
        multiplies_longs: false,
        converts_longs: false,
        counts_bits: false,
    };
    pub const AVX2: Self = Self { vector_bytes: 32, narrowest_masked: Some(4), ..Self::SSE2 };
    pub const AVX512: Self = Self {
        vector_bytes: 64,
        narrowest_masked: Some(1),
        multiplies_longs: true,
        converts_longs: true,
        counts_bits: false,
    };
    pub const NEON: Self = Self { converts_longs: true, counts_bits: true, ..Self::SSE2 };

    pub fn can_mask(self, element_bytes: u32) -> bool {
        self.narrowest_masked.is_some_and(|narrowest| element_bytes >= narrowest)
    }
}
