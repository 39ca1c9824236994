//! Checks the cap on running tasks, and that a stored task is never lost.

use super::host::Session;
use super::journal::Invariant::{NoDurableTaskLost, NoWorkOutsideLimits};
use super::parties::{task_id, task_number};
use super::world::World;
use crate::core::{Entry, Prompt};
use crate::host::Sender;

impl World {
    /// For a prompt that the host has just taken.
    pub fn check_cap(&mut self, prompt: &Prompt) {
        let is_first = prompt.request_id == prompt.task_id;
        let Some(most) = self.env.scenario.most_running.filter(|_| is_first) else { return };
        let is_with_the_host = |number: &usize| {
            let id = task_id(*number);
            let task = &self.tasks[*number];
            let has_survived = !task.saw_a_crash
                || self
                    .host
                    .sessions
                    .iter()
                    .any(|it| it.turn.as_ref().is_some_and(|turn| turn.prompted.has(*number)));
            // The person may have removed its prompt from the inbox.
            let is_there = |session: &Session| {
                session.turns().any(|turn| turn.prompted.has(*number))
                    || session.mail().any(|(.., mail)| mail.cause.has(*number))
            };
            task.ending.is_none()
                && has_survived
                && self.host.sessions.iter().any(is_there)
                && self.host.accepted.iter().any(|(accepted, _)| *accepted == id)
        };
        let running = (0..self.tasks.len()).filter(is_with_the_host).count();
        self.env.meet_if(running == most && self.tasks.len() > most, "the cap is reached");
        self.env.require(
            running <= most,
            NoWorkOutsideLimits,
            format_args!("{running} tasks are with the host"),
        );
    }

    pub fn check_durable(&mut self, entry: &Entry) {
        let (id, task) = (&entry.record.id, &self.tasks[task_number(&entry.record.id)]);
        let was_received = self.host.accepted.iter().any(|(accepted, _)| accepted == id);
        let is_lost = entry.outcome.never_started() && !task.may_be_given_up && !was_received;
        self.env.require(
            !(task.is_durable && is_lost),
            NoDurableTaskLost,
            format_args!("{id} never started"),
        );
    }

    /// A prompt that a crash has taken from the log, before it did anything, may be sent again if it is stored.
    pub fn forget_lost_prompts(&mut self) {
        for number in
            (0..self.tasks.len()).filter(|it| self.tasks[*it].is_durable && !self.host.executed.has(*it))
        {
            let id = task_id(number);
            let (before, sessions) = (self.host.accepted.len(), &self.host.sessions);
            let is_logged = |request: &String| {
                sessions.iter().any(|it| it.has_logged(&Sender::User(Some(request.clone()))))
            };
            self.host
                .accepted
                .retain(|(request, _)| request.split(':').next() != Some(&id) || is_logged(request));
            self.env.meet_if(self.host.accepted.len() < before, "a crash loses a stored task's prompt");
        }
    }
}
