//! Arranges the help: commands by purpose, and an example for each.

use clap::{Command, CommandFactory};

use super::args::Cli;

/// Each command with an example of its arguments.
const GROUPS: &[(&str, &[(&str, &str)])] = &[
    (
        "Every day",
        &[
            (
                "ask",
                "\"Find the cause of the failing test\"\n  git diff | dsh-rpc ask \"Review this\" -\n  dsh-rpc ask -c \"Now fix it\"",
            ),
            ("tasks", "list --search parser"),
            ("batch", "files.txt --template \"Review {}\" -j 4 --idempotency-key review-1"),
            ("wait", "3f2a9c1d"),
            ("steer", "3f2a9c1d \"Leave the tests alone\""),
            ("cancel", "3f2a9c1d"),
            ("history", "3f2a9c1d"),
            ("usage", "--since 7d --by directory"),
        ],
    ),
    (
        "Approvals and questions",
        &[
            ("pending", ""),
            ("approve", "APPROVAL_ID"),
            ("reject", "APPROVAL_ID"),
            ("answer", "QUESTION_ID blue"),
        ],
    ),
    (
        "Sessions",
        &[
            ("sessions", "--limit 5"),
            ("clean", "--older-than 7d --dry-run"),
            ("create", "--permission read-only"),
            ("prompt", "--session 81be04c7 \"List the files\""),
        ],
    ),
    ("While DSH is closed", &[("start", ""), ("stop", ""), ("window", "")]),
    (
        "Setting up",
        &[
            ("setup", "claude --write"),
            ("clients", "add docs --dir ./docs --max-tokens-per-day 2000000"),
            ("doctor", ""),
            ("models", ""),
            ("permissions", ""),
            ("workspaces", ""),
            ("completions", "bash"),
        ],
    ),
    (
        "For scripts",
        &[
            ("call", "dsh.tasks.list '{\"limit\": 1}'"),
            ("discover", ""),
            ("ping", ""),
            ("health", "--wait 30s"),
            ("instances", ""),
            ("env", "--shell powershell"),
        ],
    ),
];

const NESTED: &[(&str, &str, &str)] = &[
    ("tasks", "list", "--since 2d --directory ."),
    ("tasks", "get", "3f2a9c1d --final"),
    ("tasks", "wait", "3f2a9c1d 77c0e5b2"),
    ("tasks", "follow", "3f2a9c1d"),
    ("tasks", "cancel", "3f2a9c1d"),
    ("tasks", "diff", "3f2a9c1d --stat"),
    ("tasks", "apply", "3f2a9c1d"),
    ("tasks", "discard", "3f2a9c1d"),
    ("tasks", "resolve", "3f2a9c1d --status aborted"),
    ("clients", "add", "reviewer --dir . --permission read-only --max-running 2"),
    ("clients", "list", ""),
    ("clients", "remove", "reviewer"),
];

const CLOSING: &str = "\
`dsh-rpc <command> --help` gives a command's flags and an example.

Exit codes: 0 success; 1 an error, or a task that did not complete; 2 bad usage; \
3 DSH is unreachable; 4 completed with refusals (--unattended)";

pub fn command() -> Command {
    let with_example = |path: String, arguments: &str| {
        let example = format!("Example:\n  dsh-rpc {path} {arguments}");
        move |command: Command| command.after_help(example.trim_end().to_owned())
    };
    let (mut root, mut listing) = (Cli::command().max_term_width(100), String::new());
    for (group, commands) in GROUPS {
        listing += &format!("{group}:\n");
        for (name, example) in *commands {
            let about = root.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string);
            listing += &format!("  {name:<12} {}\n", about.unwrap_or_default());
            root = root.mut_subcommand(name, with_example(name.to_string(), example));
        }
        listing.push('\n');
    }
    for (parent, name, example) in NESTED {
        root = root.mut_subcommand(parent, |it| {
            it.mut_subcommand(name, with_example(format!("{parent} {name}"), example))
        });
    }
    // `prompt` takes these only to say why they do not go with a session.
    let hide = |prompt: Command| {
        ["cwd", "workspace", "preset", "archive"]
            .into_iter()
            .fold(prompt, |it, id| it.mut_arg(id, |flag| flag.hide(true)))
    };
    root.mut_subcommand("prompt", hide)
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
