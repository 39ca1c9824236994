//! Gradle, which locks files in its home even to read them. It gets a home of its own, with the user's settings
//! and downloads lent to it.

use crate::checkouts::readiness::ecosystem::Ecosystem;
use crate::checkouts::readiness::site::{Site, Variable, in_the_home, names_in, path_in};

/// No cache is kept, since a script in Gradle's home is run by every build.
pub const GRADLE: Ecosystem = Ecosystem { variables, ..Ecosystem::PLAIN };

const SETTINGS: [&str; 4] = ["gradle.properties", "init.d", "init.gradle", "init.gradle.kts"];

fn variables(site: &Site) -> Vec<Variable> {
    if !site.has_a_file_ending_in(&[".gradle", ".gradle.kts"]) {
        return Vec::new();
    }
    let mut set = vec![
        site.in_the_cache("GRADLE_USER_HOME", "gradle"),
        // A daemon would outlive its command, or be ended in mid-write with the sandbox.
        site.with_words("GRADLE_OPTS", "-Dorg.gradle.daemon=false"),
    ];
    let users = path_in(site.users, "GRADLE_USER_HOME").or_else(|| in_the_home(site.users, ".gradle"));
    let Some(users) = users else { return set };
    site.lend_from(&users, "gradle", |name| SETTINGS.contains(&name));
    let is_not_a_lock = |name: &str| !name.ends_with(".lck") && !name.ends_with(".lock");
    site.lend_from(&users.join("jdks"), "gradle/jdks", is_not_a_lock);
    for version in names_in(&users.join("wrapper/dists")) {
        for source in names_in(&users.join("wrapper/dists").join(&version)) {
            let path = format!("wrapper/dists/{version}/{source}");
            site.lend_from(&users.join(&path), &format!("gradle/{path}"), is_not_a_lock);
        }
    }
    if users.join("caches/modules-2").is_dir() && path_in(site.users, "GRADLE_RO_DEP_CACHE").is_none() {
        set.push(Variable::path("GRADLE_RO_DEP_CACHE", &users.join("caches")));
    }
    set
}
