//! Which of git's filters may run in the user's repository.
//! `__test__/twins/filters.json` holds this and `lib/host/git.mjs` to the same answers.

use std::collections::{BTreeMap, BTreeSet};

use crate::checkouts::error::{CheckoutError, Result};
use crate::checkouts::git::{Git, fields, variable};

/// The settings that give each filter which the repository touches the user's own definition, or none.
/// `listing` is what `git config --list --show-scope -z` prints.
pub fn overrides(listing: &[u8], can_be_started: impl Fn(&str) -> bool) -> Result<BTreeMap<String, String>> {
    let listing: Vec<_> = fields(listing).map(String::from_utf8_lossy).collect();
    let mut users = BTreeMap::new();
    let (mut theirs, mut touched, mut missing) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for [scope, setting] in listing.as_chunks().0 {
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let Some((filter, name)) = key.rsplit_once('.').filter(|_| key.starts_with("filter.")) else {
            continue;
        };
        if scope == "global" || scope == "system" {
            users.insert(key, value);
            // A desktop app's `PATH` often lacks `git-lfs`. A snapshot takes the files as they are, and needs none.
            if ["clean", "process"].contains(&name) && !can_be_started(value) {
                missing.insert(filter);
            }
        } else if key.contains(char::REPLACEMENT_CHARACTER) {
            // An override would name another filter, and leave this one armed.
            return Err(CheckoutError::Unsupported(format!(
                "the repository's git settings have {key:?}, whose name is not UTF-8; remove it from .git/config"
            )));
        } else {
            theirs.insert(key);
            touched.insert(filter);
        }
    }
    let mut overrides = BTreeMap::new();
    for filter in touched.union(&missing) {
        let key = |name| format!("{filter}.{name}");
        let own = |name| users.get(key(name).as_str()).copied().filter(|_| !missing.contains(filter));
        // Any `process`, even an empty one, keeps `clean` from running.
        let runs_clean =
            own("process").is_none() && own("clean").is_some() && !theirs.contains(key("process").as_str());
        let is_off = own("process").is_none() && !runs_clean;
        for name in ["clean", "smudge", "process", "required"] {
            let value = if is_off { None } else { own(name) };
            overrides.insert(key(name), value.unwrap_or_default().to_owned());
        }
        if runs_clean {
            overrides.remove(&key("process"));
        }
    }
    Ok(overrides)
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
        /// `None` is a refusal.
        overrides: Option<BTreeMap<String, String>>,
    }
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../../__test__/twins/filters.json")).unwrap();
    for case in cases {
        let listing: String = case.listing.iter().flatten().map(|field| format!("{field}\0")).collect();
        assert_eq!(
            overrides(listing.as_bytes(), |command| command != "absent").ok(),
            case.overrides,
            "{}",
            case.name
        );
    }
}
