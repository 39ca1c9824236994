//! What the commands print: tables, progress, and the wording of results.

pub mod changes;
pub mod console;
pub mod pager;
pub mod progress;
pub mod results;
mod sessions;
pub mod table;
