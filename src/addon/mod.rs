//! The Node-API boundary, and the only module that names napi.
//!
//! Every export has `catch_unwind`, since a panic that reached Node would abort the user's DSH.
//! None is an `async fn`, which would need a global runtime.
#![cfg_attr(test, allow(dead_code, reason = "napi registers its exports only outside tests"))]

mod activation;
mod calls;
#[cfg(all(debug_assertions, not(test)))]
mod heap;
mod programs;
mod promise;
