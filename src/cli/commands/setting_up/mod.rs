//! The commands that connect programs, and say what this DSH has.

mod clients;
mod completions;
mod doctor;
mod models;
mod permissions;
mod setup;
mod trust;
mod workspaces;

use crate::cli::prelude::*;

commands! {
    Setup => setup,
    Clients => clients,
    Trust => trust,
    Doctor => doctor,
    Models => models,
    Permissions => permissions,
    Workspaces => workspaces,
    Completions => completions,
}
