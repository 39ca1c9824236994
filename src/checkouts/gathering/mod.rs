//! A plan's own copy, which has no files. It gathers its steps' work as snapshots, and ends with an ordinary change.

mod merging;
mod parts;
mod result;

pub use merging::{Lockfile, Merging};
pub use parts::GivenWork;
