//! Redundant phi elimination. A phi whose inputs are all one value, directly or through other phis, is
//! replaced by that value, as for an array that a loop updates in place. `dce` then removes the phi.

use anyjit_ir::{Function, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::edges;

pub fn remove_redundant_phis(function: &mut Function) {
    let mut inputs: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for edge in edges(&function.body.stmts) {
        inputs.entry(edge.phi).or_default().push(edge.input);
    }
    let mut settled = FxHashMap::default();
    function.body.walk(&mut |stmt| {
        if !matches!(stmt.op, Op::For(_) | Op::Loop | Op::Scope(_) | Op::If) {
            return;
        }
        let phis: Vec<Value> = stmt.body().params.iter().chain(&stmt.results).copied().collect();
        if !phis.iter().any(|phi| inputs.contains_key(phi)) {
            return;
        }
        let inside = stmt.inner_values();
        for phi in phis {
            // A value from inside the statement would be out of sight where the phi is used.
            if let Some(source) = only_source(phi, &inputs, &inside).filter(|source| !inside.contains(source))
            {
                settled.insert(phi, settled.get(&source).copied().unwrap_or(source));
            }
        }
    });
    function.body.each_block_mut(&mut |block| {
        let exits = block.exit.values_mut().into_iter().flatten();
        for value in block.stmts.iter_mut().flat_map(|stmt| &mut stmt.args).chain(exits) {
            *value = settled.get(value).copied().unwrap_or(*value);
        }
    });
}

/// The one value that reaches a phi, looking through the phis inside its statement.
fn only_source(
    phi: Value,
    inputs: &FxHashMap<Value, Vec<Value>>,
    inside: &FxHashSet<Value>,
) -> Option<Value> {
    let (mut web, mut source, mut next) = (vec![phi], None, 0);
    while let Some(value) = web.get(next) {
        for &input in inputs.get(value)? {
            if inside.contains(&input) && inputs.contains_key(&input) {
                web.extend((!web.contains(&input)).then_some(input));
            } else if *source.get_or_insert(input) != input {
                return None;
            }
        }
        next += 1;
    }
    source
}
