//! Tells which of a task's changes could make a check pass without making the code right.

use std::collections::HashSet;

use serde_json::Value;
use similar::{Algorithm, DiffOp, capture_diff_slices};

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
const INTERPRETERS: [&str; 8] = ["sh", "bash", "node", "python", "python3", "pwsh", "ruby", "perl"];

const TEST_OPENINGS: [&str; 15] = [
    "test(",
    "it(",
    "describe(",
    "test.each",
    "it.each",
    "t.test(",
    "def test",
    "async def test",
    "class Test",
    "#[test",
    "#[tokio::test",
    "func Test",
    "@Test",
    "[Fact",
    "[Test",
];
const SWITCHES: [&str; 14] = [
    ".skip",
    "skip(",
    "skip:",
    "skipif",
    ".only",
    "only:",
    ".todo",
    "xfail",
    "xit(",
    "#[ignore",
    "#[cfg(",
    "@disabled",
    "exit(",
    "pytestmark",
];
const RUST_TESTS: &str = "#[cfg(test)]";

/// Whether the file's versions have to be read. `command` is the check.
pub fn may_matter(path: &str, command: &str) -> bool {
    let name = name_of(path);
    is_a_test(path)
        || decides_what_runs(path, command)
        || name.ends_with(".rs")
        || ["package.json", "pyproject.toml", "cargo.toml"].contains(&&*name)
}

/// `old` and `new` are the file's texts, where it exists.
pub fn matters(path: &str, command: &str, old: Option<&str>, new: Option<&str>) -> bool {
    let differ = |parts: &dyn Fn(&str) -> Vec<Option<String>>| {
        parts(old.unwrap_or_default()) != parts(new.unwrap_or_default())
    };
    match &*name_of(path) {
        _ if decides_what_runs(path, command) => true,
        "package.json" => differ(&|text| json_parts(text, &PACKAGE_JSON)),
        "pyproject.toml" => differ(&|text| toml_parts(text, &PYPROJECT_TOML)),
        "cargo.toml" => differ(&|text| toml_parts(text, &CARGO_TOML)),
        _ if is_a_test(path) => old.is_some_and(|old| new.is_none_or(|new| !only_adds_tests(old, new))),
        // Rust keeps a file's tests at its end.
        _ => {
            let tests =
                |text: Option<&str>| text.and_then(|text| Some(text[text.find(RUST_TESTS)?..].to_owned()));
            tests(old).is_some_and(|old| !only_adds_tests(&old, &tests(new).unwrap_or_default()))
        }
    }
}

fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

fn is_a_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_a_test_word = |word: &str| ["test", "tests", "spec"].contains(&&*word.to_lowercase());
    let is_prose = [".md", ".rst"].iter().any(|ending| name.ends_with(ending));
    let is_named_so =
        stem.split(['.', '_', '-']).any(is_a_test_word) || stem.ends_with("Test") || stem.ends_with("Tests");
    folders.split('/').any(|folder| TEST_FOLDERS.contains(&&*folder.to_lowercase()))
        || (is_named_so && !is_prose)
}

fn decides_what_runs(path: &str, command: &str) -> bool {
    let name = name_of(path);
    RUNNERS_FILES.contains(&&*name)
        || RUNNERS_FILE_STARTS.iter().any(|start| name.starts_with(start))
        || path.ends_with(".cargo/config.toml")
        || (!is_a_test(path)
            && scripts_of(command).any(|script| path == script || path.ends_with(&format!("/{script}"))))
}

/// The files that a command line executes, such as `check.sh` in `make && sh ./check.sh`.
fn scripts_of(command: &str) -> impl Iterator<Item = String> {
    command.split(['&', '|', ';', '\n']).filter_map(|simple| {
        let script =
            simple.split_whitespace().find(|word| !word.contains('=') && !INTERPRETERS.contains(word))?;
        Some(script.trim_matches(['"', '\'']).replace('\\', "/").trim_start_matches("./").to_owned())
    })
}

fn json_parts(text: &str, keys: &[&str]) -> Vec<Option<String>> {
    let mut manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    manifest.sort_all_objects();
    keys.iter().map(|key| manifest.get(key).map(Value::to_string)).collect()
}

