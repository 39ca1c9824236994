//! Works out which bridge to call. It looks afresh each time, since DSH may have restarted.
//! `__test__/twins/hosts.json` holds this and `lib/http-client/discovery.mjs` to the same answers.

use std::path::PathBuf;

use super::error::{ClientError, ClientResult};
use crate::config::DEFAULT_PATH;
use crate::home::{Endpoint, Home, env, read_token_file};

pub const SESSION_CREDENTIAL: &str = "DSH_RPC_SESSION";
const HOW_TO_START: &str = "Start DSH (the desktop app, or `dsh web`) with the dsh-rpc-bridge plugin enabled, or run `dsh-rpc start`";

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Client {
    /// The bridge's URL [default: DSH_RPC_URL, or the running DSH's]
    #[arg(long, global = true)]
    pub url: Option<String>,
    /// The bridge's token [default: DSH_RPC_TOKEN, or the token file]
    #[arg(long, global = true)]
    pub token: Option<String>,
    /// Which of several running hosts to call [default: DSH_RPC_PROFILE]
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// Call as this named client, with its token; see `dsh-rpc clients`
    #[arg(long = "client", global = true, value_name = "NAME")]
    pub named: Option<String>,
    /// Start DSH in the background if it is closed [default: DSH_RPC_START]
    #[arg(long, global = true)]
    pub start: bool,
    /// What it calls itself.
    #[arg(skip)]
    pub name: Option<String>,
    /// Where a new session goes if the request names no directory.
    #[arg(skip)]
    pub directory: Option<String>,
    /// Starts a background host for it. Without one, it starts the host as its own child.
    #[arg(skip)]
    pub relay: Option<super::relay::Relay>,
}

#[derive(Clone)]
pub struct Target {
    pub url: String,
    /// Where the URL came from, unless it was given.
    pub endpoint: Option<Endpoint>,
}

impl From<Endpoint> for Target {
    fn from(endpoint: Endpoint) -> Self {
        let url = match &endpoint {
            Endpoint { url, .. } if !url.is_empty() => url.clone(),
            Endpoint { origin, path, .. } => {
                format!("{origin}{}", if path.is_empty() { DEFAULT_PATH } else { path })
            }
        };
        Self { url: url.trim_end_matches('/').into(), endpoint: Some(endpoint) }
    }
}

impl Target {
    /// A host that has gone leaves its address behind, and any program may have that port by now.
    pub fn check_is_live(&self) -> ClientResult<()> {
        match &self.endpoint {
            Some(endpoint) if endpoint.pid != 0 && !Home::from_env().is_live(endpoint) => {
                Err(ClientError::Refused(String::new()))
            }
            _ => Ok(()),
        }
    }

    /// Adds to a refused connection what is known about the address.
    pub fn explain(&self, error: ClientError) -> ClientError {
        let ClientError::Refused(_) = error else { return error };
        let publisher = self.endpoint.as_ref().map_or_else(String::new, |endpoint| {
            format!(" (published by pid {}, started {})", endpoint.pid, endpoint.started_at)
        });
        let url = &self.url;
        ClientError::Refused(format!(
            "DSH is not running: nothing is listening for it. {HOW_TO_START}.\n  The address is {url}{publisher}; `dsh-rpc health --wait 30000` waits for it"
        ))
    }
}

impl Client {
    pub fn target(&self) -> ClientResult<Target> {
        if let Some(url) = self.given_url() {
            return Ok(Target { url: url.trim_end_matches('/').into(), endpoint: None });
        }
        self.endpoint(&Home::from_env()).map(Target::from)
    }

    /// The background host, with a client that calls no other.
    pub fn background_host(&self) -> Option<(Endpoint, Self)> {
        let host = Home::from_env().live_instances().into_iter().find(|instance| instance.background)?;
        let client = Self { url: Some(host.url.clone()), ..self.clone() };
        Some((host, client))
    }

    pub fn given_url(&self) -> Option<String> {
        self.url.clone().or_else(|| env("DSH_RPC_URL"))
    }

