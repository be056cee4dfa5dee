//! Where the code that is being evaluated will run: in serial code, on threads or on a device.

use anyjit_ir::{Loc, Place, Value};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(crate) struct Regions {
    current: Option<Region>,
    /// Whether this is inside the block of an array operation.
    is_sealed: bool,
    device_call: Option<DeviceCall>,
    /// The device regions that have no host form.
    pinned: FxHashSet<Loc>,
    /// How often code has turned out to have no host form.
    device_needs: u32,
}

/// The outermost region around some code.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    place: Place,
    loc: Loc,
}

/// Serial code inside a device's override of a call on arrays.
#[derive(Clone, Copy)]
struct DeviceCall {
    /// Its regions have no host form.
    is_pinned: bool,
    /// It reached device-only code outside any region, so all of it must be a kernel.
    needs_kernel: bool,
}

impl Regions {
    /// Where the region around the current code runs, if there is one.
    pub fn place(&self) -> Option<Place> {
        self.current.map(|region| region.place)
    }

    pub fn is_inside(&self) -> bool {
        self.current.is_some()
    }

    /// Whether the current code is in no region and in no array operation.
    pub fn is_serial(&self) -> bool {
        !self.is_inside() && !self.is_sealed
    }

    pub fn is_sealed(&self) -> bool {
        self.is_sealed
    }

    pub fn on_device(&self) -> bool {
        self.place() == Some(Place::Device)
    }

    pub fn uses_device_tables(&self) -> bool {
        self.on_device() || (!self.is_inside() && self.device_call.is_some())
    }

    /// Enters a construct that runs at `place`, and gives what to pass to `leave`.
    pub fn enter(&mut self, place: Place, loc: Loc) -> Option<Region> {
        let outer = self.current;
        if place != Place::Serial {
            self.current = Some(Region { place, loc });
            if self.device_call.is_some_and(|call| call.is_pinned) {
                self.needs_device();
            }
        }
        outer
    }

    pub fn leave(&mut self, outer: Option<Region>) {
        self.current = outer;
    }

    /// Says whether the code that follows is in the block of an array operation, and gives what was said before.
    pub fn set_sealed(&mut self, is_sealed: bool) -> bool {
        std::mem::replace(&mut self.is_sealed, is_sealed)
    }

    pub fn begin_device_call(&mut self, is_pinned: bool) {
        self.device_call = Some(DeviceCall { is_pinned, needs_kernel: false });
    }

    /// Says whether the call's serial part needed the device too.
    pub fn end_device_call(&mut self) -> bool {
        self.device_call.take().is_some_and(|call| call.needs_kernel)
    }

    /// Notes that the current code has no host form, and says whether it is on a device.
    pub fn needs_device(&mut self) -> bool {
        self.device_needs += 1;
        match (self.current, &mut self.device_call) {
            (Some(Region { place: Place::Device, loc }), _) => {
                self.pinned.insert(loc);
            }
            (None, Some(call)) => call.needs_kernel = true,
            _ => return false,
        }
        true
    }

    pub fn device_needs(&self) -> u32 {
        self.device_needs
    }

    pub fn into_pinned(self) -> FxHashSet<Loc> {
        self.pinned
    }
}

/// Where a work-item's random numbers come from. It draws as an iteration of a `prange` loop does.
#[derive(Clone, Copy)]
pub(crate) struct Draws {
    pub key: Value,
    /// Its place in the whole launch.
    pub iteration: Value,
    /// A private array of one element, which counts its draws so far.
    pub counter: Value,
}
