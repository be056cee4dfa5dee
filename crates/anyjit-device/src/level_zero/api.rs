//! The part of Level Zero that is used, as `ze_api.h` declares it.

use std::ffi::{c_char, c_void};

use anyjit_runtime::Failure;

use crate::library::api;

/// Any of its objects, an address on a device, or null.
pub type Handle = usize;
pub type Status = u32;

pub const SUCCESS: Status = 0;
const DEVICE_LOST: Status = 0x7000_0001;
const OUT_OF_HOST_MEMORY: Status = 0x7000_0002;
const OUT_OF_DEVICE_MEMORY: Status = 0x7000_0003;
pub const UNINITIALIZED: Status = 0x7800_0001;
pub const UNSUPPORTED_SIZE: Status = 0x7800_0009;

pub const INIT_GPU_ONLY: u32 = 1;
pub const DEVICE_TYPE_GPU: u32 = 1;
pub const MODULE_FP64: u32 = 1 << 1;
pub const MODULE_INT64_ATOMICS: u32 = 1 << 2;
pub const FP_DENORM: u32 = 1;
pub const QUEUE_GROUP_COMPUTE: u32 = 1;
pub const QUEUE_MODE_ASYNCHRONOUS: u32 = 2;
pub const EVENT_POOL_HOST_VISIBLE: u32 = 1;
pub const EVENT_SCOPE_HOST: u32 = 1 << 2;
pub const MODULE_FORMAT_SPIRV: u32 = 0;

pub fn check(status: Status, doing: &str) -> Result<(), Failure> {
    match status {
        SUCCESS => Ok(()),
        OUT_OF_HOST_MEMORY | OUT_OF_DEVICE_MEMORY => Err(Failure::OutOfDeviceMemory),
        DEVICE_LOST => Err(Failure::Device(format!("Level Zero lost the device while {doing}"))),
        _ => Err(Failure::Device(format!("Level Zero gave error {status:#x} while {doing}"))),
    }
}

/// Declares structures that begin with their type and a link to an extension. Their other fields default to 0.
macro_rules! structures {
    ($($name:ident = $tag:literal { $($field:ident: $ty:ty,)* })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            pub stype: u32,
            pub next: usize,
            $(pub $field: $ty,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: it holds only integers and raw pointers.
                Self { stype: $tag, ..unsafe { std::mem::zeroed() } }
            }
        }
    )*};
}

structures! {
    DeviceProperties = 0x3 {
        kind: u32,
        vendor_id: u32,
        device_id: u32,
        flags: u32,
        subdevice_id: u32,
        core_clock_rate: u32,
        max_mem_alloc_size: u64,
        max_hardware_contexts: u32,
        max_command_queue_priority: u32,
        num_threads_per_eu: u32,
        physical_eu_simd_width: u32,
        num_eus_per_subslice: u32,
        num_subslices_per_slice: u32,
        num_slices: u32,
        timer_resolution: u64,
        timestamp_valid_bits: u32,
        kernel_timestamp_valid_bits: u32,
        uuid: [u8; 16],
        name: [u8; 256],
    }
    ComputeProperties = 0x4 {
        max_total_group_size: u32,
        max_group_size: [u32; 3],
        max_group_count: [u32; 3],
        max_shared_local_memory: u32,
        num_sub_group_sizes: u32,
        sub_group_sizes: [u32; 8],
    }
    ModuleProperties = 0x5 {
        spirv_version_supported: u32,
        flags: u32,
        fp16_flags: u32,
        fp32_flags: u32,
        fp64_flags: u32,
        max_arguments_size: u32,
        printf_buffer_size: u32,
        native_kernel_supported: [u8; 16],
    }
    QueueGroupProperties = 0x6 {
        flags: u32,
        max_memory_fill_pattern_size: usize,
        num_queues: u32,
    }
    MemoryProperties = 0x7 {
        flags: u32,
        max_clock_rate: u32,
        max_bus_width: u32,
        total_size: u64,
        name: [u8; 256],
    }
    ContextDesc = 0xd {
        flags: u32,
    }
    QueueDesc = 0xe {
        ordinal: u32,
        index: u32,
        flags: u32,
        mode: u32,
        priority: u32,
    }
    EventPoolDesc = 0x10 {
        flags: u32,
        count: u32,
    }
    EventDesc = 0x11 {
        index: u32,
        signal: u32,
        wait: u32,
    }
    DeviceMemAllocDesc = 0x15 {
        flags: u32,
        ordinal: u32,
    }
    ModuleDesc = 0x1b {
        format: u32,
        input_size: usize,
        input_module: *const u8,
        build_flags: *const c_char,
        constants: *const c_void,
    }
    KernelDesc = 0x1d {
        flags: u32,
        kernel_name: *const c_char,
    }
    KernelProperties = 0x1e {
        num_kernel_args: u32,
        required_group_size: [u32; 3],
        required_num_sub_groups: u32,
        required_subgroup_size: u32,
        max_subgroup_size: u32,
        max_num_subgroups: u32,
        local_mem_size: u32,
        private_mem_size: u32,
        spill_mem_size: u32,
        uuid: [u8; 32],
    }
    PciProperties = 0x10008 {
        domain_bus_and_device: [u32; 3],
        function: u32,
        gen_version: i32,
        width: i32,
        max_bandwidth: i64,
    }
}

