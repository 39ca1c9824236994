//! The bytes of single files, on their way into and out of the store.

use std::cell::RefCell;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout};

use serde::{Deserialize, Serialize};

use super::comparisons::Comparisons;
use crate::checkouts::disk::{faults, files, names, platform};
use crate::checkouts::error::{CheckoutError, Context, Result};
use crate::checkouts::git::{Call, Git, config_for};

/// This file of attributes outranks those in a directory, so git converts nothing.
const RAW_BYTES: &str = "* -text -filter -ident -working-tree-encoding\n";

/// One version of a file or a link. A link's bytes are its target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub link: bool,
    pub mode: u32,
    pub id: String,
}

impl Version {
    pub fn executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    pub fn git_mode(&self) -> &'static str {
        match (self.link, self.executable()) {
            (true, _) => "120000",
            (false, true) => "100755",
            (false, false) => "100644",
        }
    }
}

pub struct Store {
    pub git: Git,
    pub path: PathBuf,
    reader: RefCell<Option<Reader>>,
    pub(super) comparisons: RefCell<Comparisons>,
}

/// One `git cat-file` serves every read, since a process for each would be slow.
struct Reader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Store {
    pub fn at(git: Git, path: PathBuf) -> Self {
        Self { git, path, reader: RefCell::default(), comparisons: RefCell::default() }
    }

    /// Makes the store if it is not there.
    pub fn lay_out(&self, object_format: &str) -> Result<()> {
        if self.path.join("HEAD").exists() {
            return Ok(());
        }
        for name in ["objects", "refs"] {
            fs::create_dir_all(self.path.join(name)).cannot("make the directory", &self.path)?;
        }
        // Links are read and made by us, because git for Windows treats them in ways of its own.
        let settings = format!(
            "[core]\nfilemode = {}\nsymlinks = false\nprotectntfs = {}\nquotepath = false\ncompression = 1\n\
             attributesfile = /dev/null\nfsync = objects\nfsyncmethod = batch\n[checkout]\nworkers = 0\n",
            cfg!(unix),
            cfg!(windows)
        );
        files::write(&self.path.join("config"), config_for(object_format) + &settings)?;
        self.keep_raw(&self.path)?;
        files::publish(&self.path.join("HEAD"), b"ref: refs/heads/main\n")
    }

    /// Has another git directory of ours take files as the store does.
    pub fn keep_raw(&self, git_dir: &Path) -> Result<()> {
        files::write(&git_dir.join("info/attributes"), RAW_BYTES)
    }

    pub fn call(&self) -> Call {
        self.git.sealed(&self.path, &self.path)
    }

    pub fn put(&self, bytes: Vec<u8>, mode: u32) -> Result<Version> {
        faults::step().cannot("write to", &self.path)?;
        let id = self.call().args(["hash-object", "-w", "--stdin"]).input(bytes).line()?;
        Ok(Version { link: false, mode, id })
    }

    /// Stores the file or the link that was `found` at `path`.
    pub fn put_file(&self, path: &Path, found: &Metadata) -> Result<Version> {
        let mode = platform::mode(found);
        if found.is_symlink() {
            return Ok(Version { link: true, ..self.put(files::link_target(path)?.into(), mode)? });
        }
        faults::step().cannot("write to", &self.path)?;
        let id = self.call().args(["hash-object", "-w", "--no-filters", "--"]).args([path]).line()?;
        Ok(Version { link: false, mode, id })
    }

    /// Stores many blobs, each with its length, in one pack. Returns their ids.
    pub fn put_all(&self, blobs: impl Iterator<Item = (impl Read, u64)>) -> Result<Vec<String>> {
        let marks =
            tempfile::NamedTempFile::new_in(&self.path).cannot("write to", &self.path)?.into_temp_path();
        let call = self.call().args(["fast-import", "--quiet", "--done", "--depth=0"]);
        let mut child = call.args([format!("--export-marks={}", names::text(&marks)?)]).spawn()?;
        let feed = |pipe: ChildStdin| {
            let mut pipe = BufWriter::with_capacity(1 << 16, pipe);
            for (number, (bytes, length)) in blobs.enumerate() {
                write!(pipe, "blob\nmark :{}\ndata {length}\n", number + 1)?;
                // A file may have shrunk since it was measured.
                io::copy(&mut bytes.chain(io::repeat(0)).take(length), &mut pipe)?;
            }
            pipe.write_all(b"done\n").and_then(|()| pipe.flush())
        };
        let fed = child.stdin.take().map_or(Ok(()), feed);
        let has_succeeded = child.wait().cannot("write to", &self.path)?.success();
        fed.and_then(|()| {
            has_succeeded.then_some(()).ok_or(io::Error::other("git could not store the files"))
        })
        .cannot("write to", &self.path)?;
        let marks = fs::read_to_string(&marks).cannot("read", &marks)?;
        Ok(marks.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect())
    }

