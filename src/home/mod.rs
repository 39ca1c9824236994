//! The state directory, `$DSH_HOME/dsh-rpc`: where the bridge and its clients find each other.

mod clients;
mod files;
mod instances;
mod launch;
mod layout;
mod search;
mod secrets;
mod token;
mod trust;

pub use files::{absolute, create_private_dir, env, private_file, publish};
pub use instances::{Endpoint, Presence, Registration};
pub use launch::{Launch, node_on_path};
pub use layout::Home;
pub use secrets::Secrets;
pub use token::{Token, TokenError, read_token_file};
