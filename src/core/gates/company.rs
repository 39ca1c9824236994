//! What a run counts for when other commands ran in the same repository meanwhile.
//!
//! Two suites that bind one port, or share one processor, can fail each other. So a failure in
//! _company_ says nothing until it has been seen alone.

use super::run::Run;

/// An agent's command cannot be made to wait, so even a run without other checks can have company.
const MOST_RUNS: usize = 3;

#[derive(Debug, PartialEq, Eq)]
pub enum Sequel {
    RepeatAlone,
    Counts,
    /// It has failed more than once.
    FailsForGood,
    /// Its command cannot bear company, and runs one at a time from now on.
    PassedAlone,
}

/// `number` counts from 1.
pub fn after(run: &Run, number: usize, had_company: bool) -> Sequel {
    let is_in_doubt = run.has_failed() && !run.lacks_its_program();
    match number {
        _ if is_in_doubt && had_company && number < MOST_RUNS => Sequel::RepeatAlone,
        1 => Sequel::Counts,
        _ if run.has_passed() => Sequel::PassedAlone,
        _ => Sequel::FailsForGood,
    }
}
