//! The programs that ask for tasks, cancel them and leave.

use std::num::NonZeroU64;

use serde_json::Value;

use super::grants::preset_of;
use super::journal::Invariant::NoWorkOutsideLimits;
use super::parties::{Who, task_id};
use super::world::{Asked, Happening, World};
use crate::api::{Applied, ErrorKind, Mode, Settings, TaskOptions, Until};
use crate::core::{Correction, NewTask, Options, Record, Spec};

impl World {
    pub fn ask(&mut self) {
        let (number, mut new) = (self.tasks.len(), self.draw_task());
        match self.admit(&mut new) {
            Ok(true) => {}
            Ok(false) => return self.tasks.push(Asked::default()),
            Err(refusal) => {
                self.env.meet(if refusal.is(ErrorKind::LabelElsewhere) {
                    "a label is elsewhere"
                } else {
                    "a caller asks for too much"
                });
                return self.tasks.push(Asked::default());
            }
        }
        self.give_gates(&mut new.record);
        let (policy, preset) = (new.record.policy.clone(), new.spec.settings.permission_preset.clone());
        let (session, mode, slot, stays) =
            (&new.record.session_id, new.record.mode, new.spec.takes_slot, new.has_waiting_call);
        self.env.trace(format_args!(
            "ask t{number} in {session:?}: {mode:?}, {preset:?}, slot {slot}, stays {stays}, {policy:?}"
        ));
        let is_durable = new.record.options.is_durable;
        // Before the machine is told: an outage may cut its effects short.
        self.tasks.push(Asked {
            at: self.env.now,
            policy,
            preset,
            is_durable,
            directory: new.spec.location.cwd.clone(),
            ..Asked::default()
        });
        self.ledger.specs.extend(is_durable.then(|| (task_id(number), new.spec.clone())));
        let entry = match self.drive(|machine, now| machine.handle_new_task(new, now)) {
            Some(Ok(entry)) if self.machine.is_some() => entry,
            Some(Err(_)) => return self.env.meet("an ask is turned away"),
            _ => return,
        };
        self.begin_write(entry, true);
        let patience = self.env.random.pick(&[100, 3000, 100_000]);
        if self.env.random.chance(self.env.scenario.cancels) {
            let at = self.env.within(patience);
            self.schedule(at, Happening::Cancel(number));
        }
        if self.env.random.chance(self.env.scenario.corrections) {
            let at = self.env.within(patience);
            self.schedule(at, Happening::Correct(number));
        }
        if stays && self.env.random.chance(25) {
            let at = self.env.within(patience);
            self.schedule(at, Happening::Leave(number));
        }
    }

    pub fn cancel(&mut self, number: usize) {
        let id = task_id(number);
        let Some(entry) = self.machine.as_ref().and_then(|machine| machine.entry(&id)) else { return };
        self.env.trace(format_args!("cancel {id}"));
        // Noted before the effects are begun, since one of them may report the ending.
        let clocks = self.clocks();
        if self.machine.as_mut().unwrap().handle_cancel(&id, clocks).is_ok() {
            self.tasks[number].is_cancelled = true;
            self.env.meet_if(entry.record.lingering, "an ended task is cancelled");
        } else {
            self.env.meet("a cancel is refused in a shared turn");
            let mut turns = self.host.sessions.iter().flat_map(|session| session.turns());
            let is_contested = turns.any(|turn| turn.heard.has(number) && !turn.answers_to(number));
            self.env.require(
                is_contested,
                NoWorkOutsideLimits,
                format_args!("{id} cannot be cancelled, for its own caller's steer"),
            );
        }
        self.begin_effects();
    }

    pub fn correct(&mut self, number: usize) {
        let id = task_id(number);
        let correction = Correction {
            request_id: format!("{id}:steer"),
            digest: String::new(),
            text: Some("also this".into()),
        };
        let is_taken = self.drive(|machine, now| machine.handle_correction(&id, correction, now));
        self.env.meet_if(is_taken == Some(true), "a task is steered");
    }

    pub fn leave(&mut self, number: usize) {
        self.env.trace(format_args!("the caller of t{number} leaves"));
        let is_given_up = self.drive(|machine, now| machine.handle_abandon(&task_id(number), now));
        if is_given_up == Some(true) {
            self.env.meet("a caller leaves before its prompt is sent");
            self.tasks[number].was_told_unsent = true;
        }
    }

    fn draw_task(&mut self) -> NewTask {
        let (random, budgets) = (&mut self.env.random, self.env.scenario.budgets);
        let policy = TaskOptions {
            until: random.pick(&[Until::Turn, Until::Settled, Until::All]),
            deny_approvals: random.chance(40),
            max_tokens: NonZeroU64::new(1 + random.below(250)).filter(|_| random.chance(budgets)),
            max_duration_ms: NonZeroU64::new(random.duration(60_000)).filter(|_| random.chance(budgets)),
            output_schema: random.chance(20).then_some(Value::Bool(true)),
            ..TaskOptions::default()
        };
        let id = task_id(self.tasks.len());
        let preset = random.chance(30).then(|| preset_of(self.tasks.len()));
        let may_use_it = matches!(Who::of(self.tasks.len()), Who::Main | Who::FirstClient);
        let odds_of_the_first_session = if may_use_it { self.env.scenario.in_the_first_session } else { 10 };
        let (has_session, takes_slot) = (random.chance(odds_of_the_first_session), random.chance(50));
        // The third task has the second one's caller, who must not free a turn from its limits by steering it.
        let odds_of_a_steer = if self.tasks.len() == 2 { 50 } else { 15 };
        let session = &self.host.sessions[0];
        NewTask {
            record: Record {
                id,
                owner: self.owner.clone(),
                session_id: has_session.then(|| session.id.clone()),
                mode: if random.chance(odds_of_a_steer) { Mode::Steer } else { Mode::Queue },
                applied: Applied { permission_preset: preset.clone(), ..Applied::default() },
                policy,
                client: Some(random.pick(&["one", "other"]).into()),
                options: Options {
                    is_durable: random.chance(self.env.scenario.durables),
                    ..Options::default()
                },
                ..Record::default()
            },
            spec: Spec {
                settings: Settings { permission_preset: preset, ..Settings::default() },
                takes_slot,
                ..Spec::default()
            },
            may_queue: takes_slot && random.chance(85),
            has_waiting_call: takes_slot && random.chance(70),
            session_is_running: has_session && session.turn.is_some(),
        }
    }
}
