//! What the host's processor can do, as far as that decides the code that it gets.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostTraits {
    /// The size of a vector register.
    pub vector_bytes: u32,
    /// The size of the narrowest element that it can load and store under a mask, if it can any.
    pub narrowest_masked: Option<u32>,
    /// Whether vectors of 64-bit integers can be multiplied, and converted to and from floats.
    pub has_long_arithmetic: bool,
}

impl HostTraits {
    pub const SSE2: Self = Self { vector_bytes: 16, narrowest_masked: None, has_long_arithmetic: false };
    pub const AVX2: Self = Self { vector_bytes: 32, narrowest_masked: Some(4), has_long_arithmetic: false };
    pub const AVX512: Self = Self { vector_bytes: 64, narrowest_masked: Some(1), has_long_arithmetic: true };

    pub fn can_mask(self, element_bytes: u32) -> bool {
        self.narrowest_masked.is_some_and(|narrowest| element_bytes >= narrowest)
    }
}
