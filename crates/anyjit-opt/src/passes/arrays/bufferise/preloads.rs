//! An assignment to a whole array that reads a row or a column of it, as in `a -= a[0]`. Those elements are loaded
//! before they are overwritten, which is far less to copy than the result.

use anyjit_ir::{Compare, Exit, GridInfo, Layout, Op, Place, Stmt, StmtId, Structured, Value, Values};
use rustc_hash::FxHashMap;

use super::Bufferise;
use crate::rewrite::Rewriter;

pub enum Preloaded {
    /// At the start of its own row, which no other row stores to.
    Element(Values),
    /// To an array, by these of the assignment's indices.
    Copy { array: Value, indices: Vec<Value> },
}

/// A read of the target, and the axes of the assignment that it moves with, which are not all.
struct Narrow<'f> {
    read: &'f Stmt,
    axes: Vec<usize>,
}

impl<'f> Rewriter<'f, Bufferise<'_, 'f>> {
    /// Says whether it could.
    pub(super) fn assign_with_preloads(&mut self, assign: &'f Stmt, info: GridInfo) -> bool {
        let is_view = matches!(self.pass.definitions.operation(assign.array()), Some((Op::View(_), _)));
        if is_view || assign.body().any(&|stmt| stmt.op.has_effect()) {
            return false;
        }
        let reads = narrow_reads(assign);
        let ids: Vec<StmtId> = reads.iter().map(|narrow| narrow.read.id()).collect();
        if ids.is_empty() {
            return false;
        }
        let direct = self.can_write_directly(assign, &ids);
        if self.b.decide(direct.condition) != Some(true) {
            return false;
        }
        self.pass
            .context
            .remark(assign.loc, "reads a row or a column first, and then needs no temporary array");
        let leading = &assign.indices()[..assign.rank() - 1];
        let has_rows = !leading.is_empty()
            && self.old.ty(assign.array()).array().layout == Layout::C
            && info.place != Place::Device;
        let (by_rows, copied): (Vec<Narrow>, Vec<Narrow>) =
            reads.into_iter().partition(|narrow| has_rows && narrow.read.read_indices().starts_with(leading));
        let shape = self.get_all(assign.extents());
        let size = self.b.product(&shape);
        // With no element to store, the reads need not be in range.
        let has_elements = self.b.compare_with(Compare::Ne, size, 0);
        self.when(has_elements, |r| {
            let copies: Vec<_> = copied.iter().map(|narrow| r.copy_ahead(assign, narrow, info)).collect();
            r.pass.preloaded.extend(copies);
            let target = r.get(assign.array());
            if by_rows.is_empty() {
                r.fill_from(target, assign, info);
            } else {
                r.fill_by_rows(assign, &by_rows, info);
            }
        });
        self.pass.preloaded.clear();
        true
    }

    pub(super) fn take_preloaded(&mut self, read: &Stmt) {
        let element = match &self.pass.preloaded[&read.id()] {
            Preloaded::Element(element) => element.clone(),
            Preloaded::Copy { array, indices } => {
                let (array, indices) = (*array, indices.clone());
                let indices = self.get_all(&indices);
                self.b.read(array, &indices)
            }
        };
        self.set_all(&read.results, &element);
    }

    fn copy_ahead(&mut self, assign: &'f Stmt, narrow: &Narrow, info: GridInfo) -> (StmtId, Preloaded) {
        let extents: Vec<Value> = narrow.axes.iter().map(|&axis| self.get(assign.extents()[axis])).collect();
        let array = self.b.alloc(self.old.ty(assign.array()).dtype(), &extents);
        self.fill(array, info, |r, own| {
            let mut indices = vec![r.b.int(0); assign.rank()];
            for (&axis, &index) in narrow.axes.iter().zip(own) {
                indices[axis] = index;
            }
            // All but the read is dead code.
            r.apply(assign.body(), &indices);
            Exit::Yield(r.get_all(&narrow.read.results))
        });
        let indices = narrow.axes.iter().map(|&axis| assign.indices()[axis]).collect();
        (narrow.read.id(), Preloaded::Copy { array, indices })
    }

    fn fill_by_rows(&mut self, assign: &'f Stmt, reads: &[Narrow], info: GridInfo) {
        let target = self.get(assign.array());
        let mut shape = self.get_all(assign.extents());
        let columns = shape.split_off(shape.len() - 1);
        self.plain_grid(info, &shape, |r, leading| {
            let zero = r.b.int(0);
            r.apply(assign.body(), &[leading, &[zero]].concat());
            for Narrow { read, .. } in reads {
                let element = r.get_all(&read.results).into();
                r.pass.preloaded.insert(read.id(), Preloaded::Element(element));
            }
            r.plain_grid(GridInfo::default(), &columns, |r, column| {
                let indices = [leading, column].concat();
                let yielded = r.apply(assign.body(), &indices);
                r.store_element(target, &indices, yielded.values());
                Exit::Yield(Vec::new())
            });
            Exit::Yield(Vec::new())
        });
    }
}

/// Those that always run, and whose subscripts come from the indices alone.
fn narrow_reads(assign: &Stmt) -> Vec<Narrow<'_>> {
    let all = (1u128 << assign.rank()) - 1;
    let mut moves_with: FxHashMap<Value, u128> =
        assign.indices().iter().enumerate().map(|(axis, &index)| (index, 1 << axis)).collect();
    let mut reads = Vec::new();
    for stmt in &assign.body().stmts {
        let axes = stmt.args.iter().filter_map(|arg| moves_with.get(arg)).fold(0, |axes, own| axes | own);
        if stmt.op == Op::Read && stmt.array() == assign.array() && axes & all != all {
            reads.push(Narrow {
                read: stmt,
                axes: (0..assign.rank()).filter(|axis| axes >> axis & 1 == 1).collect(),
            });
        }
        moves_with
            .extend(stmt.results.iter().map(|&result| (result, if stmt.op.is_pure() { axes } else { all })));
    }
    reads
}
