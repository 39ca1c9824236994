//! What the agent is told after the prompt, about its copy and its check.

use crate::checkouts::Reserved;
use crate::core::{Record, gates};

const ABOUT_THE_LAST_COMMIT: &str = " What they had not committed is its last commit, so `git show` gives their \
    uncommitted changes. Leave that commit in place.";

pub fn notes(record: &Record, copy: Option<&Reserved>) -> impl Iterator<Item = String> + use<> {
    let about_the_copy = copy.filter(|copy| copy.is_new).map(|Reserved { made_for, has_uncommitted_work, .. }| {
        let commit = if *has_uncommitted_work { ABOUT_THE_LAST_COMMIT } else { "" };
        format!(
            "(You are in a private copy of the user's repository, with their installed packages. Your directory stands \
             for {made_for}. Where a path leads there, use the same file in the copy, and run nothing from there.{commit})"
        )
    });
    let about_the_check = record.gates.as_ref().filter(|it| it.checks()).map(|it| gates::briefing(&it.plan));
    about_the_copy.into_iter().chain(about_the_check)
}
