//! What came of a task's check, and the commands that its agent ran.

use std::fmt::{Display, Formatter, Result};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::is_default;

/// A line names this many edited tests, and counts the rest.
const MOST_EDITED_IN_A_LINE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckVerdict {
    Passed,
    Failed,
    /// It failed, and then passed on the same files.
    Flaky,
    /// It ran on other files: the copy has changed since, or the change was applied without a run on the merged result.
    Stale,
}

/// The check that the bridge itself ran on a task's result.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// Absent until a run on the agent's work has finished.
    pub verdict: Option<CheckVerdict>,
    /// `passed` or `failed`: the run before the agent began.
    pub before: Option<CheckVerdict>,
    /// Absent for a task that has only `protect`.
    pub command: Option<String>,
    /// Of the last run. Absent if that was stopped.
    pub exit_code: Option<i32>,
    /// How often a failure went back to the agent.
    pub rounds: u8,
    /// The end of the last run's output, at most 4,000 bytes. Lists leave it out.
    pub output: Option<String>,
    /// The same for the run before the agent, if that failed.
    pub output_before: Option<String>,
    /// The existing tests that the task changed or deleted, and the files that decide what the check runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edited: Vec<String>,
    /// What the run had that an apply does not bring: installs from the copy, and tracked files that the set-up rewrote.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rests_on: Vec<String>,
}

impl Check {
    pub fn without_output(self) -> Self {
        Self { output: None, output_before: None, ..self }
    }

    /// As `passed`, or `passed*` beside edited tests, for a column.
    pub fn in_a_word(&self) -> String {
        let verdict = self.verdict.map_or("not run".into(), |verdict| verdict.to_string());
        if self.edited.is_empty() { verdict } else { verdict + "*" }
    }

    pub fn edited_in_words(&self) -> String {
        first_few(&self.edited)
    }
}

fn first_few(paths: &[String]) -> String {
    let shown = paths.len().min(MOST_EDITED_IN_A_LINE);
    match (paths[..shown].join(", "), paths.len() - shown) {
        (names, 0) => names,
        (names, more) => format!("{names} and {more} more"),
    }
}

impl Display for CheckVerdict {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        self.serialize(out)
    }
}

/// As `check passed (failed before; 1 repair)`.
impl Display for Check {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let remark = match self.verdict {
            Some(CheckVerdict::Flaky) => Some("failed, then passed on the same files".to_owned()),
            Some(CheckVerdict::Stale) => Some("it ran on other files than these".to_owned()),
            _ => None,
        };
        let repairs = match self.rounds {
            0 => None,
            1 => Some("1 repair".to_owned()),
            rounds => Some(format!("{rounds} repairs")),
        };
        let before = self.before.map(|before| format!("{before} before"));
        let details: Vec<_> = [remark, before, repairs].into_iter().flatten().collect();
        match self.verdict {
            Some(verdict) => write!(out, "check {verdict}")?,
            None => write!(out, "check not run on the result")?,
        }
        if !details.is_empty() {
            write!(out, " ({})", details.join("; "))?;
        }
        if !self.edited.is_empty() {
            write!(out, ", but the task edited what it tests with: {}", self.edited_in_words())?;
        }
        if !self.rests_on.is_empty() {
            write!(out, "; it ran with what an apply does not bring: {}", first_few(&self.rests_on))?;
        }
        Ok(())
    }
}

/// What came of trying, in the sandbox, what a check will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum CheckTrial {
    /// A command wrote a file, and started a child with pipes.
    Works,
    CannotWrite {
        cause: String,
    },
    NoPipes {
        cause: String,
    },
    /// It wrote a file. Trying pipes takes `node`, which was not found.
    PipesNotTried,
}

/// A shell command that the agent ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShellCommand {
    /// Its first 500 characters.
    pub command: String,
    /// Null if it was refused or stopped, or is still running.
    pub exit_code: Option<i32>,
}

#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckParams {
    pub task_id: String,
    /// Run this in place of the task's own check. It becomes the task's check.
    pub command: Option<String>,
}
