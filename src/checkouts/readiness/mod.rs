//! Makes a copy ready to work in: the user's installs are cloned into it, and its commands get a cache
//! that they can write to.

mod cargo;
mod environment;
mod installs;
pub mod python;
mod relocation;

pub use environment::{CACHE, prelude};
pub use installs::{Installs, is_a_lockfile, is_an_install};
pub use relocation::Relocation;
