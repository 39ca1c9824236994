//! The files that a package manager writes, and that are never merged by hand.

/// Each with the command that brings it up to date with its manifest, and upgrades nothing else.
const LOCKFILES: [(&str, &str); 12] = [
    ("package-lock.json", NPM),
    ("npm-shrinkwrap.json", NPM),
    ("pnpm-lock.yaml", "pnpm install --lockfile-only --no-frozen-lockfile --prefer-offline"),
    ("yarn.lock", "yarn install --no-immutable"),
    ("bun.lock", "bun install --lockfile-only"),
    ("Cargo.lock", "cargo update --workspace --offline || cargo update --workspace"),
    ("go.sum", "go mod tidy"),
    ("uv.lock", "uv lock"),
    ("poetry.lock", "poetry lock --no-interaction"),
    ("Pipfile.lock", "pipenv lock"),
    ("Gemfile.lock", "bundle lock"),
    ("composer.lock", "composer update --minimal-changes --no-install --no-scripts"),
];
const NPM: &str = "npm install --package-lock-only --prefer-offline --ignore-scripts --no-audit --no-fund";

/// `None` if `path` is no lockfile. The command is to run in the file's own directory.
pub fn command_to_remake(path: &str) -> Option<&'static str> {
    let name = path.rsplit('/').next()?;
    LOCKFILES.iter().find(|(known, _)| *known == name).map(|(_, command)| *command)
}
