//! Makes a plain grid of an explicit kernel that uses nothing of its groups: no barrier, no local memory, and
//! only its global ids. It can then be scheduled, vectorised or launched like any other grid.

use anyjit_ir::{Function, GridInfo, GroupParams, Op, Place, Stmt, Value};

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::uniformity::is_shared;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn remove_groups(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| stmt.op == Op::Groups) {
        let place = if context.device.is_host { Place::Threads } else { Place::Device };
        *function = rewrite(function, RemoveGroups { definitions: &Definitions::of(function), place });
    }
}

struct RemoveGroups<'d, 'f> {
    definitions: &'d Definitions<'f>,
    place: Place,
}

impl<'f> Pass<'f> for RemoveGroups<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op != Op::Groups || uses_its_groups(stmt) {
            return r.copy(stmt);
        }
        // The kernel's dimensions, as the grid's axes. The last of those is the one that varies fastest.
        let mut dimensions: Vec<usize> =
            (0..3).rev().filter(|&at| r.old.int(stmt.args[at]) != Some(1)).collect();
        let fastest = fastest_dimension(r.pass.definitions, stmt);
        dimensions.sort_by_key(|&at| Some(at) == fastest);
        let extents: Vec<Value> = dimensions.iter().map(|&at| r.get(stmt.args[at])).collect();
        let info = GridInfo { place: r.pass.place, promised: true, ..GridInfo::default() };
        r.plain_grid(info, &extents, |r, indices| {
            let mut ids = [r.b.int(0); 3];
            dimensions.iter().zip(indices).for_each(|(&dimension, &index)| ids[dimension] = index);
            r.apply(stmt.body(), &ids)
        });
        Ok(())
    }
}

fn uses_its_groups(kernel: &Stmt) -> bool {
    let GroupParams { local, group, sizes, .. } = kernel.group_params();
    [local, group, sizes].as_flattened().iter().any(|&param| kernel.count_uses(param) > 0)
        || kernel.body().stmts.iter().any(is_shared)
        || kernel.any(&|stmt| matches!(stmt.op, Op::Local(_) | Op::Fence))
}

/// The dimension whose id walks along the rows of an array that the kernel writes.
fn fastest_dimension(definitions: &Definitions, kernel: &Stmt) -> Option<usize> {
    let nest = Nest::of(definitions, kernel);
    kernel.find_all(|stmt| stmt.op == Op::Write).into_iter().find_map(|write| {
        let column = nest.ideal(*write.subscripts(definitions.function).last()?);
        let walks = |&id: &Value| column.split(id).is_some_and(|(slope, _)| slope.as_constant() == Some(1));
        kernel.group_params().global.iter().position(walks)
    })
}
