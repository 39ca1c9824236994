use serde::{Deserialize, Serialize};

/// The stretches of a session's log that belong to a task, as inclusive ranges of `seq`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spans(Vec<(i64, i64)>);

impl Spans {
    pub fn contains(&self, seq: i64) -> bool {
        self.0.iter().any(|(first, last)| (*first..=*last).contains(&seq))
    }

    pub fn first_seq(&self) -> i64 {
        self.0.first().map_or(0, |(first, _)| *first)
    }

    pub fn last_seq(&self) -> i64 {
        self.0.last().map_or(-1, |(_, last)| *last)
    }

    /// Spans only grow forwards, so that a follower's cursor never skips an event.
    pub(super) fn push(&mut self, seq: i64) {
        match self.0.last_mut() {
            Some((_, last)) if seq <= *last => {}
            Some((_, last)) if seq == *last + 1 => *last = seq,
            _ => self.0.push((seq, seq)),
        }
    }
}
