//! Privatisation: chunks of iterations that each update a copy of an array, which is then folded into the array.
//!
//! How many chunks there are depends on sizes alone, and their copies and accumulators are folded in order, so the result
//! does not depend on how many threads there are. Memory does: the chunks go in *waves* of about one for each
//! thread, and each wave uses the last one's copies again.

use anyjit_ir::{Binary, Exit, GridInfo, Heat, LoopInfo, Place, Service, Structured, Value, Values};

use super::Parallelise;
use super::accumulators::Accumulator;
use super::chunks::Plan;
use crate::analysis::nest::Nest;
use crate::analysis::reductions::Rule;
use crate::rewrite::Rewriter;

/// The most chunks, on threads and on a device.
const MAX_CHUNKS: i64 = 64;
const MAX_DEVICE_CHUNKS: i64 = 4096;
/// The work that each element of a copy must be worth.
const WORK_PER_COPIED_ELEMENT: i64 = 32;
/// What one more chunk costs in itself, in elements.
const RUN_OVERHEAD: i64 = 256;
/// A thread takes several chunks in a wave if their copies fit in this many bytes.
const BYTES_PER_THREAD: i64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Counts {
    pub chunks: Value,
    chunks_per_wave: Value,
}

/// An updated array, by its old value and its new one.
struct Copied {
    old: Value,
    array: Value,
    rule: Rule,
    /// A row for each chunk of a wave.
    copies: Value,
}

impl<'f> Rewriter<'f, Parallelise<'_, 'f>> {
    pub(super) fn count_copies(
        &mut self,
        nest: &Nest<'_, 'f>,
        plan: &Plan,
        updated: &[(Value, Rule)],
    ) -> Counts {
        let mut size = self.b.int(RUN_OVERHEAD);
        let mut bytes = self.b.int(1);
        for &(old, _) in updated {
            let array = self.get(old);
            let shape = self.b.shape(array);
            let elements = self.b.product(&shape);
            let own_bytes =
                self.b.binary_with(Binary::Mul, elements, self.old.ty(old).dtype().bytes().into());
            size = self.b.add(size, elements);
            bytes = self.b.add(bytes, own_bytes);
        }
        let work = self.work_of_loop(nest, plan.stmt);
        let is_on_device = plan.info.place == Place::Device;
        let b = &mut self.b;
        let cost = b.binary_with(Binary::Mul, size, WORK_PER_COPIED_ELEMENT);
        let chunks = b.binary(Binary::Div, work, cost);
        let chunks = b.min(chunks, plan.count);
        let chunks = b.at_most(chunks, if is_on_device { MAX_DEVICE_CHUNKS } else { MAX_CHUNKS });
        let chunks = b.at_least(chunks, 1);
        let at_once = if is_on_device {
            b.service(Service::DeviceWorkers, &[chunks, bytes, work])
        } else {
            let budget = b.int(BYTES_PER_THREAD);
            let each = b.binary(Binary::Div, budget, bytes);
            let each = b.at_least(each, 1);
            let threads = b.service(Service::ThreadCount, &[]);
            b.mul(each, threads)
        };
        Counts { chunks, chunks_per_wave: b.min(at_once, chunks) }
    }

    /// Gives the parts of the accumulators.
    pub(super) fn chunks_with_copies(
        &mut self,
        plan: &Plan<'f>,
        Counts { chunks, chunks_per_wave }: Counts,
        updated: &[(Value, Rule)],
    ) -> Values {
        let mut arrays = Vec::new();
        for &(old, rule) in updated {
            let array = self.get(old);
            let shape = [vec![chunks_per_wave], self.b.shape(array)].concat();
            arrays.push(Copied { old, rule, array, copies: self.b.alloc(self.b.dtype(array), &shape) });
        }
        let partials: Vec<Value> =
            plan.identities.iter().map(|&identity| self.b.alloc(self.b.dtype(identity), &[chunks])).collect();
        let zero = self.b.int(0);
        let length = self.b.div_ceil(plan.count, chunks);
        let waves = self.b.div_ceil(chunks, chunks_per_wave);
        let brief = LoopInfo { heat: Heat::Cold, ..LoopInfo::default() };
        self.plain_loop(brief, (zero, waves), |r, wave| {
            let (first, stop) = r.chunk_bounds(wave, chunks_per_wave, chunks);
            let count = r.b.sub(stop, first);
            r.plain_grid(GridInfo { coarse: true, ..plan.info }, &[count], |r, indices| {
                for copied in &arrays {
                    r.start_copy(copied, indices[0]);
                }
                let chunk = r.b.add(first, indices[0]);
                let range = r.chunk_bounds(chunk, length, plan.count);
                let accumulators = r.run_chunk(plan, range, Heat::Hot, &plan.identities);
                r.store_partials(&partials, &[chunk], accumulators.values());
                Exit::Yield(Vec::new())
            });
            for copied in &arrays {
                r.fold_copies(copied, count, plan.info.place);
            }
        });
        self.for_loop(brief, (zero, chunks), &plan.identities, |r, chunk, accumulators| {
            let own: Vec<Value> = partials.iter().map(|&partial| r.b.read(partial, &[chunk])[0]).collect();
            Exit::Yield(r.combine(accumulators, &own).into_iter().flat_map(Accumulator::parts).collect())
        })
    }

    /// Fills one copy with the identity, and lets it stand for the array.
    fn start_copy(&mut self, &Copied { old, rule, copies, .. }: &Copied, row: Value) {
        let own = self.b.row(copies, row);
        let dtype = self.b.dtype(copies);
        self.fill(own, GridInfo::default(), |r, _| {
            Exit::Yield(vec![r.b.constant(rule.identity(dtype.part())); dtype.parts()])
        });
        self.set(old, own);
    }

    fn fold_copies(&mut self, &Copied { old, rule, array, copies }: &Copied, count: Value, place: Place) {
        self.set(old, array);
        self.fill(array, GridInfo { place, ..GridInfo::default() }, |r, indices| {
            let zero = r.b.int(0);
            let element = r.b.read(array, indices);
            let folded = r.for_loop(LoopInfo::default(), (zero, count), &element, |r, row, element| {
                let other = r.b.read(copies, &[&[row], indices].concat());
                Exit::Yield(element.iter().zip(other).map(|(&a, b)| r.combine_plainly(rule, a, b)).collect())
            });
            Exit::Yield(folded.to_vec())
        });
    }
}
