//! What a task gets: its preset and its directory, which are decided together.

use super::caller::Caller;
use super::directories::{Fallbacks, Landmarks, Placement};
use super::presets::{Choice, Presets};
use crate::api::READ_ONLY;
use crate::api::RpcResult;

/// The session that a request is for.
pub enum Target {
    Existing {
        preset: Option<String>,
        /// The user's directory that it was made for.
        made_for: String,
        /// Where it works now, which a tool may have changed.
        directory: String,
    },
    NewAt(String),
    NewAnywhere(Fallbacks),
}

pub struct Grant {
    pub preset: Choice,
    /// Absent for a session that exists.
    pub placement: Option<Placement>,
}

pub fn grant(
    presets: &Presets,
    landmarks: &Landmarks,
    caller: &Caller,
    asked_preset: Option<&str>,
    target: Target,
) -> RpcResult<Grant> {
    let current = if let Target::Existing { preset, .. } = &target { Some(preset.clone()) } else { None };
    let mut preset = presets.choose(caller, asked_preset, current)?;
    let placement = match target {
        Target::Existing { made_for, directory, .. } => {
            // A client that was added again under its old name may have other directories by now.
            landmarks.check(caller, &made_for, preset.may_write)?;
            if preset.may_write {
                landmarks.check_may_write(&Caller::default(), &directory)?;
            }
            None
        }
        Target::NewAt(directory) => Some(Placement::At(directory)),
        Target::NewAnywhere(fallbacks) => Some(landmarks.fall_back(caller, fallbacks, preset.may_write)),
    };
    match &placement {
        Some(Placement::At(directory) | Placement::AtTheHosts(directory)) => {
            landmarks.check(caller, directory, preset.may_write)?
        }
        Some(Placement::Empty) | None => {}
    }
    // It may have been let in only because it cannot write, and the session's preset can change while it waits.
    if !preset.may_write {
        preset.open = Some(vec![READ_ONLY.into()]);
    }
    Ok(Grant { preset, placement })
}
