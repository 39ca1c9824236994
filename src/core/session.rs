//! The one owner of a session: it has the only watch, and decides whose prompt goes next.

use std::collections::{BTreeSet, HashSet, VecDeque};

use super::effects::Effect;
use super::rules::{Rules, retry_delay};
use super::session_watch::SessionWatch;

/// The agent turns idle a moment after its turn ends, and the log does not show when.
const BUSY_RETRY_MS: u64 = 20;
/// The connections of a caller that dies close within this time of each other.
const LEAVING_MS: u64 = 100;
/// A disk that takes no flush must not keep tasks from ending. The ledger then vouches for them alone.
pub const MOST_FLUSH_ATTEMPTS: u32 = 4;

pub struct SessionOwner {
    pub id: String,
    pub watch: SessionWatch,
    /// Tells the replies to this watch from those to an earlier one.
    pub watch_number: u64,
    pub tasks: BTreeSet<String>,
    /// One ask at a time holds the session. The first here has it.
    pub slot: VecDeque<String>,
    held: VecDeque<Held>,
    /// Prompts go one at a time, so that they keep their order.
    handing_over: Option<String>,
    /// The tasks that are with the host. The session's settings are theirs until they end.
    lease: HashSet<String>,
    /// A new prompt would set off the old ones of these tasks.
    pub recovering: HashSet<String>,
    /// Tasks that cannot go on until the watch is current.
    waiting_for_watch: BTreeSet<String>,
    removals: Vec<String>,
    flush: Flush,
    busy_until: u64,
    /// The message, turn and read for which the queue was last restarted.
    last_restart: Option<(String, u32, u64)>,
    stall: Option<Stall>,
}

/// Attempts to get a turn going that have added nothing to the log.
struct Stall {
    seen: i64,
    since: u64,
}

pub struct Held {
    pub task_id: String,
    pub needs_an_idle_session: bool,
    pub takes_slot: bool,
    pub is_steer: bool,
    /// A cap on running tasks applies, and the scheduler has not let this one go.
    pub lacks_permit: bool,
    /// The task has been told to ask for that.
    pub is_next: bool,
    /// The task has been told that it has to wait.
    pub knows: bool,
}

#[derive(Default)]
struct Flush {
    wanted: Vec<String>,
    under_way: Vec<String>,
    failures: u32,
    retry_at: u64,
}

/// What a session's owner has to say to one of its tasks.
#[derive(Clone, Copy)]
pub enum Word {
    /// Something that it depends on has changed.
    Look,
    Wait,
    /// Only a permit is missing.
    AskForPermit,
    Send,
    /// Its settings would change the turn that it wants to join.
    SettingsOnASteer,
    /// The host has input for the session and starts no turn, however often it is woken.
    Stalled,
    Flushed {
        succeeded: bool,
    },
}

impl SessionOwner {
    pub fn new(id: &str, watch: SessionWatch, watch_number: u64) -> Self {
        Self {
            id: id.into(),
            watch,
            watch_number,
            tasks: BTreeSet::new(),
            slot: VecDeque::new(),
            held: VecDeque::new(),
            handing_over: None,
            lease: HashSet::new(),
            recovering: HashSet::new(),
            waiting_for_watch: BTreeSet::new(),
            removals: Vec::new(),
            flush: Flush::default(),
            busy_until: 0,
            last_restart: None,
            stall: None,
        }
    }

    pub fn is_in_use(&self) -> bool {
        !self.tasks.is_empty()
    }

    pub fn hold(&mut self, held: Held) {
        self.held.push_back(held);
    }

    /// Notes an attempt to get a turn going, and returns whether such attempts have failed for too long.
    pub fn is_stalled(&mut self, now: u64, rules: &Rules) -> bool {
        let seen = self.watch.fold.seen;
        self.stall.take_if(|stall| stall.seen != seen);
        let since = self.stall.get_or_insert(Stall { seen, since: now }).since;
        self.stall.take_if(|_| now - since > rules.longest_patience_ms).is_some()
    }

    /// The host was too busy for the task that was told to send. It keeps its place.
    pub fn hold_again(&mut self, held: Held, now: u64) {
        self.release(&held.task_id);
        self.held.push_front(held);
        self.busy_until = now + BUSY_RETRY_MS;
        self.watch.read_again();
    }

    pub fn handle_permit(&mut self, task_id: &str) {
        self.held
            .iter_mut()
            .filter(|held| held.task_id == task_id)
            .for_each(|held| held.lacks_permit = false);
    }

    /// The host has the task's prompt.
    pub fn handle_handover(&mut self, task_id: &str) {
        self.handing_over.take_if(|id| id == task_id);
        self.lease.insert(task_id.into());
    }

    /// The task will send nothing more, and needs no setting kept.
    pub fn release(&mut self, task_id: &str) {
        self.handing_over.take_if(|id| id == task_id);
        if !self.lease.remove(task_id) {
            self.held.retain(|held| held.task_id != task_id);
        }
        self.recovering.remove(task_id);
    }

    pub fn forget(&mut self, task_id: &str) {
        self.tasks.remove(task_id);
        self.leave_slot(task_id);
        self.watch.forget(task_id);
    }

    pub fn leave_slot(&mut self, task_id: &str) {
        self.slot.retain(|id| id != task_id);
    }

