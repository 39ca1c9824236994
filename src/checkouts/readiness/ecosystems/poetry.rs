//! Poetry, which keeps a project's environment in its own cache, under a digest of the project's path.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};
use toml_edit::DocumentMut;

use crate::checkouts::git::Environment;
use crate::checkouts::readiness::ecosystem::{Ecosystem, OutsideInstall};
use crate::checkouts::readiness::site::{
    Site, Variable, in_the_home, names_in, path_in, settings_folder, text_of,
};

pub const POETRY: Ecosystem = Ecosystem {
    outside: Some(OutsideInstall { manifest: "pyproject.toml", find, clone_as: ".venv" }),
    variables,
    ..Ecosystem::PLAIN
};

fn variables(site: &Site) -> Vec<Variable> {
    vec![
        site.in_the_cache("POETRY_CACHE_DIR", "poetry"),
        Variable::Set("POETRY_VIRTUALENVS_IN_PROJECT", "true".into()),
    ]
}

fn find(project: &Path, users: &Environment) -> Option<PathBuf> {
    let folder = environments_folder(project, users)?;
    let path = project.to_str()?;
    let path = if cfg!(windows) { path.to_lowercase() } else { path.to_owned() };
    let digest = URL_SAFE.encode(Sha256::digest(path));
    let mark = format!("-{}-py", digest.get(..8)?);
    // There is one for each version of Python, and `poetry env use` notes which is in use.
    let choices = toml_at(&folder.join("envs.toml"));
    let is_chosen = |name: &str| {
        let (key, version) = name.rsplit_once("-py").unwrap_or_default();
        choices.get(key).and_then(|choice| choice.get("minor")?.as_str()) == Some(version)
    };
    let made_at = |name: &str| folder.join(name).metadata().and_then(|found| found.modified()).ok();
    let names = names_in(&folder).into_iter().filter(|name| name.contains(&mark));
    Some(folder.join(names.max_by_key(|name| (is_chosen(name), made_at(name)))?))
}

fn environments_folder(project: &Path, users: &Environment) -> Option<PathBuf> {
    let settings =
        path_in(users, "POETRY_CONFIG_DIR").or_else(|| Some(settings_folder(users)?.join("pypoetry")));
    let files = [Some(project.join("poetry.toml")), settings.map(|folder| folder.join("config.toml"))];
    let files: Vec<_> = files.iter().flatten().map(|path| toml_at(path)).collect();
    let setting = |variable: &str, keys: &[&str]| {
        let written = files
            .iter()
            .find_map(|file| keys.iter().try_fold(file.as_item(), |item, key| item.get(key))?.as_str());
        let path = path_in(users, variable).or(written.map(PathBuf::from))?;
        match path.to_str()?.strip_prefix("~/") {
            Some(rest) => in_the_home(users, rest),
            None => Some(path),
        }
    };
    let cache = setting("POETRY_CACHE_DIR", &["cache-dir"]).or_else(|| usual_cache(users))?;
    match setting("POETRY_VIRTUALENVS_PATH", &["virtualenvs", "path"]) {
        Some(path) => Some(path.to_str()?.replace("{cache-dir}", cache.to_str()?).into()),
        None => Some(cache.join("virtualenvs")),
    }
}

fn usual_cache(users: &Environment) -> Option<PathBuf> {
    match std::env::consts::OS {
        "windows" => Some(path_in(users, "LOCALAPPDATA")?.join(r"pypoetry\Cache")),
        "macos" => in_the_home(users, "Library/Caches/pypoetry"),
        _ => {
            Some(path_in(users, "XDG_CACHE_HOME").or_else(|| in_the_home(users, ".cache"))?.join("pypoetry"))
        }
    }
}

fn toml_at(path: &Path) -> DocumentMut {
    text_of(path).parse().unwrap_or_default()
}
