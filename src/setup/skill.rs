//! The skill: a page that tells a client's model how to delegate. Its last line shows whether the user has edited it.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::files::{read, save};

const TEXT: &str = include_str!("skill.md");
const SEAL: &str = "<!-- `dsh-rpc setup` updates this file until you edit it: ";

pub fn file_in(skills: &Path) -> PathBuf {
    skills.join("dsh-delegate").join("SKILL.md")
}

/// Returns what to tell the user.
pub fn install(file: &Path) -> io::Result<String> {
    if is_edited(file) {
        return Ok(format!(
            "kept {}, which you have edited; to get the new skill, delete it and run this again",
            file.display()
        ));
    }
    save(file, sealed(TEXT).as_bytes()).map(|()| format!("installed the skill {}", file.display()))
}

pub fn remove(file: &Path) -> io::Result<Option<String>> {
    if !file.exists() {
        return Ok(None);
    }
    if is_edited(file) {
        return Ok(Some(format!("kept {}, which you have edited", file.display())));
    }
    std::fs::remove_file(file)?;
    Ok(Some(format!("removed the skill {}", file.display())))
}

fn sealed(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    format!("{}\n\n{SEAL}{} -->\n", text.trim_end(), hex::encode(&Sha256::digest(text.trim_end())[..8]))
}

/// Being saved with other line endings is no edit.
fn is_edited(file: &Path) -> bool {
    let Ok(text) = read(file).map(|contents| contents.text.replace("\r\n", "\n")) else { return true };
    let is_sealed =
        text.rsplit_once(SEAL).is_some_and(|(body, _)| sealed(body).trim_end() == text.trim_end());
    file.exists() && !is_sealed
}
