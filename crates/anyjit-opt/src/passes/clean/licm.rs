//! Loop-invariant code motion. Each pure statement moves out of as many loops as its arguments allow, but
//! never out of a region. That is legal even if the loop does not run, since no pure operation can fail.

use anyjit_ir::{Block, Function, Op, Place, Stmt};

pub fn licm(function: &mut Function) {
    let mut hoister = Hoister { depths: vec![0; function.values.len()], before_loops: Vec::new(), floor: 0 };
    hoister.block(&mut function.body);
}

/// For after `vectorise`, whose vectors must stay beside their loops: a nest cannot be passed one.
pub fn licm_in_kernels(function: &mut Function) {
    let mut hoister = Hoister { depths: vec![0; function.values.len()], before_loops: Vec::new(), floor: 0 };
    function.body.each_block_mut(&mut |block| {
        for kernel in block.stmts.iter_mut().filter(|stmt| stmt.op == Op::Region(Place::Device)) {
            hoister.block(&mut kernel.blocks[0]);
        }
    });
}

struct Hoister {
    /// How many loops are around each value's definition.
    depths: Vec<usize>,
    /// What goes in front of each enclosing loop.
    before_loops: Vec<Vec<Stmt>>,
    /// How many loops are around the region that this is in.
    floor: usize,
}

impl Hoister {
    fn block(&mut self, block: &mut Block) {
        let here = self.before_loops.len();
        block.params.iter().for_each(|param| self.depths[param.index()] = here);
        for mut stmt in std::mem::take(&mut block.stmts) {
            let needed = stmt.args.iter().map(|arg| self.depths[arg.index()]).max().unwrap_or(0);
            let depth = if stmt.op.is_pure() { needed.max(self.floor) } else { here };
            stmt.results.iter().for_each(|result| self.depths[result.index()] = depth);
            if depth < here {
                self.before_loops[depth].push(stmt);
                continue;
            }
            self.before_loops.extend(stmt.op.repeats().then(Vec::new));
            let outer = self.floor;
            self.floor = if matches!(stmt.op, Op::Region(_)) { here } else { outer };
            stmt.blocks.iter_mut().for_each(|inner| self.block(inner));
            self.floor = outer;
            block.stmts.extend(self.before_loops.drain(here..).flatten());
            block.stmts.push(stmt);
        }
    }
}
