//! Hearing what a kernel raises and prints.

use anyjit_runtime::{Embedder, Failure};

use crate::Device;
use crate::driver::{Argument, Memory};

/// A kernel's state is two `uint32` flags, for the failing site plus one and for the count of words
/// printed, and then words: a failure's payload, and printed lines as site, length and payload.
#[derive(Clone, Copy)]
pub struct StateLayout {
    pub first_printed_word: usize,
    pub print_capacity: usize,
}

/// The memory of one launch's state.
pub(crate) struct State<'d> {
    device: &'d Device,
    layout: StateLayout,
    flags: Memory,
    words: Memory,
}

impl<'d> State<'d> {
    pub fn new(device: &'d Device, layout: StateLayout) -> Result<Self, Failure> {
        let words = device.allocate(8 * (layout.first_printed_word + layout.print_capacity))?;
        let flags = device.allocate(8).inspect_err(|_| device.recycle(words))?;
        let state = Self { device, layout, flags, words };
        device.upload(flags, 0, &[0; 8])?;
        Ok(state)
    }

    /// They follow the kernel's own.
    pub fn arguments(&self) -> [Argument; 4] {
        let no_offset = Argument::Scalar(0, 8);
        [Argument::Memory(self.flags), no_offset, Argument::Memory(self.words), no_offset]
    }

    /// Waits for the kernel, and gives what it had to say.
    pub fn read(&self) -> Result<Report, Failure> {
        let layout = self.layout;
        let mut flags = [0; 8];
        self.device.download(self.flags, 0, &mut flags)?;
        let flags = u64::from_le_bytes(flags);
        let failure = flags as u32;
        let printed = (flags >> 32) as usize;
        if printed > layout.print_capacity {
            return Err(Failure::Device(format!(
                "one region printed more than the {} MB that it has room for",
                (layout.print_capacity * 8) >> 20
            )));
        }
        if failure == 0 && printed == 0 {
            return Ok(Report::default());
        }
        let mut bytes = vec![0; 8 * (layout.first_printed_word + printed)];
        self.device.download(self.words, 0, &mut bytes)?;
        let mut payload: Vec<u64> =
            bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        let lines = payload.split_off(layout.first_printed_word);
        Ok(Report {
            lines,
            failure: failure.checked_sub(1).map(|site| Failure::Raised {
                site,
                payload,
                callers: Vec::new(),
            }),
        })
    }
}

/// What one launch printed and raised.
#[derive(Default)]
pub(crate) struct Report {
    lines: Vec<u64>,
    failure: Option<Failure>,
}

impl Report {
    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    /// Prints the lines, and gives the failure if there was one.
    pub fn deliver(self, embedder: &dyn Embedder) -> Result<(), Failure> {
        let mut lines = &self.lines[..];
        while let Some(&[site, length]) = lines.split_off(..2) {
            if !lines.split_off(..length as usize).is_some_and(|line| embedder.print(site as u32, line)) {
                return Err(Failure::Stopped);
            }
        }
        self.failure.map_or(Ok(()), Err)
    }
}

impl Drop for State<'_> {
    fn drop(&mut self) {
        self.device.recycle(self.flags);
        self.device.recycle(self.words);
    }
}
