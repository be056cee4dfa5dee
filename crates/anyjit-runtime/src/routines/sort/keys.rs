//! The four types that are really sorted, and how every other is turned into one of them.

/// None that is compared is NaN.
pub trait Key: Copy + PartialOrd + Default {
    const IS_FLOAT: bool;
    /// What fills the spare lanes of a vector.
    #[cfg(target_arch = "x86_64")]
    const GREATEST: Self;

    /// The value of an integer, or the bits of a float.
    fn to_integer(self) -> i64;
    fn from_integer(value: i64) -> Self;
}

pub trait Element: Copy {
    type Key: Key;

    /// Keys are in the order of their elements.
    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;

    fn is_nan(self) -> bool {
        self.key().partial_cmp(&self.key()).is_none()
    }

    /// A number in the order of the elements, which is the same for both zeros and for all NaNs.
    fn rank(self) -> u64 {
        let bits = self.key().to_integer();
        let width = 8 * size_of::<Self::Key>();
        let size = bits & (i64::MAX >> (64 - width));
        let signed = if Self::Key::IS_FLOAT && bits < 0 { -size } else { bits };
        (if self.is_nan() { i64::MAX >> (64 - width) } else { signed }) as u64 ^ (1 << 63)
    }
}

macro_rules! keys {
    ($($integer:ty, $float:ty;)*) => {$(
        impl Key for $integer {
            const IS_FLOAT: bool = false;
            #[cfg(target_arch = "x86_64")]
            const GREATEST: Self = Self::MAX;

            fn to_integer(self) -> i64 {
                self.into()
            }

            fn from_integer(value: i64) -> Self {
                value as Self
            }
        }

        impl Key for $float {
            const IS_FLOAT: bool = true;
            #[cfg(target_arch = "x86_64")]
            const GREATEST: Self = Self::INFINITY;

            fn to_integer(self) -> i64 {
                (self.to_bits() as $integer).into()
            }

            fn from_integer(value: i64) -> Self {
                Self::from_bits(value as _)
            }
        }
    )*};
}

keys!(i32, f32; i64, f64;);

macro_rules! elements {
    ($($element:ty => $key:ty $(, $flip:expr)?;)*) => {$(
        impl Element for $element {
            type Key = $key;

            fn key(self) -> $key {
                self as $key $(^ $flip)?
            }

            fn from_key(key: $key) -> Self {
                (key $(^ $flip)?) as Self
            }
        }
    )*};
}

elements! {
    i8 => i32; i16 => i32; i32 => i32; i64 => i64; f32 => f32; f64 => f64;
    u8 => i32; u16 => i32; u32 => i32, i32::MIN; u64 => i64, i64::MIN;
}
