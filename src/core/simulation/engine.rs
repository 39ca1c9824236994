//! Stands in for the engine: it carries effects to the host and the ledger, late or not at all.

use serde_json::Value;

use super::parties::task_number;
use super::world::{Happening, World};
use crate::api::{Code, NewSession, RpcError};
use crate::core::{
    Answer, CallFailure, Effect, Entry, Fetch, Fetched, Machine, Now, Prompt, Reply, TaskEvent,
};
use crate::host::calls::{Handover, Start};

fn failure() -> RpcError {
    Code::HOST.error("simulated failure")
}

impl World {
    /// Gives the machine an input, if the plugin is on.
    pub fn drive<T>(&mut self, input: impl FnOnce(&mut Machine, Now) -> T) -> Option<T> {
        self.machine.as_ref()?;
        let now = self.clocks();
        let value = input(self.machine.as_mut()?, now);
        self.begin_effects();
        Some(value)
    }

    pub fn begin_effects(&mut self) {
        while let Some(effect) = self.machine.as_mut().and_then(Machine::poll_effect) {
            self.begin(effect);
            self.count_step(true);
        }
    }

    pub fn begin(&mut self, effect: Effect) {
        if matches!(
            effect,
            Effect::Prompt(_)
                | Effect::RunCommand(_)
                | Effect::Flush { .. }
                | Effect::Report { event: TaskEvent::Ended(_), .. }
        ) {
            self.tempt_fate();
        }
        if let Effect::Prompt(prompt) = &effect {
            self.check_repair(prompt);
        }
        match effect {
            Effect::Relay(_) => {}
            Effect::Report { event: TaskEvent::Ended(entry) | TaskEvent::Gone(entry), .. } => {
                self.check_ending(&entry)
            }
            Effect::Report { .. } => {}
            Effect::Save { entry, binding, .. } => {
                self.labels.projects.extend(binding.map(|binding| (binding.name.clone(), binding)));
                self.begin_write(entry, false)
            }
            Effect::CheckOutput { task_id, message, .. } => {
                let value = message.ends_with('!').then(|| Value::from(&*message));
                let answer = Answer::OutputChecked(value.ok_or((Vec::new(), "try again".into())));
                self.reply(Reply::ToTask(task_id, answer));
            }
            effect => self.begin_call(effect),
        }
    }

    pub fn begin_write(&mut self, entry: Entry, is_new: bool) {
        self.ledger.busy_until = self.ledger.busy_until.max(self.env.arrival());
        self.schedule(self.ledger.busy_until, Happening::Write { entry, is_new });
    }

    pub fn write(&mut self, entry: Entry, is_new: bool) {
        let (id, record) = (entry.record.id.clone(), &entry.record);
        let scenario = &self.env.scenario;
        let odds = if entry.outcome.status.is_open() { 0 } else { scenario.failed_endings };
        let holds = !self.env.strikes(odds.max(scenario.failed_saves), "a save fails");
        self.env.trace(format_args!(
            "save {id}: {}, {:?}, stop {:?}, lingering {}; held {holds}",
            entry.outcome.status, record.admission, record.stop, record.lingering
        ));
        if holds {
            self.check_ending(&entry);
            self.ledger.rows.insert(id.clone(), entry);
        }
        let (at, saved) = (self.env.arrival(), holds.then_some(()).ok_or_else(failure));
        let reply = |id| Happening::Reply(Reply::ToTask(id, Answer::Saved(saved)));
        self.schedule(at, if is_new { Happening::Recorded(id, holds) } else { reply(id) });
    }

