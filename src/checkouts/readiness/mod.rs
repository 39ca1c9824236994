//! Makes a copy or a check directory ready to work in: it gets the user's installs, and its commands get a
//! cache that they can write to. What is particular to one tool is in `ecosystems`.

mod caches;
pub mod dependencies;
mod ecosystem;
mod ecosystems;
mod environment;
mod installs;
pub mod lockfiles;
mod relocation;
mod siblings;
mod site;

pub use caches::{is_a_cache, is_kept_between_runs};
pub use ecosystems::go::seed_go_cache;
pub use ecosystems::python;
pub use environment::prelude;
pub use installs::{Installs, clone_file, clone_link, is_a_lockfile, is_an_install};
pub use relocation::Relocation;
pub use siblings::Siblings;
pub use site::CACHE;
