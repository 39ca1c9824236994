//! What the bridge can do, sorted by what it needs of DSH. `lib/host/surface.mjs` lists the calls behind each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A part of the bridge that a change in DSH can take away. Only `tasks` is essential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    Tasks,
    History,
    SessionList,
    Titles,
    Models,
    Permissions,
    Workspaces,
    Archiving,
    Attachments,
    Changes,
    Sandbox,
    Directories,
    Isolation,
    Checks,
    ToolGuard,
    Approvals,
    Delegation,
    Subagents,
    Jobs,
    Goals,
    Reminders,
    Window,
    Page,
}

impl Feature {
    /// What the user can do while it works.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Tasks => "running and cancelling tasks",
            Self::History => "reading a session's history",
            Self::SessionList => "listing sessions",
            Self::Titles => "naming sessions",
            Self::Models => "listing and choosing models",
            Self::Permissions => "listing and choosing permission presets",
            Self::Workspaces => "listing and making workspaces",
            Self::Archiving => "archiving sessions",
            Self::Attachments => "attaching files",
            Self::Changes => "listing the files that a task changed",
            Self::Sandbox => "telling when the sandbox refused a command",
            Self::Directories => "starting a task in a subdirectory of its copy",
            Self::Isolation => "running a task in a private copy",
            Self::Checks => "running checks and set-up commands",
            Self::ToolGuard => "refusing tools that reach past the sandbox",
            Self::Approvals => "responding to approvals and questions",
            Self::Delegation => "delegating from inside a sandboxed task",
            Self::Subagents => "following and stopping subagents",
            Self::Jobs => "following and stopping background jobs",
            Self::Goals => "following and stopping goals",
            Self::Reminders => "following and deleting reminders",
            Self::Window => "opening a window on a background DSH",
            Self::Page => "the bridge's pages in DSH",
        }
    }

    pub fn lost(self, cause: impl ToString) -> Loss {
        Loss { feature: self, cause: cause.to_string() }
    }
}

impl std::fmt::Display for Feature {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// A feature that does not work on this DSH.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Loss {
    pub feature: Feature,
    pub cause: String,
}

impl std::fmt::Display for Loss {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({})", self.feature.purpose(), self.cause)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FeatureState {
    pub feature: Feature,
    /// Why it is lost; null while it works.
    pub cause: Option<String>,
}
