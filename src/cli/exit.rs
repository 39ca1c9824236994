//! How a command ends.

use crate::client::ClientError;

/// In rising order of how much it matters when several tasks end differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    Refusals,
    Failure,
    Usage,
    Unreachable,
    Interrupted,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failure => 1,
            Self::Usage => 2,
            Self::Unreachable => 3,
            Self::Refusals => 4,
            Self::Interrupted => 130,
        }
    }
}

#[derive(Debug)]
pub struct Failure(pub Exit, pub String);

pub type Ran<T = Exit> = Result<T, Failure>;

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Rpc(error) => Self(Exit::Failure, error.in_full()),
            ClientError::Setup(why) | ClientError::NoAddress(why) => Self(Exit::Failure, why),
            ClientError::Refused(why) | ClientError::Unreachable(why) => Self(Exit::Unreachable, why),
        }
    }
}
