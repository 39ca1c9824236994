//! The ways in which a task can end, and the status that each gives.

use crate::api::{Code, Ending, Loss, Outcome, Reason, RpcError, Status};
use crate::core::record::{Record, Stop};
use crate::core::turns::Account;

/// An end to a task that its turns do not give.
pub enum Abort {
    /// The host never got the prompt, and this is why.
    Refused(RpcError),
    NeverStarted,
    /// It never started, because the host took too long over this.
    TooSlow(String),
    /// The host did not stop its work, for this reason.
    NotStopped(Loss),
    /// What became of the prompt can no longer be found out.
    NoEvidence(String),
    /// One of the task's options calls for `unknown`, for this reason.
    GivenUp(Ending),
    /// Its set-up failed, or its check could not be run before the agent.
    Command(Reason),
    /// It is known to have run, and a crash has left nothing of that in the log.
    Interrupted,
}

impl Abort {
    pub fn outcome(self, so_far: Outcome, record: &mut Record) -> Outcome {
        match self {
            Self::Refused(error) => {
                let reason = Reason::new(Ending::Refused).with("error", serde_json::json!(error));
                record.refusal = Some(error);
                so_far.ended(Status::Error, Some(reason))
            }
            Self::NeverStarted => {
                let reason = record.stop.map_or_else(|| Reason::new(Ending::NeverStarted), Stop::reason);
                so_far.ended(Status::Aborted, Some(reason))
            }
            Self::TooSlow(why) => {
                let never_started = || Reason::new(Ending::NeverStarted).with("message", why);
                so_far.ended(Status::Aborted, Some(record.stop.map_or_else(never_started, Stop::reason)))
            }
            Self::NotStopped(loss) => {
                let reason = Reason::new(Ending::StopUnconfirmed).with("message", loss.cause);
                so_far.ended(Status::Unknown, Some(reason))
            }
            Self::NoEvidence(why) => {
                let reason = Reason::new(Ending::NoEvidence).with("message", why);
                Outcome { partial: true, ..so_far.ended(Status::Unknown, Some(reason)) }
            }
            Self::Command(reason) => so_far.ended(Status::Error, Some(reason)),
            Self::Interrupted => so_far.ended(Status::Interrupted, Some(Reason::new(Ending::Interrupted))),
            Self::GivenUp(kind) => so_far.ended(Status::Unknown, Some(Reason::new(kind))),
        }
    }
}

/// The outcome of a task whose work is over, before any check of its output.
pub fn judge(account: &Account, record: &Record, is_in_a_turn: bool) -> Outcome {
    let outcome = account.outcome();
    let was_cut = account.was_cut() || is_in_a_turn;
    let is_lost = account.has_lost_work(record.session_id.as_deref().unwrap_or_default());
    let overspent = matches!(record.stop, Some(Stop::MaxTokens(_) | Stop::MaxCost(_) | Stop::Unpriced(_)))
        && record.stop_at(crate::core::Spent::of(&outcome.usage)).is_some();
    match (record.stop, &outcome.status) {
        (_, Status::Interrupted) => outcome,
        // The host's own account of a cancelled turn stands.
        (Some(Stop::Cancel), Status::Aborted) if outcome.turn > 0 => outcome,
        (Some(stop), status) if *status == Status::Aborted || was_cut || overspent => {
            outcome.ended(Status::Aborted, Some(stop.reason()))
        }
        (_, Status::Completed) if is_lost || (was_cut && record.crashed) => {
            outcome.ended(Status::Interrupted, Some(Reason::new(Ending::Interrupted)))
        }
        (_, Status::Completed) if was_cut => {
            outcome.ended(Status::Aborted, Some(Reason::new(Ending::Discarded)))
        }
        _ => outcome,
    }
}

pub const STALLED: &str =
    "DSH has had input for this session for a long time, and has started no turn; restart DSH";

pub fn settings_on_a_steer() -> RpcError {
    Code::BUSY.error("settings would change the running turn; steer without them, or queue the prompt")
}
