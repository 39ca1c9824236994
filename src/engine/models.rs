//! Checks a model, an effort and a preset against the host's catalogs, before anything is created or changed.

use crate::api::{ModelCatalog, PermissionCatalog, RpcResult, Selection, Settings, bad_params};
use crate::core::{Prices, Record};
use crate::host::{Host, calls};

pub fn check_preset_exists(catalog: &PermissionCatalog, preset: &str) -> RpcResult<()> {
    let valid: Vec<_> = catalog.options.iter().map(|option| option.value.clone()).collect();
    one_of(&valid, preset, "permission preset")
}

pub async fn select_model(
    host: &Host,
    settings: &Settings,
    session_id: Option<&str>,
) -> RpcResult<Option<Selection>> {
    if settings.model.is_none() && settings.reasoning_effort.is_none() {
        return Ok(None);
    }
    let catalog = host.call(&calls::Models).await?;
    let name = match (&settings.model, session_id) {
        (Some(name), _) => Some(name.clone()),
        (None, Some(id)) => host.call(&calls::CurrentModel(id)).await?.as_ref().map(full_name),
        (None, None) => None,
    };
    let name = name.or_else(|| catalog.default.as_ref().map(full_name));
    let name =
        name.ok_or_else(|| bad_params("DSH has no default model; pass `model` with `reasoningEffort`"))?;
    select(&catalog, &name, settings.reasoning_effort.as_deref()).map(Some)
}

/// A limit on cost can be kept only for a model whose price is known.
pub async fn check_price_is_known(host: &Host, prices: &Prices, record: &Record) -> RpcResult<()> {
    if !record.has_a_limit_on_cost() {
        return Ok(());
    }
    let model = model_in_use(host, record).await?;
    prices.check_is_known(model.as_deref())
}

/// The model that a task will start with.
async fn model_in_use(host: &Host, record: &Record) -> RpcResult<Option<String>> {
    let mut selection = record.applied.selected.clone();
    if let (None, Some(id)) = (&selection, &record.session_id) {
        selection = host.call(&calls::CurrentModel(id)).await?;
    }
    if selection.is_none() {
        selection = host.call(&calls::Models).await?.default;
    }
    Ok(selection.map(|selection| selection.model))
}

fn full_name(selection: &Selection) -> String {
    format!("{}/{}", selection.provider, selection.model)
}

/// The per-session call that applies a selection checks nothing, so all of it is checked here.
pub fn select(catalog: &ModelCatalog, name: &str, effort: Option<&str>) -> RpcResult<Selection> {
    let (provider, id) = name.split_once('/').map_or((None, name), |(provider, id)| (Some(provider), id));
    let groups = catalog.groups.iter().filter(|group| provider.is_none_or(|provider| provider == group.id));
    let matches: Vec<_> = groups
        .filter_map(|group| Some((&group.id, group.models.iter().find(|model| model.id == id)?)))
        .collect();
    let [(provider, model)] = matches[..] else {
        let providers: Vec<_> = matches.iter().map(|(provider, _)| provider.as_str()).collect();
        return Err(bad_params(match providers[..] {
            [] => format!("unknown model \"{name}\"; `dsh.models` lists the ones that DSH has"),
            _ => format!("several providers have \"{id}\" ({}); write provider/model", providers.join(", ")),
        }));
    };
    let reasoning = model.reasoning.as_ref();
    if let Some(effort) = effort {
        let valid: Vec<_> =
            reasoning.iter().flat_map(|r| &r.efforts).map(|effort| effort.id.clone()).collect();
        one_of(&valid, effort, "reasoning effort")?;
    }
    let reasoning_effort = effort.map(Into::into).or_else(|| reasoning?.default_effort.clone());
    Ok(Selection { provider: provider.clone(), model: model.id.clone(), reasoning_effort })
}

fn one_of(valid: &[String], given: &str, what: &str) -> RpcResult<()> {
    if valid.iter().any(|value| value == given) {
        return Ok(());
    }
    let choices = if valid.is_empty() { "none".into() } else { valid.join(", ") };
    Err(bad_params(format!("unknown {what} \"{given}\"; the valid ones are: {choices}"))
        .with(|data| data.available = Some(valid.into())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_split_at_the_first_slash_and_a_bare_one_must_be_unique() {
        let groups = json!([{"id": "a", "models": [{"id": "m"}, {"id": "org/m"}]}, {"id": "b", "models": [{"id": "m"}]}]);
        let catalog = serde_json::from_value(json!({"groups": groups})).unwrap();
        assert_eq!(select(&catalog, "a/org/m", None).unwrap().model, "org/m");
        assert_eq!(select(&catalog, "b/m", None).unwrap().provider, "b");
        assert!(select(&catalog, "m", None).unwrap_err().message.contains("(a, b)"));
        assert!(select(&catalog, "x", None).unwrap_err().message.contains("dsh.models"));
        assert!(select(&catalog, "a/m", Some("high")).is_err());
    }
}
