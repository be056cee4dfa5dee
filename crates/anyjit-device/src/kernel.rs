//! A kernel, the limits that it must keep to on its device, and the words of its launches.

use std::ops::Range;
use std::sync::OnceLock;

use anyjit_runtime::{Buffer, Failure};

use crate::driver::Built;
use crate::launch::{Pace, Sizes};
use crate::mirror::Stores;
use crate::signals::StateLayout;
use crate::{Description, Device, DeviceKind};

/// A CPU's runtime keeps the private arrays of a whole group on one thread's stack, and does not check it.
const MAX_GROUP_STACK_BYTES: usize = 4 << 20;

/// A kernel for one device. It is built when it is first needed.
pub struct Kernel {
    pub code: Vec<u8>,
    pub name: &'static str,
    pub bindings: Vec<Binding>,
    /// The size of each scalar parameter.
    pub scalars: Vec<usize>,
    /// If it can fail or print.
    pub state: Option<StateLayout>,
    /// Whether it chooses the size of its groups.
    pub has_groups: bool,
    /// The memory of each group, and of each work-item.
    pub local_bytes: usize,
    pub private_bytes: usize,
    /// Whether each launch gives its groups more memory, of a size that it chooses.
    pub has_dynamic_local_memory: bool,
    pub built: OnceLock<Built>,
    pub pace: Pace,
}

/// What a kernel does with one of its pointers.
pub struct Binding {
    pub element_bytes: usize,
    pub writes: bool,
    /// Some launch may store to only a part of what the pointer reaches.
    pub writes_part: bool,
    pub replaces: bool,
}

/// One of a launch's pointers.
pub(crate) struct Pointer {
    pub address: usize,
    pub element_bytes: usize,
    pub buffer: Buffer,
    /// The addresses that the kernel may reach through it.
    pub reach: Range<usize>,
    pub stores: Stores,
}

/// What compiled code passes to a launch.
pub(crate) struct Launch<'w> {
    pub sizes: Sizes,
    pub pointers: Vec<Pointer>,
    pub scalars: &'w [u64],
}

impl Kernel {
    pub(crate) fn built(&self, device: &Device) -> Result<&Built, Failure> {
        if let Some(built) = self.built.get() {
            return Ok(built);
        }
        let about = device.description();
        self.check_limits(about)?;
        let mut built = device.retrying(|driver| driver.build(&self.code, self.name))?;
        if about.kind == DeviceKind::Cpu {
            built.group_limit = built.group_limit.min(MAX_GROUP_STACK_BYTES / self.private_bytes.max(1));
        }
        Ok(self.built.get_or_init(|| built))
    }

    /// `dynamic_bytes` are those that a launch adds.
    pub(crate) fn check_local_memory(
        &self,
        about: &Description,
        dynamic_bytes: usize,
    ) -> Result<(), Failure> {
        let bytes = self.local_bytes.saturating_add(dynamic_bytes);
        if bytes > about.local_memory_bytes {
            let flag = match self.state {
                Some(_) => "; a kernel that may fail needs 16 bytes beside its local arrays",
                None => "",
            };
            return Err(Failure::PastDeviceLimit(format!(
                "this kernel needs {bytes} bytes of local memory, and the device has {}{flag}",
                about.local_memory_bytes
            )));
        }
        Ok(())
    }

    fn check_limits(&self, about: &Description) -> Result<(), Failure> {
        self.check_local_memory(about, 0)?;
        // Each pointer is a buffer and an offset.
        let pointers = self.bindings.len() + if self.state.is_some() { 2 } else { 0 };
        let bytes = self.scalars.iter().fold(16 * pointers, |end, &size| end.next_multiple_of(size) + size);
        if bytes > about.parameter_bytes {
            return Err(Failure::PastDeviceLimit(format!(
                "a region that uses {} arrays needs {bytes} bytes of parameters, and the device takes {}; \
                 stack the arrays into one, or split the region",
                self.bindings.len(),
                about.parameter_bytes
            )));
        }
        Ok(())
    }

    /// Takes apart the words of a launch, unless it has no work-items.
    pub(crate) fn read<'w>(&self, words: &'w [u64]) -> Option<Launch<'w>> {
        let ([x, y, z, local @ .., work], words) =
            words.split_first_chunk::<7>().expect("a launch begins with its sizes");
        let global = [x, y, z].map(|&size| size as usize);
        if global.iter().any(|&size| size as isize <= 0) {
            return None;
        }
        let local = local.map(|size| size as usize);
        let sizes = Sizes { global, local: (local[0] > 0).then_some(local), work: *work };
        let (pointers, scalars) = words.split_at(5 * self.bindings.len());
        let pointers = pointers.as_chunks().0.iter().zip(&self.bindings);
        let pointers = pointers.map(|(words, binding)| binding.pointer(words)).collect();
        Some(Launch { sizes, pointers, scalars })
    }
}

impl Binding {
    fn pointer(&self, words: &[u64; 5]) -> Pointer {
        let [address, buffer, low, high, stores_all] = words.map(|word| word as usize);
        let stores = if self.replaces {
            Stores::Replaces
        } else if !self.writes {
            Stores::Nothing
        } else if stores_all as u8 != 0 {
            Stores::All
        } else {
            Stores::Some(self.element_bytes)
        };
        Pointer {
            address,
            element_bytes: self.element_bytes,
            buffer: Buffer(buffer),
            reach: low..high,
            stores,
        }
    }
}
