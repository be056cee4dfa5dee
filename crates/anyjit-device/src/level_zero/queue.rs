//! A context on a device, and an immediate command list whose commands run in order.
//!
//! Level Zero may overlap a list's commands, so each is followed by a barrier. The host waits through one
//! event, which a barrier signals. Only one thread at a time may use a list or a kernel, so the queue is behind a lock.

use anyjit_runtime::Failure;

use super::api::{self, Api, Handle, check};

/// Like the device, it is kept for the life of the process.
pub struct Queue {
    api: &'static Api,
    pub context: Handle,
    list: Handle,
    event: Handle,
    /// Whether a command may still be running.
    is_busy: bool,
}

impl Queue {
    /// # Safety
    /// The device must be the driver's, and `ordinal` one of its groups of queues that compute.
    pub unsafe fn new(
        api: &'static Api,
        driver: Handle,
        device: Handle,
        ordinal: u32,
    ) -> Result<Self, Failure> {
        let opening = |status| check(status, "opening the device");
        let queue = api::QueueDesc { ordinal, mode: api::QUEUE_MODE_ASYNCHRONOUS, ..Default::default() };
        let pool_of_one =
            api::EventPoolDesc { flags: api::EVENT_POOL_HOST_VISIBLE, count: 1, ..Default::default() };
        // With this scope, the device's stores reach the host before the event does.
        let seen_by_host = api::EventDesc { signal: api::EVENT_SCOPE_HOST, ..Default::default() };
        let [mut context, mut list, mut pool, mut event] = [0; 4];
        // SAFETY: the caller vouches for the device, and each handle is used only after it has been made.
        unsafe {
            opening((api.context_create)(driver, &Default::default(), &mut context))?;
            opening((api.command_list_create_immediate)(context, device, &queue, &mut list))?;
            opening((api.event_pool_create)(context, &pool_of_one, 1, &device, &mut pool))?;
            opening((api.event_create)(pool, &seen_by_host, &mut event))?;
        }
        Ok(Self { api, context, list, event, is_busy: false })
    }

    /// It returns when the copy is done.
    ///
    /// # Safety
    /// Both places must have that many bytes, on the host or in this context.
    pub unsafe fn copy(&mut self, to: *mut u8, from: *const u8, bytes: usize) -> Result<(), Failure> {
        // SAFETY: the caller vouches for the memory.
        check(unsafe { (self.api.append_memory_copy)(self.list, to, from, bytes, 0, 0, 0) }, "copying")?;
        self.is_busy = true;
        self.wait()
    }

    /// # Safety
    /// The kernel must be of this context, and have its arguments and the size of its groups.
    pub unsafe fn launch(&mut self, kernel: Handle, groups: [u32; 3]) -> Result<(), Failure> {
        let launching = |status| check(status, "launching a kernel");
        // SAFETY: the caller vouches for the kernel.
        launching(unsafe { (self.api.append_launch_kernel)(self.list, kernel, &groups, 0, 0, 0) })?;
        self.is_busy = true;
        // SAFETY: the list is live.
        launching(unsafe { (self.api.append_barrier)(self.list, 0, 0, 0) })
    }

    pub fn wait(&mut self) -> Result<(), Failure> {
        if !self.is_busy {
            return Ok(());
        }
        let running = |status| check(status, "running a kernel or a copy");
        // SAFETY: the list and the event are live, and nothing else uses the event.
        unsafe {
            running((self.api.append_barrier)(self.list, self.event, 0, 0))?;
            running((self.api.event_host_synchronize)(self.event, u64::MAX))?;
            running((self.api.event_host_reset)(self.event))?;
        }
        self.is_busy = false;
        Ok(())
    }
}
