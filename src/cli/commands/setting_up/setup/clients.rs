//! The clients that setup knows, with their files, and how its entry gets into them and out again.

use std::path::{Path, PathBuf};

use super::files::{read, save, with_endings_of};
use super::launcher::{Launcher, SERVER};
use super::made::Made;
use super::{claude, codex, json_entry, skill};
use crate::home::{Home, absolute, env};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum McpClient {
    Claude,
    Codex,
    Cursor,
    Opencode,
    #[value(alias = "other")]
    Generic,
}

fn directory(variable: &str, default: &str) -> PathBuf {
    absolute(env(variable).as_deref().unwrap_or(default).as_ref())
}

impl McpClient {
    pub fn file(self) -> Option<PathBuf> {
        Some(match self {
            Self::Claude => directory("CLAUDE_CONFIG_DIR", "~").join(".claude.json"),
            Self::Codex => directory("CODEX_HOME", "~/.codex").join("config.toml"),
            Self::Cursor => absolute("~/.cursor/mcp.json".as_ref()),
            Self::Opencode => {
                let plain = directory("XDG_CONFIG_HOME", "~/.config").join("opencode").join("opencode.json");
                Some(plain.with_extension("jsonc"))
                    .filter(|it| it.exists() && !plain.exists())
                    .unwrap_or(plain)
            }
            Self::Generic => return None,
        })
    }

    pub fn skill_file(self) -> Option<PathBuf> {
        let root = match self {
            Self::Claude => directory("CLAUDE_CONFIG_DIR", "~/.claude"),
            Self::Codex => absolute("~/.agents".as_ref()),
            _ => return None,
        };
        Some(skill::file_in(&root.join("skills")))
    }

    pub fn with_server(self, existing: &str, launcher: &Launcher) -> Result<String, String> {
        match self {
            Self::Codex => codex::with_server(existing, launcher),
            Self::Opencode => json_entry::with_opencode_server(existing, launcher),
            _ => json_entry::with_server(existing, launcher),
        }
    }

    pub fn register(self, file: &Path, launcher: Launcher, made: &mut Made) -> Result<(), String> {
        let existing = read(file)?;
        if self.is_name_taken(&existing)? {
            return Err(format!(
                "it was left untouched, because its \"{SERVER}\" entry names a program other than dsh-rpc. \
                 Rename that entry, or delete it by hand"
            ));
        }
        if self == Self::Claude {
            return claude::write(file, &existing, launcher);
        }
        let text = self.with_server(&existing, &launcher)?;
        made.note_missing(file);
        if !existing.contains(&format!("\"{}\"", self.section())) {
            made.note_section_in(file);
        }
        save(file, &with_endings_of(&existing, text))
    }

    /// Returns whether there was an entry of ours.
    pub fn unregister(self, file: &Path, made: &mut Made) -> Result<bool, String> {
        let existing = read(file)?;
        if self.is_name_taken(&existing)? {
            return Ok(false);
        }
        if self == Self::Claude {
            return claude::remove(&existing);
        }
        let is_our_section = made.take_section_in(file);
        let without = match self {
            Self::Codex => codex::without_server(&existing)?,
            _ => json_entry::without_server(&existing, self.section(), is_our_section)?,
        };
        let Some(text) = without else { return Ok(false) };
        if made.take(file) && text.chars().all(|c| c.is_whitespace() || "{}".contains(c)) {
            std::fs::remove_file(file).map_err(|error| error.to_string())?;
        } else {
            save(file, &with_endings_of(&existing, text))?;
        }
        Ok(true)
    }

    /// Other servers for DSH are likely to be called `dsh` too, and their entry could not be brought back.
    fn is_name_taken(self, existing: &str) -> Result<bool, String> {
        let target = match self {
            Self::Codex => codex::target(existing)?,
            _ => json_entry::target(existing, self.section())?,
        };
        let is_at_our_url = || Home::from_env().endpoint().is_some_and(|ours| target.contains(&ours.url));
        Ok(!target.is_empty() && !target.contains("dsh-rpc") && !is_at_our_url())
    }

    /// The key under which a JSON file lists its servers.
    fn section(self) -> &'static str {
        match self {
            Self::Opencode => "mcp",
            _ => "mcpServers",
        }
    }
}
