//! Node: `node_modules`, whichever package manager has made it.

use serde_json::Value;

use crate::checkouts::readiness::ecosystem::{Ecosystem, Manager, Packages};
use crate::checkouts::readiness::site::{Site, Variable, in_the_home};
use crate::text::parse_json;

const NPM_INSTALL: &str = "npm install --no-audit --no-fund --prefer-offline";

pub const NODE: Ecosystem = Ecosystem {
    variables,
    kept_caches: &["npm", "bun"],
    packages: Some(Packages {
        managers: &[
            Manager { file: "pnpm-lock.yaml", command: "pnpm install --no-frozen-lockfile --prefer-offline" },
            Manager { file: "yarn.lock", command: "yarn install --no-immutable" },
            Manager { file: "bun.lock", command: "bun install" },
            Manager { file: "package-lock.json", command: NPM_INSTALL },
            Manager { file: "package.json", command: NPM_INSTALL },
        ],
        manifest: "package.json",
        dependencies_in,
        installs: &["node_modules", ".pnp.cjs"],
    }),
    ..Ecosystem::PLAIN
};

fn variables(site: &Site) -> Vec<Variable> {
    let mut set = vec![
        site.in_the_cache("npm_config_cache", "npm"),
        site.in_the_cache("BUN_INSTALL_CACHE_DIR", "bun"),
        site.in_the_cache("SPAWN_WRAP_SHIM_ROOT", "nyc"),
    ];
    // nyc, which many npm projects measure coverage with, fails unless it can write to the home directory.
    if cfg!(unix)
        && site.holder_of("node_modules/nyc").is_some()
        && let Some(home) = in_the_home(site.users, "")
    {
        site.lend_from(&home, "home", |_| true);
        set.push(site.in_the_cache("HOME", "home"));
    }
    set
}

fn dependencies_in(manifest: &str) -> Option<String> {
    let manifest: Value = parse_json(manifest).ok()?;
    let decides = |key: &str| {
        key.to_lowercase().ends_with("dependencies")
            || ["overrides", "resolutions", "workspaces"].contains(&key)
    };
    let deciding = manifest.as_object()?.iter().filter(|(key, _)| decides(key));
    Some(deciding.map(|(key, value)| format!("{key} {value}\n")).collect())
}
