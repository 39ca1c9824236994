//! The five routes, each a thin wording of an engine call.

use std::sync::Arc;

use hyper::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::discovery::Greeting;
use super::snapshot::Snapshot;
use super::{Door, Refusal};
use crate::api::params::{self, Object};
use crate::api::{Location, Place, RpcError, RpcResult, TaskResolveParams, Verdict, Work, bad_params};
use crate::http::{self, Response};
use crate::ledger::{DesktopRequest, Lookup, Purpose};
use crate::tasks::{Admitted, Found, Request, paths};
use crate::text::{decode, parse_json};

const SETTLED_TASKS_LISTED: u32 = 20;
/// Clients refuse a reply over 2 MiB. The rest of `/status` fits in what this leaves.
const LARGEST_TASK_LIST: usize = (2 << 20) - 4096;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Creation {
    id: String,
    text: String,
    cwd: String,
    client_id: Option<String>,
    character_id: Option<String>,
    #[serde(default)]
    persona: String,
    #[serde(default)]
    purpose: Purpose,
}

#[derive(Deserialize, JsonSchema)]
struct Resolution {
    status: ResolvedAs,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ResolvedAs {
    Completed,
    Cancelled,
    Failed,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status<'a> {
    #[serde(flatten)]
    greeting: &'a Greeting,
    storage_healthy: bool,
    tasks: Vec<Snapshot>,
}

impl Door {
    pub(super) async fn route(
        self: &Arc<Self>,
        method: &Method,
        path: &str,
        body: &[u8],
    ) -> Result<Response, Refusal> {
        let segments: Vec<_> = path.split('/').skip(1).collect();
        let (allowed, takes_body) = match segments[..] {
            ["status"] | ["tasks", _] => (Method::GET, false),
            ["tasks", _, "cancel"] => (Method::POST, false),
            ["tasks"] | ["tasks", _, "resolve"] => (Method::POST, true),
            _ => return Err(Refusal(StatusCode::NOT_FOUND, "no such route".into())),
        };
        if *method != allowed {
            return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, format!("use {allowed}")));
        }
        if !takes_body && !body.is_empty() {
            return Err(bad_params("this route takes no body").into());
        }
        let (status, found) = match segments[..] {
            ["tasks"] => self.create(body).await?,
            ["tasks", id] => (StatusCode::OK, self.require(id).await?),
            ["tasks", id, "cancel"] => {
                let found = self.require(id).await?;
                self.engine.request_cancel(&found)?;
                (StatusCode::ACCEPTED, found)
            }
            ["tasks", id, _] => (StatusCode::OK, self.resolve(id, body).await?),
            _ => return Ok(self.status().await),
        };
        Ok(http::json(status, &Snapshot::of(found.entry())))
    }

    async fn status(&self) -> Response {
        let tasks = async {
            RpcResult::Ok([self.tasks(true, u32::MAX).await?, self.tasks(false, SETTLED_TASKS_LISTED).await?])
        };
        let tasks = tasks.await;
        let storage_healthy = tasks.is_ok() && self.engine.ledger.problem().is_none();
        let mut tasks: Vec<_> =
            tasks.into_iter().flatten().flatten().map(|found| Snapshot::of(found.entry())).collect();
        // One that settled between the two reads is in both.
        let mut listed = std::collections::HashSet::new();
        tasks.retain(|task| listed.insert(task.id.clone()));
        // A client that cannot read `/status` submits nothing, so the list would never shrink again.
        let mut room = LARGEST_TASK_LIST;
        tasks.retain(|task| {
            let size = serde_json::to_vec(task).map_or(0, |json| json.len());
            let is_listed = size <= room || !task.is_settled();
            room = room.saturating_sub(if is_listed { size } else { 0 });
            is_listed
        });
        http::json(StatusCode::OK, &Status { greeting: &self.greeting, storage_healthy, tasks })
    }

    async fn create(self: &Arc<Self>, body: &[u8]) -> Result<(StatusCode, Found), Refusal> {
        let (id, desktop) = Creation::parse(object(body)?)?.check()?;
        // Spawned, because a client that drops after posting must cancel nothing.
        let door = self.clone();
        let admission = self.engine.workers.spawn(async move { door.admit(id, desktop).await });
        admission.await.map_err(|_| RpcError::unloading())?
    }

    async fn admit(&self, id: String, desktop: DesktopRequest) -> Result<(StatusCode, Found), Refusal> {
        let _alone = self.entrance.lock().await;
        if let Some(retained) = self.find(&id).await? {
            return Ok((StatusCode::OK, retained));
        }
        if self.engine.ledger.was_desktop_id_used(id.clone()).await.map_err(RpcError::from)? {
            return Err(Refusal(StatusCode::GONE, "this id was used, and its task has been pruned".into()));
        }
        let desktop = DesktopRequest { cwd: paths::directory("cwd", &desktop.cwd).await?, ..desktop };
        let unfinished = self.tasks(true, u32::MAX).await?.into_iter().map(|found| found.entry());
        if let Some(blocker) = unfinished.into_iter().find(|entry| entry.is_unfinished()) {
            let message = format!(
                "task {} is active or unknown; wait for it, cancel it or resolve it",
                blocker.record.id
            );
            return Err(Refusal(StatusCode::CONFLICT, message));
        }
        let request = Request {
            work: Work { text: desktop.text.clone(), ..Work::default() },
            place: Place {
                location: Location { cwd: Some(desktop.cwd.clone()), ..Location::default() },
                ..Place::default()
            },
            desktop: Some((id, desktop)),
            ..Request::default()
        };
        Ok(match self.engine.admit(request.into()).await? {
            Admitted::New(task, _) => (StatusCode::ACCEPTED, Found::Live(task)),
            Admitted::Replay(found) => (StatusCode::OK, found),
        })
    }

    async fn resolve(&self, id: &str, body: &[u8]) -> Result<Found, Refusal> {
        let status = match params::parse::<Resolution>(object(body)?)?.status {
            ResolvedAs::Completed => Verdict::Completed,
            ResolvedAs::Cancelled => Verdict::Aborted,
            ResolvedAs::Failed => Verdict::Error,
        };
        self.require(id).await?;
        self.engine.resolve(TaskResolveParams { task_id: id.into(), status, note: None }).await?;
        self.require(id).await
    }

    /// This door's token reaches no other door's tasks.
    async fn find(&self, id: &str) -> RpcResult<Option<Found>> {
        let found = self.engine.lookup(Lookup::Id(id.into())).await?;
        Ok(found.filter(|found| found.entry().record.desktop.is_some()))
    }

    async fn require(&self, id: &str) -> Result<Found, Refusal> {
        self.find(id).await?.ok_or_else(|| Refusal(StatusCode::NOT_FOUND, "no such task".into()))
    }

    async fn tasks(&self, unfinished: bool, limit: u32) -> RpcResult<Vec<Found>> {
        let mut tasks = Vec::new();
        for id in self.engine.ledger.desktop_ids(unfinished, limit).await? {
            tasks.extend(self.engine.lookup(Lookup::Id(id)).await?);
        }
        Ok(tasks)
    }
}

