//! The named clients. Each has a file of limits and a file with its token, which all hosts of a home share.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::files::{draft, publish};
use super::layout::Home;
use super::token::{Token, read_token_file};
use crate::api::NamedClient;

/// A client's files are named by this many hex digits, with which its token also starts.
const ID_LENGTH: usize = 12;

fn id_of(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..ID_LENGTH / 2])
}

impl Home {
    /// Returns its token, or `None` if the name is taken.
    pub fn add_client(&self, client: &NamedClient) -> io::Result<Option<String>> {
        let id = id_of(&client.name);
        let (path, token) = (self.client_file(&id, "json"), id.clone() + &Token::generate()?);
        let limits = draft(&path, &serde_json::to_vec_pretty(client)?)?;
        limits.as_file().sync_all()?;
        match limits.persist_noclobber(&path) {
            Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            written => written?,
        };
        publish(&self.client_file(&id, "token"), format!("{token}\n").as_bytes())
            .inspect_err(|_| drop(fs::remove_file(&path)))?;
        Ok(Some(token))
    }

    /// Returns false if there is no such client.
    pub fn remove_client(&self, name: &str) -> io::Result<bool> {
        let remove = |extension| match fs::remove_file(self.client_file(&id_of(name), extension)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        };
        Ok(remove("token")? | remove("json")?)
    }

    pub fn clients(&self) -> Vec<NamedClient> {
        let files = fs::read_dir(self.dir().join("clients")).into_iter().flatten().flatten();
        let mut clients: Vec<_> =
            files.filter_map(|file| self.client(file.file_name().to_str()?.strip_suffix(".json")?)).collect();
        clients.sort_by(|one, other| one.name.cmp(&other.name));
        clients
    }

    pub fn client_with_token(&self, token: &str) -> Option<NamedClient> {
        let id = token.get(..ID_LENGTH).filter(|id| id.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        let known = Token::of(&read_token_file(&self.client_file(id, "token")).ok()?);
        self.client(id).filter(|_| known.matches(token.as_bytes()))
    }

    /// Whether it has the form of one, even if its client has been removed.
    pub fn is_client_token(token: &str) -> bool {
        token.len() == ID_LENGTH + 64 && token.bytes().all(|digit| digit.is_ascii_hexdigit())
    }

    pub fn client_token_path(&self, name: &str) -> PathBuf {
        self.client_file(&id_of(name), "token")
    }

    fn client(&self, id: &str) -> Option<NamedClient> {
        serde_json::from_slice(&fs::read(self.client_file(id, "json")).ok()?).ok()
    }

    fn client_file(&self, id: &str, extension: &str) -> PathBuf {
        self.dir().join("clients").join(format!("{id}.{extension}"))
    }
}
