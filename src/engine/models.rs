//! Checks settings against the host, before anything is created or changed.

use crate::api::{Applied, Code, ModelCatalog, RpcError, RpcResult, Selection, Settings, bad_params};
use crate::config::Config;
use crate::host::{Host, calls};

pub async fn check(
    host: &Host,
    config: &Config,
    settings: &Settings,
    session_id: Option<&str>,
) -> RpcResult<Applied> {
    if let Some(preset) = &settings.permission_preset {
        let options = host.call(&calls::Permissions).await?.options;
        let valid: Vec<_> = options.into_iter().map(|option| option.value).collect();
        one_of(&valid, preset, "permission preset")?;
        check_preset_is_allowed(config, Some(preset))?;
    }
    let selected = select_model(host, settings, session_id).await?;
    Ok(Applied { selected, permission_preset: settings.permission_preset.clone() })
}

/// For a task that names no preset, and so runs under its session's or the default.
pub async fn check_standing_preset(host: &Host, config: &Config, session_id: Option<&str>) -> RpcResult<()> {
    let preset = match session_id {
        _ if config.allowed_permission_presets.is_none() => return Ok(()),
        Some(session_id) => host.call(&calls::CurrentPreset(session_id)).await?,
        None => host.call(&calls::Permissions).await?.default_preset,
    };
    check_preset_is_allowed(config, preset.as_deref())
}

fn check_preset_is_allowed(config: &Config, preset: Option<&str>) -> RpcResult<()> {
    match &config.allowed_permission_presets {
        Some(allowed) if !allowed.iter().any(|name| Some(name.as_str()) == preset) => {
            Err(forbidden_preset(allowed, preset))
        }
        _ => Ok(()),
    }
}

pub fn forbidden_preset(allowed: &[String], preset: Option<&str>) -> RpcError {
    let (preset, names) = (preset.unwrap_or("none"), allowed.join(", "));
    let message = format!(
        "tasks may not run under the permission preset \"{preset}\"; pass a `permissionPreset` from `allowedPermissionPresets`: {names}"
    );
    Code::FORBIDDEN.error(message).with(|data| data.available = Some(allowed.into()))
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

pub fn one_of(valid: &[String], given: &str, what: &str) -> RpcResult<()> {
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
