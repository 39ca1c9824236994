//! The names of snapshots, changes, copies and tasks. Each is a type, so that none can stand in for another.

use std::ffi::OsStr;
use std::fmt::{self, Display, Formatter};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$about:meta])* $name:ident) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<OsStr> for $name {
            fn as_ref(&self) -> &OsStr {
                self.0.as_ref()
            }
        }

        impl Display for $name {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

id! {
    /// An unchangeable record of files: the id of a git tree.
    Snapshot
}
id! {
    ChangeId
}
id! {
    CopyId
}
id! {
    TaskId
}

/// One task's work in a copy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepRef {
    pub copy: CopyId,
    pub task: TaskId,
}
