//! Makes a copy or a check directory ready to work in: it gets the user's installs, and its commands get a
//! cache that they can write to.

mod caches;
mod cargo;
pub mod dependencies;
mod environment;
mod installs;
pub mod python;
mod relocation;

pub use caches::{CACHE, is_a_cache, is_kept_between_runs, seed_go_cache};
pub use environment::prelude;
pub use installs::{Installs, clone_file, clone_link, is_a_lockfile, is_an_install};
pub use relocation::Relocation;
