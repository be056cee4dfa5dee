//! A call's array arguments, as a device sees them.

use std::ops::Range;
use std::sync::Arc;

use crate::driver::Memory;
use crate::reentrant_lock::ReentrantLock;

/// An array argument's place in the host's memory.
#[derive(Clone)]
pub struct HostArray {
    /// From its lowest byte to just past its highest.
    pub span: Range<usize>,
    /// Whether the call may store to it.
    pub is_written: bool,
    pub resident: Option<Resident>,
}

impl HostArray {
    /// The span of an array with these extents and strides in bytes.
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

    /// The addresses that its device memory stands for.
    pub(crate) fn mirrored(&self) -> Range<usize> {
        self.resident.as_ref().map_or(&self.span, |resident| &resident.shadow).clone()
    }
}

/// Device memory that outlasts calls. It has a *shadow* on the host, which gives its elements addresses but
/// holds them only while host code is using them, so most of its pages are never touched.
#[derive(Clone)]
pub struct Resident {
    pub shadow: Range<usize>,
    pub memory: Memory,
    /// Calls take turns with it, because host code copies whole spans through the one shadow.
    pub(crate) lock: Arc<ReentrantLock>,
}

impl Resident {
    pub fn new(shadow: Range<usize>, memory: Memory) -> Self {
        Self { shadow, memory, lock: Arc::default() }
    }
}
