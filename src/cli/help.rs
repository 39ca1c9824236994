//! Arranges the help: the commands under their headings.

use clap::{Command, CommandFactory};

use super::args::Cli;
use super::commands::GROUPS;

const CLOSING: &str = "\
`dsh-rpc <command> --help` gives a command's flags and an example.

Exit codes: 0 success; 1 an error, or a task that did not complete; 2 bad usage; \
3 DSH is unreachable; 4 completed with refusals (--unattended)";

pub fn command() -> Command {
    let mut listing = String::new();
    for (heading, add_commands) in GROUPS {
        listing += &format!("{heading}:\n");
        for command in add_commands(Command::new(heading)).get_subcommands() {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            listing += &format!("  {:<12} {about}\n", command.get_name());
        }
        listing.push('\n');
    }
    // `prompt` takes these only to say why they do not go with a session.
    let hide = |prompt: Command| {
        ["cwd", "workspace", "preset", "archive"]
            .into_iter()
            .fold(prompt, |it, id| it.mut_arg(id, |flag| flag.hide(true)))
    };
    Cli::command()
        .max_term_width(100)
        .mut_subcommand("prompt", hide)
        .help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}Options:\n{{options}}{{after-help}}"
        ))
        .after_help(CLOSING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_flag_a_description() {
        let root = command();
        let mut unchecked: Vec<_> = root.get_subcommands().collect();
        while let Some(command) = unchecked.pop() {
            assert!(command.get_after_help().is_some(), "{command}");
            for flag in command.get_arguments().filter(|flag| !flag.is_hide_set()) {
                assert!(
                    flag.get_help().is_some_and(|help| !help.to_string().starts_with('[')),
                    "{command} {}",
                    flag.get_id()
                );
            }
            unchecked.extend(command.get_subcommands());
        }
    }
}
