//! From "recorded" to "accepted by the host". The prompt is sent until it is taken, and never after.

use std::sync::{Arc, OnceLock};

use tokio::sync::OwnedSemaphorePermit;

use super::admission::settings_on_a_steer;
use super::driver::{Cut, Driver, refused, sleep_until};
use super::follower::Tapped;
use super::lines::{Line, Lines, Ticket};
use super::tracker::Tracker;
use crate::api::{Applied, Code, Location, Mode, Settings};
use crate::host::HostError;
use crate::host::calls::{Handover, HandoverDeadline, Log, Part, Prompt, Start, WhenIdle};
use crate::ledger::{Admission, Binding};
use crate::turns::Target;

/// What a task needs until the host has it. None of this is ever stored.
pub struct Launch {
    pub destination: Destination,
    pub content: Vec<Part>,
    pub settings: Settings,
    pub slot: SlotHolder,
    pub memory: OwnedSemaphorePermit,
}

pub enum Destination {
    Existing(String),
    /// `binding` is the name to give the session, locked until it has it.
    New {
        location: Location,
        binding: Option<(String, Ticket)>,
    },
}

impl Destination {
    pub fn session_id(&self) -> Option<&str> {
        match self {
            Self::Existing(session_id) => Some(session_id),
            Self::New { .. } => None,
        }
    }
}

/// A session's slot, shared by the driver and the call. It is freed when both have let go.
#[derive(Clone)]
pub struct SlotHolder(Option<Arc<OnceLock<Ticket>>>);

impl SlotHolder {
    pub fn new(wanted: bool) -> Self {
        Self(wanted.then(Arc::default))
    }

    /// Joins the line for the slot. Returns the task that holds it now, if any.
    pub fn take(&self, lines: &Arc<Lines>, session_id: &str, task_id: &str) -> Option<String> {
        self.0.as_ref()?.get_or_init(|| lines.join(Line::Slot(session_id.into()), task_id)).ahead.clone()
    }

    fn ticket(&self) -> Option<&Ticket> {
        self.0.as_ref()?.get()
    }
}

impl Driver {
    pub async fn hand_over(&self, launch: Launch) -> Result<Tracker, Cut> {
        let Launch { destination, content, settings, slot, memory: _memory } = launch;
        let session_id = match destination {
            Destination::Existing(session_id) => session_id,
            Destination::New { location, binding } => self.create_session(location, binding, &slot).await?,
        };
        self.wait_in_line(slot.ticket()).await?;
        let has_settings = settings != Settings::default();
        let place =
            has_settings.then(|| self.engine.lines.join(Line::Settings(session_id.clone()), &self.task.id));
        self.wait_in_line(place.as_ref()).await?;
        loop {
            let (mode, until) = self.task.record(|record| (record.mode, record.policy.until));
            let target = |_: &Log| Target::Request(self.task.id.clone());
            let opening = Tracker::open(&self.engine.host, &session_id, Start::LastQuietPoint, until, target);
            let (mut tracker, log) = opening.await.map_err(refused)?;
            if has_settings && log.running {
                if mode == Mode::Steer {
                    return Err(refused(settings_on_a_steer()));
                }
                drop(tracker);
                // A long turn outlasts the call, which is no failure: the loop looks again.
                let _ = self.held(self.engine.host.call(&WhenIdle(&session_id))).await?;
            } else if self.submit(&mut tracker, &log, &content, &settings).await? {
                let log = Arc::new(log);
                self.task.broadcast(|| Tapped::Snapshot(log.clone()));
                return Ok(tracker);
            } else {
                // Someone's prompt is parked there, or has just come. Any change may be its going.
                let _ = self.held(tracker.recv()).await?;
            }
        }
    }

    async fn create_session(
        &self,
        location: Location,
        binding: Option<(String, Ticket)>,
        slot: &SlotHolder,
    ) -> Result<String, Cut> {
        if let Some(cut) = self.unwanted() {
            return Err(cut);
        }
        let session = self.engine.host.call(&location).await.map_err(refused)?;
        let session_id = session.session_id.clone();
        slot.take(&self.engine.lines, &session_id, &self.task.id);
        self.task.amend(|record| {
            record.session_id = Some(session_id.clone());
            record.new_session = Some(session.clone());
        });
        let bound = binding.as_ref().map(|(name, _lock)| Binding {
            name: name.clone(),
            session_id: session_id.clone(),
            location: Location {
                cwd: session.cwd.clone(),
                agent_preset: session.agent_preset.clone(),
                ..location
            },
        });
        self.engine.ledger.bind(self.stamped(), bound).await.map_err(refused)?;
        self.task.broadcast(|| Tapped::Session(session.clone()));
        Ok(session_id)
    }

