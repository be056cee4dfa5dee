//! A group's shared memory, with a check for races.
//!
//! Two threads race if they touch one place between the same barriers, and one of them changes it. Two atomics do not
//! race, and nor do two stores of the same value.

use std::ops::Range;

use super::{Fault, GARBAGE};
use crate::ptx::{Kernel, Operation, Space};

#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    Load,
    Store,
    Atomic,
}

/// Stands for more than one thread.
const SEVERAL: u16 = u16::MAX;

/// Who has touched a cell in each way since the last barrier.
#[derive(Clone, Copy, Default)]
struct History {
    interval: u64,
    threads: [Option<u16>; 3],
}

pub struct SharedMemory {
    pub bytes: Vec<u8>,
    variables: Vec<Range<usize>>,
    /// A cell is as large as the kernel's smallest access.
    cell_bytes: usize,
    cells: Vec<History>,
    /// Counts the stretches between barriers.
    interval: u64,
}

impl SharedMemory {
    pub fn for_kernel(kernel: &Kernel, dynamic_bytes: usize) -> Self {
        let sizes = kernel.instructions.iter().filter_map(|instruction| match &instruction.operation {
            Operation::Load(access) | Operation::Store(access) | Operation::Atomic { access, .. } => {
                matches!(access.space, Space::Shared | Space::Generic).then(|| access.ty.bytes())
            }
            _ => None,
        });
        let cell_bytes = sizes.min().unwrap_or(1);
        let mut variables = kernel.shared.clone();
        variables.extend(kernel.dynamic_shared.map(|start| start..start + dynamic_bytes));
        let size = variables.last().map_or(0, |last| last.end);
        let cells = vec![History::default(); size.div_ceil(cell_bytes)];
        Self { bytes: vec![0; size], variables, cell_bytes, cells, interval: 0 }
    }

    pub fn start_group(&mut self) {
        self.bytes.fill(GARBAGE);
        self.pass_barrier();
    }

    pub fn pass_barrier(&mut self) {
        self.interval += 1;
    }

    pub fn holds(&self, address: usize, bytes: usize) -> bool {
        self.variables.iter().any(|variable| variable.contains(&address) && address + bytes <= variable.end)
    }

    /// Records an access to bytes that it holds. `changes` is whether a store gave them another value.
    pub fn note(
        &mut self,
        bytes: Range<usize>,
        thread: u16,
        touch: Touch,
        changes: bool,
    ) -> Result<(), Fault> {
        let shift = self.cell_bytes.trailing_zeros();
        for cell in &mut self.cells[bytes.start >> shift..bytes.end >> shift] {
            if cell.interval != self.interval {
                *cell = History { interval: self.interval, threads: [None; 3] };
            }
            let [loaded, stored, updated] =
                cell.threads.map(|other| other.is_some_and(|other| other != thread));
            let races = match touch {
                Touch::Load => stored || updated,
                Touch::Store => loaded || updated || stored && changes,
                Touch::Atomic => loaded || stored,
            };
            if races {
                return Err(Fault::SharedMemoryRace);
            }
            let own = &mut cell.threads[touch as usize];
            *own = Some(if own.is_none_or(|other| other == thread) { thread } else { SEVERAL });
        }
        Ok(())
    }
}
