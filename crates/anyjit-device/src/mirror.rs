//! A buffer's twin on the device, and which side has the newer bytes of each range.
//!
//! A range of a NumPy argument that is newer on the device is written back whole only if a kernel stored all
//! of it. Otherwise its [`Snapshot`] is valid there, and only the elements that differ are written.

use std::ops::Range;

use anyjit_runtime::Failure;

use crate::driver::Memory;
use crate::ranges::Ranges;
use crate::snapshot::Snapshot;
use crate::{Device, HostArray, Ledger, Resident};

/// No element is larger, so an offset from a multiple of this is a whole number of elements.
const ALIGNMENT: usize = 16;
/// How much is downloaded at a time, to be compared with a snapshot.
const STAGED_BYTES: usize = 4 << 20;
/// From this size on, a shadow may be more than the host has memory for.
const HUGE: usize = 1 << 30;

/// What a launch does to the range that one of its pointers reaches.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stores {
    Nothing,
    /// Any of its elements, which have this size.
    Some(usize),
    All,
    /// All, and it reads none first.
    Replaces,
}

pub(crate) struct Mirror {
    span: Range<usize>,
    pub memory: Option<Memory>,
    newer_on_host: Ranges,
    newer_on_device: Ranges,
    /// Only for NumPy arguments, which others can see during the call.
    snapshot: Option<Snapshot>,
    /// Whether a later launch may need a snapshot of what an earlier one only reads.
    snapshots_early: bool,
    pub is_resident: bool,
    /// The latest to use it, to which its copies are put down.
    pub kernel: Option<usize>,
}

impl Mirror {
    /// For an allocation, whose contents begin as nothing worth copying.
    pub fn blank(span: Range<usize>) -> Self {
        Self {
            span,
            memory: None,
            newer_on_host: Ranges::default(),
            newer_on_device: Ranges::default(),
            snapshot: None,
            snapshots_early: false,
            is_resident: false,
            kernel: None,
        }
    }

    /// For arguments that overlap each other, in a program that may have kernels with partial stores.
    pub fn of_arguments(span: Range<usize>, arrays: &[&HostArray], has_partial_stores: bool) -> Self {
        let mut mirror = Self::blank(span.clone());
        if let Some(resident) = &arrays[0].resident {
            mirror.memory = Some(resident.memory);
            mirror.is_resident = true;
            mirror.newer_on_device.insert(span);
        } else {
            mirror.snapshot = Some(Snapshot::new(span.clone()));
            mirror.snapshots_early = has_partial_stores && arrays.iter().any(|array| array.is_written);
            mirror.newer_on_host.insert(span);
        }
        mirror
    }

    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// Stands in for a new mirror of a part of its span.
    pub fn take_place_of(&mut self, other: &Self) {
        self.snapshots_early |= other.snapshots_early;
    }

    /// Where a host address is in the device's memory. That of an empty view may be outside it.
    pub fn offset(&self, address: usize) -> usize {
        address.wrapping_sub(self.span.start / ALIGNMENT * ALIGNMENT)
    }

    fn clip(&self, range: Range<usize>) -> Range<usize> {
        range.start.max(self.span.start)..range.end.min(self.span.end)
    }

    /// Makes a range current on the device, for a launch that stores so.
    pub fn bind(
        &mut self,
        device: &Device,
        range: Range<usize>,
        stores: Stores,
        ledger: &mut Ledger,
    ) -> Result<Memory, Failure> {
        let range = self.clip(range);
        let memory = match self.memory {
            Some(memory) => memory,
            None => *self.memory.insert(device.allocate(self.offset(self.span.end))?),
        };
        let takes_snapshot = match stores {
            Stores::Replaces => {
                self.newer_on_host.remove(range);
                return Ok(memory);
            }
            Stores::All => false,
            Stores::Nothing => self.snapshots_early,
            Stores::Some(element_bytes) => {
                self.require_snapshot(range.clone(), element_bytes);
                true
            }
        };
        for stale in self.newer_on_host.remove(range) {
            let offset = self.offset(stale.start);
            self.forget_snapshot(stale.clone());
            // SAFETY: the range lies in the span, which is live host memory for the length of the call.
            let bytes = unsafe {
                match &mut self.snapshot {
                    Some(snapshot) if takes_snapshot => snapshot.take(stale)?,
                    _ => std::slice::from_raw_parts(stale.start as *const u8, stale.len()),
                }
            };
            ledger.upload(device, self.kernel, (memory, offset), bytes)?;
        }
        Ok(memory)
    }