    pub(super) fn chosen_profile(&self) -> Option<String> {
        self.profile.clone().or_else(|| env("DSH_RPC_PROFILE"))
    }

    /// The live hosts that fit the chosen profile, and take calls.
    pub(super) fn candidates(&self, home: &Home) -> Vec<Endpoint> {
        let (mut live, profile) = (home.live_instances(), self.chosen_profile());
        live.retain(|instance| !instance.leaving && (profile.is_none() || instance.profile == profile));
        live
    }

    /// The other hosts of this home. Once the user has chosen one, only its background stand-in counts.
    pub(super) fn other_targets(&self, tried: &Target) -> Vec<Target> {
        let mut others = self.candidates(&Home::from_env());
        others.retain(|it| tried.endpoint.is_some() && (it.background || self.chosen_profile().is_none()));
        others.into_iter().map(Target::from).filter(|other| other.url != tried.url).collect()
    }

    pub fn token_path(&self, target: Option<&Target>) -> PathBuf {
        let home = Home::from_env();
        if let Some(name) = &self.named {
            return home.client_token_path(name);
        }
        if let Some(file) = env("DSH_RPC_TOKEN_FILE") {
            return file.into();
        }
        let endpoint = target.and_then(|target| target.endpoint.clone()).or_else(|| home.endpoint());
        endpoint.and_then(|endpoint| endpoint.token_file).unwrap_or_else(|| home.token_path())
    }

    pub fn token(&self, target: Option<&Target>) -> ClientResult<String> {
        let unusable = |error| {
            ClientError::Setup(match &self.named {
                Some(name) => {
                    format!("there is no client named \"{name}\"; add it with `dsh-rpc clients add`")
                }
                None => format!("no token: {error}; or pass --token, or set DSH_RPC_TOKEN"),
            })
        };
        // Inside DSH's sandbox the token file is hidden, and the session has a credential of its own.
        let of_session = || env(SESSION_CREDENTIAL).filter(|_| self.named.is_none());
        let from_file = || match read_token_file(&self.token_path(target)) {
            Ok(token) if token.is_empty() => Ok(of_session().unwrap_or_default()),
            Ok(token) => Ok(token),
            Err(error) => of_session().ok_or_else(|| unusable(error)),
        };
        let token = self
            .token
            .clone()
            .or_else(|| env("DSH_RPC_TOKEN").filter(|_| self.named.is_none()))
            .map_or_else(from_file, Ok)?;
        if token.is_empty() {
            return Err(ClientError::Setup(
                "the token is empty; delete the token file and reload the plugin, or pass --token".into(),
            ));
        }
        Ok(token)
    }

    fn endpoint(&self, home: &Home) -> ClientResult<Endpoint> {
        let mut live = self.candidates(home);
        if live.iter().any(|instance| !instance.background) {
            live.retain(|instance| !instance.background);
        }
        if let Some(profile) = self.chosen_profile() {
            let none = || {
                ClientError::NoAddress(format!(
                    "no running DSH has the profile \"{profile}\"; see `dsh-rpc instances`"
                ))
            };
            return the_only(live)?.ok_or_else(none);
        }
        let latest = home.endpoint();
        if let Some(latest) =
            latest.clone().filter(|it| live.iter().any(|live| live.pid == it.pid) && home.is_live(it))
        {
            return Ok(latest);
        }
        let path = home.endpoint_path();
        let none = || {
            ClientError::NoAddress(format!(
                "{} names no bridge. {HOW_TO_START}, or set DSH_HOME",
                path.display()
            ))
        };
        the_only(live)?.or(latest).ok_or_else(none)
    }
}

fn the_only(mut instances: Vec<Endpoint>) -> ClientResult<Option<Endpoint>> {
    if instances.len() > 1 {
        let urls = instances.iter().map(|instance| instance.url.as_str()).collect::<Vec<_>>().join(", ");
        return Err(ClientError::Setup(format!(
            "several running hosts fit; choose with --profile, or --url and one of: {urls}"
        )));
    }
    Ok(instances.pop())
}
