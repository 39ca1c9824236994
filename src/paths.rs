//! One spelling for each path, and renaming that outlasts a passing lock.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Follows links.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    std::fs::canonicalize(path).map(plain)
}

/// Drops the `\\?\` that Windows puts before a real path, which git, shells and people cannot use.
pub fn plain(path: PathBuf) -> PathBuf {
    let Some(rest) = path.to_str().and_then(|path| path.strip_prefix(r"\\?\")) else { return path };
    rest.strip_prefix(r"UNC\").map_or_else(|| rest.into(), |share| format!(r"\\{share}").into())
}

/// Windows refuses to rename or remove a file while an editor or a virus scanner has it open, which
/// they do for a moment after every change. This tries again for two seconds.
pub fn despite_passing_locks<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry(if cfg!(windows) { 100 } else { 0 }, attempt)
}

fn retry<T>(retries: u32, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    for _ in 0..retries {
        match attempt() {
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION)
                ) =>
            {
                std::thread::sleep(Duration::from_millis(20))
            }
            result => return result,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbatim_prefixes_are_removed() {
        let plain = |path: &str| plain(path.into()).into_os_string();
        assert_eq!(plain(r"\\?\C:\项目\a b"), r"C:\项目\a b");
        assert_eq!(plain(r"\\?\UNC\nas\share\x"), r"\\nas\share\x");
        assert_eq!(plain("/srv/x"), "/srv/x");
    }

    #[test]
    fn only_a_lock_is_tried_again_and_not_for_ever() {
        let attempts = |code, failures| {
            let mut count = 0;
            let result = retry(3, || {
                count += 1;
                if count > failures { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
            });
            (count, result.is_ok())
        };
        assert_eq!([attempts(32, 2), attempts(32, 9), attempts(2, 9)], [(3, true), (4, false), (1, false)]);
    }
}
