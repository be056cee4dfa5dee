//! Finding a way to pass a call's lists and dicts that the function compiles with.
//!
//! The ways in [`Lists::ALL`] are tried in order. One that was refused where a later one compiled is
//! remembered, and is not compiled again.

use std::sync::Mutex;

use anyjit_runtime::lock;
use pyo3::prelude::*;

use super::dispatcher::{Call, MaybeContext};
use crate::package::{is_refusal, needs_container};
use crate::values::collections::Lists;
use crate::values::scan::Scan;

/// The dispatch keys that were refused where a later way compiled.
#[derive(Default)]
pub struct RefusedKeys(Mutex<Vec<Box<[u64]>>>);

impl<'py> Call<'_, 'py> {
    /// Replaces the scan for the first way by the first that compiles.
    pub fn choose_lists(&self, scan: &mut Scan<'py>, context: &MaybeContext<'py>) -> PyResult<()> {
        let py = self.function.py();
        let refused_keys = &self.function.get().refused_keys.0;
        let mut refused = Vec::<Box<[u64]>>::new();
        let mut errors = Vec::new();
        for lists in Lists::ALL {
            if lists != Lists::default() {
                match self.scan_again(lists, scan) {
                    Ok(own) => *scan = own,
                    Err(error) if is_refusal(py, &error)? => {
                        errors.push(error);
                        continue;
                    }
                    Err(error) => return Err(error),
                }
            }
            let is_among = |keys: &[Box<[u64]>]| keys.iter().any(|key| **key == *scan.key());
            if is_among(&refused) || lists != Lists::Records && is_among(&lock(refused_keys)) {
                continue;
            }
            match self.program(scan, context) {
                // An argument that is also a global container must be one too, to see the stores to it.
                Ok(_) if lists == Lists::ShortOnesUnrolled && scan.has_container_among(scan.unrolled().0) => {
                    continue;
                }
                Ok(_) => {
                    lock(refused_keys).extend(refused);
                    return Ok(());
                }
                Err(error) if is_refusal(py, &error)? && !self.has_outdated_plan()? => errors.push(error),
                Err(error) => return Err(error),
            }
            refused.push(scan.key().into());
        }
        // The clearest refusal is one that is not only about how a list was passed.
        let clearest = errors.iter().position(|error| !needs_container(py, error));
        Err(errors.swap_remove(clearest.unwrap_or(0)))
    }

    /// No other way can help a compile that has asked for more of an object.
    fn has_outdated_plan(&self) -> PyResult<bool> {
        self.function.getattr("_world")?.getattr("planner")?.getattr("is_outdated")?.is_truthy()
    }

    fn scan_again(&self, lists: Lists, last: &Scan<'py>) -> PyResult<Scan<'py>> {
        let mut scan = Scan::new(lists, last.peeler.plan.clone());
        scan.strings_before = last.string_count();
        self.scan(&mut scan)?;
        self.context(&mut scan)?;
        Ok(scan)
    }
}
