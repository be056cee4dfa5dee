//! Where the host's large slots lie. Those that are never in use together share space, so that a long
//! function does not need a deep stack.

use anyjit_ir::{Block, Exit, Function, Op, PointerType, Space, Stmt, Type, Value};
use rustc_hash::FxHashMap;

/// A smaller slot stays by itself, where LLVM may turn it into registers.
const MIN_SHARED_BYTES: u32 = 1024;

#[derive(Default)]
pub struct Stack {
    pub offsets: FxHashMap<Value, u32>,
    pub bytes: u32,
}

impl Stack {
    pub fn of(function: &Function) -> Self {
        let mut stack = Self::default();
        stack.place(function, &function.body, 0);
        stack
    }

    fn place(&mut self, function: &Function, block: &Block, floor: u32) {
        // The position of the last use of each slot that is in use, and where the slot ends.
        let mut live: Vec<(usize, u32)> = Vec::new();
        for (at, stmt) in block.stmts.iter().enumerate() {
            live.retain(|&(last, _)| last >= at);
            let top = live.last().map_or(floor, |&(_, end)| end);
            for inner in &stmt.blocks {
                self.place(function, inner, top);
            }
            let Op::Slot(count) = stmt.op else { continue };
            let slot = stmt.results[0];
            let bytes = count * function.ty(slot).dtype().bytes();
            if bytes >= MIN_SHARED_BYTES && !hands_out_slot(function, block) {
                let end = top + bytes.next_multiple_of(64);
                live.push((at + last_use(function, &block.stmts[at..], slot), end));
                self.offsets.insert(slot, top);
                self.bytes = self.bytes.max(end);
            }
        }
    }
}

/// Whether a pointer to some slot may leave a block, and so be in use after it.
fn hands_out_slot(function: &Function, block: &Block) -> bool {
    let is_slot = |&value: &Value| {
        matches!(function.ty(value), Type::Pointer(PointerType { space: Space::Private, .. }))
    };
    let breaks_with_slot =
        |inner: &Block| matches!(&inner.exit, Exit::Break(_, values) if values.iter().any(is_slot));
    block.exit.values().iter().any(is_slot) || block.any(&|stmt| stmt.blocks.iter().any(breaks_with_slot))
}

/// The position of the last of these statements that uses a slot, or a pointer made from it.
fn last_use(function: &Function, stmts: &[Stmt], slot: Value) -> usize {
    let mut pointers = vec![slot];
    let mut last = 0;
    for (at, stmt) in stmts.iter().enumerate() {
        stmt.each_use(&mut |value| last = if pointers.contains(&value) { at } else { last });
        pointers.extend(
            stmt.results
                .iter()
                .filter(|&&result| last == at && matches!(function.ty(result), Type::Pointer(_))),
        );
    }
    last
}
