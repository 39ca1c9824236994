//! Puts something of ours into a client's file, and takes it out again so that the file is as it was.

use std::path::{Path, PathBuf};

use super::clients::McpClient;
use super::error::{Cause, SetupError, in_file};
use super::files::{Contents, read, save, with_endings_of};
use super::launcher::Launcher;
use super::made::Made;
use super::{claude, codex};
use crate::home::Home;

/// The part of a JSON file that lists its servers.
const SERVERS: &str = "servers";

#[derive(Clone, Copy)]
pub enum Addition {
    Entry(McpClient),
    /// The rule with which Claude Code allows our tools.
    Rule,
}

/// A file's new text. Making one writes nothing, so that a fault in a second file leaves the first untouched.
pub struct Draft {
    addition: Addition,
    file: PathBuf,
    before: Contents,
    after: String,
    /// The parts of the file that it adds around the addition itself.
    new_parts: &'static [&'static str],
}

impl Draft {
    pub fn of_entry(client: McpClient, home: &Home, launcher: &Launcher, allow: bool) -> Result<Self, Cause> {
        let file = client.file();
        let before = read(&file)?;
        if client.entry(&before.text)?.is_some_and(|entry| entry.is_another_programs(home)) {
            return Err(Cause::NameTaken);
        }
        let after = client.with_server(&before.text, launcher, allow)?;
        let new_parts: &[&str] = match client.json_layout() {
            Some(layout) if !layout.has_section(&before.text)? => &[SERVERS],
            _ => &[],
        };
        Ok(Self { addition: Addition::Entry(client), file, before, after, new_parts })
    }

    pub fn of_rule(file: &Path) -> Result<Self, Cause> {
        let before = read(file)?;
        let after = claude::with_rule(&before.text)?;
        let new_parts = claude::missing_rule_parts(&before.text)?;
        Ok(Self { addition: Addition::Rule, file: file.into(), before, after, new_parts })
    }

    pub fn write(self, made: &mut Made) -> Result<(), SetupError> {
        self.note_and_save(made).map_err(in_file(&self.file))
    }

    fn note_and_save(&self, made: &mut Made) -> Result<(), Cause> {
        let Self { addition, file, before, .. } = self;
        let after = with_endings_of(&before.text, self.after.clone());
        let is_first = addition.taken_from(&before.text, file, made)?.is_none();
        made.note_missing(file);
        for part in self.new_parts {
            made.note_part(file, part);
        }
        if let Some(tidied) = addition.taken_from(&after, file, made)?
            && is_first
            && file.exists()
            && tidied.as_bytes() != before.bytes
        {
            made.keep_original(file, &before.bytes, &tidied)?;
        }
        made.save();
        if after != before.text || matches!(addition, Addition::Entry(_)) {
            save(file, after.as_bytes())?;
        }
        Ok(())
    }
}

impl Addition {
    /// Returns whether the file had it.
    pub fn remove(self, file: &Path, home: &Home, made: &mut Made) -> Result<bool, Cause> {
        let text = match self {
            Self::Rule if !claude::RULE_PARTS.iter().any(|part| made.has_part(file, part)) => {
                return Ok(false);
            }
            _ => read(file)?.text,
        };
        if let Self::Entry(client) = self
            && client.entry(&text)?.is_some_and(|entry| entry.is_another_programs(home))
        {
            return Ok(false);
        }
        let without = self.taken_from(&text, file, made)?;
        if let Some(tidied) = &without {
            let is_blank = tidied.chars().all(|c| c.is_whitespace() || "{}".contains(c));
            match made.original(file, tidied) {
                Some(original) => save(file, &original)?,
                None if is_blank && made.has_file(file) => std::fs::remove_file(file)?,
                None => save(file, tidied.as_bytes())?,
            }
        }
        made.forget(file);
        made.save();
        Ok(without.is_some())
    }

    /// `text` without the addition. `None` if it does not have it.
    fn taken_from(self, text: &str, file: &Path, made: &Made) -> Result<Option<String>, Cause> {
        let without = match self {
            Self::Rule => claude::without_rule(text, |part| made.has_part(file, part))?,
            Self::Entry(client) => match client.json_layout() {
                Some(layout) => layout.without_server(text, made.has_part(file, SERVERS))?,
                None => codex::without_server(text)?,
            },
        };
        Ok(without.map(|without| with_endings_of(text, without)))
    }
}
