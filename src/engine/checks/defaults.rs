//! The commands that a repository names for its isolated tasks, in our own file or in another tool's.

use std::io::{self, Read};
use std::num::NonZeroU64;
use std::path::Path;

use serde_json::Value;
use toml_edit::{Document, Item};

use crate::api::{ErrorKind, RpcResult, bad_params};
use crate::core::gates::{Command, Requirements, cmd};
use crate::shell::Shell;
use crate::text::{decode, lookalike, parse_written_json};

const FILE: &str = ".dsh-rpc.toml";
const KEYS: &str = "setup, check, protect, checkRounds, checkTimeoutMs, checkParallel and allowOldFailures";
const LARGEST_FILE: u64 = 256 << 10;

type Found = Result<Option<String>, String>;
type SetupReader = fn(&str) -> Found;

const OTHER_TOOLS: [(&str, SetupReader); 4] = [
    (".cursor/worktrees.json", cursors_setup),
    (".codex/environments/environment.toml", codexs_setup),
    (".conductor/settings.toml", |text| Ok(text_at(&toml(text)?, &["scripts", "setup"]))),
    ("conductor.json", |text| Ok(json(text)?["scripts"]["setup"].as_str().map(Into::into))),
];

/// `root` is the user's repository. Blocks.
pub fn read(root: &Path, wants_a_setup: bool) -> RpcResult<Requirements> {
    let refusal = |name: &str, why: String, remedy: &str| {
        bad_params(format!("{}: {why}; {remedy}", root.join(name).display())).of_kind(ErrorKind::CheckBadFile)
    };
    let own = text_of(root, FILE).and_then(|text| text.map(|text| parse(&text)).transpose());
    let mut requirements =
        own.map_err(|why| refusal(FILE, why, "mend the file, and ask again"))?.unwrap_or_default();
    for (name, setup_in) in OTHER_TOOLS {
        if wants_a_setup && requirements.setup.is_none() {
            let found = text_of(root, name).and_then(|text| text.map_or(Ok(None), |text| setup_in(&text)));
            requirements.setup = found
                .map_err(|why| refusal(name, why, "mend the file, or pass `noSetup`"))?
                .and_then(at_the_root);
        }
    }
    Ok(requirements)
}

fn text_of(root: &Path, name: &str) -> Found {
    let mut bytes = Vec::new();
    match std::fs::File::open(root.join(name))
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
    {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(format!("it cannot be read ({error})")),
        Ok(length) if length as u64 > LARGEST_FILE => {
            Err(format!("it is larger than {} KiB", LARGEST_FILE >> 10))
        }
        Ok(_) => Ok(Some(
            decode(&bytes).map_err(|why| format!("it {why}"))?.replace("\r\n", "\n").replace('\r', "\n"),
        )),
    }
}

fn parse(text: &str) -> Result<Requirements, String> {
    let (document, mut requirements) = (toml(text)?, Requirements::default());
    for (key, item) in document.iter() {
        let at = document.key(key).and_then(|key| key.span()).map_or(0, |span| span.start);
        let wrong = |why: &str| format!("line {}: {why}", line_of(text, at));
        let texts =
            || texts_of(item).ok_or_else(|| wrong(&format!("{key} takes text in quotes, or a list of such")));
        let number = item.as_integer().and_then(|number| u64::try_from(number).ok());
        let number = || number.ok_or_else(|| wrong(&format!("{key} takes a whole number, without quotes")));
        match key {
            "setup" => requirements.setup = at_the_root(in_turn(&texts()?)),
            "check" => requirements.check = at_the_root(in_turn(&texts()?)),
            "protect" => requirements.protect = texts()?,
            "checkRounds" => requirements.rounds = Some(number()?.try_into().unwrap_or(u8::MAX)),
            "checkTimeoutMs" => requirements.timeout_ms = NonZeroU64::new(number()?),
            "allowOldFailures" => {
                requirements.allows_old_failures = item
                    .as_bool()
                    .ok_or_else(|| wrong("allowOldFailures takes true or false, without quotes"))?;
            }
            "checkParallel" => {
                let parallel =
                    NonZeroU64::new(number()?).ok_or_else(|| wrong("checkParallel is at least 1"))?;
                requirements.parallel = Some(parallel);
            }
            _ => return Err(wrong(&format!("there is no key {key}, only {KEYS}"))),
        }
        requirements.check_limits().map_err(|why| wrong(&why.replace('`', "")))?;
    }
    Ok(requirements)
}

