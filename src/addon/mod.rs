//! The Node-API boundary, and the only module that names napi.
//!
//! Every export has `catch_unwind`, since a panic that reached Node would abort the user's DSH.
//! None is an `async fn`, which would need a global runtime.
#![cfg_attr(test, allow(dead_code, reason = "napi registers its exports only outside tests"))]

mod activation;
mod calls;
#[cfg(all(debug_assertions, not(test)))]
mod heap;
#[cfg(target_os = "linux")]
mod large_blocks;

#[cfg(not(target_os = "linux"))]
use std::alloc::System as Allocator;

#[cfg(target_os = "linux")]
use large_blocks::Allocator;

/// A debug build counts its blocks on their way to the same allocator.
#[cfg(any(not(debug_assertions), test))]
#[global_allocator]
static ALLOCATOR: Allocator = Allocator;
mod programs;
mod promise;
