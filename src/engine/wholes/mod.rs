//! Carries out the tasks that are made of other tasks: plans, and those with `attempts` or `review`.
//!
//! All of it can be begun again after a crash. A part is looked for under its key before it is asked for,
//! and a plan's state is stored before anything is done about it.

mod attempts;
mod conductor;
mod merging;
mod parts;
mod plan;
mod plan_checks;
mod running;

pub use running::carry_all_out;
