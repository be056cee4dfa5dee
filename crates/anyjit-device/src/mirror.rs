//! A buffer's twin on the device, and which side has the newer bytes of each range.

use std::ops::Range;

use anyjit_runtime::Failure;

use crate::driver::Memory;
use crate::ranges::Ranges;
use crate::{Counters, Device};

/// No element is larger, so an offset from a multiple of this is a whole number of elements.
const ALIGNMENT: usize = 16;

/// An array argument's place in the host's memory.
#[derive(Clone)]
pub struct HostArray {
    pub address: usize,
    pub element_bytes: usize,
    /// The extent and the stride in bytes of each axis.
    pub axes: Vec<(usize, isize)>,
    pub is_writable: bool,
    pub resident: Option<Resident>,
}

/// Device memory that outlasts calls. It has a *shadow* on the host, which gives its elements addresses but
/// holds them only while host code is using them, so most of its pages are never touched.
#[derive(Clone)]
pub struct Resident {
    pub shadow: Range<usize>,
    pub memory: Memory,
}

impl HostArray {
    pub fn span(&self) -> Range<usize> {
        Self::span_of(self.address, self.element_bytes, self.axes.iter().copied())
    }

    pub fn span_of(
        address: usize,
        element_bytes: usize,
        mut axes: impl Iterator<Item = (usize, isize)>,
    ) -> Range<usize> {
        let grow = |span: Range<usize>, (extent, stride): (usize, isize)| {
            let reach = (extent.checked_sub(1)? as isize).wrapping_mul(stride);
            Some(span.start.wrapping_add_signed(reach.min(0))..span.end.wrapping_add_signed(reach.max(0)))
        };
        axes.try_fold(address..address + element_bytes, grow).unwrap_or(address..address)
    }

    /// Visits runs of neighbouring elements.
    fn each_run(&self, visit: &mut impl FnMut(Range<usize>)) {
        fn walk(address: usize, run: usize, axes: &[(usize, usize)], visit: &mut impl FnMut(Range<usize>)) {
            match axes {
                [] => visit(address..address + run),
                [(extent, stride), rest @ ..] if *stride == run => walk(address, run * extent, rest, visit),
                [inner @ .., (extent, stride)] => {
                    (0..*extent).for_each(|at| walk(address + at * stride, run, inner, visit))
                }
            }
        }
        let mut axes: Vec<_> =
            self.axes.iter().map(|&(extent, stride)| (extent, stride.unsigned_abs())).collect();
        axes.retain(|&(extent, _)| extent != 1);
        axes.sort_by_key(|&(_, stride)| stride);
        walk(self.span().start, self.element_bytes, &axes, visit);
    }

    fn fills(&self, span: &Range<usize>) -> bool {
        let elements: usize = self.axes.iter().map(|axis| axis.0).product();
        self.span() == *span
            && elements * self.element_bytes == span.len()
            && self.axes.iter().all(|axis| axis.1 != 0 || axis.0 == 1)
    }
}

pub(crate) struct Mirror {
    span: Range<usize>,
    pub memory: Option<Memory>,
    newer_on_host: Ranges,
    newer_on_device: Ranges,
    /// The arguments whose elements may be written back, if some bytes of the span are not theirs.
    owners: Option<Vec<HostArray>>,
    pub is_resident: bool,
}

impl Mirror {
    /// For an allocation, whose contents begin as nothing worth copying.
    pub fn blank(span: Range<usize>) -> Self {
        Self {
            span,
            memory: None,
            newer_on_host: Ranges::default(),
            newer_on_device: Ranges::default(),
            owners: None,
            is_resident: false,
        }
    }

    pub fn of_arguments(span: Range<usize>, mut arrays: Vec<HostArray>) -> Self {
        let mut mirror = Self::blank(span.clone());
        if let Some(resident) = &arrays[0].resident {
            mirror.newer_on_device.insert(span);
            return Self { memory: Some(resident.memory), is_resident: true, ..mirror };
        }
        arrays.retain(|array| array.is_writable);
        mirror.owners = (!arrays.iter().any(|array| array.fills(&span))).then_some(arrays);
        mirror.newer_on_host.insert(span);
        mirror
    }

    /// Where a host address is in the device's memory. That of an empty view may be outside it.
    pub fn offset(&self, address: usize) -> usize {
        address.wrapping_sub(self.span.start / ALIGNMENT * ALIGNMENT)
    }

    fn clip(&self, range: Range<usize>) -> Range<usize> {
        range.start.max(self.span.start)..range.end.min(self.span.end)
    }

    /// Makes a range current on the device.
    pub fn bind(
        &mut self,
        device: &Device,
        range: Range<usize>,
        replaces: bool,
        counters: &mut Counters,
    ) -> Result<Memory, Failure> {
        let memory = match self.memory {
            Some(memory) => memory,
            None => *self.memory.insert(device.allocate(self.offset(self.span.end))?),
        };
        for stale in self.newer_on_host.remove(self.clip(range)).into_iter().filter(|_| !replaces) {
            // SAFETY: the range lies in the span, which is live host memory for the length of the call.
            device.driver()?.upload(memory, self.offset(stale.start), unsafe {
                std::slice::from_raw_parts(stale.start as *const u8, stale.len())
            })?;
            counters.bytes_to_device += stale.len() as u64;
        }
        Ok(memory)
    }

    /// Makes all of it current on the device.
    pub fn flush(&mut self, device: &Device, counters: &mut Counters) -> Result<Resident, Failure> {
        self.bind(device, self.span.clone(), false, counters)
            .map(|memory| Resident { shadow: self.span.clone(), memory })
    }

    pub fn written_on_device(&mut self, range: Range<usize>) {
        self.newer_on_device.insert(self.clip(range));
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
        counters: &mut Counters,
    ) -> Result<(), Failure> {
        let is_element = range.len() <= ALIGNMENT / 2
            && self.owners.iter().flatten().all(|array| array.element_bytes == range.len());
        for stale in self.newer_on_device.remove(self.clip(range)).into_iter().filter(|_| !replaces) {
            let (memory, offset) =
                (self.memory.expect("only a bound mirror is written"), self.offset(stale.start));
            counters.bytes_from_device += stale.len() as u64;
            let Some(owners) = self.owners.as_ref().filter(|owners| !is_element || owners.is_empty()) else {
                // SAFETY: the range is all elements of a writable array, which is live for the length of the call.
                device.driver()?.download(memory, offset, unsafe {
                    std::slice::from_raw_parts_mut(stale.start as *mut u8, stale.len())
                })?;
                continue;
            };
            let mut staged = Vec::new();
            staged.try_reserve_exact(stale.len()).map_err(|_| Failure::OutOfMemory { bytes: stale.len() })?;
            staged.resize(stale.len(), 0);
            device.driver()?.download(memory, offset, &mut staged)?;
            let mut copy = |run: Range<usize>| {
                let run = run.start.max(stale.start)..run.end.min(stale.end);
                if !run.is_empty() {
                    // SAFETY: the run is elements of a writable argument, and lies in what was staged.
                    unsafe {
                        std::ptr::copy_nonoverlapping(
                            staged[run.start - stale.start..].as_ptr(),
                            run.start as *mut u8,
                            run.len(),
                        )
                    };
                }
            };
            owners.iter().for_each(|array| array.each_run(&mut copy));
        }
        Ok(())
    }
}
