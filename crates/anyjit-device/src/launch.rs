//! The shape of a launch: the size of its work-groups, and the slices that a long one is cut into.
//!
//! A kernel cannot be stopped, so one that may be long runs a *slice* of its groups at a time. That lets Ctrl-C
//! in, and keeps clear of the watchdog of a GPU that drives a display.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyjit_runtime::Failure;

use crate::driver::Built;
use crate::{Description, DeviceKind};

/// How long the host means to go without a look for Ctrl-C.
pub(crate) const MAX_WAIT: Duration = Duration::from_millis(50);

/// What compiled code asks for.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub global: [usize; 3],
    /// If the kernel has chosen its groups. Otherwise it skips any work-items beyond `global`.
    pub local: Option<[usize; 3]>,
    /// A guess, in simple operations. It is 0 for a kernel that reads its group's number, which cannot be sliced.
    pub work: u64,
}

/// What a driver runs: a block of whole work-groups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Groups {
    /// The work-items in each group.
    pub size: [usize; 3],
    /// The number of the first group. Unless it is 0, the kernel reads only global and local ids.
    pub first: [usize; 3],
    pub count: [usize; 3],
}

impl Groups {
    /// Cuts it into the blocks that one launch can take, which have at most so many groups along each dimension.
    pub(crate) fn parts(self, most: [usize; 3]) -> Vec<Self> {
        let cut = |whole: Self, at: usize| {
            (0..whole.count[at]).step_by(most[at]).map(move |skipped| {
                let mut part = whole;
                part.first[at] += skipped;
                part.count[at] = most[at].min(whole.count[at] - skipped);
                part
            })
        };
        cut(self, 2).flat_map(|part| cut(part, 1)).flat_map(|part| cut(part, 0)).collect()
    }
}

/// How many times quicker than the guess a kernel has proved, so that it is not sliced again for nothing.
pub struct Pace(AtomicU64);

impl Default for Pace {
    fn default() -> Self {
        Self(AtomicU64::new(1))
    }
}

impl Pace {
    /// Other arguments may make the guess right after all, so it is never wholly dropped.
    const MOST: u64 = 16;

    pub(crate) fn correct(&self, sizes: Sizes) -> Sizes {
        Sizes { work: sizes.work / self.0.load(Ordering::Relaxed), ..sizes }
    }

    pub(crate) fn note_first_slice(&self, taken: Duration) {
        let fitting = self.0.load(Ordering::Relaxed) as f64 * MAX_WAIT.div_duration_f64(taken);
        self.0.store((fitting as u64).clamp(1, Self::MOST), Ordering::Relaxed);
    }
}

/// The slices of a launch, which follow each other along one dimension.
pub(crate) struct Slices {
    /// The groups that have not run yet.
    rest: Groups,
    dimension: usize,
    /// How many groups along that the next slice has, and how few still fill the device.
    length: usize,
    shortest: usize,
}

impl Slices {
    pub fn of(sizes: Sizes, device: &Description, kernel: &Built) -> Result<Self, Failure> {
        let Sizes { global, local, work } = sizes;
        let limit = kernel.group_limit;
        let dimension = (0..3).max_by_key(|&dimension| global[dimension]).unwrap_or_default();
        let mut first_slice = global;
        first_slice[dimension] = global[dimension].div_ceil(slices_for(work, device) as usize);
        let size = match local {
            Some(local) => checked(local, device, limit)?,
            None => group_size(first_slice, device, kernel.best_group.map_or(limit, |best| best.min(limit))),
        };
        let count = [0, 1, 2].map(|dimension| global[dimension].div_ceil(size[dimension]));
        let across: usize = (0..3).filter(|&other| other != dimension).map(|other| count[other]).product();
        let per_unit = if device.kind == DeviceKind::Cpu { 1 } else { 8 };
        let shortest = (device.compute_units as usize * per_unit).div_ceil(across).max(1);
        let length = first_slice[dimension].div_ceil(size[dimension]).max(shortest);
        Ok(Self { rest: Groups { size, first: [0; 3], count }, dimension, length, shortest })
    }

    pub fn next(&mut self) -> Groups {
        let mut slice = self.rest;
        let along = self.dimension;
        slice.count[along] = self.length.min(self.rest.count[along]);
        self.rest.first[along] += slice.count[along];
        self.rest.count[along] -= slice.count[along];
        slice
    }

    pub fn are_done(&self) -> bool {
        self.rest.count[self.dimension] == 0
    }

    /// Sizes the next slice by how long the last one took, since the guess at the work can be far out.
    pub fn note_time(&mut self, taken: Duration) {
        let fitting = self.length as f64 * MAX_WAIT.div_duration_f64(taken).min(8.0);
        self.length = (fitting as usize).max(self.shortest);
    }
}

/// How many slices this much work would be, on a slow device of this kind and size.
pub(crate) fn slices_for(work: u64, device: &Description) -> u64 {
    let per_unit: u64 = if device.kind == DeviceKind::Cpu { 100_000_000 } else { 2_000_000_000 };
    work.div_ceil(per_unit * u64::from(device.compute_units.max(1))).max(1)
}

