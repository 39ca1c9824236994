//! The tasks of one home, in one SQLite file that all of its hosts share.

mod error;
mod handle;
mod link;
mod listing;
mod pruning;
mod reads;
mod rows;
mod schema;
#[cfg(test)]
mod tests;
mod worker;
mod writes;

pub use handle::Ledger;
pub use listing::{Filter, SessionFacts, TaskRow};
pub use reads::Orphan;
pub use rows::Lookup;
pub use schema::Durability;
