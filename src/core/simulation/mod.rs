//! Drives the machine through seeded histories, and holds what it reports against what really happened.
//!
//! `SIMULATION_FIRST_SEED` and `SIMULATION_SEEDS` choose the seeds. To cover a new rule, draw it in
//! `scenario`, act on it in `callers`, check it in `endings` or `limits`, and name the situation that
//! makes the check bite in `tests`.

mod callers;
mod copies;
mod endings;
mod engine;
mod env;
mod files;
mod gates;
mod grants;
mod host;
mod journal;
mod ledger;
mod limits;
mod outages;
mod parties;
mod queue;
mod random;
mod regressions;
mod repository;
mod reviews;
mod run;
mod runs;
mod scenario;
mod tests;
mod world;

pub use random::{Random, seeds};
