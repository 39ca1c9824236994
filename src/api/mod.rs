//! The wire types and the method table. Nothing here does I/O.
//!
//! Doc comments on these types are published: they become `dsh.discover`, the OpenRPC document
//! and the TypeScript types.

mod approvals;
mod bridge;
mod checkouts;
mod checks;
mod clients;
mod conversation;
mod describe;
pub mod dialects;
mod endings;
mod error;
mod error_kind;
mod features;
pub mod flag_values;
#[cfg(test)]
mod generated;
mod host_versions;
mod many_asks;
pub mod methods;
mod money;
mod names;
mod obstacle;
mod opinions;
mod outcome;
pub mod params;
mod plan_params;
mod plans;
mod sessions;
mod stream;
mod tasks;
mod usage;
mod verdict_line;
mod wait_options;
mod wording;

pub use approvals::*;
pub use bridge::*;
pub use checkouts::*;
pub use checks::*;
pub use clients::*;
pub use conversation::Remark;
pub use describe::discover;
pub use error::*;
pub use error_kind::ErrorKind;
pub use features::*;
pub use host_versions::*;
pub use many_asks::refusals_among;
pub use money::*;
pub use names::*;
pub use obstacle::Obstacle;
pub use opinions::*;
pub use outcome::*;
pub use plan_params::*;
pub use plans::*;
pub use sessions::*;
pub use stream::*;
pub use tasks::*;
pub use usage::*;
pub use wait_options::WaitOptions;
pub use wording::{STALE, doing, half_applied, is_a_whole_id, short_id, tokens};
