//! Takes the work of other copies in.

use std::fs::File;
use std::sync::Arc;

use crate::checkouts::copies::{Gathered, OpenCopy, Outstanding, Reading, Step};
use crate::checkouts::disk::{files, platform};
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::merges::{Merge, OnConflict};
use crate::checkouts::repository::Address;
use crate::checkouts::root::Checkouts;
use crate::core::plans::Delta;
use crate::core::review::copy_life::Occasion;
use crate::core::review::{Apply, Change, Lineage, Refusal};
use crate::core::{ChangeId, CopyId, Snapshot, StepRef, TaskId};

const MOST_IGNORED: usize = 20;
const READABLE_BY_ALL: u32 = 0o044;

/// What an ended task gives a plan.
pub struct GivenWork {
    pub delta: Delta,
    pub change: ChangeId,
    /// The places, among the tasks before it, of those that bring work which it went on from.
    pub after: Vec<usize>,
    lineage: Vec<ChangeId>,
}

/// What is read from one copy for another. Two copies can share a lock, so they are never open together.
struct Haul {
    gathered: Gathered,
    _hold: Arc<File>,
}

impl Checkouts {
    /// Returns the files that the part ended with. They are read again only if something `has_run_since`.
    pub fn gather(&self, plan: &CopyId, part: &StepRef, has_run_since: bool) -> Result<Snapshot> {
        let mut own = self.open(&part.copy)?;
        let step = own.finished_step(&part.task, has_run_since)?;
        own.history.handed_on = Some(step.change.clone());
        own.save()?;
        let Change { base, end, .. } = own.history.change(&step.change);
        let haul = own.into_haul(&part.task, &Delta { from: base, to: end.clone() })?;
        let mut plan = self.open(plan)?;
        plan.take(haul);
        plan.save().map(|()| end)
    }

    /// One result for each of `tasks`. A task that went on from an earlier one gives only its own work.
    pub fn gather_given(&self, plan: &CopyId, tasks: &[StepRef]) -> Result<Vec<Result<GivenWork>>> {
        let own = self.open(plan)?;
        let (real_log, base, branch) =
            (own.repository.log()?, own.history.current().base, own.history.branch.clone());
        let repository = own.history.repository.clone();
        drop(own);
        let mut supposed_log = real_log.clone();
        let mut gather = |task: &StepRef, earlier: &[Result<GivenWork>]| {
            let mut own = self.open(&task.copy)?;
            let step = own.finished_step(&task.task, true)?;
            let git = own.repository.git.clone();
            let reading = Reading::supposing(supposed_log.clone(), &own.folder, &own.history, git);
            let outstanding = reading.outstanding(&step.change)?;
            drop(reading);
            let delta = Delta { from: outstanding.from, to: outstanding.to };
            let changes = own.history.changes.clone();
            own.check_fits(&step, &repository, &base, branch.as_deref())?;
            let haul = own.into_haul(&task.task, &delta)?;

            let Lineage { unapplied, applied } = changes.lineage(&step.change, &real_log);
            let mut plan = self.open(plan)?;
            plan.take(haul);
            plan.history.changes.adopt(&changes, &step.change);
            plan.history.gathered.already_applied.extend(applied);
            plan.save()?;
            let shares_work = |earlier: &GivenWork| earlier.lineage.iter().any(|it| unapplied.contains(it));
            let after =
                (0..earlier.len()).filter(|at| earlier[*at].as_ref().is_ok_and(shares_work)).collect();
            let number = supposed_log.next_number();
            supposed_log.add(Apply { number, changes: unapplied.clone(), ..Apply::default() });
            Ok(GivenWork { delta, change: step.change, after, lineage: unapplied })
        };
        let mut results = Vec::new();
        for task in tasks {
            results.push(gather(task, &results));
        }
        Ok(results)
    }

