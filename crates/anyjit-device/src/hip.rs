//! The HIP driver, for AMD's GPUs. It needs only `libamdhip64`, since kernels come as linked code objects.
//!
//! Commands go to the null stream. HIP's current device belongs to the thread, so it is set around every
//! command and then put back.

mod api;

use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::ptr::null_mut;

use anyjit_runtime::Failure;

use self::api::{Api, Handle, Properties, Status};
use crate::driver::{Argument, Built, Memory};
use crate::launch::Groups;
use crate::library::text_in;
use crate::{Description, Device, DeviceKind, Driver, Identity, KernelLanguage};

/// What is left of 4 KB beside the three words that a launch adds.
const PARAMETER_BYTES: usize = 4096 - 24;

/// The devices of the first of these libraries that opens, or why it cannot give any.
pub fn find(libraries: &[PathBuf]) -> Result<Vec<Device>, String> {
    let api = Api::open(libraries).map_err(|name| format!("HIP is installed, but has no {name}."))?;
    let Some(api) = api else { return Ok(Vec::new()) };
    let mut count = 0;
    // SAFETY: the count is writable. The first call of any function starts the runtime.
    let status = unsafe { (api.get_device_count)(&mut count) };
    if status != api::SUCCESS {
        let advice = if status == api::NO_DEVICE {
            "Check HIP_VISIBLE_DEVICES, and that this user may open /dev/kfd."
        } else {
            "`rocminfo` may say why."
        };
        return Err(format!("HIP is installed, but gave {}. {advice}", name_of(api, status)));
    }
    let drivers = (0..count).filter_map(|ordinal| Hip::new(Card { api, ordinal }));
    Ok(drivers.map(|driver| Device::new(Box::new(driver))).collect())
}

fn name_of(api: &Api, status: Status) -> String {
    // SAFETY: it takes any number.
    let name = unsafe { (api.get_error_name)(status) };
    if name.is_null() {
        return format!("error {status}");
    }
    // SAFETY: the name is a static C string.
    unsafe { CStr::from_ptr(name) }.to_string_lossy().into()
}

#[derive(Clone, Copy)]
struct Card {
    api: &'static Api,
    ordinal: i32,
}

impl Card {
    fn run(self, doing: &str, command: impl FnOnce(&Api) -> Status) -> Result<(), Failure> {
        let status = self.as_current(command);
        if status == api::SUCCESS {
            return Ok(());
        }
        // SAFETY: it takes no argument. It clears the error, which another library would take for its own.
        unsafe { (self.api.get_last_error)() };
        if status == api::OUT_OF_MEMORY {
            return Err(Failure::OutOfDeviceMemory);
        }
        Err(Failure::Device(format!("HIP gave {} while {doing}", name_of(self.api, status))))
    }

    fn as_current(self, command: impl FnOnce(&Api) -> Status) -> Status {
        let api = self.api;
        let mut before = 0;
        // SAFETY: the number is writable.
        let mut status = unsafe { (api.get_device)(&mut before) };
        if status == api::SUCCESS && before != self.ordinal {
            // SAFETY: HIP checks the number.
            status = unsafe { (api.set_device)(self.ordinal) };
        }
        if status != api::SUCCESS {
            return status;
        }
        status = command(api);
        if before != self.ordinal {
            // SAFETY: as above.
            unsafe { (api.set_device)(before) };
        }
        status
    }

    fn wait(self) -> Result<(), Failure> {
        // SAFETY: the null stream always exists.
        self.run("running a kernel", |api| unsafe { (api.stream_synchronize)(api::NULL_STREAM) })
    }
}

struct Hip {
    card: Card,
    description: Description,
    /// In one launch, along each dimension.
    max_groups: [usize; 3],
}

struct BuiltKernel {
    card: Card,
    module: Handle,
    function: Handle,
    /// HIP may read the code object for as long as its module is loaded.
    _code: Vec<u8>,
    process: u32,
}

impl Hip {
    fn new(card: Card) -> Option<Self> {
        // SAFETY: it holds only integers.
        let mut about: Properties = unsafe { std::mem::zeroed() };
        // SAFETY: it has room for all of HIP's structure.
        if unsafe { (card.api.get_device_properties)(&mut about, card.ordinal) } != api::SUCCESS {
            return None;
        }
        // As in `gfx90a:sramecc+:xnack-`. Our code runs with those features on or off.
        let architecture = text_in(&about.gcn_arch_name).split(':').next()?.to_owned();
        let description = Description {
            kind: DeviceKind::Gpu,
            ordinal: card.ordinal,
            name: text_in(&about.name),
            identity: Identity::new(&[], Some(about.pci_domain_bus_and_device)),
            language: KernelLanguage::Amdgpu,
            architecture,
            has_float64: true,
            has_atomics64: true,
            rounds_float32: true,
            has_subnormals32: true,
            has_shuffles: false,
            compute_units: about.multi_processor_count as u32,
            vector_lanes: 1,
            largest_group: about.max_threads_per_block as usize,
            largest_group_sizes: about.max_threads_dim.map(|size| size as usize),
            local_memory_bytes: about.shared_mem_per_block,
            parameter_bytes: PARAMETER_BYTES,
            largest_allocation: about.total_global_mem,
            memory_bytes: about.total_global_mem,
        };
        Some(Self { card, description, max_groups: about.max_grid_size.map(|count| count.max(1) as usize) })
    }
}

