//! The plugin row's configuration.

use std::net::{IpAddr, Ipv4Addr};
use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use crate::api::ApprovalMode;
use crate::api::{PublicConfig, WaitOptions};
use crate::core::Prices;

pub const SHORTEST_TOKEN: usize = 16;
pub const DEFAULT_PATH: &str = "/dsh-rpc";
pub const DEFAULT_TIMEOUT_MS: u64 = 600_000;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub enabled: bool,
    #[serde(skip)]
    pub token: Option<String>,
    pub token_file: Option<String>,
    pub path: String,
    pub listen: Listen,
    pub allow_remote: bool,
    pub default_cwd: Option<String>,
    pub default_agent_preset: Option<String>,
    pub default_timeout_ms: u64,
    pub max_body_bytes: usize,
    pub max_sessions: usize,
    pub max_running: Option<usize>,
    pub log_requests: bool,
    pub task_retention_days: u64,
    pub background_idle_ms: u64,
    pub host_timeout_ms: u64,
    pub approvals: Approvals,
    pub allowed_permission_presets: Option<Vec<String>>,
    pub prices: Arc<Prices>,
    pub protocol2: Protocol2,
    #[serde(skip)]
    pub unknown_keys: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Listen {
    pub address: IpAddr,
    pub port: u16,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Approvals {
    pub mode: ApprovalMode,
    pub deadline_ms: u64,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol2 {
    pub enabled: bool,
    pub discovery_dir: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("invalid dsh-rpc-bridge configuration: {}", .0.join("; "))]
pub struct ConfigError(Vec<String>);

impl Default for Config {
    fn default() -> Self {
        Reader::default().config()
    }
}

impl Config {
    pub fn parse(row: Value) -> Result<Self, ConfigError> {
        let mut reader = Reader::default();
        reader.open("", row);
        let config = reader.config();
        if reader.problems.is_empty() { Ok(config) } else { Err(ConfigError(reader.problems)) }
    }

    pub fn public(&self) -> PublicConfig {
        PublicConfig {
            enabled: self.enabled,
            path: self.path.clone(),
            allow_remote: self.allow_remote,
            default_cwd: self.default_cwd.clone(),
            default_agent_preset: self.default_agent_preset.clone(),
            default_timeout_ms: self.default_timeout_ms,
            max_body_bytes: self.max_body_bytes,
            max_sessions: self.max_sessions,
        }
    }

    pub fn host_timeout(&self) -> Duration {
        Duration::from_millis(self.host_timeout_ms)
    }

    pub fn timeout(&self, patience: WaitOptions) -> Duration {
        let asked = patience.timeout_ms.map(WaitOptions::clamped);
        Duration::from_millis(asked.unwrap_or(self.default_timeout_ms))
    }

    /// A `cordis.patch.yml` row with every value that is not the default, except the token.
    pub fn patch_row(&self) -> String {
        let [ours, defaults] = [self, &Self::default()].map(|config| serde_json::json!(config));
        let changed = ours.as_object().into_iter().flatten().filter(|(key, value)| defaults[key] != **value);
        // JSON is YAML, so values need no quoting rules of their own.
        let lines: String = changed.map(|(key, value)| format!("\n    {key}: {value}")).collect();
        format!("- id: dsh-rpc-bridge\n  config:{}", if lines.is_empty() { " {}" } else { &lines })
    }
}

/// Reads key by key, so that one error can name every offender.
#[derive(Default)]
struct Reader {
    unread: Map<String, Value>,
    problems: Vec<String>,
}

impl Reader {
    fn config(&mut self) -> Config {
        for section in ["listen", "approvals", "protocol2"] {
            let value = self.unread.remove(section).unwrap_or_default();
            self.open(section, value);
        }
        let config = Config {
            enabled: self.read("enabled").unwrap_or(true),
            token: self.token(),
            token_file: self.read("tokenFile"),
            path: self.path(),
            listen: Listen {
                address: self.read("listen.address").unwrap_or(Ipv4Addr::LOCALHOST.into()),
                port: self.read("listen.port").unwrap_or(0),
            },
            allow_remote: self.read("allowRemote").unwrap_or(false),
            default_cwd: self.read("defaultCwd"),
            default_agent_preset: self.read("defaultAgentPreset"),
            default_timeout_ms: self.read("defaultTimeoutMs").map_or(DEFAULT_TIMEOUT_MS, NonZeroU64::get),
            max_body_bytes: self.read("maxBodyBytes").map_or(1 << 20, NonZeroUsize::get),
            max_sessions: self.read("maxSessions").map_or(200, NonZeroUsize::get),
            max_running: self.read("maxRunning").map(NonZeroUsize::get),
            log_requests: self.read("logRequests").unwrap_or(false),
            task_retention_days: self.read("taskRetentionDays").map_or(30, NonZeroU64::get),
            background_idle_ms: self.read("backgroundIdleMs").map_or(600_000, NonZeroU64::get),
            // Loading a long session or taking in 20 images needs seconds.
            host_timeout_ms: self.read("hostTimeoutMs").map_or(60_000, NonZeroU64::get),
            approvals: Approvals {
                mode: self.read("approvals.mode").unwrap_or_default(),
                deadline_ms: self.read("approvals.deadlineMs").map_or(300_000, NonZeroU64::get),
            },
            allowed_permission_presets: self.read("allowedPermissionPresets"),
            prices: self.read("prices").unwrap_or_default(),
            protocol2: Protocol2 {
                enabled: self.read("protocol2.enabled").unwrap_or(true),
                discovery_dir: self.read("protocol2.discoveryDir"),
            },
            unknown_keys: self.unread.keys().cloned().collect(),
        };
        if !config.listen.address.is_loopback() && !config.allow_remote {
            self.problems
                .push("`listen.address`: an address that is not loopback needs `allowRemote`".into());
        }
        config
    }

    fn open(&mut self, section: &str, value: Value) {
        let dotted = |key: String| if section.is_empty() { key } else { format!("{section}.{key}") };
        match value {
            Value::Null => {}
            Value::Object(keys) => {
                self.unread.extend(keys.into_iter().map(|(key, value)| (dotted(key), value)))
            }
            _ if section.is_empty() => self.problems.push("`config`: must be a mapping of keys".into()),
            _ => self.problems.push(format!("`{section}`: must be a mapping of keys")),
        }
    }

    fn read<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        let value = match self.unread.remove(key)? {
            Value::Null => return None,
            Value::String(text) if text.trim().is_empty() => return None,
            Value::String(text) => text.trim().into(),
            other => other,
        };
        let in_words = |error: serde_json::Error| match error.to_string().split_once("expected a nonzero") {
            Some((what, _type_name)) => format!("{what}expected a positive whole number"),
            None => error.to_string(),
        };
        T::deserialize(value)
            .map_err(|error| self.problems.push(format!("`{key}`: {}", in_words(error))))
            .ok()
    }

    fn token(&mut self) -> Option<String> {
        // Read loosely, because serde's message would repeat the secret.
        match self.read("token")? {
            Value::String(token) if token.chars().count() >= SHORTEST_TOKEN => return Some(token),
            _ => self
                .problems
                .push(format!("`token`: must be a string of at least {SHORTEST_TOKEN} characters")),
        }
        None
    }

    fn path(&mut self) -> String {
        let given = self.read("path").unwrap_or_else(|| DEFAULT_PATH.to_owned());
        let path = format!("/{}", given.strip_prefix('/').unwrap_or(&given).trim_end_matches('/'));
        let unusable = path == "/"
            || path.contains(|c: char| !c.is_ascii_graphic() || "?#\\\"<>`{}".contains(c))
            || path.split('/').any(|segment| segment == "." || segment == "..");
        if unusable {
            self.problems.push(format!(
                "`path`: use a plain ASCII URL path such as {DEFAULT_PATH}, without whitespace, `?`, `#` or dot segments"
            ));
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_error_names_every_offender_and_no_secret() {
        let row = json!({"token": 123_456, "path": "/a/../b", "maxSessions": 0, "enabled": "yes",
            "listen": {"address": "0.0.0.0", "port": 70_000}, "approvals": "deny"});
        let message = Config::parse(row).unwrap_err().to_string();
        for key in ["token", "path", "maxSessions", "enabled", "listen.address", "listen.port", "approvals"] {
            assert!(message.contains(&format!("`{key}`")), "{key} is missing from: {message}");
        }
        assert!(!message.contains("123456"));
    }

    #[test]
    fn paths_are_tidied_or_refused() {
        assert_eq!(Config::parse(json!({"path": " rpc/v1// "})).unwrap().path, "/rpc/v1");
        for path in ["/", "//", "/a b", "/a?b", "/a#b", "/./a", ".."] {
            assert!(Config::parse(json!({"path": path})).is_err(), "{path}");
        }
    }

    #[test]
    fn unknown_keys_are_kept_for_the_doctor() {
        let mut keys = Config::parse(json!({"maxSession": 1, "listen": {"prot": 1}})).unwrap().unknown_keys;
        keys.sort();
        assert_eq!(keys, ["listen.prot", "maxSession"]);
    }

    #[test]
    fn the_patch_row_holds_what_differs_except_the_token() {
        let row = json!({"token": "0123456789abcdef", "maxSessions": 3, "defaultCwd": "C:\\a: b"});
        assert_eq!(
            Config::parse(row).unwrap().patch_row(),
            "- id: dsh-rpc-bridge\n  config:\n    defaultCwd: \"C:\\\\a: b\"\n    maxSessions: 3"
        );
    }

    #[test]
    fn timeouts_are_floored_and_clamped() {
        let timeout =
            |timeout_ms| Config::default().timeout(WaitOptions { timeout_ms, ..WaitOptions::default() });
        let millis = [None, Some(-5.0), Some(1500.9), Some(1e99)].map(|asked| timeout(asked).as_millis());
        assert_eq!(millis, [600_000, 1000, 1500, 3_600_000]);
    }
}
