//! Clones what the user has installed, which git ignores. Through a link, a task could change the user's own.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::ecosystems::{ALL, cargo};
use super::relocation::Relocation;
use super::siblings::Siblings;
use super::site::{CACHE, in_the_home, path_in};
use crate::checkouts::disk::stamps::{self, Stamp};
use crate::checkouts::disk::{files, names};
use crate::checkouts::error::{Context, Result};
use crate::checkouts::git::{Environment, Git, fields};
use crate::checkouts::repository::manifests_and_repositories;

const LARGEST_SCRIPT: u64 = 1 << 20;
/// Windows in particular spends most of a small file's time waiting.
const THREADS: usize = 4;

/// What is to be cloned. All paths but those of the locks are from the repository's root.
#[derive(Default)]
pub struct Installs {
    pub roots: Vec<String>,
    pub folders: Vec<PathBuf>,
    pub files: Vec<(PathBuf, Stamp)>,
    pub links: Vec<(PathBuf, Stamp)>,
    /// The roots that the user has outside the repository, each with its place there.
    pub outside: Vec<(String, PathBuf)>,
    pub siblings: Siblings,
    cargo_locks: Vec<PathBuf>,
    /// Of the ignored `.env` files, which a set-up often copies.
    environment_files: Vec<Stamp>,
    pub bytes: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaudeSettings {
    worktree: Worktree,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Worktree {
    symlink_directories: Vec<String>,
}

/// Whether a change to this file means that something else is installed.
pub fn is_a_lockfile(path: &str) -> bool {
    [".lock", "-lock.json", "-lock.yaml", "npm-shrinkwrap.json", "requirements.txt"]
        .iter()
        .any(|ending| path.ends_with(ending))
}

pub fn is_an_install(place: &Path) -> bool {
    place.ends_with("node_modules") || place.join("pyvenv.cfg").is_file()
}

impl Installs {
    pub fn find(git: &Git, origin: &Path) -> Result<Self> {
        let (manifests, repositories) = manifests_and_repositories(git, origin, &manifest_names())?;
        let shared = folders_shared_by_claude_code(origin);
        let is_wanted = |path: &str| {
            let mut places = names::parents(path).chain([path]);
            places.any(|place| is_an_install(&origin.join(place)) || shared.iter().any(|it| it == place))
                || ALL.iter().flat_map(|ecosystem| ecosystem.installs).any(|ending| path.ends_with(ending))
        };
        let mut installs = Self::default();
        for path in ignored_paths(git, origin, &repositories)? {
            let is_covered =
                names::parents(&path).any(|parent| installs.roots.iter().any(|root| root == parent));
            if !is_covered && is_wanted(&path) {
                installs.add(origin, path);
            } else if path.rsplit('/').next().is_some_and(|name| name.starts_with(".env")) {
                installs
                    .environment_files
                    .extend(origin.join(path).metadata().map(|it| stamps::of_source(&it)));
            }
        }
        installs.add_those_outside(origin, &manifests, &git.environment);
        installs.siblings = Siblings::named_in(origin, &manifests);
        let crates =
            manifests.iter().map(|path| origin.join(path)).filter(|path| path.ends_with("Cargo.toml"));
        installs.cargo_locks = crates.map(|path| path.with_file_name("Cargo.lock")).collect();
        Ok(installs)
    }

    fn add_those_outside(&mut self, origin: &Path, manifests: &[String], users: &Environment) {
        for outside in ALL.iter().filter_map(|ecosystem| ecosystem.outside.as_ref()) {
            for folder in manifests.iter().filter_map(|path| path.strip_suffix(outside.manifest)) {
                let root = format!("{folder}{}", outside.clone_as);
                if self.roots.contains(&root) || origin.join(&root).exists() {
                    continue;
                }
                let project: PathBuf = origin.join(folder).components().collect();
                if let Some(source) = (outside.find)(&project, users) {
                    self.add_from(&source, root.clone());
                    self.outside.push((root, source));
                }
            }
        }
    }

    /// A root that is itself a link is followed. What cannot be listed is left out.
    pub fn add(&mut self, origin: &Path, root: String) {
        self.add_from(&origin.join(&root), root);
    }

    fn add_from(&mut self, source: &Path, root: String) {
        let mut pending = Vec::from_iter(source.metadata().map(|found| (PathBuf::from(&root), found)));
        while let Some((path, found)) = pending.pop() {
            if found.is_dir() {
                let inside = path.strip_prefix(&root).unwrap_or(&path);
                let entries = files::list(&source.join(inside)).unwrap_or_default();
                pending.extend(
                    entries.iter().filter_map(|it| Some((path.join(it.file_name()), it.metadata().ok()?))),
                );
                self.folders.push(path);
            } else if found.is_symlink() {
                self.links.push((path, stamps::of_source(&found)));
            } else if found.is_file() {
                self.bytes += found.len().next_multiple_of(4096);
                self.files.push((path, stamps::of_source(&found)));
            }
        }
        self.roots.push(root);
    }

    /// It changes when anything is installed, removed or edited, and not when a tool only fills its cache.
    pub fn fingerprint(&self) -> Stamp {
        let is_in_a_cache = |path: &Path| {
            path.iter().any(|name| {
                ["__pycache__", ".cache", ".vite", ".vite-temp"].iter().any(|cache| name == *cache)
            })
        };
        let entries = self.files.iter().chain(&self.links).filter(|(path, _)| !is_in_a_cache(path));
        // A sum, since a directory is not always listed in the same order.
        let others = self.environment_files.iter().copied().chain(self.siblings.stamps());
        entries.map(stamps::of).chain(others).fold(0, Stamp::wrapping_add)
    }

    /// It changes when the user's locked crates do.
    pub fn cargo_fingerprint(&self) -> Option<Stamp> {
        let locks =
            self.cargo_locks.iter().map(|lock| lock.metadata().ok().map(|found| stamps::of_source(&found)));
        (!self.cargo_locks.is_empty()).then(|| stamps::of(Vec::from_iter(locks)))
    }

    /// Gives a project that has crates a cargo home under `root`.
    pub fn make_cargo_home(&self, root: &Path, users: &Environment) -> Result<()> {
        if self.cargo_locks.is_empty() {
            return Ok(());
        }
        let users_home = path_in(users, "CARGO_HOME").or_else(|| in_the_home(users, ".cargo"));
        cargo::make_home(users_home.as_deref(), &self.cargo_locks, &root.join(CACHE).join("cargo"))
    }

    /// `listed` are the paths of the copy's snapshot. Returns the roots.
    pub fn clone_into(
        mut self,
        relocation: &Relocation,
        listed: &[String],
        users: &Environment,
    ) -> Result<Vec<String>> {
        let relocation = &relocation.clone().with_outside(&self.outside);
        let copy = &relocation.copy;
        // The copy's own files may have put a link, or something else, where an install would go.
        let is_free = |root: &String| {
            let is_listed =
                listed.iter().any(|path| path.starts_with(root) && Path::new(path).starts_with(root));
            // Anything else there is of an attempt that was cut short, or is about to be copied again.
            !is_listed
                && files::make_parents(copy, root).and_then(|()| files::remove(&copy.join(root))).is_ok()
        };
        let (roots, taken): (Vec<_>, Vec<_>) = std::mem::take(&mut self.roots).into_iter().partition(is_free);
        let is_wanted = |path: &Path| !taken.iter().any(|root| path.starts_with(root));
        for folder in self.folders.iter().filter(|path| is_wanted(path)).map(|path| copy.join(path)) {
            fs::create_dir(&folder).cannot("make the directory", &folder)?;
        }
        self.files.retain(|(path, _)| is_wanted(path));
        files::side_by_side(&self.files, THREADS, |(path, _)| clone_file(relocation, path))?;
        self.links
            .iter()
            .filter(|(path, _)| is_wanted(path))
            .try_for_each(|(path, _)| clone_link(relocation, path))?;
        self.make_cargo_home(copy, users)?;
        self.siblings.link_beside(copy)?;
        Ok(roots)
    }
}

fn manifest_names() -> Vec<&'static str> {
    let outside = ALL.iter().filter_map(|ecosystem| ecosystem.outside.as_ref());
    outside.map(|it| it.manifest).chain(Siblings::manifest_names()).collect()
}

/// The outermost ones. Git does not look into a submodule, so each of `repositories` is asked by itself.
fn ignored_paths(git: &Git, origin: &Path, repositories: &[String]) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for prefix in repositories {
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let printed = git.at(&origin.join(prefix)).args(listing).run()?;
        let ignored = fields(&printed).flat_map(str::from_utf8);
        paths.extend(ignored.map(|path| format!("{prefix}{}", path.trim_end_matches('/'))));
    }
    Ok(paths)
}

