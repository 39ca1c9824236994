//! Asks the system whether the other end of a connection is a command that DSH's sandbox has confined.
//!
//! Such a command may have found the main token, with which it could leave its sandbox. A mistake here
//! would lock the user out, so a live caller of which nothing can be learnt is taken to be free.

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod family;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod socket_table;
mod standing;
#[cfg(test)]
mod tests;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::standing_of;
#[cfg(target_os = "macos")]
pub use macos::standing_of;
pub use standing::{Peer, Standing};
#[cfg(windows)]
pub use windows::standing_of;
