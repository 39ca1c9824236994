//! Structured answers: asking for one, and checking what came back.

mod check;
mod cost;
mod javascript;

pub use check::{check_or_correct, compile, instruction};