api! {
    init = "zeInit" (u32) -> Status;
    driver_get = "zeDriverGet" (&mut u32, *mut Handle) -> Status;
    device_get = "zeDeviceGet" (Handle, &mut u32, *mut Handle) -> Status;
    device_get_properties = "zeDeviceGetProperties" (Handle, &mut DeviceProperties) -> Status;
    device_get_compute_properties = "zeDeviceGetComputeProperties" (Handle, &mut ComputeProperties) -> Status;
    device_get_module_properties = "zeDeviceGetModuleProperties" (Handle, &mut ModuleProperties) -> Status;
    device_get_memory_properties = "zeDeviceGetMemoryProperties" (Handle, &mut u32, *mut MemoryProperties) -> Status;
    device_get_queue_groups = "zeDeviceGetCommandQueueGroupProperties" (Handle, &mut u32, *mut QueueGroupProperties) -> Status;
    device_pci_get_properties = "zeDevicePciGetPropertiesExt" (Handle, &mut PciProperties) -> Status;
    context_create = "zeContextCreate" (Handle, &ContextDesc, &mut Handle) -> Status;
    command_list_create_immediate = "zeCommandListCreateImmediate" (Handle, Handle, &QueueDesc, &mut Handle) -> Status;
    event_pool_create = "zeEventPoolCreate" (Handle, &EventPoolDesc, u32, &Handle, &mut Handle) -> Status;
    event_create = "zeEventCreate" (Handle, &EventDesc, &mut Handle) -> Status;
    event_host_synchronize = "zeEventHostSynchronize" (Handle, u64) -> Status;
    event_host_reset = "zeEventHostReset" (Handle) -> Status;
    mem_alloc_device = "zeMemAllocDevice" (Handle, &DeviceMemAllocDesc, usize, usize, Handle, &mut Handle) -> Status;
    mem_free = "zeMemFree" (Handle, Handle) -> Status;
    append_memory_copy = "zeCommandListAppendMemoryCopy" (Handle, *mut u8, *const u8, usize, Handle, u32, Handle) -> Status;
    append_barrier = "zeCommandListAppendBarrier" (Handle, Handle, u32, Handle) -> Status;
    append_launch_kernel = "zeCommandListAppendLaunchKernel" (Handle, Handle, &[u32; 3], Handle, u32, Handle) -> Status;
    module_create = "zeModuleCreate" (Handle, Handle, &ModuleDesc, &mut Handle, &mut Handle) -> Status;
    module_destroy = "zeModuleDestroy" (Handle) -> Status;
    build_log_get_string = "zeModuleBuildLogGetString" (Handle, &mut usize, *mut u8) -> Status;
    build_log_destroy = "zeModuleBuildLogDestroy" (Handle) -> Status;
    kernel_create = "zeKernelCreate" (Handle, &KernelDesc, &mut Handle) -> Status;
    kernel_destroy = "zeKernelDestroy" (Handle) -> Status;
    kernel_get_properties = "zeKernelGetProperties" (Handle, &mut KernelProperties) -> Status;
    kernel_set_group_size = "zeKernelSetGroupSize" (Handle, u32, u32, u32) -> Status;
    kernel_set_global_offset = "zeKernelSetGlobalOffsetExp" (Handle, u32, u32, u32) -> Status;
    kernel_set_argument_value = "zeKernelSetArgumentValue" (Handle, u32, usize, *const c_void) -> Status;
}

/// The answer to a query that is asked first for its count and then for its items. It is empty if either fails.
pub fn list<T: Clone + Default>(query: impl Fn(&mut u32, *mut T) -> Status) -> Vec<T> {
    let mut count = 0;
    if query(&mut count, std::ptr::null_mut()) != SUCCESS || count == 0 {
        return Vec::new();
    }
    let mut items = vec![T::default(); count as usize];
    if query(&mut count, items.as_mut_ptr()) != SUCCESS {
        return Vec::new();
    }
    items.truncate(count as usize);
    items
}

/// The answer to a query that fills one structure.
pub fn one<T: Default>(query: impl FnOnce(&mut T) -> Status) -> Option<T> {
    let mut answer = T::default();
    (query(&mut answer) == SUCCESS).then_some(answer)
}
