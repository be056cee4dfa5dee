//! A device's description as Python has it: a dict with the fields of `anyjit.backends.Description`.

use anyjit_device::{Description, DeviceKind, Identity, KernelLanguage};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Facts {
    name: String,
    #[pyo3(item("type"))]
    kind: String,
    language: String,
    architecture: String,
    ordinal: i32,
    uuid: Option<String>,
    pci_address: Option<String>,
    has_float64: bool,
    has_atomics64: bool,
    rounds_float32: bool,
    has_subnormals32: bool,
    has_shuffles: bool,
    compute_units: u32,
    vector_lanes: u32,
    largest_group: usize,
    largest_group_sizes: [usize; 3],
    local_memory: usize,
    parameter_bytes: usize,
    largest_allocation: usize,
    total_memory: usize,
}

impl From<Description> for Facts {
    fn from(about: Description) -> Self {
        Self {
            name: about.name,
            kind: about.kind.to_string(),
            language: about.language.to_string(),
            architecture: about.architecture,
            ordinal: about.ordinal,
            uuid: about.identity.uuid,
            pci_address: about.identity.pci_address,
            has_float64: about.has_float64,
            has_atomics64: about.has_atomics64,
            rounds_float32: about.rounds_float32,
            has_subnormals32: about.has_subnormals32,
            has_shuffles: about.has_shuffles,
            compute_units: about.compute_units,
            vector_lanes: about.vector_lanes,
            largest_group: about.largest_group,
            largest_group_sizes: about.largest_group_sizes,
            local_memory: about.local_memory_bytes,
            parameter_bytes: about.parameter_bytes,
            largest_allocation: about.largest_allocation,
            total_memory: about.memory_bytes,
        }
    }
}

impl TryFrom<Facts> for Description {
    type Error = PyErr;

    fn try_from(facts: Facts) -> PyResult<Self> {
        let unknown = |what: &str| PyValueError::new_err(format!("{what:?} is not a type or a language"));
        Ok(Self {
            kind: facts.kind.parse::<DeviceKind>().map_err(|_| unknown(&facts.kind))?,
            language: facts.language.parse::<KernelLanguage>().map_err(|_| unknown(&facts.language))?,
            name: facts.name,
            architecture: facts.architecture,
            ordinal: facts.ordinal,
            identity: Identity { uuid: facts.uuid, pci_address: facts.pci_address },
            has_float64: facts.has_float64,
            has_atomics64: facts.has_atomics64,
            rounds_float32: facts.rounds_float32,
            has_subnormals32: facts.has_subnormals32,
            has_shuffles: facts.has_shuffles,
            compute_units: facts.compute_units,
            vector_lanes: facts.vector_lanes,
            largest_group: facts.largest_group,
            largest_group_sizes: facts.largest_group_sizes,
            local_memory_bytes: facts.local_memory,
            parameter_bytes: facts.parameter_bytes,
            largest_allocation: facts.largest_allocation,
            memory_bytes: facts.total_memory,
        })
    }
}
