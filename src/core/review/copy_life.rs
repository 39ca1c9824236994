//! Whether a copy's files may be removed. Nothing else decides that, apart from the user's own discard.
//!
//! Its changes are snapshots, and outlast the files. A follow-up writes the files again.

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// What is in a copy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    pub has_unapplied_work: bool,
    /// Files that an agent wrote, and that git ignores.
    pub has_ignored_results: bool,
    /// A stash, or a branch that the agent has left.
    pub has_work_aside: bool,
    /// Ignored files that look like a tool's own.
    pub has_caches: bool,
    /// Packages, or a set-up's work, which a follow-up would have to wait for again.
    pub has_installs: bool,
    pub was_ever_changed: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Occasion {
    /// An agent is at work there, or something that a task left running.
    pub is_in_use: bool,
    /// Since its last task.
    pub idle_ms: u64,
    /// The user has asked for a clean-up.
    pub is_asked_for: bool,
    /// Its session has been archived, so no follow-up will come.
    pub is_archived: bool,
    /// Its task has presented files, which its caller is about to fetch.
    pub has_artifacts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    InUse,
    /// It holds something that exists nowhere else.
    UntilDiscarded,
    ForNow,
    Over,
}

pub fn decide(contents: Contents, occasion: Occasion) -> Life {
    if occasion.is_in_use {
        return Life::InUse;
    }
    if contents.has_unapplied_work || contents.has_ignored_results || contents.has_work_aside {
        return Life::UntilDiscarded;
    }
    let stays_for_ms = if occasion.is_asked_for {
        0
    } else if contents.has_installs && !occasion.is_archived {
        7 * DAY_MS
    } else if contents.was_ever_changed || contents.has_caches || occasion.has_artifacts {
        DAY_MS
    } else {
        0
    };
    if occasion.idle_ms >= stays_for_ms { Life::Over } else { Life::ForNow }
}
