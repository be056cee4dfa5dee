//! Where the loads and stores of the loop level go.

use anyjit_ir::{Function, Op, Stmt, Type, Value};

use super::distances::AccessMap;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;

/// A pointer that is no `Offset`, and a count of elements from it.
#[derive(Clone, PartialEq)]
pub struct Address {
    pub root: Value,
    pub offset: Polynomial,
}

impl Address {
    /// `expand` says how to read an index as a polynomial.
    pub fn of(nest: &Nest, access: &Stmt, expand: impl Fn(Value) -> Polynomial) -> Self {
        let function = nest.definitions.function;
        let mut address = Self { root: access.pointer(), offset: expand(access.offset()) };
        while let Some((Op::Offset, &[pointer, count])) = nest.definitions.operation(address.root)
            && function.ty(pointer).dtype() == function.ty(address.root).dtype()
        {
            address = Self { root: pointer, offset: address.offset + expand(count) };
        }
        address
    }

    pub fn to_map(&self) -> AccessMap {
        AccessMap { base: self.root, subscripts: vec![self.offset.clone()] }
    }

    pub fn distance_from(&self, other: &Self) -> Option<Polynomial> {
        (self.root == other.root).then(|| self.offset.clone() - other.offset.clone())
    }
}

/// The alias class of a load's or a store's pointer.
pub fn class_of(function: &Function, access: &Stmt) -> u32 {
    if let Type::Pointer(pointer) = function.ty(access.pointer()) { pointer.class } else { 0 }
}

/// Whether two loads or stores may reach the same memory.
pub fn may_alias(function: &Function, a: &Stmt, b: &Stmt) -> bool {
    let (a, b) = (class_of(function, a), class_of(function, b));
    a == b || a == 0 || b == 0
}
