//! Everything that exists in one run, and what is to happen next.

use std::collections::BTreeMap;

use super::env::Env;
use super::host::Host;
use super::ledger::Ledger;
use super::repository::Repository;
use crate::api::TaskOptions;
use crate::core::{Binding, Effect, Entry, Machine, Now, Owner, Reply};
use crate::host::Batch;

/// What the ledger knows of keys and projects.
#[derive(Default)]
pub struct Labels {
    /// Each key's task, with the repository that it was asked for in.
    pub keys: BTreeMap<String, (String, &'static str)>,
    pub projects: BTreeMap<String, Binding>,
}

pub struct World {
    pub env: Env,
    pub host: Host,
    pub ledger: Ledger,
    pub labels: Labels,
    pub repository: Repository,
    /// Absent while the plugin is off.
    pub machine: Option<Machine>,
    /// By task number.
    pub tasks: Vec<Asked>,
    /// By time, and then by the order of scheduling.
    pub agenda: BTreeMap<(u64, u64), Happening>,
    scheduled: u64,
    pub owner: Owner,
    /// When the host process started, or will.
    pub booted_at: u64,
    /// When the plugin was last switched on, or will be.
    pub back_at: u64,
    /// The next outage comes after this many more effects and happenings.
    pub steps_to_outage: Option<u64>,
    /// Calls reach the host in order, and batches reach the machine in order.
    pub last_call_at: u64,
    pub last_batch_at: u64,
    /// By request id, when the last prompt call takes effect.
    pub prompts_under_way: BTreeMap<String, u64>,
    /// By session, how many have failed in a row.
    pub failed_flushes: BTreeMap<String, u32>,
}

pub enum Happening {
    Ask,
    Cancel(usize),
    Correct(usize),
    Leave(usize),
    PersonActs,
    Review,
    ClockJumps,
    Activate,
    /// The rest belong to one activation, and end with it.
    Write {
        entry: Entry,
        is_new: bool,
    },
    Call {
        effect: Effect,
        is_answered: bool,
    },
    Recorded(String, bool),
    Batch(Batch),
    LostBatches,
    Reply(Reply),
}

/// What a caller knows of its task.
#[derive(Default)]
pub struct Asked {
    pub at: u64,
    pub policy: TaskOptions,
    pub preset: Option<String>,
    /// That of its new session.
    pub directory: Option<String>,
    pub is_cancelled: bool,
    pub is_durable: bool,
    /// Its private copy has been made ready for it.
    pub is_prepared: bool,
    /// The commands that have really been begun for it.
    pub runs: Vec<super::runs::Begun>,
    /// A fault gave the machine a reason to give it up unsent.
    pub may_be_given_up: bool,
    /// It was told that its prompt had not run, and never would.
    pub was_told_unsent: bool,
    /// The last ending that anyone could have been told.
    pub ending: Option<Entry>,
    /// The clock jumped during its life. Only the wall clock tells a later host its age.
    pub saw_a_jump: bool,
    pub saw_a_crash: bool,
    /// Its session's disk took no flush, so the ledger alone vouches for its ending.
    pub lacks_a_flush: bool,
    /// Since when it has had work going that should have been stopped or denied.
    pub overdue_since: Option<u64>,
}

impl World {
    pub fn new(env: Env) -> Self {
        Self {
            env,
            host: Host::default(),
            ledger: Ledger::default(),
            labels: Labels::default(),
            repository: Repository::default(),
            machine: None,
            tasks: Vec::new(),
            agenda: BTreeMap::new(),
            scheduled: 0,
            owner: Owner::default(),
            booted_at: 0,
            back_at: 0,
            steps_to_outage: None,
            last_call_at: 0,
            last_batch_at: 0,
            prompts_under_way: BTreeMap::new(),
            failed_flushes: BTreeMap::new(),
        }
    }

    pub fn schedule(&mut self, at: u64, happening: Happening) {
        self.scheduled += 1;
        self.agenda.insert((at, self.scheduled), happening);
    }

    pub fn clocks(&self) -> Now {
        Now { uptime: self.env.now - self.booted_at, wall: self.env.wall() }
    }
}
