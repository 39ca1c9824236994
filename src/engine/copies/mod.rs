//! The engine's side of private copies: who is in one, and when one may go.

pub mod isolation;
pub mod upkeep;
