//! What is particular to Claude Code: its lock, its strict JSON and its list of allowed tools.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jsonc_parser::cst::{CstNode, CstRootNode};
use serde_json::{Map, Value};

use super::error::{Cause, unparsed};
use super::json_entry::{parse, print, remove_if_empty, section, text_of};
use super::launcher::{Launcher, SERVER};
use crate::text::parse_json;

/// In `permissions.allow`, it stands for every tool of our server.
const RULE: &str = "mcp__dsh";
/// The keys that lead to that rule, and the rule, from the outside in.
pub const RULE_PARTS: [&str; 3] = ["permissions", "allow", RULE];

/// The arguments with which its own command adds the entry.
pub fn add_arguments(launcher: &Launcher) -> Vec<String> {
    let start = ["mcp", "add", "--scope", "user", SERVER].map(Into::into).into_iter();
    let env = launcher.env.iter().flat_map(|(name, value)| ["--env".into(), format!("{name}={value}")]);
    start.chain(env).chain(["--".into(), launcher.command.clone()]).chain(launcher.args.clone()).collect()
}

/// Claude Code resets a file that is not plain JSON, so an entry in one would not last.
pub fn check_is_plain_json(text: &str) -> Result<(), Cause> {
    if text.trim().is_empty() {
        return Ok(());
    }
    parse_json::<Map<String, Value>>(text).map(drop).map_err(unparsed)
}

/// Those of [`RULE_PARTS`] that the settings lack.
pub fn missing_rule_parts(settings: &str) -> Result<&'static [&'static str], Cause> {
    let root = parse(settings)?;
    let permissions = root.object_value().and_then(|settings| settings.object_value("permissions"));
    let allowed = permissions.as_ref().and_then(|permissions| permissions.array_value("allow"));
    let present = [permissions.is_some(), allowed.is_some(), find_rule(&root).is_some()];
    Ok(&RULE_PARTS[present.iter().filter(|is_there| **is_there).count()..])
}

pub fn with_rule(settings: &str) -> Result<String, Cause> {
    check_is_plain_json(settings)?;
    let root = parse(settings)?;
    if find_rule(&root).is_none() {
        let object = root.object_value_or_create().ok_or_else(|| unparsed("it is not an object"))?;
        let allowed = section(&object, "permissions")?.array_value_or_create("allow");
        allowed.ok_or_else(|| unparsed("`allow` is not a list"))?.append(RULE.into());
    }
    Ok(print(&root))
}

/// Takes out those of [`RULE_PARTS`] that are ours and hold nothing else. `None` if the rule is the user's own.
pub fn without_rule(settings: &str, is_ours: impl Fn(&str) -> bool) -> Result<Option<String>, Cause> {
    if !is_ours(RULE) {
        return Ok(None);
    }
    let root = parse(settings)?;
    let (Some(rule), Some(object)) = (find_rule(&root), root.object_value()) else { return Ok(None) };
    rule.remove();
    if let Some(permissions) = object.object_value("permissions")
        && is_ours("allow")
    {
        remove_if_empty(&permissions, "allow");
    }
    if is_ours("permissions") {
        remove_if_empty(&object, "permissions");
    }
    Ok(Some(print(&root)))
}

fn find_rule(root: &CstRootNode) -> Option<CstNode> {
    let allowed = root.object_value()?.object_value("permissions")?.array_value("allow")?;
    allowed.elements().into_iter().find(|rule| text_of(rule).as_deref() == Some(RULE))
}

/// A running Claude Code rewrites `.claude.json` often. It holds a folder beside that file while it reads
/// and writes, so holding the same folder keeps either side from losing the other's change.
pub struct Lock(Option<PathBuf>);

impl Lock {
    const PATIENCE: Duration = Duration::from_secs(3);
    /// A holder renews the folder's time every few seconds, so an older one was left by a crash.
    const ABANDONED_AFTER: Duration = Duration::from_secs(30);

    pub fn take(file: &Path) -> Result<Self, Cause> {
        let folder = file.with_added_extension("lock");
        let deadline = Instant::now() + Self::PATIENCE;
        loop {
            match std::fs::create_dir(&folder) {
                Ok(()) => return Ok(Self(Some(folder))),
                // Claude Code has never run with this directory.
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self(None)),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                Err(_) if Instant::now() > deadline => return Err(Cause::Locked),
                Err(_) => {}
            }
            let age =
                folder.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > Self::ABANDONED_AFTER) {
                let _ = std::fs::remove_dir(&folder);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            let _ = std::fs::remove_dir(folder);
        }
    }
}