fn checked(local: [usize; 3], device: &Description, limit: usize) -> Result<[usize; 3], Failure> {
    let size = local.into_iter().fold(1, usize::saturating_mul);
    if size > limit {
        return Err(Failure::PastDeviceLimit(format!(
            "a work-group of {size} is too large: this device runs this kernel in groups of at most {limit}"
        )));
    }
    for (dimension, (size, most)) in local.into_iter().zip(device.largest_group_sizes).enumerate() {
        if size > most {
            return Err(Failure::PastDeviceLimit(format!(
                "a local size of {size} is too large: this device takes at most {most} in dimension {dimension}"
            )));
        }
    }
    Ok(local)
}

/// Few shapes are chosen, because some drivers compile again for each.
fn group_size(sizes: [usize; 3], device: &Description, limit: usize) -> [usize; 3] {
    let is_cpu = device.kind == DeviceKind::Cpu;
    // A GPU runs 32 work-items as quickly as one.
    let (most, fewest) = if is_cpu { (1024, 1) } else { (256, 32) };
    let mut room = 1 << limit.clamp(1, most).ilog2();
    // A small launch still gets a group for each compute unit.
    while room > fewest && room * 2 * device.compute_units as usize > sizes.iter().product() {
        room /= if is_cpu { 4.min(room) } else { 2 };
    }
    let mut width = room;
    // A CPU pays more to start a group than to pass over idle work-items, so a row that fits in one is never cut.
    let most_idle = match is_cpu {
        true if sizes[0] <= room => sizes[0] - 1,
        true => sizes[0] / 8,
        false => sizes[0] / 2,
    };
    while width > 1 && sizes[0].next_multiple_of(width) - sizes[0] > most_idle {
        width /= 2;
    }
    let height = (room / width).min(1 << sizes[1].ilog2());
    let depth = if is_cpu { 1 } else { (room / width / height).min(1 << sizes[2].ilog2()) };
    let chosen = [width, height, depth];
    [0, 1, 2].map(|dimension| chosen[dimension].min(device.largest_group_sizes[dimension]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Identity, KernelLanguage};

    /// The slices of a launch in which each takes this long.
    fn slices(kind: DeviceKind, sizes: Sizes, taken: Duration) -> Vec<Groups> {
        let device = Description {
            kind,
            ordinal: 0,
            name: String::new(),
            identity: Identity::default(),
            language: KernelLanguage::Spirv,
            architecture: String::new(),
            has_float64: true,
            has_atomics64: true,
            rounds_float32: true,
            has_subnormals32: true,
            has_shuffles: false,
            compute_units: 4,
            vector_lanes: 8,
            largest_group: 1024,
            largest_group_sizes: [1024, 1024, 64],
            local_memory_bytes: 0,
            parameter_bytes: 0,
            largest_allocation: 0,
            memory_bytes: 0,
        };
        let kernel = Built { own: Box::new(()), group_limit: 1024, best_group: None };
        let mut slices = Slices::of(sizes, &device, &kernel).unwrap();
        let mut all = Vec::new();
        while !slices.are_done() {
            all.push(slices.next());
            slices.note_time(taken);
        }
        all
    }

    #[test]
    fn slices_cover_each_work_item_once() {
        for kind in [DeviceKind::Cpu, DeviceKind::Gpu] {
            for global in [[100_003, 1, 1], [8, 70_001, 1], [30, 20, 5000], [1, 1, 1]] {
                for taken in [Duration::ZERO, MAX_WAIT, 9 * MAX_WAIT] {
                    let all = slices(kind, Sizes { global, local: None, work: 1 << 42 }, taken);
                    let along = (0..3).max_by_key(|&dimension| global[dimension]).unwrap();
                    assert!(
                        all.windows(2)
                            .all(|pair| pair[0].first[along] + pair[0].count[along] == pair[1].first[along])
                    );
                    let Groups { size, first, count } = all[all.len() - 1];
                    assert_eq!(all[0].first, [0; 3]);
                    assert!((0..3).all(|at| first[at] + count[at] == global[at].div_ceil(size[at])));
                    assert_eq!(all.len() == 1, global == [1, 1, 1]);
                }
            }
        }
    }

    #[test]
    fn a_cpus_groups_hold_whole_short_rows() {
        for (global, size) in
            [([198, 198, 198], [256, 4, 1]), ([3, 9000, 1], [4, 256, 1]), ([1, 9000, 1], [1, 1024, 1])]
        {
            let all = slices(DeviceKind::Cpu, Sizes { global, local: None, work: 0 }, MAX_WAIT);
            assert_eq!(all[0].size, size);
        }
    }

    #[test]
    fn the_guess_follows_a_kernels_pace_within_bounds() {
        let pace = Pace::default();
        let sizes = Sizes { global: [1; 3], local: None, work: 1600 };
        let steps = [(MAX_WAIT / 4, 400), (MAX_WAIT * 2, 800), (Duration::ZERO, 100), (MAX_WAIT * 99, 1600)];
        for (taken, work) in steps {
            pace.note_first_slice(taken);
            assert_eq!(pace.correct(sizes).work, work);
        }
    }

    #[test]
    fn short_work_and_explicit_groups_are_one_slice() {
        for (local, work) in [(None, 1_000_000), (Some([64, 1, 1]), 0)] {
            assert_eq!(
                slices(DeviceKind::Cpu, Sizes { global: [1 << 20, 1, 1], local, work }, MAX_WAIT).len(),
                1
            );
        }
    }
}
