//! Refuses a call that could reach one attribute in two ways, since it would have a copy for each.

use pyo3::prelude::*;

use super::program::Program;
use crate::package::refusal;
use crate::values::objects::SharedDict;
use crate::values::scan::Scan;

impl Program {
    /// `is_container` says whether the dict at an address is one of the call's containers.
    #[inline(always)]
    pub(super) fn check_dicts_are_distinct(
        &self,
        py: Python,
        scan: &Scan,
        is_container: impl Fn(usize) -> bool,
    ) -> PyResult<()> {
        if !self.artefact.changes_containers {
            return Ok(());
        }
        let mut shared = scan.peeler.objects.shared_dicts.clone();
        for (owner, _) in self.guards.iter().filter_map(|guard| guard.get().attribute(py)) {
            shared.extend(SharedDict::of(owner, false)?);
        }
        shared.sort_unstable_by_key(|own| own.dict);
        let (arguments, globals) = scan.unrolled();
        for sharers in shared.chunk_by(|own, next| own.dict == next.dict) {
            let SharedDict { dict, object, .. } = sharers[0];
            let has_second_way = sharers.iter().any(|own| own.object != object)
                || arguments.contains(&dict)
                || globals.contains(&dict);
            if is_container(dict) || has_second_way && sharers.iter().any(|own| own.is_assigned) {
                let cause = "this call reaches one `__dict__` in two ways, and may store to it";
                return Err(refusal(py, cause, "pass the one object in both places, or a copy"));
            }
        }
        Ok(())
    }
}
