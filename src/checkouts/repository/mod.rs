//! One of the user's repositories, and what we keep about it: its snapshots, and the log of its applies.

mod attributes;
mod filters;
mod identity;
mod journal;
mod manifests;
mod open;
mod origin;
mod users_files;

pub use identity::Identity;
pub use journal::{Journal, Outcome};
pub use manifests::manifests_and_repositories;
pub use open::{Address, Repository};
pub use origin::{Listing, Origin};
pub use users_files::UsersFiles;
