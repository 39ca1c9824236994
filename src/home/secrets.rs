//! The files with which a sandboxed task could become more than it is. `lib/host/secrets.mjs` hides them.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::files::absolute;
use super::layout::Home;
use crate::config::Config;
use crate::paths::real;

#[derive(Serialize)]
pub struct Secrets {
    /// All of this is hidden,
    directory: PathBuf,
    /// except for these, by which a command finds the bridge and its own copy.
    visible: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl Secrets {
    pub fn of(home: &Home, config: &Config, profile: Option<&str>) -> Self {
        let resolved = |path: PathBuf| real(&path).unwrap_or(path);
        let directory = resolved(home.dir().into());
        // DSH signs its login cookies with a key from this file.
        let mut files = vec![home.root().join(".credentials.yaml")];
        files.extend(config.token_file.iter().map(|file| absolute(file.as_ref())));
        files.extend(
            config.protocol2.discovery_dir.iter().map(|dir| absolute(dir.as_ref()).join("bridge.json")),
        );
        if config.token.is_some() {
            let profile = home.root().join("profiles").join(profile.unwrap_or("web"));
            let in_folder = |folder: &Path| ["cordis.patch.yml", "cordis.yml"].map(|name| folder.join(name));
            files.extend([in_folder(&profile), in_folder(home.root())].concat());
        }
        Self {
            visible: ["endpoint.json", "instances", Home::COPIES].map(|name| directory.join(name)).into(),
            files: files.into_iter().map(resolved).collect(),
            directory,
        }
    }
}
