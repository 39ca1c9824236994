//! What can be done with one copy, while its lock is held. Each file adds its methods to [`OpenCopy`].

mod applying;
mod dropped_work;
mod git_dirs;
mod making;
mod open;
mod place;
mod rebasing;
mod residue;
mod scan;
mod steps;
mod users_files;

pub use applying::Applied;
pub use making::{Reserved, Source};
pub use open::OpenCopy;
pub use place::{Edit, Place};
pub use rebasing::Conflicts;
