//! The CUDA driver. It needs only NVIDIA's `libcuda`.
//!
//! It uses each device's primary context, as CuPy and PyTorch do, so their pointers are valid here. That context
//! is pushed around every command and popped again, which leaves any thread's own as it was. Commands go to the
//! legacy default stream, which is ordered with every stream that has not opted out.

mod staging;

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use anyjit_runtime::Failure;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUpointer_attribute as Pointer, CUresult};

use self::staging::Staging;
use crate::driver::{Argument, Built, Memory};
use crate::launch::Groups;
use crate::{Description, Device, DeviceKind, Driver, Identity, KernelLanguage};

/// LLVM has a target for each of these. The driver compiles PTX for any later one.
const ARCHITECTURES: [u32; 8] = [50, 60, 70, 75, 80, 86, 89, 90];
/// In one launch, along each dimension.
const MAX_GROUPS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
/// These are the same on every card from compute capability 5.0 on.
const MAX_GROUP_SIZES: [usize; 3] = [1024, 1024, 64];
const STATIC_SHARED_BYTES: usize = 48 << 10;
/// What is left of 4 KB beside the three words that a launch adds.
const PARAMETER_BYTES: usize = 4096 - 24;
/// The sizes of group to choose from. Of two that are as good, the later is taken.
const GROUP_SIZES: [usize; 3] = [64, 128, 256];

/// The architectures whose PTX a card of this compute capability runs, the best first.
pub fn ptx_architectures(capability: u32) -> impl Iterator<Item = u32> {
    ARCHITECTURES.into_iter().rev().filter(move |&known| known <= capability)
}

/// The devices, or why a driver that is installed cannot give any.
pub fn find() -> Result<Vec<Device>, String> {
    // SAFETY: this only tries to load NVIDIA's library.
    if !unsafe { sys::is_culib_present() } {
        return Ok(Vec::new());
    }
    // SAFETY: the library is there.
    let mut status = unsafe { sys::cuInit(0) };
    let mut count = 0;
    if status == CUresult::CUDA_SUCCESS {
        // SAFETY: the driver is initialised, and `count` is writable.
        status = unsafe { sys::cuDeviceGetCount(&mut count) };
    }
    if status != CUresult::CUDA_SUCCESS {
        return Err(format!("NVIDIA's driver is installed, but gave {status:?}. {}", advice_for(status)));
    }
    let found: Vec<Device> =
        (0..count).filter_map(Cuda::new).map(|driver| Device::new(Box::new(driver))).collect();
    if found.is_empty() && count > 0 {
        return Err("NVIDIA's driver is installed, but no card has compute capability 5.0 or more.".into());
    }
    Ok(found)
}

fn advice_for(status: CUresult) -> &'static str {
    match status {
        CUresult::CUDA_ERROR_NO_DEVICE => {
            "Check CUDA_VISIBLE_DEVICES, and that a container is given the GPU."
        }
        CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH | CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
            "Its library and its kernel module have different versions; after an upgrade, reboot."
        }
        CUresult::CUDA_ERROR_STUB_LIBRARY => "Take the toolkit's `stubs` folder out of LD_LIBRARY_PATH.",
        CUresult::CUDA_ERROR_NOT_INITIALIZED => {
            "If the parent used CUDA before a fork, start this process with the \"spawn\" method."
        }
        _ => "`nvidia-smi` may say why.",
    }
}

struct Cuda {
    device: sys::CUdevice,
    description: Description,
    /// Retained on first use, since that takes time and memory. It is never released.
    context: OnceLock<usize>,
    /// The error after which CUDA refuses everything for the rest of the process.
    fatal: OnceLock<CUresult>,
    /// Made for the first large copy.
    staging: Mutex<Option<Staging>>,
}

struct BuiltKernel {
    context: usize,
    module: usize,
    function: usize,
    process: u32,
}

fn is_fatal(status: CUresult) -> bool {
    use CUresult::*;
    matches!(
        status,
        CUDA_ERROR_ILLEGAL_ADDRESS
            | CUDA_ERROR_LAUNCH_TIMEOUT
            | CUDA_ERROR_ASSERT
            | CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUDA_ERROR_MISALIGNED_ADDRESS
            | CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUDA_ERROR_INVALID_PC
            | CUDA_ERROR_LAUNCH_FAILED
    )
}

/// # Safety
/// The context must be one that has been retained.
unsafe fn within(context: usize, command: impl FnOnce() -> CUresult) -> CUresult {
    // SAFETY: the caller vouches for the context, and it is popped only if it was pushed.
    unsafe {
        match sys::cuCtxPushCurrent_v2(context as sys::CUcontext) {
            CUresult::CUDA_SUCCESS => (command(), sys::cuCtxPopCurrent_v2(&mut null_mut())).0,
            failed => failed,
        }
    }
}

