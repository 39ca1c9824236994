//! What the machine asks to have done, and the replies that it expects.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::Value;

use super::gates::{Order, Run};
use super::ids::{StepRef, TaskId};
use super::record::{Binding, Entry};
use super::turns::{Stopper, Waiting};
use crate::api::{
    Applied, Artifact, Change, ErrorKind, Feature, Loss, Mode, NewSession, Refusal, RpcError, Settings,
    TaskFrame,
};
use crate::host::calls::{ChangedFiles, Create, Guarded, Handover, Log, Part, Start};
use crate::host::{Batch, HostError, PresentedFile};

/// Effects are to be begun in the order in which they come. Each that names a reply gets exactly one.
#[derive(Debug)]
pub enum Effect {
    /// Replied to with [`Answer::Saved`].
    Save {
        entry: Entry,
        binding: Option<Binding>,
        sync: bool,
    },
    /// Writes the copy's files if they are not there, and takes the snapshot at which the task's step starts.
    /// Replied to with [`Answer::CopyPrepared`].
    PrepareCopy {
        step: StepRef,
        /// The task is a steer, and shares the step of the one that is at work.
        joins: bool,
        protect: Vec<String>,
    },
    /// Takes the snapshot at which the task's step ends. Replied to with [`Answer::CopySealed`].
    SealCopy(StepRef),
    /// Waits for a first run that goes on beside the agent. Replied to with [`Answer::FirstRunEnded`].
    AwaitFirstRun(TaskId),
    /// Runs a set-up command or a check in the host's sandbox. Replied to with [`Answer::CommandRan`].
    RunCommand(Box<Order>),
    /// Ends that command and its children, which brings its reply sooner.
    StopCommand {
        task_id: String,
    },
    /// Replied to with [`Answer::SessionCreated`].
    CreateSession {
        task_id: String,
        call: Create,
    },
    /// Replied to with [`Answer::Prompted`].
    Prompt(Box<Prompt>),
    /// Replied to with [`Answer::Withdrawn`].
    Withdraw {
        task_id: String,
        request_id: String,
    },
    /// Replied to with [`Answer::Stopped`].
    Stop {
        task_id: String,
        session_id: String,
        stopper: Stopper,
    },
    /// Rejects an approval or declines a question. Replied to with [`Answer::Declined`].
    Decline {
        task_id: String,
        item: Waiting,
    },
    /// Replied to with [`Answer::OutputChecked`].
    CheckOutput {
        /// For a review, the step that started with the files in which its places must lie.
        reviewed: Option<super::StepRef>,
        task_id: String,
        schema: Value,
        message: Arc<str>,
    },
    /// Replied to with [`Reply::Fetched`], which repeats the session and the watch.
    Fetch {
        session_id: String,
        watch: u64,
        fetch: Fetch,
    },
    /// Replied to with [`Reply::Flushed`].
    Flush {
        session_id: String,
    },
    // The log shows what came of these two.
    RestartQueue {
        session_id: String,
        message_id: String,
    },
    RemoveQueued {
        session_id: String,
        message_ids: Vec<String>,
    },
    /// Keeps a task's reminder from running with more than the task was given.
    GuardReminder {
        session_id: String,
        id: String,
    },
    Watch(String),
    Unwatch(String),
    Relay(Folded),
    Report {
        task_id: String,
        event: TaskEvent,
    },
}

#[derive(Debug)]
pub enum Reply {
    ToTask(String, Answer),
    Fetched { session_id: String, watch: u64, fetched: Fetched },
    Flushed { session_id: String, succeeded: bool },
}

#[derive(Debug)]
pub enum Answer {
    Saved(Result<(), RpcError>),
    CopyPrepared(Result<(), RpcError>),
    /// With the net change of the step.
    CopySealed(Result<Vec<Change>, RpcError>),
    FirstRunEnded(Box<Run>),
    CommandRan(Box<Run>),
    SessionCreated(Result<NewSession, RpcError>),
    /// With the settings as they were applied, if they had to be worked out again.
    Prompted(Result<Handover, CallFailure>, Option<Applied>),
    Withdrawn {
        succeeded: bool,
    },
    Stopped {
        stopper: Stopper,
        result: Result<(), RpcError>,
    },
    Declined {
        id: String,
        reply: Option<Guarded>,
    },
    /// The value, or the violations and the text that asks for a correction.
    OutputChecked(Result<Value, (Vec<String>, String)>),
}

#[derive(Clone, Debug)]
pub enum CallFailure {
    Thrown(RpcError),
    /// The call may still take effect.
    Silent(RpcError),
}

impl CallFailure {
    pub fn error(&self) -> &RpcError {
        let (Self::Thrown(error) | Self::Silent(error)) = self;
        error
    }

    pub fn is_not_found(&self) -> bool {
        self.error().is(ErrorKind::SessionNotFound)
    }
}

impl From<HostError> for CallFailure {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Thrown(_) => Self::Thrown(error.into()),
            _ => Self::Silent(error.into()),
        }
    }
}

#[derive(Debug, Default)]
pub struct Prompt {
    pub task_id: String,
    pub session_id: String,
    pub request_id: String,
    pub mode: Mode,
    pub content: Arc<Vec<Part>>,
    /// As the caller gave them, and as they were checked at the time.
    pub settings: Option<(Settings, Applied)>,
    /// Send it only if no turn began or ended, and the inbox did not change, after this `seq`.
    pub seen: Option<i64>,
    pub sends_time_zone: bool,
    pub presets: Option<Vec<String>>,
    /// The features without which the task's limits could not be kept.
    pub needs: Vec<Feature>,
}

/// A look at the host or the disk that changes nothing.
#[derive(Debug)]
pub enum Fetch {
    Log {
        session_id: String,
        from: Start,
        with_live_work: bool,
    },
    Artifacts {
        task_id: String,
        cwd: Option<String>,
        files: Vec<PresentedFile>,
    },
    Changes {
        task_id: String,
        session_id: String,
        seq: i64,
    },
    /// Which of the files that git obeys, in the repository that holds `directory`, changed in this time.
    GitControlFiles {
        task_id: String,
        directory: String,
        period: RangeInclusive<i64>,
    },
    /// Whether `output` is what that session's sandbox makes a denied command print.
    Denial {
        task_id: String,
        session_id: String,
        refusal: Refusal,
        output: String,
    },
}

#[derive(Debug)]
pub enum Fetched {
    Log(Result<Log, CallFailure>),
    Artifacts(String, Vec<Artifact>),
    Changes(String, ChangedFiles),
    Denial(String, Option<Refusal>),
    /// The host could not answer. The task goes on, and its result says what is missing.
    Lost(String, Loss),
}

/// Notices of a session that the fold has taken in, for followers.
#[derive(Debug)]
pub struct Folded {
    pub batch: Arc<Batch>,
    /// The tasks whose answer was being given at some point among them.
    pub answering: Vec<String>,
}

#[derive(Debug)]
pub enum TaskEvent {
    SessionCreated(NewSession),
    /// The prompt is about to be sent into a session that stands like this.
    Sending(SessionPosition),
    /// The first comes once the task has its session, and is either with the host or knowingly held.
    Changed(TaskFrame),
    /// The correction with this request id has been sent, or else dropped from the record.
    Corrected(String),
    /// A crash can no longer change this.
    Ended(Entry),
    /// The ledger has the ending and nothing is left running, so the machine has forgotten the task.
    Gone(Entry),
}

#[derive(Clone, Debug)]
pub struct SessionPosition {
    pub session_id: String,
    pub from: i64,
    pub cursor: i64,
    pub turn: u32,
    pub running: bool,
}
