//! Protocol 2: the polling interface for desktop apps. It has its own port and token, and no
//! state of its own.

mod discovery;
mod listener;
mod routes;
mod snapshot;

pub use discovery::Publication;
pub use listener::open;
