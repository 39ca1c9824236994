//! `dsh_wait` for several tasks, which is how a client that makes one call at a time fans out.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use super::asking::Subject;
use super::backend::{Context, Mcp};
use super::tools::WaitArgs;
use super::turn_view::{PAGE_BYTES, TurnView};
use crate::api::methods::GetTask;
use crate::api::{RpcResult, TaskRef, TurnResult, bad_params};

const MOST_TASKS: usize = 20;
/// For the advice and the next call.
const ROOM_BESIDE_THE_VIEWS: usize = 1300;

impl Mcp {
    pub(super) async fn wait_for_several(
        &self,
        args: WaitArgs,
        context: &Context,
    ) -> RpcResult<CallToolResult> {
        let WaitArgs { task_id, mut task_ids, any, timeout_ms, .. } = args;
        task_ids.extend(task_id.filter(|id| !task_ids.contains(id)));
        if task_ids.len() > MOST_TASKS {
            return Err(bad_params(format!(
                "`task_ids` takes at most {MOST_TASKS}; wait for them in groups"
            )));
        }
        let allowance = self.allowance(timeout_ms)?;
        let subjects: Vec<_> = task_ids.iter().cloned().map(Subject::Task).collect();
        let mut waits: FuturesUnordered<_> =
            subjects.iter().map(|task| self.wait_once(task, allowance.rest())).collect();
        let enough = async {
            // One that comes back unfinished has run out of time, or needs a decision.
            while waits.next().await.transpose()?.is_some_and(|turn| !any && !turn.outcome.status.is_open()) {
            }
            RpcResult::Ok(())
        };
        let all = Subject::Session(String::new());
        tokio::select! {
            waited = enough => waited?,
            never = self.report_progress(&all, &allowance, context) => never,
        }
        drop(waits);
        let mut turns = Vec::new();
        for task_id in &task_ids {
            turns.push(self.call::<GetTask>(TaskRef::id(task_id)).await?);
        }
        Ok(self.view_of_several(&turns, any).await)
    }

    async fn view_of_several(&self, turns: &[TurnResult], any: bool) -> CallToolResult {
        let (approvals, room) =
            (self.approval_mode().await, (PAGE_BYTES - ROOM_BESIDE_THE_VIEWS) / turns.len());
        let views: Vec<_> = turns.iter().map(|turn| TurnView::within(turn, approvals, room)).collect();
        let open: Vec<_> =
            turns.iter().filter(|turn| turn.outcome.status.is_open()).map(|turn| &turn.task_id).collect();
        let mut advice = format!(
            "{} of {} tasks have ended. Read each one's own status and advice.",
            turns.len() - open.len(),
            turns.len()
        );
        let mut content = json!({"finished": open.is_empty(), "tasks": views});
        let mut next = String::new();
        if !open.is_empty() {
            let arguments =
                if any { json!({"task_ids": open, "any": true}) } else { json!({"task_ids": open}) };
            advice += " Do not ask again for the rest.";
            next = format!(" Next, call dsh_wait with {arguments}");
            content["next_call"] = json!({"tool": "dsh_wait", "arguments": arguments});
        }
        content["advice"] = advice.clone().into();
        let section = |(turn, view): (&TurnResult, &TurnView)| {
            format!(
                "\n\n— {} · {}\n{}",
                turn.task_id.as_deref().unwrap_or_default(),
                turn.outcome.status,
                view.first_block(turn)
            )
        };
        let text = advice + &next + &turns.iter().zip(&views).map(section).collect::<String>();
        let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
        result.structured_content = Some(content);
        result
    }
}
