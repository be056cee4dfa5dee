//! A driver that is written in Python, behind the `Adapter` of `_devices/_adapter.py`.
//!
//! Its methods run on a thread of its own, one at a time. So it needs no lock, a signal's handler never raises in
//! the middle of a command, and freeing a buffer never waits for the GIL.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, ThreadId};

use anyjit_device::{Argument, Built, Description, Driver, Groups, Memory};
use anyjit_runtime::Failure;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

/// A driver's compiler runs on this stack.
const STACK_BYTES: usize = 16 << 20;

type Command = Box<dyn FnOnce(&Bound<PyAny>) + Send>;

pub struct PythonDriver {
    description: Description,
    commands: Sender<Command>,
    thread: ThreadId,
}

impl PythonDriver {
    pub fn start(adapter: Py<PyAny>, description: Description) -> std::io::Result<Self> {
        let (commands, received) = mpsc::channel();
        let builder = thread::Builder::new().name("anyjit-driver".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || {
            crate::system::hang_at_shutdown();
            Python::try_attach(|py| serve(&adapter.into_bound(py), received));
        })?;
        Ok(Self { description, commands, thread: thread.thread().id() })
    }

    /// Runs a command on the driver's thread, and waits for it. The caller must not hold the GIL.
    fn ask<T: Send + 'static>(
        &self,
        doing: &'static str,
        command: impl FnOnce(&Bound<PyAny>) -> PyResult<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let stopped = || Failure::Device("the driver has stopped, since Python is exiting".into());
        if thread::current().id() == self.thread {
            return Err(Failure::Device("a driver cannot use its own device".into()));
        }
        if is_exiting() {
            return Err(stopped());
        }
        let (answer, answered) = mpsc::sync_channel(1);
        let command = move |adapter: &Bound<PyAny>| {
            let _ = answer.send(command(adapter).map_err(|error| failure_of(adapter, doing, error)));
        };
        self.commands.send(Box::new(command)).map_err(|_| stopped())?;
        answered.recv().map_err(|_| stopped())?
    }

    /// The adapter makes a view of the host's memory, which it releases before it returns.
    fn copy(
        &self,
        method: &'static str,
        memory: Memory,
        offset: usize,
        host: (usize, usize),
    ) -> Result<(), Failure> {
        let (address, bytes) = host;
        self.ask("copying", move |adapter| {
            adapter.call_method1(method, (memory.handle, offset, address, bytes)).map(drop)
        })
    }
}

fn is_exiting() -> bool {
    // SAFETY: this only reads a flag, and may be called at any time.
    unsafe { pyo3::ffi::Py_IsInitialized() == 0 }
}

fn serve(adapter: &Bound<PyAny>, mut commands: Receiver<Command>) {
    loop {
        let waiting = &mut commands;
        let next = adapter.py().detach(move || {
            let next = waiting.recv();
            // The thread's state may be gone, so it must not take the GIL again.
            while is_exiting() {
                thread::park();
            }
            next
        });
        let Ok(command) = next else { return };
        command(adapter);
    }
}

fn failure_of(adapter: &Bound<PyAny>, doing: &str, error: PyErr) -> Failure {
    let py = adapter.py();
    if error.is_instance_of::<PyMemoryError>(py) {
        return Failure::OutOfDeviceMemory;
    }
    let message = adapter.call_method1("explain", (doing, error.into_value(py)));
    Failure::Device(message.and_then(|text| text.extract()).unwrap_or_else(|error| error.to_string()))
}

impl Driver for PythonDriver {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, bytes: usize) -> Result<Memory, Failure> {
        let handle =
            self.ask("allocating", move |adapter| adapter.call_method1("allocate", (bytes,))?.extract())?;
        Ok(Memory { handle, bytes })
    }

    /// It does not wait, since its caller may hold the GIL.
    fn free(&self, memory: Memory) {
        let _ = self.commands.send(Box::new(move |adapter| {
            if let Err(error) = adapter.call_method1("free", (memory.handle, memory.bytes)) {
                error.write_unraisable(adapter.py(), None);
            }
        }));
    }

    fn free_bytes(&self) -> Result<usize, Failure> {
        self.ask("asking for free memory", |adapter| adapter.call_method0("available_memory")?.extract())
    }

    fn upload(&self, memory: Memory, offset: usize, from: &[u8]) -> Result<(), Failure> {
        self.copy("upload", memory, offset, (from.as_ptr() as usize, from.len()))
    }

    fn download(&self, memory: Memory, offset: usize, into: &mut [u8]) -> Result<(), Failure> {
        self.copy("download", memory, offset, (into.as_mut_ptr() as usize, into.len()))
    }

    fn build(&self, code: &[u8], name: &str) -> Result<Built, Failure> {
        let arguments = (code.to_vec(), name.to_owned());
        let (kernel, group_limit): (Py<PyAny>, usize) =
            self.ask("building a kernel", |adapter| adapter.call_method1("build", arguments)?.extract())?;
        Ok(Built { own: Box::new(Arc::new(kernel)), group_limit, best_group: None })
    }

    fn launch(&self, built: &Built, groups: Groups, arguments: &[Argument]) -> Result<(), Failure> {
        let kernel: &Arc<Py<PyAny>> = built.own.downcast_ref().expect("this driver built the kernel");
        let kernel = kernel.clone();
        let described = |argument: &Argument| match *argument {
            Argument::Memory(memory) => ("buffer", memory.handle as u64, 0),
            Argument::Scalar(word, bytes) => ("scalar", word, bytes),
            Argument::Local(bytes) => ("local", 0, bytes),
        };
        let arguments: Vec<_> = arguments.iter().map(described).collect();
        let shape = [groups.size, groups.first, groups.count].map(<(usize, usize, usize)>::from);
        self.ask("launching a kernel", move |adapter| {
            adapter.call_method1("launch", (&*kernel, shape, arguments)).map(drop)
        })
    }

    fn flush(&self) -> Result<(), Failure> {
        self.ask("launching a kernel", |adapter| adapter.call_method0("flush").map(drop))
    }

    fn wait(&self) -> Result<(), Failure> {
        self.ask("running a kernel", |adapter| adapter.call_method0("wait").map(drop))
    }
}
