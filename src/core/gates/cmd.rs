//! Turns a command, as people write it, into a line for Windows' `cmd.exe` that cannot pass by accident.
//!
//! `cmd.exe` is on every Windows, starts `npm.cmd` under any execution policy, and knows `&&`. But it runs
//! only the first of several lines, reports only the last part of `a & b` or `a | b`, takes `;` and single
//! quotes for plain text, and "runs" a script by opening it in an editor.

use std::iter::Peekable;
use std::str::Chars;

/// `cmd.exe` takes 8,191 characters, with its own path.
const LONGEST_LINE: usize = 8000;
/// Printed by a part of a pipeline that fails, since the pipeline's exit code does not show it.
const PIPE_FAILED: &str = "dsh-rpc:a-part-of-the-pipe-failed";
/// Printed first. PowerShell has been seen to exit with 0 without having started anything.
const STARTED: &str = "dsh-rpc:started";
/// Of more output than this, DSH may have dropped the start.
const KEPT_WHOLE: usize = 1_000_000;
const RUN_POWERSHELL: &str = "powershell -NoProfile -NonInteractive -ExecutionPolicy Bypass";
const OPENED_AND_NOT_RUN: [&str; 6] = [".sh", ".bash", ".js", ".mjs", ".cjs", ".ts"];
const NOT_FOUND: [&str; 3] = ["an internal or external command", "不是内部或外部命令", "不是內部或外部命令"];
const NOT_FOUND_CODE: i32 = 9009;

/// What follows a simple command.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    Pipe,
    And,
    Or,
    /// A line break, `;`, `&`, or the end.
    Next,
}

/// The line to run, or why the command cannot be run faithfully.
pub fn line_for(command: &str) -> Result<String, String> {
    let mut statements = Vec::new();
    for parts in split(command)?.split_inclusive(|(_, joint)| *joint == Joint::Next) {
        statements.push(statement(parts)?);
    }
    let line = match &statements[..] {
        [] => return Err("it holds only comments".into()),
        [only] => only.clone(),
        _ => statements.iter().map(|it| format!("({it})")).collect::<Vec<_>>().join(" && "),
    };
    if line.encode_utf16().count() > LONGEST_LINE {
        return Err(format!(
            "cmd.exe takes at most {LONGEST_LINE} characters; put it in a script, and name that"
        ));
    }
    Ok(line)
}

/// What is handed to `cmd.exe` for `line`.
pub fn announced(line: &str) -> String {
    format!("echo {STARTED}& {line}")
}

/// The output of an announced line, without the announcement. `None` if the line never started.
pub fn output_of_announced(printed: &str) -> Option<String> {
    match printed.split_once(STARTED) {
        Some((before, after)) => Some(format!("{before}{after}")),
        None => (printed.len() > KEPT_WHOLE).then(|| printed.into()),
    }
}

/// The exit code that a POSIX shell would have given for `command`.
pub fn exit_code(command: &str, code: i32, output: &str) -> i32 {
    if code == 0 {
        return i32::from(output.lines().any(|line| line.trim() == PIPE_FAILED));
    }
    // In most languages, the message for a missing program begins with its name in quotes.
    let programs = split(command).unwrap_or_default();
    let quoted: Vec<_> = programs.iter().map(|(text, _)| format!("'{}' ", program_of(text).0)).collect();
    let says_not_found = |line: &str| {
        NOT_FOUND.iter().any(|words| line.contains(words)) || quoted.iter().any(|name| line.starts_with(name))
    };
    let last_lines = output.lines().rev().filter(|line| !line.trim().is_empty()).take(2);
    if code == NOT_FOUND_CODE || (code == 1 && last_lines.into_iter().any(says_not_found)) {
        127
    } else {
        code
    }
}

/// A command that has PowerShell run `script`, for the set-ups that other tools have in that language.
pub fn in_powershell(script: &str) -> String {
    use base64::Engine;
    let strict = format!("$ErrorActionPreference = 'Stop'\n{script}\nexit $LASTEXITCODE");
    let utf16: Vec<_> = strict.encode_utf16().flat_map(u16::to_le_bytes).collect();
    format!("{RUN_POWERSHELL} -EncodedCommand {}", base64::engine::general_purpose::STANDARD.encode(utf16))
}

