//! Files and directories, as the system has them.

pub mod faults;
pub mod files;
pub mod locks;
pub mod names;
pub mod platform;
pub mod stamps;
pub mod working_tree;
