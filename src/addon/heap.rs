//! Counts the addon's own memory, which DSH's would hide from the soak test. Only debug builds have it.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use napi_derive::napi;

use super::Allocator;

struct Counting(AtomicUsize);

#[global_allocator]
static HEAP: Counting = Counting(AtomicUsize::new(0));

// SAFETY: every call goes to the addon's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.fetch_add(layout.size(), Relaxed);
        unsafe { Allocator.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        unsafe { Allocator.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.0.fetch_add(size.wrapping_sub(layout.size()), Relaxed);
        unsafe { Allocator.realloc(block, layout, size) }
    }
}

#[napi(catch_unwind)]
pub fn heap_kilobytes() -> u32 {
    u32::try_from(HEAP.0.load(Relaxed) / 1024).unwrap_or(u32::MAX)
}
