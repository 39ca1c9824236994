//! Carries out one order for a set-up or a check: it looks at the files, runs the command, and notes what that wrote.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::shell::{self, Invocation, Shell};
use crate::api::{Code, RpcError, RpcResult};
use crate::checkouts::{CheckoutError, Edit, Place, Ran};
use crate::core::gates::{Command, End, Order, Run, Stage, edits, output, protected_among};
use crate::engine::keyed_lock::KeyedLock;
use crate::home::Home;
use crate::host::Host;
use crate::host::calls::Confinement;
use crate::lifetime::Lifetime;
use crate::review::Copies;

/// Enough that a few commands which hang hold up nobody else.
const MOST_AT_ONCE: usize = 16;
/// A snapshot leaves out what is installed, so a run stands for it only for a while.
const SHARED_FOR: Duration = Duration::from_secs(10 * 60);
const MOST_SHARED: usize = 200;
const MOST_EDITED: usize = 200;
/// By these names, the set-up scripts of Cursor, Conductor and Codex find the two directories.
const NAMES_OF_THE_ORIGIN: [&str; 3] =
    ["ROOT_WORKTREE_PATH", "CONDUCTOR_ROOT_PATH", "CODEX_SOURCE_TREE_PATH"];
const NAMES_OF_THE_COPY: [&str; 2] = ["CONDUCTOR_WORKSPACE_PATH", "CODEX_WORKTREE_PATH"];

pub struct Commands {
    pub(super) shell: Shell,
    home: Home,
    lifetime: Lifetime,
    pub(super) copies: Arc<Copies>,
    room: Semaphore,
    /// By task.
    stops: Mutex<HashMap<String, CancellationToken>>,
    /// Tasks that start from one snapshot take turns, so that all but the first find its run in `shared`.
    turns: KeyedLock,
    shared: Mutex<HashMap<String, (Instant, Run)>>,
}

impl Commands {
    /// An unload stops every run, and waits until what it wrote has been noted.
    pub fn new(host: &Host, home: Home, lifetime: Lifetime, copies: Arc<Copies>, patience_ms: u64) -> Self {
        let (stops, turns, shared) = Default::default();
        let shell = Shell { host: host.answering_during_an_unload(), patience_ms };
        Self { shell, home, lifetime, copies, room: Semaphore::new(MOST_AT_ONCE), stops, turns, shared }
    }

    /// From the moment this returns, [`Self::stop`] reaches the run.
    pub fn begin(self: Arc<Self>, order: Box<Order>) -> impl Future<Output = Run> {
        let stop = self.lifetime.shutdown.child_token();
        self.stops.lock().insert(order.task_id.clone(), stop.clone());
        self.lifetime.workers.clone().track_future(async move {
            let run = self.carry_out(&order, &stop).await;
            self.stops.lock().remove(&order.task_id);
            run.unwrap_or_else(|error| Run::new(End::NotStarted(error.message)))
        })
    }

    pub fn stop(&self, task_id: &str) {
        self.stops.lock().get(task_id).into_iter().for_each(CancellationToken::cancel);
    }

    /// For a run that is no step of a task. Dropping the future stops it, and `held` is kept until what
    /// it wrote has been noted.
    pub async fn run(self: &Arc<Self>, order: Order, held: impl Send + 'static) -> RpcResult<Run> {
        let (commands, stop) = (self.clone(), self.lifetime.shutdown.child_token());
        let _stop_on_leaving = stop.clone().drop_guard();
        let running = self.lifetime.workers.spawn(async move {
            let _held = held;
            commands.carry_out(&order, &stop).await
        });
        let run = running.await;
        if self.lifetime.shutdown.is_cancelled() {
            return Err(RpcError::unloading());
        }
        run.map_err(|_| Code::INTERNAL.error("the bridge failed while running the check; see its log"))?
    }

