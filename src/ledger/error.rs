use std::path::PathBuf;

use rusqlite::ErrorCode;

use crate::api::{Code, ErrorKind, RpcError};

#[derive(Clone, Debug, thiserror::Error)]
#[error("the task ledger {path} {fault}")]
pub struct LedgerError {
    pub(super) path: PathBuf,
    pub(super) fault: Fault,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error(
        "has format {0}, which a later release wrote; upgrade the plugin, or move the file away to start afresh"
    )]
    Newer(u32),
    #[error("is damaged ({0}) and was left as it is; restore it, or move it away, then reload the plugin")]
    Damaged(String),
    #[error("is full; free some disk space")]
    Full,
    #[error("is locked by another program; close that program")]
    Locked,
    #[error("is read-only; make it and its directory writable, then reload the plugin")]
    ReadOnly,
    #[error("cannot be used ({0}); check the disk and the file's permissions")]
    Other(String),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseBusy) => Self::Locked,
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

impl From<LedgerError> for RpcError {
    fn from(error: LedgerError) -> Self {
        Code::HOST.error(error.to_string()).of_kind(ErrorKind::LedgerUnavailable)
    }
}
