//! Structured answers: asking for one, and checking what came back.

mod answers;
mod check;
mod cost;
mod javascript;

pub use answers::check_answer;
pub use check::{compile, instruction};
