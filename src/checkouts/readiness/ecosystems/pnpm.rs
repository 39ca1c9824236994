//! pnpm, whose store must be one that it can write to.

use std::path::Path;

use crate::checkouts::readiness::ecosystem::{Ecosystem, Rewrite};
use crate::checkouts::readiness::site::{CACHE, Site, Variable};

pub const PNPM: Ecosystem = Ecosystem {
    rewrite: Some(Rewrite {
        names: &[".modules.yaml"],
        text: |relocation, _, text| {
            with_the_copys_store(&relocation.text(text), &relocation.copy.join(CACHE).join("pnpm"))
        },
    }),
    variables,
    kept_caches: &["pnpm"],
    ..Ecosystem::PLAIN
};

fn variables(site: &Site) -> Vec<Variable> {
    let mut set = vec![
        site.in_the_cache("pnpm_config_store_dir", "pnpm"),
        // By the times of the cloned files, pnpm 11 would install everything again before it runs a script.
        Variable::Set("pnpm_config_verify_deps_before_run", "false".into()),
    ];
    // pnpm 10 reads only npm's variables, and npm warns of a setting that it does not know.
    if site.has_a_file_ending_in(&["pnpm-lock.yaml", "pnpm-workspace.yaml"]) {
        set.push(site.in_the_cache("npm_config_store_dir", "pnpm"));
    }
    set
}

/// pnpm refuses to add to a `node_modules` that was installed from another store.
fn with_the_copys_store(modules: &str, store: &Path) -> String {
    let moved = |line: &str| {
        let (key, value) =
            line.split_once(':').filter(|(key, _)| key.trim().trim_matches('"') == "storeDir")?;
        let version = value.trim_end_matches([',', '"', '\'', '\r', '\n']).rsplit(['/', '\\']).next()?;
        let comma = if value.trim_end().ends_with(',') { "," } else { "" };
        Some(format!("{key}: {}{comma}\n", serde_json::to_string(&store.join(version)).ok()?))
    };
    modules.split_inclusive('\n').map(|line| moved(line).unwrap_or_else(|| line.into())).collect()
}
