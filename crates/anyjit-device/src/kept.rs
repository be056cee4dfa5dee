//! A NumPy array's mirror between two calls, while nothing else looks at the array.

use std::ops::Range;

use anyjit_runtime::Failure;

use crate::mirror::Mirror;
use crate::{Device, Ledger};

/// It must go to a session, or be handed back or discarded, or else its memory on the device is lost.
pub struct Kept {
    pub(crate) mirror: Mirror,
    /// It is of an array that the last call made, and not of one that it was given.
    pub is_new: bool,
}

impl Kept {
    /// The host's addresses that it stands for.
    pub fn span(&self) -> Range<usize> {
        self.mirror.span()
    }

    /// Brings the array up to date on the host.
    ///
    /// # Safety
    /// The array's memory must be live.
    pub unsafe fn hand_back(mut self, device: &Device, ledger: &mut Ledger) -> Result<(), Failure> {
        let outcome = self.mirror.hand_back(device, ledger);
        self.discard(device);
        outcome
    }

    /// For an array that no longer exists.
    pub fn discard(self, device: &Device) {
        if let Some(memory) = self.mirror.memory {
            device.recycle(memory);
        }
    }
}
