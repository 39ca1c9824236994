//! What git said of the snapshots that were last compared. They never change, so it need not be asked twice.

use std::collections::VecDeque;

/// A merge compares each side with the base, and a summary takes two comparisons.
const MOST_KEPT: usize = 4;

/// Git's arguments, and the fields that it printed.
#[derive(Default)]
pub struct Comparisons(VecDeque<(String, Vec<String>)>);

impl Comparisons {
    pub fn find(&self, arguments: &str) -> Option<Vec<String>> {
        self.0.iter().find(|(asked, _)| asked == arguments).map(|(_, printed)| printed.clone())
    }

    pub fn keep(&mut self, arguments: String, printed: Vec<String>) {
        self.0.push_front((arguments, printed));
        self.0.truncate(MOST_KEPT);
    }
}
