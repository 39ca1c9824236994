//! The checks of an ask that need no session, for a caller who must know before it sends any.

use super::request::Request;
use super::{destination, settings};
use crate::api::{AskParams, ModelCatalog, PermissionCatalog, RpcResult};

pub async fn precheck(ask: &AskParams, models: &ModelCatalog, presets: &PermissionCatalog) -> RpcResult<()> {
    let request = Request {
        work: ask.work.clone(),
        place: ask.place.clone(),
        key: ask.idempotency_key.clone(),
        ..Request::default()
    };
    request.check_shape()?;
    request.content().await?;
    destination::check(&ask.place.location).await?;
    let given = &ask.work.settings;
    let valid: Vec<_> = presets.options.iter().map(|option| option.value.clone()).collect();
    given
        .permission_preset
        .iter()
        .try_for_each(|preset| settings::one_of(&valid, preset, "permission preset"))?;
    given
        .model
        .iter()
        .try_for_each(|model| settings::select(models, model, given.reasoning_effort.as_deref()).map(drop))
}
