//! A SPIR-V module with its one kernel.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyjit_runtime::{Failure, lock};

use super::api::{self, Api, Handle, check};
use super::queue::Queue;
use crate::driver::Argument;
use crate::launch::Groups;
use crate::library::text_in;

pub struct Kernel {
    api: &'static Api,
    queue: Arc<Mutex<Queue>>,
    module: Handle,
    kernel: Handle,
    /// Whether its latest launch began past the first group. Offsets are an extension, so others ask for none.
    has_offset: AtomicBool,
    process: u32,
}

impl Kernel {
    /// # Safety
    /// The device must be the queue's.
    pub unsafe fn build(
        api: &'static Api,
        device: Handle,
        queue: Arc<Mutex<Queue>>,
        code: &[u8],
        name: &CStr,
        flags: &CStr,
    ) -> Result<Self, Failure> {
        let source = api::ModuleDesc {
            format: api::MODULE_FORMAT_SPIRV,
            input_size: code.len(),
            input_module: code.as_ptr(),
            build_flags: flags.as_ptr(),
            ..Default::default()
        };
        let context = lock(&queue).context;
        let [mut module, mut log] = [0; 2];
        // SAFETY: the caller vouches for the device, and the description points to what outlives the call.
        let status = unsafe { (api.module_create)(context, device, &source, &mut module, &mut log) };
        // SAFETY: the log is null, or has just been made.
        let log = unsafe { take_log(api, log) };
        check(status, &format!("building a kernel:\n{log}"))?;
        let process = std::process::id();
        let mut built = Self { api, queue, module, kernel: 0, has_offset: false.into(), process };
        let named = api::KernelDesc { kernel_name: name.as_ptr(), ..Default::default() };
        // SAFETY: the module has been built, and the name ends in a zero.
        check(unsafe { (api.kernel_create)(module, &named, &mut built.kernel) }, "finding a kernel")?;
        Ok(built)
    }

    /// The most work-items in one of its groups, if the driver says.
    pub fn group_limit(&self) -> Option<usize> {
        // SAFETY: the kernel is live.
        let about = api::one(|into| unsafe { (self.api.kernel_get_properties)(self.kernel, into) })?;
        let limit = about.max_subgroup_size as usize * about.max_num_subgroups as usize;
        (limit > 0).then_some(limit)
    }

    /// `max_groups` is how many the device takes in one launch, along each dimension.
    pub fn launch(
        &self,
        groups: Groups,
        arguments: &[Argument],
        max_groups: [usize; 3],
    ) -> Result<(), Failure> {
        let api = self.api;
        let launching = |status| check(status, "launching a kernel");
        for (at, most) in max_groups.into_iter().enumerate() {
            let most = most.min((u32::MAX as usize / groups.size[at]).saturating_sub(groups.first[at]));
            if groups.count[at] > most {
                return Err(Failure::PastDeviceLimit(format!(
                    "a launch of {} groups is too large: Level Zero takes at most {most} more in dimension {at}",
                    groups.count[at]
                )));
            }
        }
        let mut queue = lock(&self.queue);
        for (at, argument) in arguments.iter().enumerate() {
            let (value, bytes) = argument.in_memory();
            // SAFETY: Level Zero copies at most the argument's eight bytes before it returns.
            launching(unsafe { (api.kernel_set_argument_value)(self.kernel, at as u32, bytes, value) })?;
        }
        let [width, height, depth] = groups.size.map(|size| size as u32);
        // SAFETY: the kernel is live.
        launching(unsafe { (api.kernel_set_group_size)(self.kernel, width, height, depth) })?;
        let needs_offset = groups.first != [0; 3];
        if needs_offset || self.has_offset.load(Ordering::Relaxed) {
            let [x, y, z] = [0, 1, 2].map(|at| (groups.first[at] * groups.size[at]) as u32);
            // SAFETY: the kernel is live.
            launching(unsafe { (api.kernel_set_global_offset)(self.kernel, x, y, z) })?;
            self.has_offset.store(needs_offset, Ordering::Relaxed);
        }
        // SAFETY: the kernel is of the queue's context, and has all that it needs.
        unsafe { queue.launch(self.kernel, groups.count.map(|count| count as u32)) }
    }
}

/// # Safety
/// The log must be live or null. It is destroyed.
unsafe fn take_log(api: &Api, log: Handle) -> String {
    if log == 0 {
        return String::new();
    }
    let mut size = 0;
    // SAFETY: the log is live, and the buffer has the size that is given with it.
    unsafe {
        (api.build_log_get_string)(log, &mut size, std::ptr::null_mut());
        let mut text = vec![0; size + 1];
        (api.build_log_get_string)(log, &mut size, text.as_mut_ptr());
        (api.build_log_destroy)(log);
        text_in(&text)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        if self.process == std::process::id() && lock(&self.queue).wait().is_ok() {
            // SAFETY: this value owns both, and their launches have finished.
            unsafe {
                if self.kernel != 0 {
                    (self.api.kernel_destroy)(self.kernel);
                }
                (self.api.module_destroy)(self.module);
            }
        }
    }
}
