//! Real paths: one spelling for each directory, and files that truly lie inside one.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::blocking::blocking;
use crate::api::{Artifact, RpcResult, bad_params};
use crate::host::PresentedFile;

pub fn real(path: &Path) -> io::Result<String> {
    Ok(crate::paths::real(path)?.to_string_lossy().into())
}

/// The real path, if there is one and it exists.
pub async fn resolve(path: Option<String>) -> Option<String> {
    let path = path?;
    blocking(move || real(path.as_ref()).ok()).await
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
            artifact_id: format!("artifact-{}", hex::encode(&Sha256::digest(&path)[..12])),
            name: found.file_name()?.to_string_lossy().into(),
            description: file.description.clone().unwrap_or_default(),
            path: path.clone(),
        })
    };
    files.iter().filter_map(check).collect()
}
