//! A task in protocol 2's words.

use serde::Serialize;

use crate::api::{Artifact, Ending, Outcome, PendingKind, Refusal, Status, is_default};
use crate::clock::iso;
use crate::core::{Admission, DesktopRequest, Entry, Record};

const LONGEST_ANSWER: usize = 16_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub id: String,
    #[serde(flatten)]
    request: Option<DesktopRequest>,
    status: Phase,
    admission: Admission,
    progress: String,
    /// The tool that is running now. With `questions` and `reason`, it lets an app use its own words.
    activity: Option<String>,
    answer: String,
    #[serde(skip_serializing_if = "is_default")]
    answer_truncated: bool,
    error: Option<String>,
    reason: Option<String>,
    session_id: Option<String>,
    turn: Option<u32>,
    cancel_requested: bool,
    /// The ids of the approvals that wait in DSH.
    approvals: Vec<String>,
    questions: Vec<String>,
    refusals: Vec<Refusal>,
    artifacts: Vec<Artifact>,
    #[serde(skip_serializing_if = "is_default")]
    resolved: bool,
    created_at: String,
    updated_at: String,
    /// When its turn last did anything. A recovery or a verdict moves only `updated_at`.
    ended_at: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Phase {
    Starting,
    Running,
    Approval,
    Cancelling,
    Completed,
    Cancelled,
    Failed,
    Unknown,
}

impl Snapshot {
    pub fn of(Entry { record, outcome }: Entry) -> Self {
        let waiting = |kind: PendingKind| -> Vec<String> {
            outcome.pending.iter().filter(|it| it.kind == kind).map(|it| it.id.clone()).collect()
        };
        let (approvals, questions) = (waiting(PendingKind::Approval), waiting(PendingKind::Question));
        let reason = outcome.reason.as_ref().filter(|_| record.resolution.is_none());
        let phase = match &outcome.status {
            Status::Queued | Status::Running if record.stop.is_some() => Phase::Cancelling,
            Status::Queued => Phase::Starting,
            Status::Running if approvals.is_empty() => Phase::Running,
            Status::Running => Phase::Approval,
            Status::Completed => Phase::Completed,
            Status::Aborted => Phase::Cancelled,
            status if status.needs_verdict() => Phase::Unknown,
            _ => Phase::Failed,
        };
        let answer = first_utf16_units(&outcome.text, LONGEST_ANSWER);
        Self {
            status: phase,
            admission: record.admission,
            progress: progress(phase, &outcome),
            activity: outcome.activity.clone(),
            answer: answer.into(),
            answer_truncated: answer.len() < outcome.text.len(),
            error: error(phase, &record, &outcome),
            reason: reason.map(|reason| reason.kind.to_string()),
            turn: Some(outcome.turn).filter(|turn| *turn > 0),
            cancel_requested: record.stop.is_some(),
            approvals,
            questions,
            refusals: outcome.refusals.clone(),
            artifacts: outcome.artifacts.clone(),
            resolved: record.resolution.is_some(),
            created_at: iso(record.created_at),
            updated_at: iso(record.updated_at),
            ended_at: record.ended_at.map(iso),
            session_id: record.session_id,
            request: record.desktop,
            id: record.id,
        }
    }

    pub fn is_settled(&self) -> bool {
        matches!(self.status, Phase::Completed | Phase::Cancelled | Phase::Failed)
    }
}

fn progress(phase: Phase, outcome: &Outcome) -> String {
    match (phase, &outcome.activity) {
        (Phase::Starting, _) => "Starting".into(),
        (Phase::Approval, _) => "Waiting for an approval in DSH".into(),
        (Phase::Running, _) if !outcome.pending.is_empty() => "Waiting for an answer in DSH".into(),
        (Phase::Running, Some(tool)) => format!("Running {tool}"),
        (Phase::Running, None) => "Working".into(),
        (Phase::Cancelling, _) => "Stopping".into(),
        _ => String::new(),
    }
}

fn error(phase: Phase, record: &Record, outcome: &Outcome) -> Option<String> {
    let reason = outcome.reason.as_ref().filter(|_| record.resolution.is_none());
    let kind = reason.map(|reason| &reason.kind);
    let check = "Look at the session in DSH, then resolve the task.";
    Some(match (phase, kind) {
        (Phase::Unknown, Some(Ending::SharedTurn)) => {
            format!("Someone else's input joined this turn. {check}")
        }
        (Phase::Unknown, Some(Ending::StopUnconfirmed)) => format!("DSH did not confirm the stop. {check}"),
        (Phase::Unknown, _) => format!("The turn's ending was not seen, and nothing was replayed. {check}"),
        (Phase::Cancelled, Some(Ending::NeverStarted)) => {
            "DSH stopped before the task began, and it never ran.".into()
        }
        (Phase::Failed, _) => {
            let message = reason?.detail.get("error").and_then(|error| error["message"].as_str());
            let kind = kind?;
            message.map_or_else(|| format!("The turn ended as {kind}."), Into::into)
        }
        _ => return None,
    })
}

fn first_utf16_units(text: &str, limit: usize) -> &str {
    let mut units = 0;
    let overflow = text.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > limit
    });
    overflow.map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_splits_no_character() {
        assert_eq!([2, 3, 4].map(|limit| first_utf16_units("好😀a", limit)), ["好", "好😀", "好😀a"]);
    }
}
