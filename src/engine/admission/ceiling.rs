//! The permission presets that are open to a caller: a named client's, and no wider than those of
//! the DSH session that it runs in.

use crate::api::{Code, PermissionCatalog, RpcResult, Settings};
use crate::core::Caller;
use crate::engine::context::Context;
use crate::host::calls::{CurrentPreset, Lineage, Permissions};
use crate::ledger::{Filter, Lookup};

const UNCONFINED: &str = "danger-full-access";
const NARROWEST: &str = "read-only";
/// The most tasks in a chain of which each delegates the next.
const DEEPEST: u8 = 3;

#[derive(Default)]
pub struct Ceiling {
    /// The default comes first. `None` is any.
    pub presets: Option<Vec<String>>,
    /// Whom it holds, for the start of a sentence.
    subject: String,
    /// The session of the task that is calling, if one is.
    parent: Option<String>,
}

impl Ceiling {
    pub async fn of(cx: &Context, caller: &Caller) -> RpcResult<Self> {
        let mut ceiling = Self::default();
        if let Some(client) = caller.client() {
            ceiling.presets = Some(client.permission_presets.clone());
            ceiling.subject = format!("the client \"{}\"", client.name);
        }
        if let Some(session_id) = &caller.parent {
            let ancestry = cx.around.host.call(&Lineage(session_id)).await?;
            ceiling.parent = Some(ancestry.as_ref().map_or(session_id, |it| &it.root_session_id).clone());
            // A session of another host may have any preset, so it is taken to have the narrowest.
            let preset = ancestry.and_then(|it| it.preset).unwrap_or_else(|| NARROWEST.into());
            if preset != UNCONFINED {
                ceiling.subject = format!("a task that is delegated from a {preset} session");
                let mut no_wider = vec![preset, NARROWEST.into()];
                no_wider.dedup();
                ceiling.presets.get_or_insert_with(|| no_wider.clone()).retain(|it| no_wider.contains(it));
            }
        }
        Ok(ceiling)
    }

    /// The settings for a new session, with a preset if the host's default will not do.
    pub async fn for_new_session(
        &self,
        cx: &Context,
        caller: &Caller,
        given: &Settings,
    ) -> RpcResult<Settings> {
        let Some(presets) = self.presets.as_ref().filter(|_| given.permission_preset.is_none()) else {
            return Ok(given.clone());
        };
        let usual = match caller.client() {
            Some(_) => None,
            None => cx.around.host.call(&Permissions).await?.default_preset.filter(|it| presets.contains(it)),
        };
        let configured = cx.around.config.allowed_permission_presets.as_ref();
        let mut allowed =
            usual.iter().chain(presets).filter(|it| configured.is_none_or(|all| all.contains(it)));
        Ok(Settings { permission_preset: allowed.next().or(presets.first()).cloned(), ..given.clone() })
    }

    /// Checks the preset that `settings` name, or else the session's own.
    pub async fn check(&self, cx: &Context, settings: &Settings, session_id: Option<&str>) -> RpcResult<()> {
        let Some(presets) = &self.presets else { return Ok(()) };
        let preset = match (&settings.permission_preset, session_id) {
            (None, Some(id)) => cx.around.host.call(&CurrentPreset(id)).await?,
            (given, _) => given.clone(),
        };
        if preset.as_ref().is_some_and(|preset| presets.contains(preset)) {
            return Ok(());
        }
        let remedy = match presets.is_empty() {
            true => "none of its client's presets is narrow enough".into(),
            false => format!(
                "set `permissionPreset` to {}, or ask the person to do this part",
                presets.join(" or ")
            ),
        };
        let message = format!(
            "{} may not run under the permission preset \"{}\"; {remedy}",
            self.subject,
            preset.as_deref().unwrap_or("none")
        );
        Err(Code::FORBIDDEN
            .error(message)
            .of_kind("client/limit")
            .with(|data| data.available = Some(presets.clone())))
    }

    /// How many tasks lie above a new one.
    pub async fn depth(&self, cx: &Context) -> RpcResult<u8> {
        let Some(session_id) = self.parent.clone() else { return Ok(0) };
        let ledger = &cx.around.ledger;
        let Some(task) =
            ledger.list(Filter { session_id: Some(session_id), ..Filter::default() }, 1).await?.pop()
        else {
            return Ok(0);
        };
        let depth = ledger.find(Lookup::Id(task.task_id)).await?.map_or(0, |it| it.record.options.depth) + 1;
        if depth >= DEEPEST {
            let message =
                format!("tasks may be nested only {DEEPEST} deep; do this work in the present session");
            return Err(Code::FORBIDDEN.error(message).of_kind("task/too-deep").over_limit(DEEPEST.into()));
        }
        Ok(depth)
    }
}

/// The host's presets, as far as they are open to the caller.
pub async fn catalog(cx: &Context, caller: &Caller) -> RpcResult<PermissionCatalog> {
    let (mut catalog, ceiling) = (cx.around.host.call(&Permissions).await?, Ceiling::of(cx, caller).await?);
    if let Some(presets) = &ceiling.presets {
        catalog.options.retain(|option| presets.contains(&option.value));
        catalog.default_options.retain(|name| presets.contains(name));
        catalog.default_preset =
            ceiling.for_new_session(cx, caller, &Settings::default()).await?.permission_preset;
    }
    Ok(catalog)
}