impl Driver for Hip {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, bytes: usize) -> Result<Memory, Failure> {
        let mut handle = 0;
        // SAFETY: the handle is writable.
        self.card.run("allocating", |api| unsafe { (api.malloc)(&mut handle, bytes) })?;
        Ok(Memory { handle, bytes })
    }

    fn free(&self, memory: Memory) {
        // SAFETY: the memory is live, and `hipFree` waits for the device first.
        let _ = self.card.run("freeing", |api| unsafe { (api.free)(memory.handle) });
    }

    fn free_bytes(&self) -> Result<usize, Failure> {
        let mut free = 0;
        // SAFETY: both results are writable.
        self.card.run("asking for free memory", |api| unsafe { (api.mem_get_info)(&mut free, &mut 0) })?;
        Ok(free)
    }

    fn upload(&self, memory: Memory, offset: usize, from: &[u8]) -> Result<(), Failure> {
        let to = memory.handle + offset;
        // SAFETY: HIP has finished reading the slice when this returns.
        self.card.run("copying", |api| unsafe { (api.memcpy_to_device)(to, from.as_ptr(), from.len()) })
    }

    fn download(&self, memory: Memory, offset: usize, into: &mut [u8]) -> Result<(), Failure> {
        let from = memory.handle + offset;
        // SAFETY: HIP has finished writing the slice when this returns.
        self.card.run("copying", |api| unsafe { (api.memcpy_to_host)(into.as_mut_ptr(), from, into.len()) })
    }

    fn build(&self, code: &[u8], name: &str) -> Result<Built, Failure> {
        let card = self.card;
        let name = CString::new(name).map_err(|error| Failure::Device(error.to_string()))?;
        let code = code.to_vec();
        let mut module = 0;
        // SAFETY: the code is an ELF file, whose header gives HIP its size.
        card.run("loading a kernel", |api| unsafe { (api.module_load_data)(&mut module, code.as_ptr()) })?;
        let mut built = BuiltKernel { card, module, function: 0, _code: code, process: std::process::id() };
        // SAFETY: the module is loaded, and the name ends in a zero.
        card.run("finding a kernel", |api| unsafe {
            (api.module_get_function)(&mut built.function, module, name.as_ptr())
        })?;
        let mut limit = 0;
        // SAFETY: the function is the module's.
        card.run("finding a kernel", |api| unsafe {
            (api.func_get_attribute)(&mut limit, api::FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, built.function)
        })?;
        Ok(Built { own: Box::new(built), group_limit: limit as usize, best_group: None })
    }

    fn launch(&self, built: &Built, groups: Groups, arguments: &[Argument]) -> Result<(), Failure> {
        let built: &BuiltKernel = built.own.downcast_ref().expect("this driver built the kernel");
        let [width, height, depth] = groups.size.map(|size| size as u32);
        // The work-items along a dimension are counted in 32 bits.
        let most = [0, 1, 2].map(|at| self.max_groups[at].min(u32::MAX as usize / groups.size[at]));
        for part in groups.parts(most) {
            let buffer = packed(arguments, part.first);
            let size = buffer.len();
            let mut extra = [
                api::LAUNCH_PARAM_BUFFER_POINTER,
                buffer.as_ptr() as usize,
                api::LAUNCH_PARAM_BUFFER_SIZE,
                &raw const size as usize,
                api::LAUNCH_PARAM_END,
            ];
            let [x, y, z] = part.count.map(|count| count as u32);
            // SAFETY: the buffer has the layout of the kernel's parameters, and HIP copies it before it returns.
            self.card.run("launching a kernel", |api| unsafe {
                (api.module_launch_kernel)(
                    built.function,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    Argument::local_bytes(arguments) as u32,
                    api::NULL_STREAM,
                    null_mut(),
                    extra.as_mut_ptr(),
                )
            })?;
        }
        Ok(())
    }

    fn wait(&self) -> Result<(), Failure> {
        self.card.wait()
    }
}

/// A kernel's arguments, each aligned to its size, and then the numbers that it adds to its group's.
fn packed(arguments: &[Argument], first_group: [usize; 3]) -> Vec<u8> {
    let mut buffer = Vec::new();
    let words = arguments.iter().filter_map(Argument::word).chain(first_group.map(|first| (first as u64, 8)));
    for (word, bytes) in words {
        buffer.resize(buffer.len().next_multiple_of(bytes), 0);
        buffer.extend(&word.to_le_bytes()[..bytes]);
    }
    buffer
}

impl Drop for BuiltKernel {
    fn drop(&mut self) {
        if self.process == std::process::id() && self.card.wait().is_ok() {
            // SAFETY: this value owns the module, whose launches have finished.
            let _ = self.card.run("unloading a kernel", |api| unsafe { (api.module_unload)(self.module) });
        }
    }
}
