//! The names and versions by which the bridge is known.

pub const PLUGIN: &str = "dsh-rpc-agent";
pub const PACKAGE: &str = "@punchact/dsh-rpc-agent";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PROTOCOL: &str = "2026-11-04";

/// What a caller calls itself, percent-encoded.
pub const CLIENT_HEADER: &str = "x-dsh-rpc-client";

/// The directory that a caller is in, percent-encoded. A new session that names none goes there.
pub const DIRECTORY_HEADER: &str = "x-dsh-rpc-directory";

/// The caller's `PATH`, percent-encoded. Set-ups, checks and the agent's commands in a copy search it first.
pub const PATH_HEADER: &str = "x-dsh-rpc-path";

/// The DSH session whose command is calling, from `DSH_SESSION_ID`.
pub const PARENT_HEADER: &str = "x-dsh-rpc-parent";

/// The permission preset under which nothing can be written.
pub const READ_ONLY: &str = "read-only";

pub const TASK_PREFIX: &str = "rpc-";

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