    /// The call has reached the host. One that fails may or may not have taken effect.
    pub fn call(&mut self, effect: Effect, is_answered: bool) {
        let is_watch = matches!(effect, Effect::Watch(_) | Effect::Unwatch(_));
        let fails = !is_watch && self.env.strikes(self.env.scenario.failed_calls, "a call fails");
        let acts = !fails || self.env.random.chance(40);
        match &effect {
            Effect::Prompt(prompt) => self.env.trace(format_args!("call Prompt {}", prompt.request_id)),
            effect => self.env.trace(format_args!("call {effect:?}")),
        }
        let (env, host) = (&mut self.env, &mut self.host);
        let reply = match effect {
            Effect::Watch(id) => return host.set_watch(&id, true),
            Effect::Unwatch(id) => return host.set_watch(&id, false),
            Effect::RestartQueue { .. } | Effect::RemoveQueued { .. } if !acts => return,
            Effect::RestartQueue { session_id, message_id } => {
                return host.restart_when_idle(env, &session_id, message_id);
            }
            Effect::RemoveQueued { session_id, message_ids } => {
                return host.remove_queued(env, &session_id, &message_ids);
            }
            Effect::PrepareCopy { step, .. } => {
                let task_id = step.task.to_string();
                self.prepare_copy(&task_id, is_answered, fails);
                Reply::ToTask(task_id, Answer::CopyPrepared(if fails { Err(failure()) } else { Ok(()) }))
            }
            Effect::RunCommand(order) => return self.run_command(&order, is_answered, fails),
            Effect::StopCommand { task_id } => return self.stop_command(&task_id),
            Effect::AwaitFirstRun(task) => return self.await_first_run(&task, is_answered),
            Effect::SealCopy(step) => {
                env.meet("a step is sealed");
                Reply::ToTask(
                    step.task.to_string(),
                    Answer::CopySealed(if fails { Err(failure()) } else { Ok(Vec::new()) }),
                )
            }
            Effect::CreateSession { task_id, .. } => {
                let at = host.create_session(None);
                let (session_id, cwd) =
                    (host.sessions[at].id.clone(), Some(self.place_session(at, &task_id)));
                let made = NewSession { session_id, cwd, agent_preset: None, lost: Vec::new() };
                Reply::ToTask(task_id, Answer::SessionCreated(if fails { Err(failure()) } else { Ok(made) }))
            }
            Effect::Prompt(prompt) => {
                self.check_is_prepared(&prompt);
                let handover = self.hand_over(&prompt, acts, fails);
                let is_forbidden = matches!(handover, Ok(Handover::Forbidden(_)));
                self.tasks[task_number(&prompt.task_id)].may_be_given_up |=
                    fails || !is_answered || is_forbidden;
                self.check_cap(&prompt);
                Reply::ToTask(prompt.task_id, Answer::Prompted(handover, None))
            }
            Effect::Withdraw { task_id, .. } => {
                Reply::ToTask(task_id, Answer::Withdrawn { succeeded: !fails })
            }
            Effect::Stop { task_id, session_id, stopper } => {
                if acts {
                    host.stop(env, task_number(&task_id), &session_id, &stopper);
                }
                Reply::ToTask(
                    task_id,
                    Answer::Stopped { stopper, result: if fails { Err(failure()) } else { Ok(()) } },
                )
            }
            Effect::Decline { task_id, item } => {
                let reply = acts.then(|| host.decline(env, task_number(&task_id), &item)).filter(|_| !fails);
                Reply::ToTask(task_id, Answer::Declined { id: item.pending.id, reply })
            }
            Effect::Fetch {
                session_id,
                watch,
                fetch: Fetch::Log { session_id: id, from, with_live_work },
            } => {
                env.meet_if(fails, "a read fails");
                let length = host.sessions[host.find(&id)].log.len() as i64;
                env.meet_if(
                    matches!(from, Start::Seq(seq) if seq > length),
                    "a crash loses a task's quiet point",
                );
                let log = (!fails).then(|| host.read(&id, from, with_live_work));
                let fetched = Fetched::Log(log.ok_or_else(|| CallFailure::Thrown(failure())));
                Reply::Fetched { session_id, watch, fetched }
            }
            Effect::Flush { session_id } => {
                env.meet_if(fails, "a flush fails");
                if acts {
                    host.flush(host.find(&session_id));
                }
                Reply::Flushed { session_id, succeeded: !fails }
            }
            effect => unreachable!("the simulation does not perform {effect:?}"),
        };
        if is_answered {
            self.reply(reply);
        }
    }

