//! Which processors some code can run on. This is decided without LLVM.

#[cfg_attr(target_arch = "aarch64", path = "cpu/aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "cpu/x86_64.rs")]
mod architecture;

use anyjit_ir::HostTraits;
use serde::{Deserialize, Serialize};

use self::architecture::{LEVELS, level};
use crate::Digest;

/// It is always of this build's architecture, since nothing that another build wrote is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cpu {
    /// One of the architecture's levels, from 1. Each has all that those below it have.
    Level(u8),
    /// Only a processor of the model and features that have this digest.
    Exact(Digest),
}

impl Cpu {
    /// What images are built for unless the user says otherwise.
    pub const DEFAULT_NAME: &str = architecture::DEFAULT_LEVEL;
    const NATIVE: &str = "native";

    pub fn this() -> Self {
        architecture::this()
    }

    pub fn names() -> Vec<&'static str> {
        LEVELS.iter().map(|&(name, _)| name).chain([Self::NATIVE]).collect()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        let level = LEVELS.iter().position(|&(own, _)| own == name).map(|at| Self::Level(at as u8 + 1));
        level.or((name == Self::NATIVE).then(Self::this))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Level(level) => LEVELS[usize::from(level) - 1].0,
            Self::Exact(_) => Self::NATIVE,
        }
    }

    pub fn traits(self) -> HostTraits {
        let level = if let Self::Level(level) = self { level } else { level() };
        LEVELS[usize::from(level) - 1].1
    }

    pub fn is_here(self) -> bool {
        match self {
            Self::Level(needed) => needed <= level(),
            exact => exact == Self::this(),
        }
    }
}
