//! Who may do what, and where. Each function takes a request and the facts that the engine has
//! gathered about it, and gives a decision.

mod asker;
mod caller;
pub mod clients;
pub mod directories;
mod grant;
pub mod labels;
pub mod limits;
pub mod presets;

pub use asker::{Asker, Parent};
pub use caller::{Caller, Credential, Role, scoped};
pub use grant::{Grant, Target, grant};
