//! The life of a host that a client started.

pub mod gate;
mod lifecycle;

pub use lifecycle::{check_may_keep, enter, exit_when_done, stop, window};
