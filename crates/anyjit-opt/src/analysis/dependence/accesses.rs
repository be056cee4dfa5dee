//! Lists what a loop reads and writes, with views traced to their bases.

use anyjit_ir::{Block, Op, Stmt, Value, ViewAxis, ViewParts};

use crate::analysis::nest::Nest;
use crate::analysis::reductions::Flows;

#[derive(Clone)]
pub struct Access<'f> {
    /// A `Read`, a `Write`, or a `Routine` that reads the whole array.
    pub stmt: &'f Stmt,
    pub base: Value,
    /// That of the statement's own array, which may be a view of the base.
    pub rank: usize,
    /// The index on each axis. There is none where a window inside the loop hides it, or a routine reads all.
    pub subscripts: Vec<Option<Value>>,
    pub block: &'f Block,
    /// The branches around it in the loop.
    pub guards: Vec<Guard>,
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub condition: Value,
    pub truth: bool,
    /// Whether the other arm does the like to the same array, so that some such access always happens.
    pub has_twin: bool,
}

/// In the order of the statements.
pub fn accesses_in<'f>(nest: &Nest<'_, 'f>, body: &'f Block) -> Vec<Access<'f>> {
    let mut accesses = Vec::new();
    collect(nest, body, &[], &mut accesses);
    accesses
}

/// `branches` are the `If`s around this block, and the arm of each that leads here.
fn collect<'f>(
    nest: &Nest<'_, 'f>,
    block: &'f Block,
    branches: &[(&'f Stmt, bool)],
    accesses: &mut Vec<Access<'f>>,
) {
    let function = nest.definitions.function;
    for stmt in &block.stmts {
        for (at, inner) in stmt.blocks.iter().enumerate() {
            let own = (stmt.op == Op::If).then_some((stmt, at == 0));
            collect(nest, inner, &[branches, own.as_slice()].concat(), accesses);
        }
        let mut add = |array: Value, indices: Option<&[Value]>| {
            let is_twin = |other: &Stmt| other.op == stmt.op && other.args[0] == stmt.args[0];
            let guard = |&(branch, truth): &(&Stmt, bool)| Guard {
                condition: branch.condition(),
                truth,
                has_twin: branch.arm(!truth).any(&is_twin),
            };
            let (base, subscripts) = trace(nest, array, indices);
            accesses.push(Access {
                stmt,
                base,
                rank: function.ty(array).array().rank(),
                subscripts,
                block,
                guards: branches.iter().map(guard).collect(),
            });
        };
        match stmt.op {
            Op::Read | Op::Write => add(stmt.array(), Some(stmt.subscripts(function))),
            // What a routine writes is always new.
            Op::Routine(_, outputs) => {
                let inputs = stmt.args[outputs.into()..].iter().filter(|&&arg| function.ty(arg).is_array());
                inputs.for_each(|&array| add(array, None));
            }
            _ => {}
        }
    }
}

/// Looks through the views that are made in the loop. Of their indices, only those of fixed axes are kept.
pub fn trace(nest: &Nest, array: Value, indices: Option<&[Value]>) -> (Value, Vec<Option<Value>>) {
    let rank = |array: Value| nest.definitions.function.ty(array).array().rank();
    let mut base = array;
    let mut known: Vec<_> = (0..rank(array)).map(|axis| indices.map(|indices| indices[axis])).collect();
    while nest.varies(base)
        && let Some((op @ (Op::Restride | Op::View(_)), args)) = nest.definitions.operation(base)
    {
        let fixed_index = |axis: &ViewAxis| axis.walker.is_none().then_some(axis.start);
        base = args[0];
        known = match ViewParts::of(op, args) {
            Some(view) => view.axes.iter().map(fixed_index).collect(),
            None => vec![None; rank(base)],
        };
    }
    (base, known)
}

impl Access<'_> {
    pub fn is_write(&self) -> bool {
        self.stmt.op == Op::Write
    }

    /// Whether two accesses in one iteration are sure to be of one element, and through no view.
    pub fn is_of_same_element(&self, other: &Access, flows: &Flows) -> bool {
        self.stmt.args[0] == self.base && self.has_same_operands(other, flows)
    }

    /// Whether they name the same element of the same array or view.
    pub fn has_same_operands(&self, other: &Access, flows: &Flows) -> bool {
        let mut pairs = self.stmt.args.iter().zip(&other.stmt.args).take(1 + self.rank);
        pairs.all(|(&a, &b)| flows.are_equal(a, b))
    }
}
