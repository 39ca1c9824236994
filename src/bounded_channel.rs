//! A channel bounded by bytes, whose sender never waits: a slow reader costs only itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::sync::mpsc;

pub const LIMIT_BYTES: usize = 32 << 20;

/// The reader fell behind, and items were dropped at this point.
#[derive(Debug, PartialEq, Eq)]
pub struct Overflow;

#[derive(Default)]
struct Level {
    bytes: AtomicUsize,
    overflowed: AtomicBool,
}

type Slot<T> = Result<(T, usize), Overflow>;

pub struct Sender<T>(mpsc::UnboundedSender<Slot<T>>, Arc<Level>);
pub struct Receiver<T>(mpsc::UnboundedReceiver<Slot<T>>, Arc<Level>);

pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let level = Arc::<Level>::default();
    (Sender(sender, level.clone()), Receiver(receiver, level))
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<T> Sender<T> {
    /// Queues `item`, or drops it and all that follows until the reader has met the [`Overflow`].
    /// Returns whether the reader is still there.
    pub fn send(&self, item: T, bytes: usize) -> bool {
        let Self(sender, level) = self;
        if level.overflowed.load(Ordering::SeqCst) {
            return !sender.is_closed();
        }
        if level.bytes.load(Ordering::SeqCst) > LIMIT_BYTES {
            level.overflowed.store(true, Ordering::SeqCst);
            return sender.send(Err(Overflow)).is_ok();
        }
        level.bytes.fetch_add(bytes, Ordering::SeqCst);
        sender.send(Ok((item, bytes))).is_ok()
    }

    pub fn same_channel(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }
}

impl<T> Receiver<T> {
    /// Cancel-safe. Waits for ever once the senders are gone.
    pub async fn recv(&mut self) -> Result<T, Overflow> {
        match self.0.recv().await {
            Some(slot) => self.take(slot),
            None => std::future::pending().await,
        }
    }

    pub fn try_recv(&mut self) -> Option<Result<T, Overflow>> {
        let slot = self.0.try_recv().ok()?;
        Some(self.take(slot))
    }

    fn take(&self, slot: Slot<T>) -> Result<T, Overflow> {
        let (item, bytes) = slot.inspect_err(|_| self.1.overflowed.store(false, Ordering::SeqCst))?;
        self.1.bytes.fetch_sub(bytes, Ordering::SeqCst);
        Ok(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_marked_once_and_delivery_resumes_after_it() {
        let (sender, mut receiver) = channel();
        for item in 1..=5 {
            assert!(sender.send(item, LIMIT_BYTES));
        }
        let received: Vec<_> = std::iter::from_fn(|| receiver.try_recv()).collect();
        assert_eq!(received, [Ok(1), Ok(2), Err(Overflow)]);
        sender.send(6, 1);
        assert_eq!(receiver.try_recv(), Some(Ok(6)));
    }
}
