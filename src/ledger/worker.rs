//! A thread that owns one connection, so that a ledger that is slow or locked holds up nothing else.

use std::sync::mpsc;
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use super::link::Link;

type Job = Box<dyn FnOnce(&mut Link) + Send>;

/// Its queue is bounded by the calls and tasks that may be open. Dropping it finishes that queue.
pub struct Worker(Option<(mpsc::Sender<Job>, JoinHandle<()>)>);

impl Worker {
    pub fn start(name: &str, mut link: Link) -> Self {
        let (jobs, queue) = mpsc::channel::<Job>();
        let serve = move || {
            for job in queue {
                // The job's caller hears of a panic as a reply that never came.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job(&mut link)));
            }
        };
        Self(std::thread::Builder::new().name(name.into()).spawn(serve).ok().map(|thread| (jobs, thread)))
    }

    /// Queues `job` at once, whether or not its result is awaited.
    pub fn run<T: Send + 'static, J: FnOnce(&mut Link) -> T + Send + 'static>(
        &self,
        job: J,
    ) -> impl Future<Output = Option<T>> + Send + use<T, J> {
        let (reply, result) = oneshot::channel();
        if let Some((jobs, _)) = &self.0 {
            let _ = jobs.send(Box::new(move |link| drop(reply.send(job(link)))));
        }
        // A paused clock runs ahead whenever the runtime is idle, unless a blocking task is under way.
        #[cfg(test)]
        let result = tokio::task::spawn_blocking(|| result.blocking_recv().unwrap());
        async { result.await.ok() }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.0.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}
