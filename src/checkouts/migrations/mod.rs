//! Turns what earlier releases stored about their copies into today's format. Nothing else knows those formats.
//!
//! A copy's changes may have been applied through another copy, so all are migrated together. Each old file
//! stays until the new ones are written, so a migration that is cut short is simply made again.

mod format_1;
mod format_2;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use self::format_2::OldCopy;
use super::copies::Folder;
use super::disk::{files, locks};
use super::error::Result;
use super::git::Git;
use super::repository::{Address, Repository};

const RECORD: &str = "record.json";
const OLD_FILES: [&str; 7] =
    ["history.json", "base.json", "base.draft", "contents", "applied", "included", RECORD];

/// Where a copy comes from, in both formats.
#[derive(Deserialize)]
struct Record {
    origin: String,
    subdirectory: String,
}

pub fn is_due(folder: &Folder) -> bool {
    folder.path.join(RECORD).exists()
}

/// A copy that is damaged is left as it is, and does not hold the others up.
pub fn run(git: &Git, root: &Path) -> Result<()> {
    let _alone = locks::exclusive(root, "migration", "")?;
    let mut by_repository = BTreeMap::<_, Vec<_>>::new();
    for folder in Folder::all(root).into_iter().filter(is_due) {
        let id = folder.id.clone();
        match read(git, folder) {
            Ok(Some((address, copy))) => by_repository.entry(address).or_default().push(copy),
            Ok(None) => {}
            Err(error) => tracing::warn!(%error, %id, "a copy of an earlier release could not be read"),
        }
    }
    for (address, copies) in by_repository {
        let repository = Repository::open(git.clone(), root, address)?;
        let _exclusive = repository.lock()?;
        match format_2::migrate(&repository, &copies) {
            Ok(()) => copies.iter().try_for_each(|copy| remove_old_files(&copy.folder))?,
            Err(error) => tracing::warn!(%error, "the copies of an earlier release could not be migrated"),
        }
    }
    Ok(())
}

/// `None` if there is nothing left to migrate.
fn read(git: &Git, folder: Folder) -> Result<Option<(Address, OldCopy)>> {
    let Some(Record { origin, subdirectory }) = files::load(&folder.path.join(RECORD))? else {
        return Ok(None);
    };
    if folder.history()?.is_some() {
        return remove_old_files(&folder).map(|()| None);
    }
    let stored: Option<format_2::History> = files::load(&folder.path.join("history.json"))?;
    let object_format =
        stored.as_ref().map_or_else(|| format_1::object_format(&folder), |it| it.object_format.clone());
    let address = Address { origin, object_format };
    let history = match stored {
        Some(history) => history,
        None => {
            let repository = Repository::open(git.clone(), &folder.root, address.clone())?;
            let mut history =
                repository.lock().and_then(|_lock| format_1::read(&folder, &repository.store))?;
            let same_folder = Folder::new(&folder.root, &folder.id)?;
            format_1::end_with_the_files(&mut history, git.clone(), same_folder, address.clone())?;
            history
        }
    };
    if history.is_scratch {
        return files::remove(&folder.path).map(|()| None);
    }
    Ok(Some((address, OldCopy { folder, subdirectory, history })))
}

fn remove_old_files(folder: &Folder) -> Result<()> {
    OLD_FILES.iter().try_for_each(|name| files::remove(&folder.path.join(name)))
}