    /// How many bytes each has.
    pub fn sizes<'a>(&self, versions: impl Iterator<Item = &'a Version>) -> Result<Vec<u64>> {
        let ids: String = versions.map(|version| format!("{}\n", version.id)).collect();
        let printed = self.call().args(["cat-file", "--batch-check=%(objectsize)"]).input(ids).line()?;
        Ok(printed.lines().map(|size| size.parse().unwrap_or(0)).collect())
    }

    /// `None` if it has more than `limit` bytes.
    pub fn read(&self, version: &Version, limit: u64) -> Result<Option<Vec<u8>>> {
        let read = |blob: &mut dyn Read, length| {
            let mut bytes = Vec::new();
            if length > limit { Ok(None) } else { blob.read_to_end(&mut bytes).map(|_| Some(bytes)) }
        };
        self.with_blob(version, read)?.cannot("read", &self.path)
    }

    /// Makes `version` at `path`, where nothing may be yet. It is meant to end up at `place`.
    pub fn restore(&self, version: &Version, path: &Path, place: &Path) -> Result<()> {
        faults::step().cannot("write", path)?;
        if version.link {
            let target = self.read(version, u64::MAX)?.unwrap_or_default();
            return files::make_link(names::decode(&target)?, path, place);
        }
        let write = |blob: &mut dyn Read, _| {
            let mut file = File::create_new(path)?;
            file.set_permissions(platform::permissions(&file.metadata()?, version.mode))?;
            io::copy(blob, &mut file).map(drop)
        };
        self.with_blob(version, write)?.cannot("write", path)
    }

    /// Whether what was `found` at `path` has the kind and the bytes of `version`.
    pub fn matches(&self, version: &Version, path: &Path, found: &Metadata) -> Result<bool> {
        if version.link || found.is_symlink() {
            let are_links = version.link && found.is_symlink();
            return Ok(are_links && self.read(version, u64::MAX)? == Some(files::link_target(path)?.into()));
        }
        let compare = |blob: &mut dyn Read, length| {
            if length != found.len() {
                return Ok(false);
            }
            let (mut file, mut stored, mut on_disk) = (File::open(path)?, Vec::new(), Vec::new());
            loop {
                let read = blob.take(1 << 18).read_to_end(&mut stored)?;
                (&mut file).take(1 << 18).read_to_end(&mut on_disk)?;
                if read == 0 || stored != on_disk {
                    return Ok(stored == on_disk);
                }
                stored.clear();
                on_disk.clear();
            }
        };
        self.with_blob(version, compare)?.cannot("read", path)
    }

    /// Gives `take` the bytes and their length. The inner result is its own.
    fn with_blob<T>(
        &self,
        version: &Version,
        take: impl FnOnce(&mut dyn Read, u64) -> io::Result<T>,
    ) -> Result<io::Result<T>> {
        let mut reader = self.reader.take().map_or_else(|| self.start_reader(), Ok)?;
        let mut header = String::new();
        let asked = reader.requests.write_all(format!("{}\n", version.id).as_bytes());
        asked.and_then(|()| reader.replies.read_line(&mut header)).cannot("read", &self.path)?;
        let missing = || CheckoutError::Failed(format!("{} lacks {}", self.path.display(), version.id));
        let length = header.split_whitespace().nth(2).and_then(|it| it.parse().ok()).ok_or_else(missing)?;
        let mut blob = (&mut reader.replies).take(length);
        let taken = take(&mut blob, length);
        // The line break after it shows that the blob was whole.
        let drained = io::copy(&mut blob, &mut io::sink());
        drained.and_then(|_| reader.replies.read_exact(&mut [0])).cannot("read", &self.path)?;
        self.reader.replace(Some(reader));
        Ok(taken)
    }

    fn start_reader(&self) -> Result<Reader> {
        let mut child = self.call().args(["cat-file", "--batch"]).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.ok_or(CheckoutError::Failed("git has no pipes".into()))?;
        Ok(Reader { child, requests, replies: BufReader::new(replies) })
    }
}
