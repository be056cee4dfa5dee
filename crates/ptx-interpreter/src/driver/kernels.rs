//! Loading modules, and launching their kernels.

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use super::card::{Card, SHARED_BYTES_PER_MULTIPROCESSOR, THREADS_PER_MULTIPROCESSOR};
use super::stream::Command;
use super::{
    INVALID_HANDLE, INVALID_PTX, INVALID_VALUE, NOT_FOUND, OUT_OF_MEMORY, Status, give, in_context, require,
};
use crate::machine::Launch;
use crate::ptx::{Kernel, parse};

const MAX_GROUPS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
const MAX_GROUP_SIZES: [usize; 3] = [1024, 1024, 64];
const MAX_STATIC_SHARED_BYTES: usize = 48 << 10;
const MAX_PARAMETER_BYTES: usize = 4096;
const MAX_GROUPS_PER_MULTIPROCESSOR: usize = 32;

fn shared_bytes(kernel: &Kernel) -> usize {
    kernel.shared.last().map_or(0, |last| last.end)
}

fn compile(text: &CStr, capability: usize) -> Result<Kernel, String> {
    let kernel = parse(&text.to_string_lossy())?;
    let parameter_bytes =
        kernel.parameters.iter().fold(0usize, |end, &size| end.next_multiple_of(size) + size);
    if kernel.architecture as usize > capability {
        return Err(format!("sm_{} is newer than this card", kernel.architecture));
    }
    if shared_bytes(&kernel) > MAX_STATIC_SHARED_BYTES || parameter_bytes > MAX_PARAMETER_BYTES {
        return Err("the kernel has too much shared memory, or too many parameters".into());
    }
    Ok(kernel)
}

impl Card {
    fn kernel(&self, handle: usize) -> Result<Arc<Kernel>, Status> {
        self.kernels.get(&handle).cloned().ok_or(INVALID_HANDLE)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Option<&mut usize>,
    text: *const c_char,
    option_count: u32,
    options: *const u32,
    values: *const usize,
) -> Status {
    const ERROR_LOG_BUFFER: u32 = 5;
    const ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
    // SAFETY: the caller passes this many options, each with a value.
    let option = |wanted| unsafe {
        (0..option_count as usize).find(|&at| *options.add(at) == wanted).map(|at| *values.add(at))
    };
    // SAFETY: PTX is passed as a C string.
    let text = unsafe { CStr::from_ptr(text) };
    in_context(|card| match compile(text, card.settings.capability) {
        Ok(kernel) => {
            let handle = card.new_handle();
            card.kernels.insert(handle, Arc::new(kernel));
            give(module, handle)
        }
        Err(message) => {
            if let (Some(log), Some(room)) = (option(ERROR_LOG_BUFFER), option(ERROR_LOG_BUFFER_SIZE_BYTES)) {
                let message = message + "\0";
                // SAFETY: the caller's log has this much room.
                unsafe { (log as *mut u8).copy_from(message.as_ptr(), message.len().min(room)) };
            }
            Err(INVALID_PTX)
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: usize) -> Status {
    in_context(|card| require(card.kernels.remove(&module).is_some(), INVALID_HANDLE))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Option<&mut usize>,
    module: usize,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    in_context(|card| {
        require(card.kernel(module)?.name.as_bytes() == name.to_bytes(), NOT_FOUND)?;
        give(function, module)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: Option<&mut i32>, attribute: u32, function: usize) -> Status {
    const MAX_THREADS_PER_BLOCK: u32 = 0;
    in_context(|card| {
        card.kernel(function)?;
        require(attribute == MAX_THREADS_PER_BLOCK, INVALID_VALUE)?;
        give(value, card.settings.group_limit as i32)
    })
}

/// There is no register allocation here, so a kernel's registers count only through `group_limit`.
#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    groups: Option<&mut i32>,
    function: usize,
    group_size: i32,
    dynamic_shared_bytes: usize,
) -> Status {
    in_context(|card| {
        require(group_size > 0, INVALID_VALUE)?;
        let limit = card.settings.group_limit;
        let threads = if limit < MAX_GROUP_SIZES[0] { limit } else { THREADS_PER_MULTIPROCESSOR };
        let shared = shared_bytes(&*card.kernel(function)?) + dynamic_shared_bytes;
        let fitting = (threads / group_size as usize).min(SHARED_BYTES_PER_MULTIPROCESSOR / shared.max(1));
        give(groups, fitting.min(MAX_GROUPS_PER_MULTIPROCESSOR) as i32)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: usize,
    x: u32,
    y: u32,
    z: u32,
    width: u32,
    height: u32,
    depth: u32,
    dynamic_shared_bytes: u32,
    stream: usize,
    parameters: *const *const u8,
    extra: usize,
) -> Status {
    let [groups, group_size] =
        [[x, y, z], [width, height, depth]].map(|sizes| sizes.map(|size| size as usize));
    let fits = |sizes: [usize; 3], most: [usize; 3]| (0..3).all(|at| (1..=most[at]).contains(&sizes[at]));
    in_context(|card| {
        let kernel = card.kernel(function)?;
        // More needs an attribute, which nothing sets.
        let dynamic_shared_bytes = dynamic_shared_bytes as usize;
        require(shared_bytes(&kernel) + dynamic_shared_bytes <= MAX_STATIC_SHARED_BYTES, INVALID_VALUE)?;
        require(extra == 0, INVALID_VALUE)?;
        require(fits(groups, MAX_GROUPS) && fits(group_size, MAX_GROUP_SIZES), INVALID_VALUE)?;
        require(group_size.iter().product::<usize>() <= card.settings.group_limit, INVALID_VALUE)?;
        require(card.memory.count() <= card.settings.room_for_launch, OUT_OF_MEMORY)?;
        let word = |(at, &bytes): (usize, &usize)| {
            let mut word = [0; 8];
            // SAFETY: the caller passes a pointer to each of the kernel's parameters.
            unsafe { word.as_mut_ptr().copy_from(*parameters.add(at), bytes.min(8)) };
            u64::from_le_bytes(word)
        };
        let parameters = kernel.parameters.iter().enumerate().map(word).collect();
        card.counters.launches += 1;
        card.enqueue(
            stream,
            Command::Launch(kernel, Launch { groups, group_size, parameters, dynamic_shared_bytes }),
        )
    })
}
