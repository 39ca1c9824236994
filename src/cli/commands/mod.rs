//! One file for each command, in a folder for each heading of the help.

mod approvals;
mod background;
mod everyday;
mod scripts;
mod sessions;
mod setting_up;

use clap::Subcommand;

use super::prelude::*;

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Everyday(everyday::Command),
    #[command(flatten)]
    Approvals(approvals::Command),
    #[command(flatten)]
    Sessions(sessions::Command),
    #[command(flatten)]
    Background(background::Command),
    #[command(flatten)]
    SettingUp(setting_up::Command),
    #[command(flatten)]
    Scripts(scripts::Command),
}

type AddCommands = fn(clap::Command) -> clap::Command;

/// Each heading, with the function that adds its commands.
pub const GROUPS: [(&str, AddCommands); 6] = [
    ("Every day", everyday::Command::augment_subcommands),
    ("Approvals and questions", approvals::Command::augment_subcommands),
    ("Sessions", sessions::Command::augment_subcommands),
    ("While DSH is closed", background::Command::augment_subcommands),
    ("Setting up", setting_up::Command::augment_subcommands),
    ("For scripts", scripts::Command::augment_subcommands),
];

impl Command {
    pub async fn run(self, app: &App) -> Ran {
        match self {
            Self::Everyday(command) => command.run(app).await,
            Self::Approvals(command) => command.run(app).await,
            Self::Sessions(command) => command.run(app).await,
            Self::Background(command) => command.run(app).await,
            Self::SettingUp(command) => command.run(app).await,
            Self::Scripts(command) => command.run(app).await,
        }
    }
}
