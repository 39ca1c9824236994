//! The permission presets under which a caller's tasks may run.

use super::caller::Caller;
use crate::api::READ_ONLY;
use crate::api::{Code, PermissionCatalog, RpcError, RpcResult};

/// These keep a task in the sandbox. The first is a named client's default.
pub const SANDBOXED: [&str; 2] = ["workspace-write", READ_ONLY];

#[derive(Clone, Default)]
pub struct Presets {
    /// `allowedPermissionPresets`, if the person has set it.
    pub configured: Option<Vec<String>>,
    /// The preset of a new session, if the host can tell.
    pub default: Option<String>,
}

#[derive(Debug)]
pub struct Choice {
    /// What to give the session, if it is not to keep the preset that it has.
    pub to_set: Option<String>,
    pub in_force: Option<String>,
    pub may_write: bool,
    /// Those under which the task's prompts may still be sent, should someone change the session's.
    pub open: Option<Vec<String>>,
}

impl Presets {
    /// `current` is the preset of the session, or `None` for a new session.
    pub fn choose(
        &self,
        caller: &Caller,
        asked: Option<&str>,
        current: Option<Option<String>>,
    ) -> RpcResult<Choice> {
        let (allowed, own) = (self.allowed(), own_presets(caller));
        let to_set = asked.map(Into::into).or_else(|| self.default_for(caller).filter(|_| current.is_none()));
        let in_force = to_set.clone().or(current.unwrap_or_else(|| self.default.clone()));
        if in_force.is_none() && own.is_none() && self.configured.is_none() {
            // The host has no presets to tell apart, and nobody has asked for a limit on them.
            return Ok(Choice { to_set, in_force, may_write: true, open: None });
        }
        let is_among = |presets: &[String]| in_force.as_ref().is_some_and(|preset| presets.contains(preset));
        if let Some(own) = own.as_ref().filter(|own| !is_among(own)) {
            return Err(beyond_the_callers_own(caller, own, in_force.as_deref()));
        }
        if !is_among(&allowed) {
            return Err(forbidden(&allowed, in_force.as_deref()));
        }
        let open = allowed.into_iter().filter(|preset| own.as_ref().is_none_or(|own| own.contains(preset)));
        let may_write = in_force.as_deref() != Some(READ_ONLY);
        Ok(Choice { to_set, in_force, may_write, open: Some(open.collect()) })
    }

    /// An empty session runs nothing, so where the host's default is not allowed it gets a preset that is.
    pub fn instead_of_the_default(&self, caller: &Caller) -> Option<String> {
        let allowed = self.allowed();
        let is_allowed = self.default.as_ref().is_none_or(|default| allowed.contains(default));
        self.default_for(caller).or(allowed.into_iter().next().filter(|_| !is_allowed))
    }

    /// Leaves in the host's catalog only what is open to a caller with presets of its own.
    pub fn narrow(&self, caller: &Caller, catalog: &mut PermissionCatalog) {
        let Some(own) = own_presets(caller) else { return };
        catalog.options.retain(|option| own.contains(&option.value));
        catalog.default_options.retain(|name| own.contains(name));
        catalog.default_preset = self.default_for(caller);
    }

    pub fn allowed(&self) -> Vec<String> {
        let wider_default = self.default.clone().filter(|default| !SANDBOXED.contains(&default.as_str()));
        self.configured
            .clone()
            .unwrap_or_else(|| SANDBOXED.map(String::from).into_iter().chain(wider_default).collect())
    }

    /// `None` if the host's default will do.
    fn default_for(&self, caller: &Caller) -> Option<String> {
        let (own, allowed) = (own_presets(caller)?, self.allowed());
        let hosts =
            self.default.as_ref().filter(|default| caller.client().is_none() && own.contains(default));
        hosts.into_iter().chain(&own).find(|preset| allowed.contains(preset)).or(own.first()).cloned()
    }
}

/// A named client's presets, and none wider than that of the session that it runs in. `None` is any.
fn own_presets(caller: &Caller) -> Option<Vec<String>> {
    let of_client = caller.client().map(|client| client.permission_presets.clone());
    let Some(parent) = caller.confining_parent() else { return of_client };
    let mut no_wider = vec![parent.preset.clone(), READ_ONLY.into()];
    no_wider.dedup();
    let Some(of_client) = of_client else { return Some(no_wider) };
    Some(of_client.into_iter().filter(|preset| no_wider.contains(preset)).collect())
}

fn beyond_the_callers_own(caller: &Caller, own: &[String], preset: Option<&str>) -> RpcError {
    let remedy = match own {
        [] => "none of its client's presets is narrow enough".into(),
        _ => format!("set `permissionPreset` to {}, or ask the person to do this part", own.join(" or ")),
    };
    let limit = format!("may not run under the permission preset \"{}\"; {remedy}", preset.unwrap_or("none"));
    caller.refusal(&limit).with(|data| data.available = Some(own.into()))
}

pub fn forbidden(allowed: &[String], preset: Option<&str>) -> RpcError {
    let (preset, names) = (preset.unwrap_or("none"), allowed.join(", "));
    let message = format!(
        "tasks may not run under the permission preset \"{preset}\"; pass a `permissionPreset` from {names}. \
         The person can allow another by listing it in `allowedPermissionPresets`, in the plugin's configuration"
    );
    Code::FORBIDDEN.error(message).with(|data| data.available = Some(allowed.into()))
}
