//! The user applies and undoes the changes of ended tasks, edits their own files, and has copies cleared away.
//! What the two decisions allow is held against the files themselves.

use super::files::{Files, Quality};
use super::journal::Invariant::{GoodWorkIsApplied, NoWorkLost, PassesAreTrue};
use super::parties::task_number;
use super::repository::TaskResult;
use super::world::{Happening, World};
use crate::api::{CheckVerdict, Checkout, CheckoutState};
use crate::core::review::apply::{self, Decision, Evidence, Facts, OwnCheck, Wish};
use crate::core::review::copy_life::{self, Contents, Life, Occasion};
use crate::core::review::{self, Apply, Change, Checked, Standing};
use crate::core::{ChangeId, Entry, TaskId};

const PATHS: u64 = 12;
const DAY_MS: u64 = 24 * 60 * 60 * 1000;

impl World {
    /// An ended task in a copy has a change, which goes on from that of the task before it in its session.
    pub fn offer_for_review(&mut self, entry: &Entry) {
        if entry.record.checkout.is_none() || entry.never_ran() {
            return;
        }
        let (repository, random) = (&mut self.repository, &mut self.env.random);
        let is_of_its_session =
            |earlier: &&TaskResult| earlier.entry.record.session_id == entry.record.session_id;
        let earlier =
            repository.results.values().filter(is_of_its_session).max_by_key(|it| it.written.1.serial);
        let parent = earlier.map(|earlier| earlier.change.clone());
        let start = match parent.as_ref().and_then(|parent| repository.changes.get(parent)) {
            Some(parent) => parent.clone(),
            None => Change::empty(repository.store.record(&repository.users)),
        };
        let number = task_number(&entry.record.id);
        // A path of its own, so that what it wrote can be looked for later. The user edits these too.
        let written = (number as u64 % PATHS, repository.edit(Quality::draw(random)));
        let files = repository.store.files(&start.end).with(written.0, written.1);
        let end = repository.store.record(&files);
        if files.pass() && own_check(entry) == OwnCheck::Passed {
            repository.passes.insert(end.clone());
        }
        let change = ChangeId::new(&entry.record.id);
        let parents = Vec::from_iter(parent);
        repository
            .changes
            .insert(change.clone(), Change { base: start.base, end, parents, ..Change::default() });
        let result =
            TaskResult { entry: entry.clone(), change, written, has_ignored_results: random.chance(20) };
        repository.results.insert(number, result);
        for _ in 0..4 {
            let at = self.env.within(self.env.scenario.span_ms);
            self.schedule(at, Happening::Review);
        }
    }

    pub fn review(&mut self) {
        let results: Vec<_> = self.repository.results.values().cloned().collect();
        let result = &results[self.env.random.index(results.len())];
        match self.env.random.below(10) {
            0 | 1 => self.edit_the_users_files(),
            2 => self.repository.is_on_another_branch ^= self.env.random.chance(40),
            3 => self.undo(result),
            4 => self.tidy(result),
            _ => self.apply(result),
        }
        results.iter().for_each(|result| self.check_pass(result));
    }

    fn edit_the_users_files(&mut self) {
        let content = self.repository.edit(Quality::draw(&mut self.env.random));
        self.repository.users.0.insert(self.env.random.below(PATHS), content);
    }

    fn apply(&mut self, result: &TaskResult) {
        let random = &mut self.env.random;
        let wish = Wish {
            force: random.chance(20),
            check: random.chance(20),
            no_check: random.chance(15),
            ..Wish::default()
        };
        let is_open = random.chance(90);
        let mut last_run = None;
        for checks in 0..=apply::MOST_CHECKS {
            let repository = &mut self.repository;
            let (from, to) = repository.outstanding(&result.change);
            let merged = Files::merge(&from, &repository.users, &to);
            let after = merged.as_ref().ok().map(|files| repository.store.record(files));
            let own_check = own_check(&result.entry);
            let evidence = match (&after, &last_run) {
                _ if own_check == OwnCheck::None => Evidence::NoCheck,
                (Some(after), _) if repository.passes.contains(after) => Evidence::Passed,
                (Some(_), Some((files, failure))) if after.as_ref() == Some(files) => *failure,
                _ => Evidence::Missing,
            };
            let facts = Facts {
                wish: wish.clone(),
                own_check,
                evidence,
                brings_nothing: from == to,
                moved: repository.is_on_another_branch.then(|| ("main".into(), "other".into())),
                conflicts: merged.clone().err().unwrap_or_default(),
                can_run_checks: is_open,
                checks,
                ..Facts::default()
            };
            match apply::decide(&facts) {
                Decision::Apply(verdict) => return self.write_change(result, merged, verdict, &facts),
                Decision::Refuse(refusal) => {
                    let is_good = matches!(own_check, OwnCheck::None | OwnCheck::Passed)
                        && checks < apply::MOST_CHECKS
                        && facts.moved.is_none()
                        && merged.is_ok_and(|files| files.pass());
                    self.env.meet_if(
                        matches!(evidence, Evidence::Failed { .. }),
                        "a merged result fails its check",
                    );
                    return self.env.require(!is_good, GoodWorkIsApplied, format_args!("{refusal}"));
                }
                Decision::CheckFirst => {
                    let (files, after) = (merged.unwrap(), after.unwrap());
                    if files.pass() {
                        repository.passes.insert(after);
                    } else {
                        let fails_without_the_change = !repository.users.pass();
                        last_run = Some((after, Evidence::Failed { fails_without_the_change }));
                    }
                    if self.env.random.chance(25) {
                        self.env.meet("the user edits during a check");
                        self.edit_the_users_files();
                    }
                }
            }
        }
        self.env.require(false, GoodWorkIsApplied, format_args!("an apply asks for checks for ever"));
    }

