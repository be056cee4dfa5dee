//! Thirty-two threads, which run each instruction together for as long as they take the same path.

use super::shared::Touch;
use super::{Fault, Faulted, GARBAGE, Group, Launch, lanes_in, place_of};
use crate::ptx::{Kernel, Lanes, Operation, Register, ShuffleMode, WARP_SIZE};

pub struct Warp {
    pub(super) registers: Vec<Lanes>,
    /// Each lane's local memory, one after another.
    pub(super) local: Vec<u8>,
    /// The number of lane 0 in its group.
    pub(super) first_thread: usize,
    /// The lanes that have a thread, and those whose thread has not ended.
    present: u32,
    live: u32,
    paths: Vec<Path>,
    steps: u64,
}

/// The lanes that are at one instruction.
#[derive(Clone, Copy)]
struct Path {
    at: usize,
    mask: u32,
    /// For other lanes, at a barrier or a shuffle.
    waits: bool,
}

impl Warp {
    pub fn new(kernel: &Kernel) -> Self {
        let mut registers = vec![[u64::from_le_bytes([GARBAGE; 8]); WARP_SIZE]; kernel.register_count];
        for &(register, value) in &kernel.constants {
            registers[register].fill(value);
        }
        let local = vec![GARBAGE; WARP_SIZE * kernel.local_bytes];
        Self { registers, local, first_thread: 0, present: 0, live: 0, paths: Vec::new(), steps: 0 }
    }

    /// Becomes the warp of this number in a group.
    pub fn start(&mut self, launch: &Launch, group: [usize; 3], number: usize) {
        self.first_thread = number * WARP_SIZE;
        let threads = launch.group_size.iter().product::<usize>() - self.first_thread;
        self.present = u32::MAX >> WARP_SIZE.saturating_sub(threads);
        self.live = self.present;
        self.steps = 0;
        self.join(0, self.present);
        // These are in the order of `SPECIAL_REGISTERS`.
        for (register, value) in (3..).zip([launch.group_size, group, launch.groups].as_flattened()) {
            self.registers[register].fill(*value as u64);
        }
        for lane in 0..WARP_SIZE {
            for (register, id) in
                place_of(self.first_thread + lane, launch.group_size).into_iter().enumerate()
            {
                self.registers[register][lane] = id as u64;
            }
            self.registers[12][lane] = lane as u64;
        }
    }

    /// Runs to the end, or else to a barrier, which it gives. The next run goes on after that.
    pub fn run(&mut self, group: &mut Group) -> Result<Option<usize>, Faulted> {
        let kernel = group.kernel;
        let faulted = |fault, at: usize| (fault, kernel.instructions[at].text.clone());
        while let Some(mut path) = self.take_next(kernel) {
            self.follow(&mut path, group).map_err(|fault| faulted(fault, path.at))?;
        }
        group.counts.longest_warp = group.counts.longest_warp.max(self.steps);
        let Some(Path { at, mask, .. }) = self.paths.pop() else { return Ok(None) };
        if !matches!(kernel.instructions[at].operation, Operation::Barrier) {
            return Err(faulted(Fault::DivergentShuffle, at));
        }
        if mask != self.present {
            return Err(faulted(Fault::DivergentBarrier, at));
        }
        self.join(at + 1, mask);
        Ok(Some(at))
    }

    fn take_next(&mut self, kernel: &Kernel) -> Option<Path> {
        let ready = self.paths.iter().enumerate().filter(|(_, path)| !path.waits);
        let (position, _) = ready.min_by_key(|(_, path)| kernel.ranks[path.at])?;
        Some(self.paths.swap_remove(position))
    }

    /// Puts lanes at an instruction, with any that are there already.
    fn join(&mut self, at: usize, mask: u32) {
        match self.paths.iter_mut().find(|path| path.at == at) {
            _ if mask == 0 => {}
            Some(path) => *path = Path { at, mask: path.mask | mask, waits: false },
            None => self.paths.push(Path { at, mask, waits: false }),
        }
    }

    /// Runs a path until it branches, ends, must wait or meets another.
    fn follow(&mut self, path: &mut Path, group: &mut Group) -> Result<(), Fault> {
        loop {
            let instruction = &group.kernel.instructions[path.at];
            let mask = match instruction.guard {
                Some((predicate, truth)) => path.mask & self.lanes_where(predicate, truth),
                None => path.mask,
            };
            self.steps += 1;
            group.counts.instructions += u64::from(mask.count_ones());
            match instruction.operation {
                _ if mask == 0 => {}
                Operation::Branch(target) => self.join(target, mask),
                Operation::Exit => {
                    self.live &= !mask;
                    // A shuffle does not wait for threads that have ended.
                    self.paths.iter_mut().for_each(|other| other.waits = false);
                }
                Operation::Barrier => self.paths.push(Path { at: path.at, mask, waits: true }),
                Operation::Shuffle { operands: [.., members], .. }
                | Operation::Ballot { operands: [_, members], .. }
                    if self.misses(members, mask) =>
                {
                    self.paths.push(Path { at: path.at, mask, waits: true })
                }
                ref operation => {
                    self.execute(operation, mask, group)?;
                    path.at += 1;
                    if self.paths.iter().all(|other| other.at != path.at) {
                        continue;
                    }
                    self.join(path.at, path.mask);
                    return Ok(());
                }
            }
            self.join(path.at + 1, path.mask & !mask);
            return Ok(());
        }
    }

