//! The ids of one scope's tasks end alike, so that a session's log alone shows which prompts came from
//! the same caller. Otherwise a caller could free a turn from its limits by steering it.

use sha2::{Digest, Sha256};

const MARK_BYTES: usize = 6;

/// `random_id` ends with a UUID, whose last group is replaced.
pub fn task_id_for(scope: Option<&str>, random_id: String) -> String {
    match scope.zip(random_id.rsplit_once('-')) {
        Some((scope, (start, _))) => format!("{start}-{}", hex::encode(&Sha256::digest(scope)[..MARK_BYTES])),
        None => random_id,
    }
}

pub fn have_one_caller(task_id: &str, other_id: &str) -> bool {
    let mark =
        |id| str::rsplit_once(id, '-').map(|(_, mark)| mark).filter(|mark| mark.len() == 2 * MARK_BYTES);
    mark(task_id).is_some_and(|own| Some(own) == mark(other_id))
}
