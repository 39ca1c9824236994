//! The ledger's threads, and what it remembers of its own health.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rusqlite::Connection;

use super::error::{Fault, LedgerError};
use super::link::{Link, Role};
use super::schema::{self, Durability};
use super::worker::Worker;

/// The work is queued when the call is made, so writes are applied in the order of their calls.
pub type Pending<T> = BoxFuture<'static, Result<T, LedgerError>>;

#[derive(Clone)]
pub struct Ledger(Arc<Threads>);

struct Threads {
    health: Arc<Health>,
    // Readers first: the last connection to close folds the write-ahead log into the file.
    scanner: Worker,
    reader: Worker,
    writer: Worker,
}

struct Health {
    path: PathBuf,
    /// Why the last write failed. Damage stays here for good, and stops all writing.
    fault: Mutex<Option<Fault>>,
}

impl Ledger {
    /// Blocks. If the file cannot be opened, each query tries again and answers with why.
    pub fn open(path: &Path) -> Self {
        let mut link = Link::new(path, Role::Writer);
        let fault = link.connection(Instant::now()).err();
        Self::start(path, link, Role::Reader, fault)
    }

    /// For reading while no bridge runs. Every write fails.
    pub fn open_to_read(path: &Path) -> Self {
        Self::start(path, Link::new(path, Role::Visitor), Role::Visitor, None)
    }

    fn start(path: &Path, link: Link, readers: Role, fault: Option<Fault>) -> Self {
        Self(Arc::new(Threads {
            health: Arc::new(Health { path: path.into(), fault: Mutex::new(fault) }),
            scanner: Worker::start("dsh-rpc-scan", Link::new(path, readers)),
            reader: Worker::start("dsh-rpc-read", Link::new(path, readers)),
            writer: Worker::start("dsh-rpc-write", link),
        }))
    }

    pub fn problem(&self) -> Option<LedgerError> {
        let Health { path, fault } = &*self.0.health;
        fault.lock().clone().map(|fault| LedgerError { path: path.clone(), fault })
    }

    /// For a query that an index answers at once.
    pub(super) fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.run(&self.0.reader, false, |connection| query(connection))
    }

    /// For one that may pass over every task, and must not make a new task wait.
    pub(super) fn scan<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.run(&self.0.scanner, false, |connection| query(connection))
    }

    pub(super) fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.maintain(move |connection| schema::transact(connection, durability, change))
    }

    /// For what cannot be done inside a transaction.
    pub(super) fn maintain<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.run(&self.0.writer, true, work)
    }

    fn run<T: Send + 'static>(
        &self,
        worker: &Worker,
        writes: bool,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Pending<T> {
        let (health, asked_at) = (self.0.health.clone(), Instant::now());
        let path = health.path.clone();
        let result = worker.run(move |link| {
            if let Some(damage @ Fault::Damaged(_)) = health.fault.lock().clone().filter(|_| writes) {
                return Err(damage);
            }
            let result = link.connection(asked_at).and_then(|connection| Ok(work(connection)?));
            if writes || matches!(result, Err(Fault::Damaged(_))) {
                *health.fault.lock() = result.as_ref().err().cloned();
            }
            result
        });
        let stopped = || Err(Fault::Other("its thread has stopped".into()));
        result
            .map(move |result| result.unwrap_or_else(stopped).map_err(|fault| LedgerError { path, fault }))
            .boxed()
    }
}
