//! What callers are told about a copy.

pub use crate::api::CheckoutState as State;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// The root of the copy.
    pub path: String,
    /// The same subdirectory in the copy as `cwd` was in the original.
    pub directory: String,
    /// The root of the user's working tree.
    pub origin: String,
}

/// A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// From the root of the repository, with `/` between its parts.
    pub path: String,
    pub added: u64,
    pub deleted: u64,
    pub binary: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub files: Vec<FileChange>,
    pub patch: String,
}
