//! Connects a client, and disconnects it. Both block, and both return what they did, a line for each file.

use std::path::{Path, PathBuf};

use super::additions::{Addition, Draft};
use super::claude::Lock;
use super::clients::McpClient;
use super::error::{SetupError, in_file};
use super::launcher::{Launcher, SERVER};
use super::made::Made;
use super::skill;
use crate::home::{self, Home};

/// With `allow`, the client may also call the tools without asking, if it has such a setting.
pub fn connect(
    client: McpClient,
    home: &Home,
    launcher: &Launcher,
    allow: bool,
) -> Result<Vec<String>, SetupError> {
    let file = client.file();
    let _lock = lock(client, &file)?;
    let entry = Draft::of_entry(client, home, launcher, allow).map_err(in_file(&file))?;
    let rule = match client.rules_file() {
        Some(rules) if allow => Some((Draft::of_rule(&rules).map_err(in_file(&rules))?, rules)),
        _ => None,
    };

    let mut made = Made::load(home);
    entry.write(&mut made)?;
    let mut done =
        vec![format!("registered \"{SERVER}\" in {}; restart the client to use it", file.display())];
    if let Some((rule, rules)) = rule {
        rule.write(&mut made)?;
        done.push(format!("allowed the tools in {}", rules.display()));
    } else if allow && client.can_allow() {
        done.push(format!("allowed the tools in {}", file.display()));
    }
    if let Some(skill_file) = client.skill_file() {
        made.note_missing(&skill_file);
        made.save();
        done.push(skill::install(&skill_file).map_err(in_file(&skill_file))?);
    }
    Ok(done)
}

/// Takes away only what [`connect`] added.
pub fn disconnect(client: McpClient, home: &Home) -> Result<Vec<String>, SetupError> {
    let file = client.file();
    let mut made = Made::load(home);
    let mut done = Vec::new();
    // First, since the entry is what shows that there is something left to disconnect.
    if let Some(rules) = client.rules_file()
        && Addition::Rule.remove(&rules, home, &mut made).map_err(in_file(&rules))?
    {
        done.push(format!("no longer allowed the tools in {}", rules.display()));
    }
    if let Some(skill_file) = client.skill_file() {
        done.extend(skill::remove(&skill_file).map_err(in_file(&skill_file))?);
        made.forget(&skill_file);
        made.save();
    }
    let lock = lock(client, &file)?;
    let was_there = Addition::Entry(client).remove(&file, home, &mut made).map_err(in_file(&file))?;
    // The lock lay in the file's folder, which can go only now.
    drop(lock);
    made.forget(&file);
    made.save();
    let _ = std::fs::remove_file(token_file(home, client.name()));
    done.push(if was_there {
        format!("removed \"{SERVER}\" from {}", file.display())
    } else {
        format!("{} has no \"{SERVER}\" of this plugin's to remove", file.display())
    });
    Ok(done)
}

/// Where a client's entry finds a token that is in no other file. A sandboxed task can read the
/// client's own configuration, so the token goes where the bridge's secrets are.
pub fn token_file(home: &Home, client_name: &str) -> PathBuf {
    home.dir().join(format!("token-for-{client_name}"))
}

pub fn keep_token(file: &Path, token: &str) -> Result<(), SetupError> {
    home::publish(file, token.as_bytes()).map_err(in_file(file))
}

fn lock(client: McpClient, file: &Path) -> Result<Option<Lock>, SetupError> {
    if client != McpClient::Claude {
        return Ok(None);
    }
    Lock::take(file).map(Some).map_err(in_file(file))
}
