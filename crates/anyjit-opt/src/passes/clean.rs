//! Passes that only make the code simpler. They work at either level.

mod dce;
mod forward_fields;
mod if_convert;
mod licm;
mod nest_early_exits;
mod remove_redundant_phis;

use anyjit_ir::Function;

pub use self::dce::dce;
pub use self::forward_fields::forward_fields;
pub use self::if_convert::if_convert;
pub use self::licm::{licm, licm_in_kernels};
pub use self::nest_early_exits::nest_early_exits;
pub use self::remove_redundant_phis::remove_redundant_phis;

/// Clears away what the front end made in case it was needed.
pub fn simplify(function: &mut Function) {
    remove_redundant_phis(function);
    dce(function);
    if_convert(function);
    dce(function);
}

/// Clears up after a pass, which may therefore leave dead code and invariants in loops.
pub fn tidy(function: &mut Function) {
    licm(function);
    if_convert(function);
    dce(function);
}
