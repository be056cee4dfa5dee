//! The interpreter's random generators: the two that modules keep, and the locks of `np.random.Generator`s.

use anyjit_runtime::{Twister, WORDS};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::package::{RANDOM_STATES, refusal};

/// Locks that are held until this is dropped.
pub struct Locks<'py>(Vec<Bound<'py, PyAny>>);

impl<'py> Locks<'py> {
    /// Takes those of some `np.random.Generator`s, in one order for all threads.
    pub fn of_generators(generators: &[Bound<'py, PyAny>]) -> PyResult<Self> {
        let mut locks = Vec::new();
        for generator in generators {
            let py = generator.py();
            locks.push(generator.getattr(intern!(py, "bit_generator"))?.getattr(intern!(py, "lock"))?);
        }
        locks.sort_by_key(Bound::as_ptr);
        locks.dedup_by_key(|lock| lock.as_ptr());
        Self::take(locks)
    }

    fn take(locks: impl IntoIterator<Item = Bound<'py, PyAny>>) -> PyResult<Self> {
        let mut held = Self(Vec::new());
        for lock in locks {
            lock.call_method0(intern!(lock.py(), "acquire"))?;
            held.0.push(lock);
        }
        Ok(held)
    }
}

impl Drop for Locks<'_> {
    fn drop(&mut self) {
        for lock in &self.0 {
            if let Err(error) = lock.call_method0(intern!(lock.py(), "release")) {
                error.write_unraisable(lock.py(), Some(lock));
            }
        }
    }
}

/// A generator, and the addresses that `_random_states.py` has found and checked in it.
#[derive(FromPyObject)]
struct Layout {
    owner: Py<PyAny>,
    words: usize,
    next: usize,
}

#[derive(FromPyObject)]
struct NumpyState(Py<PyAny>, Layout, usize, usize);

impl Layout {
    /// # Safety
    /// The GIL must be held, and any lock of the generator's, and `action` must not run Python code.
    unsafe fn change(&self, spare: Option<f64>, action: &mut dyn FnMut(&mut Twister)) -> Option<f64> {
        let words = self.words as *mut [u32; WORDS];
        let next = self.next as *mut i32;
        // SAFETY: both addresses are in the owner, which is kept alive, and nothing else is using them.
        let mut state = unsafe {
            Twister { words: *words, next: *next as usize, spare: spare.unwrap_or(f64::NAN).to_bits() }
        };
        action(&mut state);
        // SAFETY: as above.
        unsafe { (*words, *next) = (state.words, state.next as i32) };
        Some(f64::from_bits(state.spare)).filter(|spare| !spare.is_nan())
    }
}

/// Lets `action` change the state of `np.random`, under its lock.
pub fn with_numpys(py: Python, action: &mut dyn FnMut(&mut Twister)) -> PyResult<()> {
    static STATE: PyOnceLock<NumpyState> = PyOnceLock::new();
    let NumpyState(legacy, first, has_spare, spare) =
        STATE.get_or_try_init(py, || RANDOM_STATES.call(py, "of_numpy", ())?.extract())?;
    let bit_generator = legacy.bind(py).getattr(intern!(py, "_bit_generator"))?;
    let replaced: Option<Layout>;
    let mut layout = first;
    if !bit_generator.is(&first.owner) {
        replaced = RANDOM_STATES.call(py, "of_bit_generator", (&bit_generator,))?.extract()?;
        layout = replaced.as_ref().ok_or_else(|| {
            let cause = "compiled code cannot draw from np.random once its bit generator is not MT19937";
            refusal(py, cause, "pass a np.random.Generator, and call its methods")
        })?;
    }
    let _lock = Locks::take([bit_generator.getattr(intern!(py, "lock"))?])?;
    let has_spare = *has_spare as *mut i32;
    let spare = *spare as *mut f64;
    // SAFETY: the lock and the GIL are held, and both addresses are in the legacy generator, which is kept alive.
    unsafe {
        let kept = layout.change((*has_spare != 0).then(|| *spare), action);
        *has_spare = kept.is_some().into();
        *spare = kept.unwrap_or(0.0);
    }
    Ok(())
}

/// Lets `action` change the state of `random`, which only the GIL protects.
pub fn with_pythons(py: Python, action: &mut dyn FnMut(&mut Twister)) -> PyResult<()> {
    static LAYOUT: PyOnceLock<Layout> = PyOnceLock::new();
    let layout = LAYOUT.get_or_try_init(py, || RANDOM_STATES.call(py, "of_python", ())?.extract())?;
    let owner = layout.owner.bind(py);
    let name = intern!(py, "gauss_next");
    let spare: Option<f64> = owner.getattr(name)?.extract()?;
    // SAFETY: the GIL is held, and the runtime's actions run no Python code.
    let kept = unsafe { layout.change(spare, action) };
    owner.setattr(name, kept)
}
