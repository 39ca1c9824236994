//! Who is running a check in each repository. It bounds their number, and knows which had company.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::Instant;

/// The whole of a bench. A run takes a share by its own `checkParallel`, and all of it to be alone.
const WHOLE: u32 = 720_720;
const MOST_SOLITARY_COMMANDS: usize = 1000;

#[derive(Default)]
pub struct Benches {
    in_use: Mutex<HashMap<String, Weak<Bench>>>,
    /// The commands that have failed in company and passed alone, each with its repository.
    solitary: Mutex<HashSet<(String, String)>>,
}

/// One repository's.
pub struct Bench {
    room: Arc<Semaphore>,
    /// For each run that is under way, whether it has had company.
    seated: Mutex<Vec<Weak<AtomicBool>>>,
    /// How many check directories are getting their first files, and when the last of them had.
    first_fills: watch::Sender<(usize, Instant)>,
}

pub struct Seat {
    had_company: Arc<AtomicBool>,
    _share: Option<OwnedSemaphorePermit>,
}

/// A check directory is getting its first files for as long as this is held.
pub struct FirstFill(Arc<Bench>);

impl Benches {
    pub fn of(&self, repository: &str) -> Arc<Bench> {
        let mut in_use = self.in_use.lock();
        in_use.retain(|_, bench| bench.strong_count() > 0);
        let bench = in_use.get(repository).and_then(Weak::upgrade).unwrap_or_else(|| {
            let room = Semaphore::new(WHOLE as usize).into();
            Arc::new(Bench {
                room,
                seated: Mutex::default(),
                first_fills: watch::Sender::new((0, Instant::now())),
            })
        });
        in_use.insert(repository.into(), Arc::downgrade(&bench));
        bench
    }

    pub fn is_solitary(&self, repository: &str, command: &str) -> bool {
        self.solitary.lock().contains(&(repository.into(), command.into()))
    }

    pub fn note_solitary(&self, repository: &str, command: &str) {
        let mut solitary = self.solitary.lock();
        if solitary.len() < MOST_SOLITARY_COMMANDS {
            solitary.insert((repository.into(), command.into()));
        }
    }
}

impl Bench {
    /// First come, first served, so a run that needs to be alone is not starved.
    pub async fn sit(&self, parallel: Option<NonZeroU64>, is_alone: bool) -> Seat {
        let by_default =
            || std::thread::available_parallelism().map_or(1, |cores| cores.get() / 2).clamp(2, 64) as u64;
        let parallel = if is_alone { 1 } else { parallel.map_or_else(by_default, NonZeroU64::get) };
        let share = WHOLE / u32::try_from(parallel).unwrap_or(1);
        let _share = self.room.clone().acquire_many_owned(share).await.ok();
        let mut seated = self.seated.lock();
        seated.retain(|other| other.strong_count() > 0);
        seated.iter().filter_map(Weak::upgrade).for_each(|other| other.store(true, Ordering::Relaxed));
        let had_company = Arc::new(AtomicBool::new(!seated.is_empty()));
        seated.push(Arc::downgrade(&had_company));
        Seat { had_company, _share }
    }

    pub fn begin_first_fill(self: &Arc<Self>) -> FirstFill {
        self.first_fills.send_modify(|(count, _)| *count += 1);
        FirstFill(self.clone())
    }

    /// Waits for `time`. It counts from the end of any first fill, since no command could start before that.
    pub async fn pass(&self, time: Duration) {
        let mut fills = self.first_fills.subscribe();
        tokio::time::sleep(time).await;
        let ended = fills.wait_for(|(count, _)| *count == 0).await.map(|fills| fills.1);
        if let Ok(ended) = ended {
            tokio::time::sleep_until(ended + time).await;
        }
    }
}

impl Seat {
    pub fn had_company(&self) -> bool {
        self.had_company.load(Ordering::Relaxed)
    }
}

impl Drop for FirstFill {
    fn drop(&mut self) {
        self.0.first_fills.send_modify(|fills| *fills = (fills.0.saturating_sub(1), Instant::now()));
    }
}
