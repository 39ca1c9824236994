//! What every run of a set-up or a check shares: its sandbox, and its place among the repository's other runs.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::benches::Benches;
use super::shell::{Invocation, Ran, Shell};
use crate::api::RpcResult;
use crate::checkouts::{Copies, SetUpPlace};
use crate::core::gates::company::{self, Sequel};
use crate::core::gates::{Command, End, Order, Run};
use crate::engine::keyed_lock::KeyedLock;
use crate::home::Home;
use crate::host::calls::Confinement;

/// Enough that a few set-ups which hang hold up nobody else.
const MOST_SET_UPS_AT_ONCE: usize = 16;
/// By these names, the set-up scripts of Cursor, Conductor and Codex find the two directories.
const NAMES_OF_THE_ORIGIN: [&str; 3] =
    ["ROOT_WORKTREE_PATH", "CONDUCTOR_ROOT_PATH", "CODEX_SOURCE_TREE_PATH"];
const NAMES_OF_THE_COPY: [&str; 2] = ["CONDUCTOR_WORKSPACE_PATH", "CODEX_WORKTREE_PATH"];

pub struct Runner {
    pub shell: Shell,
    pub home: Home,
    pub copies: Arc<Copies>,
    pub benches: Benches,
    pub room_for_set_ups: Semaphore,
    /// First runs that would show the same take turns, so that all but one find its evidence.
    pub turns: KeyedLock,
}

/// An order, as it is being carried out.
#[derive(Clone, Copy)]
pub struct Errand<'a> {
    pub order: &'a Order,
    /// The root of the user's repository, or their directory if it is in none.
    pub project: &'a str,
    pub stop: &'a CancellationToken,
}

/// What a command in a copy or a check directory is.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    SetUpOfACopy,
    /// A set-up or an install in a check directory.
    Preparation,
    Check,
}

impl Runner {
    pub fn new(shell: Shell, home: Home, copies: Arc<Copies>) -> Self {
        let room_for_set_ups = Semaphore::new(MOST_SET_UPS_AT_ONCE);
        Self {
            shell,
            home,
            copies,
            benches: Benches::default(),
            room_for_set_ups,
            turns: KeyedLock::default(),
        }
    }

    /// All of it but the command and its variables, under the sandbox of the order's session.
    pub fn invocation<'a>(&self, errand: Errand<'a>, directory: &'a str) -> Invocation<'a> {
        let Errand { order, project, .. } = errand;
        let confinement = Confinement {
            session_id: Some(&order.session_id),
            root: None,
            preset: order.preset.as_deref(),
            widest_preset: order.widest_preset.as_deref(),
            allowed_presets: order.allowed_presets.as_deref(),
            is_trusted: order.may_be_trusted && self.home.trusts(project.as_ref()),
        };
        Invocation {
            trustable: order.may_be_trusted.then_some(project),
            timeout_ms: order.requirements.timeout_ms(),
            ..Invocation::trial("", "", directory, confinement)
        }
    }

    /// Runs `command` in a copy or a check directory. Every path of the user's repository in it leads there.
    pub async fn run_at(&self, errand: Errand<'_>, place: &SetUpPlace, command: &Command, role: Role) -> Ran {
        let root = place.relocation.copy.to_string_lossy();
        let directory =
            if command.runs_at_the_root { root.clone() } else { place.directory.to_string_lossy() };
        let text = place.relocation.command(&command.text, std::env::home_dir().as_deref());
        let mut invocation = self.invocation(errand, &directory);
        invocation.command = &text;
        invocation.prelude = &place.prelude;
        invocation.is_a_check = role == Role::Check;
        invocation.confinement.root = Some(&root);
        if role != Role::SetUpOfACopy {
            // No session works there, and the task's may have been deleted since.
            invocation.confinement.session_id = None;
        }
        if role != Role::Check {
            invocation.variables.extend(NAMES_OF_THE_ORIGIN.map(|name| (name, errand.project)));
            invocation.variables.extend(NAMES_OF_THE_COPY.map(|name| (name, &*root)));
        }
        self.shell.run(invocation, errand.stop).await
    }

    /// Makes one run of the check with `attempt`, or more if company may have spoilt it.
    pub async fn among_others<T: Default, F>(
        &self,
        errand: Errand<'_>,
        attempt: impl Fn() -> F,
    ) -> RpcResult<(Run, T)>
    where
        F: Future<Output = RpcResult<(Ran, T)>>,
    {
        let Errand { order, project, stop } = errand;
        let command = order.requirements.check.as_ref().map_or("", |command| &command.text);
        let bench = self.benches.of(project);
        let mut number = 1;
        loop {
            let is_alone = order.is_a_repeat || number > 1 || self.benches.is_solitary(project, command);
            let Some(seat) = stop.run_until_cancelled(bench.sit(order.requirements.parallel, is_alone)).await
            else {
                return Ok((Run::new(End::Stopped), T::default()));
            };
            let (Ran { mut run, agents_directories, .. }, more) = attempt().await?;
            let had_company =
                seat.had_company() || agents_directories.iter().any(|it| self.is_of(project, it));
            match company::after(&run, number, had_company) {
                Sequel::RepeatAlone => number += 1,
                sequel => {
                    if sequel == Sequel::PassedAlone {
                        self.benches.note_solitary(project, command);
                    }
                    run.is_confirmed = sequel == Sequel::FailsForGood;
                    return Ok((run, more));
                }
            }
        }
    }

    /// Whether `directory` lies in `project` or in a copy of it.
    fn is_of(&self, project: &str, directory: &str) -> bool {
        match self.copies.id_around(directory) {
            Some(id) => self.copies.checkouts.origin_of(&id).is_some_and(|origin| origin == project),
            None => Path::new(directory).starts_with(project),
        }
    }
}
