//! The private checkouts, worked on by threads of their own: git can take minutes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{Semaphore, oneshot};

use super::error::CheckoutError;
use super::root::Checkouts;
use crate::api::{Code, RpcResult, TASK_PREFIX};
use crate::core::{CheckoutRef, CopyId};
use crate::home::Home;

/// Of each kind of work. Making copies has threads of its own, so that a diff does not wait behind it.
const MOST_AT_ONCE: usize = 4;
/// Enough of the first task's id to be unique, and little enough for Windows' limit on paths.
const ID_LENGTH: usize = 13;

pub struct Copies {
    root: PathBuf,
    pub checkouts: Checkouts,
    threads: Arc<Semaphore>,
    slow_threads: Arc<Semaphore>,
}

impl Copies {
    pub fn of(home: &Home) -> Self {
        let root = home.dir().join(Home::COPIES);
        Self {
            checkouts: Checkouts::at(root.clone()),
            root,
            threads: Semaphore::new(MOST_AT_ONCE).into(),
            slow_threads: Semaphore::new(MOST_AT_ONCE).into(),
        }
    }

    /// The work runs to its end even if nobody waits for it.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Checkouts) -> Result<T, CheckoutError> + Send + 'static,
    ) -> RpcResult<T> {
        self.run_on(&self.threads, work).await
    }

    /// For work that reads or writes a whole repository.
    pub async fn run_slow<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Checkouts) -> Result<T, CheckoutError> + Send + 'static,
    ) -> RpcResult<T> {
        self.run_on(&self.slow_threads, work).await
    }

    async fn run_on<T: Send + 'static>(
        &self,
        threads: &Arc<Semaphore>,
        work: impl FnOnce(&Checkouts) -> Result<T, CheckoutError> + Send + 'static,
    ) -> RpcResult<T> {
        let (permit, checkouts) = (threads.clone().acquire_owned().await, self.checkouts.clone());
        let (reply, result) = oneshot::channel();
        let _ = std::thread::Builder::new()
            .name("dsh-rpc-git".into())
            .spawn(move || drop((reply.send(work(&checkouts)), permit)));
        Ok(result
            .await
            .map_err(|_| Code::INTERNAL.error("the work on the private copy failed; try again"))??)
    }

    /// The copy whose root is `directory`, whether or not its files are there.
    pub fn id_of(&self, directory: &str) -> Option<CopyId> {
        let folder = Path::new(directory).parent()?;
        let is_ours = |root: &Path| {
            root.file_name() == self.root.file_name()
                && crate::paths::real(root).ok() == crate::paths::real(&self.root).ok()
        };
        Some(CopyId::new(folder.file_name()?.to_str()?)).filter(|_| folder.parent().is_some_and(is_ours))
    }

    /// In epoch milliseconds.
    pub fn changed_at(&self, id: &CopyId) -> Option<i64> {
        let modified = self.root.join(&**id).metadata().ok()?.modified().ok()?;
        Some(jiff::Timestamp::try_from(modified).ok()?.as_millisecond())
    }

    /// The copy that a new task is to have. It does not exist yet.
    pub fn name_for(&self, task_id: &str) -> CheckoutRef {
        let id =
            CopyId::new(task_id.trim_start_matches(TASK_PREFIX).chars().take(ID_LENGTH).collect::<String>());
        CheckoutRef { path: self.checkouts.path_of(&id).to_string_lossy().into(), id, problem: None }
    }

    /// The copy in which `directory` lies.
    pub fn id_around(&self, directory: &str) -> Option<CopyId> {
        Path::new(directory).ancestors().find_map(|place| self.id_of(place.to_str()?))
    }

    /// Takes in what a person's turn has written in any of these copies. A failure leaves what was known.
    pub async fn catch_up(&self, ids: impl IntoIterator<Item = CopyId>) {
        for id in ids.into_iter().filter(|id| self.checkouts.is_unread(id)).collect::<Vec<_>>() {
            let _ = self.run(move |checkouts| checkouts.look(&id)).await;
        }
    }
}