fn folders_shared_by_claude_code(origin: &Path) -> Vec<String> {
    let read = |name: &&str| {
        let bytes = fs::read(origin.join(".claude").join(name)).ok()?;
        serde_json::from_str::<ClaudeSettings>(&crate::text::decode(&bytes).ok()?).ok()
    };
    let settings = ["settings.json", "settings.local.json"].iter().filter_map(read);
    let folders = settings.flat_map(|settings| settings.worktree.symlink_directories);
    folders.map(|folder| folder.trim_start_matches("./").trim_end_matches('/').into()).collect()
}

/// `fs::copy` shares the file's blocks where the disk can, as Btrfs, XFS, APFS and ReFS do.
pub fn clone_file(relocation: &Relocation, path: &Path) -> Result<()> {
    let (source, target) = (relocation.source_of(path), relocation.copy.join(path));
    let bytes = match fs::copy(&source, &target) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        copied => copied.cannot("copy", &source)?,
    };
    let mut rewrites = ALL.iter().filter_map(|ecosystem| ecosystem.rewrite.as_ref());
    if let Some(rewrite) = rewrites.find(|rewrite| rewrite.names.iter().any(|name| path.ends_with(name))) {
        return relocate(relocation, &target, |text| (rewrite.text)(relocation, path, text));
    }
    if Relocation::concerns(path) && bytes <= LARGEST_SCRIPT {
        return relocate(relocation, &target, |text| relocation.text(text));
    }
    if path.extension().is_some_and(|it| it == "py") {
        // Python would otherwise compile every module again.
        let keep_time =
            || File::options().write(true).open(&target)?.set_modified(source.metadata()?.modified()?);
        drop(keep_time());
    }
    Ok(())
}

