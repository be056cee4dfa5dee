//! Counted buffers. A call lists those that it has made, so that a failure leaks none.

use std::ops::Range;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use crate::{Container, spare, system};

/// NumPy asks for huge pages from this size.
const HUGE: usize = 1 << 22;
/// A process that cannot have this much more is about to fail anyway.
const DOUBTFUL: usize = 1 << 26;
const PAGE: usize = 4096;
/// A header, and room to align it. Doing that by hand keeps small blocks on `malloc`'s fast path.
const OVERHEAD: usize = 2 * size_of::<Header>();

pub const HEADER_BYTES: usize = size_of::<Header>();

/// Compiled code finds the elements right after this.
#[repr(C, align(64))]
struct Header {
    count: AtomicUsize,
    bytes: usize,
    /// How many bytes of elements its block has room for.
    capacity: usize,
    /// What `malloc` gave, or else a mapping.
    block: *mut libc::c_void,
    /// Its position in its call's list, until it is kept.
    position: Option<usize>,
    is_mapped: bool,
    is_container: bool,
    /// How many [`Held`]s there are, and one more until compiled code has let it go.
    holders: AtomicU32,
    /// For text with room to grow, the address at which that room begins.
    text_end: AtomicUsize,
}

impl Header {
    fn new(block: *mut libc::c_void, bytes: usize) -> Self {
        Self {
            count: AtomicUsize::new(1),
            bytes,
            capacity: bytes,
            block,
            is_mapped: false,
            position: None,
            is_container: false,
            text_end: AtomicUsize::new(0),
            holders: AtomicU32::new(1),
        }
    }
}

/// The owner of an array's memory: an allocation's address, or an odd number for an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Buffer(pub usize);

impl Buffer {
    pub fn of_argument(position: usize) -> Self {
        Self(2 * position + 1)
    }

    pub fn argument(self) -> Option<usize> {
        (self.0 % 2 == 1).then_some(self.0 / 2)
    }

    fn header(self) -> Option<NonNull<Header>> {
        NonNull::new(if self.argument().is_some() { null_mut() } else { self.0 as *mut Header })
    }

    /// # Safety
    /// The buffer must be live.
    pub(crate) unsafe fn is_container(self) -> bool {
        // SAFETY: a live buffer has its header.
        self.header().is_some_and(|header| unsafe { header.as_ref() }.is_container)
    }

    /// Says that text lies at the start of an array that is the whole allocation, and may grow into the rest.
    ///
    /// # Safety
    /// The buffer must be live.
    pub(crate) unsafe fn hold_text(self, array: Range<usize>, length: usize) {
        // SAFETY: a live buffer has its header.
        unsafe {
            if let Some(header) = self.header().filter(|_| self.addresses() == Some(array.clone())) {
                header.as_ref().text_end.store(array.start + length, Ordering::Relaxed);
            }
        }
    }

    /// Takes these addresses for more text, if they are the first of its room.
    ///
    /// # Safety
    /// The buffer must be live.
    pub(crate) unsafe fn claim_room(self, Range { start, end }: Range<usize>) -> bool {
        // SAFETY: a live buffer has its header.
        let Some(header) = self.header().map(|header| unsafe { header.as_ref() }) else { return false };
        end <= self.0 + size_of::<Header>() + header.bytes
            && header.text_end.compare_exchange(start, end, Ordering::Relaxed, Ordering::Relaxed).is_ok()
    }

    /// Where the container is, for a buffer that is one.
    pub fn container(self) -> *mut Container {
        (self.0 + size_of::<Header>()) as *mut Container
    }

    /// The addresses of an allocation's elements.
    ///
    /// # Safety
    /// The buffer must be live.
    pub unsafe fn addresses(self) -> Option<Range<usize>> {
        let start = self.0 + size_of::<Header>();
        // SAFETY: a live buffer has its header.
        self.header().map(|header| start..start + unsafe { header.as_ref() }.bytes)
    }

