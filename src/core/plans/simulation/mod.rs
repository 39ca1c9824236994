//! Random plans, with crashes, cancels, budgets, conflicts and flaky checks.
//!
//! A simulated snapshot is the set of the steps whose work it has, so a result can be held against its report.

mod tests;
mod world;
