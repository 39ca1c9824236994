//! Flags may come anywhere, even before the command. clap does not allow that, so the arguments are
//! put in order first.

use clap::{Arg, Command};

/// The arguments with the command's name in front, then its flags, and then its operands.
pub fn command_first(root: &Command, args: Vec<String>) -> Vec<String> {
    let (mut words, mut flags, mut rest) = (Vec::new(), Vec::new(), args.into_iter());
    while let Some(arg) = rest.next() {
        match arg.strip_prefix("--") {
            Some("") => break,
            // Such as a prompt that begins with front matter.
            Some(text) if text.split('=').next().is_some_and(|name| name.contains(char::is_whitespace)) => {
                words.push(arg)
            }
            Some(flag) => {
                // One name can take a value in one command and none in another.
                let known = find(named_by(root, &words).0, flag).or_else(|| find_anywhere(root, flag));
                let takes_value = known.is_some_and(|known| known.get_action().takes_values());
                let value = takes_value.then(|| rest.next()).flatten();
                flags.push(value.map_or_else(|| arg.clone(), |value| format!("{arg}={value}")));
            }
            None if takes_a_value(root, words.first(), &arg) => {
                let value = (arg.len() == 2).then(|| rest.next()).flatten();
                flags.push(arg + &value.unwrap_or_default());
            }
            None if arg.len() == 2 && arg.starts_with('-') => flags.push(arg),
            None => words.push(arg),
        }
    }
    words.extend(rest);

    let (command, depth) = named_by(root, &words);
    let operands = words.split_off(if command.has_subcommands() { words.len() } else { depth });
    words.extend(flags);
    if !operands.is_empty() {
        words.push("--".into());
        words.extend(operands);
    }
    words
}

/// The command that `words` begin with, and how many of them name it.
fn named_by<'a>(root: &'a Command, words: &[String]) -> (&'a Command, usize) {
    let (mut command, mut depth) = (root, 0);
    while let Some(inner) = words.get(depth).and_then(|word| command.find_subcommand(word)) {
        (command, depth) = (inner, depth + 1);
    }
    (command, depth)
}

/// Whether `arg` begins with a short flag of this command, such as `-j`, that takes a value.
fn takes_a_value(root: &Command, command: Option<&String>, arg: &str) -> bool {
    let mut flags =
        command.and_then(|name| root.find_subcommand(name)).into_iter().flat_map(Command::get_arguments);
    let short = arg.strip_prefix('-').and_then(|rest| rest.chars().next());
    flags.any(|flag| short.is_some() && flag.get_short() == short && flag.get_action().takes_values())
}

fn find<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    let mut flags = command.get_arguments();
    flags.find(|flag| {
        flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|all| all.contains(&name))
    })
}

fn find_anywhere<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    find(command, name).or_else(|| command.get_subcommands().find_map(|inner| find_anywhere(inner, name)))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::args::Cli;

    fn arranged(line: &str) -> String {
        command_first(&Cli::command(), line.split(' ').map(Into::into).collect()).join(" ")
    }

    #[test]
    fn flags_go_anywhere_until_a_double_dash() {
        assert_eq!(
            arranged("--session ask --json ask a --queue b -- --c"),
            "ask --session=ask --json --queue -- a b --c"
        );
        assert_eq!(arranged("--limit=2 tasks list"), "tasks list --limit=2");
        assert_eq!(arranged("tasks apply --check a"), "tasks apply --check -- a");
        assert_eq!(arranged("ask --check a b"), "ask --check=a -- b");
    }

    #[test]
    fn an_argument_with_whitespace_before_any_equals_sign_is_no_flag() {
        let args = ["ask", "---\na=b\n---", "--title=a b"].map(Into::into);
        assert_eq!(
            command_first(&Cli::command(), args.into()),
            ["ask", "--title=a b", "--", "---\na=b\n---"]
        );
    }

    #[test]
    fn the_commands_are_well_formed() {
        Cli::command().debug_assert();
    }
}
