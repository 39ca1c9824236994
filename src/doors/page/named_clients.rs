//! The named clients in the settings panel: their list, the form that adds one, and their tokens.

use std::fmt::Display;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::as_person::AsPerson;
use super::off_thread::off_thread;
use crate::api::flag_values::positive;
use crate::api::methods::{AddClient, ListClients, Permissions};
use crate::api::{
    AddClientParams, AddedClient, Code, CostLimit, ErrorKind, NamedClient, NoParams, RpcResult, bad_params,
};
use crate::config::Config;
use crate::core::policy::presets::{Presets, SANDBOXED};
use crate::home::{Home, read_token_file};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Clients {
    items: Vec<NamedClient>,
    /// Those that a new one may be given.
    presets: Vec<String>,
    /// Those that it has unless the person chooses others.
    usual_presets: [&'static str; 2],
}

/// The form. Its limits come as they were typed, and are read as the CLI reads its flags.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    name: String,
    directories: Vec<String>,
    any_dir: bool,
    permission_presets: Vec<String>,
    max_running: String,
    max_tokens_per_day: String,
    max_cost_per_day: String,
    approve: bool,
}

pub async fn list(person: &AsPerson, config: &Config) -> RpcResult<Clients> {
    let catalog = person.call::<Permissions>(NoParams {}).await;
    let (options, default) = catalog.map(|it| (it.options, it.default_preset)).unwrap_or_default();
    let allowed = Presets { configured: config.allowed_permission_presets.clone(), default }.allowed();
    let presets =
        options.into_iter().map(|option| option.value).filter(|preset| allowed.contains(preset)).collect();
    Ok(Clients {
        items: person.call::<ListClients>(NoParams {}).await?.items,
        presets,
        usual_presets: SANDBOXED,
    })
}

pub async fn add(person: &AsPerson, form: Form) -> RpcResult<AddedClient> {
    let client = NamedClient {
        name: form.name,
        directories: form.directories,
        permission_presets: form.permission_presets,
        max_running: limit("maxRunning", &form.max_running, str::parse::<NonZeroUsize>)?,
        max_tokens_per_day: limit("maxTokensPerDay", &form.max_tokens_per_day, positive)?,
        max_cost_per_day: limit("maxCostPerDay", &form.max_cost_per_day, str::parse::<CostLimit>)?,
        approve: form.approve,
    };
    person.call::<AddClient>(AddClientParams { client, any_dir: form.any_dir }).await
}

/// Whoever is logged in to DSH could add a client with any limits, so its token is no secret from them.
pub async fn token(home: Home, name: String) -> RpcResult<String> {
    off_thread(move || {
        read_token_file(&home.client_token_path(&name))
            .map_err(|error| Code::NOT_FOUND.error(error.to_string()).of_kind(ErrorKind::ClientNotFound))
    })
    .await
}

/// An empty field is no limit. A refusal has the field's name as its details.
fn limit<T, E: Display>(field: &str, typed: &str, read: fn(&str) -> Result<T, E>) -> RpcResult<Option<T>> {
    if typed.trim().is_empty() {
        return Ok(None);
    }
    read(typed.trim()).map(Some).map_err(|why| {
        let refusal = bad_params(format!("`{field}`: {why}")).of_kind(ErrorKind::ClientBadLimit);
        refusal.with(|data| data.details = Some(field.into()))
    })
}
