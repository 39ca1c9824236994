//! The samples are what the real runners printed for one small project, without stack frames. Its tests `adds` and
//! `trims` pass, `carries` fails, and `later` is skipped.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::stages::{self, Scripts};
use super::{Comparison, Doubt, Report};
use crate::core::gates::output;

const WHOLE: [&str; 19] = [
    "node-tap",
    "node-spec",
    "node-colours",
    "jest",
    "jest-verbose",
    "vitest",
    "vitest-verbose",
    "mocha",
    "tap",
    "tape",
    "pytest",
    "pytest-quiet",
    "pytest-verbose",
    "pytest-workers",
    "pytest-all",
    "unittest",
    "unittest-verbose",
    "cargo",
    "go-verbose",
];

fn sample(name: &str) -> String {
    let path = format!("{}/src/core/reports/samples/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

fn read(text: &str) -> Option<Report> {
    output::report_in(text)
}

fn is_no_worse(before: &Report, after: &str) -> bool {
    read(after).is_some_and(|after| {
        let comparison = Comparison::of(before, &after);
        !comparison.shows_harm() && comparison.doubt().is_none()
    })
}

#[test]
fn each_runner_is_read() {
    let unnamed = ["jest", "vitest", "pytest", "pytest-quiet", "unittest"];
    for name in WHOLE {
        let report = read(&sample(name)).unwrap_or_else(|| panic!("{name} is not read"));
        assert!(matches!(&report.failing[..], [only] if only.contains("carries")), "{name}: {report:?}");
        assert_eq!((report.passed, report.is_cut_off), (2, false), "{name}");
        assert_eq!(report.passing.iter().any(|it| it.contains("adds")), !unnamed.contains(&name), "{name}");
        assert!(is_no_worse(&report, &sample(name)), "{name}");
    }
}

#[test]
fn go_without_its_list_names_failures_and_is_never_no_worse() {
    let report = read(&sample("go")).unwrap();
    assert_eq!(report.failing, ["p/a > TestSum/carries"]);
    assert_eq!(Comparison::of(&report, &report).doubt(), Some(Doubt::Uncounted));
}

#[test]
fn a_runner_that_stopped_or_crashed_is_cut_off() {
    for name in
        ["jest-bail", "mocha-bail", "pytest-bail", "unittest-bail", "cargo-bail", "cargo-crash", "go-crash"]
    {
        assert!(read(&sample(name)).unwrap().is_cut_off, "{name}");
    }
    assert_eq!(read(&sample("mocha-crash")), None);
}

#[test]
fn a_file_that_does_not_load_is_a_failure() {
    for runner in ["node", "node-spec", "jest", "vitest", "pytest", "unittest", "go"] {
        let report = read(&sample(&format!("{runner}-unloadable"))).unwrap();
        assert!(
            matches!(&report.unloadable[..], [file] if report.failing.contains(file)),
            "{runner}: {report:?}"
        );
    }
}

#[test]
fn several_runners_add_up() {
    let report = read(&["node-tap", "pytest", "cargo", "go-verbose", "jest"].map(sample).concat()).unwrap();
    assert_eq!((report.passed, report.failing.len()), (10, 5));
}

#[test]
fn a_test_that_is_skipped_or_shares_its_name_is_not_no_worse() {
    let names = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
    let report = |passing: &[&str], failing: &[&str]| Report {
        passed: passing.len(),
        passing: names(passing),
        failing: names(failing),
        ..Report::default()
    };
    let (before, after) =
        (report(&["a", "b", "c"], &["d", "e"]), report(&["a", "d", "new"], &["b", "e", "newer"]));
    let tests = Comparison::of(&before, &after).for_the_caller(true);
    let lists = [tests.broken, tests.new_failures, tests.still_failing, tests.fixed, tests.gone];
    assert_eq!(lists, [["b"], ["newer"], ["e"], ["d"], ["c"]]);
    let twins = report(&["a"], &["a"]);
    assert_eq!(Comparison::of(&twins, &twins).doubt(), Some(Doubt::SameName("a".into())));
    let unnamed = |passed| Report { passed, ..report(&[], &["e"]) };
    assert_eq!(Comparison::of(&unnamed(3), &unnamed(2)).doubt(), Some(Doubt::FewerTests));
}

/// Half of the cases have a second run in the same command, in which nothing breaks.
#[test]
fn no_cut_or_reordered_report_hides_a_broken_test() {
    let edit = (0..3, any::<prop::sample::Index>(), any::<prop::sample::Index>());
    let cases = (prop::sample::select(&WHOLE[..]), any::<bool>(), prop::collection::vec(edit, 0..4));
    let config = Config { cases: 4000, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&cases, |(name, is_twice, edits)| {
        let old = sample(name);
        // The old failure is mended and another test breaks, so the totals stay the same.
        let swapped = old.replace("carries", "\0").replace("adds", "carries").replace('\0', "adds");
        let other =
            if is_twice { old.replace("carries", "borrows").replace("adds", "sums") } else { String::new() };
        let Some(before) = read(&(other.clone() + &old)) else { return Ok(()) };
        let after = other + &swapped;
        let mut lines: Vec<_> = after.lines().collect();
        for (kind, one, another) in edits {
            let (one, another) = (one.index(lines.len()), another.index(lines.len()));
            let range = one.min(another)..one.max(another);
            // In tape only its place says what a heading names, so moving one gives another valid report.
            match if name == "tape" { 0 } else { kind } {
                0 => drop(lines.drain(range)),
                1 => lines.swap(one, another),
                _ => lines[range.start..].rotate_left(range.len()),
            }
        }
        prop_assert!(!is_no_worse(&before, &lines.join("\n")), "{}", lines.join("\n"));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_stage_after_the_tests_is_a_doubt() {
    let scripts: Scripts = stages::scripts_in(
        r#"{"scripts": {"test": "tsc && jest", "both": "jest && tsc", "unit": "mocha", "postunit": "xo", "loop": "npm run loop"}}"#,
    );
    let doubt = |command| stages::doubt(&stages::stages_of(command, &scripts));
    for command in [
        "npm test",
        "CI=1 yarn test --verbose",
        "cd a && python3 -m pytest 2>&1",
        "go vet && go test -v ./...",
    ] {
        assert_eq!(doubt(command), None, "{command}");
    }
    for command in [
        "npm test && tsc",
        "npm run both",
        "npm run unit",
        "npm run loop",
        "make test",
        "./unit.sh && pytest",
        "pytest a\npytest b",
        "npm test -- --bail",
        "npm test --workspaces",
        "cd a && npm test",
    ] {
        assert!(doubt(command).is_some(), "{command}");
    }
}