    /// # Safety
    /// The buffer must be live.
    pub unsafe fn retain(self) {
        // SAFETY: a live buffer has its header.
        self.header().map(|header| unsafe { header.as_ref() }.count.fetch_add(1, Ordering::Relaxed));
    }

    /// Drops a reference, and says whether it was the last.
    ///
    /// # Safety
    /// The caller must own a reference.
    pub(crate) unsafe fn release(self) -> bool {
        // SAFETY: the caller's reference has kept the header alive.
        self.header()
            .is_some_and(|header| unsafe { header.as_ref() }.count.fetch_sub(1, Ordering::AcqRel) == 1)
    }
}

/// A reference to a buffer that has outlived its call.
pub struct Owned(Buffer);

impl Owned {
    /// Memory that no call owns, and its address.
    pub fn allocate(bytes: usize) -> Option<(Self, usize)> {
        new_block(bytes).map(|buffer| (Self(buffer), buffer.0 + HEADER_BYTES))
    }

    /// The addresses of its elements.
    pub fn addresses(&self) -> Range<usize> {
        // SAFETY: this value's reference keeps the buffer live.
        unsafe { self.0.addresses() }.unwrap_or_default()
    }

    /// Gives the address of its elements, which then stands for this reference.
    pub fn into_address(self) -> usize {
        std::mem::ManuallyDrop::new(self).addresses().start
    }

    /// # Safety
    /// The address must be from `into_address`, and be taken back once.
    pub unsafe fn from_address(address: usize) -> Self {
        Self(Buffer(address - HEADER_BYTES))
    }

    /// Whether someone still has a [`Held`] of the buffer.
    pub fn is_held(&self) -> bool {
        // SAFETY: this value's reference keeps the header alive.
        self.0.header().is_some_and(|header| unsafe { header.as_ref() }.holders.load(Ordering::Relaxed) > 1)
    }

    /// Whether there is another reference to the buffer.
    pub fn is_shared(&self) -> bool {
        // SAFETY: this value's reference keeps the header alive.
        self.0.header().is_some_and(|header| unsafe { header.as_ref() }.count.load(Ordering::Relaxed) > 1)
    }
}

impl Clone for Owned {
    fn clone(&self) -> Self {
        // SAFETY: this value's reference keeps the buffer live.
        unsafe { self.0.retain() };
        Self(self.0)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this value owns a reference, and no list holds a kept buffer.
        unsafe {
            if self.0.release() {
                free(self.0);
            }
        }
    }
}

/// Keeps an array's memory for someone who was shown it during a call, whatever becomes of the call.
pub struct Held(Buffer);

impl Held {
    /// # Safety
    /// The buffer must be live.
    pub unsafe fn new(buffer: Buffer) -> Option<Self> {
        // SAFETY: a live buffer has its header.
        unsafe { buffer.header()?.as_ref() }.holders.fetch_add(1, Ordering::Relaxed);
        Some(Self(buffer))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: this value is one of the holders.
        unsafe { free(self.0) }
    }
}

/// A container that is freed when this is dropped, whatever compiled code has done to its count.
pub(crate) struct Pinned(Buffer);

impl Pinned {
    pub fn new(container: Container) -> Option<Self> {
        let buffer = new_block(size_of::<Container>())?;
        // SAFETY: the buffer is new, and has a header and room for a container.
        unsafe {
            buffer.container().write(container);
            let header = &mut *(buffer.0 as *mut Header);
            header.is_container = true;
            header.count = AtomicUsize::new(usize::MAX / 2);
        }
        Some(Self(buffer))
    }

    pub fn buffer(&self) -> Buffer {
        self.0
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: no heap lists the buffer, and each call that used it kept this value alive meanwhile.
        unsafe { free(self.0) }
    }
}

