//! A fold that follows one task, as most tests want it.

use std::sync::Arc;

use serde_json::Value;

use crate::api::{Outcome, Until};
use crate::core::turns::account::Account;
use crate::core::turns::fold::Fold;
use crate::core::turns::leftovers::Stopper;
use crate::host::Event;

pub const SESSION: &str = "session";

pub struct OneTask {
    pub fold: Fold,
    id: String,
}

impl OneTask {
    pub fn new(id: &str, until: Until) -> Self {
        let mut fold = Fold::new(SESSION, Default::default());
        fold.track(id, until);
        Self { fold, id: id.into() }
    }

    pub fn handle_event(&mut self, session_id: &str, event: &Event) {
        match session_id {
            SESSION => self.fold.handle_event(event),
            subagent => self.fold.handle_subagent_event(subagent, event),
        }
    }

    pub fn feed(&mut self, events: &[Value]) {
        for event in events {
            self.fold.handle_event(&serde_json::from_str(&event.to_string()).unwrap());
        }
    }

    pub fn account(&self) -> &Account {
        self.fold.account(&self.id).unwrap()
    }

    pub fn is_done(&self) -> bool {
        self.account().is_done()
    }

    pub fn is_parked(&self) -> bool {
        self.fold.parked(false).is_some()
    }

    pub fn progress(&self) -> Outcome {
        self.fold.progress(&self.id)
    }

    pub fn outcome(&self) -> Outcome {
        self.account().outcome()
    }

    pub fn final_message(&self) -> Arc<str> {
        self.account().transcript.final_message()
    }

    pub fn next_stopper(&self) -> Option<Stopper> {
        self.fold.stoppers(&self.id).into_iter().next()
    }
}
