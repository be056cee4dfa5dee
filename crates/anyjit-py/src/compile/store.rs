//! The cache and images, for Python.

use std::path::PathBuf;

use anyjit::{Cpu, Digest, ImageEntry, Privacy};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::job::Job;
use crate::package::error;

/// Names this release: the Rust code, and these files of the library.
#[pyfunction]
pub fn release_digest(py: Python, library: Vec<PathBuf>) -> PyResult<Digest> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(anyjit::BUILD_HASH.as_bytes());
    // The library follows the running Python, whose `sum` and complex arithmetic have changed.
    let version = py.version_info();
    hasher.update(&[version.major, version.minor]);
    for path in library {
        hasher.update(&std::fs::read(path)?);
    }
    Ok(hasher.finalize().into())
}

#[pyclass(frozen, module = "anyjit._core")]
pub struct Cache(pub anyjit::Cache);

#[pymethods]
impl Cache {
    #[new]
    fn new(folder: PathBuf, max_bytes: u64, release: Digest) -> Self {
        Self(anyjit::Cache { folder, max_bytes, release })
    }

    fn sizes(&self) -> Vec<u64> {
        self.0.files().into_iter().map(|(_, bytes)| bytes).collect()
    }

    fn clear(&self) {
        self.0.trim(0);
    }
}

#[pyclass(module = "anyjit._core")]
pub struct Image {
    pub image: anyjit::Image,
    pub release: Digest,
}

#[pymethods]
impl Image {
    /// Reads an image, or with no path makes an empty one.
    #[new]
    fn new(py: Python, release: Digest, path: Option<PathBuf>) -> PyResult<Self> {
        let read = |path: PathBuf| {
            anyjit::Image::read(&path)
                .map_err(|why| error(py, "ImageError", format!("{} cannot be loaded: {why}", path.display())))
        };
        Ok(Self { image: path.map(read).transpose()?.unwrap_or_default(), release })
    }

    fn functions(&self) -> Vec<&str> {
        self.image.entries.iter().map(|entry| &*entry.function).collect()
    }

    /// Compiles a job into the image. Gives whether each array argument may be written, and the result's form.
    fn add<'py>(
        &mut self,
        job: &Job,
        toolchain: Bound<'py, PyAny>,
        cpu: &str,
    ) -> PyResult<(Vec<bool>, Bound<'py, PyAny>)> {
        let py = toolchain.py();
        let cpu = Cpu::from_name(cpu)
            .ok_or_else(|| PyValueError::new_err(format!("{cpu:?} is not a known CPU")))?;
        let job = &job.in_images(py)[0];
        let cannot = || {
            error(
                py,
                "ImageError",
                format!(
                    "{} depends on an object that cannot be imported by name",
                    job.job.request.function.name
                ),
            )
        };
        let (artefact, recorded) = job.build(toolchain, cpu)?;
        self.image.entries.push(ImageEntry::new(&job.job, &recorded.ok_or_else(cannot)?, self.release, cpu));
        let hidden = artefact.hidden_leaves.iter().filter(|leaf| !leaf.is_scalar()).count();
        let written = artefact.written[..artefact.written.len() - hidden].to_vec();
        Ok((written, job.world(py).forms_to_python(&[artefact.result])?.get_item(0)?))
    }

    fn write(&self, path: PathBuf) -> PyResult<()> {
        Ok(self.image.write(&path, Privacy::Shared)?)
    }
}
