//! Finding the card, and its primary context.

use super::card::{MULTIPROCESSORS, THREADS_PER_MULTIPROCESSOR};
use super::{CONTEXT_DEPTH, INVALID_CONTEXT, INVALID_VALUE, Status, give, require, without_context};

const NAME: &[u8] = b"PTX interpreter\0";
const PRIMARY_CONTEXT: usize = 0xc0de;

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> Status {
    without_context(|card| {
        require(flags == 0, INVALID_VALUE)?;
        require(card.settings.init_status == 0, card.settings.init_status as Status)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Option<&mut i32>) -> Status {
    without_context(|_| give(count, 1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Option<&mut i32>, ordinal: i32) -> Status {
    without_context(|_| give(device.filter(|_| ordinal == 0), 0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut u8, room: i32, _device: i32) -> Status {
    without_context(|_| {
        require(room >= NAME.len() as i32, INVALID_VALUE)?;
        // SAFETY: the caller's buffer has this much room.
        unsafe { name.copy_from(NAME.as_ptr(), NAME.len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Option<&mut usize>, _device: i32) -> Status {
    without_context(|card| give(bytes, card.settings.memory_bytes))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Option<&mut i32>, attribute: u32, _device: i32) -> Status {
    const MAX_THREADS_PER_BLOCK: u32 = 1;
    const MULTIPROCESSOR_COUNT: u32 = 16;
    const PCI_BUS_ID: u32 = 33;
    const PCI_DEVICE_ID: u32 = 34;
    const MAX_THREADS_PER_MULTIPROCESSOR: u32 = 39;
    const PCI_DOMAIN_ID: u32 = 50;
    const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
    const COMPUTE_CAPABILITY_MINOR: u32 = 76;
    without_context(|card| {
        let number = match attribute {
            MAX_THREADS_PER_BLOCK => 1024,
            MULTIPROCESSOR_COUNT => MULTIPROCESSORS,
            MAX_THREADS_PER_MULTIPROCESSOR => THREADS_PER_MULTIPROCESSOR,
            PCI_BUS_ID => 0x17,
            PCI_DOMAIN_ID | PCI_DEVICE_ID => 0,
            COMPUTE_CAPABILITY_MAJOR => card.settings.capability / 10,
            COMPUTE_CAPABILITY_MINOR => card.settings.capability % 10,
            _ => return Err(INVALID_VALUE),
        };
        give(value, number as i32)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Option<&mut usize>, _device: i32) -> Status {
    without_context(|card| {
        require(card.settings.retain_status == 0, card.settings.retain_status as Status)?;
        card.counters.retains += 1;
        give(context, PRIMARY_CONTEXT)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPushCurrent_v2(context: usize) -> Status {
    if context != PRIMARY_CONTEXT {
        return INVALID_CONTEXT;
    }
    CONTEXT_DEPTH.set(CONTEXT_DEPTH.get() + 1);
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxPopCurrent_v2(context: Option<&mut usize>) -> Status {
    let Some(depth) = CONTEXT_DEPTH.get().checked_sub(1) else { return INVALID_CONTEXT };
    CONTEXT_DEPTH.set(depth);
    if let Some(context) = context {
        *context = PRIMARY_CONTEXT;
    }
    0
}