    /// The asks in line may be from the caller who has just left, and should then never be sent.
    pub fn expect_more_to_leave(&mut self, now: u64) {
        if !self.slot.is_empty() {
            self.busy_until = now + LEAVING_MS;
        }
    }

    /// If it is not, the task is told to look again once it is.
    pub fn is_current_for(&mut self, task_id: &str) -> bool {
        if !self.watch.is_current() {
            self.waiting_for_watch.insert(task_id.into());
        }
        self.watch.is_current()
    }

    /// Removals that are asked for together go to the host in one call.
    pub fn remove_queued(&mut self, message_ids: impl IntoIterator<Item = String>) {
        self.removals.extend(message_ids);
    }

    /// The task hears [`Word::Flushed`] once everything that is in the log now is on disk.
    pub fn flush_for(&mut self, task_id: &str) {
        self.flush.wanted.push(task_id.into());
    }

    pub fn handle_flushed(&mut self, succeeded: bool, now: u64) -> Vec<(String, Word)> {
        let flush = &mut self.flush;
        flush.failures = if succeeded { 0 } else { flush.failures + 1 };
        if succeeded || flush.failures >= MOST_FLUSH_ATTEMPTS {
            return flush.under_way.drain(..).map(|id| (id, Word::Flushed { succeeded })).collect();
        }
        flush.retry_at = now + retry_delay(flush.failures);
        flush.wanted.append(&mut flush.under_way);
        Vec::new()
    }

    /// Call it again after the tasks have heard what it returns, until that is nothing.
    pub fn advance(
        &mut self,
        now: u64,
        rules: &Rules,
        effects: &mut VecDeque<Effect>,
    ) -> Vec<(String, Word)> {
        let mut look = self.watch.fold.take_touched();
        if self.watch.is_current() {
            look.append(&mut self.waiting_for_watch);
        }
        if !look.is_empty() {
            return look.into_iter().map(|id| (id, Word::Look)).collect();
        }
        let session_id = self.id.clone();
        if !self.removals.is_empty() {
            let message_ids = std::mem::take(&mut self.removals);
            effects.push_back(Effect::RemoveQueued { session_id: session_id.clone(), message_ids });
        }
        if self.flush.under_way.is_empty() && !self.flush.wanted.is_empty() && self.flush.retry_at <= now {
            self.flush.under_way = std::mem::take(&mut self.flush.wanted);
            effects.push_back(Effect::Flush { session_id });
        }
        if !self.watch.is_current() || !self.recovering.is_empty() {
            return Vec::new();
        }
        if self.restart_if_parked(effects) && self.is_stalled(now, rules) {
            return self.tasks.iter().map(|id| (id.clone(), Word::Stalled)).collect();
        }
        self.choose_next(now)
    }

    pub fn poll_timeout(&self, now: u64) -> Option<u64> {
        let retries = [self.flush.retry_at, self.busy_until].into_iter().filter(|at| *at > now);
        retries.chain(self.watch.poll_timeout()).min()
    }

    /// A cancel or an error leaves the queue behind it parked until the next prompt. Returns whether
    /// it has asked for a restart.
    fn restart_if_parked(&mut self, effects: &mut VecDeque<Effect>) -> bool {
        let fold = &self.watch.fold;
        let blocks_a_task = self.lease.is_empty() && self.held.iter().any(|held| held.needs_an_idle_session);
        let Some(message) = fold.parked(blocks_a_task) else { return false };
        let restart = Some((message.id.clone(), fold.last_turn, self.watch.reads));
        if self.last_restart == restart {
            return false;
        }
        self.last_restart = restart;
        effects
            .push_back(Effect::RestartQueue { session_id: self.id.clone(), message_id: message.id.clone() });
        true
    }

    fn choose_next(&mut self, now: u64) -> Vec<(String, Word)> {
        let fold = &self.watch.fold;
        let mut is_free = self.lease.is_empty() && fold.is_idle();
        // One that may already hold the last permit must not be overtaken by one that needs it.
        let (mut words, mut has_one_at_the_cap) = (Vec::new(), self.held.iter().any(|held| held.is_next));
        for (at, held) in self.held.iter_mut().enumerate() {
            let has_slot = !held.takes_slot || self.slot.front() == Some(&held.task_id);
            let word = if has_slot && held.needs_an_idle_session && held.is_steer && fold.is_in_a_turn() {
                Word::SettingsOnASteer
            } else if !has_slot
                || (held.lacks_permit && !held.is_next && has_one_at_the_cap)
                || (held.needs_an_idle_session && !std::mem::take(&mut is_free))
            {
                if !std::mem::replace(&mut held.knows, true) {
                    words.push((held.task_id.clone(), Word::Wait));
                }
                continue;
            } else if held.lacks_permit {
                // One at a time, so that the session's prompts keep their order.
                has_one_at_the_cap = true;
                if !std::mem::replace(&mut held.is_next, true) {
                    words.push((held.task_id.clone(), Word::AskForPermit));
                }
                continue;
            } else if self.handing_over.is_none() && self.busy_until <= now {
                self.handing_over = Some(held.task_id.clone());
                self.lease.insert(held.task_id.clone());
                Word::Send
            } else {
                continue;
            };
            words.extend(self.held.remove(at).map(|held| (held.task_id, word)));
            break;
        }
        words
    }
}
