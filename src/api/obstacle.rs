//! What can stand between a change and the user's files.

use serde::{Deserialize, Serialize};

/// One for each refusal of a call on a change. An error's kind covers several, which need different words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    Discarded,
    AgentAtWork,
    Leftover,
    Changed,
    CheckFailed,
    CheckFailedAsBefore,
    CheckNotRun,
    Protected,
    Moved,
    Inseparable,
    Unresolved,
    Conflict,
    FailsWhenMerged,
    FailsWithoutTheChange,
    OldFailures,
    WorseWhenMerged,
    Outrun,
    NotApplied,
    AppliedWith,
    AppliedElsewhere,
    EditedSince,
    NotLatest,
    LaterWork,
}