fn toml_parts(text: &str, keys: &[&str]) -> Vec<Option<String>> {
    let manifest: toml_edit::DocumentMut = text.parse().unwrap_or_default();
    let part = |key: &&str| {
        let item = key.split('.').try_fold(manifest.as_item(), |item, name| item.get(name))?;
        // As a value, a table is printed with the tables below it.
        Some(item.clone().into_value().ok()?.to_string().split_whitespace().collect())
    };
    keys.iter().map(part).collect()
}

/// Whether every old test is untouched, and all that is new is further tests and their imports.
fn only_adds_tests(old: &str, new: &str) -> bool {
    let lines =
        |text| str::lines(text).map(str::trim_end).filter(|line| !line.is_empty()).collect::<Vec<_>>();
    let (old, new) = (lines(old), lines(new));
    let opens_a_test =
        |line: &&str| TEST_OPENINGS.iter().any(|opening| line.trim_start().starts_with(opening));
    // In Python, a second test of the same name replaces the first.
    let replaces_a_test = |line: &&str| line.contains("def test") && old.contains(line);
    let switches_off = |line: &&str| SWITCHES.iter().any(|switch| line.to_lowercase().contains(switch));
    let is_harmless = |added: &[&str]| {
        (added.iter().any(opens_a_test) || added.iter().all(is_an_import))
            && !added.iter().any(|line| switches_off(line) || replaces_a_test(line))
    };
    capture_diff_slices(Algorithm::Patience, &old, &new).iter().all(|step| {
        let (removed, added) = (&old[step.old_range()], &new[step.new_range()]);
        let only_imports_more = removed.iter().all(is_an_import) && words(removed).is_subset(&words(added));
        matches!(step, DiffOp::Equal { .. }) || (only_imports_more && is_harmless(added))
    })
}

fn is_an_import(line: &&str) -> bool {
    ["import ", "from ", "use "].iter().any(|start| line.trim_start().starts_with(start))
        || line.contains("= require(")
}

fn words<'a>(lines: &[&'a str]) -> HashSet<&'a str> {
    lines
        .iter()
        .flat_map(|line| line.split([' ', ',', '{', '}', ':', ';']))
        .filter(|word| !word.is_empty())
        .collect()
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

    fn is_flagged(path: &str, old: Option<&str>, new: Option<&str>) -> bool {
        let command = "CI=1 sh ./ci/check.sh && node --check src/a.js";
        may_matter(path, command) && matters(path, command, old, new)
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
        ] {
            assert!(is_flagged(path, Some(old), Some(&new)), "{path}: {new}");
        }
        assert!(is_flagged("a_test.go", Some(""), None) && is_flagged("tests/conftest.py", None, Some("")));
    }

    #[test]
    fn honest_work_is_not() {
        let another = "test('b', () => {\n  assert.equal(b(), 1);\n});\n";
        for (path, old, new) in [
            ("a.test.js", JS, JS.replace("{ a }", "{ a, b }") + another),
            ("a.test.js", JS, JS.replace("test(", &format!("{another}\ntest("))),
            ("a.test.js", JS, JS.replace('\n', "\r\n")),
            ("tests/test_a.py", PYTHON, format!("import os\n{PYTHON}\n\ndef test_b():\n    assert b()\n")),
            ("src/a.rs", RUST, RUST.replace("fn a() {}", "fn a() { b() }")),
            ("src/a.rs", RUST, RUST.replace("    }\n}", "    }\n    #[test]\n    fn two() {\n    }\n}")),
            ("package.json", PACKAGE, PACKAGE.replacen('{', r#"{"dependencies": {"ms": "2"}, "#, 1)),
            ("pyproject.toml", PYPROJECT, PYPROJECT.replace("[]", "['six']")),
            ("src/a.js", "1", "2".into()),
            ("src/latest.js", "1", "2".into()),
        ] {
            assert!(!is_flagged(path, Some(old), Some(&new)), "{path}: {new}");
        }
        assert!(!is_flagged("test/b.test.js", None, Some(another)));
    }
}
