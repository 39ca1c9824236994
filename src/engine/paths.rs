//! Real paths: one spelling for each directory, and files that truly lie inside one.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::blocking::blocking;
use crate::api::{Artifact, RpcResult, bad_params};
use crate::host::PresentedFile;
use crate::text::hex;

/// Follows links. The result never has Windows' `\\?\` prefix, which shells and users cannot use.
pub fn real(path: &Path) -> io::Result<String> {
    Ok(without_verbatim_prefix(&dunce::canonicalize(path)?.to_string_lossy()))
}

/// dunce keeps the prefix on network shares and on long paths. Node copes with both without it.
fn without_verbatim_prefix(path: &str) -> String {
    match path.strip_prefix(r"\\?\") {
        Some(rest) => rest.strip_prefix(r"UNC\").map_or_else(|| rest.into(), |share| format!(r"\\{share}")),
        None => path.into(),
    }
}

/// The real path of an existing directory. The host would create a mistyped one.
pub async fn directory(param: &'static str, given: &str) -> RpcResult<String> {
    let given = given.to_owned();
    blocking(move || {
        let path = Path::new(&given);
        if !path.is_absolute() {
            return Err(bad_params(format!("`{param}` must be an absolute path, and {given} is not")));
        }
        let readable = std::fs::read_dir(path).and_then(|_| real(path));
        readable
            .map_err(|error| bad_params(format!("`{param}` must be an existing directory; {given}: {error}")))
    })
    .await
}

/// Those of `files` that are regular files inside `cwd`. The host accepts any file at all.
pub fn artifacts(cwd: &str, files: &[PresentedFile]) -> Vec<Artifact> {
    let Ok(root) = real(Path::new(cwd)) else { return Vec::new() };
    let check = |file: &PresentedFile| {
        let path = real(&Path::new(cwd).join(&file.path)).ok()?;
        let found = Path::new(&path);
        (found.starts_with(&root) && found.is_file()).then_some(Artifact {
            // Derived, so that recovery gives the same file the same id.
            artifact_id: format!("artifact-{}", hex(&Sha256::digest(&path)[..12])),
            name: found.file_name()?.to_string_lossy().into(),
            description: file.description.clone().unwrap_or_default(),
            path: path.clone(),
        })
    };
    files.iter().filter_map(check).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbatim_prefixes_are_removed() {
        assert_eq!(without_verbatim_prefix(r"\\?\C:\项目\a b"), r"C:\项目\a b");
        assert_eq!(without_verbatim_prefix(r"\\?\UNC\nas\share\x"), r"\\nas\share\x");
        assert_eq!(without_verbatim_prefix("/srv/x"), "/srv/x");
    }
}