    fn lanes_where(&self, predicate: Register, truth: bool) -> u32 {
        let set = self.registers[predicate].iter().rev().fold(0, |mask, &bit| mask << 1 | bit as u32 & 1);
        if truth { set } else { !set }
    }

    /// Whether a shuffle has members that are still to come.
    fn misses(&self, members: Register, mask: u32) -> bool {
        lanes_in(mask).any(|lane| self.registers[members][lane] as u32 & self.live & !mask != 0)
    }

    fn execute(&mut self, operation: &Operation, mask: u32, group: &mut Group) -> Result<(), Fault> {
        match *operation {
            Operation::Compute { ref function, result, operands } => {
                let mut values = [0; WARP_SIZE];
                function(operands.map(|operand| &self.registers[operand]), &mut values);
                self.set(result, &values, mask);
            }
            Operation::Unpack { ref parts, whole, bits } => {
                let whole = self.registers[whole];
                for (&part, at) in parts.iter().zip(0..) {
                    self.set(part, &whole.map(|value| value >> (at * bits)), mask);
                }
            }
            Operation::Parameter { result, address, ty } => {
                for lane in lanes_in(mask) {
                    let word = group.launch.parameters.get(self.registers[address][lane] as usize);
                    self.registers[result][lane] = ty.extend(*word.ok_or(Fault::IllegalAddress)?);
                }
            }
            Operation::Load(ref access) => {
                self.access(group, access, mask, Touch::Load, |registers, lane, register, held| {
                    registers[register][lane] = access.ty.extend(held);
                    None
                })?
            }
            Operation::Store(ref access) => {
                self.access(group, access, mask, Touch::Store, |registers, lane, register, _| {
                    Some(registers[register][lane])
                })?
            }
            Operation::Atomic { ref access, ref function, operands: [b, c] } => {
                self.access(group, access, mask, Touch::Atomic, |registers, lane, register, held| {
                    let new = function(held, registers[b][lane], registers[c][lane]);
                    registers[register][lane] = held;
                    Some(new)
                })?
            }
            Operation::Shuffle { mode, result, operands } => {
                let values = shuffled(mode, operands.map(|operand| &self.registers[operand]), mask)?;
                self.set(result, &values, mask);
                group.counts.shuffles += 1;
            }
            Operation::Ballot { result, operands: [predicate, members] } => {
                let votes = u64::from(self.lanes_where(predicate, true) & mask);
                self.set(result, &self.registers[members].map(|members| votes & members), mask);
            }
            Operation::Trap => return Err(Fault::Trap),
            Operation::Fence | Operation::Branch(_) | Operation::Barrier | Operation::Exit => {}
        }
        Ok(())
    }

    fn set(&mut self, register: Register, values: &Lanes, mask: u32) {
        if mask == u32::MAX {
            self.registers[register] = *values;
        } else {
            lanes_in(mask).for_each(|lane| self.registers[register][lane] = values[lane]);
        }
    }
}

/// A lane whose source is out of bounds keeps its own value.
fn shuffled(mode: ShuffleMode, [values, b, c, members]: [&Lanes; 4], mask: u32) -> Result<Lanes, Fault> {
    let mut result = *values;
    for lane in lanes_in(mask) {
        let own = lane as i32;
        let [b, clamp, segment] = [b[lane], c[lane], c[lane] >> 8].map(|bits| bits as i32 & 31);
        let bound = own & segment | clamp & !segment;
        let source = match mode {
            ShuffleMode::Up => own - b,
            ShuffleMode::Down => own + b,
            ShuffleMode::Butterfly => own ^ b,
            ShuffleMode::Index => own & segment | b & !segment,
        };
        let is_inside = if matches!(mode, ShuffleMode::Up) { source >= bound } else { source <= bound };
        let source = if is_inside { source as usize } else { lane };
        let needed = 1 << lane | 1 << source;
        if mask & members[lane] as u32 & needed != needed {
            return Err(Fault::DivergentShuffle);
        }
        result[lane] = values[source];
    }
    Ok(result)
}
