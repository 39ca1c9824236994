//! The bearer token: where it comes from, and how it is compared.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::files::draft;
use crate::api::TokenSource;
use crate::config::SHORTEST_TOKEN;
use crate::text::{self, NotText};

#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("cannot use the token file {0}: {1}")]
    Io(PathBuf, io::Error),
    #[error("the token file {0} {1}")]
    NotText(PathBuf, NotText),
    #[error(
        "{0} holds fewer than {SHORTEST_TOKEN} characters; lengthen it, or remove it to have a token generated"
    )]
    TooShort(String),
}

/// Only a digest is kept, so that a token cannot end up in a log.
#[derive(Clone)]
pub struct Token([u8; 32]);

impl Token {
    pub fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret).into())
    }

    /// 32 random bytes, as 64 hex digits.
    pub fn generate() -> io::Result<String> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(hex::encode(bytes))
    }

    /// Takes the first of the configuration, the environment and the file, or else generates one.
    pub fn establish(
        config: Option<&str>,
        env: Option<&str>,
        file: &Path,
    ) -> Result<(Self, TokenSource), TokenError> {
        let (secret, source, origin) = match (config, env.map(str::trim).filter(|env| !env.is_empty())) {
            (Some(secret), _) => (secret.into(), TokenSource::Config, "`token`".into()),
            (None, Some(secret)) => (secret.into(), TokenSource::Env, "DSH_RPC_TOKEN".into()),
            (None, None) => {
                let created = create(file).map_err(|error| TokenError::Io(file.into(), error))?;
                let source = if created { TokenSource::Generated } else { TokenSource::File };
                (read_token_file(file)?, source, file.display().to_string())
            }
        };
        if secret.chars().count() < SHORTEST_TOKEN {
            return Err(TokenError::TooShort(origin));
        }
        Ok((Self::of(&secret), source))
    }

    /// What the commands of one DSH session show in place of this token. It proves which session they are of.
    pub fn for_session(&self, session_id: &str) -> String {
        let proof = Sha256::new().chain_update(session_id).chain_update(self.0).finalize();
        format!("{session_id}.{}", hex::encode(proof))
    }

    /// The session that a result of [`Self::for_session`] was made for.
    pub fn session_of<'a>(&self, offered: &'a str) -> Option<&'a str> {
        let (session_id, _) = offered.rsplit_once('.')?;
        bool::from(self.for_session(session_id).as_bytes().ct_eq(offered.as_bytes())).then_some(session_id)
    }

    pub fn matches(&self, offered: &[u8]) -> bool {
        Sha256::digest(offered).as_slice().ct_eq(&self.0).into()
    }
}

/// Returns false if the file is there already, or if another process creates it first.
fn create(path: &Path) -> io::Result<bool> {
    if path.exists() {
        return Ok(false);
    }
    let file = draft(path, format!("{}\n", Token::generate()?).as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Ok(_) => Ok(true),
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(failed) => Err(failed.error),
    }
}

pub fn read_token_file(path: &Path) -> Result<String, TokenError> {
    let bytes = std::fs::read(path).map_err(|error| TokenError::Io(path.into(), error))?;
    Ok(text::decode(&bytes).map_err(|error| TokenError::NotText(path.into(), error))?.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_processes_agree_on_one_token() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("new/token");
        let tokens = std::thread::scope(|scope| {
            [(); 8]
                .map(|()| scope.spawn(|| Token::establish(None, None, &path)))
                .map(|t| t.join().unwrap().unwrap())
        });
        let secret = read_token_file(&path).unwrap();
        assert!(tokens.iter().all(|(token, _)| token.matches(secret.as_bytes())));
        assert_eq!(tokens.iter().filter(|(_, source)| *source == TokenSource::Generated).count(), 1);
    }

    #[test]
    fn a_given_token_is_never_written_and_must_be_long_enough() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("token");
        let (_, source) = Token::establish(None, Some("0123456789abcdef"), &path).unwrap();
        assert_eq!(source, TokenSource::Env);
        assert!(matches!(Token::establish(None, Some("short"), &path), Err(TokenError::TooShort(_))));
        assert!(!path.exists());
    }
}
