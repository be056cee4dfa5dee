//! Passes that only make the code simpler. They work at either level.

mod fold;
mod hoist;
mod prune;
mod settle;
mod straighten;

use anyjit_ir::Function;

pub use self::fold::fold;
pub use self::hoist::hoist;
pub use self::prune::prune;
pub use self::settle::settle;
pub use self::straighten::straighten;

/// Clears away what the front end made in case it was needed.
pub fn simplify(function: &mut Function) {
    settle(function);
    prune(function);
    fold(function);
    prune(function);
}

/// Clears up after a pass, which may therefore leave dead code and invariants in loops.
pub fn tidy(function: &mut Function) {
    hoist(function);
    fold(function);
    prune(function);
}
