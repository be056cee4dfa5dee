//! The microarchitecture levels of x86-64.

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::__cpuid_count;

use anyjit_ir::HostTraits;

use super::Cpu;
use crate::record::digest;

pub const LEVELS: [(&str, HostTraits); 4] = [
    ("x86-64", HostTraits::SSE2),
    ("x86-64-v2", HostTraits::SSE2),
    ("x86-64-v3", HostTraits::AVX2),
    ("x86-64-v4", HostTraits::AVX512),
];
pub const DEFAULT_LEVEL: &str = "x86-64-v3";

pub fn this() -> Cpu {
    let [vendor, model, extended, more] =
        [(0, 0), (1, 0), (7, 0), (7, 1)].map(|(leaf, part)| __cpuid_count(leaf, part));
    // The level also tells what the system has switched on. The other registers differ from core to core.
    Cpu::Exact(digest(&(
        [vendor.ebx, model.eax, model.ecx, model.edx, extended.ebx, extended.ecx, extended.edx, more.eax],
        level(),
    )))
}

pub fn level() -> u8 {
    let steps = [
        has!("sse4.2") && has!("ssse3") && has!("popcnt") && has!("cmpxchg16b"),
        has!("avx2")
            && has!("fma")
            && has!("bmi1")
            && has!("bmi2")
            && has!("f16c")
            && has!("lzcnt")
            && has!("movbe"),
        has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl"),
    ];
    1 + steps.iter().take_while(|&&has_all| has_all).count() as u8
}
