//! A second agent's opinion of a change. It is never evidence.

use std::fmt::{Display, Formatter, Result};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::is_default;

/// A model's opinion of a change, from a new session. It alters neither the change nor its verdict.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Opinion {
    /// The reviewer's own task.
    pub task_id: Option<String>,
    /// Absent if there is no opinion, and `problem` then says why. It is never true beside an unmet requirement.
    pub approved: Option<bool>,
    pub requirements: Vec<Requirement>,
    pub findings: Vec<Finding>,
    /// The change is no longer the one that was reviewed.
    #[serde(skip_serializing_if = "is_default")]
    pub stale: bool,
    pub problem: Option<String>,
}

/// One thing that the prompt asked for.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    pub text: String,
    pub met: bool,
    /// From the root of the repository.
    pub path: Option<String>,
    pub line: Option<u32>,
}

/// Something that is wrong, or deserves a look.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// From the root of the repository.
    pub path: String,
    pub line: u32,
    pub text: String,
}

impl Opinion {
    /// `None` unless there is one, about the change as it is now.
    pub fn approves(&self) -> Option<bool> {
        self.approved.filter(|_| !self.stale)
    }

    /// Each unmet requirement and each finding, on a line.
    pub fn remarks(&self) -> Vec<String> {
        if self.stale {
            return Vec::new();
        }
        let unmet = self.requirements.iter().filter(|requirement| !requirement.met);
        let unmet = unmet.map(|requirement| format!("not met: {}", requirement.text));
        let found = self.findings.iter().map(|Finding { path, line, text }| format!("{path}:{line}: {text}"));
        unmet.chain(found).map(|remark| crate::text::one_line(&remark, 400)).collect()
    }
}

/// As `review (a model's opinion): approved; 3 of 3 requirements met`.
impl Display for Opinion {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let Some(approved) = self.approved else {
            return write!(out, "no review: {}", self.problem.as_deref().unwrap_or_default());
        };
        write!(out, "review (a model's opinion): ")?;
        if self.stale {
            return write!(out, "stale, since the change is no longer the one that was read");
        }
        let met = self.requirements.iter().filter(|requirement| requirement.met).count();
        let word = if approved { "approved" } else { "rejected" };
        write!(out, "{word}; {met} of {} requirements met", self.requirements.len())
    }
}