fn statement(parts: &[(String, Joint)]) -> Result<String, String> {
    let mut line = String::new();
    for (text, joint) in parts {
        let command = simple_command(text)?;
        line += &match joint {
            Joint::Pipe => format!("({command} || echo {PIPE_FAILED} 1>&2) | "),
            // A space before the operator would become part of the variable's value.
            Joint::And if program_of(text).0.eq_ignore_ascii_case("set") => format!("{command}&& "),
            Joint::And => format!("{command} && "),
            Joint::Or => format!("{command} || "),
            Joint::Next => command,
        };
    }
    Ok(line)
}

fn simple_command(text: &str) -> Result<String, String> {
    let (program, arguments) = program_of(text);
    let name = program.trim_matches(['"', '(', '@']).to_lowercase();
    if name.starts_with('$') {
        return Err(format!(
            "on Windows it runs in cmd.exe, and `{program}` is PowerShell; put it in a .ps1 file, and name that"
        ));
    }
    if ["for", "foreach", "start"].contains(&name.as_str()) {
        return Err(format!(
            "cmd.exe would not see a failure inside `{name}`; put it in a script, and name that"
        ));
    }
    if name.contains('=') && !program.starts_with('"') {
        return Err(format!(
            "on Windows it runs in cmd.exe, where a variable is set with `set {program} && …`"
        ));
    }
    if OPENED_AND_NOT_RUN.iter().any(|ending| name.ends_with(ending)) {
        return Err(format!(
            "Windows would open {program} and not run it; put the program that runs it first"
        ));
    }
    let program = program.replace('/', "\\");
    match name.ends_with(".ps1") {
        true => Ok(format!("{RUN_POWERSHELL} -File {program}{arguments}")),
        false => Ok(format!("{program}{arguments}")),
    }
}

/// The first word, and the rest.
fn program_of(text: &str) -> (&str, &str) {
    let mut is_quoted = false;
    let ends_the_word = |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    text.split_at(text.find(ends_the_word).unwrap_or(text.len()))
}

/// The simple commands, without comments, and with single quotes made double.
fn split(command: &str) -> Result<Vec<(String, Joint)>, String> {
    let (mut parts, mut text, mut depth) = (Vec::new(), String::new(), 0_usize);
    let whole = format!("{command}\n");
    let mut rest = whole.chars().peekable();
    while let Some(c) = rest.next() {
        let starts_a_word = text.is_empty() || text.ends_with([' ', '\t', '=']);
        let joint = match c {
            '&' if text.ends_with(['>', '<']) => None,
            '&' if rest.next_if_eq(&'&').is_some() => Some(Joint::And),
            '|' if rest.next_if_eq(&'|').is_some() => Some(Joint::Or),
            '|' => Some(Joint::Pipe),
            '&' | '\n' => Some(Joint::Next),
            ';' if rest.peek().is_some_and(|next| next.is_whitespace()) => Some(Joint::Next),
            _ => None,
        };
        match (c, joint) {
            (_, Some(Joint::And)) if depth > 0 => text += "&&",
            (_, Some(Joint::Or)) if depth > 0 => text += "||",
            (_, Some(_)) if depth > 0 => {
                return Err("cmd.exe would not see each failure inside its brackets; join the commands there with `&&`".into());
            }
            (_, Some(joint)) => {
                let finished = std::mem::take(&mut text).trim().to_owned();
                if !finished.is_empty() {
                    parts.push((finished, joint));
                }
            }
            ('"', _) => text += &format!("\"{}\"", up_to('"', &mut rest)?),
            ('\'', _) if starts_a_word => {
                text += &format!("\"{}\"", up_to('\'', &mut rest)?.replace('"', "\"\""))
            }
            ('^' | '\\', _) if starts_a_word && rest.next_if_eq(&'\n').is_some() => {}
            ('^', _) => text.extend([c].into_iter().chain(rest.next_if(|next| *next != '\n'))),
            _ if is_a_comment(&text, c, starts_a_word) => {
                if c != '#' {
                    text.clear();
                }
                while rest.next_if(|next| *next != '\n').is_some() {}
            }
            _ => {
                depth = depth.saturating_add_signed(isize::from(c == '(') - isize::from(c == ')'));
                text.push(c);
            }
        }
    }
    match parts.last() {
        Some((_, joint)) if *joint != Joint::Next => Err("it ends with an operator".into()),
        _ => Ok(parts),
    }
}