    /// For a part that another task has gone on from. Only its snapshots stay, and what exists nowhere else.
    pub fn hand_on(&self, part: &StepRef, is_in_use: bool) -> Result<()> {
        let mut copy = self.open(&part.copy)?;
        let at = copy.history.step_of(&part.copy, &part.task);
        let change = Some(copy.history.steps[at].change.clone());
        if copy.history.handed_on != change {
            copy.history.handed_on = change;
            copy.save()?;
        }
        if is_in_use || at != copy.history.last() {
            return Ok(());
        }
        let is_gone = copy.tidy(Occasion { is_asked_for: true, ..Occasion::default() }, false)?;
        if is_gone { Ok(()) } else { copy.remove_installs() }
    }

    /// From now on, the part's step answers to the name of its whole.
    pub fn let_join(&self, part: &StepRef, whole: &TaskId) -> Result<()> {
        let mut copy = self.open(&part.copy)?;
        let at = copy.history.step_of(&part.copy, &part.task);
        let tasks = &mut copy.history.steps[at].tasks;
        if !tasks.contains(whole) {
            tasks.push(whole.clone());
        }
        copy.save()
    }
}

impl OpenCopy {
    fn finished_step(&mut self, task: &TaskId, may_have_changed: bool) -> Result<Step> {
        let at = self.history.step_of(&self.folder.id, task);
        if may_have_changed || self.history.steps[at].is_open || self.folder.is_discarded() {
            self.current_step(task)?;
        }
        let step = self.history.steps[at].clone();
        let Change { unresolved, overwritten, .. } = self.history.change(&step.change);
        match [unresolved, overwritten].concat() {
            paths if paths.is_empty() => Ok(step),
            paths => Err(Refusal::Unresolved(paths).into()),
        }
    }

    /// A plan is no way round what an apply would refuse. Its agents resolve only what collides between its steps.
    fn check_fits(
        &self,
        step: &Step,
        repository: &Address,
        users: &Snapshot,
        branch: Option<&str>,
    ) -> Result<()> {
        let refuse = |why: String| Err(CheckoutError::Unsupported(why));
        if self.history.repository != *repository {
            return refuse("that task is for another repository than the plan".into());
        }
        self.origin()?;
        if self.history.branch.as_deref().is_some_and(|own| Some(own) != branch) {
            return refuse(
                "that task is for another branch; go back there, or move it here with `dsh.tasks.rebase`"
                    .into(),
            );
        }
        let protected = self.protected_files_changed_by(step)?;
        if !protected.is_empty() {
            return refuse(format!(
                "that task has changed protected files, {}; ask a follow-up to put them back",
                protected.join(", ")
            ));
        }
        let Outstanding { from, to, .. } = self.reading()?.outstanding(&step.change)?;
        match Merge::without_markers(&self.repository.store, OnConflict::Refuse).run(&from, users, &to)? {
            Ok(_) => Ok(()),
            Err(paths) => refuse(format!(
                "your changes and that task's collide in {}; have its agent resolve that with `dsh.tasks.rebase`",
                paths.join(", ")
            )),
        }
    }

    fn into_haul(self, task: &TaskId, Delta { from, to }: &Delta) -> Result<Haul> {
        let mut gathered = Gathered {
            snapshots: [from.clone(), to.clone()].into(),
            private_files: self.history.gathered.private_files.clone(),
            ignored: self.reading()?.standing(task).checkout.ignored.into_iter().collect(),
            already_applied: Vec::new(),
        };
        for added in self.repository.store.edits(from, to)?.into_iter().filter(|edit| edit.old.is_none()) {
            let found =
                files::inspect(&self.folder.copy().join(&added.path))?.filter(|found| found.is_file());
            let mode = found.map(|found| platform::mode(&found));
            if let Some(mode) = mode.filter(|mode| mode & READABLE_BY_ALL != READABLE_BY_ALL) {
                gathered.private_files.insert(added.path, mode);
            }
        }
        Ok(Haul { gathered, _hold: self.repository.hold() })
    }

    fn take(&mut self, haul: Haul) {
        let own = &mut self.history.gathered;
        own.snapshots.extend(haul.gathered.snapshots);
        own.private_files.extend(haul.gathered.private_files);
        let room = MOST_IGNORED.saturating_sub(own.ignored.len());
        own.ignored.extend(haul.gathered.ignored.into_iter().take(room));
    }
}
