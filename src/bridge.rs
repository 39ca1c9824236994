//! One activation of the plugin: everything that it starts, and the order in which it all stops.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::api::{PLUGIN, TokenSource, VERSION};
use crate::clock::{iso, now_ms};
use crate::config::{Config, ConfigError, Listen};
use crate::core::Owner;
use crate::doors::page::Page;
use crate::doors::{http, protocol2, rpc};
use crate::engine::{Service, Surroundings};
use crate::home::{self, Endpoint, Home, Launch, Registration, Secrets, Token, TokenError};
use crate::host::{Adapter, Environment, Host, Switchboard};
use crate::ledger::Ledger;
use crate::lifetime::Lifetime;
use crate::log::{COULD_NOT_START, Log};

/// For each of the two stages of a stop. The host gives all its plugins 5 s together.
const STOP_TIMEOUT: Duration = Duration::from_millis(1500);
/// Tokio wakes its idle blocking threads in turn. This is under two rounds of the job that keeps
/// `bridge.json` published, which would otherwise keep them all alive.
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error("this DSH lacks {}, without which no task can run; upgrade the plugin", .0.join(", "))]
    MissingCalls(Vec<String>),
    #[error("cannot listen on {0}: {1}; free the port, or change `listen`")]
    Listen(SocketAddr, io::Error),
    #[error("cannot start in {0}: {1}")]
    Io(std::path::PathBuf, io::Error),
}

/// Dropping it stops everything, and blocks until that is done. Fields drop in order.
pub struct Bridge {
    workers: Workers,
    pub token: Token,
    pub secrets: Secrets,
    /// The last hold on the ledger, whose threads finish their writes when it goes.
    page: Arc<Page>,
    _publication: Option<protocol2::Publication>,
    /// Last but for the log: while it stands, other hosts leave this one's tasks alone.
    _registration: Registration,
    _log: Arc<Log>,
}

/// The addon's own threads, and the futures on them.
struct Workers {
    runtime: Option<Runtime>,
    handle: tokio::runtime::Handle,
    lifetime: Lifetime,
}

impl Workers {
    fn start(log: &Log, shutdown: CancellationToken) -> io::Result<Self> {
        let dispatch = log.dispatch.clone();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .max_blocking_threads(4)
            .thread_keep_alive(IDLE_THREAD_LIFE)
            .thread_name("dsh-rpc")
            // Per thread, since a global subscriber would outlive this activation.
            .on_thread_start(move || std::mem::forget(tracing::dispatcher::set_default(&dispatch)))
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            lifetime: Lifetime { shutdown, ..Lifetime::default() },
        })
    }
}

impl Drop for Workers {
    /// Pending calls are answered, and held tasks recorded, before the threads go.
    fn drop(&mut self) {
        self.lifetime.shutdown.cancel();
        self.lifetime.workers.close();
        if let Some(runtime) = self.runtime.take() {
            let _ = runtime
                .block_on(async { tokio::time::timeout(STOP_TIMEOUT, self.lifetime.workers.wait()).await });
            runtime.shutdown_timeout(STOP_TIMEOUT);
        }
    }
}

impl Bridge {
    /// All or nothing. Blocks.
    pub fn start(
        mut environment: Environment,
        adapter: Arc<dyn Adapter>,
        switchboard: Arc<Switchboard>,
        shutdown: CancellationToken,
    ) -> Result<Self, StartError> {
        let config = Config::parse(environment.config.take())?;
        let host = Host::new(adapter, switchboard, config.host_timeout(), shutdown.clone());
        let home = Home::at(&environment.dsh_home);
        let in_home = |error| StartError::Io(home.dir().into(), error);
        home::create_private_dir(home.dir()).map_err(in_home)?;
        let log = Arc::new(Log::open(&home.log_path()).map_err(in_home)?);
        let _logging = tracing::dispatcher::set_default(&log.dispatch);
        let started = Self::open(config, environment, &home, host, log.clone(), shutdown);
        started.inspect_err(|error| tracing::error!(%error, "{COULD_NOT_START}"))
    }

