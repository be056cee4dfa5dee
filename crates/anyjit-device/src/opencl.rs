//! The OpenCL driver. Every buffer is the device's own, so data is really copied even on a CPU runtime.

mod api;

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyjit_runtime::{Failure, lock};
use api::{Api, Handle, Info, handles};

use crate::driver::{Argument, Built, Memory};
use crate::launch::Groups;
use crate::{Description, Device, DeviceKind, Driver, Identity, KernelLanguage};

/// The devices of these libraries, each once. GPUs come first, and then those that take SPIR-V.
///
/// With `as_gpus`, each is given a GPU's schedule, so that tests can run that on a CPU.
pub fn find(libraries: &[PathBuf], as_gpus: bool) -> Vec<Device> {
    let mut found = Vec::new();
    let mut platforms = Vec::new();
    for api in libraries.iter().filter_map(|path| Api::open(path)) {
        let known = platforms.clone();
        // SAFETY: each query is given a buffer of the size that it is told, and handles that the library made.
        unsafe {
            for platform in handles(|count, into, needed| (api.get_platform_ids)(count, into, needed)) {
                let name = Info::of(|size, into, needed| {
                    (api.get_platform_info)(platform, api::PLATFORM_NAME, size, into, needed)
                })
                .text();
                if !known.contains(&name) {
                    let devices = handles(|count, into, needed| {
                        (api.get_device_ids)(platform, api::TYPE_ALL, count, into, needed)
                    });
                    found.extend(devices.into_iter().map(|device| OpenCl::new(api, device, &name)));
                    platforms.push(name);
                }
            }
        }
    }
    if as_gpus {
        for driver in &mut found {
            driver.description.kind = DeviceKind::Gpu;
        }
    }
    found.sort_by_key(|driver| {
        (driver.description.kind != DeviceKind::Gpu, driver.description.language != KernelLanguage::Spirv)
    });
    found.into_iter().map(|driver| Device::new(Box::new(driver))).collect()
}

struct OpenCl {
    api: &'static Api,
    device: Handle,
    description: Description,
    /// Whether it takes the option that makes float32 division and square roots correctly rounded.
    has_rounding_option: bool,
    /// A context and its queue, made on first use.
    connection: Mutex<Option<(Handle, Handle)>>,
    allocated_bytes: AtomicUsize,
}

struct BuiltKernel {
    api: &'static Api,
    /// Its arguments are state, so one thread at a time may launch it.
    kernel: Mutex<Handle>,
    process: u32,
}

fn check(status: i32, doing: &str) -> Result<(), Failure> {
    match status {
        0 => Ok(()),
        api::MEM_OBJECT_ALLOCATION_FAILURE | api::OUT_OF_HOST_MEMORY => Err(Failure::OutOfDeviceMemory),
        _ => Err(Failure::Device(format!("OpenCL gave error {status} while {doing}"))),
    }
}

/// Each of these queries is an extension's, and is an error where the driver lacks that.
fn identity_of(info: impl Fn(u32) -> Info, has_extension: impl Fn(&str) -> bool) -> Identity {
    let ask = |extension, what| if has_extension(extension) { info(what) } else { Info::default() };
    let standard = ask("cl_khr_pci_bus_info", api::DEVICE_PCI_BUS_INFO);
    let amds = ask("cl_amd_device_attribute_query", api::DEVICE_TOPOLOGY_AMD);
    let pci_address = match (standard.bytes().as_chunks().0, amds.bytes()) {
        (&[domain, bus, device, _function], _) => Some([domain, bus, device].map(u32::from_ne_bytes)),
        // AMD's has no domain, and most machines have only the first.
        (_, &[api::TOPOLOGY_TYPE_PCIE_AMD, .., bus, device, _function]) => {
            Some([0, bus.into(), device.into()])
        }
        _ => None,
    };
    Identity::new(ask("cl_khr_device_uuid", api::DEVICE_UUID).bytes(), pci_address)
}

