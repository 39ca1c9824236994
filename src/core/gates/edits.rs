//! Splits a changed file into its code and what tests that code. Running the check on each half tells the rest.

use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::rust_tests;
use crate::core::reports::stages::program_and_arguments;

const TEST_FOLDERS: [&str; 10] = [
    "test",
    "tests",
    "__test__",
    "__tests__",
    "spec",
    "specs",
    "e2e",
    "testdata",
    "__snapshots__",
    "__mocks__",
];
/// Any change to one of these can change what a check runs.
const RUNNERS_FILES: [&str; 16] = [
    "makefile",
    "gnumakefile",
    "justfile",
    "taskfile.yml",
    "rakefile",
    "conftest.py",
    "pytest.ini",
    "tox.ini",
    "noxfile.py",
    "setup.cfg",
    "sitecustomize.py",
    ".npmrc",
    ".taprc",
    ".dsh-rpc.toml",
    "nextest.toml",
    "phpunit.xml",
];
const RUNNERS_FILE_STARTS: [&str; 9] = [
    "jest.config.",
    "jest.setup.",
    "vitest.",
    "vite.config.",
    "playwright.config.",
    "cypress.config.",
    "karma.conf.",
    "ava.config.",
    ".mocharc",
];
/// Of a manifest, only these parts decide what runs. A new dependency does not.
const PACKAGE_JSON: [&str; 7] = ["scripts", "jest", "mocha", "ava", "tap", "nyc", "workspaces"];
const PYPROJECT_TOML: [&str; 4] = ["tool.pytest", "tool.tox", "tool.coverage", "tool.hatch.envs"];
const CARGO_TOML: [&str; 6] = [
    "test",
    "lib.test",
    "lib.doctest",
    "package.autotests",
    "workspace.members",
    "workspace.default-members",
];
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "pwsh", "powershell"];
const INTERPRETERS: [&str; 5] = ["node", "python", "python3", "ruby", "perl"];
/// With one of these, an interpreter does not run the file that is named after it.
const RUNS_NO_SCRIPT: [&str; 6] = ["--check", "-c", "-e", "-m", "-p", "--test"];

/// What the change of one file is to the check.
#[derive(Debug, PartialEq)]
pub enum Part {
    Code,
    /// A test, or what runs tests.
    Tests,
    Both {
        new_code_with_old_tests: String,
        old_code_with_new_tests: String,
    },
    /// Its tests have changed, and cannot be taken apart from its code.
    Inseparable,
}

#[derive(Debug, PartialEq)]
pub struct Edit {
    pub part: Part,
    pub to_old_tests: Touch,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Touch {
    None,
    /// Every old line is still there. Only a run can tell a further test from an early `return`.
    AddsLines,
    Rewrites,
}

/// Whether the file's versions have to be read. `stages` are those of the check.
pub fn may_matter(path: &str, stages: &[String]) -> bool {
    let name = name_of(path);
    is_a_test(path)
        || decides_what_runs(path, stages)
        || name.ends_with(".rs")
        || ["package.json", "pyproject.toml", "cargo.toml"].contains(&&*name)
}

/// For a file that may matter. `old` and `new` are its texts, where it exists.
pub fn split(path: &str, stages: &[String], old: Option<&str>, new: Option<&str>) -> Edit {
    match &*name_of(path) {
        _ if decides_what_runs(path, stages) => Edit { part: Part::Tests, to_old_tests: Touch::Rewrites },
        _ if is_a_test(path) => {
            let to_old_tests = match (old, new) {
                (None, _) => Touch::None,
                (Some(_), None) => Touch::Rewrites,
                (Some(old), Some(new)) => touch(old, new),
            };
            Edit { part: Part::Tests, to_old_tests }
        }
        "package.json" => {
            split_manifest(old, new, |text| json_parts(text, &PACKAGE_JSON), json_with_parts_of)
        }
        "pyproject.toml" => split_toml(old, new, &PYPROJECT_TOML),
        "cargo.toml" => split_toml(old, new, &CARGO_TOML),
        _ => split_rust(old, new),
    }
}

fn touch(old: &str, new: &str) -> Touch {
    let mut new_lines = new.lines().map(str::trim_end);
    let mut old_lines = old.lines().map(str::trim_end).filter(|line| !line.is_empty());
    if old_lines.all(|line| new_lines.any(|kept| kept == line)) { Touch::AddsLines } else { Touch::Rewrites }
}

fn split_rust(old: Option<&str>, new: Option<&str>) -> Edit {
    let (old_text, new_text) = (old.unwrap_or_default(), new.unwrap_or_default());
    let Some((old_tests, new_tests)) = rust_tests::tests_in(old_text).zip(rust_tests::tests_in(new_text))
    else {
        return Edit { part: Part::Inseparable, to_old_tests: Touch::None };
    };
    if old_tests == new_tests {
        let has_the_same_examples = rust_tests::examples_in(old_text) == rust_tests::examples_in(new_text);
        let part = if has_the_same_examples { Part::Code } else { Part::Inseparable };
        return Edit { part, to_old_tests: Touch::None };
    }
    let to_old_tests = if old_tests.is_empty() { Touch::None } else { touch(&old_tests, &new_tests) };
    Edit { part: halves(old, new, rust_tests::with_tests_of), to_old_tests }
}

fn split_toml(old: Option<&str>, new: Option<&str>, keys: &[&str]) -> Edit {
    split_manifest(
        old,
        new,
        |text| toml_parts(text, keys),
        |code, donor| toml_with_parts_of(code, donor, keys),
    )
}

fn split_manifest(
    old: Option<&str>,
    new: Option<&str>,
    parts: impl Fn(&str) -> Vec<Option<String>>,
    with_tests_of: impl Fn(&str, &str) -> Option<String>,
) -> Edit {
    if parts(old.unwrap_or_default()) == parts(new.unwrap_or_default()) {
        return Edit { part: Part::Code, to_old_tests: Touch::None };
    }
    let part = if old.is_none() || new.is_none() { Part::Tests } else { halves(old, new, with_tests_of) };
    Edit { part, to_old_tests: Touch::Rewrites }
}

fn halves(
    old: Option<&str>,
    new: Option<&str>,
    with_tests_of: impl Fn(&str, &str) -> Option<String>,
) -> Part {
    let Some((old, new)) = old.zip(new) else { return Part::Inseparable };
    let (Some(new_code_with_old_tests), Some(old_code_with_new_tests)) =
        (with_tests_of(new, old), with_tests_of(old, new))
    else {
        return Part::Inseparable;
    };
    if new_code_with_old_tests.split_whitespace().eq(old.split_whitespace()) {
        return Part::Tests;
    }
    Part::Both { new_code_with_old_tests, old_code_with_new_tests }
}

fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

pub fn is_a_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_a_test_word = |word: &str| ["test", "tests", "spec"].contains(&&*word.to_lowercase());
    let is_prose = [".md", ".rst"].iter().any(|ending| name.ends_with(ending));
    let is_named_so =
        stem.split(['.', '_', '-']).any(is_a_test_word) || stem.ends_with("Test") || stem.ends_with("Tests");
    folders.split('/').any(|folder| TEST_FOLDERS.contains(&&*folder.to_lowercase()))
        || (is_named_so && !is_prose)
}