/// Whether `c`, after `text`, opens one.
fn is_a_comment(text: &str, c: char, starts_a_word: bool) -> bool {
    match c {
        '#' => starts_a_word && !text.ends_with('='),
        ':' => text.trim_start() == ":",
        ' ' => text.trim_start().eq_ignore_ascii_case("rem"),
        _ => false,
    }
}

fn up_to(quote: char, rest: &mut Peekable<Chars>) -> Result<String, String> {
    let quoted: String = std::iter::from_fn(|| rest.next_if(|c| *c != quote && *c != '\n')).collect();
    match rest.next() {
        Some(closing) if closing == quote => Ok(quoted),
        _ => Err(format!("a {quote} is not closed on its line, which cmd.exe needs")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cmd_already_runs_rightly_is_left_alone() {
        for command in [
            "npm test",
            "npm run lint && npm test 2>&1",
            r#""C:\Program Files (x86)\工具\test.exe" --all "a; b & c""#,
            r"copy %ROOT_WORKTREE_PATH%\.env .env || echo it's missing",
            "(cd web && npm test)",
        ] {
            assert_eq!(line_for(command).as_deref(), Ok(command));
        }
    }

    #[test]
    fn every_line_and_every_part_counts() {
        for (command, line) in [
            ("a || b\r\nrem why\n# why\n:: why\n\nc # why", "(a || b) && (c)"),
            ("a; b & c", "(a) && (b) && (c)"),
            ("a &&\n  b \\\n  c", "a && b   c"),
            ("set CI=1 && a", "set CI=1&& a"),
            ("a | b", "(a || echo dsh-rpc:a-part-of-the-pipe-failed 1>&2) | b"),
            (r"& 'C:\my tools\t.exe' -x", r#""C:\my tools\t.exe" -x"#),
            (r#"node -e 'f("a")'"#, r#"node -e "f(""a"")""#),
            ("./gradlew test", r".\gradlew test"),
            ("./t.ps1 a", r"powershell -NoProfile -NonInteractive -ExecutionPolicy Bypass -File .\t.ps1 a"),
        ] {
            assert_eq!(line_for(command).as_deref(), Ok(line));
        }
    }

    #[test]
    fn what_could_pass_by_accident_is_refused_with_the_way_out() {
        for (command, why) in [
            ("for %f in (*.js) do node %f", "inside `for`"),
            ("foreach ($f in $all) {\n  node $f\n}", "inside `foreach`"),
            ("if exist a (\n  b\n  c\n)", "inside its brackets"),
            ("$env:CI = 1; npm test", "is PowerShell"),
            ("CI=1 npm test", "`set CI=1 && …`"),
            ("test.js", "would open test.js"),
            ("a \"b\nc", "is not closed"),
            ("# nothing", "only comments"),
            (&"a".repeat(9000), "at most 8000"),
        ] {
            assert!(line_for(command).unwrap_err().contains(why), "{command}");
        }
    }

    #[test]
    fn a_line_that_never_started_has_no_output_to_pass_by() {
        assert_eq!(announced("npm test"), "echo dsh-rpc:started& npm test");
        assert_eq!(output_of_announced("dsh-rpc:started\r\nok").as_deref(), Some("\r\nok"));
        assert_eq!(output_of_announced(""), None);
    }

    #[test]
    fn a_missing_program_is_told_from_a_failing_test_in_any_language() {
        let english = "'vitest' is not recognized as an internal or external command,\noperable program or batch file.\n";
        assert_eq!(exit_code("npm test", 1, english), 127);
        assert_eq!(exit_code("a && npmm test", 1, "'npmm' \u{fffd}\u{fffd}\n\u{fffd}\n"), 127);
        assert_eq!(exit_code("python t.py", 9009, ""), 127);
        assert_eq!(exit_code("npm test", 1, &format!("{english}not ok 1\n# fail 1\n")), 1);
        assert_eq!(exit_code("a | b", 0, &format!("{PIPE_FAILED} \r\n")), 1);
    }
}
