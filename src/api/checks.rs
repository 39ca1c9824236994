//! What came of a task's check, and the commands that its agent ran.

use std::fmt::{Display, Formatter, Result};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::is_default;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CheckVerdict {
    Passed,
    Failed,
    /// It failed, and then passed on the same files.
    Flaky,
    /// It ran on other files: the copy has changed since, or the change was applied without a run on the merged result.
    Stale,
    /// With `allowOldFailures`: it failed, but only by tests that fail without the change too.
    NoWorse,
}

/// What tells a result from the code before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    /// It failed before the task, and now passes with the tests as they were.
    FailedBefore,
    /// The tests that the task added or changed fail on the code as it was.
    NewTests,
    /// Nothing that ran tells the two apart.
    None,
}

/// How the task's tests fail on the code as it was.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewTests {
    /// How many, if the runner's report tells.
    pub failed: Option<usize>,
    /// They fail only because they cannot be imported or compiled there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cannot_load: bool,
}

/// The runner's own report, held against that of the files without the change. Each list has at most 20 names.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckTests {
    /// Absent for `go test` without `-v`, which does not count them.
    pub passed: Option<usize>,
    pub failed: usize,
    /// They passed before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub broken: Vec<String>,
    /// They fail, and are not known to have run before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub new_failures: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub still_failing: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixed: Vec<String>,
    /// They ran before, and no longer do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gone: Vec<String>,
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
    /// The time limit at which the last run was stopped, if it was.
    pub timed_out_after_ms: Option<u64>,
    /// The protected files that the task changed. The command was then not run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protected: Vec<String>,
    /// How often a failure went back to the agent.
    pub rounds: u8,
    /// The last run's first failure and the end of its output, at most 4,000 bytes. Lists leave it out.
    pub output: Option<String>,
    /// The same for the run before the agent, if that failed.
    pub output_before: Option<String>,
    /// The existing tests that the task changed or deleted, and the files that decide what the check runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edited: Vec<String>,
    /// What the run had that an apply does not bring: installs from the copy, and tracked files that the set-up rewrote.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rests_on: Vec<String>,
    /// For a pass or `no-worse`. Absent if it cannot be told.
    pub proof: Option<Proof>,
    /// Present if `proof` is `new-tests`.
    pub new_tests: Option<NewTests>,
    /// `passed` or `failed`: the task's code under the tests as they were, if it edited them.
    pub original_tests: Option<CheckVerdict>,
    /// Why `proof` is absent: the changed tests in these files cannot be run apart from their code.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inseparable: Vec<String>,
    /// Absent unless the runner's report can be read, and agrees with its own totals.
    pub tests: Option<CheckTests>,
    /// Present if the task offers an earlier round than its last. 0 is the first try.
    pub best_round: Option<u8>,
}

impl Check {
    pub fn without_output(self) -> Self {
        Self { output: None, output_before: None, ..self }
    }

    /// What it proved of other files says nothing of these.
    pub fn without_findings(self) -> Self {
        Self {
            proof: None,
            new_tests: None,
            original_tests: None,
            inseparable: Vec::new(),
            tests: None,
            ..self
        }
    }

    /// Whether its last run lets the task complete.
    pub fn is_accepted(&self) -> bool {
        self.exit_code == Some(0) || self.verdict == Some(CheckVerdict::NoWorse)
    }
}

impl Display for CheckVerdict {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        self.serialize(out)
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
