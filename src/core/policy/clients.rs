//! The limits that a new named client gets.

use super::directories::Landmarks;
use super::presets::SANDBOXED;
use crate::api::{AddClientParams, ErrorKind, NamedClient, RpcResult, bad_params};

const LONGEST_NAME: usize = 64;

/// Fills in what was left out with the narrow choice. `callers_directory` is where the caller stands.
pub fn complete(
    AddClientParams { mut client, any_dir }: AddClientParams,
    callers_directory: Option<String>,
    landmarks: &Landmarks,
) -> RpcResult<NamedClient> {
    let name = &client.name;
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    if !is_plain || name.starts_with('-') || !(1..=LONGEST_NAME).contains(&name.chars().count()) {
        let message = format!(
            "a client's name has up to {LONGEST_NAME} letters, digits, hyphens and underscores, such as claude-docs"
        );
        return Err(bad_params(message).of_kind(ErrorKind::ClientBadName));
    }
    if any_dir && !client.directories.is_empty() {
        return Err(bad_params("`anyDir` and `directories` exclude each other; pass one"));
    }
    if !any_dir && client.directories.is_empty() {
        let project = callers_directory.filter(|it| landmarks.describe_if_off_limits(it).is_none());
        let message = "say where this client may work: pass a project in `directories`, or `anyDir: true`";
        client
            .directories
            .push(project.ok_or_else(|| bad_params(message).of_kind(ErrorKind::ClientNoDirectory))?);
    }
    if client.permission_presets.is_empty() {
        client.permission_presets = SANDBOXED.map(Into::into).into();
    }
    Ok(client)
}
