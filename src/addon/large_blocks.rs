//! The addon's allocator. glibc keeps a large block that has been freed for the thread that had it, so
//! each copy of a long answer would stay in DSH's memory. Such blocks come straight from the kernel instead.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

use rustix::mm::{MapFlags, MremapFlags, ProtFlags, mmap_anonymous, mremap, munmap};

const LARGE: usize = 1 << 20;
/// A mapping is aligned to a page, which is never smaller.
const PAGE: usize = 4096;

pub struct Allocator;

fn is_mapped(size: usize, layout: Layout) -> bool {
    size >= LARGE && layout.align() <= PAGE
}

// SAFETY: a block's layout alone says where it came from, so it goes back to the same place.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !is_mapped(layout.size(), layout) {
            return unsafe { System.alloc(layout) };
        }
        let access = ProtFlags::READ | ProtFlags::WRITE;
        unsafe { mmap_anonymous(null_mut(), layout.size(), access, MapFlags::PRIVATE) }
            .map_or(null_mut(), <*mut _>::cast)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_mapped(layout.size(), layout) {
            let _ = unsafe { munmap(block.cast(), layout.size()) };
        } else {
            unsafe { System.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match (is_mapped(layout.size(), layout), is_mapped(size, layout)) {
            (false, false) => unsafe { System.realloc(block, layout, size) },
            (true, true) => unsafe { mremap(block.cast(), layout.size(), size, MremapFlags::MAYMOVE) }
                .map_or(null_mut(), <*mut _>::cast),
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[test]
fn a_block_keeps_its_bytes_as_it_grows_and_shrinks() {
    let mut layout = Layout::from_size_align(100, 8).unwrap();
    unsafe {
        let mut block = Allocator.alloc(layout);
        block.write_bytes(7, 100);
        for size in [200, LARGE, 5 * LARGE + 1, LARGE + 1, 100] {
            block = Allocator.realloc(block, layout, size);
            layout = Layout::from_size_align(size, 8).unwrap();
            block.add(size - 1).write(7);
            assert_eq!(std::slice::from_raw_parts(block, 100), [7; 100]);
        }
        Allocator.dealloc(block, layout);
    }
}
