//! The commands for approvals and questions.

mod answer;
mod approve;
mod pending;
mod reject;

use crate::cli::prelude::*;

commands! {
    Pending => pending,
    Approve => approve,
    Reject => reject,
    Answer => answer,
}
