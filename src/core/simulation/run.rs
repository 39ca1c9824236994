//! One seed's history, from the first ask until nothing is left.

use std::sync::Arc;

use super::env::Env;
use super::journal::Invariant::EveryTaskEnded;
use super::journal::Journal;
use super::parties::task_id;
use super::world::{Happening, World};
use crate::core::Machine;
use crate::host::Notice;

/// With the host at rest and nothing failing, a task that does not end in this time never will.
const PATIENCE_MS: u64 = 100_000;
/// Far more than any history takes, unless the machine goes round in circles.
const MOST_TICKS: u64 = 50_000;

pub fn run(seed: u64, is_traced: bool) -> Journal {
    let mut world = World::new(Env::new(seed, is_traced));
    world.env.trace(format_args!("seed {seed}: {:?}", world.env.scenario));
    world.plan();
    world.run_until_rest();
    world.check_all_ended();
    if world.env.journal.violation.is_some() {
        return world.env.journal;
    }
    // News that nobody waits for can stay parked in an inbox, and its task with it.
    world.steps_to_outage = None;
    (0..world.tasks.len()).for_each(|number| world.cancel(number));
    world.run_until_rest();
    world.check_nothing_is_left();
    world.env.journal
}

impl World {
    fn plan(&mut self) {
        self.host.create_session(None);
        self.host.sessions[0].directory = super::grants::FIRST_REPOSITORY;
        self.schedule(0, Happening::Activate);
        let scenario = &self.env.scenario;
        let asks = (0..scenario.asks).map(|_| Happening::Ask);
        let acts = (0..scenario.person_acts).map(|_| Happening::PersonActs);
        let jumps = (0..scenario.clock_jumps).map(|_| Happening::ClockJumps);
        for happening in asks.chain(acts).chain(jumps) {
            let at = self.env.random.below(self.env.scenario.span_ms);
            self.schedule(at, happening);
        }
    }

    fn run_until_rest(&mut self) {
        let mut last_activity = self.env.now;
        while self.env.journal.violation.is_none() {
            let planned = self.agenda.first_key_value().map(|((at, _), _)| *at);
            let due = self.host.next_due();
            let timeout = self.machine.as_ref().and_then(Machine::poll_timeout).map(|at| self.booted_at + at);
            let Some(next) = [planned, due, timeout].into_iter().flatten().min() else { return };
            if due.is_some() {
                last_activity = next;
            } else if planned.is_none() && next > last_activity.max(self.env.excused_until) + PATIENCE_MS {
                return;
            }
            if next > self.env.now {
                self.check_limits(next);
                self.env.now = next;
                if self.env.journal.violation.is_some() {
                    return;
                }
            }
            self.env.tick += 1;
            if due == Some(next) && (planned != due || self.env.random.chance(50)) {
                self.host.advance(&mut self.env);
                self.check_unsent_tasks();
            } else if planned == Some(next) {
                let (_, happening) = self.agenda.pop_first().unwrap();
                self.happen(happening);
            } else {
                self.drive(Machine::handle_timeout);
            }
            self.send_batches();
            self.count_step(false);
            let is_moving = self.env.tick < MOST_TICKS;
            self.env.require(is_moving, EveryTaskEnded, format_args!("the history does not end"));
        }
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            // They try again, so that outages do not thin the histories out.
            Happening::Ask | Happening::Cancel(_) if self.machine.is_none() => {
                let at = self.back_at + self.env.random.duration(100);
                self.schedule(at, happening);
            }
            Happening::PersonActs if self.env.now < self.booted_at => {
                let at = self.booted_at + self.env.random.below(20);
                self.schedule(at, happening);
            }
            Happening::Ask => self.ask(),
            Happening::Cancel(number) => self.cancel(number),
            Happening::Correct(number) => self.correct(number),
            Happening::Leave(number) => self.leave(number),
            Happening::PersonActs => self.host.person_acts(&mut self.env, 0),
            Happening::Review => self.review(),
            Happening::ClockJumps => {
                self.env.wall_offset += self.env.random.pick(&[-3_600_000, 3_600_000]);
                self.env.has_clock_jumped = true;
                self.env.meet("the wall clock jumps");
                self.tasks.iter_mut().for_each(|task| task.saw_a_jump = true);
            }
            Happening::Activate => self.activate(),
            Happening::Write { entry, is_new } => self.write(entry, is_new),
            Happening::Call { effect, is_answered } => self.call(effect, is_answered),
            Happening::Recorded(id, holds) => _ = self.drive(|it, now| it.handle_recorded(&id, holds, now)),
            Happening::Batch(batch) => {
                match batch.notices.last() {
                    Some(Notice::Event(last)) => {
                        self.env.trace(format_args!("hear {} up to #{}", batch.session_id, last.seq))
                    }
                    last => self.env.trace(format_args!("hear {} {last:?}", batch.session_id)),
                }
                self.drive(|machine, now| machine.handle_batch(Arc::new(batch), now));
            }
            Happening::LostBatches => _ = self.drive(Machine::handle_lost_batches),
            Happening::Reply(reply) => self.hear(reply),
        }
    }

    fn check_all_ended(&mut self) {
        for (id, row) in &self.ledger.rows {
            let status = &row.outcome.status;
            self.env.require(!status.is_open(), EveryTaskEnded, format_args!("{id} stays {status}"));
        }
    }

    fn check_nothing_is_left(&mut self) {
        self.check_unsent_tasks();
        let Some(machine) = &self.machine else { return };
        for id in (0..self.tasks.len()).map(task_id) {
            let is_gone = machine.entry(&id).is_none()
                && self.ledger.rows.get(&id).is_none_or(|it| !it.needs_an_owner());
            self.env.require(is_gone, EveryTaskEnded, format_args!("{id} is never let go"));
        }
        let is_watching = self.host.sessions.iter().any(|session| session.watch.is_some());
        let is_idle = !is_watching && machine.poll_timeout().is_none();
        self.env.require(is_idle, EveryTaskEnded, format_args!("a watch or a timer outlives every task"));
    }
}