    async fn carry_out(&self, order: &Order, stop: &CancellationToken) -> RpcResult<Run> {
        let place = self.place(order).await?;
        let (edited, protected) = match place.clone().filter(|_| order.stage == Stage::After) {
            Some(place) => self.inspect(order, place).await?,
            None => Default::default(),
        };
        let command = if order.stage == Stage::Setup { &order.plan.setup } else { &order.plan.check };
        let is_done = |command: &&Command| {
            order.stage == Stage::Setup
                && place.as_ref().is_some_and(|it| it.set_up_with.as_ref() == Some(&command.text))
        };
        let run = match command.as_ref().filter(|command| !is_done(command)) {
            _ if !protected.is_empty() => {
                let output =
                    output::tail(&format!("protected files changed:\n{}", protected.join("\n"))).into();
                Run { output, ..Run::new(End::Protected(protected)) }
            }
            None => Run::new(End::Exited(0)),
            Some(command) => self.run_or_share(order, command, place.clone(), stop).await?,
        };
        Ok(Run { files: run.files.clone().or(place.map(|place| place.files.clone())), edited, ..run })
    }

    /// `None` outside a git repository.
    async fn place(&self, order: &Order) -> RpcResult<Option<Arc<Place>>> {
        let Order { copy_id, directory, start, plan, .. } = order.clone();
        let found = self.copies.run_slow(move |checkouts| match copy_id {
            Some(id) => checkouts.place_in_copy(&id, plan.callers_path.as_deref()).map(Some),
            None => match checkouts.place_at(directory.as_ref(), start) {
                Err(CheckoutError::NotARepository(_) | CheckoutError::GitMissing)
                    if plan.protect.is_empty() =>
                {
                    Ok(None)
                }
                Err(CheckoutError::NotARepository(_)) => {
                    Err(CheckoutError::Unsupported("`protect` needs a git repository".into()))
                }
                found => found.map(Some),
            },
        });
        Ok(found.await?.map(Arc::new))
    }

    /// The changed files that bear on the check, and those that are protected.
    async fn inspect(&self, order: &Order, place: Arc<Place>) -> RpcResult<(Vec<String>, Vec<String>)> {
        let plan = order.plan.clone();
        let inspected = self.copies.run(move |_| {
            let command = plan.check.as_ref().map_or("", |command| &command.text);
            let changed = place.edits(|path| edits::may_matter(path, command))?;
            let matters = |Edit { path, old, new }: &&Edit| {
                edits::may_matter(path, command)
                    && edits::matters(path, command, old.as_deref(), new.as_deref())
            };
            let edited = changed.iter().filter(matters).take(MOST_EDITED).map(|it| it.path.clone()).collect();
            let mut protected =
                protected_among(&plan.protect, &place.subdirectory, changed.iter().map(|it| &*it.path));
            protected.truncate(MOST_EDITED);
            Ok((edited, protected))
        });
        inspected.await
    }

