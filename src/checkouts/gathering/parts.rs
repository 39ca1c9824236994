//! Takes the work of other copies in.

use crate::checkouts::copies::{OpenCopy, Reading};
use crate::checkouts::disk::{files, platform};
use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::root::Checkouts;
use crate::core::plans::Delta;
use crate::core::review::copy_life::Occasion;
use crate::core::review::{Apply, Refusal};
use crate::core::{ChangeId, CopyId, Snapshot, StepRef, TaskId};

const MOST_IGNORED: usize = 20;
const READABLE_BY_ALL: u32 = 0o044;

/// What an ended task gives a plan.
pub struct GivenWork {
    pub delta: Delta,
    pub change: ChangeId,
    /// The places, among the tasks before it, of those that it went on from.
    pub after: Vec<usize>,
}

impl Checkouts {
    /// Returns the files that the part ended with.
    pub fn gather(&self, plan: &CopyId, part: &StepRef) -> Result<Snapshot> {
        let mut own = self.open(&part.copy)?;
        let at = own.current_step(&part.task)?;
        let change = own.history.change(&own.history.steps[at].change);
        if !change.unresolved.is_empty() || !change.overwritten.is_empty() {
            return Err(Refusal::Unresolved([change.unresolved, change.overwritten].concat()).into());
        }
        let mut plan = self.open(plan)?;
        plan.note_what_no_snapshot_has(
            &own,
            &part.task,
            &Delta { from: change.base, to: change.end.clone() },
        )?;
        plan.save().map(|()| change.end)
    }

    /// One result for each of `tasks`. A task that went on from an earlier one gives only its own work.
    pub fn gather_given(&self, plan: &CopyId, tasks: &[StepRef]) -> Result<Vec<Result<GivenWork>>> {
        // Nobody else knows of the plan's copy yet, so no other order of these locks can meet this one.
        let mut plan = self.open(plan)?;
        let real_log = plan.repository.log()?;
        let (mut log, mut brought) = (real_log.clone(), Vec::<Vec<ChangeId>>::new());
        let mut gather = |task: &StepRef, brought: &mut Vec<Vec<ChangeId>>| {
            let mut own = self.open(&task.copy)?;
            if own.history.repository != plan.history.repository {
                return Err(CheckoutError::Unsupported(
                    "that task is for another repository than the plan".into(),
                ));
            }
            let at = own.current_step(&task.task)?;
            let step = own.history.steps[at].clone();
            let (change, protected) =
                (own.history.change(&step.change), own.protected_files_changed_by(&step)?);
            if !protected.is_empty() {
                return Err(Refusal::Protected(protected).into());
            }
            if !change.unresolved.is_empty() || !change.overwritten.is_empty() {
                return Err(Refusal::Unresolved([change.unresolved, change.overwritten].concat()).into());
            }
            let lineage = own.history.changes.lineage(&step.change, &real_log);
            let went_on_from =
                |changes: &Vec<ChangeId>| changes.iter().any(|it| lineage.unapplied.contains(it));
            let after = (0..brought.len()).filter(|earlier| went_on_from(&brought[*earlier])).collect();
            let reading =
                Reading::supposing(log.clone(), &own.folder, &own.history, own.repository.git.clone());
            let outstanding = reading.outstanding(&step.change)?;
            let delta = Delta { from: outstanding.from, to: outstanding.to };

            plan.note_what_no_snapshot_has(&own, &task.task, &delta)?;
            plan.history.changes.adopt(&own.history.changes, &step.change);
            plan.history.gathered.already_applied.extend(lineage.applied);
            log.add(Apply {
                number: log.next_number(),
                changes: lineage.unapplied.clone(),
                ..Apply::default()
            });
            brought.push(lineage.unapplied);
            Ok(GivenWork { delta, change: step.change, after })
        };
        let mut results = Vec::new();
        for task in tasks {
            results.push(gather(task, &mut brought));
            brought.resize(results.len(), Vec::new());
        }
        plan.save().map(|()| results)
    }

    /// For a part that another task has gone on from. Only its snapshots stay, and what exists nowhere else.
    pub fn hand_on(&self, part: &StepRef, is_in_use: bool) -> Result<()> {
        let mut copy = self.open(&part.copy)?;
        let at = copy.history.step_of(&part.copy, &part.task);
        copy.history.handed_on = Some(copy.history.steps[at].change.clone());
        copy.save()?;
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
    fn note_what_no_snapshot_has(&mut self, other: &OpenCopy, task: &TaskId, delta: &Delta) -> Result<()> {
        let gathered = &mut self.history.gathered;
        gathered.snapshots.extend([delta.from.clone(), delta.to.clone()]);
        gathered.private_files.extend(other.history.gathered.private_files.clone());
        let room = MOST_IGNORED.saturating_sub(gathered.ignored.len());
        gathered.ignored.extend(other.reading()?.standing(task).checkout.ignored.into_iter().take(room));
        for edit in
            other.repository.store.edits(&delta.from, &delta.to)?.into_iter().filter(|it| it.old.is_none())
        {
            let found =
                files::inspect(&other.folder.copy().join(&edit.path))?.filter(|found| found.is_file());
            let mode = found.map(|found| platform::mode(&found));
            if let Some(mode) = mode.filter(|mode| mode & READABLE_BY_ALL != READABLE_BY_ALL) {
                gathered.private_files.insert(edit.path, mode);
            }
        }
        Ok(())
    }
}
