//! Where Unix and Windows differ about files.

pub use this::{changed_at, inode, make_link, mode, permissions, sync_directory};

#[cfg(unix)]
mod this {
    use std::fs::{Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    pub fn mode(found: &Metadata) -> u32 {
        found.permissions().mode() & 0o777
    }

    pub fn permissions(_: &Metadata, mode: u32) -> Permissions {
        Permissions::from_mode(mode)
    }

    pub fn inode(found: &Metadata) -> u64 {
        found.ino()
    }

    /// When anything about it last changed, in nanoseconds since 1970. No program can set this.
    pub fn changed_at(found: &Metadata) -> i128 {
        i128::from(found.ctime()) * 1_000_000_000 + i128::from(found.ctime_nsec())
    }

    /// Makes the renames in it last.
    pub fn sync_directory(path: &Path) -> io::Result<()> {
        std::fs::File::open(path)?.sync_all()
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

    pub fn inode(_: &Metadata) -> u64 {
        0
    }

    /// When it was last made or written, in nanoseconds since 1970.
    pub fn changed_at(found: &Metadata) -> i128 {
        let latest = found.created().ok().max(found.modified().ok());
        let since = latest.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        since.map_or(0, |since| since.as_nanos().cast_signed())
    }

    /// NTFS logs a rename by itself, and has no call for this.
    pub fn sync_directory(_: &Path) -> io::Result<()> {
        Ok(())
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
