//! One merge of a plan: an agent resolves what really collides, and a package manager remakes the lockfiles.

use super::conductor::Conductor;
use super::parts::{Unstarted, why_it_failed};
use crate::api::{RpcError, TaskOptions, Until};
use crate::checkouts::{Lockfile, Merging};
use crate::core::gates::{Command, Gates, Requirements, Stage, output};
use crate::core::plans::wording::{self, Conflict};
use crate::core::plans::{Delta, Merged};
use crate::core::{Pinned, Snapshot, globs};
use crate::text::{first_chars, one_line};

/// Why the step is left out.
type Refused = String;

fn in_words(error: RpcError) -> Refused {
    error.message
}

impl Conductor {
    pub async fn merge(
        &self,
        step: usize,
        onto: &Snapshot,
        among: Vec<usize>,
        versions: Vec<Delta>,
    ) -> Result<Merged, Refused> {
        // Only a check can show that lines which were joined go together.
        let (plan, files, may_join) = (self.copy(), onto.clone(), self.look(|plan| plan.first_run.is_some()));
        let merging =
            self.cx.copies.run(move |checkouts| checkouts.merge_step(&plan, &files, &versions, may_join));
        let merging = merging.await.map_err(in_words)?;
        let mut merged =
            Merged { files: merging.files.clone(), joined: merging.joined.clone(), resolved_among: None };
        if !merging.marked.is_empty() || !merging.yielded.is_empty() {
            let paths = one_line(&[&merging.marked[..], &merging.yielded].concat().join(", "), 200);
            let resolved = self.resolve(step, onto, &among, &merging).await;
            merged.files = resolved
                .map_err(|why| format!("it collides with the steps before it in {paths}, and {why}"))?;
            merged.resolved_among = Some(among);
        }
        for lockfile in &merging.lockfiles {
            match self.remake(&merged.files, lockfile).await {
                Ok(files) => merged.files = files,
                Err(why) if lockfile.is_incomplete => {
                    return Err(format!("{} could not be made again: {why}", lockfile.path));
                }
                Err(_) => {}
            }
        }
        Ok(merged)
    }

    async fn resolve(
        &self,
        step: usize,
        onto: &Snapshot,
        among: &[usize],
        merging: &Merging,
    ) -> Result<Snapshot, Refused> {
        let Merging { files, marked, yielded, lockfiles, .. } = merging;
        let rivals = self.rivals(among, [&marked[..], yielded].concat()).await?;
        let asks = &self.brief.steps;
        let text = wording::request_to_resolve(&Conflict {
            later: asks.get(step).unwrap_or(&self.brief.ask),
            earlier: rivals
                .iter()
                .rev()
                .take(wording::MOST_STEPS_TOLD)
                .rev()
                .filter_map(|at| asks.get(*at))
                .collect(),
            marked,
            yielded,
            lockfiles: &Vec::from_iter(lockfiles.iter().map(|lockfile| lockfile.path.clone())),
        });
        // It has to edit the files that collide, whoever protects them.
        let mut protect = self.protection_of(&[among, &[step]].concat());
        let directory = self.cx.copies.checkouts.subdirectory_of(&self.copy());
        let collided = || marked.iter().chain(yielded).map(String::as_str);
        protect.retain(|glob| globs::matching(std::slice::from_ref(glob), &directory, collided()).is_empty());
        let shared = self.brief.ask.work.options.clone().of_one_session();
        let options = TaskOptions {
            check: None,
            no_check: false,
            setup: None,
            no_setup: true,
            until: Until::Settled,
            protect,
            ..shared
        };
        let pinned =
            Pinned { like: self.copy(), base: files.clone(), files: files.clone(), commands_of: None };
        let title = format!("Resolve: {}", self.look(|plan| plan.steps[step].title.clone()));
        let name = format!("resolve-{}-{}", step + 1, first_chars(files, 16));
        let part = match self.run_part(&name, self.request_of_a_helper(&title, text, options, pinned)).await {
            Ok(part) => part,
            Err(Unstarted::Halted(why)) => return Err(why),
            Err(Unstarted::Refused(error)) => return Err(error.message),
        };
        let resolved = match part.outcome.status.is_success() {
            true => self.gather(&part).await.map_err(in_words),
            false => {
                self.after_a_failure(&part).await;
                Err(format!("an agent could not resolve that. {}", why_it_failed(&part.outcome)))
            }
        };
        self.hand_on(&part).await;
        let (plan, onto, resolved, merging) = (self.copy(), onto.clone(), resolved?, merging.clone());
        let deltas = self.look(|plan| plan.deltas_of(&rivals));
        let judged = self.cx.copies.run(move |checkouts| {
            if !checkouts.markers_left(&plan, &onto, &resolved)?.is_empty() {
                return Ok(Err("the agent that was to resolve that left conflict markers".into()));
            }
            let drops_a_side = resolved == onto
                || checkouts.ignores_a_yield(&plan, &merging, &resolved)?
                || !checkouts.taken_back(&plan, &deltas, [&onto, &resolved])?.is_empty();
            Ok(if drops_a_side {
                Err("the agent that was to resolve that kept only one side".into())
            } else {
                Ok(resolved)
            })
        });
        judged.await.map_err(in_words)?
    }

    /// Those of the steps that changed one of these files.
    async fn rivals(&self, among: &[usize], paths: Vec<String>) -> Result<Vec<usize>, Refused> {
        let (plan, deltas) = (self.copy(), self.look(|plan| plan.deltas_of(among)));
        self.cx
            .copies
            .run(move |checkouts| checkouts.touching(&plan, &deltas, &paths))
            .await
            .map_err(in_words)
    }

    /// The command runs as a check does, in a check directory and under the plan's sandbox.
    async fn remake(&self, files: &Snapshot, lockfile: &Lockfile) -> Result<Snapshot, Refused> {
        let (plan, path, onto) = (self.copy(), lockfile.path.clone(), files.clone());
        let subject = self.cx.copies.run(move |checkouts| checkouts.subject_beside(&plan, onto, &path));
        let subject = subject.await.map_err(in_words)?;
        let command = Command { text: lockfile.command_to_remake.into(), runs_at_the_root: false };
        let own = self.read(|record| record.requirements()).unwrap_or_default();
        let callers_path = self.caller().await.and_then(|caller| caller.path);
        let requirements = Requirements { check: Some(command), setup: None, callers_path, ..own };
        let order =
            self.order(&Gates { requirements, ..Gates::default() }, Stage::After).await.map_err(in_words)?;
        let ran = self.stopped.run_until_cancelled(self.cx.commands.rewrite(order, subject)).await;
        let (run, mut rewritten) = ran.ok_or("the plan was stopped")?.map_err(in_words)?;
        if !run.has_passed() {
            let said = one_line(&output::within(&run.output, 300), 300);
            return Err(format!("`{}` failed. {said}", lockfile.command_to_remake));
        }
        rewritten.retain(|edit| edit.path == lockfile.path);
        let (plan, files) = (self.copy(), files.clone());
        self.cx
            .copies
            .run(move |checkouts| checkouts.gather_edits(&plan, &files, &rewritten))
            .await
            .map_err(in_words)
    }
}
