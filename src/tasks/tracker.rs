//! Keeps a fold up to date with the host: all the I/O that the fold itself does not do.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{blocking, paths};
use crate::api::Until;
use crate::backlog::Overflow;
use crate::host::calls::{Changes, Log, Read, Start};
use crate::host::{Batch, Feed, Host, HostError, Notice};
use crate::turns::{Finding, Fold, Target};

pub type SharedFold = Arc<Mutex<Fold>>;
pub type Delivery = Result<Arc<Batch>, Overflow>;

pub struct Tracker {
    host: Host,
    feed: Feed,
    pub session_id: String,
    pub fold: SharedFold,
    cwd: Option<String>,
    /// The host has let go of the session, so no more events will come.
    pub disposed: bool,
    /// The session's batches that were folded in, for followers, with whether our turn was open.
    pub folded: Vec<(Arc<Batch>, bool)>,
}

impl Tracker {
    /// Watches first and reads second, so nothing falls between; `seq` weeds out what comes twice.
    pub async fn open(
        host: &Host,
        session_id: &str,
        from: Start,
        until: Until,
        target: impl FnOnce(&Log) -> Target,
    ) -> Result<(Self, Log), HostError> {
        let mut feed = Feed::new(host);
        feed.watch(session_id);
        let log = host.call(&Read { session_id, from }).await?;
        let mut fold = Fold::new(session_id, target(&log), until, log.from);
        log.events.iter().for_each(|event| fold.handle_event(session_id, event));
        fold.assume_questions_were_asked();
        let mut tracker = Self {
            host: host.clone(),
            feed,
            session_id: session_id.into(),
            fold: Arc::new(Mutex::new(fold)),
            cwd: log.cwd.clone(),
            disposed: false,
            folded: Vec::new(),
        };
        tracker.follow_up().await?;
        Ok((tracker, log))
    }

    /// Cancel-safe. Pass the result to [`Tracker::apply`].
    pub async fn recv(&mut self) -> Delivery {
        self.feed.recv().await
    }

    pub async fn apply(&mut self, delivery: Delivery) -> Result<(), HostError> {
        match delivery {
            Ok(batch) if self.fold_in(&batch) => {}
            Ok(batch) => self.reread(&batch.session_id).await?,
            Err(Overflow) => self.resync().await?,
        }
        self.follow_up().await
    }

    /// Applies whatever has already arrived.
    pub async fn drain(&mut self) -> Result<(), HostError> {
        while let Some(delivery) = self.feed.try_recv() {
            self.apply(delivery).await?;
        }
        Ok(())
    }

    /// Catches up from the logs, whatever the feed has or has not brought.
    pub async fn resync(&mut self) -> Result<(), HostError> {
        let session_ids = self.fold.lock().session_ids();
        for session_id in session_ids {
            self.reread(&session_id).await?;
        }
        self.follow_up().await
    }

    /// Returns false if events are missing, so that the log has to be read.
    fn fold_in(&mut self, batch: &Arc<Batch>) -> bool {
        let session_id = &batch.session_id;
        let is_root = *session_id == self.session_id;
        let mut fold = self.fold.lock();
        let Some(seen) = fold.seen(session_id) else { return true };
        let fresh = |notice: &Notice| match notice {
            Notice::Event(event) if event.seq > seen => Some(event.seq),
            _ => None,
        };
        if !batch.notices().iter().filter_map(fresh).zip(seen + 1..).all(|(seq, expected)| seq == expected) {
            return false;
        }
        let was_own_turn = fold.in_own_turn();
        for notice in batch.notices() {
            match notice {
                Notice::Event(event) if event.seq > seen => fold.handle_event(session_id, event),
                Notice::Questions(questions) => fold.handle_questions(session_id, questions),
                Notice::SubagentRunning(running) => fold.handle_subagent_running(session_id, *running),
                Notice::Disposed => self.disposed |= is_root,
                Notice::Event(_) | Notice::Delta(_) => {}
            }
        }
        if is_root {
            self.folded.push((batch.clone(), was_own_turn || fold.in_own_turn()));
        }
        true
    }

    async fn reread(&mut self, session_id: &str) -> Result<(), HostError> {
        let seen = self.fold.lock().seen(session_id).unwrap_or(-1);
        if session_id != self.session_id {
            return self.read_subagent(session_id, Start::Seq(seen + 1)).await;
        }
        let log = self.host.call(&Read { session_id, from: Start::Seq(seen + 1) }).await?;
        self.fold_in(&Arc::new(Batch::replayed(session_id, log.events)));
        Ok(())
    }

    async fn read_subagent(&mut self, id: &str, from: Start) -> Result<(), HostError> {
        match self.host.call(&Read { session_id: id, from }).await {
            Ok(log) => {
                let mut fold = self.fold.lock();
                log.events.iter().for_each(|event| fold.handle_event(id, event));
                fold.handle_subagent_running(id, log.running);
            }
            // It died with its host before anything of it was stored.
            Err(error) if error.is(HostError::NOT_FOUND) => {
                self.fold.lock().handle_subagent_running(id, false)
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    async fn follow_up(&mut self) -> Result<(), HostError> {
        loop {
            let Some((session_id, finding)) = self.fold.lock().poll_lookup() else { return Ok(()) };
            match finding {
                Finding::Subagent { id, .. } => {
                    self.feed.watch(&id);
                    self.read_subagent(&id, Start::OwnEvents).await?;
                }
                Finding::Presented(files) => {
                    let Some(cwd) = self.cwd.clone() else { continue };
                    let artifacts = blocking(move || paths::artifacts(&cwd, &files)).await;
                    artifacts.into_iter().for_each(|artifact| self.fold.lock().handle_artifact(artifact));
                }
                Finding::FilesChanged { seq } => {
                    // The list is a courtesy that lives in the host's memory. A task does not fail for it.
                    let changes = self.host.call(&Changes { session_id: &session_id, seq }).await;
                    changes.into_iter().flatten().for_each(|change| self.fold.lock().handle_change(change));
                }
            }
        }
    }
}