impl OpenCl {
    /// # Safety
    /// The device must be one of this library's.
    unsafe fn new(api: &'static Api, device: Handle, platform: &str) -> Self {
        let info = |what| {
            // SAFETY: the query is given a buffer of the size that it is told.
            Info::of(|size, into, needed| unsafe { (api.get_device_info)(device, what, size, into, needed) })
        };
        let kind = match info(api::DEVICE_TYPE).number() {
            bits if bits & api::TYPE_CPU != 0 => DeviceKind::Cpu,
            bits if bits & api::TYPE_GPU != 0 => DeviceKind::Gpu,
            _ => DeviceKind::Accelerator,
        };
        let takes_spirv = info(api::DEVICE_IL_VERSION).text().contains("SPIR-V_1.2")
            && info(api::DEVICE_ADDRESS_BITS).number() == 64;
        let float32 = info(api::DEVICE_SINGLE_FP_CONFIG).number();
        let has_rounding_option = float32 & api::FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
        let group_sizes = info(api::DEVICE_MAX_WORK_ITEM_SIZES);
        let extensions = info(api::DEVICE_EXTENSIONS).text();
        let has_extension = |name: &str| extensions.split_whitespace().any(|listed| listed == name);
        let description = Description {
            kind,
            name: format!("{} ({platform})", info(api::DEVICE_NAME).text()),
            identity: identity_of(info, has_extension),
            architecture: String::new(),
            language: if takes_spirv && api.create_program_with_il.is_some() {
                KernelLanguage::Spirv
            } else {
                KernelLanguage::OpenClC
            },
            has_float64: info(api::DEVICE_DOUBLE_FP_CONFIG).number() != 0,
            ordinal: 0,
            has_atomics64: has_extension("cl_khr_int64_base_atomics"),
            has_shuffles: has_extension("cl_intel_spirv_subgroups"),
            largest_group: info(api::DEVICE_MAX_WORK_GROUP_SIZE).number() as usize,
            largest_group_sizes: [0, 1, 2].map(|dimension| group_sizes.size(dimension).unwrap_or(1)),
            local_memory_bytes: info(api::DEVICE_LOCAL_MEM_SIZE).number() as usize,
            parameter_bytes: info(api::DEVICE_MAX_PARAMETER_SIZE).number() as usize,
            // Intel's runtime for CPUs does not say so, but uses the processor's own exact instructions.
            rounds_float32: has_rounding_option || kind == DeviceKind::Cpu && platform.starts_with("Intel"),
            has_subnormals32: float32 & api::FP_DENORM != 0,
            largest_allocation: info(api::DEVICE_MAX_MEM_ALLOC_SIZE).number() as usize,
            memory_bytes: info(api::DEVICE_GLOBAL_MEM_SIZE).number() as usize,
            compute_units: info(api::DEVICE_MAX_COMPUTE_UNITS).number() as u32,
            vector_lanes: info(api::DEVICE_NATIVE_VECTOR_WIDTH_FLOAT).number() as u32,
        };
        Self {
            api,
            device,
            description,
            has_rounding_option,
            connection: Mutex::default(),
            allocated_bytes: 0.into(),
        }
    }

    fn connection(&self) -> Result<(Handle, Handle), Failure> {
        let mut connection = lock(&self.connection);
        if let Some(open) = *connection {
            return Ok(open);
        }
        let mut status = 0;
        // SAFETY: the device is this library's.
        let context = unsafe { (self.api.create_context)(0, 1, &self.device, 0, 0, &mut status) };
        check(status, "opening the device")?;
        // SAFETY: the context has been made.
        let queue = unsafe { (self.api.create_command_queue)(context, self.device, 0, &mut status) };
        check(status, "opening the device")?;
        Ok(*connection.insert((context, queue)))
    }
}

