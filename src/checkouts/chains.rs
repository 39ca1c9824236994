//! Keeps a copy, and those that started from its unapplied result, agreed on what has been applied.
//!
//! The user's files are right whether or not this succeeds. At worst a task stays listed, with nothing new to apply.

use super::error::Result;
use super::history::Parent;
use super::lifecycle::Checkouts;

impl Checkouts {
    /// The task `by` of the copy `id` has been applied, or that has been undone.
    pub(super) fn tell_relatives(&self, id: &str, by: &str, is_applied: bool) {
        let Some((_, history)) = self.peek(id) else { return };
        history.children.iter().for_each(|child| drop(self.follow_parent(child)));
        // A parent that was applied by itself has not come with this one.
        let Some(Parent { copy, task, end, base_before: None }) = history.parent else { return };
        if self
            .open_live(&copy)
            .and_then(|mut parent| parent.note_brought(&task, &end, by, is_applied))
            .is_ok()
        {
            self.tell_relatives(&copy, by, is_applied);
        }
    }

    fn follow_parent(&self, id: &str) -> Result<()> {
        let mut child = self.open_live(id)?;
        let Some(Parent { copy, task, .. }) = &child.history.parent else { return Ok(()) };
        let Some((_, parent)) = self.peek(copy) else { return Ok(()) };
        let is_applied = parent.steps.get(parent.step_of(copy, task)).is_some_and(|step| step.is_applied);
        let before = child.history.clone();
        child.history.follow_parent(is_applied);
        child.count_changes(&before)?;
        child.save()
    }
}
