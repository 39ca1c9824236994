//! Pipenv, which keeps a project's environment under the home, with the project's path in its `.project`.

use std::path::{Path, PathBuf};

use crate::checkouts::git::Environment;
use crate::checkouts::readiness::ecosystem::{Ecosystem, OutsideInstall};
use crate::checkouts::readiness::site::{Variable, in_the_home, names_in, path_in, text_of};

pub const PIPENV: Ecosystem = Ecosystem {
    outside: Some(OutsideInstall { manifest: "Pipfile", find, clone_as: ".venv" }),
    variables: |site| {
        vec![
            site.in_the_cache("PIPENV_CACHE_DIR", "pipenv"),
            Variable::Set("PIPENV_VENV_IN_PROJECT", "1".into()),
        ]
    },
    ..Ecosystem::PLAIN
};

fn find(project: &Path, users: &Environment) -> Option<PathBuf> {
    let folders = [
        path_in(users, "WORKON_HOME"),
        path_in(users, "XDG_DATA_HOME").map(|data| data.join("virtualenvs")),
        in_the_home(users, if cfg!(windows) { ".virtualenvs" } else { ".local/share/virtualenvs" }),
    ];
    let folder = folders.into_iter().flatten().next()?;
    let mut environments = names_in(&folder).into_iter().map(|name| folder.join(name));
    environments.find(|environment| Path::new(text_of(&environment.join(".project")).trim()) == project)
}
