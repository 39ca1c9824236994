//! A caller as it is stored, so that a task's later parts get exactly the rights that it was asked with.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::caller::{Caller, Credential, Parent, Role};
use crate::api::NamedClient;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Asker {
    client: Option<String>,
    is_the_person: bool,
    name: Option<String>,
    directory: Option<String>,
    path: Option<String>,
    is_elsewhere: bool,
    parent: Option<Arc<Parent>>,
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
