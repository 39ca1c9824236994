//! Searches the processes in some sandboxes, while they come and go.

use std::collections::HashSet;

/// A command that daemonises hands its sockets to a child, which the first round may not have listed.
const MOST_ROUNDS: usize = 3;

/// Whether `is_wanted` holds for one of `roots`, or for a process that descends from one.
pub fn any_descendant(
    roots: &[u32],
    children_of: impl Fn(u32) -> Vec<u32>,
    is_wanted: impl Fn(u32) -> bool,
) -> bool {
    let mut asked = HashSet::new();
    for _ in 0..MOST_ROUNDS {
        let asked_before = asked.len();
        let mut listed = HashSet::new();
        let mut waiting = roots.to_vec();
        while let Some(pid) = waiting.pop() {
            if asked.insert(pid) && is_wanted(pid) {
                return true;
            }
            if listed.insert(pid) {
                waiting.extend(children_of(pid));
            }
        }
        if asked.len() == asked_before {
            break;
        }
    }
    false
}
