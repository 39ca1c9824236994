//! `bridge.json`, through which a desktop app finds the port and the token.

use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{PACKAGE, VERSION};
use crate::home::publish;

const CHECK_EVERY: Duration = Duration::from_secs(2);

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
    pub fn new(dir: &Path, greeting: &Greeting, port: u16, token: &str) -> io::Result<Self> {
        #[derive(Serialize)]
        struct Contents<'a> {
            #[serde(flatten)]
            greeting: &'a Greeting,
            port: u16,
            pid: u32,
            token: &'a str,
        }
        let path = dir.join("bridge.json");
        let contents =
            serde_json::to_vec_pretty(&Contents { greeting, port, pid: std::process::id(), token })?;
        publish(&path, &contents)
            .map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self { path, contents })
    }

    /// Publishes it again whenever another host has replaced it and then gone.
    pub fn keep_up(&self) -> impl Future<Output = ()> + use<> {
        let (path, contents) = (self.path.clone(), self.contents.clone());
        async move {
            loop {
                tokio::time::sleep(CHECK_EVERY).await;
                let (path, contents) = (path.clone(), contents.clone());
                let _ = tokio::task::spawn_blocking(move || {
                    is_vacant(&path, &contents).then(|| publish(&path, &contents))
                })
                .await;
            }
        }
    }
}

/// The file may be another home's host's, so its port is asked and not this home's locks.
fn is_vacant(path: &Path, ours: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Named {
        port: u16,
    }
    match fs::read(path) {
        Ok(found) if found == ours => false,
        Ok(found) => serde_json::from_slice(&found).is_ok_and(|Named { port }| {
            TcpStream::connect((Ipv4Addr::LOCALHOST, port))
                .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
        }),
        Err(error) => error.kind() == io::ErrorKind::NotFound && path.parent().is_some_and(Path::exists),
    }
}

impl Drop for Publication {
    fn drop(&mut self) {
        if fs::read(&self.path).is_ok_and(|found| found == self.contents) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
