//! Maven. From 3.9 on it can write to one local repository and read another behind it, which is the user's.
//! An earlier one ignores `MAVEN_ARGS`, and so reads the user's as it always does.

use std::path::PathBuf;

use crate::checkouts::readiness::ecosystem::Ecosystem;
use crate::checkouts::readiness::site::{Site, Variable, in_the_home, text_of};

/// No cache is kept, since `mvn install` puts the project's own build there.
pub const MAVEN: Ecosystem = Ecosystem { variables, ..Ecosystem::PLAIN };

/// Maven's launcher splits this at spaces, so Maven itself is left to fill in the paths.
const ARGUMENTS: &str =
    "-Dmaven.repo.local=${env.DSH_RPC_MAVEN_OWN} -Dmaven.repo.local.tail=${env.DSH_RPC_MAVEN_USERS}";

fn variables(site: &Site) -> Vec<Variable> {
    if site.files_named("pom.xml").next().is_none() {
        return Vec::new();
    }
    let Some(users) = users_repository(site) else { return Vec::new() };
    vec![
        site.in_the_cache("DSH_RPC_MAVEN_OWN", "maven"),
        Variable::path("DSH_RPC_MAVEN_USERS", &users),
        site.with_words("MAVEN_ARGS", ARGUMENTS),
    ]
}

fn users_repository(site: &Site) -> Option<PathBuf> {
    let home = in_the_home(site.users, "")?;
    let settings = text_of(&home.join(".m2/settings.xml"));
    let elements = settings.split("<localRepository>").skip(1).filter_map(|rest| rest.split('<').next());
    let mut named =
        elements.map(|path| PathBuf::from(path.trim().replace("${user.home}", &home.to_string_lossy())));
    // The settings that come with Maven have a path that does not exist, in a comment.
    Some(named.find(|path| path.is_dir()).unwrap_or_else(|| home.join(".m2/repository")))
}
