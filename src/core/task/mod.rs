//! One task's life, as an explicit state machine. `docs/development/architecture.md` has the order of its phases.

mod concluding;
mod context;
mod delivery;
mod ending;
mod expiry;
mod follow_ups;
mod gating;
mod inputs;
mod lifecycle;
mod saving;
mod state;
mod stopping;
mod supervision;

pub use context::Context;
pub use ending::settings_on_a_steer;
pub use state::{Load, Task};
