use crate::api::RpcError;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Rpc(#[from] RpcError),
    /// There is no usable address or token.
    #[error("{0}")]
    Setup(String),
    /// Nothing has ever published an address in this home.
    #[error("{0}")]
    NoAddress(String),
    /// The request was not sent.
    #[error("{0}")]
    Refused(String),
    /// The request may have arrived.
    #[error("{0}")]
    Unreachable(String),
}

pub type ClientResult<T> = Result<T, ClientError>;
