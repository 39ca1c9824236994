//! The cases of finding a host, which the JS client must answer alike. Their homes lie where Linux has them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use super::discovery::Client;

/// Tells a run of the test which case its environment is for.
const CASE: &str = "CASE_OF_FINDING_A_HOST";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default)]
    env: BTreeMap<String, String>,
    url: Option<String>,
    token: Option<String>,
    /// By their paths from the user's home, which is also the current directory.
    files: BTreeMap<String, Contents>,
    /// The pids that are hosts.
    #[serde(default)]
    running: Vec<u32>,
    finds: Option<Found>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Contents {
    Text(String),
    Bytes(Vec<u8>),
    Json(Value),
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Found {
    url: String,
    token: String,
    /// The hosts to try next, in order.
    #[serde(default)]
    others: Vec<String>,
}

impl Case {
    /// Returns the locks of the running hosts.
    fn lay_out(&self, home: &Path) -> Vec<File> {
        let mut locks = Vec::new();
        for (name, contents) in &self.files {
            let path = home.join(name);
            let bytes = match contents {
                Contents::Text(text) => text.clone().into_bytes(),
                Contents::Bytes(bytes) => bytes.clone(),
                Contents::Json(value) => value.to_string().into_bytes(),
            };
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, bytes).unwrap();
            if self.running.iter().any(|pid| path.ends_with(format!("instances/{pid}.json"))) {
                let lock = File::create(path.with_extension("lock")).unwrap();
                lock.lock().unwrap();
                locks.push(lock);
            }
        }
        locks
    }

    fn find(&self) -> Option<Found> {
        let client = Client { url: self.url.clone(), token: self.token.clone(), ..Client::default() };
        let target = client.target().ok()?;
        let token = client.token(Some(&target)).ok()?;
        let others = client.other_targets(&target).into_iter().map(|other| other.url).collect();
        Some(Found { url: target.url, token, others })
    }
}

/// The environment belongs to the whole process, so the test runs itself again for each case.
#[test]
fn a_host_is_found_as_the_table_says() {
    let cases: Vec<Case> = serde_json::from_str(include_str!("../../__test__/twins/hosts.json")).unwrap();
    if let Ok(name) = std::env::var(CASE) {
        let case = cases.iter().find(|case| case.name == name).unwrap();
        let _locks = case.lay_out(&std::env::current_dir().unwrap());
        return assert_eq!(case.find(), case.finds);
    }
    for case in &cases {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "client::tests::a_host_is_found_as_the_table_says"]).current_dir(&home);
        command.env_clear().env(CASE, &case.name).env("HOME", home.path()).envs(&case.env);
        let printed = String::from_utf8(command.output().unwrap().stdout).unwrap();
        assert!(printed.contains("ok. 1 passed"), "{}\n{printed}", case.name);
    }
}
