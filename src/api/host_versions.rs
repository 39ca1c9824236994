//! Which versions of DSH the plugin takes, and which it has been run on.

use semver::Version;

/// As `engines.dsh` has it.
pub const SUPPORTED_HOSTS: &str = ">=0.2.1-rc.2";
pub const LAST_TESTED_HOST: &str = "0.2.1-rc.2";

pub fn is_supported_host(version: &str) -> bool {
    match (Version::parse(SUPPORTED_HOSTS.trim_start_matches(">=")), Version::parse(version)) {
        (Ok(oldest), Ok(version)) => version >= oldest,
        _ => false,
    }
}

pub fn is_untested_host(version: &str) -> bool {
    Version::parse(version).ok() > Version::parse(LAST_TESTED_HOST).ok()
}

pub fn untested_host_warning(version: &str) -> String {
    format!(
        "DSH {version} is newer than {LAST_TESTED_HOST}, the last one that this plugin was tested with; if tasks misbehave, look for a newer plugin"
    )
}