fn relocate(relocation: &Relocation, file: &Path, rewrite: impl Fn(&str) -> String) -> Result<()> {
    let bytes = fs::read(file).cannot("read", file)?;
    let Ok(text) = str::from_utf8(&bytes) else { return replace_launcher(relocation, file, &bytes) };
    let moved = rewrite(text);
    if moved == text {
        return Ok(());
    }
    // It may be read-only.
    let permissions = file.metadata().cannot("read", file)?.permissions();
    files::remove(file)?;
    fs::write(file, moved).and_then(|()| fs::set_permissions(file, permissions)).cannot("write", file)
}

/// On Windows a Python script is a program with the user's interpreter built in, and the script zipped
/// onto its end. Python can run that archive itself.
fn replace_launcher(relocation: &Relocation, file: &Path, bytes: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(bytes);
    let is_a_launcher = file.extension().is_some_and(|it| it == "exe") && text.contains("__main__.py");
    if !is_a_launcher || relocation.text(&text) == text {
        return Ok(());
    }
    fs::rename(file, file.with_extension("launcher")).cannot("move", file)?;
    files::write(&file.with_extension("cmd"), "@\"%~dp0python.exe\" \"%~dpn0.launcher\" %*\r\n")
}

pub fn clone_link(relocation: &Relocation, path: &Path) -> Result<()> {
    let source = relocation.source_of(path);
    let target = match source == relocation.origin.join(path) {
        true => files::target_for_a_copy(&relocation.origin, names::text(path)?)?,
        false => files::link_target(&source)?,
    };
    let moved = relocation.path(&crate::paths::plain(target.clone().into()));
    let target = moved.as_deref().map_or(Ok(target.as_str()), names::text)?;
    files::make_link(target, &relocation.copy.join(path), &source)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_launcher_no_longer_starts_the_users_python() {
        let folder = tempfile::tempdir().unwrap();
        let (origin, file) = (folder.path().join("origin"), folder.path().join("pytest.exe"));
        let built_in = format!("#!{}/.venv/Scripts/python.exe\nPK __main__.py", origin.display());
        fs::write(&file, [b"MZ\x90", built_in.as_bytes()].concat()).unwrap();
        relocate(&Relocation::new(&origin, folder.path()), &file, str::to_owned).unwrap();
        assert!(!file.exists() && file.with_extension("launcher").exists());
        assert!(fs::read_to_string(file.with_extension("cmd")).unwrap().contains("%~dp0python.exe"));
    }
}