impl Cuda {
    fn new(ordinal: i32) -> Option<Self> {
        let mut device = 0;
        let mut name = [0u8; 256];
        let mut memory_bytes = 0;
        // SAFETY: the driver is initialised, and the name's last byte stays 0.
        let statuses = unsafe {
            [
                sys::cuDeviceGet(&mut device, ordinal),
                sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device),
                sys::cuDeviceTotalMem_v2(&mut memory_bytes, device),
            ]
        };
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the value is writable, and stays 0 if the query fails.
            unsafe { sys::cuDeviceGetAttribute(&mut value, which, device) };
            value as u32
        };
        let capability = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        if statuses != [CUresult::CUDA_SUCCESS; 3] {
            return None;
        }
        let architecture = ptx_architectures(capability).next()?;
        let pci_address = [
            Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
            Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
            Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
        ];
        let description = Description {
            kind: DeviceKind::Gpu,
            ordinal,
            name: CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into(),
            identity: Identity::new(&[], Some(pci_address.map(attribute))),
            language: KernelLanguage::Ptx,
            architecture: format!("sm_{architecture}"),
            has_float64: true,
            has_atomics64: true,
            rounds_float32: true,
            has_subnormals32: true,
            has_shuffles: false,
            vector_lanes: 1,
            compute_units: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            largest_group: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) as usize,
            largest_group_sizes: MAX_GROUP_SIZES,
            local_memory_bytes: STATIC_SHARED_BYTES,
            parameter_bytes: PARAMETER_BYTES,
            largest_allocation: memory_bytes,
            memory_bytes,
        };
        Some(Self {
            device,
            description,
            context: OnceLock::new(),
            fatal: OnceLock::new(),
            staging: Mutex::default(),
        })
    }

    /// A failure is not kept, since another process may hold the card or its memory only for a while.
    fn context(&self) -> Result<usize, CUresult> {
        if let Some(&context) = self.context.get() {
            return Ok(context);
        }
        let mut context = null_mut();
        // SAFETY: the device is the driver's own, and `context` is writable.
        match unsafe { sys::cuDevicePrimaryCtxRetain(&mut context, self.device) } {
            CUresult::CUDA_SUCCESS => Ok(*self.context.get_or_init(|| context as usize)),
            failed => Err(failed),
        }
    }

    fn run(&self, doing: &str, command: impl FnOnce() -> CUresult) -> Result<(), Failure> {
        let context = self.fatal.get().map_or_else(|| self.context(), |&fatal| Err(fatal));
        // SAFETY: the context has been retained.
        match context.map_or_else(|failed| failed, |context| unsafe { within(context, command) }) {
            CUresult::CUDA_SUCCESS => Ok(()),
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Failure::OutOfDeviceMemory),
            status if is_fatal(status) => Err(Failure::Device(format!(
                "a kernel faulted with {:?}, and CUDA cannot be used again in this process",
                self.fatal.get_or_init(|| status)
            ))),
            status => Err(Failure::Device(format!("CUDA gave {status:?} while {doing}"))),
        }
    }

    /// How many threads of a kernel one multiprocessor holds at once, in groups of this size.
    fn occupancy(&self, function: sys::CUfunction, size: usize) -> usize {
        let mut groups = 0;
        // SAFETY: the function is loaded, and the count stays 0 if the query fails.
        let _ = self.run("sizing a kernel's groups", || unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut groups, function, size as i32, 0)
        });
        groups as usize * size
    }
}

