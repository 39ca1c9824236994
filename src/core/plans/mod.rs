//! A plan as stored data, and what is to happen next. The engine only carries that out.

mod graph;
mod next;
mod report;
#[cfg(test)]
mod simulation;
mod state;
pub mod wording;

pub use graph::in_order;
pub use next::Action;
pub use state::{Delta, FirstRun, Halt, Merged, Offered, Plan, Step, StepState};
