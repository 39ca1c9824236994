//! What an agent did, in the terms that a task is told about. Several tasks may be told of one action.

use std::sync::Arc;

use crate::api::{Feature, Loss, Refusal, ToolCall, ToolError, Usage};
use crate::host::PresentedFile;

#[derive(Clone, Debug)]
pub enum Action {
    Said(Arc<str>),
    Thought(Arc<str>),
    Spent {
        model: String,
        usage: Usage,
    },
    Called(ToolCall),
    CallFailed {
        call_id: String,
        error: ToolError,
    },
    /// A shell command that was no job has ended.
    Exited {
        call_id: String,
        code: i32,
    },
    Refused(Refusal),
    MovedTo(String),
    Found(Finding),
    /// It began something that can outlive the call.
    Started(Started),
    /// A message went to this subagent, or turned out to have no such recipient.
    Messaged {
        id: String,
        delivered: bool,
    },
    /// It ended its own goal or reminder.
    Ended(String),
    /// It did something that the bridge cannot follow on this host.
    Lost(Loss),
}

#[derive(Clone, Debug)]
pub struct Started {
    pub id: String,
    pub kind: Kind,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `reports` is false for one whose result goes to a tool, and not to its parent's inbox.
    Subagent {
        reports: bool,
    },
    /// A subagent from earlier, to which a message is being sent.
    Recipient {
        reports: bool,
    },
    /// A session of its own that one of the task's reminders has started.
    RemindedSession,
    /// A command that the model expected to finish. The host moves a slow one to the background.
    Command,
    /// A command that was started in the background on purpose.
    Job,
    Workflow,
    /// Not work itself: the name under which a workflow's agents are announced.
    WorkflowRun,
    Goal,
    Reminder {
        repeats: bool,
    },
}

impl Kind {
    pub fn is_recipient(self) -> bool {
        matches!(self, Self::Recipient { .. })
    }

    /// The feature that follows and stops work of this kind.
    pub fn feature(self) -> Feature {
        match self {
            Self::Subagent { .. } | Self::Recipient { .. } => Feature::Subagents,
            Self::Command | Self::Job | Self::Workflow | Self::WorkflowRun => Feature::Jobs,
            Self::Goal => Feature::Goals,
            Self::Reminder { .. } | Self::RemindedSession => Feature::Reminders,
        }
    }
}

/// Something that only a look outside the log can follow up.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Subagent {
        id: String,
    },
    /// The last of its events may have been lost, and no later one would show the gap.
    SubagentReported(String),
    Reminder {
        session_id: String,
        id: String,
    },
    Presented(Vec<PresentedFile>),
    FilesChanged {
        session_id: String,
        seq: i64,
    },
    /// In this time its tools may have changed files in `.git`, which the host's list leaves out.
    ToolsRan(std::ops::RangeInclusive<i64>),
    /// The host does not say that its sandbox denied a command in a lasting shell, or one that exited with 0. `output` is in lower case.
    FailedCommand {
        session_id: String,
        refusal: Refusal,
        output: String,
    },
}
