//! One check directory, on its way to a run. Its holder calls [`CheckDirectory::prepare`], runs each command that
//! this asks for, and then runs the check.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::contents::{Contents, Source};
use super::git_dir;
use super::places::{Place, first_directory};
use super::surroundings::Surroundings;
use super::syncing::{Manifest, Products, Survey, Syncing, is_untouched};
use crate::checkouts::copies::SetUpPlace;
use crate::checkouts::disk::{files, names, stamps};
use crate::checkouts::error::{Context, Result};
use crate::checkouts::readiness::dependencies::{self, Update};
use crate::checkouts::readiness::{self, Installs, Relocation};
use crate::checkouts::repository::Repository;
use crate::checkouts::snapshots::FileEdit;
use crate::core::Snapshot;

const MOST_NAMED: usize = 20;

/// What has to run before the check can.
#[derive(Debug, PartialEq)]
pub enum Preparation {
    /// The task's set-up. The directory now holds the base.
    SetUp,
    /// A package manager's command, in this directory, since the change asks for other packages.
    Install {
        command: &'static str,
        directory: PathBuf,
    },
    Done,
}

enum Stage {
    New,
    SettingUp,
    Installing(Update),
    Ready,
}

pub struct CheckDirectory {
    repository: Repository,
    surroundings: Arc<Surroundings>,
    place: Place,
    relocation: Relocation,
    manifest: Manifest,
    stage: Stage,
    /// What it holds now, without the products.
    contents: Contents,
    changed: HashSet<String>,
    updates: VecDeque<Update>,
    /// Names what the products are needed for.
    purpose: String,
    rests_on: Vec<String>,
    /// It has never had any file.
    pub is_new: bool,
}

