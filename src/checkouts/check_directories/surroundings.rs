//! All that a run's result depends on. Its evidence is stored under exactly this.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use super::evidence::{self, Evidence};
use crate::checkouts::disk::{files, stamps};
use crate::checkouts::error::Result;
use crate::checkouts::readiness::Installs;
use crate::checkouts::repository::{Address, Listing, Origin, Repository};
use crate::core::Snapshot;
use crate::core::gates::{Command, Order};
use crate::core::policy::presets::SANDBOXED;

/// The files to check.
#[derive(Clone, Debug)]
pub struct Subject {
    pub(in crate::checkouts) repository: Address,
    /// The task's directory: empty, or ending in `/`.
    pub(in crate::checkouts) subdirectory: String,
    /// What git there has as `HEAD`, and what the set-up runs on.
    pub base: Snapshot,
    pub end: Snapshot,
    /// Where the agent works. Installs that cannot be made any other way come from there.
    pub(in crate::checkouts) copy: PathBuf,
    /// Keeps the two snapshots in the store.
    pub(in crate::checkouts) _hold: Arc<File>,
}

impl Subject {
    /// The root of the user's repository.
    pub fn origin(&self) -> &str {
        &self.repository.origin
    }

    /// Its base alone.
    pub fn without_the_change(&self) -> Self {
        self.ending_at(self.base.clone())
    }

    pub fn ending_at(&self, end: Snapshot) -> Self {
        Self { end, ..self.clone() }
    }
}

/// How they are checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub check: Command,
    pub setup: Option<Command>,
    pub callers_path: Option<String>,
    /// The permission preset that gives the sandbox.
    pub preset: Option<String>,
    /// It runs in no sandbox, by its preset or by the person's trust.
    pub is_unconfined: bool,
}

impl Recipe {
    /// `None` if the order has no command to check with. `is_trusted` is about its repository.
    pub fn of(order: &Order, is_trusted: bool) -> Option<Self> {
        let preset = order.preset.clone().or(order.widest_preset.clone());
        let has_a_sandbox = preset.as_deref().is_none_or(|preset| SANDBOXED.contains(&preset));
        Some(Self {
            check: order.requirements.check.clone()?,
            setup: order.requirements.setup.clone(),
            callers_path: order.requirements.callers_path.clone(),
            is_unconfined: !has_a_sandbox || (is_trusted && order.may_be_trusted),
            preset,
        })
    }
}

pub struct Surroundings {
    pub subject: Subject,
    pub recipe: Recipe,
    pub(super) installs: Installs,
    /// The ignored files that the user's `.worktreeinclude` names, and those that instruct an agent.
    pub(super) included: BTreeSet<String>,
    /// Submodules, which are there as directories even when they are empty.
    pub(super) nested: BTreeSet<String>,
    /// Names all but the files and the check: what a set-up's work depends on, besides the base.
    pub(super) name_of_the_rest: String,
    evidence_path: PathBuf,
}

impl Surroundings {
    pub(in crate::checkouts) fn of(
        repository: &Repository,
        origin: &Origin,
        listing: &Listing,
        subject: Subject,
        recipe: Recipe,
    ) -> Result<Self> {
        let installs = Installs::find(&repository.git, &origin.root)?;
        let mut included = Vec::new();
        for path in &listing.included {
            included.push((
                path,
                files::inspect(&origin.root.join(path))?.map(|found| stamps::of_source(&found)),
            ));
        }
        let Recipe { check, setup, callers_path, preset, is_unconfined } = &recipe;
        let directory_of =
            |command: &Command| if command.runs_at_the_root { "" } else { &*subject.subdirectory };
        // What a set-up makes depends on the base, so with one the same files are not the same surroundings.
        let setup = setup.as_ref().map(|setup| (&setup.text, directory_of(setup), &subject.base));
        let rest = (setup, installs.fingerprint(), included, callers_path, preset, is_unconfined);
        let name_of_the_rest = stamps::digest(format!("{rest:?}"));
        let name = stamps::digest(format!("{:?}", (&check.text, directory_of(check), &name_of_the_rest)));
        let evidence_path = evidence::folder(&repository.store.path).join(format!("{}-{name}", subject.end));
        let (included, nested) = (listing.included.clone(), listing.nested.clone());
        Ok(Self { subject, recipe, installs, included, nested, name_of_the_rest, evidence_path })
    }

    /// The same for any two runs that would show the same.
    pub fn name(&self) -> String {
        self.evidence_path.to_string_lossy().into()
    }

    /// That of the last run. One that cannot be read is as good as none.
    pub fn evidence(&self) -> Option<Evidence> {
        let stored: Option<Evidence> = files::load(&self.evidence_path).ok().flatten();
        stored.filter(|evidence| evidence.speaks_for(&self.subject.base, &self.subject.end))
    }

    pub fn keep(&self, evidence: &Evidence) -> Result<()> {
        files::save_unsynced(&self.evidence_path, evidence)
    }
}
