//! The checks of an ask that need no session, for a caller who must know before it sends any.

use std::path::Path;

use super::destination;
use super::request::Request;
use crate::api::{AskParams, ModelCatalog, PermissionCatalog, RpcResult, bad_params};
use crate::engine::models;

/// What the host has to offer.
pub struct Offer {
    pub models: ModelCatalog,
    pub presets: PermissionCatalog,
    pub session_ids: Vec<String>,
    pub workspace_ids: Vec<String>,
}

pub async fn precheck(ask: &AskParams, offer: &Offer) -> RpcResult<()> {
    let Offer { models: catalog, presets, session_ids, workspace_ids } = offer;
    let (session_id, location) = (&ask.place.session_id, &ask.place.location);
    for (what, id, known) in
        [("session", session_id, session_ids), ("workspace", &location.workspace_id, workspace_ids)]
    {
        if let Some(id) = id.as_ref().filter(|id| !known.contains(id)) {
            return Err(bad_params(format!("there is no {what} {id}; `dsh-rpc {what}s` lists them")));
        }
    }
    let is_in_git = |cwd: &String| Path::new(cwd).ancestors().any(|up| up.join(".git").exists());
    if let Some(cwd) = location.cwd.as_ref().filter(|cwd| ask.place.isolate && !is_in_git(cwd)) {
        return Err(bad_params(format!("`isolate` needs a git repository, and {cwd} is in none")));
    }
    let request = Request {
        work: ask.work.clone(),
        place: ask.place.clone(),
        key: ask.idempotency_key.clone(),
        ..Request::default()
    };
    request.check_shape()?;
    request.content().await?;
    destination::check(location).await?;
    let given = &ask.work.settings;
    given.permission_preset.iter().try_for_each(|preset| models::check_preset_exists(presets, preset))?;
    let is_new = session_id.is_none() && ask.place.project.is_none();
    let default = catalog.default.as_ref().filter(|_| is_new && given.reasoning_effort.is_some());
    let model = given.model.clone().or(default.map(|it| format!("{}/{}", it.provider, it.model)));
    model
        .iter()
        .try_for_each(|model| models::select(catalog, model, given.reasoning_effort.as_deref()).map(drop))
}
