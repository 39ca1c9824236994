//! Every decision about tasks. Nothing here does I/O, reads a clock or awaits.
//!
//! [`Machine`] takes inputs through its `handle_*` methods and gives effects through `poll_effect`.
//! The engine carries those out, and the simulation stands in for the engine.

mod effects;
pub mod gates;
pub mod globs;
mod ids;
mod machine;
mod meter;
pub mod opinions;
mod parts;
pub mod plans;
pub mod policy;
mod prices;
mod record;
pub mod reports;
pub mod review;
mod rules;
mod scheduler;
mod session;
mod session_watch;
#[cfg(test)]
mod simulation;
mod spent;
mod task;
mod task_ids;
mod timers;
pub mod turns;
mod whole;

pub use effects::{
    Answer, CallFailure, Effect, Fetch, Fetched, Folded, Prompt, Reply, SessionPosition, TaskEvent,
};
pub use ids::{ChangeId, CopyId, Snapshot, StepRef, TaskId};
pub use machine::{Machine, NewTask};
pub use parts::{best_attempt, may_try_again};
pub use policy::{Asker, Caller, Credential, Role, scoped};
pub use prices::Prices;
pub use record::*;
pub use rules::{Now, Rules};
pub use session_watch::{SessionWatch, WatchOutput};
pub use spent::Spent;
pub use task_ids::task_id_for;
pub use whole::{Brief, Pinned, Pool, Whole};
