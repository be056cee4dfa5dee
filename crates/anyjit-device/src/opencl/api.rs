//! The few OpenCL functions that are used, looked up at run time in a loader or in a vendor's library.

use std::ffi::{c_char, c_void};
use std::path::Path;

use libloading::Library;

/// Any OpenCL object, or null.
pub type Handle = usize;

pub const PLATFORM_NAME: u32 = 0x0902;
pub const DEVICE_TYPE: u32 = 0x1000;
pub const DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002;
pub const DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: u32 = 0x103A;
pub const DEVICE_MAX_WORK_GROUP_SIZE: u32 = 0x1004;
pub const DEVICE_MAX_WORK_ITEM_SIZES: u32 = 0x1005;
pub const DEVICE_MAX_PARAMETER_SIZE: u32 = 0x1017;
pub const DEVICE_LOCAL_MEM_SIZE: u32 = 0x1023;
pub const DEVICE_ADDRESS_BITS: u32 = 0x100d;
pub const DEVICE_MAX_MEM_ALLOC_SIZE: u32 = 0x1010;
pub const DEVICE_GLOBAL_MEM_SIZE: u32 = 0x101f;
pub const DEVICE_EXTENSIONS: u32 = 0x1030;
pub const DEVICE_SINGLE_FP_CONFIG: u32 = 0x101b;
pub const DEVICE_NAME: u32 = 0x102b;
pub const DEVICE_DOUBLE_FP_CONFIG: u32 = 0x1032;
pub const DEVICE_IL_VERSION: u32 = 0x105b;
pub const DEVICE_UUID: u32 = 0x106a;
pub const DEVICE_TOPOLOGY_AMD: u32 = 0x4037;
pub const DEVICE_PCI_BUS_INFO: u32 = 0x410f;
pub const TOPOLOGY_TYPE_PCIE_AMD: u8 = 1;
pub const PROGRAM_BUILD_LOG: u32 = 0x1183;
pub const KERNEL_WORK_GROUP_SIZE: u32 = 0x11b0;
pub const TYPE_CPU: u64 = 1 << 1;
pub const TYPE_GPU: u64 = 1 << 2;
pub const TYPE_ALL: u64 = 0xffff_ffff;
pub const FP_DENORM: u64 = 1;
pub const FP_CORRECTLY_ROUNDED_DIVIDE_SQRT: u64 = 1 << 7;
pub const MEM_READ_WRITE: u64 = 1;
pub const MEM_OBJECT_ALLOCATION_FAILURE: i32 = -4;
pub const OUT_OF_HOST_MEMORY: i32 = -6;
pub const INVALID_BUFFER_SIZE: i32 = -61;

macro_rules! api {
    ($($field:ident = $symbol:literal ($($param:ty),*) -> $result:ty;)*) => {
        pub struct Api {
            $(pub $field: unsafe extern "C" fn($($param),*) -> $result,)*
            /// OpenCL 2.1 and later have it.
            pub create_program_with_il: Option<unsafe extern "C" fn(Handle, *const u8, usize, &mut i32) -> Handle>,
        }

        impl Api {
            /// The library is never closed, because drivers leave threads running.
            pub fn open(path: &Path) -> Option<&'static Self> {
                // SAFETY: this is an OpenCL library, and the types are those in the OpenCL specification.
                unsafe {
                    let library = Box::leak(Box::new(Library::new(path).ok()?));
                    let create_program_with_il = library.get("clCreateProgramWithIL").ok().map(|symbol| *symbol);
                    Some(Box::leak(Box::new(Self { $($field: *library.get($symbol).ok()?,)* create_program_with_il })))
                }
            }
        }
    };
}

api! {
    get_platform_ids = "clGetPlatformIDs" (u32, *mut Handle, &mut u32) -> i32;
    get_platform_info = "clGetPlatformInfo" (Handle, u32, usize, *mut u8, &mut usize) -> i32;
    get_device_ids = "clGetDeviceIDs" (Handle, u64, u32, *mut Handle, &mut u32) -> i32;
    get_device_info = "clGetDeviceInfo" (Handle, u32, usize, *mut u8, &mut usize) -> i32;
    create_context = "clCreateContext" (Handle, u32, &Handle, Handle, Handle, &mut i32) -> Handle;
    create_command_queue = "clCreateCommandQueue" (Handle, Handle, u64, &mut i32) -> Handle;
    create_buffer = "clCreateBuffer" (Handle, u64, usize, Handle, &mut i32) -> Handle;
    release_mem_object = "clReleaseMemObject" (Handle) -> i32;
    enqueue_write_buffer = "clEnqueueWriteBuffer" (Handle, Handle, u32, usize, usize, *const u8, u32, Handle, Handle) -> i32;
    enqueue_read_buffer = "clEnqueueReadBuffer" (Handle, Handle, u32, usize, usize, *mut u8, u32, Handle, Handle) -> i32;
    create_program_with_source = "clCreateProgramWithSource" (Handle, u32, &*const u8, &usize, &mut i32) -> Handle;
    build_program = "clBuildProgram" (Handle, u32, &Handle, *const c_char, Handle, Handle) -> i32;
    get_program_build_info = "clGetProgramBuildInfo" (Handle, Handle, u32, usize, *mut u8, &mut usize) -> i32;
    release_program = "clReleaseProgram" (Handle) -> i32;
    create_kernel = "clCreateKernel" (Handle, *const c_char, &mut i32) -> Handle;
    get_kernel_work_group_info = "clGetKernelWorkGroupInfo" (Handle, Handle, u32, usize, *mut u8, &mut usize) -> i32;
    release_kernel = "clReleaseKernel" (Handle) -> i32;
    set_kernel_arg = "clSetKernelArg" (Handle, u32, usize, *const c_void) -> i32;
    enqueue_kernel = "clEnqueueNDRangeKernel" (Handle, Handle, u32, &[usize; 3], &[usize; 3], &[usize; 3], u32, Handle, Handle) -> i32;
    flush = "clFlush" (Handle) -> i32;
    finish = "clFinish" (Handle) -> i32;
}

/// The answer to one of the `clGet..Info` calls, or nothing if there is none.
#[derive(Default)]
pub struct Info(Vec<u8>);

impl Info {
    pub fn of(query: impl Fn(usize, *mut u8, &mut usize) -> i32) -> Self {
        let mut size = 0;
        let mut bytes = vec![0; if query(0, std::ptr::null_mut(), &mut size) == 0 { size } else { 0 }];
        query(bytes.len(), bytes.as_mut_ptr(), &mut size);
        Self(bytes)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_matches(['\0', ' ', '\n']).into()
    }

    /// An item of an array of `size_t`.
    pub fn size(&self, at: usize) -> Option<usize> {
        self.0.as_chunks().0.get(at).map(|&bytes| usize::from_ne_bytes(bytes))
    }

    pub fn number(&self) -> u64 {
        self.0.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }
}

/// The answer to one of the `clGet..IDs` calls.
pub fn handles(query: impl Fn(u32, *mut Handle, &mut u32) -> i32) -> Vec<Handle> {
    let mut count = 0;
    let mut handles =
        vec![0; if query(0, std::ptr::null_mut(), &mut count) == 0 { count as usize } else { 0 }];
    if handles.is_empty() || query(count, handles.as_mut_ptr(), &mut count) == 0 {
        handles
    } else {
        Vec::new()
    }
}
