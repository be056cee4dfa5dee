//! The levels of AArch64. Beyond the baseline, code uses only the atomics of the Large System Extensions.

use anyjit_ir::HostTraits;

use super::Cpu;

pub const LEVELS: [(&str, HostTraits); 2] =
    [("armv8-a", HostTraits::NEON), ("armv8-a+lse", HostTraits::NEON)];
pub const DEFAULT_LEVEL: &str = "armv8-a";

/// A level, and not a model, since one chip often has cores of several.
pub fn this() -> Cpu {
    Cpu::Level(level())
}

pub fn level() -> u8 {
    1 + u8::from(std::arch::is_aarch64_feature_detected!("lse"))
}
