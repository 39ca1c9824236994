//! Who a request comes from, and which methods, tasks and sessions that lets it reach.

use std::sync::Arc;

use super::asker::{Asker, Parent};
use crate::api::methods::{Audience, MethodId};
use crate::api::{Code, ErrorKind, NamedClient, READ_ONLY, RpcError, RpcResult};
use crate::core::record::Record;
use crate::text::one_line;

const LONGEST_NAME: usize = 64;
pub const UNCONFINED: &str = "danger-full-access";
/// No client's name can hold a colon, so a session's scope is never a client's.
const SESSION_SCOPE: &str = "in:";

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub role: Role,
    /// A named client's name, or else what the caller calls itself. No access is decided by this.
    pub name: Option<String>,
    /// Where it is, if it says.
    pub directory: Option<String>,
    /// Its `PATH`, if it says.
    pub path: Option<String>,
    /// It is a model that has a project of its own, so it never means to write in DSH's directory.
    pub is_elsewhere: bool,
    /// The DSH session whose command it is.
    pub parent: Option<Arc<Parent>>,
}

#[derive(Clone, Debug, Default)]
pub enum Role {
    /// The holder of the main token, or a command of one of DSH's sessions.
    #[default]
    Main,
    /// Whoever is logged in at DSH's window.
    Person,
    /// A protocol 2 app.
    App,
    Named(Arc<Credential>),
}

/// A named client, and the token that it showed.
pub struct Credential {
    pub client: NamedClient,
    pub token: String,
}

impl std::fmt::Debug for Credential {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.client.fmt(formatter)
    }
}

impl Parent {
    /// A session of another host may have any preset, so it is taken to have the narrowest.
    pub fn new(
        session_id: &str,
        preset: Option<String>,
        directory: Option<String>,
        task: Option<&Record>,
    ) -> Self {
        let mut options = task.map(|task| task.policy.clone()).unwrap_or_default();
        if let Some(daily) = task.and_then(|task| task.options.allowance.as_ref()) {
            options.max_tokens = options.max_tokens.into_iter().chain(daily.tokens).min();
            options.max_cost = options.max_cost.into_iter().chain(daily.cost).min();
        }
        Self {
            scope: format!("{SESSION_SCOPE}{session_id}"),
            preset: preset.unwrap_or_else(|| READ_ONLY.into()),
            directory,
            depth: task.map_or(0, |task| task.options.depth.saturating_add(1)),
            options,
        }
    }
}

impl Caller {
    pub fn of(role: Role) -> Self {
        let caller = Self { role, ..Self::default() };
        Self { name: caller.scope().map(Into::into), ..caller }
    }

    /// A named client cannot call itself anything else.
    pub fn named(self, name: Option<&str>) -> Self {
        let name = name.filter(|_| self.client().is_none()).map(|name| one_line(name, LONGEST_NAME));
        Self { name: name.filter(|name| !name.is_empty()).or(self.name), ..self }
    }

    pub fn client(&self) -> Option<&NamedClient> {
        match &self.role {
            Role::Named(credential) => Some(&credential.client),
            _ => None,
        }
    }

    /// The session that it runs in, if that is in a sandbox.
    pub(super) fn confining_parent(&self) -> Option<&Parent> {
        self.parent.as_deref().filter(|parent| parent.preset != UNCONFINED)
    }

    /// The only scope whose tasks and sessions it may see, if it is held to one.
    pub fn scope(&self) -> Option<&str> {
        let of_client = self.client().map(|client| client.name.as_str());
        of_client.or(self.confining_parent().map(|parent| parent.scope.as_str()))
    }

    /// Its own spelling of a key or a binding's name.
    pub fn scoped(&self, name: &str) -> String {
        scoped(self.scope().unwrap_or_default(), name)
    }

    pub fn may_see(&self, record: &Record) -> bool {
        match (&self.role, self.scope()) {
            (Role::App, _) => record.desktop.is_some(),
            (_, scope) => scope.is_none_or(|scope| record.scope == scope),
        }
    }

    pub fn may_approve(&self) -> bool {
        self.confining_parent().is_none() && self.client().is_none_or(|client| client.approve)
    }

    pub fn check_may_call(&self, method: MethodId) -> RpcResult<()> {
        match method.audience() {
            Audience::Owner if self.scope().is_some() => {
                Err(self.refusal(&format!("may not call {}, which needs the main token", method.name())))
            }
            Audience::Approvers if !self.may_approve() => {
                let why = if self.confining_parent().is_some() {
                    ""
                } else {
                    ", since it was added without --approve"
                };
                Err(self.refusal(&format!(
                    "may not decide approvals{why}; ask the person to decide in DSH's window"
                )))
            }
            _ => Ok(()),
        }
    }

    /// `made_it` says whether the session was made for this caller's scope.
    pub fn check_may_use_session(&self, made_it: bool) -> RpcResult<()> {
        if self.scope().is_some() && !made_it {
            return Err(
                self.refusal("may use only the sessions that it made; `dsh.sessions.list` shows them")
            );
        }
        Ok(())
    }

    /// `limit` is the rest of a sentence that begins with who the caller is.
    pub fn refusal(&self, limit: &str) -> RpcError {
        let subject = match (self.confining_parent(), self.client()) {
            (Some(parent), _) => format!("a task that is delegated from a {} session", parent.preset),
            (None, Some(client)) => format!("the client \"{}\"", client.name),
            (None, None) => "this caller".into(),
        };
        Code::FORBIDDEN.error(format!("{subject} {limit}")).of_kind(ErrorKind::ClientLimit)
    }
}

impl Asker {
    pub fn of(caller: &Caller) -> Self {
        let Caller { role, name, directory, path, is_elsewhere, parent } = caller.clone();
        let client = caller.client().map(|client| client.name.clone());
        Self {
            client,
            is_the_person: matches!(role, Role::Person),
            name,
            directory,
            path,
            is_elsewhere,
            parent,
        }
    }

    /// `None` if it was a named client, which is no longer among `clients`.
    pub fn caller(&self, clients: impl FnOnce() -> Vec<NamedClient>) -> Option<Caller> {
        let Self { client, is_the_person, name, directory, path, is_elsewhere, parent } = self.clone();
        let role = match client {
            Some(own) => {
                let client = clients().into_iter().find(|client| client.name == own)?;
                Role::Named(Credential { client, token: String::new() }.into())
            }
            None if is_the_person => Role::Person,
            None => Role::Main,
        };
        Some(Caller { role, name, directory, path, is_elsewhere, parent })
    }
}

impl Record {
    /// The name of the named client that asked for it.
    pub fn named_client(&self) -> Option<&str> {
        Some(self.scope.as_str()).filter(|scope| !scope.is_empty() && !scope.starts_with(SESSION_SCOPE))
    }
}

/// Keys and names are trimmed, so none of the main token's starts with a space.
pub fn scoped(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.into() } else { format!(" {scope} {name}") }
}
