//! From a request to a recorded task: every check that can be made before the host hears of it.

use std::sync::Arc;

use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::driver::Driver;
use super::follower::Tap;
use super::handover::{Destination, Launch, SlotHolder};
use super::lines::Line;
use super::task::{Found, Task};
use super::{Engine, content};
use crate::api::{Applied, Code, Location, Mode, Place, RpcError, RpcResult, Work, bad_params};
use crate::clock::now_ms;
use crate::host::HostError;
use crate::host::calls::{self, Loaded, Part};
use crate::ledger::{DesktopRequest, Durability, Lookup, Purpose, Record};
use crate::text::hex;

const LONGEST_LABEL: usize = 200;
pub const MOST_UNSENT_BYTES: usize = 256 << 20;
/// Room for detached tasks, on top of one task for each call that may wait.
const SPARE_TASKS: usize = 1000;

#[derive(Default)]
pub struct Request {
    pub work: Work,
    pub place: Place,
    pub key: Option<String>,
    /// `None` takes no slot. `Some(true)` waits in line for it, and `Some(false)` needs it now.
    pub queue: Option<bool>,
    pub tap: Option<Tap>,
    /// Cancelled when the caller no longer wants a task that has not been sent yet.
    pub abandoned: CancellationToken,
    /// A protocol 2 task brings its own id.
    pub desktop: Option<(String, DesktopRequest)>,
}

pub enum Admitted {
    /// The session's slot stays taken for as long as the caller keeps the holder.
    New(Arc<Task>, SlotHolder),
    Replay(Found),
}

impl Request {
    /// Fields that are absent or at their default are left out, so that a release that adds one
    /// still recognises the requests of the last.
    fn digest(&self) -> String {
        let mut request = json!([self.work, self.place]);
        request.sort_all_objects();
        hex(&Sha256::digest(request.to_string()))
    }

    fn binding_name(&self) -> Option<String> {
        match (&self.place.project, &self.desktop) {
            (Some(project), _) => Some(format!("project:{project}")),
            (_, Some((_, chat))) if chat.purpose == Purpose::Chat => {
                let cwd = if cfg!(windows) { chat.cwd.to_lowercase() } else { chat.cwd.clone() };
                Some(format!("chat:{}", json!([chat.client_id, chat.character_id, cwd])))
            }
            _ => None,
        }
    }

    fn check_shape(&self) -> RpcResult<()> {
        for (name, label) in [("idempotencyKey", &self.key), ("project", &self.place.project)] {
            if label.as_ref().is_some_and(|label| label.chars().count() > LONGEST_LABEL) {
                let message = format!("`{name}` takes at most {LONGEST_LABEL} characters");
                return Err(bad_params(message).over_limit(LONGEST_LABEL));
            }
        }
        match &self.place {
            Place { session_id: Some(_), project: Some(_), .. } => {
                Err(bad_params("`project` and `sessionId` exclude each other; pass one"))
            }
            Place { session_id: Some(_), location, .. } if *location != Location::default() => {
                Err(bad_params(
                    "`workspaceId`, `cwd` and `agentPreset` describe a new session; leave them out with `sessionId`",
                ))
            }
            _ => Ok(()),
        }
    }
}

impl Engine {
    /// Runs to its end even if the caller leaves, so that no task is recorded and then forgotten.
    pub async fn admit(self: &Arc<Self>, request: Arc<Request>) -> RpcResult<Admitted> {
        let engine = self.clone();
        let admission = Box::pin(async move { engine.admit_once(&request).await });
        let admitted = self.workers.spawn(self.shutdown.clone().run_until_cancelled_owned(admission)).await;
        let failed = |_| Code::INTERNAL.error("the bridge failed while recording the task; see its log");
        admitted.map_err(failed)?.ok_or_else(RpcError::unloading)?
    }