    /// What went up with no snapshot must go again, since the host's copy may have changed meanwhile.
    fn require_snapshot(&mut self, range: Range<usize>, element_bytes: usize) {
        let Some(snapshot) = &mut self.snapshot else { return };
        snapshot.element_bytes = snapshot.element_bytes.min(element_bytes);
        for unknown in snapshot.valid.gaps(range) {
            for unstored in self.newer_on_device.gaps(unknown) {
                self.newer_on_host.insert(unstored);
            }
        }
    }

    fn forget_snapshot(&mut self, range: Range<usize>) {
        if let Some(snapshot) = &mut self.snapshot {
            snapshot.valid.remove(range);
        }
    }

    /// Whether it would still be right about a range, if a launch that was to store all of that did nothing.
    pub fn outlasts_a_skipped_launch(&self, range: Range<usize>) -> bool {
        let range = self.clip(range);
        self.newer_on_device.gaps(range.clone()).is_empty()
            && self.snapshot.as_ref().is_none_or(|snapshot| snapshot.valid.within(range).is_empty())
    }

    /// Makes all of it current on the device.
    pub fn flush(&mut self, device: &Device, ledger: &mut Ledger) -> Result<Memory, Failure> {
        self.bind(device, self.span.clone(), Stores::Nothing, ledger)
    }

    /// Leaves an allocation's memory on the device for good.
    pub fn export(&mut self, device: &Device, ledger: &mut Ledger) -> Result<Resident, Failure> {
        let memory = self.flush(device, ledger)?;
        self.is_resident = true;
        Ok(Resident::new(self.span.clone(), memory))
    }

    /// Brings an argument up to date where it lives, and takes it that others may then change it there.
    pub fn hand_back(&mut self, device: &Device, ledger: &mut Ledger) -> Result<(), Failure> {
        if self.is_resident {
            self.flush(device, ledger)?;
            self.newer_on_device.insert(self.span.clone());
        } else {
            self.fetch(device, self.span.clone(), false, ledger)?;
            self.newer_on_host.insert(self.span.clone());
        }
        Ok(())
    }

    pub fn written_on_device(&mut self, range: Range<usize>, stores: Stores) {
        let range = self.clip(range);
        match stores {
            Stores::Nothing => return,
            Stores::Some(_) => {}
            Stores::All | Stores::Replaces => self.forget_snapshot(range.clone()),
        }
        self.newer_on_device.insert(range);
    }

    pub fn written_on_host(&mut self, range: Range<usize>) {
        self.newer_on_host.insert(self.clip(range));
    }

    /// Makes a range current on the host.
    pub fn fetch(
        &mut self,
        device: &Device,
        range: Range<usize>,
        replaces: bool,
        ledger: &mut Ledger,
    ) -> Result<(), Failure> {
        let range = self.clip(range);
        if range.len() >= HUGE && self.snapshot.is_none() {
            check_host_has_room(range.len())?;
        }
        let stale = self.newer_on_device.remove(range);
        if replaces {
            return Ok(());
        }
        let Some(memory) = self.memory else { return Ok(()) };
        for stale in stale {
            let (all_stored, partly_stored) = match &self.snapshot {
                Some(snapshot) => (snapshot.valid.gaps(stale.clone()), snapshot.valid.within(stale)),
                None => (vec![stale], Vec::new()),
            };
            for part in all_stored {
                // SAFETY: the memory is the call's own, a shadow, or elements that compiled code has stored.
                let into = unsafe { std::slice::from_raw_parts_mut(part.start as *mut u8, part.len()) };
                ledger.download(device, self.kernel, (memory, self.offset(part.start)), into)?;
            }
            for part in partly_stored {
                self.fetch_changes(device, memory, part, ledger)?;
            }
        }
        Ok(())
    }

    fn fetch_changes(
        &mut self,
        device: &Device,
        memory: Memory,
        range: Range<usize>,
        ledger: &mut Ledger,
    ) -> Result<(), Failure> {
        let mut staged = vec![0; range.len().min(STAGED_BYTES)];
        for start in range.clone().step_by(STAGED_BYTES) {
            let staged = &mut staged[..STAGED_BYTES.min(range.end - start)];
            ledger.download(device, self.kernel, (memory, self.offset(start)), staged)?;
            if let Some(snapshot) = &mut self.snapshot {
                // SAFETY: it is valid there, so an element differs only if compiled code has stored to it.
                unsafe { snapshot.write_changes(start, staged) };
            }
        }
        Ok(())
    }
}

/// The system has promised no memory for a huge shadow, so touching it could end the process.
fn check_host_has_room(bytes: usize) -> Result<(), Failure> {
    let mut room = Vec::<u8>::new();
    room.try_reserve_exact(bytes).map_err(|_| Failure::OutOfMemory { bytes })?;
    std::hint::black_box(room);
    Ok(())
}