impl Driver for OpenCl {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, bytes: usize) -> Result<Memory, Failure> {
        let mut status = 0;
        // SAFETY: the context is live.
        let handle = unsafe {
            (self.api.create_buffer)(self.connection()?.0, api::MEM_READ_WRITE, bytes, 0, &mut status)
        };
        if matches!(status, api::INVALID_BUFFER_SIZE | api::MEM_OBJECT_ALLOCATION_FAILURE) {
            return Err(Failure::OutOfDeviceMemory);
        }
        check(status, "allocating")?;
        self.allocated_bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(Memory { handle, bytes })
    }

    fn free(&self, memory: Memory) {
        // SAFETY: the buffer is live, and OpenCL keeps it until the commands that use it are done.
        unsafe { (self.api.release_mem_object)(memory.handle) };
        self.allocated_bytes.fetch_sub(memory.bytes, Ordering::Relaxed);
    }

    /// OpenCL does not say what others have taken.
    fn free_bytes(&self) -> Result<usize, Failure> {
        Ok(self.description.memory_bytes.saturating_sub(self.allocated_bytes.load(Ordering::Relaxed)))
    }

    fn upload(&self, memory: Memory, offset: usize, from: &[u8]) -> Result<(), Failure> {
        let queue = self.connection()?.1;
        let copy = self.api.enqueue_write_buffer;
        // SAFETY: the copy is blocking, so the slice outlives it.
        let status = unsafe { copy(queue, memory.handle, 1, offset, from.len(), from.as_ptr(), 0, 0, 0) };
        check(status, "copying")
    }

    fn download(&self, memory: Memory, offset: usize, into: &mut [u8]) -> Result<(), Failure> {
        let queue = self.connection()?.1;
        let copy = self.api.enqueue_read_buffer;
        // SAFETY: the copy is blocking, so the slice outlives it.
        let status = unsafe { copy(queue, memory.handle, 1, offset, into.len(), into.as_mut_ptr(), 0, 0, 0) };
        check(status, "copying")
    }

    fn build(&self, code: &[u8], name: &str) -> Result<Built, Failure> {
        let api = self.api;
        let context = self.connection()?.0;
        let mut status = 0;
        let name = CString::new(name).map_err(|error| Failure::Device(error.to_string()))?;
        let options =
            if self.has_rounding_option { c"-w -cl-fp32-correctly-rounded-divide-sqrt" } else { c"-w" };
        // SAFETY: each handle is used only after the call that made it succeeded, and the strings end in zeros.
        unsafe {
            let program = match api
                .create_program_with_il
                .filter(|_| self.description.language == KernelLanguage::Spirv)
            {
                Some(create) => create(context, code.as_ptr(), code.len(), &mut status),
                None => {
                    (api.create_program_with_source)(context, 1, &code.as_ptr(), &code.len(), &mut status)
                }
            };
            check(status, "reading a kernel")?;
            status = (api.build_program)(program, 1, &self.device, options.as_ptr(), 0, 0);
            let kernel =
                if status == 0 { (api.create_kernel)(program, name.as_ptr(), &mut status) } else { 0 };
            let log = Info::of(|size, into, needed| {
                (api.get_program_build_info)(program, self.device, api::PROGRAM_BUILD_LOG, size, into, needed)
            });
            (api.release_program)(program);
            check(status, &format!("building a kernel:\n{}", log.text()))?;
            let limit = Info::of(|size, into, needed| {
                (api.get_kernel_work_group_info)(
                    kernel,
                    self.device,
                    api::KERNEL_WORK_GROUP_SIZE,
                    size,
                    into,
                    needed,
                )
            });
            let own = Box::new(BuiltKernel { api, kernel: Mutex::new(kernel), process: std::process::id() });
            Ok(Built { own, group_limit: limit.number() as usize, best_group: None })
        }
    }

    fn launch(&self, built: &Built, groups: Groups, arguments: &[Argument]) -> Result<(), Failure> {
        let built: &BuiltKernel = built.own.downcast_ref().expect("this driver built the kernel");
        let kernel = lock(&built.kernel);
        let queue = self.connection()?.1;
        for (at, argument) in arguments.iter().enumerate() {
            let (value, bytes) = argument.in_memory();
            // SAFETY: OpenCL copies at most the argument's eight bytes before it returns.
            let status = unsafe { (self.api.set_kernel_arg)(*kernel, at as u32, bytes, value) };
            check(status, "passing an argument")?;
        }
        let [offset, items] =
            [groups.first, groups.count].map(|own| [0, 1, 2].map(|at| own[at] * groups.size[at]));
        // SAFETY: the kernel has all its arguments, and skips the work-items beyond its own sizes.
        let status =
            unsafe { (self.api.enqueue_kernel)(queue, *kernel, 3, &offset, &items, &groups.size, 0, 0, 0) };
        check(status, "launching a kernel")
    }

    fn flush(&self) -> Result<(), Failure> {
        // SAFETY: the queue is live.
        check(unsafe { (self.api.flush)(self.connection()?.1) }, "launching a kernel")
    }

    fn wait(&self) -> Result<(), Failure> {
        // SAFETY: the queue is live.
        check(unsafe { (self.api.finish)(self.connection()?.1) }, "running a kernel")
    }
}

impl Drop for BuiltKernel {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: this value owns the kernel, and OpenCL keeps it until its launches are done.
            unsafe { (self.api.release_kernel)(*lock(&self.kernel)) };
        }
    }
}
