//! Where a load, a store or an atomic goes, at the loop level.

use anyjit_ir::{Op, Stmt, Value};

use crate::analysis::definitions::Definitions;

/// The element that lies the sum of some terms after a pointer.
pub struct Address {
    pub base: Value,
    /// From the outermost.
    pub terms: Vec<Value>,
}

impl Address {
    pub fn of(definitions: &Definitions, access: &Stmt) -> Self {
        let (mut base, mut terms) = (access.args[0], vec![access.args[1]]);
        while let Some((Op::Offset, &[pointer, count])) = definitions.operation(base)
            && definitions.function.ty(pointer) == definitions.function.ty(base)
        {
            base = pointer;
            terms.insert(0, count);
        }
        Self { base, terms }
    }
}