    fn write_change(
        &mut self,
        result: &TaskResult,
        merged: Result<Files, Vec<String>>,
        verdict: Option<CheckVerdict>,
        facts: &Facts,
    ) {
        let (env, repository) = (&mut self.env, &mut self.repository);
        let Ok(files) = merged else {
            return env.require(false, NoWorkLost, format_args!("a change is applied over a conflict"));
        };
        let changes = repository.changes.lineage(&result.change, &repository.log).unapplied;
        if changes.is_empty() {
            return;
        }
        let is_unchecked = facts.wish.force || facts.wish.no_check || !facts.can_run_checks;
        let is_sound = files.pass() || is_unchecked || verdict.is_none();
        env.require(is_sound, PassesAreTrue, format_args!("failing files are applied unasked"));
        let keeps_the_rest = repository.users.0.keys().all(|path| files.0.contains_key(path));
        env.require(keeps_the_rest, NoWorkLost, format_args!("an apply takes a file away"));
        env.meet_if(changes.len() > 1, "an apply brings an earlier task along");
        env.meet_if(verdict == Some(CheckVerdict::Stale), "a change is applied unchecked");
        let checked =
            verdict.map(|verdict| Checked { command: "test".into(), verdict, rests_on: Vec::new() });
        repository.log.add(Apply {
            number: repository.log.next_number(),
            task: TaskId::new(&result.entry.record.id),
            changes,
            before: repository.store.record(&repository.users),
            after: repository.store.record(&files),
            checked: Some(Vec::from_iter(checked)),
            ..Apply::default()
        });
        repository.users = files;
    }

    fn undo(&mut self, result: &TaskResult) {
        let repository = &mut self.repository;
        let Some(apply) = repository.log.bringing(&result.change).cloned() else { return };
        let [before, after] = [&apply.before, &apply.after].map(|it| repository.store.files(it));
        if let Ok(files) = Files::merge(&after, &repository.users, &before) {
            self.env.meet("an apply is undone");
            repository.users = files;
            repository.log.add_undo(apply.number);
        }
    }

    fn tidy(&mut self, result: &TaskResult) {
        let (from, to) = self.repository.outstanding(&result.change);
        let random = &mut self.env.random;
        let contents = Contents {
            has_unapplied_work: from != to,
            has_ignored_results: result.has_ignored_results,
            has_installs: random.chance(50),
            was_ever_changed: true,
            ..Contents::default()
        };
        let id = &result.entry.record.id;
        let is_in_use = self.machine.as_ref().is_some_and(|machine| machine.entry(id).is_some());
        let occasion = Occasion {
            is_in_use,
            idle_ms: random.duration(30 * DAY_MS),
            is_asked_for: random.chance(50),
            ..Occasion::default()
        };
        if copy_life::decide(contents, occasion) == Life::Over {
            self.env.meet("a copy is cleared away");
            let is_safe =
                self.repository.was_ever_given(result.written) && !result.has_ignored_results && !is_in_use;
            self.env.require(is_safe, NoWorkLost, format_args!("the copy of {id} goes with its work in it"));
        }
    }

    /// What any door would say of an applied task.
    fn check_pass(&mut self, result: &TaskResult) {
        let repository = &self.repository;
        let applied_by = repository.changes.applied_by(&result.change, &repository.log);
        let Some((apply, gates)) = applied_by.zip(result.entry.record.gates.as_ref()) else { return };
        let checkout = Checkout {
            path: String::new(),
            state: CheckoutState::Applied,
            unapplied: Default::default(),
            ignored: Vec::new(),
            has_work_aside: false,
            problem: None,
        };
        let standing = Standing { checkout, end: None, applied_by: Some(apply.clone()) };
        let verdict = review::verdict(gates, Some(&standing)).and_then(|check| check.verdict);
        if matches!(verdict, Some(CheckVerdict::Passed | CheckVerdict::Flaky)) {
            self.env.meet("an applied change has passed");
            let claim = format_args!("{} has passed, on files that fail", result.entry.record.id);
            self.env.require(repository.store.files(&apply.after).pass(), PassesAreTrue, claim);
        }
    }
}

fn own_check(entry: &Entry) -> OwnCheck {
    entry.record.gates.as_ref().map(|gates| gates.own_check()).unwrap_or_default()
}
