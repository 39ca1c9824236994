//! The directories in which agents work. Most files here add their methods to [`OpenCopy`].

mod commits;
mod diffs;
mod dropped_work;
mod folder;
pub(super) mod git_dirs;
mod history;
mod inspecting;
mod making;
mod markers;
mod open;
mod outline;
mod reading;
mod rebasing;
mod removal;
mod scan;
mod set_up;
mod steps;
mod work_aside;

pub use folder::Folder;
pub use history::{Files, Gathered, Given, History, Leftovers, Residue, SetUp, Step};
pub use inspecting::{Inspection, inspect, stages_in};
pub use making::{Inheritance, Reserved, Reserving, Source};
pub use markers::still_marked;
pub use open::OpenCopy;
pub use outline::{FileRequest, Outline, Side, Sides};
pub use reading::{Outstanding, Reading};
pub use rebasing::Conflicts;
pub use set_up::SetUpPlace;
