//! The methods of containers that compiled code calls.
//!
//! Each takes the call, the container's buffer and some words, and gives a number, or [`FAILED`]. They are
//! sound because the library passes positions that exist, and no region changes a container that it shares.

use crate::exports::release;
use crate::{Buffer, Call, Container, Failure, KeyMasks, lock};

const FAILED: i64 = i64::MIN;

type Outcome = Result<usize, Failure>;

macro_rules! methods {
    ($($(#[$doc:meta])* fn $name:ident($call:pat, $container:ident: $borrow:ty, $words:pat) $body:block)*) => {
        $(
            $(#[$doc])*
            unsafe extern "C" fn $name(call: &Call, buffer: Buffer, words: *const usize, count: usize) -> i64 {
                fn body($call: &Call, $container: $borrow, words: &[usize]) -> Outcome {
                    #[allow(irrefutable_let_patterns)]
                    let $words = words else { unreachable!("the library passes what each method takes") };
                    $body
                }
                // SAFETY: the emitter passes a live container and `count` words, and a method that changes
                // the container is its only user meanwhile.
                let outcome = unsafe {
                    body(call, Borrow::borrow(buffer.container()), std::slice::from_raw_parts(words, count))
                };
                outcome.map_or_else(|failure| (call.fail(failure), FAILED).1, |number| number as i64)
            }
        )*

        pub(crate) fn address_of(name: &str) -> Option<usize> {
            match name {
                "new" => Some(new as *const () as usize),
                $(stringify!($name) => Some($name as *const () as usize),)*
                _ => None,
            }
        }
    };
}

/// Lets threads ask of one container at once, through shared references.
trait Borrow {
    /// # Safety
    /// The container must be live, and for a mutable reference have no other user.
    unsafe fn borrow(container: *mut Container) -> Self;
}

impl Borrow for &Container {
    unsafe fn borrow(container: *mut Container) -> Self {
        // SAFETY: the caller vouches for it.
        unsafe { &*container }
    }
}

impl Borrow for &mut Container {
    unsafe fn borrow(container: *mut Container) -> Self {
        // SAFETY: the caller vouches for it.
        unsafe { &mut *container }
    }
}

extern "C" fn new(call: &Call) -> Buffer {
    lock(&call.heap).new_container().unwrap_or_else(|| {
        call.fail(Failure::OutOfMemory { bytes: size_of::<Container>() });
        Buffer(0)
    })
}

fn releaser<'c>(call: &'c Call) -> impl FnMut(Buffer) + 'c {
    // SAFETY: a container hands over each reference that it owns once.
    move |buffer| unsafe { release(call, buffer) }
}

fn as_key(words: &[usize]) -> &[u64] {
    const { assert!(size_of::<usize>() == size_of::<u64>()) };
    // SAFETY: the two types have one size and alignment.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}

methods! {
    /// Opens some items in a list.
    fn insert(_, list: &mut Container, &[width, buffers, at, count]) {
        list.lay_out(width, buffers);
        list.insert(at, count).map(|()| at)
    }

    fn remove(call, list: &mut Container, &[start, stop]) {
        list.remove(start..stop, releaser(call));
        Ok(0)
    }

    fn clear(call, container: &mut Container, _) {
        container.clear(releaser(call));
        Ok(0)
    }

    /// A key's position, or -1.
    fn find(_, table: &Container, key) {
        Ok(table.find(as_key(key)).unwrap_or(usize::MAX))
    }

    fn claim(_, table: &mut Container, &[width, buffers, ignored, doubles, singles, strings, bytes, ref key @ ..]) {
        table.lay_out(width, buffers);
        // SAFETY: a key that is sought is an operand, and each item has a reference to its own key's text.
        let masks = unsafe { KeyMasks::new([ignored, doubles, singles, strings, bytes].map(|mask| mask as u64)) };
        table.claim(as_key(key), masks)
    }

    fn discard(call, table: &mut Container, &[position]) {
        table.discard(position, releaser(call));
        Ok(0)
    }

    fn position(_, table: &Container, &[ordinal]) {
        Ok(table.position(ordinal))
    }

    fn last_position(_, table: &Container, _) {
        Ok(table.last_position())
    }

    fn identity(_, container: &Container, _) {
        Ok(std::ptr::from_ref(container) as usize)
    }

    /// Replaces the item that has a generator's variables by one of another layout.
    fn suspend(call, generator: &mut Container, &[width, buffers]) {
        generator.remove(0..generator.len(), releaser(call));
        generator.lay_out(width, buffers);
        generator.insert(0, 1).map(|()| 0)
    }
}
