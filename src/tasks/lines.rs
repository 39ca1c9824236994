//! First-come, first-served lines, one per thing that tasks must take turns at.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Line {
    /// One ask at a time holds a session.
    Slot(String),
    /// Prompts with settings reach a session in the order in which they came.
    Settings(String),
    Key(String),
    Binding(String),
    Recovery(String),
}

#[derive(Default)]
pub struct Lines(Mutex<HashMap<Line, VecDeque<Arc<Place>>>>);

struct Place {
    task_id: String,
    /// Cancelled, as a latch, on reaching the front.
    first: CancellationToken,
}

/// A place in a line, given up on drop.
pub struct Ticket {
    lines: Arc<Lines>,
    line: Line,
    place: Arc<Place>,
    /// The task that was at the front when this one joined.
    pub ahead: Option<String>,
}

impl Lines {
    pub fn join(self: &Arc<Self>, line: Line, task_id: &str) -> Ticket {
        let place = Arc::new(Place { task_id: task_id.into(), first: CancellationToken::new() });
        let mut lines = self.0.lock();
        let places = lines.entry(line.clone()).or_default();
        let ahead = places.front().map(|front| front.task_id.clone());
        if ahead.is_none() {
            place.first.cancel();
        }
        places.push_back(place.clone());
        Ticket { lines: self.clone(), line, place, ahead }
    }

    pub async fn lock(self: &Arc<Self>, line: Line) -> Ticket {
        let ticket = self.join(line, "");
        ticket.first().await;
        ticket
    }
}

impl Ticket {
    pub fn is_first(&self) -> bool {
        self.place.first.is_cancelled()
    }

    pub async fn first(&self) {
        self.place.first.cancelled().await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut lines = self.lines.0.lock();
        let Some(places) = lines.get_mut(&self.line) else { return };
        places.retain(|place| !Arc::ptr_eq(place, &self.place));
        match places.front() {
            Some(next) => next.first.cancel(),
            None => drop(lines.remove(&self.line)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_moves_in_arrival_order_past_those_who_left() {
        let lines = Arc::<Lines>::default();
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|id| lines.join(Line::Slot("s".into()), id));
        assert_eq!((a.ahead.as_deref(), c.ahead.as_deref()), (None, Some("a")));
        drop(b);
        assert!(!c.is_first());
        drop(a);
        assert!(c.is_first() && !d.is_first());
        drop((c, d));
        assert!(lines.0.lock().is_empty());
    }
}
