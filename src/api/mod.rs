//! The wire types and the method table. Nothing here does I/O.
//!
//! Doc comments on these types are published: they become `dsh.discover`, the OpenRPC document
//! and the TypeScript types.

mod approvals;
mod bridge;
mod describe;
mod error;
#[cfg(test)]
mod generated;
pub mod methods;
mod outcome;
pub mod params;
mod sessions;
mod stream;
mod tasks;
mod wording;

pub use approvals::*;
pub use bridge::*;
pub use describe::discover;
pub use error::*;
pub use outcome::*;
pub use sessions::*;
pub use stream::*;
pub use tasks::*;
pub use wording::doing;

pub const PLUGIN: &str = "dsh-rpc-agent";
pub const PACKAGE: &str = "@punchact/dsh-rpc-agent";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PROTOCOL: &str = "2026-11-04";

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
