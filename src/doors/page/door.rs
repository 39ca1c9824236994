//! What the page may ask for. None of it waits for a task, so watching never disturbs a caller.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::as_person::AsPerson;
use super::connections::Connections;
use super::listing::{self, Query};
use super::review::Failure;
use super::{chart, detail, file_view, named_clients, review, settings_panel, trust};
use crate::api::methods as m;
use crate::api::*;
use crate::config::Config;
use crate::doors::rpc::Server;
use crate::engine::Service;
use crate::home::Home;
use crate::host::Environment;
use crate::setup::McpClient;
use crate::text::parse_json;

pub struct Page {
    person: AsPerson,
    server: Arc<Server>,
    config: Arc<Config>,
    environment: Environment,
    connections: Arc<Connections>,
}

#[derive(Deserialize)]
#[serde(tag = "want", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Request {
    Settings,
    Watch,
    Senders { session_ids: Vec<String> },
    Tasks(Query),
    Chart { in_money: bool },
    Task { task_id: String },
    Thread { task_id: String },
    Outline { task_id: String },
    File(file_view::Request),
    Buttons { task_id: String, choices: Choices },
    Cancel { task_id: String },
    Resolve(TaskResolveParams),
    Apply { task_id: String, snapshot: String, choices: Choices },
    Undo(UndoParams),
    Rebase { task_id: String },
    Check { task_id: String },
    FollowUp { session_id: Option<String>, from: Option<String>, text: String, key: String },
    Discard(DiscardParams),
    Clients,
    AddClient(named_clients::Form),
    ClientToken { name: String },
    RemoveClient(ClientRef),
    Connections,
    Connect { client: McpClient, allow: bool },
    Disconnect { client: McpClient },
    Trusted,
    Trust { task_id: String },
    Distrust { repository: PathBuf },
}

impl Page {
    pub fn new(
        service: Arc<Service>,
        server: Arc<Server>,
        config: Arc<Config>,
        environment: Environment,
        unfiled_token: Option<String>,
    ) -> Self {
        let connections = Connections::new(environment.clone(), unfiled_token);
        Self { person: AsPerson::new(service), server, config, environment, connections }
    }

    /// The reply is JSON, with either `result` or `error`.
    pub async fn answer(&self, request: &str) -> String {
        match self.serve(request).await {
            Ok(result) => json!({"result": result}),
            Err(error) => json!({"error": Failure::from(error)}),
        }
        .to_string()
    }

    async fn serve(&self, request: &str) -> RpcResult<Value> {
        let Self { person, server, config, environment, connections } = self;
        let home = || Home::at(&environment.dsh_home);
        Ok(match parse_json(request).map_err(|error| bad_params(error.to_string()))? {
            Request::Settings => json!(settings_panel::read(person, server, config, environment).await),
            Request::Watch => json!(listing::watch(person).await?),
            Request::Senders { session_ids } => json!(listing::senders(person, session_ids).await?),
            Request::Tasks(query) => json!(listing::page(person, &query).await?),
            Request::Chart { in_money } => json!(chart::read(person, in_money).await?),
            Request::Task { task_id } => json!(detail::task(person, home(), &task_id).await?),
            Request::Thread { task_id } => json!(person.service.thread(&person.caller, &task_id).await?),
            Request::Outline { task_id } => json!(review::outline(person, &task_id).await?),
            Request::File(file) => json!(file_view::read(person, file).await?),
            Request::Buttons { task_id, choices } => json!(review::buttons(person, &task_id, choices).await?),
            Request::Cancel { task_id } => {
                crate::doors::other_hosts::cancel(&person.service, &person.caller, &task_id).await?;
                json!({})
            }
            Request::Resolve(verdict) => json!(person.call::<m::ResolveTask>(verdict).await?.task_id),
            Request::Apply { task_id, snapshot, choices } => {
                person.service.apply(&person.caller, &task_id, snapshot, choices).await?;
                json!({})
            }
            Request::Undo(task) => json!(person.call::<m::UndoTask>(task).await?),
            Request::Rebase { task_id } => {
                let params = RebaseParams { task_id, wait: Some(false), ..RebaseParams::default() };
                json!(person.call::<m::RebaseTask>(params).await?.task_id)
            }
            Request::Check { task_id } => {
                json!(person.call::<m::CheckTask>(CheckParams { task_id, command: None }).await?.check)
            }
            Request::FollowUp { session_id, from, text, key } => {
                let place = Place { session_id, from, ..Place::default() };
                json!(person.call::<m::Ask>(follow_up(place, text, key)).await?.task_id)
            }
            Request::Discard(task) => json!(person.call::<m::DiscardTask>(task).await?),
            Request::Clients => json!(named_clients::list(person, config).await?),
            Request::AddClient(form) => json!(named_clients::add(person, form).await?),
            Request::ClientToken { name } => json!(named_clients::token(home(), name).await?),
            Request::RemoveClient(client) => json!(person.call::<m::RemoveClient>(client).await?),
            Request::Connections => json!(connections.clone().list().await?),
            Request::Connect { client, allow } => json!(connections.clone().connect(client, allow).await?),
            Request::Disconnect { client } => json!(connections.clone().disconnect(client).await?),
            Request::Trusted => json!(trust::list(home()).await?),
            Request::Trust { task_id } => json!(trust::grant(person, home(), &task_id).await?),
            Request::Distrust { repository } => json!(trust::remove(home(), repository).await?),
        })
    }
}

fn follow_up(place: Place, text: String, key: String) -> AskParams {
    AskParams {
        work: Work {
            text,
            options: TaskOptions { until: Until::Settled, ..TaskOptions::default() },
            ..Work::default()
        },
        place,
        idempotency_key: Some(key),
        queue: true,
        durable: true,
        wait: Some(false),
        ..AskParams::default()
    }
}
