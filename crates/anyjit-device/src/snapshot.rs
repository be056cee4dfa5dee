//! A copy of what was uploaded, which shows afterwards which elements a kernel has changed.
//!
//! Only those are written back to the caller's array, since another thread may have stored to the rest.

use std::ops::Range;

use anyjit_runtime::Failure;

use crate::ranges::Ranges;

pub(crate) struct Snapshot {
    span: Range<usize>,
    /// Empty until it is first needed.
    bytes: Vec<u8>,
    /// Where it holds what the device had before any store that has not been written back.
    pub valid: Ranges,
    /// The size of the smallest element that has been stored.
    pub element_bytes: usize,
}

impl Snapshot {
    pub fn new(span: Range<usize>) -> Self {
        Self { span, bytes: Vec::new(), valid: Ranges::default(), element_bytes: size_of::<u64>() }
    }

    /// Copies a range of the host's memory, and gives the copy.
    ///
    /// # Safety
    /// The range must be readable, and lie in the span.
    pub unsafe fn take(&mut self, range: Range<usize>) -> Result<&[u8], Failure> {
        if self.bytes.is_empty() {
            let bytes = self.span.len();
            self.bytes.try_reserve_exact(bytes).map_err(|_| Failure::OutOfMemory { bytes })?;
            self.bytes.resize(bytes, 0);
        }
        self.valid.insert(range.clone());
        let copy = &mut self.bytes[range.start - self.span.start..][..range.len()];
        // SAFETY: the caller vouches for the range, and the copy is as long.
        unsafe { std::ptr::copy_nonoverlapping(range.start as *const u8, copy.as_mut_ptr(), range.len()) };
        Ok(copy)
    }

    /// Stores at an address those of the device's elements that differ from the snapshot's.
    ///
    /// # Safety
    /// The snapshot must be valid there, and each element that differs must be writable.
    pub unsafe fn write_changes(&mut self, address: usize, on_device: &[u8]) {
        let before = &mut self.bytes[address - self.span.start..][..on_device.len()];
        let is_whole = (address | on_device.len()).is_multiple_of(self.element_bytes);
        let write = match self.element_bytes {
            8 if is_whole => write_changed_elements::<8>,
            4 if is_whole => write_changed_elements::<4>,
            2 if is_whole => write_changed_elements::<2>,
            _ => write_changed_elements::<1>,
        };
        // SAFETY: the caller vouches for the elements.
        unsafe { write(address, before, on_device) };
        before.copy_from_slice(on_device);
    }
}

/// # Safety
/// Each element from the address on that differs between the two must be writable.
unsafe fn write_changed_elements<const BYTES: usize>(address: usize, before: &[u8], after: &[u8]) {
    let pairs = before.as_chunks::<BYTES>().0.iter().zip(after.as_chunks::<BYTES>().0);
    for (at, (old, new)) in pairs.enumerate() {
        if old != new {
            // SAFETY: the caller vouches for it, and an array of bytes needs no alignment.
            unsafe { (address as *mut [u8; BYTES]).add(at).write(*new) };
        }
    }
}
