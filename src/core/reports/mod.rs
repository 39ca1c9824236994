//! What a test runner says of its tests, and how two such reports compare.
//!
//! A report is read from what the check printed, so nothing about the command has to change. One that cannot
//! be read costs the detail, and never the verdict.

mod comparison;
mod report;
mod runners;
pub mod stages;
#[cfg(test)]
mod tests;

pub use comparison::{Comparison, Doubt};
pub use report::Report;
pub use runners::read;
