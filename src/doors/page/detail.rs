//! One task, cut to what a browser can draw.

use serde::Serialize;

use super::as_person::AsPerson;
use super::markdown::{self, Node};
use super::trust::{self, Trustable};
use crate::api::methods::GetTask;
use crate::api::{RpcResult, TaskRef, TurnResult};
use crate::home::Home;
use crate::text::first_chars;

const LONGEST_ANSWER: usize = 100_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Detail {
    #[serde(flatten)]
    task: TurnResult,
    answer: Vec<Node>,
    tokens: u64,
    has_ended: bool,
    is_cut: bool,
    can_cancel: bool,
    needs_verdict: bool,
    trustable: Option<Trustable>,
}

pub async fn task(person: &AsPerson, home: Home, task_id: &str) -> RpcResult<Detail> {
    let mut task = person.call::<GetTask>(TaskRef::id(task_id)).await?;
    task.final_text = "".into();
    let outcome = &mut task.outcome;
    let shown = first_chars(&outcome.text, LONGEST_ANSWER);
    let is_cut = shown.len() < outcome.text.len();
    let answer = markdown::parse(shown);
    outcome.text = "".into();
    outcome.reasoning.clear();
    outcome.tools.retain(|call| outcome.refusals.iter().any(|refusal| refusal.call_id == call.call_id));
    Ok(Detail {
        answer,
        has_ended: !outcome.status.is_open(),
        tokens: outcome.usage.total(),
        is_cut,
        can_cancel: outcome.status.is_open() || !outcome.background.is_empty(),
        needs_verdict: outcome.status.needs_verdict(),
        trustable: trust::trustable(home, outcome).await?,
        task,
    })
}
