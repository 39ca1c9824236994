//! Waiting for tasks through their streams, for the commands that do so.

use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::flags::EndFlags;
use super::output::progress::Progress;
use super::output::results::exit_for;
use super::prelude::*;
use crate::api::params::Warned;
use crate::client::ClientError;

/// Well under the default `maxSessions`, of which a named client may have half.
const MOST_WAITS_AT_ONCE: usize = 80;

impl App {
    pub async fn wait_tasks(&self, ids: Vec<String>, end: &EndFlags) -> Ran {
        let mut left = ids.len();
        let are_several = left > 1;
        let wait = async |given| {
            let task_id = self.task_id(given).await?;
            let standing = self.client.call::<m::GetTask>(&TaskRef::id(&task_id)).await?;
            if !standing.result.outcome.status.is_open() {
                return Ok(standing);
            }
            let label = if are_several { format!("{}  ", short_id(&task_id)) } else { String::new() };
            let wanted = Wanted { frames: Frames::Task, events: vec![TaskEventKind::Tool] };
            let params = FollowParams { task_id, after: None, wanted, patience: end.wait.patience() };
            self.watch(&params, &mut Progress { label, ..Progress::default() }).await
        };
        let mut endings = stream::iter(ids).map(wait).buffer_unordered(MOST_WAITS_AT_ONCE);
        let mut worst = Exit::Success;
        while let Some(ending) = endings.next().await {
            left -= 1;
            if left == 0 {
                self.console.stop_spinning();
            }
            worst = worst.max(match ending {
                Ok(reply) => {
                    if self.json {
                        self.console.json_line(&reply)?;
                    }
                    self.report(&reply, &Progress { echoes: self.json, ..Progress::default() }, end.answer)?;
                    exit_for(&reply.result, end.unattended)
                }
                Err(Failure(exit, why)) => {
                    self.console.warn(&why);
                    exit
                }
            });
        }
        Ok(worst)
    }

    pub fn wanted(&self, progress: &Progress) -> Wanted {
        let frames = if self.verbose { Frames::All } else { Frames::Task };
        Wanted {
            frames,
            events: [TaskEventKind::Tool]
                .into_iter()
                .chain(progress.streams.then_some(TaskEventKind::Text))
                .collect(),
        }
    }

    /// Reads a stream to its result.
    pub async fn watch(&self, params: &impl Serialize, progress: &mut Progress) -> Ran<Warned<TurnResult>> {
        self.client
            .wait_for_task(params, |line| progress.show(self, line))
            .await
            .map_err(|error| self.cut_off(error))?
    }

    /// A wait that has lost its host says how to take it up again.
    pub fn cut_off(&self, error: ClientError) -> Failure {
        let is_cut_off = matches!(
            &error,
            ClientError::Unreachable(_) | ClientError::Rpc(RpcError { code: Code::ABORTED, .. })
        );
        let Failure(exit, why) = error.into();
        let how = self.console.how_to_resume().filter(|_| is_cut_off);
        Failure(exit, how.map_or_else(|| why.clone(), |how| format!("{why}\n{how}")))
    }
}
