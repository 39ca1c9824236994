//! What a run on a task's result shows, when it is held against runs on three other snapshots:
//!
//! - the _base_, which is the files without the change;
//! - the new code under the old tests, which shows whether a pass rests on edited tests;
//! - the old code under the new tests, which shows whether those tests notice the change.

use super::findings::Findings;
use super::run::Run;
use crate::api::{CheckVerdict, NewTests, Proof};
use crate::core::reports::{Comparison, Doubt, Report, stages};

/// What runners and compilers print for a test that needs something which is not there.
const SIGNS_OF_MISSING_CODE: [&str; 8] = [
    "Cannot find module",
    "ERR_MODULE_NOT_FOUND",
    "does not provide an export named",
    "ImportError",
    "ModuleNotFoundError",
    "could not compile",
    "[build failed]",
    "error TS",
];

/// What is known of a change without a run.
#[derive(Clone, Debug, Default)]
pub struct Makeup {
    /// Those of the check, with its scripts spelt out.
    pub stages: Vec<String>,
    /// It adds, changes or deletes a test, or what runs tests.
    pub touches_tests: bool,
    /// The files that held tests before, or that decide what runs, and have changed.
    pub edited: Vec<String>,
    /// Those of them that have only gained lines.
    pub extended: Vec<String>,
    /// Files whose tests have changed, and cannot be taken apart from their code.
    pub inseparable: Vec<String>,
    /// A half of the change holds a file that nobody wrote in that form, which a formatter may refuse.
    pub has_spliced_files: bool,
}

/// The runs on the other snapshots, as far as they have been made.
#[derive(Default)]
pub struct OtherRuns {
    pub base: Option<Run>,
    pub old_tests: Option<Run>,
    pub new_tests: Option<Run>,
}

/// One run on a change, and all that it is judged by.
pub struct Case<'a> {
    pub run: &'a Run,
    pub makeup: &'a Makeup,
    pub allows_old_failures: bool,
    pub others: OtherRuns,
}

