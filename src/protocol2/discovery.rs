//! `bridge.json`, through which a desktop app finds the port and the token.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use serde_json::{Value, json};

use crate::api::{PACKAGE, VERSION};
use crate::home::publish;

/// What `bridge.json` and `/status` both say, for clients to compare.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Greeting {
    protocol: u8,
    /// The version of this interface, not of the package. Clients compare it exactly.
    plugin_version: &'static str,
    implementation: Value,
    harness_version: Option<String>,
    capabilities: Value,
}

impl Greeting {
    pub fn new(host_version: Option<&str>) -> Self {
        Self {
            protocol: 2,
            plugin_version: "0.2.0",
            implementation: json!({"name": PACKAGE, "version": VERSION}),
            harness_version: host_version.map(Into::into),
            capabilities: json!({
                "correlation": "rpcId-turn",
                "recovery": "unknown-no-replay",
                "chat": true,
                "tools": true,
                "sessionReuse": true,
            }),
        }
    }
}

/// Dropping it removes the file, unless another host has replaced it since.
pub struct Publication {
    path: PathBuf,
    contents: Vec<u8>,
}

impl Publication {
    pub fn new(dir: &Path, greeting: &Greeting, port: u16, token: String) -> io::Result<Self> {
        #[derive(Serialize)]
        struct Contents<'a> {
            #[serde(flatten)]
            greeting: &'a Greeting,
            port: u16,
            pid: u32,
            token: String,
        }
        let path = dir.join("bridge.json");
        let contents =
            serde_json::to_vec_pretty(&Contents { greeting, port, pid: std::process::id(), token })?;
        publish(&path, &contents)
            .map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self { path, contents })
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        if fs::read(&self.path).is_ok_and(|found| found == self.contents) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
