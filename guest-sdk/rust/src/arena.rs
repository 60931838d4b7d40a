//! The allocator. Each page gets a fresh instance, and the standard allocator would open each with a `memory.grow`,
//! which costs the host system calls. This one first hands out a block of the initial memory, in order.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};

/// Enough for a typical call, a page's text included. It is all zeros, so only what is touched costs anything.
const CAPACITY: usize = 256 * 1024;

#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
#[global_allocator]
static ARENA: Arena = Arena::new();

// SAFETY: without atomics, Wasm has one thread.
#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
unsafe impl Sync for Arena {}

/// `used` comes first so that it shares a memory page with the first allocations.
#[repr(C)]
struct Arena {
    used: Cell<usize>,
    bytes: UnsafeCell<[u8; CAPACITY]>,
}

impl Arena {
    const fn new() -> Self {
        Self { used: Cell::new(0), bytes: UnsafeCell::new([0; CAPACITY]) }
    }

    fn base(&self) -> *mut u8 {
        self.bytes.get().cast()
    }

    /// Where `block` starts in the arena, or `None` if it came from the standard allocator.
    fn offset(&self, block: *mut u8) -> Option<usize> {
        block.addr().checked_sub(self.base().addr()).filter(|offset| *offset < CAPACITY)
    }

    /// Makes `start..start + size` the newest block, if it fits.
    fn claim(&self, start: usize, size: usize) -> bool {
        start.checked_add(size).filter(|end| *end <= CAPACITY).map(|end| self.used.set(end)).is_some()
    }
}

// SAFETY: live blocks lie below `used` and new ones at or above it, and `used` falls only over the newest block.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let base = self.base().addr();
        let start = (base + self.used.get()).next_multiple_of(layout.align()) - base;
        if self.claim(start, layout.size()) { self.base().wrapping_add(start) } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.offset(block) {
            Some(start) if start + layout.size() == self.used.get() => self.used.set(start),
            Some(_) => {}
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(start) = self.offset(block) else { return unsafe { System.realloc(block, layout, size) } };
        let is_newest = start + layout.size() == self.used.get();
        if (is_newest && self.claim(start, size)) || size <= layout.size() {
            return block;
        }
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size());
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_bytes_and_alignment_in_and_beyond_the_arena() {
        let arena = Arena::new();
        let mut live = Vec::new();
        for round in 0..600_usize {
            let (size, fill) = (1 + round * 37 % 3000, round as u8);
            let first = Layout::from_size_align(size, 1 << (round % 7)).unwrap();
            let resized = Layout::from_size_align(1 + round * 91 % 3000, first.align()).unwrap();
            unsafe {
                let block = arena.alloc(first);
                block.write_bytes(fill, size);
                if round % 3 == 0 {
                    let (older, layout, _) = live.pop().unwrap_or((arena.alloc(first), first, 0));
                    arena.dealloc(older, layout);
                }
                let block = arena.realloc(block, first, resized.size());
                block.add(size.min(resized.size())).write_bytes(fill, resized.size().saturating_sub(size));
                live.push((block, resized, fill));
            }
        }
        let inside = live.iter().filter(|(block, ..)| arena.offset(*block).is_some()).count();
        assert!(0 < inside && inside < live.len());
        for (block, layout, fill) in live {
            assert!(block.addr().is_multiple_of(layout.align()));
            assert!(unsafe { std::slice::from_raw_parts(block, layout.size()) }.iter().all(|byte| *byte == fill));
            unsafe { arena.dealloc(block, layout) };
        }
    }
}
