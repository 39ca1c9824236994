//! Text from stdin and from files. Stdin is never read unasked, since `while read` loops rely on that.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::exit::{Exit, Failure, Ran};
use crate::home::{Home, publish};
use crate::stdio::Blocking;
use crate::text::{decode, parse_written_json};

/// More than any `maxBodyBytes` in use. An endless pipe is refused here, not by running out of memory.
const LARGEST_INPUT: u64 = 64 << 20;
pub const STDIN: &str = "-";

pub fn names_stdin(words: &[String]) -> bool {
    [words.first(), words.last()].into_iter().flatten().any(|word| word == STDIN)
}

/// The words, with stdin in the place of a first or last `-`.
pub async fn prompt(words: &[String]) -> Ran<String> {
    let piped = async || match text(Path::new(STDIN)).await? {
        text if text.trim().is_empty() => {
            Err(Failure(Exit::Usage, "the prompt is empty where `-` stands: stdin had no text".into()))
        }
        text => Ok(text),
    };
    let text = match words {
        [only] if only == STDIN => piped().await?,
        [words @ .., last] if last == STDIN => format!("{}\n\n{}", words.join(" "), piped().await?),
        [first, words @ ..] if first == STDIN => {
            format!("{}\n\n{}", piped().await?.trim_end_matches('\n'), words.join(" "))
        }
        words => words.join(" "),
    };
    if text.trim().is_empty() { Err(Failure(Exit::Usage, "the prompt is empty".into())) } else { Ok(text) }
}

/// The same text whichever program saved it, so that a retry with one key is one request.
pub async fn text(path: &Path) -> Ran<String> {
    let bytes = bytes(path).await?;
    Ok(decode(&bytes).map_err(|error| unusable(path, error))?.replace("\r\n", "\n"))
}

pub fn json<T: DeserializeOwned>(name: &str, text: &str) -> Ran<T> {
    parse_written_json(text)
        .map_err(|error| Failure(Exit::Usage, format!("{name} is not valid JSON: {error}")))
}

async fn bytes(path: &Path) -> Ran<Vec<u8>> {
    let source = path.to_owned();
    // On another thread, so that Ctrl-C is heard while a terminal is being read.
    let read = tokio::task::spawn_blocking(move || {
        let reader: Box<dyn Read> = if source == Path::new(STDIN) {
            Box::new(Blocking(io::stdin()))
        } else {
            Box::new(std::fs::File::open(source)?)
        };
        let mut bytes = Vec::new();
        reader.take(LARGEST_INPUT + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    match read.await.unwrap_or_else(|error| Err(error.into())) {
        Ok(bytes) if bytes.len() as u64 <= LARGEST_INPUT => Ok(bytes),
        Ok(_) => Err(unusable(
            path,
            format!("is over {} MiB; name the file in the prompt instead", LARGEST_INPUT >> 20),
        )),
        Err(error) => Err(unusable(path, format!("cannot be read: {error}"))),
    }
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Failure {
    let name = if path == Path::new(STDIN) { Path::new("stdin") } else { path };
    Failure(Exit::Usage, format!("{} {why}", name.display()))
}

/// Stdin as a file that the bridge can attach. It is deleted on drop.
pub struct SavedStdin(pub PathBuf);

impl SavedStdin {
    /// An attachment's path is part of the request, so a retry under `key` has to get the same one.
    pub async fn save(key: Option<&str>) -> Ran<Self> {
        let name =
            key.map_or_else(|| Uuid::new_v4().to_string(), |key| hex::encode(&Sha256::digest(key)[..16]));
        let path = Home::from_env().dir().join("piped").join(name).join("stdin.txt");
        publish(&path, &bytes(Path::new(STDIN)).await?)
            .map_err(|error| unusable(&path, format!("cannot be written: {error}")))?;
        Ok(Self(path))
    }
}

impl Drop for SavedStdin {
    fn drop(&mut self) {
        self.0.parent().map(std::fs::remove_dir_all);
    }
}
