//! A session that logs what the real host logs, and remembers the truth for comparison.

use std::collections::HashMap;

use serde_json::{Value, json};

#[derive(Default)]
pub struct Simulation {
    pub log: Vec<Value>,
    /// Request ids, which double as message ids.
    pub next_turn: Vec<String>,
    pub next_step: Vec<String>,
    pub turns: Vec<Turn>,
    pub claimed_by: HashMap<String, usize>,
}

#[derive(Default)]
pub struct Turn {
    pub claims: usize,
    pub said: Vec<String>,
    pub ending: Option<&'static str>,
}

impl Simulation {
    pub fn running(&self) -> bool {
        self.turns.last().is_some_and(|turn| turn.ending.is_none())
    }

    pub fn append(&mut self, kind: &str, data: Value) {
        self.log.push(json!({"type": kind, "seq": self.log.len(), "time": self.log.len(), "data": data}));
    }

    pub fn prompt(&mut self, id: &str, steer: bool) {
        let (target, lane) = self.lane(steer);
        let message = json!({"id": id, "source": {"kind": "user", "rpcId": id}});
        let splice = json!({"target": target, "start": lane.len(), "inserted": [message]});
        lane.push(id.into());
        self.append("agent/inbox/spliced", splice);
        if !self.running() {
            self.start_turn();
        }
    }

    pub fn discard(&mut self, id: &str) {
        let (target, lane) = self.lane(self.next_step.iter().any(|queued| queued == id));
        let Some(start) = lane.iter().position(|queued| queued == id) else { return };
        lane.remove(start);
        let splice = json!({"target": target, "start": start, "removedCount": 1, "inserted": [], "outcome": "canceled"});
        self.append("agent/inbox/spliced", splice);
    }

    /// As the adapter does it.
    pub fn restart_queue(&mut self) {
        let Some(last) = self.next_turn.last().or(self.next_step.last()).cloned().filter(|_| !self.running())
        else {
            return;
        };
        let steer = self.next_turn.is_empty();
        self.discard(&last);
        self.prompt(&last, steer);
    }

    pub fn step(&mut self) {
        if self.running() {
            self.claim(true, self.next_step.len());
            let text = format!("said at {}", self.log.len());
            let message = json!({"content": [{"type": "text", "text": text}]});
            self.append("assistant/message", json!({"message": message, "usage": {"totalTokens": 1}}));
            self.turns.last_mut().unwrap().said.push(text);
        }
    }

    /// Only a completed turn is followed by the next. Any other ending parks the queue.
    pub fn end(&mut self, kind: &'static str) {
        if self.running() {
            self.append("turn/end", json!({"turn": self.turns.len(), "reason": {"kind": kind}}));
            self.turns.last_mut().unwrap().ending = Some(kind);
            if kind == "completed" && self.next_turn.len() + self.next_step.len() > 0 {
                self.start_turn();
            }
        }
    }

    fn start_turn(&mut self) {
        self.turns.push(Turn::default());
        self.append("turn/start", json!({"turn": self.turns.len()}));
        self.claim(true, self.next_step.len());
        self.claim(false, self.next_turn.len().min(1));
    }

    fn claim(&mut self, steer: bool, count: usize) {
        let (target, lane) = self.lane(steer);
        let claimed: Vec<_> = lane.drain(..count).collect();
        if count > 0 {
            self.append(
                "agent/inbox/spliced",
                json!({"target": target, "start": 0, "removedCount": count, "inserted": []}),
            );
            self.turns.last_mut().unwrap().claims += count;
            self.claimed_by.extend(claimed.into_iter().map(|id| (id, self.turns.len())));
        }
    }

    fn lane(&mut self, steer: bool) -> (&'static str, &mut Vec<String>) {
        if steer { ("next-step", &mut self.next_step) } else { ("next-turn", &mut self.next_turn) }
    }
}