    async fn run_or_share(
        &self,
        order: &Order,
        command: &Command,
        place: Option<Arc<Place>>,
        stop: &CancellationToken,
    ) -> RpcResult<Run> {
        let Some((copy_id, place)) = order.copy_id.clone().zip(place) else {
            let directory = order.directory.clone();
            let project = self.copies.run(move |checkouts| checkouts.project_of(directory.as_ref())).await?;
            let project = project.to_string_lossy();
            let prelude = shell::prelude_for(order.plan.callers_path.as_deref());
            let invocation = Invocation {
                command: &command.text,
                prelude: &prelude,
                ..self.invocation(order, &project, &order.directory, None)
            };
            return Ok(self.run_when_there_is_room(invocation, stop).await);
        };
        let Place { origin, subdirectory, files, set_up_with, .. } = &*place;
        let key = format!(
            "{:?}",
            (
                origin,
                subdirectory,
                files,
                set_up_with,
                command,
                &order.preset,
                order.plan.timeout_ms(),
                &place.prelude.replace(&*place.root.to_string_lossy(), ""),
                order.may_be_trusted && self.home.trusts(origin)
            )
        );
        let mut _turn = None;
        if order.stage == Stage::Before {
            let Some(turn) = stop.run_until_cancelled(self.turns.lock(&key)).await else {
                return Ok(Run::new(End::Stopped));
            };
            _turn = Some(turn);
            if let Some((_, run)) = self.shared.lock().get(&key).filter(|(at, _)| at.elapsed() < SHARED_FOR) {
                return Ok(run.clone());
            }
        }
        let run = self.run_in_copy(order, command, &place, stop).await;
        // A run on a task's changes also serves as the first run of its follow-up.
        let is_shared =
            order.stage == Stage::Before || (order.stage == Stage::After && place.files != place.base);
        if is_shared && !run.had_company && run.is_evidence() && !run.lacks_its_program() {
            let mut shared = self.shared.lock();
            shared.retain(|_, (at, _)| at.elapsed() < SHARED_FOR);
            if shared.len() < MOST_SHARED {
                shared.insert(key, (Instant::now(), run.clone()));
            }
        }
        if order.has_other_writers || run.had_company {
            return Ok(run);
        }
        let ran = match order.stage {
            Stage::Setup if run.has_passed() => Ran::SetUp(command.text.clone()),
            Stage::After => Ran::CheckOfTheResult,
            Stage::Setup | Stage::Before => Ran::Other,
        };
        let left =
            self.copies.run_slow(move |checkouts| checkouts.note_command(&copy_id, &place, ran)).await?;
        // A failure is of the files as they were. If it mended them, the next run is no sign of flakiness.
        Ok(Run { files: run.has_passed().then_some(left), ..run })
    }

    async fn run_in_copy(
        &self,
        order: &Order,
        command: &Command,
        place: &Place,
        stop: &CancellationToken,
    ) -> Run {
        let within = place.subdirectory.split_terminator('/').filter(|_| !command.runs_at_the_root);
        let directory = within.fold(place.root.clone(), |path, name| path.join(name));
        let [directory, root, origin] =
            [&directory, &place.root, &place.origin].map(|path| path.to_string_lossy());
        let named = NAMES_OF_THE_ORIGIN
            .map(|name| (name, &*origin))
            .into_iter()
            .chain(NAMES_OF_THE_COPY.map(|name| (name, &*root)));
        let invocation = Invocation {
            command: &place.relocated(&command.text),
            prelude: &place.prelude,
            variables: named.filter(|_| order.stage == Stage::Setup).collect(),
            ..self.invocation(order, &origin, &directory, Some(&root))
        };
        self.run_when_there_is_room(invocation, stop).await
    }

    /// All of it but the command and its variables. `project` is the user's, and `root` that of a copy.
    fn invocation<'a>(
        &self,
        order: &'a Order,
        project: &'a str,
        directory: &'a str,
        root: Option<&'a str>,
    ) -> Invocation<'a> {
        let confinement = Confinement {
            session_id: Some(&order.session_id),
            root,
            preset: order.preset.as_deref(),
            widest_preset: order.widest_preset.as_deref(),
            allowed_presets: order.allowed_presets.as_deref(),
            is_trusted: order.may_be_trusted && self.home.trusts(project.as_ref()),
        };
        Invocation {
            is_a_check: order.stage != Stage::Setup,
            trustable: order.may_be_trusted.then_some(project),
            timeout_ms: order.plan.timeout_ms(),
            ..Invocation::trial("", "", directory, confinement)
        }
    }

    async fn run_when_there_is_room(&self, invocation: Invocation<'_>, stop: &CancellationToken) -> Run {
        match stop.run_until_cancelled(self.room.acquire()).await {
            Some(_room) => self.shell.run(invocation, stop).await,
            None => Run::new(End::Stopped),
        }
    }
}
