//! Reloads of the plugin and crashes of the host, and the activation that follows each.

use super::parties::task_id;
use super::world::{Happening, World};
use crate::core::{Effect, Machine};

impl World {
    pub fn activate(&mut self) {
        let is_writable = !self.env.strikes(self.env.scenario.failed_saves, "a save fails");
        let orphans = self.ledger.take_over(&self.owner, is_writable);
        self.env.trace(format_args!("activate, with {} orphans", orphans.len()));
        if self.env.scenario.outages > 0 {
            self.env.scenario.outages -= 1;
            let longest = self.env.random.pick(&[20, 80, 300]);
            self.steps_to_outage = Some(1 + self.env.random.below(longest));
        }
        self.machine = Some(Machine::new(self.env.scenario.rules()));
        let mut specs = self.ledger.specs.clone();
        specs.retain(|id, _| self.ledger.rows.get(id).is_some_and(|row| row.outcome.status.is_open()));
        self.drive(|machine, now| machine.handle_orphans(orphans, specs, now));
    }

    /// Brings the next outage forward now and then, to the moments at which one does most harm.
    pub fn tempt_fate(&mut self) {
        if self.steps_to_outage.is_some() && self.env.random.chance(10) {
            self.steps_to_outage = Some(1 + self.env.random.below(8));
        }
    }

    /// The engine begins all the effects of an input together, so only a crash can come between two.
    pub fn count_step(&mut self, is_between_effects: bool) {
        let Some(steps) = &mut self.steps_to_outage else { return };
        *steps -= 1;
        if *steps == 0 {
            self.steps_to_outage = None;
            let is_crash = is_between_effects || self.env.random.chance(20);
            self.env.meet_if(is_between_effects, "a crash comes between two effects");
            self.go_down(is_crash);
        }
    }

    fn go_down(&mut self, is_crash: bool) {
        self.env.meet(if is_crash { "the host crashes" } else { "the plugin is reloaded" });
        let (now, mut machine) = (self.clocks(), self.machine.take().unwrap());
        if !is_crash {
            machine.handle_unload(now);
            let saves = std::iter::from_fn(|| machine.poll_effect());
            saves.filter(|effect| matches!(effect, Effect::Save { .. })).for_each(|save| self.begin(save));
        }
        self.finish_what_is_under_way(is_crash);
        self.host.disconnect();
        let back_at = self.env.within(30_000);
        if is_crash {
            self.host.crash(&mut self.env);
            self.forget_lost_prompts();
            (self.owner.pid, self.booted_at) = (self.owner.pid + 1, self.env.within(back_at - self.env.now));
        }
        for (number, task) in self.tasks.iter_mut().enumerate() {
            task.saw_a_crash |= is_crash;
            // A cancel that the ledger never heard of was not confirmed to its caller either.
            task.is_cancelled &=
                self.ledger.rows.get(&task_id(number)).is_some_and(|it| it.record.stop.is_some());
        }
        let now = self.env.now;
        (self.last_call_at, self.last_batch_at, self.ledger.busy_until) = (now, now, now);
        self.back_at = back_at;
        self.env.excuse(back_at);
        self.schedule(back_at, Happening::Activate);
    }

    /// The first few writes and calls still land, and nobody hears of it. An unload waits for every write.
    fn finish_what_is_under_way(&mut self, is_crash: bool) {
        let (mut writes_land, mut calls_land) = (true, true);
        let mut outside = Vec::new();
        for (key, happening) in std::mem::take(&mut self.agenda) {
            match happening {
                Happening::Write { entry, is_new } => {
                    writes_land &= !is_crash || self.env.random.chance(50);
                    writes_land.then(|| self.write(entry, is_new));
                }
                Happening::Call { effect, .. } => {
                    calls_land &= self.env.random.chance(60);
                    calls_land.then(|| self.call(effect, false));
                }
                Happening::Ask
                | Happening::Cancel(_)
                | Happening::PersonActs
                | Happening::Review
                | Happening::ClockJumps => outside.push((key, happening)),
                _ => {}
            }
        }
        self.agenda = outside.into_iter().collect();
    }
}
