//! Which of git's filters may run in the user's repository.
//! `__test__/twins/filters.json` holds this and `lib/host/git.mjs` to the same answers.

use std::collections::{BTreeMap, BTreeSet};

use crate::checkouts::git::{Git, fields, variable};

/// The settings that give each filter which the repository touches the user's own definition, or none.
/// `listing` is what `git config --list --show-scope -z` prints.
pub fn overrides(listing: &[u8], can_be_started: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let listing: Vec<_> = fields(listing).map(String::from_utf8_lossy).collect();
    let mut users = BTreeMap::new();
    let (mut overridden, mut missing) = (BTreeSet::new(), BTreeSet::new());
    for [scope, setting] in listing.as_chunks().0 {
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let Some((filter, _)) = key.rsplit_once('.').filter(|_| key.starts_with("filter.")) else {
            continue;
        };
        let keys = ["clean", "smudge", "process", "required"].map(|name| format!("{filter}.{name}"));
        if scope != "global" && scope != "system" {
            overridden.extend(keys);
            continue;
        }
        users.insert(key.to_owned(), value.to_owned());
        // A desktop app's `PATH` often lacks `git-lfs`. A snapshot takes the files as they are, and needs none.
        if (key.ends_with(".clean") || key.ends_with(".process")) && !can_be_started(value) {
            missing.extend(keys);
        }
    }
    users.retain(|key, _| !missing.contains(key));
    overridden.extend(missing);
    let with_its_value = |key: String| {
        let value = users.remove(&key).unwrap_or_default();
        (key, value)
    };
    overridden.into_iter().map(with_its_value).collect()
}

/// Whether the program that a filter's `command` starts is there. One that only a shell could name is taken to be.
pub fn can_be_started(command: &str, git: &Git) -> bool {
    let program = command.split_whitespace().next().unwrap_or_default();
    let is_a_plain_name = program.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let found = which::which_in_global(program, variable(&git.environment, "PATH"));
    !is_a_plain_name || found.is_ok_and(|mut programs| programs.next().is_some())
}

#[test]
fn filters_are_overridden_as_the_table_says() {
    #[derive(serde::Deserialize)]
    struct Case {
        name: String,
        listing: Vec<[String; 2]>,
        overrides: BTreeMap<String, String>,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../../__test__/twins/filters.json")).unwrap();
    for case in cases {
        let listing: String = case.listing.iter().flatten().map(|field| format!("{field}\0")).collect();
        assert_eq!(
            overrides(listing.as_bytes(), |command| command != "absent"),
            case.overrides,
            "{}",
            case.name
        );
    }
}
