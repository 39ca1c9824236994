//! The stages of a check, with the scripts of `package.json` spelt out.
//!
//! A check ends at its first failure. So on a red suite, whatever comes after the tests never runs.

use std::collections::HashMap;

use super::comparison::Doubt;

const DEEPEST_SCRIPT: usize = 4;
const MOST_STAGES: usize = 200;
/// Words that only start the program after them.
const LAUNCHERS: [&str; 14] = [
    "env",
    "cross-env",
    "time",
    "timeout",
    "npx",
    "bunx",
    "exec",
    "c8",
    "nyc",
    "uv",
    "poetry",
    "pdm",
    "pipenv",
    "run",
];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const RUNNERS: [&str; 8] = ["jest", "vitest", "mocha", "_mocha", "tap", "tape", "pytest", "unittest"];
/// Programs that print no report of tests, so the report cannot be theirs.
const RUN_NO_TESTS: [&str; 17] = [
    "cd", "export", "set", "echo", "mkdir", "rm", "cp", "tsc", "eslint", "biome", "prettier", "xo",
    "standard", "ruff", "mypy", "cargo", "go",
];

pub type Scripts = HashMap<String, String>;

pub fn scripts_in(package_json: &str) -> Scripts {
    let mut manifest: serde_json::Value = crate::text::parse_json(package_json).unwrap_or_default();
    let scripts = manifest.get_mut("scripts").map(serde_json::Value::take);
    scripts.and_then(|scripts| serde_json::from_value(scripts).ok()).unwrap_or_default()
}

pub fn may_call_a_script(command: &str) -> bool {
    PACKAGE_MANAGERS.iter().any(|manager| command.contains(manager))
}

/// The simple commands, in order. `scripts` are those of the directory in which the check starts.
pub fn stages_of(command: &str, scripts: &Scripts) -> Vec<String> {
    let mut stages = Vec::new();
    spell_out(command, scripts, 0, &mut stages);
    stages
}

fn spell_out(command: &str, scripts: &Scripts, depth: usize, stages: &mut Vec<String>) {
    let command = command.replace("2>&1", "");
    let parts =
        command.split(['&', '|', ';', '\n']).map(|part| part.trim_matches([' ', '\t', '(', ')', '{', '}']));
    for stage in parts.filter(|stage| !stage.is_empty() && !stage.starts_with('#')) {
        let has_moved = stages.iter().any(|earlier| earlier.starts_with("cd "));
        let may_go_deeper = !has_moved && depth < DEEPEST_SCRIPT && stages.len() < MOST_STAGES;
        match script_called_by(stage) {
            Some((name, arguments)) if may_go_deeper && scripts.contains_key(name) => {
                for (prefix, arguments) in [("pre", ""), ("", &*arguments), ("post", "")] {
                    if let Some(script) = scripts.get(&format!("{prefix}{name}")) {
                        spell_out(&format!("{script} {arguments}"), scripts, depth + 1, stages);
                    }
                }
            }
            _ => stages.push(stage.into()),
        }
    }
}

/// As `test` and `--verbose` for `npm run test -- --verbose`.
fn script_called_by(stage: &str) -> Option<(&str, String)> {
    let words = program_and_arguments(stage);
    let (manager, rest) = words.split_first()?;
    let mut rest =
        rest.iter().copied().filter(|word| !["run", "run-script", "-s", "--silent"].contains(word));
    let name = rest.next().filter(|_| PACKAGE_MANAGERS.contains(manager))?;
    let arguments: Vec<_> = rest.collect();
    // npm keeps other options for itself, and they can choose another package.
    if *manager == "npm" && arguments.first().is_some_and(|first| *first != "--") {
        return None;
    }
    Some((if name == "t" { "test" } else { name }, arguments.join(" ")))
}

/// Without the variables and the launchers before the program.
pub fn program_and_arguments(stage: &str) -> Vec<&str> {
    let comes_before = |word: &&str| {
        word.contains('=')
            || LAUNCHERS.contains(word)
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    stage.split_whitespace().skip_while(comes_before).collect()
}

/// `None` if every stage has certainly run, and the runner was not told to stop at a failure.
pub fn doubt(stages: &[String]) -> Option<Doubt> {
    let (last, earlier) = stages.split_last()?;
    let prints_no_report = |stage: &String| {
        let words = program_and_arguments(stage);
        !is_a_runner(&words) && words.first().is_none_or(|program| RUN_NO_TESTS.contains(&name_of(program)))
    };
    let words = program_and_arguments(last);
    if !earlier.iter().all(prints_no_report) {
        return Some(Doubt::Unreached(last.clone()));
    }
    if !is_a_runner(&words) {
        return Some(Doubt::Hidden(last.clone()));
    }
    let stops_early =
        |word: &&str| word.starts_with('-') && (word.contains("bail") || word.contains("failfast"));
    words.iter().any(stops_early).then_some(Doubt::CutOff)
}

fn is_a_runner(words: &[&str]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    match name_of(program) {
        "node" => arguments.contains(&"--test") || arguments.iter().any(|it| RUNNERS.contains(&name_of(it))),
        "cargo" | "go" => arguments.contains(&"test"),
        name if name.starts_with("python") || name == "py" || PACKAGE_MANAGERS.contains(&name) => {
            arguments.iter().take(2).any(|word| RUNNERS.contains(word))
        }
        name => RUNNERS.contains(&name),
    }
}

fn name_of(program: &str) -> &str {
    let name = program.trim_matches(['"', '\'']).rsplit(['/', '\\']).next().unwrap_or_default();
    name.split('.').next().unwrap_or_default()
}
