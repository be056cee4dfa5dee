//! What a device can do, as far as that decides the code that it gets.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DeviceTraits {
    /// Whether it computes in double precision.
    pub float64: bool,
    /// Whether its float32 division and square roots are correctly rounded.
    pub rounds_float32: bool,
    /// Whether its arithmetic keeps subnormal float32 numbers, or the user lets it flush them to zero.
    pub subnormals32: bool,
    /// Whether it has atomics on 64-bit elements.
    pub atomics64: bool,
    /// Whether it adds floats atomically in one instruction.
    pub float_atomics: bool,
    /// Whether a work-group can have 256 work-items.
    pub large_groups: bool,
    /// Whether it gets a GPU's schedule, in which the work-items of a group work together.
    pub is_gpu: bool,
    /// Whether it has `Butterfly` and `Collective`, over 32 lanes. Any kernel can then have groups of 256.
    pub subgroups: bool,
    /// Whether it has `Butterfly` over as many lanes as its driver gives each kernel, which `Lanes` tells.
    pub shuffles: bool,
    /// Whether it loads and stores an aligned vector of up to 16 bytes in one instruction.
    pub vector_accesses: bool,
    /// It has no float64, and the user lets Python's floats be single precision there.
    pub narrows_floats: bool,
    /// Whether its driver supplies the functions of `Libm`.
    pub libm: bool,
    /// Its driver may be Intel's OpenCL runtime for CPUs, which compiles some patterns wrongly.
    pub may_be_intel_cpu: bool,
    /// It is the host, standing in for a device to run an explicit kernel.
    pub is_host: bool,
    /// Some arguments begin on the device, and the results must end there.
    pub holds_arguments: bool,
}
