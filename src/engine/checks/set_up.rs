//! Runs a task's set-up in its copy, for the agent. A check directory has a run of its own.

use super::runner::{Errand, Role, Runner};
use crate::api::RpcResult;
use crate::core::CopyId;
use crate::core::gates::{End, Run};

impl Runner {
    pub async fn set_up(&self, errand: Errand<'_>, copy: &CopyId) -> RpcResult<Run> {
        let Errand { order, stop, .. } = errand;
        let Some(command) = &order.requirements.setup else { return Ok(Run::new(End::Exited(0))) };
        let Some(_room) = stop.run_until_cancelled(self.room_for_set_ups.acquire()).await else {
            return Ok(Run::new(End::Stopped));
        };
        let (id, text, path) = (copy.clone(), command.text.clone(), order.requirements.callers_path.clone());
        let is_alone = !order.has_other_writers;
        let place =
            self.copies.run(move |checkouts| checkouts.begin_set_up(&id, &text, path.as_deref(), is_alone));
        let Some(place) = place.await? else { return Ok(Run::new(End::Exited(0))) };

        let ran = self.run_at(errand, &place, command, Role::SetUpOfACopy).await;
        let (id, passed) = (copy.clone(), ran.run.has_passed().then(|| command.text.clone()));
        let was_alone = is_alone && !ran.session_was_active;
        self.copies.run_slow(move |checkouts| checkouts.end_set_up(&id, passed, was_alone)).await?;
        Ok(ran.run)
    }
}
