//! Discrete Fourier transforms of the lines along an array's last axis, in double precision.
//!
//! The opposite direction is the same transform of the conjugates, conjugated, so one plan serves both.

mod lines;
mod plans;

use std::ops::Range;
use std::slice::from_raw_parts_mut;

use rustfft::num_complex::Complex64;

use super::scratch::Scratch;
use super::{Operands, Outcome, Team};
use lines::{Block, GROUP, Side};
use plans::{Kind, Plan};

/// Takes the result and the source, their dtypes, which are inexact, the length, whether the transform is an
/// inverse one, whether its source is real and it gives half of the frequencies, and the bits of a scale.
/// The source is cut or padded to fit.
pub unsafe fn transform(team: Team, mut operands: Operands) -> Outcome {
    let result = operands.array();
    let source = operands.array();
    let result = Side::new(result, operands.dtype());
    let source = Side::new(source, operands.dtype());
    let length = operands.integer() as usize;
    let is_inverse = operands.integer() != 0;
    let is_halved = operands.integer() != 0;
    let scale = f64::from_bits(operands.integer() as u64);
    if result.array.size() == 0 {
        return Ok(());
    }
    let kind = match result.parts {
        1 => Kind::ToReal,
        _ if is_halved => Kind::FromReal,
        _ => Kind::Complex,
    };
    let sign = if is_inverse == (kind == Kind::ToReal) { 1.0 } else { -1.0 };
    let job = Job { plan: Plan::get(team, kind, length)?, result, source, length, sign, scale };
    let work = length * (4 + length.ilog2() as usize);
    // SAFETY: the arrays have these dtypes, and each line of the result goes to one thread.
    team.share(result.array.stack(1).size(), work, &|lines| unsafe { job.run(team, lines) })
}

struct Job<'a> {
    plan: Plan,
    result: Side<'a>,
    source: Side<'a>,
    length: usize,
    /// -1 to conjugate both sides.
    sign: f64,
    scale: f64,
}

impl Job<'_> {
    unsafe fn run(&self, team: Team, lines: Range<usize>) -> Outcome {
        let &Self { result, source, length, sign, scale, .. } = self;
        let half = length / 2 + 1;
        let spare_length = self.plan.scratch_length();
        // The numbers on each side of the plan, and the parts of each.
        let (given, made) = match self.plan {
            Plan::Complex(_) => ((length, 2), (length, 2)),
            Plan::FromReal(_) => ((length, 1), (half, 2)),
            Plan::ToReal(_) => ((half, 2), (length, 1)),
        };
        let group = if source.is_dense() && result.is_dense() { 1 } else { GROUP.min(lines.len()) };
        // An extra cache line keeps the lines of a group out of each other's sets.
        let pitch = (given.0 * given.1).max(made.0 * made.1).next_multiple_of(8) + 8;
        let is_direct = group == 1 && result.is_dense() && !result.is_single;
        let is_in_place = matches!(self.plan, Plan::Complex(_));
        let blocks = usize::from(!is_in_place) + usize::from(!is_direct);
        let mut scratch = Scratch::default();
        let room = scratch.room::<f64>(team, blocks * group * pitch + 2 * spare_length)?;
        // SAFETY: the room has the blocks of lines that are not in the result itself, and then the spare.
        unsafe {
            let spare = from_raw_parts_mut(room.add(blocks * group * pitch).cast(), spare_length);
            for first in lines.clone().step_by(group) {
                let lines = first..lines.end.min(first + group);
                let output = match is_direct {
                    true => result.array.stack(1).at(first),
                    false => room.add((blocks - 1) * group * pitch),
                };
                let input = if is_in_place { output } else { room };
                source.load(lines.clone(), Block { start: input, pitch, parts: given.1 }, given.0, sign);
                for at in 0..lines.len() {
                    self.transform_line(input.add(at * pitch), output.add(at * pitch), spare);
                }
                if !is_direct || (scale, sign) != (1.0, 1.0) {
                    result.store(lines, Block { start: output, pitch, parts: made.1 }, [scale, sign * scale]);
                }
                team.poll()?;
            }
        }
        Ok(())
    }

    unsafe fn transform_line(&self, input: *mut f64, output: *mut f64, spare: &mut [Complex64]) {
        let length = self.length;
        let half = self.length / 2 + 1;
        // The real plans refuse only wrong lengths, and imaginary parts that cannot be there.
        // SAFETY: each side has room for what the plan takes.
        unsafe {
            match &self.plan {
                Plan::Complex(plan) => {
                    plan.process_with_scratch(from_raw_parts_mut(input.cast(), length), spare)
                }
                Plan::FromReal(plan) => {
                    let spectrum = from_raw_parts_mut(output.cast(), half);
                    let _ = plan.process_with_scratch(from_raw_parts_mut(input, length), spectrum, spare);
                }
                Plan::ToReal(plan) => {
                    let spectrum: &mut [Complex64] = from_raw_parts_mut(input.cast(), half);
                    spectrum[0].im = 0.0;
                    spectrum[if length.is_multiple_of(2) { half - 1 } else { 0 }].im = 0.0;
                    let _ = plan.process_with_scratch(spectrum, from_raw_parts_mut(output, length), spare);
                }
            }
        }
    }
}
