//! The patterns by which a caller names files.

use globset::{GlobBuilder, GlobSet};

/// `paths` are from the repository's root. A glob may start there, or in the task's `subdirectory`.
pub fn matching<'a>(
    patterns: &[String],
    subdirectory: &str,
    paths: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let globs = compile("", patterns).unwrap_or_default();
    let is_match = |path: &&str| {
        globs.is_match(path) || path.strip_prefix(subdirectory).is_some_and(|it| globs.is_match(it))
    };
    paths.filter(is_match).map(Into::into).collect()
}

/// As in `.gitignore`, a name alone matches at any depth, and a directory stands for all that is in it.
/// `param` is where the patterns were given.
pub fn compile(param: &str, patterns: &[String]) -> Result<GlobSet, String> {
    let mut set = GlobSet::builder();
    for given in patterns {
        let unusable =
            |why: &dyn std::fmt::Display| format!("`{param}` has {given:?}, which is no usable glob: {why}");
        let pattern = given.trim().replace('\\', "/");
        if pattern.starts_with('!') || pattern.split('/').any(|part| part == ".." || part.ends_with(':')) {
            return Err(unusable(&"name the files from the repository's root"));
        }
        let pattern = pattern.trim_end_matches('/');
        let anchored = match pattern.contains('/') {
            true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
            false => format!("**/{pattern}"),
        };
        for glob in [format!("{anchored}/**"), anchored] {
            let built =
                GlobBuilder::new(&glob).literal_separator(true).case_insensitive(cfg!(windows)).build();
            set.add(built.map_err(|error| unusable(error.kind()))?);
        }
    }
    set.build().map_err(|error| format!("`{param}` is too complex: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_are_read_as_gitignore_reads_them() {
        let paths = ["test/a.js", "pkg/test/b.js", "pkg/src/c.snap", "src/test.js"];
        let protected = |glob: &str, within| matching(&[glob.into()], within, paths.into_iter());
        assert_eq!(protected("test/", ""), ["test/a.js", "pkg/test/b.js"]);
        assert_eq!(protected("*.snap", ""), ["pkg/src/c.snap"]);
        assert_eq!(protected(r".\test\*.js", ""), ["test/a.js"]);
        assert_eq!(protected("src/**", "pkg/"), ["pkg/src/c.snap", "src/test.js"]);
    }

    #[test]
    fn a_glob_that_could_protect_nothing_is_refused() {
        for glob in ["!src", "../tests", r"C:\work\tests", "a[", "{a"] {
            assert!(compile("protect", &[glob.into()]).unwrap_err().contains("no usable glob"), "{glob}");
        }
    }
}
