//! Makes the further runs that `core::gates::proof` asks for, and gives a run its findings.

use super::isolated::Reuse;
use super::runner::{Errand, Runner};
use crate::api::RpcResult;
use crate::checkouts::{FileEdit, Inspection, Subject};
use crate::core::gates::proof::{Case, Makeup, OtherRuns};
use crate::core::gates::{Order, Run, output};

impl Runner {
    /// For a run on a task's result.
    pub async fn judge_result(
        &self,
        errand: Errand<'_>,
        run: Run,
        subject: Subject,
        inspection: Inspection,
    ) -> Run {
        let Inspection { makeup, halves, .. } = inspection;
        let requirements = &errand.order.requirements;
        if run.exit_code().is_none() || requirements.check.is_none() {
            return Run { edited: makeup.edited, report: None, whole_output: None, ..run };
        }
        // What other runs show of a check that has just been flaky could be chance too.
        let may_be_chance = errand.order.is_a_repeat && errand.order.way_back.is_none() && run.has_passed();
        let order = Order { is_a_repeat: false, ..errand.order.clone() };
        let errand = Errand { order: &order, ..errand };
        let mut case = case_of(&run, &makeup, &order, self.run_on_the_base(errand, &subject).await);
        if !requirements.skips_the_proof && !may_be_chance {
            if case.needs_the_old_tests() {
                case.others.old_tests = self.run_on_a_half(errand, &subject, halves.code, &run).await;
            }
            if case.needs_the_new_tests() {
                case.others.new_tests = self.run_on_a_half(errand, &subject, halves.tests, &run).await;
            }
        }
        let mut judged = judged(&case);
        if may_be_chance {
            judged.findings.proof = None;
        }
        judged
    }

    /// For a run on a merge. It is only held against the files that it was merged into.
    pub async fn judge_merge(&self, errand: Errand<'_>, run: Run, subject: Subject) -> RpcResult<Run> {
        if run.exit_code().is_none_or(|code| code == 0) {
            return Ok(run);
        }
        let order = Order { is_a_repeat: false, ..errand.order.clone() };
        let base = self.run_on(Errand { order: &order, ..errand }, subject.without_the_change()).await;
        let check = order.requirements.check.clone();
        let stages = self.copies.run(move |checkouts| checkouts.stages_on(&subject, check.as_ref())).await?;
        Ok(judged(&case_of(&run, &Makeup { stages, ..Makeup::default() }, &order, base)))
    }

    /// A follow-up is held against its change's base too, so it cannot pass off an earlier step's failure as old.
    async fn run_on_the_base(&self, errand: Errand<'_>, subject: &Subject) -> Option<Run> {
        let order = errand.order;
        let first_run = order.first_run.clone().filter(|run| run.files.as_ref() == Some(&subject.base));
        // A restart leaves the first run without its report, which the evidence still has.
        if first_run.as_ref().is_some_and(|run| run.report.is_some()) {
            return first_run;
        }
        let base = subject.without_the_change();
        if order.requirements.allows_old_failures && first_run.is_none() {
            return self.run_on(errand, base).await;
        }
        let stored = self.surroundings_of(errand, base).await.ok().flatten().and_then(|it| it.evidence());
        let stored = stored.map(|evidence| evidence.into_run());
        match first_run {
            Some(first_run) => Some(stored.filter(|stored| stored.end == first_run.end).unwrap_or(first_run)),
            None => stored,
        }
    }

    async fn run_on_a_half(
        &self,
        errand: Errand<'_>,
        whole: &Subject,
        edits: Vec<FileEdit>,
        own: &Run,
    ) -> Option<Run> {
        let subject = whole.clone();
        let half = self.copies.run(move |checkouts| checkouts.half_of(subject, &edits)).await.ok()?;
        if half.end == whole.end {
            return Some(own.clone());
        }
        self.run_on(errand, half).await
    }

    /// A run that cannot be made costs the detail, and never the verdict.
    async fn run_on(&self, errand: Errand<'_>, subject: Subject) -> Option<Run> {
        let (run, _) = self.evidence_for(errand, subject, Reuse::AsAFirstRun).await.ok()?;
        run.is_evidence().then_some(run)
    }
}

pub fn case_of<'a>(run: &'a Run, makeup: &'a Makeup, order: &Order, base: Option<Run>) -> Case<'a> {
    let allows_old_failures = order.requirements.allows_old_failures;
    Case { run, makeup, allows_old_failures, others: OtherRuns { base, ..OtherRuns::default() } }
}

/// Its run with the findings, and without what was only needed to find them.
pub fn judged(case: &Case) -> Run {
    let findings = case.findings();
    let mut run = Run { edited: case.edited(&findings), findings, report: None, ..case.run.clone() };
    let (Some(text), Some(tests)) = (run.whole_output.take(), &run.findings.tests) else { return run };
    if !tests.still_failing.is_empty() {
        let new_failures: Vec<_> = tests.broken.iter().chain(&tests.new_failures).collect();
        let news = output::about_tests(&text, &new_failures);
        if !news.is_empty() {
            run.output = output::failure_first(&format!("{news}\n[…]\n{}", run.output));
            run.excerpt =
                if case.allows_old_failures { news } else { format!("{news}\n[…]\n{}", run.excerpt) };
        }
    }
    run
}
