//! The commands that stand before and after a task's agent: its set-up and its check.
//!
//! All that is known of them is stored with the task, and the next step follows from that alone. So a
//! later host finds the same step, and never repeats a run.

mod blockage;
pub mod cmd;
pub mod company;
pub mod edits;
mod findings;
pub mod output;
mod progress;
pub mod proof;
mod requirements;
mod run;
mod rust_tests;
mod wording;

pub use blockage::{Blockage, sign_of_blockage};
pub use progress::{Gates, Next};
pub use requirements::{Command, Requirements};
pub use run::{End, Order, Run, Stage};
pub use wording::{about_the_failure, briefing, failure, late_failure, request_to_repair, why_it_failed};
