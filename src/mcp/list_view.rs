//! The results of several tasks as one, in which each piece of advice is given once.

use std::collections::BTreeMap;

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use super::advice::{DECLINED, in_words};
use super::turn_view::{NextCall, PAGE_BYTES, Reading, TurnView};
use crate::api::dialects::Dialect;
use crate::api::{TaskDiff, TurnResult, Usage};
use crate::core::review::advice::{Advice, advise};

/// For the advice and the next call.
const ROOM_BESIDE_THE_VIEWS: usize = 2200;

pub fn doing(turns: &[TurnResult]) -> String {
    match turns {
        [turn] if turn.outcome.status.is_open() => turn.outcome.doing(),
        [turn] => turn.outcome.status.to_string(),
        _ => count_of_ended(turns),
    }
}

fn count_of_ended(turns: &[TurnResult]) -> String {
    let ended = turns.iter().filter(|turn| !turn.outcome.status.is_open()).count();
    format!("{ended} of {} tasks have ended", turns.len())
}

pub fn result(
    turns: &[TurnResult],
    diffs: &[Option<TaskDiff>],
    any: bool,
    reading: &Reading,
) -> CallToolResult {
    let room = (PAGE_BYTES - ROOM_BESIDE_THE_VIEWS) / turns.len().max(1);
    let view =
        |(turn, diff): (_, &Option<_>)| TurnView::in_a_list(turn, diff.as_ref(), reading.approvals, room);
    let mut views: Vec<_> = turns.iter().zip(diffs).map(view).collect();
    TurnView::say_each_output_once(&mut views);
    let open: Vec<_> =
        turns.iter().filter(|turn| turn.outcome.status.is_open()).map(|turn| &turn.task_id).collect();
    let next_call = (!open.is_empty()).then(|| NextCall {
        tool: "dsh_wait",
        arguments: if any { json!({"task_ids": open, "any": true}) } else { json!({"task_ids": open}) },
    });

    let mut sentences = vec![count_of_ended(turns) + "."];
    sentences
        .extend(reading.warnings.iter().map(|warning| format!("Note: {}.", Dialect::Mcp.translate(warning))));
    sentences.extend(reading.was_declined.then(|| DECLINED.into()));
    sentences.extend(advice_by_standing(turns, &views));
    if views.iter().any(TurnView::has_advice) {
        sentences.push("Some tasks have advice of their own.".into());
    }
    sentences.extend(next_call.iter().map(|_| "Do not ask again for those that are still going.".into()));
    let advice = sentences.join(" ");

    let mut usage = Usage::default();
    turns.iter().for_each(|turn| usage += turn.outcome.usage);
    let cost = usage.cost.map(|cost| cost.to_string());
    let mut text = advice.clone();
    text.extend(next_call.iter().map(|call| format!(" Next, {call}")));
    text.extend(turns.iter().zip(&views).map(|(turn, view)| format!("\n\n{}", view.section(turn))));
    text.extend(cost.iter().map(|cost| format!("\n\nCost: {cost}")));
    let mut content = json!({"finished": open.is_empty(), "advice": advice, "tasks": views});
    if let Some(cost) = cost {
        content["cost"] = cost.into();
    }
    if let Some(call) = next_call {
        content["next_call"] = json!(call);
    }
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(content);
    result
}

fn advice_by_standing(turns: &[TurnResult], views: &[TurnView]) -> Vec<String> {
    let mut groups = BTreeMap::<_, (Vec<_>, bool)>::new();
    for (turn, view) in turns.iter().zip(views) {
        let Some(standing) = advise(turn) else { continue };
        let (ids, lacks_a_diff) = groups.entry(standing).or_default();
        ids.extend(turn.task_id.as_deref());
        *lacks_a_diff |= !view.has_diff();
    }
    let sentence = |(standing, (ids, lacks_a_diff)): (Advice, (Vec<&str>, bool))| {
        format!("For {}: {}", json!({"task_ids": ids}), in_words(standing, !lacks_a_diff))
    };
    groups.into_iter().map(sentence).collect()
}