    pub fn hear(&mut self, reply: Reply) {
        match &reply {
            Reply::Fetched { session_id, fetched: Fetched::Log(Ok(log)), .. } => {
                let (count, from) = (log.events.len(), log.from);
                self.env.trace(format_args!("hear a read for {session_id}: {count} events from #{from}"));
            }
            Reply::ToTask(id, Answer::Saved(saved)) => {
                self.env.trace(format_args!("hear the save of {id}: held {}", saved.is_ok()))
            }
            reply => self.env.trace(format_args!("hear {reply:?}")),
        }
        if let Reply::ToTask(id, Answer::CommandRan(_)) = &reply {
            self.tasks[task_number(id)].runs.last_mut().unwrap().was_heard = true;
        }
        if let Reply::Flushed { session_id, succeeded } = &reply {
            self.note_flush(session_id, *succeeded);
        }
        self.drive(|machine, now| machine.handle_reply(reply, now));
    }

    pub fn send_batches(&mut self) {
        for batch in std::mem::take(&mut self.host.batches) {
            self.last_batch_at = self.last_batch_at.max(self.env.arrival());
            if !self.env.strikes(self.env.scenario.lost_batches, "a batch is lost") {
                self.schedule(self.last_batch_at, Happening::Batch(batch));
            } else if self.env.random.chance(30) {
                self.schedule(self.last_batch_at, Happening::LostBatches);
            }
        }
    }

    fn begin_call(&mut self, effect: Effect) {
        // The order of unwatches comes from a hash map, so they must not draw on chance.
        let arrival = if matches!(effect, Effect::Unwatch(_)) { self.env.now } else { self.env.arrival() };
        self.last_call_at = self.last_call_at.max(arrival);
        let (mut at, mut is_answered) = (self.last_call_at, true);
        match &effect {
            // These await something before they act, so later calls can overtake them.
            Effect::Fetch { .. }
            | Effect::Flush { .. }
            | Effect::RemoveQueued { .. }
            | Effect::RestartQueue { .. } => at = at.max(self.env.arrival()),
            Effect::Prompt(prompt) => {
                at = at.max(self.env.arrival());
                if self.env.strikes(self.env.scenario.failed_calls, "a prompt call goes unanswered") {
                    (at, is_answered) = (at.max(self.env.within(20_000)), false);
                    let silence = Answer::Prompted(Err(CallFailure::Silent(failure())), None);
                    let given_up_at = self.env.within(20_000);
                    self.env.meet_if(given_up_at < at, "a prompt call is given up before it lands");
                    self.schedule(
                        given_up_at,
                        Happening::Reply(Reply::ToTask(prompt.task_id.clone(), silence)),
                    );
                }
                self.prompts_under_way.insert(prompt.request_id.clone(), at);
            }
            Effect::Withdraw { request_id, .. } => at = at.max(self.prompts_under_way[request_id]),
            _ => {}
        }
        self.schedule(at, Happening::Call { effect, is_answered });
    }

    fn hand_over(&mut self, prompt: &Prompt, acts: bool, fails: bool) -> Result<Handover, CallFailure> {
        match acts.then(|| self.host.prompt(&mut self.env, prompt)) {
            Some(handover) if !fails => Ok(handover),
            None if self.env.random.chance(30) => Ok(Handover::Late),
            handover => {
                self.env
                    .meet_if(matches!(handover, Some(Handover::Accepted)), "a prompt call throws too late");
                Err(CallFailure::Thrown(failure()))
            }
        }
    }

    /// What a call caused reaches the machine before its reply does.
    fn reply(&mut self, reply: Reply) {
        self.send_batches();
        let at = self.env.arrival().max(self.last_batch_at);
        self.schedule(at, Happening::Reply(reply));
    }
}