/// # Safety
/// The buffer must be an allocation that one of its holders will not use again.
unsafe fn free(buffer: Buffer) {
    // SAFETY: the header is still there, and says where its block came from.
    unsafe {
        let holders = &(*(buffer.0 as *const Header)).holders;
        if holders.load(Ordering::Acquire) > 1 && holders.fetch_sub(1, Ordering::AcqRel) > 1 {
            return;
        }
        if buffer.is_container() {
            buffer.container().drop_in_place();
        }
        match *(buffer.0 as *const Header) {
            Header { block, bytes, is_mapped: true, .. } => system::unmap(block, bytes + size_of::<Header>()),
            Header { block, capacity: capacity @ spare::LARGE.., .. } => spare::give(block, capacity),
            Header { block, .. } => libc::free(block),
        }
    }
}

/// The allocations of one call. What is still here when it is dropped is freed, whatever its count.
#[derive(Default)]
pub struct Heap {
    live: Vec<Buffer>,
}

impl Heap {
    pub fn allocate(&mut self, bytes: usize) -> Option<Buffer> {
        self.live.try_reserve(1).ok()?;
        new_block(bytes).map(|buffer| self.list(buffer))
    }

    /// Whether `allocate` would succeed now. Only a large size is worth asking the system about.
    pub fn has_room_for(bytes: usize) -> bool {
        if bytes < DOUBTFUL {
            return true;
        }
        // SAFETY: `malloc` takes any size, and `free` takes what it gave. The compiler must not drop the pair.
        unsafe {
            let block = std::hint::black_box(libc::malloc(bytes));
            libc::free(block);
            !block.is_null()
        }
    }

    /// Like `allocate`, but if the system will not promise so much memory, it takes only the addresses.
    pub fn allocate_shadow(&mut self, bytes: usize) -> Option<Buffer> {
        self.live.try_reserve(1).ok()?;
        new_block(bytes).or_else(|| unreserved_block(bytes)).map(|buffer| self.list(buffer))
    }

    fn list(&mut self, buffer: Buffer) -> Buffer {
        // SAFETY: the buffer has a header, and nothing else has it yet.
        let header = unsafe { &mut *(buffer.0 as *mut Header) };
        header.count = AtomicUsize::new(1);
        header.position = Some(self.live.len());
        self.live.push(buffer);
        buffer
    }

    pub fn new_container(&mut self) -> Option<Buffer> {
        let buffer = self.allocate(size_of::<Container>())?;
        // SAFETY: the buffer is new, and has room for a container.
        unsafe {
            buffer.container().write(Container::default());
            (*(buffer.0 as *mut Header)).is_container = true;
        }
        Some(buffer)
    }

    /// A container with one item, of words that hold no buffer.
    pub fn new_record(&mut self, words: &[u64]) -> Option<Buffer> {
        let buffer = self.new_container()?;
        // SAFETY: the container is new, so nothing else has it.
        let record = unsafe { &mut *buffer.container() };
        record.lay_out(words.len(), 0);
        record.insert(0, 1).ok()?;
        record.item_mut(0).copy_from_slice(words);
        Some(buffer)
    }

    pub fn buffers(&self) -> &[Buffer] {
        &self.live
    }

    /// Takes an array's buffer out of the heap of a call that has ended, as its only owner.
    ///
    /// # Safety
    /// The buffer must be one of this heap's or an argument, and be taken once.
    pub unsafe fn adopt(&mut self, buffer: Buffer) -> Option<Owned> {
        // SAFETY: it is live, and the references that compiled code left will never be released.
        unsafe {
            buffer.header()?.as_ref().count.store(1, Ordering::Relaxed);
            self.keep(buffer)
        }
    }

    /// # Safety
    /// The buffer must be one of this heap's, with no reference left.
    pub unsafe fn free(&mut self, buffer: Buffer) {
        // SAFETY: the buffer is live until it is freed here.
        unsafe {
            self.unlist(buffer);
            free(buffer);
        }
    }

    /// # Safety
    /// The caller must own a reference to the buffer, which passes to the result.
    pub unsafe fn keep(&mut self, buffer: Buffer) -> Option<Owned> {
        buffer.header()?;
        // SAFETY: the reference keeps it live.
        unsafe { self.unlist(buffer) };
        Some(Owned(buffer))
    }

