//! Runs a launch: its groups one after another, and each group's warps in turn from one barrier to the next.

mod access;
mod global;
mod shared;
#[cfg(test)]
mod tests;
mod warp;

use self::shared::SharedMemory;
use self::warp::Warp;
use crate::ptx::{Kernel, Operation, WARP_SIZE};

pub use self::global::GlobalMemory;

/// What memory and registers hold before they are written, so that a use of that shows.
const GARBAGE: u8 = 0xcd;

pub struct Launch {
    pub groups: [usize; 3],
    pub group_size: [usize; 3],
    pub parameters: Vec<u64>,
    pub dynamic_shared_bytes: usize,
}

/// What the groups that ran have done.
#[derive(Default)]
pub struct Counts {
    pub groups: u64,
    /// Once for each thread that took part.
    pub instructions: u64,
    pub longest_warp: u64,
    /// The 32-byte sectors that each of a warp's loads and stores of global memory touched.
    pub sectors: u64,
    /// The bytes that its threads asked for, up to the size of those sectors.
    pub used_bytes: u64,
    pub global_atomics: u64,
    pub shuffles: u64,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    IllegalAddress,
    MisalignedAddress,
    SharedMemoryRace,
    DivergentBarrier,
    /// A shuffle or a ballot names a thread that does not take part in it.
    DivergentShuffle,
    Trap,
}

/// A fault, and the text of its instruction.
pub type Faulted = (Fault, String);

/// What the warps of a group have in common.
struct Group<'l> {
    kernel: &'l Kernel,
    launch: &'l Launch,
    global: &'l GlobalMemory,
    shared: SharedMemory,
    counts: Counts,
}

/// Runs at most `limit` of the groups, evenly spread.
pub fn run(kernel: &Kernel, launch: &Launch, global: &GlobalMemory, limit: usize) -> Result<Counts, Faulted> {
    let shared = SharedMemory::for_kernel(kernel, launch.dynamic_shared_bytes);
    let mut group = Group { kernel, launch, global, shared, counts: Counts::default() };
    let warp_count = launch.group_size.iter().product::<usize>().div_ceil(WARP_SIZE);
    let has_barriers = kernel.instructions.iter().any(|each| matches!(each.operation, Operation::Barrier));
    // With no barrier a warp runs to its end, so all can use the same registers.
    let at_once = if has_barriers { warp_count } else { 1 };
    let mut warps: Vec<Warp> = (0..at_once).map(|_| Warp::new(kernel)).collect();
    let count: usize = launch.groups.iter().product();
    // Groups may run in any order. Going backwards shows up code that counts on the obvious one.
    for number in (0..count).step_by(count.div_ceil(limit)).rev() {
        group.shared.start_group();
        for first in (0..warp_count).step_by(at_once) {
            for (warp, at) in warps.iter_mut().zip(first..) {
                warp.start(launch, place_of(number, launch.groups), at);
            }
            run_together(&mut warps, &mut group)?;
        }
        group.counts.groups += 1;
    }
    Ok(group.counts)
}

fn run_together(warps: &mut [Warp], group: &mut Group) -> Result<(), Faulted> {
    loop {
        let stops: Vec<Option<usize>> =
            warps.iter_mut().map(|warp| warp.run(group)).collect::<Result<_, _>>()?;
        let Some(&barrier) = stops.iter().flatten().next() else { return Ok(()) };
        if stops.iter().any(|&stop| stop != Some(barrier)) {
            return Err((Fault::DivergentBarrier, group.kernel.instructions[barrier].text.clone()));
        }
        group.shared.pass_barrier();
    }
}

/// `x` varies fastest.
fn place_of(number: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [number % width, number / width % height, number / width / height]
}

/// The lanes whose bits are set.
fn lanes_in(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
