//! What a run on a change shows beyond its exit code. It is stored with the run.

use serde::{Deserialize, Serialize};

use crate::api::{CheckTests, CheckVerdict, NewTests, Proof, is_default};
use crate::core::reports::Doubt;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Findings {
    #[serde(skip_serializing_if = "is_default")]
    pub tests: Option<CheckTests>,
    /// How many tests fail or are gone.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Option<usize>,
    /// It failed, and certainly by nothing but tests that fail on the base too.
    #[serde(skip_serializing_if = "is_default")]
    pub is_no_worse: bool,
    /// Why that is not certain, though no test is seen to be harmed.
    #[serde(skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
    #[serde(skip_serializing_if = "is_default")]
    pub proof: Option<Proof>,
    #[serde(skip_serializing_if = "is_default")]
    pub new_tests: Option<NewTests>,
    #[serde(skip_serializing_if = "is_default")]
    pub original_tests: Option<CheckVerdict>,
    #[serde(skip_serializing_if = "is_default")]
    pub inseparable: Vec<String>,
}
