//! One task's change on its way into the user's files, with all that its copy has to say about it.

use crate::api::ApplyParams;
use crate::checkouts::check_directories::{Recipe, Subject};
use crate::checkouts::copies::{Folder, History, OpenCopy, Step};
use crate::checkouts::error::Result;
use crate::core::TaskId;
use crate::core::review::apply::{self as decision, Activity, Facts, OwnCheck, Wish};

/// What an apply is told about a task's check, and about who is in its copy.
#[derive(Clone, Default)]
pub struct Checking {
    pub activity: Activity,
    pub own_check: OwnCheck,
    pub recipe: Option<Recipe>,
}

/// Changes never change, so it stays true once the copy's lock has been let go.
pub struct Candidate {
    pub(super) task: TaskId,
    pub(super) folder: Folder,
    pub(in crate::checkouts) history: History,
    pub(super) step: Step,
    pub(super) facts: Facts,
    pub(super) recipe: Option<Recipe>,
    /// The change as it is in the copy.
    pub(super) subject: Subject,
}

impl OpenCopy {
    pub fn into_candidate(
        mut self,
        task: &TaskId,
        params: &ApplyParams,
        checking: Checking,
    ) -> Result<Candidate> {
        let at = self.history.step_of(&self.folder.id, task);
        let mut facts = Facts {
            wish: Wish::of(params),
            is_discarded: self.reading()?.is_discarded(&self.history.steps[at]),
            activity: checking.activity,
            own_check: checking.own_check,
            ..Facts::default()
        };
        if let Some(refusal) = decision::refusal_at_sight(&facts) {
            return Err(refusal.into());
        }
        self.current_step(task)?;
        if self.history.steps[at].is_open {
            // Nobody is at work, so its task has ended, and that could not be recorded then.
            self.seal(task)?;
        }
        self.origin()?;
        let step = self.history.steps[at].clone();
        let change = self.history.change(&step.change);
        facts.protected = self.protected_files_changed_by(&step)?;
        facts.unresolved = change.unresolved;
        facts.conflicts = change.overwritten;
        let subject = self.subject(change.base, change.end);
        let Self { folder, history, .. } = self;
        Ok(Candidate { task: task.clone(), folder, history, step, facts, recipe: checking.recipe, subject })
    }
}