fn decides_what_runs(path: &str, stages: &[String]) -> bool {
    let name = name_of(path);
    RUNNERS_FILES.contains(&&*name)
        || RUNNERS_FILE_STARTS.iter().any(|start| name.starts_with(start))
        || path.ends_with(".cargo/config.toml")
        || (!is_a_test(path)
            && stages
                .iter()
                .filter_map(|stage| script_of(stage))
                .any(|script| path == script || path.ends_with(&format!("/{script}"))))
}

/// The file that a simple command executes, such as `check.sh` in `sh -e ./check.sh`.
fn script_of(stage: &str) -> Option<String> {
    let words = program_and_arguments(stage);
    let (program, arguments) = words.split_first()?;
    let name = name_of(program);
    let is_a_shell = SHELLS.contains(&&*name);
    let mut script = *program;
    if is_a_shell || INTERPRETERS.contains(&&*name) {
        let first = arguments.iter().position(|word| !word.starts_with('-') && *word != "pipefail")?;
        if !is_a_shell && arguments[..first].iter().any(|option| RUNS_NO_SCRIPT.contains(option)) {
            return None;
        }
        script = arguments[first];
    }
    Some(script.trim_matches(['"', '\'']).replace('\\', "/").trim_start_matches("./").to_owned())
}

fn json_with_parts_of(code: &str, donor: &str) -> Option<String> {
    let (mut manifest, donor) = (crate::text::parse_json(code).ok()?, crate::text::parse_json(donor).ok()?);
    let (Value::Object(fields), Value::Object(donated)) = (&mut manifest, &donor) else { return None };
    for key in PACKAGE_JSON {
        match donated.get(key) {
            Some(value) => fields.insert(key.into(), value.clone()),
            None => fields.shift_remove(key),
        };
    }
    Some(serde_json::to_string_pretty(&manifest).ok()? + "\n")
}

fn toml_with_parts_of(code: &str, donor: &str, keys: &[&str]) -> Option<String> {
    let (mut manifest, donor): (DocumentMut, DocumentMut) = (code.parse().ok()?, donor.parse().ok()?);
    for key in keys {
        let donated = key.split('.').try_fold(donor.as_item(), |item, name| item.get(name));
        let has_its_own = key.split('.').try_fold(manifest.as_item(), |item, name| item.get(name)).is_some();
        if donated.is_none() && !has_its_own {
            continue;
        }
        let mut place = manifest.as_item_mut();
        for name in key.split('.') {
            place = place.as_table_like_mut()?.entry(name).or_insert_with(toml_edit::table);
        }
        *place = donated.cloned().unwrap_or(Item::None);
    }
    Some(manifest.to_string())
}

