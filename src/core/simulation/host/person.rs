//! The person at DSH's window, who knows nothing of tasks.

use super::facts::{Fact, Mail};
use super::state::Host;
use crate::core::simulation::env::Env;
use crate::core::simulation::parties::Parties;
use crate::host::{Lane, Sender};

impl Host {
    pub fn person_acts(&mut self, env: &mut Env, at: usize) {
        let is_prompt = |(.., mail): &(_, _, &Mail)| matches!(mail.sender, Sender::User(_));
        let prompts: Vec<_> = self.sessions[at].mail().filter(is_prompt).collect();
        let chosen = (!prompts.is_empty()).then(|| env.random.pick(&prompts));
        match (env.random.below(8), chosen.map(|(lane, place, mail)| (lane, place, mail.clone()))) {
            (0 | 1, Some((lane, place, _))) => {
                env.meet("the person removes a prompt");
                self.log(env, at, Fact::Discarded(lane, place));
            }
            (2, Some((lane, place, mail))) => {
                env.meet("the person edits a prompt");
                self.log(env, at, Fact::Edited(lane, place, Mail { is_edited: true, ..mail }));
            }
            (3 | 4, _) if self.sessions[at].turn.is_some() => {
                env.meet("the person cancels a turn");
                let drops_the_inbox = env.random.chance(30);
                while let Some((lane, place, _)) = self.sessions[at].mail().last().filter(|_| drops_the_inbox)
                {
                    self.log(env, at, Fact::Discarded(lane, place));
                }
                self.cancel(env, at);
            }
            _ => {
                let lane = env.random.pick(&[Lane::NextTurn, Lane::NextStep]);
                let prompt = self.mail(Sender::User(None), Parties::PERSON);
                self.send(env, at, lane, prompt);
            }
        }
    }
}