impl Driver for Cuda {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, bytes: usize) -> Result<Memory, Failure> {
        let mut pointer = 0;
        // SAFETY: the pointer is writable.
        self.run("allocating", || unsafe { sys::cuMemAlloc_v2(&mut pointer, bytes) })?;
        Ok(Memory { handle: pointer as usize, bytes })
    }

    fn free(&self, memory: Memory) {
        // SAFETY: the memory is live, and the stream has finished with it by then.
        let _ = self
            .wait()
            .and_then(|()| self.run("freeing", || unsafe { sys::cuMemFree_v2(memory.handle as u64) }));
    }

    fn free_bytes(&self) -> Result<usize, Failure> {
        let mut free = 0;
        // SAFETY: both results are writable.
        self.run("asking for free memory", || unsafe { sys::cuMemGetInfo_v2(&mut free, &mut 0) })?;
        Ok(free)
    }

    fn upload(&self, memory: Memory, offset: usize, from: &[u8]) -> Result<(), Failure> {
        let pointer = (memory.handle + offset) as u64;
        if let Some(outcome) = self.staged(from.len(), |staging| staging.upload(self, pointer, from)) {
            return outcome;
        }
        // SAFETY: the driver has finished reading the slice when this returns.
        self.run("copying", || unsafe { sys::cuMemcpyHtoD_v2(pointer, from.as_ptr().cast(), from.len()) })
    }

    fn download(&self, memory: Memory, offset: usize, into: &mut [u8]) -> Result<(), Failure> {
        let pointer = (memory.handle + offset) as u64;
        if let Some(outcome) = self.staged(into.len(), |staging| staging.download(self, pointer, into)) {
            return outcome;
        }
        // SAFETY: the driver has finished writing the slice when this returns.
        self.run("copying", || unsafe { sys::cuMemcpyDtoH_v2(into.as_mut_ptr().cast(), pointer, into.len()) })
    }

    fn build(&self, code: &[u8], name: &str) -> Result<Built, Failure> {
        let [code, name] = [code, name.as_bytes()]
            .map(|text| CString::new(text).map_err(|error| Failure::Device(error.to_string())));
        let code = code?;
        let name = name?;
        let mut log = vec![0u8; 4096];
        let mut module = null_mut();
        let mut options = [
            sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        // SAFETY: the text ends in a zero, and the log has the room that the options say.
        let loaded = self.run("building a kernel", || unsafe {
            sys::cuModuleLoadDataEx(
                &mut module,
                code.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        });
        loaded.map_err(|failure| match (failure, CStr::from_bytes_until_nul(&log)) {
            (Failure::Device(message), Ok(log)) => {
                Failure::Device(format!("{message}\n{}", log.to_string_lossy()))
            }
            (failure, _) => failure,
        })?;
        let mut built = BuiltKernel {
            context: self.context().unwrap_or(0),
            module: module as usize,
            function: 0,
            process: std::process::id(),
        };
        let mut function = null_mut();
        let mut limit = 0;
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        // SAFETY: the module is loaded, and the name ends in a zero.
        self.run("finding a kernel", || unsafe {
            sys::cuModuleGetFunction(&mut function, module, name.as_ptr())
        })?;
        // SAFETY: the function is the module's.
        self.run("finding a kernel", || unsafe { sys::cuFuncGetAttribute(&mut limit, attribute, function) })?;
        built.function = function as usize;
        let best_group = GROUP_SIZES.into_iter().max_by_key(|&size| self.occupancy(function, size));
        Ok(Built { own: Box::new(built), group_limit: limit as usize, best_group })
    }

    fn launch(&self, built: &Built, groups: Groups, arguments: &[Argument]) -> Result<(), Failure> {
        let built: &BuiltKernel = built.own.downcast_ref().expect("this driver built the kernel");
        let function = built.function as sys::CUfunction;
        let [width, height, depth] = groups.size.map(|size| size as u32);
        for part in groups.parts(MAX_GROUPS) {
            // A narrow scalar is the low end of its word. The kernel adds the last three to its group's number.
            let own = arguments.iter().filter_map(Argument::word).map(|(word, _)| word);
            let mut words: Vec<u64> = own.chain(part.first.map(|first| first as u64)).collect();
            let mut params: Vec<*mut c_void> =
                words.iter_mut().map(|word| std::ptr::from_mut(word).cast()).collect();
            let [x, y, z] = part.count.map(|count| count as u32);
            let params = params.as_mut_ptr();
            // SAFETY: there is a word for each of the kernel's parameters, which the driver copies before it returns.
            self.run("launching a kernel", || unsafe {
                sys::cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    Argument::local_bytes(arguments) as u32,
                    null_mut(),
                    params,
                    null_mut(),
                )
            })?;
        }
        Ok(())
    }

    fn wait(&self) -> Result<(), Failure> {
        // SAFETY: the null stream is the legacy default one.
        self.run("running a kernel", || unsafe { sys::cuStreamSynchronize(null_mut()) })
    }

    fn wait_for_others(&self) -> Result<(), Failure> {
        // SAFETY: it takes no argument, and the context is current.
        self.run("waiting for another library", || unsafe { sys::cuCtxSynchronize() })
    }

    fn allocation_at(&self, pointer: usize) -> Option<Memory> {
        let ordinal = pointer_attribute(pointer, Pointer::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)?;
        if ordinal as i32 != self.description.ordinal {
            return None;
        }
        // PyTorch's expandable segments map many pieces into one reserved range, and a tensor may span several.
        let start = pointer_attribute(pointer, Pointer::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
        let bytes = pointer_attribute(pointer, Pointer::CU_POINTER_ATTRIBUTE_RANGE_SIZE);
        if let (Some(handle), Some(bytes @ 1..)) = (start, bytes) {
            return Some(Memory { handle, bytes });
        }
        // Drivers before CUDA 10.2 have no such ranges.
        let mut base = 0;
        let mut bytes = 0;
        // SAFETY: both results are writable.
        self.run("looking up a pointer", || unsafe {
            sys::cuMemGetAddressRange_v2(&mut base, &mut bytes, pointer as u64)
        })
        .ok()?;
        Some(Memory { handle: base as usize, bytes })
    }
}

/// For an attribute that is an integer. This needs no context.
fn pointer_attribute(pointer: usize, attribute: Pointer) -> Option<usize> {
    let mut value = 0usize;
    // SAFETY: the value has room for any integer, and the driver only looks the pointer up.
    let status = unsafe { sys::cuPointerGetAttribute((&raw mut value).cast(), attribute, pointer as u64) };
    (status == CUresult::CUDA_SUCCESS).then_some(value)
}

impl Drop for BuiltKernel {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: this value owns the module, whose launches have finished by then.
            unsafe {
                within(self.context, || {
                    (sys::cuStreamSynchronize(null_mut()), sys::cuModuleUnload(self.module as sys::CUmodule))
                        .1
                })
            };
        }
    }
}
