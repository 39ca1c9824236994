//! First-come, first-served locks, one for each name that is in use.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

pub type Guard = OwnedMutexGuard<()>;

#[derive(Default)]
pub struct KeyedLock(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl KeyedLock {
    pub fn lock(&self, name: &str) -> impl Future<Output = Guard> + use<> {
        let mut locks = self.0.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(name).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(name.into(), Arc::downgrade(&lock));
        lock.lock_owned()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn the_line_moves_in_arrival_order_past_those_who_left() {
        let locks = KeyedLock::default();
        let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| Box::pin(locks.lock("s")));
        let first = (&mut a).now_or_never().unwrap();
        assert!([&mut b, &mut c, &mut d].into_iter().all(|waiter| waiter.now_or_never().is_none()));
        drop((b, first));
        assert!((&mut d).now_or_never().is_none() && c.now_or_never().is_some());
        drop((a, d));
        assert!(locks.lock("other").now_or_never().is_some() && locks.0.lock().len() == 1);
    }
}