    async fn admit_once(self: &Arc<Self>, request: &Request) -> RpcResult<Admitted> {
        self.recovered.cancelled().await;
        let _key_lock = match &request.key {
            Some(key) => Some(self.lines.lock(Line::Key(key.clone())).await),
            None => None,
        };
        let digest = request.digest();
        loop {
            if let Some(earlier) = self.earlier_task(request.key.as_deref(), &digest).await? {
                request.tap.clone().into_iter().for_each(|tap| earlier.attach(tap));
                return Ok(Admitted::Replay(earlier));
            }
            let (record, launch) = self.prepare(request, &digest).await?;
            let task = self.new_task(record, request.abandoned.clone());
            request.tap.clone().into_iter().for_each(|tap| task.attach(tap));
            // Live before it is in the ledger, or a reader there would take it for an orphan.
            self.live.lock().insert(task.id.clone(), task.clone());
            let inserted = self.ledger.insert(task.entry()).await;
            if matches!(inserted, Ok(true)) {
                let slot = launch.slot.clone();
                Driver::launch(self, &task, launch);
                return Ok(Admitted::New(task, slot));
            }
            self.live.lock().remove(&task.id);
            // Otherwise another host has just taken the key, and its task is the one to replay.
            if !inserted? && request.key.is_none() {
                return Err(Code::BUSY.error("another host has just recorded a task with this id"));
            }
        }
    }

    async fn earlier_task(self: &Arc<Self>, key: Option<&str>, digest: &str) -> RpcResult<Option<Found>> {
        let Some(key) = key else { return Ok(None) };
        let Some(found) = self.find(Lookup::Key(key.into())).await? else { return Ok(None) };
        let entry = found.entry();
        if entry.never_ran() {
            // Its ending frees the key. If the ledger could not take that at the time, it must now.
            if let Found::Live(task) = found {
                self.ledger.update(entry, Durability::Relaxed).await?;
                self.live.lock().remove(&task.id);
            }
            return Ok(None);
        }
        if entry.record.digest != digest {
            return Err(bad_params(
                "this `idempotencyKey` was used for a different request; choose a new key",
            )
            .of_kind("task/key-reused")
            .about_task(&entry.record.id, entry.record.session_id.as_deref()));
        }
        Ok(Some(found))
    }

    async fn prepare(self: &Arc<Self>, request: &Request, digest: &str) -> RpcResult<(Record, Launch)> {
        let Request { work, queue, desktop, .. } = request;
        request.check_shape()?;
        let id = desktop.as_ref().map_or_else(|| format!("rpc-{}", Uuid::new_v4()), |(id, _)| id.clone());
        let content = content::of(request).await?;
        let memory = self.reserve_memory(&content)?;
        let (destination, loaded) = self.destination(request).await?;
        let session_id = destination.session_id().map(str::to_owned);
        if session_id.is_some() {
            // This prompt would set off any that a dead host has left queued there.
            self.recover_orphans(session_id.clone()).await?;
        }
        let applied = self.check_settings(&work.settings, session_id.as_deref()).await?;
        let existing = session_id.as_deref().zip(loaded);
        self.check_session(work, &applied, existing).await.map_err(|error| match &session_id {
            Some(id) => error.with(|data| data.session_id = Some(id.clone())),
            None => error,
        })?;
        let slot = SlotHolder::new(queue.is_some());
        if let (Some(session_id), Some(may_queue)) = (&session_id, queue)
            && let Some(holder) = slot.take(&self.lines, session_id, &id).filter(|_| !may_queue)
        {
            let message =
                "another ask holds this session; wait for it, pass `queue: true`, or use another session";
            return Err(Code::BUSY.error(message).about_task(&holder, Some(session_id)));
        }
        self.check_room()?;
        let now = now_ms();
        let record = Record {
            id,
            key: request.key.clone(),
            digest: digest.into(),
            owner: self.owner.clone(),
            created_at: now,
            updated_at: now,
            session_id,
            mode: work.mode,
            applied,
            policy: work.policy.clone(),
            desktop: desktop.as_ref().map(|(_, params)| params.clone()),
            ..Record::default()
        };
        Ok((record, Launch { destination, content, settings: work.settings.clone(), slot, memory }))
    }

