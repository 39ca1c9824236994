//! What becomes of an isolated task's work: its changes, what has been applied, and the two decisions.
//!
//! [`apply::decide`] alone says whether a change may reach the user's files, and [`copy_life::decide`] alone
//! says whether a copy may be removed. `checkouts` gathers the facts for both, and the doors only word them.

pub mod advice;
pub mod apply;
mod changes;
pub mod copy_life;
pub mod folding;
pub mod halving;
mod log;
pub mod offers;
mod refusal;
mod verdict;

pub use changes::{Change, Changes, Lineage};
pub use log::{Apply, Checked, Log, Original};
pub use refusal::Refusal;
pub use verdict::{Standing, verdict};
