//! What the page may ask for. None of it waits for a task, so watching never disturbs a caller.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::as_person::AsPerson;
use super::listing::{self, Query};
use super::{chart, detail, settings_panel};
use crate::api::methods as m;
use crate::api::{
    AddClientParams, ApplyParams, CheckoutParams, ClientRef, DiffParams, NoParams, RpcResult,
    TaskResolveParams, bad_params,
};
use crate::config::Config;
use crate::doors::rpc::Server;
use crate::engine::Service;
use crate::host::Environment;
use crate::text::parse_json;

pub struct Page {
    person: AsPerson,
    server: Arc<Server>,
    config: Arc<Config>,
    environment: Environment,
}

#[derive(Deserialize)]
#[serde(tag = "want", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Request {
    Settings,
    Watch,
    Senders { session_ids: Vec<String> },
    Tasks(Query),
    Chart,
    Task { task_id: String },
    Diff(DiffParams),
    Cancel { task_id: String },
    Resolve(TaskResolveParams),
    Apply(ApplyParams),
    Discard(CheckoutParams),
    Clients,
    AddClient { client: AddClientParams },
    RemoveClient(ClientRef),
}

impl Page {
    pub fn new(
        service: Arc<Service>,
        server: Arc<Server>,
        config: Arc<Config>,
        environment: Environment,
    ) -> Self {
        Self { person: AsPerson::new(service), server, config, environment }
    }

    /// The reply is JSON, with either `result` or `error`.
    pub async fn answer(&self, request: &str) -> String {
        match self.serve(request).await {
            Ok(result) => json!({"result": result}),
            Err(error) => json!({"error": error}),
        }
        .to_string()
    }

    async fn serve(&self, request: &str) -> RpcResult<Value> {
        let Self { person, server, config, environment } = self;
        Ok(match parse_json(request).map_err(|error| bad_params(error.to_string()))? {
            Request::Settings => json!(settings_panel::read(person, server, config, environment).await),
            Request::Watch => json!(listing::watch(person).await?),
            Request::Senders { session_ids } => json!(listing::senders(person, session_ids).await?),
            Request::Tasks(query) => json!(listing::page(person, &query).await?),
            Request::Chart => json!(chart::read(person).await?),
            Request::Task { task_id } => json!(detail::task(person, &task_id).await?),
            Request::Diff(task) => json!(detail::diff(person.call::<m::DiffTask>(task).await?)),
            Request::Cancel { task_id } => {
                person.service.request_cancel(&person.caller, &task_id).await?;
                json!({})
            }
            Request::Resolve(verdict) => json!(person.call::<m::ResolveTask>(verdict).await?.task_id),
            Request::Apply(task) => json!(person.call::<m::ApplyTask>(task).await?),
            Request::Discard(task) => json!(person.call::<m::DiscardTask>(task).await?),
            Request::Clients => json!(person.call::<m::ListClients>(NoParams {}).await?),
            Request::AddClient { client } => json!(person.call::<m::AddClient>(client).await?),
            Request::RemoveClient(client) => json!(person.call::<m::RemoveClient>(client).await?),
        })
    }
}
