//! Hands LLVM text to the Python half of the package, which has llvmlite.

use anyjit::{Cpu, Target, Toolchain};
use anyjit_ir::HostTraits;
use pyo3::prelude::*;

pub struct PyToolchain<'py> {
    pub toolchain: Bound<'py, PyAny>,
    pub cpu: Cpu,
    /// What Python raised. The compiler sees only its text.
    pub error: Option<PyErr>,
}

impl Toolchain for PyToolchain<'_> {
    fn host(&self) -> HostTraits {
        self.cpu.traits()
    }

    fn host_object(&mut self, module: &str, optimises: bool) -> Result<Vec<u8>, String> {
        let outcome = self
            .toolchain
            .call_method1("host_object", (module, optimises))
            .and_then(|object| object.extract());
        outcome.map_err(|error| self.error.insert(error).to_string())
    }

    fn kernels(&mut self, target: &Target, modules: Vec<String>) -> Result<Vec<Vec<u8>>, String> {
        let outcome = self
            .toolchain
            .call_method1("kernels", (target.to_string(), modules))
            .and_then(|objects| objects.extract());
        outcome.map_err(|error| self.error.insert(error).to_string())
    }
}
