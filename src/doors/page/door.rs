//! What the page may ask for. None of it waits for a task, so watching never disturbs a caller.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::desk::Desk;
use super::listing::{self, Query};
use super::{chart, detail, settings_panel};
use crate::api::methods::MethodId;
use crate::api::{RpcResult, Verdict, bad_params};
use crate::config::Config;
use crate::doors::rpc::Server;
use crate::engine::Service;
use crate::host::Environment;
use crate::text::parse_json;

pub struct Page {
    desk: Desk,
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
    Diff { task_id: String },
    Cancel { task_id: String },
    Resolve { task_id: String, status: Verdict },
    Apply { task_id: String },
    Discard { task_id: String },
    Clients,
    AddClient { client: Value },
    RemoveClient { name: String },
}

fn later(name: &str) -> RpcResult<MethodId> {
    MethodId::find(name).map(|found| found.0).ok_or_else(|| bad_params("unknown method"))
}

impl Page {
    pub fn new(
        service: Arc<Service>,
        server: Arc<Server>,
        config: Arc<Config>,
        environment: Environment,
    ) -> Self {
        Self { desk: Desk::new(service), server, config, environment }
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
        let Self { desk, server, config, environment } = self;
        let act = |method, task_id: String| desk.call::<Value>(method, json!({"taskId": task_id}));
        Ok(match parse_json(request).map_err(|error| bad_params(error.to_string()))? {
            Request::Settings => json!(settings_panel::read(desk, server, config, environment).await),
            Request::Watch => json!(listing::watch(desk).await?),
            Request::Senders { session_ids } => json!(listing::senders(desk, session_ids).await?),
            Request::Tasks(query) => json!(listing::page(desk, &query).await?),
            Request::Chart => json!(chart::read(desk).await?),
            Request::Task { task_id } => json!(detail::task(desk, &task_id).await?),
            Request::Diff { task_id } => json!(detail::diff(act(later("dsh.tasks.diff")?, task_id).await?)),
            Request::Cancel { task_id } => {
                desk.service.request_cancel(&desk.person, &task_id).await?;
                json!({})
            }
            Request::Resolve { task_id, status } => {
                desk.call(MethodId::ResolveTask, json!({"taskId": task_id, "status": status})).await?
            }
            Request::Apply { task_id } => act(later("dsh.tasks.apply")?, task_id).await?,
            Request::Discard { task_id } => act(later("dsh.tasks.discard")?, task_id).await?,
            Request::Clients => desk.call(later("dsh.clients.list")?, json!({})).await?,
            Request::AddClient { client } => desk.call(later("dsh.clients.add")?, client).await?,
            Request::RemoveClient { name } => {
                desk.call(later("dsh.clients.remove")?, json!({"name": name})).await?
            }
        })
    }
}
