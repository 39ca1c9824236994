//! Which hosts serve this home. An instance is live while it holds the lock on its lock file.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{create_private_dir, private_file, publish};
use super::layout::Home;
use crate::api::is_default;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Endpoint {
    pub url: String,
    pub origin: String,
    pub path: String,
    pub version: String,
    pub plugin: String,
    pub pid: u32,
    /// When the process started. With `pid` it names the process, since pids are reused.
    pub started_at: String,
    pub updated_at: String,
    pub token_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// On Linux, the namespace in which `pid` means anything. A sandboxed client has another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid_namespace: Option<PathBuf>,
    /// A client started it. Clients prefer the user's own.
    #[serde(skip_serializing_if = "is_default")]
    pub background: bool,
    /// It is exiting, and takes no more calls.
    #[serde(skip_serializing_if = "is_default")]
    pub leaving: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Live,
    /// It died without cleaning up.
    Dead,
    /// The plugin is not loaded, though its host may still be running.
    Absent,
}

/// This instance's place in `instances/`, given up on drop.
pub struct Registration {
    home: Home,
    pid: u32,
    _lock: File,
}

impl Registration {
    /// Publishes the endpoint, as this instance's and as the home's latest.
    pub fn new(home: &Home, endpoint: &Endpoint) -> io::Result<Self> {
        create_private_dir(&home.instances_dir())?;
        let lock = private_file().write(true).open(home.instance_file(endpoint.pid, "lock"))?;
        lock.lock()?;
        let registration = Self { home: home.clone(), pid: endpoint.pid, _lock: lock };
        publish(&home.instance_file(endpoint.pid, "json"), &serde_json::to_vec_pretty(endpoint)?)?;
        let latest = Endpoint { profile: None, pid_namespace: None, ..endpoint.clone() };
        if !(endpoint.background && home.has_users_own_host()) {
            publish(&home.endpoint_path(), &serde_json::to_vec_pretty(&latest)?)?;
        }
        Ok(registration)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.home.forget(self.pid);
    }
}

fn read_endpoint(path: &Path) -> Option<Endpoint> {
    let bytes = fs::read(path).ok()?;
    serde_json::from_str(&crate::text::decode(&bytes).ok()?).ok()
}

impl Home {
    pub fn endpoint(&self) -> Option<Endpoint> {
        read_endpoint(&self.endpoint_path())
    }

    pub fn presence(&self, pid: u32, started_at: &str) -> Presence {
        let Ok(lock) = File::open(self.instance_file(pid, "lock")) else { return Presence::Absent };
        // Shared, so that two processes that look at once do not take each other for the owner.
        match lock.try_lock_shared() {
            Ok(()) => Presence::Dead,
            Err(TryLockError::Error(_)) => Presence::Absent,
            Err(TryLockError::WouldBlock) => match read_endpoint(&self.instance_file(pid, "json")) {
                Some(holder) if holder.started_at != started_at => Presence::Dead,
                _ => Presence::Live,
            },
        }
    }

    pub fn is_live(&self, endpoint: &Endpoint) -> bool {
        self.presence(endpoint.pid, &endpoint.started_at) == Presence::Live
    }

    pub fn live_instances(&self) -> Vec<Endpoint> {
        self.instances().into_iter().filter(|instance| self.is_live(instance)).collect()
    }

    pub fn has_users_own_host(&self) -> bool {
        self.live_instances().iter().any(|instance| !instance.background)
    }

    pub fn mark_leaving(&self, pid: u32) -> io::Result<()> {
        let path = self.instance_file(pid, "json");
        let endpoint = read_endpoint(&path).ok_or(io::ErrorKind::NotFound)?;
        publish(&path, &serde_json::to_vec_pretty(&Endpoint { leaving: true, ..endpoint })?)
    }

    pub fn forget_dead_instances(&self) {
        for instance in self.instances().iter().filter(|instance| !self.is_live(instance)) {
            self.forget(instance.pid);
        }
    }

    fn instances(&self) -> Vec<Endpoint> {
        let files =
            fs::read_dir(self.instances_dir()).into_iter().flatten().flatten().map(|entry| entry.path());
        let records = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        let mut instances: Vec<_> = records.filter_map(|path| read_endpoint(&path)).collect();
        instances.sort_by_key(|instance| instance.pid);
        instances
    }

    fn forget(&self, pid: u32) {
        for extension in ["json", "lock"] {
            // A file that stays behind is harmless: nobody holds its lock.
            let _ = fs::remove_file(self.instance_file(pid, extension));
        }
    }

    fn instances_dir(&self) -> PathBuf {
        self.dir().join("instances")
    }

    fn instance_file(&self, pid: u32, extension: &str) -> PathBuf {
        self.instances_dir().join(format!("{pid}.{extension}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_process_that_holds_the_lock_is_live() {
        let dir = tempfile::tempdir().unwrap();
        let home = Home::at(dir.path());
        let endpoint = Endpoint { pid: 7, started_at: "noon".into(), ..Endpoint::default() };
        let registration = Registration::new(&home, &endpoint).unwrap();
        assert_eq!(home.presence(7, "noon"), Presence::Live);
        assert_eq!(home.presence(7, "dawn"), Presence::Dead, "an earlier process with the same pid");
        drop(registration);
        assert_eq!(home.presence(7, "noon"), Presence::Absent);
        File::create(home.instance_file(7, "lock")).unwrap();
        assert_eq!(home.presence(7, "noon"), Presence::Dead);
    }
}