    /// # Safety
    /// The buffer must be a live allocation of this heap's.
    unsafe fn unlist(&mut self, buffer: Buffer) {
        // SAFETY: listed buffers are live, and only the holder of this heap touches their positions.
        unsafe {
            let Some(position) = (*(buffer.0 as *mut Header)).position.take() else { return };
            self.live.swap_remove(position);
            if let Some(moved) = self.live.get(position) {
                (*(moved.0 as *mut Header)).position = Some(position);
            }
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for buffer in self.live.drain(..) {
            // SAFETY: the call has ended, and what is still listed was not kept.
            unsafe { free(buffer) }
        }
    }
}

fn new_block(bytes: usize) -> Option<Buffer> {
    let (block, capacity, colour) = if bytes < spare::LARGE {
        let (block, capacity) = fresh_block(bytes)?;
        (block, capacity, 0)
    } else {
        let (block, capacity) = large_block(bytes.checked_add(PAGE)?)?;
        (block, capacity, next_colour(block as usize))
    };
    let address = (block as usize + colour).next_multiple_of(align_of::<Header>());
    // SAFETY: the block has room for the colour, an aligned header and the elements.
    unsafe { (address as *mut Header).write(Header { capacity, ..Header::new(block, bytes) }) };
    Some(Buffer(address))
}

/// How far into a block to start, which is under a page. Large blocks all begin at one offset in their pages, so
/// without this the same elements of all arrays would compete for one set of the cache.
fn next_colour(block: usize) -> usize {
    /// An odd number of the cache's lines, which keeps any few neighbours far apart.
    const STEP: usize = 25 * 64;
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(STEP, Ordering::Relaxed).wrapping_sub(block) % PAGE
}

/// A block and its capacity. It has room to spare, so that it can serve a somewhat larger array next.
fn large_block(bytes: usize) -> Option<(*mut libc::c_void, usize)> {
    let roomy = bytes.saturating_add(bytes / 16);
    let Some((block, capacity)) = spare::take(bytes) else {
        return fresh_block(roomy).or_else(|| fresh_block(bytes));
    };
    if capacity - bytes <= bytes / 8 {
        return Some((block, capacity));
    }
    // SAFETY: the block came from `malloc`, and stays as it is if this fails.
    let shorter = unsafe { libc::realloc(block, roomy + OVERHEAD) };
    Some(if shorter.is_null() { (block, capacity) } else { (shorter, roomy) })
}

fn fresh_block(capacity: usize) -> Option<(*mut libc::c_void, usize)> {
    // SAFETY: `malloc` takes any size.
    let block = NonNull::new(unsafe { libc::malloc(capacity.checked_add(OVERHEAD)?) })?.as_ptr();
    if capacity >= HUGE {
        system::prefer_huge_pages(block as usize..block as usize + capacity);
    }
    Some((block, capacity))
}

fn unreserved_block(bytes: usize) -> Option<Buffer> {
    let size = bytes.checked_add(size_of::<Header>())?;
    let block = system::map_unreserved(size).ok()?;
    // SAFETY: the mapping begins at a page, and has room for the header.
    unsafe { block.cast::<Header>().write(Header { is_mapped: true, ..Header::new(block, bytes) }) };
    Some(Buffer(block as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_block_outlives_the_heap() {
        let mut heap = Heap::default();
        let [first, small] = [spare::LARGE, 8].map(|bytes| heap.allocate(bytes).unwrap());
        // SAFETY: both buffers are this heap's, and each reference is given up once.
        let kept = unsafe {
            assert!(first.release());
            heap.free(first);
            heap.keep(small).unwrap()
        };

        drop(heap);
        // SAFETY: `kept` holds a reference.
        assert_eq!(unsafe { kept.0.addresses() }.unwrap().len(), 8);
    }
}
