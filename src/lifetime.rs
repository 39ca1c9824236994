use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The span of one activation.
#[derive(Clone, Default)]
pub struct Lifetime {
    /// Cancelled when the plugin unloads.
    pub shutdown: CancellationToken,
    /// Whatever the unload has to wait for.
    pub workers: TaskTracker,
}
