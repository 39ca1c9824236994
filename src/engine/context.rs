//! What the parts of the engine share.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedSender;

use crate::api::TokenSource;
use crate::checkouts::Copies;
use crate::config::Config;
use crate::core::{Entry, Owner};
use crate::engine::admission::AdmissionState;
use crate::engine::background::gate::Gate;
use crate::engine::checks::commands::Commands;
use crate::engine::keyed_lock::KeyedLock;
use crate::engine::runtime::effects::EffectRunner;
use crate::engine::runtime::runner::Runner;
use crate::engine::runtime::wholes::DueWhole;
use crate::engine::waiting::waiters::Waiters;
use crate::home::Home;
use crate::host::{Environment, Host};
use crate::ledger::Ledger;
use crate::lifetime::Lifetime;

/// What the engine is given.
pub struct Surroundings {
    pub config: Arc<Config>,
    pub environment: Environment,
    pub host: Host,
    pub ledger: Ledger,
    pub home: Home,
    pub owner: Owner,
    pub lifetime: Lifetime,
    pub origin: String,
    pub token_source: TokenSource,
    pub token_path: PathBuf,
}

/// Each part keeps its own fields to its folder.
pub struct Context {
    pub around: Surroundings,
    pub admission: AdmissionState,
    pub runner: Arc<Runner>,
    pub waiters: Waiters,
    pub copies: Arc<Copies>,
    /// By a copy's id, held while a task is let into it, and while it is applied or removed. By a repository's
    /// path, held for the whole of an apply.
    pub copy_locks: KeyedLock,
    pub commands: Arc<Commands>,
    pub due_wholes: UnboundedSender<DueWhole>,
    /// Present in a background host.
    pub gate: Option<Gate>,
}

impl Context {
    /// Must be called inside the runtime. `gone` gets each task of which nothing is left running.
    pub fn new(
        around: Surroundings,
        gone: UnboundedSender<Entry>,
        due_wholes: UnboundedSender<DueWhole>,
    ) -> Arc<Self> {
        let Surroundings { config, host, ledger, environment, lifetime, .. } = &around;
        let copies = Arc::new(Copies::of(&around.home));
        let commands = Arc::new(Commands::new(
            host,
            around.home.clone(),
            lifetime.clone(),
            copies.clone(),
            config.host_timeout_ms / 2,
        ));
        let effects = EffectRunner {
            commands: commands.clone(),
            copies: copies.clone(),
            config: config.clone(),
            host: host.clone(),
            ledger: ledger.clone(),
            time_zone: environment.time_zone.clone(),
        };
        let (runner, run) = Runner::new(effects, environment, gone, lifetime.shutdown.clone());
        lifetime.workers.spawn(run);
        Arc::new(Self {
            admission: AdmissionState::new(&around.home),
            copies,
            commands,
            due_wholes,
            copy_locks: KeyedLock::default(),
            gate: environment.is_background.then(Gate::default),
            waiters: Waiters::new(config.max_sessions),
            around,
            runner,
        })
    }
}
