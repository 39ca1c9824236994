//! The clients that can be connected: where their files are, and which format those have.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::error::Cause;
use super::json_entry::{self, Layout};
use super::launcher::Launcher;
use super::{claude, codex, skill};
use crate::home::{absolute, env};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum McpClient {
    Claude,
    Codex,
    Cursor,
    Opencode,
}

fn directory(variable: &str, default: &str) -> PathBuf {
    absolute(env(variable).as_deref().unwrap_or(default).as_ref())
}

impl McpClient {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Cursor, Self::Opencode];

    /// This is also the name of its command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Opencode => "opencode",
        }
    }

    /// The folder that it makes when it first runs.
    fn folder(self) -> PathBuf {
        match self {
            Self::Claude => directory("CLAUDE_CONFIG_DIR", "~/.claude"),
            Self::Codex => directory("CODEX_HOME", "~/.codex"),
            Self::Cursor => absolute(Path::new("~")).join(".cursor"),
            Self::Opencode => directory("XDG_CONFIG_HOME", "~/.config").join("opencode"),
        }
    }

    /// The file that lists its servers.
    pub fn file(self) -> PathBuf {
        match self {
            Self::Claude => directory("CLAUDE_CONFIG_DIR", "~").join(".claude.json"),
            Self::Codex => self.folder().join("config.toml"),
            Self::Cursor => self.folder().join("mcp.json"),
            Self::Opencode => {
                let plain = self.folder().join("opencode.json");
                let with_comments = plain.with_extension("jsonc");
                if with_comments.exists() && !plain.exists() { with_comments } else { plain }
            }
        }
    }

    pub fn is_installed(self) -> bool {
        self.file().exists() || self.folder().exists() || which::which(self.name()).is_ok()
    }

    /// Whether it lets a tool call last for minutes.
    pub fn may_wait_long(self) -> bool {
        matches!(self, Self::Claude | Self::Codex)
    }

    /// Whether its files have a known setting that lets it call our tools without asking.
    pub fn can_allow(self) -> bool {
        matches!(self, Self::Claude | Self::Codex)
    }

    /// The file with that setting, if it is not in the entry.
    pub(super) fn rules_file(self) -> Option<PathBuf> {
        (self == Self::Claude).then(|| self.folder().join("settings.json"))
    }

    pub(super) fn skill_file(self) -> Option<PathBuf> {
        let root = match self {
            Self::Claude => self.folder(),
            Self::Codex => absolute("~/.agents".as_ref()),
            Self::Cursor | Self::Opencode => return None,
        };
        Some(skill::file_in(&root.join("skills")))
    }

    /// `None` for the one whose file is TOML.
    pub(super) fn json_layout(self) -> Option<Layout> {
        match self {
            Self::Claude | Self::Cursor => Some(json_entry::USUAL),
            Self::Opencode => Some(json_entry::OPENCODE),
            Self::Codex => None,
        }
    }

    pub(super) fn entry(self, existing: &str) -> Result<Option<Entry>, Cause> {
        if self == Self::Claude {
            claude::check_is_plain_json(existing)?;
        }
        match self.json_layout() {
            Some(layout) => layout.entry(existing),
            None => codex::entry(existing),
        }
    }

    pub fn with_server(self, existing: &str, launcher: &Launcher, allow: bool) -> Result<String, Cause> {
        match self.json_layout() {
            Some(layout) => layout.with_server(existing, launcher),
            None => codex::with_server(existing, launcher, allow),
        }
    }
}