    /// Returns false if the session was too busy for the settings, and nothing was sent.
    async fn submit(
        &self,
        tracker: &mut Tracker,
        log: &Log,
        content: &[Part],
        settings: &Settings,
    ) -> Result<bool, Cut> {
        let mut applied = self.task.record(|record| record.applied.clone());
        if settings.model.is_none() && settings.reasoning_effort.is_some() {
            // The session's model may have changed while the task was held.
            applied.selected =
                self.engine.select_model(settings, Some(&tracker.session_id)).await.map_err(refused)?;
        }
        if !self.task.begin_submitting() {
            return Err(self.unwanted().unwrap_or(Cut::NeverStarted));
        }
        self.task.amend(|record| {
            (record.from_seq, record.cursor, record.applied) =
                (log.from, Some(log.cursor()), applied.clone());
        });
        self.save().await.map_err(refused)?;
        let settings = Some(&applied).filter(|applied| **applied != Applied::default());
        let mode = self.task.record(|record| record.mode);
        let sent =
            self.engine.host.call(&Prompt { mode, settings, ..self.prompt(tracker, &self.task.id, content) });
        match sent.await {
            Ok(Handover::Accepted) => {}
            Ok(Handover::Busy) => {
                self.task.amend(|record| record.admission = Admission::Pending);
                return Ok(false);
            }
            Ok(Handover::Forbidden(preset)) => {
                let refusal = self.engine.check_preset_is_allowed(preset.as_deref()).err();
                return Err(refused(
                    refusal.unwrap_or_else(|| Code::FORBIDDEN.error("the preset is not allowed")),
                ));
            }
            Err(error) => {
                // A call can fail after it has queued the prompt. Only the log can say.
                tracker.resync().await?;
                if tracker.fold.lock().prompts_seen() == 0 {
                    return Err(if matches!(error, HostError::Thrown(_)) {
                        refused(error)
                    } else {
                        error.into()
                    });
                }
            }
        }
        self.task.amend(|record| record.admission = Admission::Accepted);
        Ok(true)
    }

    /// A queued prompt without settings.
    pub fn prompt<'a>(
        &'a self,
        tracker: &'a Tracker,
        request_id: &'a str,
        content: &'a [Part],
    ) -> Prompt<'a> {
        Prompt {
            session_id: &tracker.session_id,
            request_id,
            mode: Mode::Queue,
            content,
            settings: None,
            not_after: HandoverDeadline::default(),
            allowed_presets: self.engine.config.allowed_permission_presets.as_deref(),
            client_time_zone: self
                .engine
                .time_zone
                .as_deref()
                .filter(|_| self.task.record(|r| r.desktop.is_some())),
        }
    }

    async fn wait_in_line(&self, ticket: Option<&Ticket>) -> Result<(), Cut> {
        match ticket.filter(|ticket| !ticket.is_first()) {
            Some(ticket) => self.held(ticket.first()).await,
            None => Ok(()),
        }
    }

    /// Waits in the bridge, where a task can still be given up without a trace.
    async fn held<T>(&self, wait: impl Future<Output = T>) -> Result<T, Cut> {
        self.publish();
        let (deadline, budget) = self.time_budget().unzip();
        tokio::select! {
            value = wait => return Ok(value),
            () = self.task.abandoned.cancelled() => {}
            () = self.task.until(|state| state.record.stop.is_some()) => {}
            () = sleep_until(deadline) => budget.into_iter().for_each(|stop| self.task.request_stop(stop)),
        }
        Err(self.unwanted().unwrap_or(Cut::NeverStarted))
    }

    fn unwanted(&self) -> Option<Cut> {
        let stopped = self.task.record(|record| record.stop).map(Cut::Stopped);
        stopped.or(self.task.abandoned.is_cancelled().then_some(Cut::NeverStarted))
    }
}
