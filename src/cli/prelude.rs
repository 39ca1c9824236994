//! What nearly every command's file needs.

pub use super::app::App;
pub use super::exit::{Exit, Failure, Ran};
pub use crate::api::methods as m;
pub use crate::api::*;

/// The end of a command's help.
pub fn example(arguments: &str) -> String {
    format!("Example:\n  dsh-rpc {arguments}")
}

/// Declares a folder's `Command`. Each module has an `Args`, whose comments are its help, with a method `run`.
macro_rules! commands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($name(Box<$module::Args>),)*
        }

        impl Command {
            pub async fn run(self, app: &App) -> Ran {
                match self {
                    $(Self::$name(args) => Box::pin(args.run(app)).await,)*
                }
            }
        }
    };
}
pub(crate) use commands;