impl Case<'_> {
    pub fn needs_the_old_tests(&self) -> bool {
        // If the base fails, even a new file among the tests may be what silenced that.
        let may_rest_on_new_files = self.makeup.touches_tests && self.has_mended_the_base();
        self.may_be_accepted() && (!self.makeup.edited.is_empty() || may_rest_on_new_files)
    }

    /// Asked once the old tests have run.
    pub fn needs_the_new_tests(&self) -> bool {
        self.may_be_accepted()
            && self.makeup.touches_tests
            && self.others.base.is_some()
            && !self.failed_before()
    }

    pub fn findings(&self) -> Findings {
        let comparison = self.comparison();
        let own_counts = || self.run.report.as_deref().map(Report::counts);
        let mut findings = Findings {
            tests: comparison
                .as_ref()
                .map(|it| it.for_the_caller(self.makeup.touches_tests))
                .or_else(own_counts),
            faults: comparison.as_ref().map(Comparison::faults),
            ..Findings::default()
        };
        if self.is_red_without_harm() {
            findings.doubt = self.doubt().or_else(|| self.doubt_about_edits());
            findings.is_no_worse = findings.doubt.is_none();
        }
        if self.run.has_passed() || (self.allows_old_failures && findings.is_no_worse) {
            findings.original_tests = self.original_tests().filter(|_| !self.makeup.edited.is_empty());
            findings.new_tests = self.new_tests_that_fail();
            findings.proof = self.proof(findings.new_tests.is_some());
            if findings.proof.is_none() {
                findings.inseparable = self.makeup.inseparable.clone();
            }
        }
        findings
    }

    /// The edits to tell the caller of. Added lines are harmless if the old tests hold, and all still run.
    pub fn edited(&self, findings: &Findings) -> Vec<String> {
        let has_lost_tests = match self.others.base.as_ref().and_then(|base| base.report.as_ref()) {
            Some(_) => self.comparison().is_none_or(|it| !it.gone.is_empty() || it.fewer_tests() > 0),
            None => false,
        };
        let is_cleared = findings.original_tests == Some(CheckVerdict::Passed) && !has_lost_tests;
        let is_worth_telling = |path: &&String| !(is_cleared && self.makeup.extended.contains(path));
        self.makeup.edited.iter().filter(is_worth_telling).cloned().collect()
    }

    fn comparison(&self) -> Option<Comparison<'_>> {
        compare(self.others.base.as_ref()?, self.run)
    }

    fn may_be_accepted(&self) -> bool {
        self.run.has_passed()
            || (self.allows_old_failures && self.is_red_without_harm() && self.doubt().is_none())
    }

    fn is_red_without_harm(&self) -> bool {
        let may_have_been_red = self.others.base.as_ref().is_none_or(Run::has_failed);
        let has_failed = self.run.exit_code().is_some_and(|code| code != 0);
        has_failed && may_have_been_red && !self.comparison().is_some_and(|it| it.shows_harm())
    }

    fn doubt(&self) -> Option<Doubt> {
        let Some(comparison) = self.comparison() else { return Some(Doubt::Unread) };
        // Mocha exits with the number of its failures. Other codes from here on are a shell's, or a signal.
        let was_killed = self.run.exit_code().is_none_or(|code| !(1..126).contains(&code));
        if was_killed {
            return Some(Doubt::CutOff);
        }
        comparison.doubt().or_else(|| stages::doubt(&self.makeup.stages))
    }

    /// Without names, a broken test that was swapped for another shows only when the old tests run.
    fn doubt_about_edits(&self) -> Option<Doubt> {
        let has_names = self.run.report.as_ref().is_some_and(|report| report.names_every_pass());
        let is_clear =
            has_names || self.makeup.edited.is_empty() || self.original_tests() == Some(CheckVerdict::Passed);
        (!is_clear).then_some(Doubt::EditedUnnamed)
    }

    fn has_mended_the_base(&self) -> bool {
        match &self.others.base {
            Some(base) if self.run.has_passed() => base.has_failed() && base.files != self.run.files,
            _ => self.comparison().is_some_and(|it| !it.fixed.is_empty()),
        }
    }

    fn failed_before(&self) -> bool {
        let holds_under_the_old_tests =
            !self.makeup.touches_tests || self.original_tests() == Some(CheckVerdict::Passed);
        let may_hide_edits = self.makeup.inseparable.iter().any(|path| self.makeup.edited.contains(path));
        self.has_mended_the_base()
            && holds_under_the_old_tests
            && !may_hide_edits
            && !self.has_only_silenced()
    }

    /// Whether the tests that failed have only stopped running, as when the code now exits as it is imported.
    fn has_only_silenced(&self) -> bool {
        let under_the_old_tests = self.others.old_tests.as_ref().unwrap_or(self.run);
        let comparison = self.others.base.as_ref().and_then(|base| compare(base, under_the_old_tests));
        comparison.is_some_and(|it| it.has_only_silenced())
    }

    fn original_tests(&self) -> Option<CheckVerdict> {
        let old_tests = self.others.old_tests.as_ref().filter(|run| self.says_something(run))?;
        let is_whole = old_tests.report.as_ref().is_some_and(|it| !it.is_cut_off && !it.failing.is_empty());
        let fails_no_further = compare(self.run, old_tests).is_some_and(|it| it.newly_failing.is_empty());
        let holds = old_tests.has_passed() || (!self.run.has_passed() && is_whole && fails_no_further);
        if !holds {
            return Some(CheckVerdict::Failed);
        }
        let were_all_put_back = !self.makeup.inseparable.iter().any(|path| self.makeup.edited.contains(path));
        were_all_put_back.then_some(CheckVerdict::Passed)
    }

    fn new_tests_that_fail(&self) -> Option<NewTests> {
        let base = self.others.base.as_ref()?;
        let run =
            self.others.new_tests.as_ref().filter(|run| self.says_something(run) && run.has_failed())?;
        let failing = match (compare(base, run), &run.report) {
            (Some(comparison), _) => comparison.newly_failing,
            (None, Some(report)) if base.has_passed() => report.failing.iter().map(String::as_str).collect(),
            (None, _) => Vec::new(),
        };
        let unloadable = run.report.as_ref().map_or(&[][..], |report| &report.unloadable);
        let count = failing.iter().filter(|name| !unloadable.iter().any(|file| file == *name)).count();
        let cannot_load = count == 0 && (!failing.is_empty() || (lacks_code(run) && !lacks_code(base)));
        let is_news = base.has_passed() || count > 0 || cannot_load;
        is_news.then_some(NewTests { failed: (count > 0).then_some(count), cannot_load })
    }

    fn proof(&self, has_failing_new_tests: bool) -> Option<Proof> {
        let base = self.others.base.as_ref()?;
        if self.failed_before() {
            // A runner that reported the failure, and now reports nothing, may have been ended early.
            let has_fallen_silent = base.report.is_some() && self.run.report.is_none();
            return (!has_fallen_silent).then_some(Proof::FailedBefore);
        }
        if has_failing_new_tests {
            return Some(Proof::NewTests);
        }
        let notices_nothing = |run: &Run| {
            let is_as_the_base = compare(base, run).is_some_and(|it| it.newly_failing.is_empty());
            run.has_passed() || (!self.run.has_passed() && is_as_the_base)
        };
        let is_untested =
            !self.makeup.touches_tests || self.others.new_tests.as_ref().is_some_and(notices_nothing);
        (is_untested && self.makeup.inseparable.is_empty()).then_some(Proof::None)
    }

    fn says_something(&self, run: &Run) -> bool {
        let names_a_failure = run.report.as_ref().is_some_and(|report| !report.failing.is_empty());
        let may_be_the_splice =
            self.makeup.has_spliced_files && self.run.report.is_some() && !names_a_failure;
        run.has_passed()
            || (run.has_failed() && !run.lacks_its_program() && (!may_be_the_splice || lacks_code(run)))
    }
}

fn compare<'a>(before: &'a Run, after: &'a Run) -> Option<Comparison<'a>> {
    Some(Comparison::of(before.report.as_ref()?, after.report.as_ref()?))
}

fn lacks_code(run: &Run) -> bool {
    SIGNS_OF_MISSING_CODE.iter().any(|sign| run.output.contains(sign))
}
