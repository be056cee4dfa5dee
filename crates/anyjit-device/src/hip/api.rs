//! The part of HIP's runtime that is used, as `hip_runtime_api.h` declares it.

use std::ffi::{c_char, c_void};

use crate::library::api;

/// A module, a function, a stream or an address on a device.
pub type Handle = usize;
pub type Status = i32;

pub const SUCCESS: Status = 0;
pub const OUT_OF_MEMORY: Status = 2;
pub const NO_DEVICE: Status = 100;
pub const NULL_STREAM: Handle = 0;
pub const FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: i32 = 0;
pub const LAUNCH_PARAM_BUFFER_POINTER: usize = 1;
pub const LAUNCH_PARAM_BUFFER_SIZE: usize = 2;
pub const LAUNCH_PARAM_END: usize = 3;

/// `hipDeviceProp_t` as it was up to ROCm 5. Later headers rename the function that fills their own, and later
/// libraries keep this layout under the old name.
#[repr(C)]
pub struct Properties {
    pub name: [u8; 256],
    pub total_global_mem: usize,
    pub shared_mem_per_block: usize,
    _regs_per_block_and_warp_size: [i32; 2],
    pub max_threads_per_block: i32,
    pub max_threads_dim: [i32; 3],
    pub max_grid_size: [i32; 3],
    _clock_rate_to_memory_bus_width: [i32; 3],
    _total_const_mem: usize,
    _major_and_minor: [i32; 2],
    pub multi_processor_count: i32,
    _l2_cache_size_to_concurrent_kernels: [i32; 6],
    pub pci_domain_bus_and_device: [u32; 3],
    _max_shared_memory_per_multi_processor: usize,
    _is_multi_gpu_board_to_gcn_arch: [i32; 3],
    pub gcn_arch_name: [u8; 256],
    /// More room than the remaining fields take.
    _rest: [u8; 512],
}

api! {
    get_device_count = "hipGetDeviceCount" (&mut i32) -> Status;
    get_device_properties = "hipGetDeviceProperties" (&mut Properties, i32) -> Status;
    get_device = "hipGetDevice" (&mut i32) -> Status;
    set_device = "hipSetDevice" (i32) -> Status;
    get_error_name = "hipGetErrorName" (Status) -> *const c_char;
    get_last_error = "hipGetLastError" () -> Status;
    malloc = "hipMalloc" (&mut Handle, usize) -> Status;
    free = "hipFree" (Handle) -> Status;
    mem_get_info = "hipMemGetInfo" (&mut usize, &mut usize) -> Status;
    memcpy_to_device = "hipMemcpyHtoD" (Handle, *const u8, usize) -> Status;
    memcpy_to_host = "hipMemcpyDtoH" (*mut u8, Handle, usize) -> Status;
    module_load_data = "hipModuleLoadData" (&mut Handle, *const u8) -> Status;
    module_unload = "hipModuleUnload" (Handle) -> Status;
    module_get_function = "hipModuleGetFunction" (&mut Handle, Handle, *const c_char) -> Status;
    func_get_attribute = "hipFuncGetAttribute" (&mut i32, i32, Handle) -> Status;
    module_launch_kernel = "hipModuleLaunchKernel" (Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut *mut c_void, *mut usize) -> Status;
    stream_synchronize = "hipStreamSynchronize" (Handle) -> Status;
}