fn object(body: &[u8]) -> RpcResult<Object> {
    let text = decode(body).map_err(|error| bad_params(format!("the body {error}")))?;
    parse_json(&text).map_err(|error| bad_params(format!("the body must be a JSON object: {error}")))
}

impl Creation {
    /// Elsewhere strings are trimmed, and a blank one is absent. Here that would silently join
    /// someone else's chat, or work in a directory that the user never chose.
    fn parse(fields: Object) -> RpcResult<Self> {
        let exact = |name| match fields.get(name).and_then(|value| value.as_str()) {
            Some(text) if text.trim().is_empty() => Err(bad_params(format!("`{name}` must not be empty"))),
            text => Ok(text.map(String::from)),
        };
        let (cwd, client_id, character_id) = (exact("cwd")?, exact("clientId")?, exact("characterId")?);
        let trimmed: Self = params::parse(fields)?;
        Ok(Self { cwd: cwd.unwrap_or(trimmed.cwd), client_id, character_id, ..trimmed })
    }

    fn check(self) -> RpcResult<(String, DesktopRequest)> {
        let Self { id, text, cwd, client_id, character_id, persona, purpose } = self;
        if id.len() != uuid::fmt::Hyphenated::LENGTH || uuid::Uuid::try_parse(&id).is_err() {
            return Err(bad_params("`id` must be a UUID"));
        }
        let client_id = client_id.unwrap_or_else(|| "legacy".into());
        let character_id = character_id.unwrap_or_else(|| "default".into());
        for (name, value, limit) in [
            ("text", &text, 8000),
            ("persona", &persona, 8000),
            ("clientId", &client_id, 160),
            ("characterId", &character_id, 160),
        ] {
            if value.encode_utf16().count() > limit {
                return Err(bad_params(format!("`{name}` takes at most {limit} UTF-16 code units")));
            }
        }
        Ok((id, DesktopRequest { text, cwd, client_id, character_id, persona, purpose }))
    }
}
