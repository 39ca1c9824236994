//! The directory that a client means.

use std::path::Path;
use std::time::Duration;

use super::backend::{Context, Mcp};
use crate::api::{RpcResult, bad_params};
use crate::home::absolute;

impl Mcp {
    /// With the client's first root as the caller's directory, if this server is the client's own process.
    #[expect(
        deprecated,
        reason = "clients still offer roots, and some start their servers in the user's home"
    )]
    pub(super) async fn in_first_root(&self, context: &Context) -> Self {
        let mut mcp = self.clone();
        if self.caller.directory.is_some()
            && Self::has_a_handshake(context)
            && context.client_capabilities().is_some_and(|it| it.roots.is_some())
        {
            let listed = tokio::time::timeout(Duration::from_secs(2), context.peer.list_roots()).await;
            let root =
                listed.ok().and_then(Result::ok).and_then(|listed| path_of(&listed.roots.first()?.uri));
            mcp.caller.directory = root.or(mcp.caller.directory);
        }
        mcp
    }

    pub(super) fn full_path(&self, path: &str) -> String {
        let base = self.caller.directory.as_deref().filter(|_| !path.starts_with('~')).unwrap_or_default();
        absolute(&Path::new(base).join(path)).to_string_lossy().into()
    }

    /// A client that names no roots may have started this server in the user's home, and not in a project.
    pub(super) fn warning_about_the_default(&self) -> Option<String> {
        let directory =
            self.caller.directory.as_deref().filter(|it| Some(it.into()) == std::env::home_dir())?;
        Some(format!(
            "no `cwd` was given, so the task works in the home directory, {directory}; pass the project's"
        ))
    }

    /// Over HTTP there is no knowing where the client is, and a guess would have a task write in DSH's directory.
    pub(super) fn check_cwd(&self, cwd: &str) -> RpcResult<()> {
        if self.caller.directory.is_none() && !Path::new(cwd).is_absolute() && !cwd.starts_with('~') {
            return Err(bad_params(
                "`cwd` is relative, and this server cannot tell where you are; pass an absolute one",
            ));
        }
        Ok(())
    }
}

fn path_of(uri: &str) -> Option<String> {
    Some(url::Url::parse(uri).ok()?.to_file_path().ok()?.to_str()?.into())
}

#[test]
fn a_root_is_read_as_a_path() {
    let (uri, path) = match cfg!(windows) {
        true => ("file:///c%3A/%E9%A1%B9%20x", r"c:\项 x"),
        false => ("file:///srv/%E9%A1%B9%20x", "/srv/项 x"),
    };
    assert_eq!(path_of(uri).unwrap(), path);
}
