//! Uniformity analysis: which values in an explicit kernel are the same for every work-item of a group.
//!
//! Such a value is *uniform*, and any other *varies*. A branch or a loop *diverges* if a value that varies
//! controls it. A scope has a *divergent exit* if a break to it lies under one that diverges.

use anyjit_ir::{Block, Exit, Label, Op, Stmt, Value};
use rustc_hash::FxHashSet;

use super::definitions::edges;

#[derive(Default)]
pub struct Uniformity {
    varying: FxHashSet<Value>,
    /// The scopes that some work-items leave while others stay.
    divergent_exits: FxHashSet<Label>,
}

impl Uniformity {
    pub fn of(groups: &Stmt) -> Self {
        let (body, ids) = (groups.body(), groups.group_params());
        let mut found =
            Self { varying: ids.global.into_iter().chain(ids.local).collect(), ..Self::default() };
        let edges = edges(&body.stmts);
        loop {
            let before = found.varying.len() + found.divergent_exits.len();
            found.block(body, &mut Vec::new());
            for edge in &edges {
                if found.varies(edge.input) {
                    found.varying.insert(edge.phi);
                }
            }
            if found.varying.len() + found.divergent_exits.len() == before {
                return found;
            }
        }
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    pub fn has_divergent_exit(&self, label: Label) -> bool {
        self.divergent_exits.contains(&label)
    }

    /// Whether some work-items may miss a part of this statement that others reach.
    pub fn splits_group(&self, stmt: &Stmt) -> bool {
        self.diverges(stmt) || matches!(stmt.op, Op::Scope(label) if self.has_divergent_exit(label))
    }

    /// Whether work-items may go different ways at this statement.
    pub fn diverges(&self, stmt: &Stmt) -> bool {
        let controls = match stmt.op {
            Op::If => 1,
            Op::For(_) => 2,
            _ => stmt.rank(),
        };
        stmt.args[..controls].iter().any(|&arg| self.varies(arg))
    }

    /// `open` lists the scopes around the block, and whether anything diverges between each and here.
    fn block(&mut self, block: &Block, open: &mut [(Label, bool)]) {
        for stmt in &block.stmts {
            let is_own = matches!(
                stmt.op,
                Op::Alloc
                    | Op::Slot(_)
                    | Op::Atomic(_)
                    | Op::Extern(_)
                    | Op::Call(_)
                    | Op::Draw
                    | Op::Collective(_)
            );
            let varies = match stmt.op {
                Op::Scope(label) => self.has_divergent_exit(label),
                _ if stmt.blocks.is_empty() => is_own || stmt.args.iter().any(|&arg| self.varies(arg)),
                _ => self.diverges(stmt),
            };
            self.varying.extend(stmt.results.iter().filter(|_| varies));
            let mut inner: Vec<_> =
                open.iter().map(|&(label, has_diverged)| (label, has_diverged || varies)).collect();
            inner.extend(if let Op::Scope(label) = stmt.op { Some((label, false)) } else { None });
            for arm in &stmt.blocks {
                self.varying.extend(arm.params.iter().filter(|_| varies));
                self.block(arm, &mut inner);
            }
        }
        if let Exit::Break(label, _) = block.exit
            && open.contains(&(label, true))
        {
            self.divergent_exits.insert(label);
        }
    }
}

pub fn has_barrier(stmt: &Stmt) -> bool {
    stmt.any(&|inner| inner.op.is_convergent())
}

/// Whether the whole group takes this statement together, given that it so takes the block around it.
pub fn is_shared(stmt: &Stmt) -> bool {
    has_barrier(stmt) || stmt.breaks_out()
}
