//! One run of a command: what is asked for, and what comes back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::blockage::Blockage;
use super::findings::Findings;
use super::requirements::Requirements;
use crate::api::is_default;
use crate::core::ids::{CopyId, Snapshot, StepRef, TaskId};
use crate::core::reports::Report;

const MOST_PROTECTED: usize = 200;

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
    pub task_id: TaskId,
    pub stage: Stage,
    pub requirements: Requirements,
    pub session_id: String,
    pub copy_id: Option<CopyId>,
    /// Where a task without a copy works.
    pub directory: String,
    /// The snapshot of that directory from before the agent.
    pub start: Option<Snapshot>,
    /// The permission preset to run under, if the session does not have it yet.
    pub preset: Option<String>,
    /// The task's own. The run gets no more than that, even if the session has been given more since.
    pub widest_preset: Option<String>,
    pub allowed_presets: Option<Vec<String>>,
    /// It runs outside the sandbox if the person has trusted its repository.
    pub may_be_trusted: bool,
    /// Something of the task's is still running, so what is written meanwhile may not be the command's.
    pub has_other_writers: bool,
    /// The run before it failed on the same work. This one has the repository to itself.
    pub is_a_repeat: bool,
    /// The run before the agent.
    pub first_run: Option<Run>,
    /// The copy goes from the first of these snapshots back to the second, its best round, before the run.
    pub way_back: Option<(Snapshot, Snapshot)>,
}

impl Order {
    pub fn step(&self) -> Option<StepRef> {
        self.copy_id.clone().map(|copy| StepRef { copy, task: self.task_id.clone() })
    }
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
    /// A first run that goes on while the agent works.
    StillRunning,
    /// Such a run, whose end nobody has heard.
    Abandoned,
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
    pub files: Option<Snapshot>,
    pub edited: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rests_on: Vec<String>,
    /// It has failed twice already, so it is not run again to see whether it is flaky.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_confirmed: bool,
    /// What the copy holds that the run did not have, in words for the agent.
    #[serde(skip)]
    pub left_behind: Vec<String>,
    /// It can name a great many tests, so only the evidence stores it.
    #[serde(skip)]
    pub report: Option<Arc<Report>>,
    /// All that a failed run printed, until its failures have been picked out.
    #[serde(skip)]
    pub whole_output: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: Findings,
}

impl Run {
    pub fn new(end: End) -> Self {
        Self {
            end,
            output: String::new(),
            excerpt: String::new(),
            files: None,
            edited: Vec::new(),
            rests_on: Vec::new(),
            is_confirmed: false,
            left_behind: Vec::new(),
            report: None,
            whole_output: None,
            findings: Findings::default(),
        }
    }

    /// In place of a run, for a task that has touched these protected files.
    pub fn of_protected(mut paths: Vec<String>) -> Self {
        paths.truncate(MOST_PROTECTED);
        let output = super::output::tail(&format!("protected files changed:\n{}", paths.join("\n"))).into();
        Self { output, ..Self::new(End::Protected(paths)) }
    }

    /// Whether, as a first run, it shows that no work of the agent's could be checked.
    pub fn rules_the_check_out(&self) -> bool {
        match self.end {
            End::StillRunning | End::Abandoned => false,
            _ => !self.is_evidence() || self.lacks_its_program(),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.is_evidence() && !self.has_passed()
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
