//! Python: its virtual environments, where a repository's projects are, and what each is imported from.

use std::path::{Path, PathBuf};

use toml_edit::DocumentMut;

use crate::checkouts::disk::files;
use crate::checkouts::readiness::ecosystem::{Ecosystem, Manager, Packages};
use crate::checkouts::readiness::site::{Site, Variable};

pub(super) const PYTHON: Ecosystem = Ecosystem {
    // What an editable install leaves among the sources.
    installs: &[".egg-info", "_version.py", ".so", ".pyd"],
    variables,
    kept_caches: &["pip", "uv"],
    packages: Some(Packages {
        managers: &[
            Manager { file: "uv.lock", command: "uv sync --inexact" },
            Manager { file: "poetry.lock", command: "poetry install --no-interaction" },
            Manager { file: "Pipfile.lock", command: "pipenv sync --dev" },
            Manager {
                file: "requirements.txt",
                command: "python -m pip install --require-virtualenv -r requirements.txt",
            },
            Manager { file: "pyproject.toml", command: "python -m pip install --require-virtualenv -e ." },
        ],
        manifest: "pyproject.toml",
        dependencies_in,
        installs: &[".venv", "venv"],
    }),
    ..Ecosystem::PLAIN
};

const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
const MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];
/// A project in one of these is a sample, which nobody has installed.
const SAMPLES: [&str; 8] = ["test", "tests", "testdata", "fixtures", "example", "examples", "docs", "vendor"];
const MOST_PROJECTS: usize = 50;
/// Modules of the standard library whose names projects often give to their own.
const STANDARD: [&str; 20] = [
    "calendar",
    "code",
    "collections",
    "csv",
    "email",
    "enum",
    "html",
    "http",
    "io",
    "json",
    "logging",
    "platform",
    "queue",
    "random",
    "secrets",
    "select",
    "signal",
    "token",
    "types",
    "typing",
];

fn variables(site: &Site) -> Vec<Variable> {
    let mut set = vec![site.in_the_cache("PIP_CACHE_DIR", "pip"), site.in_the_cache("UV_CACHE_DIR", "uv")];
    let projects = &site.python_projects;
    let of_projects: Vec<_> = projects.iter().filter_map(|project| virtual_environment_in(project)).collect();
    let nearest = site.places.iter().find_map(|place| virtual_environment_in(place));
    let environment = match (nearest, &of_projects[..]) {
        (None, [the_only_one]) => Some(the_only_one.clone()),
        (nearest, _) => nearest,
    };
    if let Some(environment) = environment {
        set.push(Variable::path("VIRTUAL_ENV", &environment));
        set.push(Variable::Prepend("PATH", vec![environment.join(SCRIPTS)]));
    }
    // An interpreter outside the copy may have the user's directory installed. This comes before that.
    let own = MANIFESTS.into_iter().find_map(|name| site.holder_of(name));
    let others = projects.iter().filter(|project| Some(*project) != own);
    let sources = own.into_iter().chain(others).filter_map(|project| sources_of(project));
    set.push(Variable::Prepend("PYTHONPATH", sources.collect()));
    set
}

fn dependencies_in(manifest: &str) -> Option<String> {
    let manifest: DocumentMut = manifest.parse().ok()?;
    let places: [&[&str]; 6] = [
        &["project", "dependencies"],
        &["project", "optional-dependencies"],
        &["dependency-groups"],
        &["tool", "poetry", "dependencies"],
        &["tool", "poetry", "group"],
        &["tool", "uv", "sources"],
    ];
    let at = |keys: &[&str]| keys.iter().try_fold(manifest.as_item(), |item, key| item.get(key));
    let as_value = |item: &toml_edit::Item| item.clone().into_value().ok();
    Some(places.into_iter().filter_map(at).filter_map(as_value).map(|value| value.to_string()).collect())
}

/// The folders below the root that hold a project, among the paths of a snapshot.
pub fn projects_among<'a>(paths: impl Iterator<Item = &'a String>) -> Vec<String> {
    let manifests = paths.filter_map(|path| path.rsplit_once('/'));
    let folders = manifests.filter(|(_, name)| MANIFESTS.contains(name)).map(|(folder, _)| folder);
    let mut projects: Vec<_> =
        folders.filter(|folder| !folder.split('/').any(|name| SAMPLES.contains(&name))).collect();
    projects.sort_unstable();
    projects.dedup();
    projects.into_iter().take(MOST_PROJECTS).map(Into::into).collect()
}

/// `None` if that folder, coming first on `PYTHONPATH`, would hide a module of the standard library.
fn sources_of(project: &Path) -> Option<PathBuf> {
    let hides_a_module = |folder: &PathBuf| {
        let is_in = |name: &&str| {
            folder.join(format!("{name}.py")).exists() || folder.join(name).join("__init__.py").exists()
        };
        STANDARD.iter().any(is_in)
    };
    // With an `__init__.py`, `src` is itself the package.
    let src = Some(project.join("src")).filter(|src| src.is_dir() && !src.join("__init__.py").exists());
    src.into_iter().chain([project.into()]).find(|folder| !hides_a_module(folder))
}

fn virtual_environment_in(place: &Path) -> Option<PathBuf> {
    let folders = files::list(place).ok()?.into_iter().map(|entry| entry.path());
    // `.venv` sorts before the other usual names.
    folders.filter(|folder| files::is_directory(folder) && folder.join("pyvenv.cfg").is_file()).min()
}