    async fn destination(&self, request: &Request) -> RpcResult<(Destination, Option<Loaded>)> {
        if let Some(session_id) = &request.place.session_id {
            let loaded = self.host.call(&calls::Load(session_id)).await?;
            return Ok((Destination::Existing(session_id.clone()), Some(loaded)));
        }
        let mut location = self.check_location(&request.place.location).await?;
        let Some(name) = request.binding_name() else {
            return Ok((
                Destination::New { location: self.with_defaults(location).await?, binding: None },
                None,
            ));
        };
        let lock = self.lines.lock(Line::Binding(name.clone())).await;
        if let Some(bound) = self.ledger.binding(name.clone()).await? {
            if request.place.project.is_some() {
                location = same_location(&location, bound.location)?;
            }
            match self.host.call(&calls::Load(&bound.session_id)).await {
                Ok(loaded) if !loaded.archived => {
                    return Ok((Destination::Existing(bound.session_id), Some(loaded)));
                }
                Err(error) if !error.is(HostError::NOT_FOUND) => return Err(error.into()),
                _ => location = self.check_location(&location).await?,
            }
        }
        Ok((
            Destination::New { location: self.with_defaults(location).await?, binding: Some((name, lock)) },
            None,
        ))
    }

    async fn check_session(
        &self,
        work: &Work,
        applied: &Applied,
        existing: Option<(&str, Loaded)>,
    ) -> RpcResult<()> {
        if work.mode == Mode::Steer
            && *applied != Applied::default()
            && existing.as_ref().is_some_and(|(_, loaded)| loaded.running)
        {
            return Err(settings_on_a_steer());
        }
        if applied.permission_preset.is_some() || self.config.allowed_permission_presets.is_none() {
            return Ok(());
        }
        let preset = match existing {
            Some((session_id, _)) => self.host.call(&calls::CurrentPreset(session_id)).await?,
            None => self.host.call(&calls::Permissions).await?.default_preset,
        };
        self.check_preset_is_allowed(preset.as_deref())
    }

    fn reserve_memory(&self, content: &[Part]) -> RpcResult<OwnedSemaphorePermit> {
        let bytes = content.iter().map(Part::bytes).sum::<usize>().try_into().unwrap_or(u32::MAX);
        self.unsent_bytes.clone().try_acquire_many_owned(bytes).map_err(|_| {
            let message = "too many prompts and attachments are waiting to be sent; retry later";
            Code::BUSY.error(message).over_limit(MOST_UNSENT_BYTES)
        })
    }

    fn check_room(&self) -> RpcResult<()> {
        let limit = self.config.max_sessions;
        let most_unsettled = limit.saturating_add(SPARE_TASKS);
        if self.live.lock().len() >= most_unsettled {
            let message =
                format!("{most_unsettled} tasks are unsettled; retry later, or raise `maxSessions`");
            return Err(Code::BUSY.error(message).over_limit(most_unsettled));
        }
        if self.live.lock().len() >= limit
            && self.live_tasks().iter().filter(|task| task.is_held()).count() >= limit
        {
            let message =
                format!("{limit} tasks are already held in the bridge; retry later, or raise `maxSessions`");
            return Err(Code::BUSY.error(message).over_limit(limit));
        }
        Ok(())
    }
}

pub fn settings_on_a_steer() -> RpcError {
    Code::BUSY.error("settings would change the running turn; steer without them, or queue the prompt")
}

/// Where a project's next session goes, provided that the caller did not name somewhere else.
fn same_location(given: &Location, bound: Location) -> RpcResult<Location> {
    for (name, given, bound) in [
        ("workspaceId", &given.workspace_id, &bound.workspace_id),
        ("cwd", &given.cwd, &bound.cwd),
        ("agentPreset", &given.agent_preset, &bound.agent_preset),
    ] {
        if given.is_some() && given != bound {
            let bound = bound.as_deref().unwrap_or("none");
            let message =
                format!("this project's `{name}` is {bound}; leave it out, or use another `project`");
            return Err(bad_params(message).of_kind("project/location-differs"));
        }
    }
    Ok(Location { cwd: bound.cwd.filter(|_| bound.workspace_id.is_none()), ..bound })
}
