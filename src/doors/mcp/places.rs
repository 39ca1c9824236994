//! The directory that a client means.

use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;

use super::backend::{Context, Mcp};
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

    /// Over HTTP there is no knowing where the client is.
    pub(super) fn warning_about(&self, cwd: &str) -> Option<String> {
        let is_a_guess =
            self.caller.directory.is_none() && !Path::new(cwd).is_absolute() && !cwd.starts_with('~');
        is_a_guess.then(|| {
            format!(
                "`cwd` is relative, so it was taken from DSH's own directory, as {}; pass an absolute one",
                self.full_path(cwd)
            )
        })
    }
}

fn path_of(uri: &str) -> Option<String> {
    let rest = percent_decode_str(uri.strip_prefix("file://")?.trim_start_matches("localhost"))
        .decode_utf8()
        .ok()?;
    Some(match rest.as_bytes() {
        [b'/', _, b':', ..] => rest[1..].into(),
        [b'/', ..] | [_, b':', ..] => rest.into(),
        _ => format!("//{rest}"),
    })
}

#[test]
fn a_root_is_read_on_every_system() {
    let uris = ["file:///srv/%E9%A1%B9%20x", "file:///c%3A/work", "file://nas/share"];
    assert_eq!(uris.map(|uri| path_of(uri).unwrap()), ["/srv/项 x", "c:/work", "//nas/share"]);
}
