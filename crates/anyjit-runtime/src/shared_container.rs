//! A container that outlives calls, so that passing it copies nothing.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use crate::memory::Pinned;
use crate::{Buffer, Container, lock};

/// Its items hold no buffers. Any number of users may read it, or one may change it.
pub struct SharedContainer {
    block: Pinned,
    users: Mutex<Users>,
}

#[derive(Default)]
struct Users {
    readers: usize,
    writer: Option<ThreadId>,
}

/// Why a [`SharedContainer`] cannot be used now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Busy {
    Readers,
    Writer(ThreadId),
}

/// The right to read a [`SharedContainer`], or to change it too.
pub struct Loan {
    shared: Arc<SharedContainer>,
    writes: bool,
}

impl SharedContainer {
    /// Gives nothing if there is no memory.
    pub fn new(container: Container) -> Option<Arc<Self>> {
        assert!(!container.holds_buffers(), "nothing would keep such items alive");
        Some(Self { block: Pinned::new(container)?, users: Mutex::default() }.into())
    }

    pub fn lend(self: &Arc<Self>, writes: bool) -> Result<Loan, Busy> {
        let mut users = lock(&self.users);
        match *users {
            Users { writer: Some(thread), .. } => return Err(Busy::Writer(thread)),
            Users { readers: 1.., .. } if writes => return Err(Busy::Readers),
            _ if writes => users.writer = Some(thread::current().id()),
            _ => users.readers += 1,
        }
        Ok(Loan { shared: self.clone(), writes })
    }
}

impl Loan {
    /// What compiled code takes. Its count never falls to zero, so references to it need not be paired.
    pub fn buffer(&self) -> Buffer {
        self.shared.block.buffer()
    }

    pub fn container(&self) -> &Container {
        // SAFETY: the loan keeps the block alive, and any other that there is only reads.
        unsafe { &*self.buffer().container() }
    }

    pub fn container_mut(&mut self) -> &mut Container {
        assert!(self.writes);
        // SAFETY: the loan keeps the block alive, and is the only one.
        unsafe { &mut *self.buffer().container() }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut users = lock(&self.shared.users);
        if self.writes {
            users.writer = None;
        } else {
            users.readers -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readers_share_and_a_writer_is_alone() {
        let shared = SharedContainer::new(Container::default()).unwrap();
        let readers = [shared.lend(false).unwrap(), shared.lend(false).unwrap()];
        assert_eq!(shared.lend(true).err(), Some(Busy::Readers));
        drop(readers);

        let mut writer = shared.lend(true).unwrap();
        assert_eq!(shared.lend(false).err(), Some(Busy::Writer(thread::current().id())));
        drop(shared);
        writer.container_mut().lay_out(1, 0);
        writer.container_mut().insert(0, 3).unwrap();
        assert_eq!(writer.container().len(), 3);
    }
}