    fn open(
        config: Config,
        mut environment: Environment,
        home: &Home,
        host: Host,
        log: Arc<Log>,
        shutdown: CancellationToken,
    ) -> Result<Self, StartError> {
        if !environment.missing_calls.is_empty() {
            return Err(StartError::MissingCalls(environment.missing_calls));
        }
        let in_home = |error| StartError::Io(home.dir().into(), error);
        let path = config
            .token_file
            .as_ref()
            .map_or_else(|| home.token_path(), |file| home::absolute(file.as_ref()));
        let env_token = environment.env_token.take();
        let (token, token_source) = Token::establish(config.token.as_deref(), env_token.as_deref(), &path)?;
        let unfiled_token = match token_source {
            TokenSource::Config => config.token.clone(),
            TokenSource::Env => env_token.map(|token| token.trim().into()),
            TokenSource::File | TokenSource::Generated => None,
        };
        if !config.unknown_keys.is_empty() {
            tracing::warn!(keys = ?config.unknown_keys, "these keys of the configuration mean nothing");
        }
        let workers = Workers::start(&log, shutdown).map_err(in_home)?;
        let handle = workers.handle.clone();
        let _inside = handle.enter();
        let socket = listen(&config.listen, home, environment.is_background)?;
        let address = socket.local_addr().map_err(in_home)?;
        if !environment.is_background {
            let recorded = home.record_launch(&launch(&environment, address.port()));
            recorded.unwrap_or_else(|error| tracing::warn!(%error, "could not record how DSH was started"));
        }
        let origin = origin(address);
        let owner = Owner { pid: std::process::id(), started_at: iso(environment.process_started_at) };
        let endpoint = Endpoint {
            pid_namespace: std::fs::read_link("/proc/self/ns/pid").ok(),
            url: format!("{origin}{}", config.path),
            origin: origin.clone(),
            path: config.path.clone(),
            version: VERSION.into(),
            plugin: PLUGIN.into(),
            pid: owner.pid,
            started_at: owner.started_at.clone(),
            updated_at: iso(now_ms()),
            token_file: Some(path.clone()),
            profile: environment.profile.clone(),
            background: environment.is_background,
            leaving: false,
        };
        let (config, lifetime) = (Arc::new(config), &workers.lifetime);
        let service = Service::new(Surroundings {
            config: config.clone(),
            environment: environment.clone(),
            host,
            ledger: Ledger::open(&home.ledger_path()),
            home: home.clone(),
            owner,
            lifetime: lifetime.clone(),
            origin,
            token_source,
            token_path: path,
        });
        let server = rpc::Server::new(service.clone(), config.clone(), lifetime.clone(), token.clone());
        let host_version = environment.host_version.as_deref();
        let opening = || protocol2::open(&service, &server, &config.protocol2, home, lifetime, host_version);
        let publication = config.protocol2.enabled.then(opening).transpose().map_err(in_home)?;
        let registration = Registration::new(home, &endpoint).map_err(in_home)?;
        rpc::listen(&server, socket, home);
        service.start();
        tracing::info!(version = VERSION, pid = endpoint.pid, url = endpoint.url, "listening");
        let secrets = Secrets::of(home, &config, environment.profile.as_deref());
        let page = Arc::new(Page::new(service, server, config, environment, unfiled_token));
        Ok(Self {
            workers,
            token,
            secrets,
            page,
            _publication: publication,
            _registration: registration,
            _log: log,
        })
    }

    /// Hands `reply` the answer to a request of the page's. Both are JSON. It does not block.
    pub fn answer_page(&self, request: String, reply: impl FnOnce(String) + Send + 'static) {
        let page = self.page.clone();
        self.workers.handle.spawn(async move { reply(page.answer(&request).await) });
    }
}

fn launch(Environment { runtime, profile, .. }: &Environment, port: u16) -> Launch {
    Launch {
        executable: runtime.executable.clone(),
        script: runtime.script.clone(),
        profile: profile.clone(),
        directory: std::env::current_dir().ok(),
        is_desktop: runtime.is_electron || profile.as_deref() == Some("desktop"),
        port,
    }
}

/// Port 0 prefers the port last published, so that a URL in a client's settings keeps working.
fn listen(
    Listen { address, port }: &Listen,
    home: &Home,
    is_background: bool,
) -> Result<TcpListener, StartError> {
    // A background host leaves the usual port free for the user's own DSH.
    let port = if is_background { &0 } else { port };
    let last_port = || match home.endpoint()? {
        _ if is_background || *port != 0 => None,
        Endpoint { background: true, .. } => Some(home.launch()?.port),
        Endpoint { origin, .. } => origin.rsplit(':').next()?.parse().ok(),
    };
    let again = last_port().and_then(|last| http::bind(*address, last).ok());
    again
        .map_or_else(|| http::bind(*address, *port), Ok)
        .map_err(|error| StartError::Listen((*address, *port).into(), error))
}

/// A wildcard cannot be dialled, so it is published as loopback.
fn origin(mut bound: SocketAddr) -> String {
    match bound.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => bound.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => bound.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{bound}")
}
