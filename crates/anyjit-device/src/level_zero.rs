//! The Level Zero driver, for Intel's GPUs. It takes the same SPIR-V as OpenCL does.

mod api;
mod kernel;
mod queue;

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use anyjit_runtime::{Failure, lock};

use self::api::{Api, Handle, check};
use self::kernel::Kernel;
use self::queue::Queue;
use crate::driver::{Argument, Built, Memory};
use crate::launch::Groups;
use crate::library::text_in;
use crate::{Description, Device, DeviceKind, Driver, Identity, KernelLanguage};

/// The major number is in the high half.
const SPIRV_1_2: u32 = 1 << 16 | 2;
const ALIGNMENT: usize = 64;

/// The GPUs of the first of these loaders that opens, or why it cannot give any.
pub fn find(libraries: &[PathBuf]) -> Result<Vec<Device>, String> {
    let api = Api::open(libraries)
        .map_err(|name| format!("Level Zero is installed, but has no {name}. Upgrade its loader."))?;
    let Some(api) = api else { return Ok(Vec::new()) };
    // SAFETY: it may be called any number of times.
    match unsafe { (api.init)(api::INIT_GPU_ONLY) } {
        api::SUCCESS => {}
        // Many machines have the loader, and no driver for it to load.
        api::UNINITIALIZED => return Ok(Vec::new()),
        status => return Err(format!("Level Zero is installed, but gave error {status:#x}.")),
    }
    let mut found = Vec::new();
    // SAFETY: each query is given a buffer of the size that it is told, and handles that the library made.
    unsafe {
        for driver in api::list(|count, into| (api.driver_get)(count, into)) {
            for device in api::list(|count, into| (api.device_get)(driver, count, into)) {
                if let Some(gpu) = LevelZero::new(api, driver, device, found.len() as i32) {
                    found.push(Device::new(Box::new(gpu)));
                }
            }
        }
    }
    Ok(found)
}

struct LevelZero {
    api: &'static Api,
    driver: Handle,
    device: Handle,
    description: Description,
    /// The first of its groups of queues that runs kernels.
    queue_group: u32,
    /// In one launch, along each dimension.
    max_groups: [usize; 3],
    /// Made on first use.
    queue: Mutex<Option<Arc<Mutex<Queue>>>>,
    allocated_bytes: AtomicUsize,
}

impl LevelZero {
    /// Gives none unless it is a GPU that runs our SPIR-V.
    ///
    /// # Safety
    /// The device must be the driver's, and the driver this library's.
    unsafe fn new(api: &'static Api, driver: Handle, device: Handle, ordinal: i32) -> Option<Self> {
        // SAFETY: the caller vouches for the device, and each query has the room that it needs.
        let (about, compute, module, pci, memories, queue_groups) = unsafe {
            (
                api::one(|into| (api.device_get_properties)(device, into))?,
                api::one(|into| (api.device_get_compute_properties)(device, into))?,
                api::one(|into| (api.device_get_module_properties)(device, into))?,
                api::one(|into| (api.device_pci_get_properties)(device, into)),
                api::list(|count, into| (api.device_get_memory_properties)(device, count, into)),
                api::list(|count, into| (api.device_get_queue_groups)(device, count, into)),
            )
        };
        if about.kind != api::DEVICE_TYPE_GPU || module.spirv_version_supported < SPIRV_1_2 {
            return None;
        }
        let queue_group =
            queue_groups.iter().position(|group| group.flags & api::QUEUE_GROUP_COMPUTE != 0)?;
        let description = Description {
            kind: DeviceKind::Gpu,
            ordinal,
            name: text_in(&about.name),
            identity: Identity::new(&about.uuid, pci.map(|pci| pci.domain_bus_and_device)),
            language: KernelLanguage::Spirv,
            architecture: String::new(),
            has_float64: module.flags & api::MODULE_FP64 != 0,
            has_atomics64: module.flags & api::MODULE_INT64_ATOMICS != 0,
            // The specification has no flag that asks a build for that, so kernels correct their own results.
            rounds_float32: false,
            has_subnormals32: module.fp32_flags & api::FP_DENORM != 0,
            // Level Zero's environment for SPIR-V requires the extension.
            has_shuffles: true,
            // A subslice, like a multiprocessor, is what holds a group.
            compute_units: (about.num_slices * about.num_subslices_per_slice).max(1),
            vector_lanes: 1,
            largest_group: compute.max_total_group_size as usize,
            largest_group_sizes: compute.max_group_size.map(|size| size as usize),
            local_memory_bytes: compute.max_shared_local_memory as usize,
            parameter_bytes: module.max_arguments_size as usize,
            largest_allocation: about.max_mem_alloc_size as usize,
            memory_bytes: memories.iter().map(|memory| memory.total_size as usize).sum(),
        };
        Some(Self {
            api,
            driver,
            device,
            description,
            queue_group: queue_group as u32,
            max_groups: compute.max_group_count.map(|count| count as usize),
            queue: Mutex::default(),
            allocated_bytes: 0.into(),
        })
    }

