//! The bytes of many files, end to end in one, which is far quicker to write than a file for each.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::error::{CheckoutError, Context, Result};
use super::{faults, names, platform};

const CHUNK: u64 = 256 << 10;

/// One version of a file or a link. A link's bytes are its target.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Version {
    pub link: bool,
    pub mode: u32,
    at: u64,
    pub len: u64,
}

impl Version {
    pub fn executable(&self) -> bool {
        self.mode & 0o100 != 0
    }
}

/// What becomes of one path. `None` is no file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

pub struct Contents {
    file: File,
    end: AtomicU64,
}

impl Contents {
    /// Whatever lies past `end` was never recorded, and is dropped.
    pub fn open(path: &Path, end: u64) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = file.cannot("open", path)?;
        if file.metadata().cannot("read", path)?.len() < end {
            return Err(CheckoutError::Failed(format!("{} has been cut short", path.display())));
        }
        file.set_len(end).cannot("write", path)?;
        Ok(Self { file, end: end.into() })
    }

    pub fn end(&self) -> u64 {
        self.end.load(Ordering::Relaxed)
    }

    pub fn truncate(&self, end: u64) -> io::Result<()> {
        self.end.store(end, Ordering::Relaxed);
        self.file.set_len(end)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    /// Stores what was `found` at `path`, if it is a file or a link.
    pub fn store(&self, path: &Path, found: &Metadata) -> Result<Option<Version>> {
        let Some((reader, len)) = open_source(path, found)? else { return Ok(None) };
        let version = self.append(reader, len, platform::mode(found)).cannot("keep a copy of", path)?;
        Ok(Some(Version { link: found.is_symlink(), ..version }))
    }

    pub fn append(&self, reader: impl Read, len: u64, mode: u32) -> io::Result<Version> {
        faults::step()?;
        let at = self.end.fetch_add(len, Ordering::Relaxed);
        let (mut reader, mut buffer, mut done) = (reader, vec![0; len.min(CHUNK) as usize], 0);
        while done < len {
            let chunk = &mut buffer[..(len - done).min(CHUNK) as usize];
            reader.read_exact(chunk)?;
            let mut rest = &chunk[..];
            while !rest.is_empty() {
                let written = platform::write_at(&self.file, rest, at + done)?;
                if written == 0 {
                    return Err(ErrorKind::WriteZero.into());
                }
                (rest, done) = (&rest[written..], done + written as u64);
            }
        }
        Ok(Version { link: false, mode, at, len })
    }

    /// Makes `version` at `path`, where nothing may be yet.
    pub fn restore(&self, version: &Version, path: &Path) -> Result<()> {
        faults::step().cannot("write", path)?;
        if version.link {
            let target = self.read(version).cannot("write", path)?;
            let made = platform::make_link(names::decode(&target)?, path, version.executable());
            // ERROR_PRIVILEGE_NOT_HELD
            if cfg!(windows) && made.as_ref().is_err_and(|error| error.raw_os_error() == Some(1314)) {
                return Err(CheckoutError::Unsupported(format!(
                    "Windows does not let DSH make the link {}; turn on Developer Mode, or have git ignore it",
                    path.display()
                )));
            }
            return made.cannot("make the link", path);
        }
        let attempt = || {
            let mut file = File::create_new(path)?;
            file.set_permissions(platform::permissions(&file.metadata()?, version.mode))?;
            self.write_to(version, &mut file)
        };
        attempt().cannot("write", path)
    }

    pub fn write_to(&self, version: &Version, writer: &mut impl Write) -> io::Result<()> {
        self.all_chunks(version, |chunk| writer.write_all(chunk).map(|()| true)).map(drop)
    }

    pub fn read(&self, version: &Version) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_to(version, &mut bytes).map(|()| bytes)
    }

    /// Whether what was `found` at `path` has the kind and the bytes of `version`.
    pub fn matches(&self, version: &Version, path: &Path, found: &Metadata) -> Result<bool> {
        let Some((mut reader, len)) = open_source(path, found)? else { return Ok(false) };
        if version.link != found.is_symlink() || version.len != len {
            return Ok(false);
        }
        let mut buffer = vec![0; len.min(CHUNK) as usize];
        let same = |chunk: &[u8]| {
            let buffer = &mut buffer[..chunk.len()];
            reader.read_exact(buffer).map(|()| buffer == chunk)
        };
        self.all_chunks(version, same).cannot("read", path)
    }

    fn all_chunks(
        &self,
        version: &Version,
        mut accept: impl FnMut(&[u8]) -> io::Result<bool>,
    ) -> io::Result<bool> {
        let (mut buffer, mut done) = (vec![0; version.len.min(CHUNK) as usize], 0);
        while done < version.len {
            let wanted = (version.len - done).min(CHUNK) as usize;
            match platform::read_at(&self.file, &mut buffer[..wanted], version.at + done)? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                read if accept(&buffer[..read])? => done += read as u64,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

fn open_source(path: &Path, found: &Metadata) -> Result<Option<(Box<dyn Read>, u64)>> {
    if found.is_symlink() {
        let target = fs::read_link(path).cannot("read the link", path)?;
        let target = names::text(&target)?;
        let target = if cfg!(windows) { target.replace('\\', "/") } else { target.to_owned() };
        let len = target.len() as u64;
        Ok(Some((Box::new(io::Cursor::new(target)), len)))
    } else if found.is_file() {
        Ok(Some((Box::new(File::open(path).cannot("read", path)?), found.len())))
    } else {
        Ok(None)
    }
}