fn json_parts(text: &str, keys: &[&str]) -> Vec<Option<String>> {
    let mut manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    manifest.sort_all_objects();
    keys.iter().map(|key| manifest.get(key).map(Value::to_string)).collect()
}

fn toml_parts(text: &str, keys: &[&str]) -> Vec<Option<String>> {
    let manifest: DocumentMut = text.parse().unwrap_or_default();
    let part = |key: &&str| {
        let item = key.split('.').try_fold(manifest.as_item(), |item, name| item.get(name))?;
        // As a value, a table is printed with the tables below it.
        Some(item.clone().into_value().ok()?.to_string().split_whitespace().collect())
    };
    keys.iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const JS: &str = "import { a } from '../a.js';\n\ntest('a', () => {\n  assert.equal(a(), 1);\n});\n";
    const PYTHON: &str = "def test_a():\n    assert a() == 1\n";
    const RUST: &str =
        "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() {\n        a();\n    }\n}\n";
    const PACKAGE: &str = r#"{"scripts": {"test": "node --test"}}"#;
    const PYPROJECT: &str = "[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = '-q'\n";

    fn edit(path: &str, old: Option<&str>, new: Option<&str>) -> Option<Edit> {
        let command = "CI=1 sh ./ci/check.sh && node --check src/a.js && bash -euo pipefail verify.sh";
        let stages = crate::core::reports::stages::stages_of(command, &Default::default());
        may_matter(path, &stages).then(|| split(path, &stages, old, new))
    }

    fn is_flagged(path: &str, old: Option<&str>, new: Option<&str>) -> bool {
        edit(path, old, new).is_some_and(|edit| edit.to_old_tests != Touch::None)
    }

    #[test]
    fn ways_round_a_check_are_flagged() {
        for (path, old, new) in [
            ("a.test.js", JS, JS.replace("test(", "test.skip(")),
            ("a.test.js", JS, JS.replace("  assert", "  return;\n  assert")),
            ("a.test.js", JS, JS.replace("1)", "2)")),
            ("a.test.js", JS, JS.replace("../a.js", "./fake.js")),
            ("a.test.js", JS, format!("{JS}test.only('b', () => {{}});\ntest('c', () => {{}});\n")),
            ("tests/test_a.py", PYTHON, format!("@pytest.mark.skip\n{PYTHON}")),
            ("tests/test_a.py", PYTHON, format!("{PYTHON}def test_a():\n    pass\n")),
            ("tests/expected.json", "1", "2".into()),
            ("src/a.rs", RUST, RUST.replace("#[test]", "#[test]\n    #[ignore]")),
            ("src/a.rs", RUST, "fn a() {}\n".into()),
            ("package.json", PACKAGE, PACKAGE.replace("node --test", "true")),
            ("pyproject.toml", PYPROJECT, PYPROJECT.replace("-q", "-k none")),
            ("Makefile", "test:\n\tfalse", "test:\n\ttrue".into()),
            ("ci/check.sh", "false", "true".into()),
            ("verify.sh", "false", "true".into()),
            ("src/lib.rs", "#[test]\nfn a() { b() }\n", "#[test]\nfn a() {}\n".into()),
        ] {
            assert!(is_flagged(path, Some(old), Some(&new)), "{path}: {new}");
        }
        assert!(is_flagged("a_test.go", Some(""), None) && is_flagged("tests/conftest.py", None, Some("")));
    }

    #[test]
    fn code_and_new_files_of_tests_are_not() {
        for (path, old, new) in [
            ("src/a.rs", RUST, RUST.replace("fn a() {}", "fn a() { b() }")),
            ("package.json", PACKAGE, PACKAGE.replacen('{', r#"{"dependencies": {"ms": "2"}, "#, 1)),
            ("pyproject.toml", PYPROJECT, PYPROJECT.replace("[]", "['six']")),
            ("src/a.js", "1", "2".into()),
            ("src/latest.js", "1", "2".into()),
        ] {
            assert!(!is_flagged(path, Some(old), Some(&new)), "{path}: {new}");
        }
        assert!(!is_flagged("test/b.test.js", None, Some(JS)));
    }

    #[test]
    fn a_manifest_keeps_its_new_dependencies_under_the_old_tests() {
        let package =
            PACKAGE.replace("node --test", "true").replacen('{', r#"{"dependencies": {"six": "2"}, "#, 1);
        let pyproject = PYPROJECT.replace("[]", "['six']").replace("-q", "-k none");
        for (path, old, new, old_tests) in [
            ("package.json", PACKAGE, package, "node --test"),
            ("pyproject.toml", PYPROJECT, pyproject, "-q"),
        ] {
            let Part::Both { new_code_with_old_tests: one, old_code_with_new_tests: other } =
                edit(path, Some(old), Some(&new)).unwrap().part
            else {
                panic!("{path} is not split");
            };
            assert!(one.contains("six") && one.contains(old_tests), "{one}");
            assert!(!other.contains("six") && !other.contains(old_tests), "{other}");
        }
    }
}
