//! The tasks of one home, in one SQLite file that all of its hosts share.

mod queries;
mod record;
mod schema;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};

pub use queries::{Binding, Filter, Lookup};
pub use record::*;

use crate::api::{Code, RpcError};

#[derive(Clone, Debug, thiserror::Error)]
#[error("the task ledger {path} {fault}")]
pub struct LedgerError {
    path: PathBuf,
    fault: Fault,
}

#[derive(Clone, Debug, thiserror::Error)]
enum Fault {
    #[error(
        "has format {0}, which a later release wrote; upgrade the plugin, or move the file away to start afresh"
    )]
    Newer(u32),
    #[error("is damaged ({0}) and was left as it is; restore it, or move it away, then reload the plugin")]
    Damaged(String),
    #[error("is full; free some disk space")]
    Full,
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
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<LedgerError> for RpcError {
    fn from(error: LedgerError) -> Self {
        Code::HOST.error(error.to_string()).of_kind("ledger/unavailable")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// On disk when the call returns.
    Synced,
    /// Survives a crash of the process. What a power cut takes, recovery finds in the host's log.
    Relaxed,
}

/// Every query runs on a blocking thread. A ledger that could not be opened answers each with why.
#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

struct Shared {
    path: PathBuf,
    connections: Result<Connections, Fault>,
    /// Why the last write failed. Damage stays here for good, and stops all writing.
    fault: Mutex<Option<Fault>>,
}

/// Two, so that a read never waits for a sync.
struct Connections {
    writer: Mutex<Connection>,
    reader: Mutex<Connection>,
}

impl Ledger {
    /// Blocks.
    pub fn open(path: &Path) -> Self {
        let connections = schema::open(path).and_then(|writer| {
            Ok(Connections { writer: Mutex::new(writer), reader: Mutex::new(schema::connect(path)?) })
        });
        let fault = Mutex::new(connections.as_ref().err().cloned());
        Self(Arc::new(Shared { path: path.into(), connections, fault }))
    }

    pub fn problem(&self) -> Option<LedgerError> {
        self.0.fault.lock().clone().map(|fault| self.error(fault))
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, LedgerError> {
        self.run(|shared, connections| {
            let result = query(&connections.reader.lock()).map_err(Fault::from);
            if let Err(damage @ Fault::Damaged(_)) = &result {
                *shared.fault.lock() = Some(damage.clone());
            }
            result
        })
        .await
    }

    async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, LedgerError> {
        self.run(move |shared, connections| {
            let mut writer = connections.writer.lock();
            if let Some(damage @ Fault::Damaged(_)) = &*shared.fault.lock() {
                return Err(damage.clone());
            }
            let result = schema::transact(&mut writer, durability, change).map_err(Fault::from);
            *shared.fault.lock() = result.as_ref().err().cloned();
            result
        })
        .await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared, &Connections) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, LedgerError> {
        let shared = self.0.clone();
        let work = move || work(&shared, shared.connections.as_ref().map_err(Fault::clone)?);
        let result = tokio::task::spawn_blocking(work).await;
        result.unwrap_or_else(|error| Err(Fault::Other(error.to_string()))).map_err(|fault| self.error(fault))
    }

    fn error(&self, fault: Fault) -> LedgerError {
        LedgerError { path: self.0.path.clone(), fault }
    }
}
