//! One run of a command: what is asked for, and what comes back.

use serde::{Deserialize, Serialize};

use super::blockage::Blockage;
use super::plan::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Setup,
    /// The check, before the agent.
    Before,
    /// The check, on the agent's work.
    After,
}

#[derive(Clone, Debug)]
pub struct Order {
    pub task_id: String,
    pub stage: Stage,
    pub plan: Plan,
    pub session_id: String,
    pub copy_id: Option<String>,
    /// Where a task without a copy works.
    pub directory: String,
    /// The snapshot of that directory from before the agent.
    pub start: Option<String>,
    /// The permission preset to run under, if the session does not have it yet.
    pub preset: Option<String>,
    /// The task's own. The run gets no more than that, even if the session has been given more since.
    pub widest_preset: Option<String>,
    pub allowed_presets: Option<Vec<String>>,
    /// It runs outside the sandbox if the person has trusted its repository.
    pub may_be_trusted: bool,
    /// Something of the task's is still running, so what is written meanwhile may not be the command's.
    pub has_other_writers: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum End {
    Exited(i32),
    TimedOut,
    /// The task has touched these protected files, so the command was not run.
    Protected(Vec<String>),
    /// The command could not be run, for this reason.
    NotStarted(String),
    /// The sandbox itself stopped it.
    Blocked(Blockage),
    /// The task was stopped meanwhile.
    Stopped,
    /// DSH crashed meanwhile, or the plugin was switched off.
    Cut,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub end: End,
    /// The end of what it printed.
    pub output: String,
    /// What the agent is shown of that.
    #[serde(skip)]
    pub excerpt: String,
    /// The snapshot that it ran on. There is none outside a git repository.
    pub files: Option<String>,
    pub edited: Vec<String>,
    /// The session's agent called a tool meanwhile, so not all that was written is the command's.
    #[serde(skip)]
    pub had_company: bool,
}

impl Run {
    pub fn new(end: End) -> Self {
        Self {
            end,
            output: String::new(),
            excerpt: String::new(),
            files: None,
            edited: Vec::new(),
            had_company: false,
        }
    }

    pub fn has_passed(&self) -> bool {
        self.end == End::Exited(0)
    }

    /// Whether it says anything about the files.
    pub fn is_evidence(&self) -> bool {
        matches!(self.end, End::Exited(_) | End::TimedOut | End::Protected(_))
    }

    /// A shell gives these codes for a program that it cannot find or execute.
    pub fn lacks_its_program(&self) -> bool {
        matches!(self.end, End::Exited(126 | 127))
    }

    pub fn exit_code(&self) -> Option<i32> {
        match self.end {
            End::Exited(code) => Some(code),
            _ => None,
        }
    }
}