impl CheckDirectory {
    /// `folder` holds the check directories of that repository.
    pub(in crate::checkouts) fn take(
        repository: Repository,
        folder: &Path,
        surroundings: Arc<Surroundings>,
    ) -> Result<Self> {
        let place = Place::take(folder, surroundings.recipe.is_unconfined)?;
        if !files::is_directory(&place.root) {
            files::remove(&place.root)?;
            fs::create_dir(&place.root).cannot("make the directory", &place.root)?;
        }
        files::write(&place.mark_of_use(), "")?;
        let manifest: Option<Manifest> = files::load(&place.manifest()).ok().flatten();
        // The sandbox and the tools report its real path.
        let root = crate::paths::real(&place.root).cannot("find", &place.root)?;
        Ok(Self {
            relocation: Relocation::new(surroundings.subject.origin().as_ref(), &root)
                .with_outside(&surroundings.installs.outside),
            is_new: manifest.is_none(),
            manifest: manifest.unwrap_or_default(),
            repository,
            surroundings,
            place,
            stage: Stage::New,
            contents: Contents::default(),
            changed: HashSet::new(),
            updates: VecDeque::new(),
            purpose: String::new(),
            rests_on: Vec::new(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.relocation.copy
    }

    /// `has_succeeded` is about the command that the last call asked for. After a failed set-up, do not go on.
    pub fn prepare(&mut self, has_succeeded: bool) -> Result<Preparation> {
        let preparation = self.take_a_step(has_succeeded)?;
        if preparation == Preparation::Done {
            self.rests_on = self.find_what_it_rests_on()?;
        }
        Ok(preparation)
    }

    fn take_a_step(&mut self, has_succeeded: bool) -> Result<Preparation> {
        let end = self.surroundings.subject.end.clone();
        match std::mem::replace(&mut self.stage, Stage::Ready) {
            Stage::New => return self.begin(),
            Stage::SettingUp => self.note_products()?,
            Stage::Installing(_) if has_succeeded => self.note_products()?,
            Stage::Installing(update) => {
                let is_borrowed = |path: &str| update.installs.iter().any(|root| lies_in(path, root));
                self.manifest.products.files.retain(|path, _| !is_borrowed(path));
                self.manifest.products.directories.retain(|path| !is_borrowed(path));
                self.manifest.borrowed.extend(update.installs);
            }
            Stage::Ready => return Ok(Preparation::Done),
        }
        self.contents = self.contents_for(&end)?;
        self.sync(Survey::of(self.root(), &self.contents)?)?;
        self.go_on()
    }

    fn begin(&mut self) -> Result<Preparation> {
        let surroundings = self.surroundings.clone();
        let (subject, store) = (&surroundings.subject, &self.repository.store);
        if self.manifest.git_is_for != *subject.base || !self.place.git_dir().join("packed-refs").exists() {
            // A kill must not leave the manifest naming another base than the git directory has.
            self.manifest.git_is_for.clear();
            self.save()?;
            git_dir::make(
                &self.repository,
                &self.repository.origin()?,
                &subject.base,
                &self.place.git_dir(),
            )?;
            self.manifest.git_is_for = subject.base.to_string();
        }
        let edits = store.edits(&subject.base, &subject.end)?;
        let versions = store.contents(&subject.end)?;
        let mut updates = dependencies::updates(store, &edits, |path| versions.contains_key(path))?;
        // A project that neither the user nor the agent has installed, such as a test's sample, stays so.
        let is_installed =
            |root: &String| surroundings.installs.roots.contains(root) || subject.copy.join(root).exists();
        updates.retain(|update| update.installs.iter().any(is_installed));
        // An install runs the project's own scripts, such as `prepare`, which may build from any of its files.
        let sources = (!updates.is_empty()).then_some(&subject.end);
        self.purpose = stamps::digest(format!("{} {updates:?} {sources:?}", surroundings.name_of_the_rest));
        self.changed = edits.into_iter().map(|edit| edit.path).collect();

        // What is borrowed is another task's by the next run, and the package manager may work again.
        let is_prepared = self.manifest.products_are_for.as_ref() == Some(&self.purpose)
            && self.manifest.borrowed.is_empty();
        self.manifest.borrowed.clear();
        self.contents = self.with_the_rest(Contents::of_snapshot(versions))?;
        let survey = Survey::of(self.root(), &self.contents)?;
        if is_prepared && self.manifest.products.are_intact(&survey, &self.changed) {
            self.sync(survey)?;
            return Ok(Preparation::Done);
        }
        self.manifest.products = Products::default();
        self.manifest.products_are_for = None;
        self.updates = updates.into();
        if surroundings.recipe.setup.is_none() {
            self.sync(survey)?;
            return self.go_on();
        }
        self.contents = self.contents_for(&subject.base)?;
        self.sync(Survey::of(self.root(), &self.contents)?)?;
        self.save()?;
        self.stage = Stage::SettingUp;
        Ok(Preparation::SetUp)
    }

    fn go_on(&mut self) -> Result<Preparation> {
        let next = match self.updates.pop_front() {
            Some(update) => {
                let directory = files::within(self.root(), &update.folder);
                let command = update.command;
                self.stage = Stage::Installing(update);
                Preparation::Install { command, directory }
            }
            None => {
                self.manifest.products_are_for = Some(self.purpose.clone());
                Preparation::Done
            }
        };
        self.save().map(|()| next)
    }

    fn contents_for(&self, snapshot: &Snapshot) -> Result<Contents> {
        self.with_the_rest(Contents::of_snapshot(self.repository.store.contents(snapshot)?))
    }

    fn with_the_rest(&self, mut contents: Contents) -> Result<Contents> {
        let Surroundings { subject, installs, included, nested, .. } = &*self.surroundings;
        let borrowed = &self.manifest.borrowed;
        let mut of_the_copy = Installs::default();
        borrowed.iter().for_each(|root| of_the_copy.add(&subject.copy, root.clone()));
        contents.add_installs(&of_the_copy, true, |_| true);
        let is_borrowed =
            |path: &str| borrowed.iter().any(|root| lies_in(path, root) && subject.copy.join(root).exists());
        contents.add_installs(installs, false, |path| !is_borrowed(path));
        for path in included {
            contents.add_included(subject.origin().as_ref(), path)?;
        }
        for directory in nested {
            contents.add_directory(directory.trim_end_matches('/'));
        }
        contents.add_directory(subject.subdirectory.trim_end_matches('/'));
        contents.directories.remove("");
        contents.add_git_dir(&self.place.git_dir());
        Ok(contents)
    }

    fn sync(&mut self, survey: Survey) -> Result<()> {
        let from_the_copy = Relocation::new(&self.surroundings.subject.copy, self.root());
        let syncing = Syncing {
            store: &self.repository.store,
            relocation: &self.relocation,
            from_the_copy: &from_the_copy,
            contents: &self.contents,
            changed: &self.changed,
        };
        if self.is_new {
            let bytes = self.surroundings.installs.bytes + 4096 * self.contents.files.len() as u64;
            files::check_room(self.root(), bytes)?;
        }
        let mut has_changed = syncing.run(&mut self.manifest, survey)?;
        let installs = &self.surroundings.installs;
        installs.siblings.link_beside(self.root())?;
        let has_a_cargo_home = self.root().join(readiness::CACHE).join("cargo").is_dir();
        if self.manifest.cargo_is_for != installs.cargo_fingerprint() || !has_a_cargo_home {
            installs.make_cargo_home(self.root(), &self.repository.git.environment)?;
            has_changed |= self.manifest.cargo_is_for != installs.cargo_fingerprint();
            self.manifest.cargo_is_for = installs.cargo_fingerprint();
        }
        if let Some(folder) = self.place.root.parent().filter(|_| !self.surroundings.recipe.is_unconfined) {
            readiness::seed_go_cache(&first_directory(folder), &self.place.root);
        }
        if has_changed && self.manifest.products_are_for.is_some() { self.save() } else { Ok(()) }
    }

    /// Takes all by which the directory now differs from what we wrote for the work of the command that has run.
    fn note_products(&mut self) -> Result<()> {
        let survey = Survey::of(self.root(), &self.contents)?;
        let Manifest { written, products, .. } = &mut self.manifest;
        // Git's own files are always ours, but not what a set-up has added there.
        let is_of_git = |path: &str| path.starts_with(".git/") && self.contents.has(path);
        products.files.retain(|_, stamp| stamp.is_none());
        for (path, stamp) in &survey.files {
            if written.get(path).is_none_or(|(_, ours)| ours != stamp) && !is_of_git(path) {
                products.files.insert(path.clone(), Some(*stamp));
            }
        }
        let removed =
            self.contents.files.keys().filter(|path| !survey.files.contains_key(*path) && !is_of_git(path));
        products.files.extend(removed.map(|path| (path.clone(), None)));
        let of_files = products
            .files
            .iter()
            .filter(|(_, stamp)| stamp.is_some())
            .flat_map(|(path, _)| names::parents(path));
        products.directories = of_files.map(Into::into).collect();
        products
            .directories
            .extend(survey.directories.into_keys().filter(|path| !self.contents.directories.contains(path)));
        Ok(())
    }

    fn save(&self) -> Result<()> {
        files::save_unsynced(&self.place.manifest(), &self.manifest)
    }

    /// For the next command.
    pub fn place(&self) -> SetUpPlace {
        let Surroundings { subject, recipe, .. } = &*self.surroundings;
        let tracked = self.contents.files.iter().filter(|(_, source)| matches!(source, Source::Snapshot(_)));
        let projects = readiness::python::projects_among(tracked.map(|(path, _)| path));
        let users = &self.repository.git.environment;
        SetUpPlace {
            prelude: readiness::prelude(
                &self.relocation,
                &subject.subdirectory,
                &projects,
                users,
                recipe.callers_path.as_deref(),
            ),
            directory: files::within(self.root(), &subject.subdirectory),
            relocation: self.relocation.clone(),
        }
    }

    /// What the check runs with that an apply does not bring.
    pub fn rests_on(&self) -> Vec<String> {
        self.rests_on.clone()
    }

    fn find_what_it_rests_on(&self) -> Result<Vec<String>> {
        let copy = &self.surroundings.subject.copy;
        let mut paths: Vec<_> =
            self.manifest.borrowed.iter().filter(|root| copy.join(root).exists()).cloned().collect();
        for path in self.manifest.products.files.keys().filter(|path| !self.changed.contains(*path)) {
            if let Some(Source::Snapshot(version)) = self.contents.files.get(path) {
                let place = self.root().join(path);
                let is_the_same = match files::inspect(&place)? {
                    Some(found) if !found.is_dir() => {
                        self.repository.store.matches(version, &place, &found)?
                    }
                    _ => false,
                };
                if !is_the_same && paths.len() < MOST_NAMED {
                    paths.push(path.clone());
                }
            }
        }
        Ok(paths)
    }

    /// The files of the snapshot to which the check has given other bytes.
    pub fn rewritten(&self) -> Result<Vec<FileEdit>> {
        let store = &self.repository.store;
        let mut edits = Vec::new();
        for (path, source) in &self.contents.files {
            let Source::Snapshot(old) = source else { continue };
            let place = self.root().join(path);
            let Some(found) = files::inspect(&place)?.filter(|found| found.is_file() && !old.link) else {
                continue;
            };
            let is_a_product =
                self.manifest.products.files.contains_key(path) && !self.changed.contains(path);
            if is_a_product || is_untouched(&self.manifest, path, &found) {
                continue;
            }
            // The check may have put a link in place of a directory, and this would read through it.
            let is_reached_plainly =
                names::parents(path).all(|parent| files::is_directory(&self.root().join(parent)));
            if is_reached_plainly && !store.matches(old, &place, &found)? {
                let mut new = store.put_file(&place, &found)?;
                new.mode = old.mode;
                edits.push(FileEdit { path: path.clone(), old: Some(old.clone()), new: Some(new) });
            }
        }
        edits.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(edits)
    }
}

fn lies_in(path: &str, root: &str) -> bool {
    path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
