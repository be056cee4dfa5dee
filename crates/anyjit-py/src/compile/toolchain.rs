//! Hands LLVM text to the Python half of the package, which has llvmlite.

use anyjit::{Cpu, Language, Toolchain};
use anyjit_ir::HostTraits;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// Each thread keeps a few megabytes of LLVM's, and more would only wait for the largest function.
const MAX_THREADS: usize = 8;

/// Makes a code object, which AMD's runtimes load, of LLVM's object.
#[pyfunction]
pub fn link_code_object(object: &[u8]) -> PyResult<Vec<u8>> {
    anyjit::link_code_object(object).map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

#[pyfunction]
pub fn undefined_symbols(object: &[u8]) -> PyResult<Vec<&str>> {
    anyjit::undefined_symbols(object).map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

/// The names of the CPUs that code can be compiled for, the one that images get by default, and this machine's.
#[pyfunction]
pub fn cpu_names() -> (Vec<&'static str>, &'static str, &'static str) {
    (Cpu::names(), Cpu::DEFAULT_NAME, Cpu::this().name())
}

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

    fn threads(&self) -> usize {
        anyjit_runtime::thread_count().min(MAX_THREADS)
    }

    fn host_objects(&mut self, modules: Vec<(String, bool)>) -> Result<Vec<Vec<u8>>, String> {
        let outcome = self
            .toolchain
            .call_method1("host_objects", (modules, self.threads()))
            .and_then(|objects| objects.extract());
        outcome.map_err(|error| self.error.insert(error).to_string())
    }

    fn kernels(&mut self, language: &Language, modules: Vec<String>) -> Result<Vec<Vec<u8>>, String> {
        let outcome = self
            .toolchain
            .call_method1("kernels", (language.to_string(), modules))
            .and_then(|objects| objects.extract());
        outcome.map_err(|error| self.error.insert(error).to_string())
    }
}
