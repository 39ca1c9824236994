//! Who a request comes from, and what that lets it reach.

use std::sync::Arc;

use super::record::Record;
use crate::api::methods::{Audience, MethodId};
use crate::api::{Code, NamedClient, RpcError, RpcResult};
use crate::text::one_line;

const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub role: Role,
    /// A named client's name, or else what the caller calls itself. No access is decided by this.
    pub name: Option<String>,
    /// Where it is, if it says.
    pub directory: Option<String>,
    /// The DSH session whose command it is, if it says.
    pub parent: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub enum Role {
    /// The holder of the main token.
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

    /// The only scope whose tasks and sessions it may see, if it is held to one.
    pub fn scope(&self) -> Option<&str> {
        self.client().map(|client| client.name.as_str())
    }

    /// Its own spelling of a key or a binding's name.
    pub fn scoped(&self, name: &str) -> String {
        scoped(self.scope().unwrap_or_default(), name)
    }

    pub fn may_see(&self, record: &Record) -> bool {
        match &self.role {
            Role::Main | Role::Person => true,
            Role::App => record.desktop.is_some(),
            Role::Named(credential) => record.scope == credential.client.name,
        }
    }

    pub fn check_may_call(&self, method: MethodId) -> RpcResult<()> {
        match (method.audience(), self.client()) {
            (Audience::Owner, Some(client)) => {
                Err(client.refusal(&format!("may not call {}, which needs the main token", method.name())))
            }
            (Audience::Approvers, Some(client)) if !client.approve => Err(client.refusal(
                "may not decide approvals, since it was added without --approve; ask the person to decide in DSH's window",
            )),
            _ => Ok(()),
        }
    }
}

impl NamedClient {
    /// `limit` goes on from the client's name.
    pub fn refusal(&self, limit: &str) -> RpcError {
        Code::FORBIDDEN.error(format!("the client \"{}\" {limit}", self.name)).of_kind("client/limit")
    }
}

/// Keys and names are trimmed, so none of the main token's starts with a space.
pub fn scoped(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.into() } else { format!(" {scope} {name}") }
}
