//! Lists what a loop reads and writes, with views traced to their bases.

use anyjit_ir::{Block, Op, Stmt, Value, ViewAxis, ViewParts};

use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::reductions::Flows;

pub struct Access<'f> {
    /// A `Read`, a `Write`, or a `Routine` that reads the whole array.
    pub stmt: &'f Stmt,
    pub base: Value,
    /// For each axis. There is none where a window inside the loop hides the index.
    pub indices: Vec<Option<Polynomial>>,
    pub block: &'f Block,
    /// Whether it is under a branch whose other arm does not do the like.
    pub is_conditional: bool,
}

/// In the order of the statements.
pub fn accesses_in<'f>(nest: &Nest<'_, 'f>, body: &'f Block) -> Vec<Access<'f>> {
    let mut accesses = Vec::new();
    collect(nest, body, &[], &mut accesses);
    accesses
}

/// `others` are the arms that are not taken on the way to this block.
fn collect<'f>(nest: &Nest<'_, 'f>, block: &'f Block, others: &[&'f Block], accesses: &mut Vec<Access<'f>>) {
    let function = nest.definitions.function;
    for stmt in &block.stmts {
        for (at, inner) in stmt.blocks.iter().enumerate() {
            let other = (stmt.op == Op::If).then(|| &stmt.blocks[1 - at]);
            collect(nest, inner, &[others, other.as_slice()].concat(), accesses);
        }
        let mut add = |array: Value, indices: Option<&[Value]>| {
            let has_twin =
                |arm: &&Block| arm.any(&|other| other.op == stmt.op && other.args[0] == stmt.args[0]);
            let (base, indices) = trace(nest, array, indices);
            accesses.push(Access {
                stmt,
                base,
                indices,
                block,
                is_conditional: !others.iter().all(has_twin),
            });
        };
        match stmt.op {
            Op::Read | Op::Write => add(stmt.args[0], Some(&stmt.args[1..])),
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
fn trace(nest: &Nest, array: Value, indices: Option<&[Value]>) -> (Value, Vec<Option<Polynomial>>) {
    let rank = |array: Value| nest.definitions.function.ty(array).array().rank();
    let mut base = array;
    let mut known: Vec<_> =
        (0..rank(array)).map(|axis| indices.map(|indices| nest.ideal(indices[axis]))).collect();
    while nest.varies(base)
        && let Some((op @ (Op::Restride | Op::View(_)), args)) = nest.definitions.operation(base)
    {
        let fixed_index = |axis: &ViewAxis| axis.walker.is_none().then(|| nest.ideal(axis.start));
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

    /// Whether two accesses in one iteration are sure to be of one element.
    pub fn is_of_same_element(&self, other: &Access, flows: &Flows) -> bool {
        let mut pairs = self.stmt.args.iter().zip(&other.stmt.args).take(1 + self.indices.len());
        self.stmt.args[0] == self.base && pairs.all(|(&a, &b)| flows.are_equal(a, b))
    }
}