    fn queue(&self) -> Result<Arc<Mutex<Queue>>, Failure> {
        let mut queue = lock(&self.queue);
        if let Some(open) = &*queue {
            return Ok(open.clone());
        }
        // SAFETY: the handles and the group are those that the library gave.
        let made = unsafe { Queue::new(self.api, self.driver, self.device, self.queue_group) }?;
        Ok(queue.insert(Arc::new(Mutex::new(made))).clone())
    }
}

impl Driver for LevelZero {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, bytes: usize) -> Result<Memory, Failure> {
        let context = lock(&*self.queue()?).context;
        let plain = api::DeviceMemAllocDesc::default();
        let mut handle = 0;
        // SAFETY: the context is live, and the handle is writable.
        let status = unsafe {
            (self.api.mem_alloc_device)(context, &plain, bytes, ALIGNMENT, self.device, &mut handle)
        };
        if status == api::UNSUPPORTED_SIZE {
            return Err(Failure::OutOfDeviceMemory);
        }
        check(status, "allocating")?;
        self.allocated_bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(Memory { handle, bytes })
    }

    fn free(&self, memory: Memory) {
        let Ok(queue) = self.queue() else { return };
        let mut queue = lock(&queue);
        if queue.wait().is_ok() {
            // SAFETY: the memory is live, and no command uses it any longer.
            unsafe { (self.api.mem_free)(queue.context, memory.handle) };
            self.allocated_bytes.fetch_sub(memory.bytes, Ordering::Relaxed);
        }
    }

    /// The core of Level Zero does not say what others have taken.
    fn free_bytes(&self) -> Result<usize, Failure> {
        Ok(self.description.memory_bytes.saturating_sub(self.allocated_bytes.load(Ordering::Relaxed)))
    }

    fn upload(&self, memory: Memory, offset: usize, from: &[u8]) -> Result<(), Failure> {
        let to = (memory.handle + offset) as *mut u8;
        // SAFETY: the copy is within the buffer, and ends before the slice does.
        unsafe { lock(&*self.queue()?).copy(to, from.as_ptr(), from.len()) }
    }

    fn download(&self, memory: Memory, offset: usize, into: &mut [u8]) -> Result<(), Failure> {
        let from = (memory.handle + offset) as *const u8;
        // SAFETY: as for an upload.
        unsafe { lock(&*self.queue()?).copy(into.as_mut_ptr(), from, into.len()) }
    }

    fn build(&self, code: &[u8], name: &str) -> Result<Built, Failure> {
        let name = CString::new(name).map_err(|error| Failure::Device(error.to_string()))?;
        // Without the flag, offsets into a buffer may have only 32 bits.
        let has_large_buffers = self.description.largest_allocation > 1 << 32;
        let flags = if has_large_buffers { c"-ze-opt-greater-than-4GB-buffer-required" } else { c"" };
        // SAFETY: the queue is this device's.
        let kernel = unsafe { Kernel::build(self.api, self.device, self.queue()?, code, &name, flags) }?;
        let group_limit = kernel.group_limit().unwrap_or(usize::MAX).min(self.description.largest_group);
        Ok(Built { own: Box::new(kernel), group_limit, best_group: None })
    }

    fn launch(&self, built: &Built, groups: Groups, arguments: &[Argument]) -> Result<(), Failure> {
        let kernel: &Kernel = built.own.downcast_ref().expect("this driver built the kernel");
        kernel.launch(groups, arguments, self.max_groups)
    }

    fn wait(&self) -> Result<(), Failure> {
        lock(&*self.queue()?).wait()
    }
}
