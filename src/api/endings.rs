//! Why a task did not complete, as a sentence.

use serde_json::Value;

use super::{Ending, Outcome, Reason, Status};
use crate::clock::spoken;

impl Outcome {
    /// `None` if it completed or has not ended.
    pub fn explanation(&self) -> Option<String> {
        if self.status.is_success() || self.status.is_open() {
            return None;
        }
        let unknown = Reason::new(Ending::Other(String::new()));
        let Reason { kind, detail } = self.reason.as_ref().unwrap_or(&unknown);
        let field = |name| detail.get(name).unwrap_or(&Value::Null);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Some(match (kind, &self.status) {
            (_, Status::Interrupted) => {
                "DSH stopped in the middle of the task. Files may have changed.".into()
            }
            (_, Status::Unknown) => {
                let why = field("message").as_str().map_or_else(|| kind.to_string(), Into::into);
                format!("What became of the task is not known ({why}). Files may have changed.")
            }
            (Ending::Error, _) => model_failure(field("error")),
            (Ending::Refused, _) => {
                format!("DSH would not take the task: {}.", text(&field("error")["message"]))
            }
            (Ending::Budget, _) if field("maxTokensPerDay").is_u64() => format!(
                "The task was stopped, because its client has used its {} tokens for the day.",
                field("maxTokensPerDay")
            ),
            (Ending::Budget, _) if field("unpricedTokens").is_u64() => {
                "The task was stopped, because it has a limit on its cost and used a model that has no price."
                    .into()
            }
            (Ending::Budget, _) if field("maxCostPerDay").is_number() => {
                format!(
                    "The task was stopped, because its client has used its ${} for the day.",
                    field("maxCostPerDay")
                )
            }
            (Ending::Budget, _) if field("maxCost").is_number() => {
                format!("The task was stopped at its limit of ${}.", field("maxCost"))
            }
            (Ending::Budget, _) => match field("maxDurationMs").as_u64() {
                Some(ms) => format!("The task was stopped at its time limit of {}.", spoken(ms)),
                None => format!("The task was stopped at its limit of {} tokens.", field("maxTokens")),
            },
            (Ending::InvalidOutput, _) => {
                let violations: Vec<_> =
                    field("violations").as_array().into_iter().flatten().map(text).collect();
                format!("The answer does not satisfy the schema: {}.", violations.join("; "))
            }
            (Ending::SetupFailed | Ending::CheckFailed | Ending::CheckBlocked | Ending::Incomplete, _) => {
                text(field("message"))
            }
            (Ending::NeverStarted, _) => "The task never started, so it is safe to ask again.".into(),
            (Ending::Discarded, _) => {
                "Someone removed the task's prompt, or stopped its work, in DSH.".into()
            }
            (Ending::Aborted | Ending::Cancelled, _) => {
                "The task was cancelled. Changes that it had made stay.".into()
            }
            (Ending::MaxTokens, _) => {
                "The answer was cut at the model's output limit. Ask it to go on, in the same session.".into()
            }
            (Ending::Blocked, _) => {
                "The session takes no prompts, probably because it is archived. Use a new one.".into()
            }
            (other, _) => format!("DSH ended the task as \"{other}\"."),
        })
    }
}

impl Outcome {
    /// Whether the model's provider has refused in a way that it would refuse any other task.
    pub fn shows_the_account_is_unusable(&self) -> bool {
        let error = self.reason.as_ref().filter(|reason| reason.kind == Ending::Error);
        let error = error.and_then(|reason| reason.detail.get("error"));
        error.is_some_and(|error| matches!(cause_of(error), Cause::Key | Cause::Balance))
    }
}

enum Cause {
    Key,
    Balance,
    Passing,
    Other,
}

fn cause_of(error: &Value) -> Cause {
    match (error["code"].as_str().unwrap_or_default(), error["status"].as_u64()) {
        ("AUTH" | "MISSING_CREDENTIAL", _) | (_, Some(401 | 403)) => Cause::Key,
        ("QUOTA" | "ACCOUNT_QUOTA", _) | (_, Some(402)) => Cause::Balance,
        ("RATE_LIMIT" | "SERVER" | "TIMEOUT" | "TRANSPORT", _) | (_, Some(429 | 500..)) => Cause::Passing,
        _ => Cause::Other,
    }
}

fn model_failure(error: &Value) -> String {
    let code = error["code"].as_str().unwrap_or("no code");
    let message = error["message"].as_str().unwrap_or_default();
    let remedy = match cause_of(error) {
        Cause::Key => "Check the API key in DSH's settings.",
        Cause::Balance => "Check the account's balance.",
        Cause::Passing => "Try again later.",
        Cause::Other => "The session in DSH has the details.",
    };
    format!("The request to the model failed ({code}): {}. {remedy}", message.trim_end_matches('.'))
}
