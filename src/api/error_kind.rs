//! The kinds of error that a program can tell apart, by `data.kind`.

use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($name:ident = $text:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum ErrorKind {
            $($name,)*
            /// One of DSH's own that the bridge only passes on, or one of a later bridge's.
            Other(String),
        }

        impl ErrorKind {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$name => $text,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl From<String> for ErrorKind {
            fn from(text: String) -> Self {
                match text.as_str() {
                    $($text => Self::$name,)*
                    _ => Self::Other(text),
                }
            }
        }
    };
}

kinds! {
    CheckBadFile = "check/bad-file",
    CheckFailed = "check/failed",
    CheckNone = "check/none",
    CheckNotRun = "check/not-run",
    CheckOutrun = "check/outrun",
    CheckoutBusy = "checkout/busy",
    CheckoutChanged = "checkout/changed",
    CheckoutConflict = "checkout/conflict",
    CheckoutDiscarded = "checkout/discarded",
    CheckoutFailed = "checkout/failed",
    CheckoutInUse = "checkout/in-use",
    CheckoutMoved = "checkout/moved",
    CheckoutNoGit = "checkout/no-git",
    CheckoutNoRoom = "checkout/no-room",
    CheckoutNone = "checkout/none",
    CheckoutNotARepository = "checkout/not-a-repository",
    CheckoutNotApplied = "checkout/not-applied",
    CheckoutNotLatest = "checkout/not-latest",
    CheckoutUnresolved = "checkout/unresolved",
    CheckoutUnsupported = "checkout/unsupported",
    ClientBadLimit = "client/bad-limit",
    ClientBadName = "client/bad-name",
    ClientExists = "client/exists",
    ClientLimit = "client/limit",
    ClientNoDirectory = "client/no-directory",
    ClientNotFound = "client/not-found",
    DirectoryProtected = "directory/protected",
    HostBackground = "host/background",
    HostLeaving = "host/leaving",
    LabelElsewhere = "label/elsewhere",
    LedgerUnavailable = "ledger/unavailable",
    ProjectLocationDiffers = "project/location-differs",
    SessionActive = "session/active",
    SessionDirectoryGone = "session/directory-gone",
    SessionNotFound = "session/not-found",
    SessionWriterHeld = "session/writer-held",
    SetupLocked = "setup/locked",
    SetupNameTaken = "setup/name-taken",
    SetupNoNode = "setup/no-node",
    SetupUnparsed = "setup/unparsed",
    SetupUnwritable = "setup/unwritable",
    StreamTooSlow = "stream/too-slow",
    TaskEnded = "task/ended",
    TaskKeyReused = "task/key-reused",
    TaskNotFound = "task/not-found",
    TaskNotResolvable = "task/not-resolvable",
    TaskOtherInstance = "task/other-instance",
    TaskPruned = "task/pruned",
    TaskSharedTurn = "task/shared-turn",
    TaskTooDeep = "task/too-deep",
    WorkspaceNotFound = "workspace/not-found",
}

impl From<ErrorKind> for String {
    fn from(kind: ErrorKind) -> Self {
        kind.as_str().into()
    }
}
