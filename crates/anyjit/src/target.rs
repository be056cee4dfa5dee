//! What regions are compiled for. Back ends register their targets in Python, and each names one of the languages here.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use anyjit_emit::KernelTarget;
use anyjit_ir::DeviceTraits;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Target {
    /// Without its architecture. It keeps apart the code of back ends that share a language.
    pub name: String,
    pub language: Language,
}

/// What the emitters can write.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Language {
    Host,
    /// The host, standing in for a device to run an explicit kernel.
    HostKernel,
    Spirv,
    OpenClC,
    /// With an architecture, such as `sm_90`.
    Ptx(String),
    /// With an architecture, such as `gfx90a`.
    Amdgpu(String),
}

impl Language {
    /// Those of its best devices. A target or a driver may say that one can do less.
    pub fn traits(&self) -> DeviceTraits {
        DeviceTraits {
            float64: true,
            rounds_float32: true,
            subnormals32: true,
            atomics64: true,
            float_atomics: matches!(self, Self::Ptx(_)),
            large_groups: true,
            is_gpu: matches!(self, Self::Ptx(_) | Self::Amdgpu(_)),
            subgroups: self.compute_capability().is_some_and(|capability| capability >= 70),
            shuffles: false,
            vector_accesses: matches!(self, Self::Ptx(_) | Self::Amdgpu(_)),
            narrows_floats: false,
            libm: !matches!(self, Self::Ptx(_) | Self::Amdgpu(_)),
            may_be_intel_cpu: matches!(self, Self::Spirv | Self::OpenClC),
            is_host: *self == Self::HostKernel,
            holds_arguments: false,
        }
    }

    /// For one of NVIDIA's architectures, such as 90 for `sm_90` and `sm_90a`.
    pub fn compute_capability(&self) -> Option<u32> {
        let Self::Ptx(architecture) = self else { return None };
        architecture.strip_prefix("sm_")?.trim_end_matches('a').parse().ok()
    }

    /// What writes its kernels, if it has any.
    pub(crate) fn emitter(&self) -> Option<KernelTarget> {
        match self {
            Self::Host | Self::HostKernel => None,
            Self::Spirv => Some(KernelTarget::Spirv),
            Self::OpenClC => Some(KernelTarget::OpenClC),
            Self::Ptx(_) => Some(KernelTarget::Nvptx),
            Self::Amdgpu(_) => Some(KernelTarget::Amdgpu),
        }
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Ok(match (name, name.split_once(':')) {
            ("host", _) => Self::Host,
            ("host-kernel", _) => Self::HostKernel,
            ("spirv", _) => Self::Spirv,
            ("opencl-c", _) => Self::OpenClC,
            (_, Some(("ptx", architecture))) => Self::Ptx(architecture.into()),
            (_, Some(("amdgpu", architecture))) => Self::Amdgpu(architecture.into()),
            _ => return Err(format!("{name:?} is not a kernel language")),
        })
    }
}

impl Display for Language {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::HostKernel => f.write_str("host-kernel"),
            Self::Spirv => f.write_str("spirv"),
            Self::OpenClC => f.write_str("opencl-c"),
            Self::Ptx(architecture) => write!(f, "ptx:{architecture}"),
            Self::Amdgpu(architecture) => write!(f, "amdgpu:{architecture}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_prints_as_the_name_that_it_was_read_from() {
        for name in ["host", "host-kernel", "spirv", "opencl-c", "ptx:sm_90", "amdgpu:gfx90a"] {
            assert_eq!(name.parse::<Language>().unwrap().to_string(), name);
        }
        assert!("metal".parse::<Language>().is_err() && "ptx".parse::<Language>().is_err());
    }
}