fn toml(text: &str) -> Result<Document<&str>, String> {
    Document::parse(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        let cause = lookalike_near(text, at)
            .unwrap_or_else(|| error.message().trim().replace('\n', ", ").replace('`', "'"));
        format!("line {}: {cause}", line_of(text, at))
    })
}

/// The parser may place its error anywhere in the word that holds such a character.
fn lookalike_near(text: &str, offset: usize) -> Option<String> {
    let line = text.lines().nth(line_of(text, offset) - 1)?;
    let (before_the_value, _) = line.split_once(['"', '\'', '#']).unwrap_or((line, ""));
    let at_the_error = text.get(offset..).unwrap_or_default().chars().take(1);
    at_the_error.chain(before_the_value.chars()).chain(line.chars().next_back()).find_map(lookalike)
}

/// The editors in which these files are written allow comments, and a comma after the last item.
fn json(text: &str) -> Result<Value, String> {
    parse_written_json(text).or_else(|mistake| {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        match parsed.map(|parsed| parsed.value.map(Value::from)) {
            Ok(Some(value @ Value::Object(_))) => Ok(value),
            Err(error) if mistake.line < error.line_display() => Err(error.to_string()),
            _ => Err(mistake.to_string()),
        }
    })
}

fn line_of(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

fn texts_of(item: &Item) -> Option<Vec<String>> {
    match item.as_array() {
        Some(list) => list.iter().map(|text| text.as_str().map(Into::into)).collect(),
        None => Some(vec![item.as_str()?.into()]),
    }
}

fn text_at(document: &Document<&str>, keys: &[&str]) -> Option<String> {
    let text = keys.iter().try_fold(document.as_item(), |item, key| item.get(key))?.as_str()?;
    Some(text.to_owned()).filter(|text| !text.trim().is_empty())
}

fn at_the_root(text: String) -> Option<Command> {
    (!text.trim().is_empty()).then(|| Command { text: text.trim().into(), runs_at_the_root: true })
}

/// Each runs only if the one before it has succeeded.
fn in_turn(commands: &[String]) -> String {
    let does_something = |command: &&String| {
        command.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
    };
    let commands: Vec<_> = commands.iter().filter(does_something).cloned().collect();
    if cfg!(windows) {
        return commands.join("\n");
    }
    // Bare, the `|| true` of one command would also excuse those before it.
    let whole = |command: &String| match commands.len() > 1 && command.contains(['|', ';', '&', '#', '\n']) {
        true => format!("eval {}", Shell::Sh.quote(command)),
        false => command.clone(),
    };
    commands.iter().map(whole).collect::<Vec<_>>().join(" && ")
}

fn cursors_setup(text: &str) -> Found {
    let (file, own) =
        (json(text)?, if cfg!(windows) { "setup-worktree-windows" } else { "setup-worktree-unix" });
    Ok(match file.get(own).or(file.get("setup-worktree")) {
        Some(Value::String(script)) if cfg!(windows) => Some(format!("\"./.cursor/{script}\"")),
        Some(Value::String(script)) => {
            Some(format!("bash {}", Shell::Sh.quote(&format!("./.cursor/{script}"))))
        }
        Some(commands) => {
            let commands = serde_json::from_value::<Vec<String>>(commands.clone());
            Some(in_turn(
                &commands.map_err(|_| "its set-up is neither a list of commands nor a script's path")?,
            ))
        }
        None => None,
    })
}

fn codexs_setup(text: &str) -> Found {
    let system = match std::env::consts::OS {
        "windows" => "win32",
        "macos" => "darwin",
        other => other,
    };
    let document = toml(text)?;
    let script =
        text_at(&document, &["setup", system, "script"]).or_else(|| text_at(&document, &["setup", "script"]));
    Ok(if cfg!(windows) { script.as_deref().map(cmd::in_powershell) } else { script })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn requirements_of(files: &[(&str, &[u8])]) -> Result<Requirements, String> {
        let root = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            std::fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(name), bytes).unwrap();
        }
        read(root.path(), true).map_err(|error| error.message)
    }

    #[test]
    fn a_file_is_the_same_however_it_was_saved() {
        let text = "# 检查\ncheck = '''\nmake\nmake test'''\nprotect = ['tests/']\ncheckRounds = 0\n";
        let clean = requirements_of(&[(FILE, text.as_bytes())]).unwrap();
        assert_eq!((clean.check.as_ref().unwrap().text.as_str(), clean.rounds), ("make\nmake test", Some(0)));
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [marked.as_bytes(), &utf16, text.replace('\n', "\r").as_bytes()] {
            assert_eq!(requirements_of(&[(FILE, saved)]).unwrap(), clean);
        }
    }

    #[test]
    fn a_bad_file_is_refused_with_its_line_and_the_cause() {
        for (text, cause) in [
            ("\ncheck = npm test", "line 2: "),
            ("\n\nchek = 'x'", "line 3: there is no key chek, only setup,"),
            ("check = 'x'\ncheckRounds = '2'", "line 2: checkRounds takes a whole number"),
            ("checkRounds = 99", "line 1: checkRounds is at most 10"),
            ("\n[check]\nrun = 'x'", "line 2: check takes text"),
            ("\ncheck\u{a0}= 'x'", "line 2: there is a no-break space"),
            ("check =\u{a0}'x'", "line 1: there is a no-break space"),
            ("check = 'x'\u{a0}", "line 1: there is a no-break space"),
            ("check = “x”", "line 1: there is a typographic quote"),
            ("\nprotect = ['a[']", "line 2: protect has \"a[\""),
        ] {
            let refusal = requirements_of(&[(FILE, text.as_bytes())]).unwrap_err();
            assert!(refusal.contains(&format!(".dsh-rpc.toml: {cause}")), "{refusal}");
        }
    }

    #[test]
    fn another_tools_setup_is_used_unless_there_is_one_of_ours() {
        for (name, text, setup) in [
            (
                ".cursor/worktrees.json",
                r#"{"setup-worktree": ["x"], "setup-worktree-unix": ["a", "b"]}"#,
                "a && b",
            ),
            (".cursor/worktrees.json", r#"{"setup-worktree": "up.sh"}"#, "bash './.cursor/up.sh'"),
            (
                ".codex/environments/environment.toml",
                "[setup]\nscript = 'x'\n[setup.linux]\nscript = 'a'",
                "a",
            ),
            (".cursor/worktrees.json", r##"{"setup-worktree": ["", "a", " ", "# then", "b"]}"##, "a && b"),
            (".cursor/worktrees.json", "{\n// why\n\"setup-worktree\": [\"a\",],\n}", "a"),
            (".conductor/settings.toml", "[scripts]\nsetup = 'a'", "a"),
            ("conductor.json", r#"{"scripts": {"setup": "a"}}"#, "a"),
        ] {
            assert_eq!(requirements_of(&[(name, text.as_bytes())]).unwrap().setup.unwrap().text, setup);
            assert_eq!(
                requirements_of(&[(name, text.as_bytes()), (FILE, b"setup = 'ours'")])
                    .unwrap()
                    .setup
                    .unwrap()
                    .text,
                "ours"
            );
        }
    }
}
