use crate::api::{Code, RpcResult};

/// Runs work on files away from the threads that serve calls. A panic in it fails only this request.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> RpcResult<T> + Send + 'static,
) -> RpcResult<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Code::INTERNAL.error(error.to_string()))?
}
