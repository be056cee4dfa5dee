//! Which processors some code can run on. This is decided without LLVM.

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::__cpuid_count;

use anyjit_ir::HostTraits;
use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::record::digest;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cpu {
    /// One of the x86-64 microarchitecture levels, 1 to 4.
    Level(u8),
    /// Only a processor of the model and features that have this digest.
    Exact(Digest),
}

impl Cpu {
    pub fn this() -> Self {
        let [vendor, model, extended, more] =
            [(0, 0), (1, 0), (7, 0), (7, 1)].map(|(leaf, part)| __cpuid_count(leaf, part));
        // The level also tells what the system has switched on. The other registers differ from core to core.
        Self::Exact(digest(&(
            [vendor.ebx, model.eax, model.ecx, model.edx, extended.ebx, extended.ecx, extended.edx, more.eax],
            level(),
        )))
    }

    pub fn from_name(name: &str) -> Option<Self> {
        let levels = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"];
        let level = levels.iter().position(|level| *level == name).map(|at| Self::Level(at as u8 + 1));
        level.or((name == "native").then(Self::this))
    }

    pub fn traits(self) -> HostTraits {
        match if let Self::Level(level) = self { level } else { level() } {
            4 => HostTraits::AVX512,
            3 => HostTraits::AVX2,
            _ => HostTraits::SSE2,
        }
    }

    pub fn is_here(self) -> bool {
        match self {
            Self::Level(needed) => needed <= level(),
            exact => exact == Self::this(),
        }
    }
}

fn level() -> u8 {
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
