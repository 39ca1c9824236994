//! Where Unix and Windows differ about files.

pub use this::{make_link, mode, permissions};

#[cfg(unix)]
mod this {
    use std::fs::{Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;

    pub fn mode(found: &Metadata) -> u32 {
        found.permissions().mode() & 0o777
    }

    pub fn permissions(_: &Metadata, mode: u32) -> Permissions {
        Permissions::from_mode(mode)
    }

    pub fn make_link(target: &str, path: &Path, _to_directory: bool) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }
}

#[cfg(windows)]
mod this {
    use std::fs::{Metadata, Permissions};
    use std::io;
    use std::os::windows::fs::{symlink_dir, symlink_file};
    use std::path::Path;

    pub fn mode(found: &Metadata) -> u32 {
        if found.permissions().readonly() { 0o444 } else { 0o644 }
    }

    pub fn permissions(found: &Metadata, mode: u32) -> Permissions {
        let mut permissions = found.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        permissions
    }

    pub fn make_link(target: &str, path: &Path, to_directory: bool) -> io::Result<()> {
        let target = target.replace('/', "\\");
        // A junction needs no privilege, as a symbolic link does, but it can only name an absolute path.
        if to_directory && Path::new(&target).is_absolute() {
            return junction::create(crate::paths::plain(target.into()), path);
        }
        if to_directory { symlink_dir(target, path) } else { symlink_file(target, path) }
    }
}
