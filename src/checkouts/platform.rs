//! Where Unix and Windows differ about files.

pub use this::{make_link, mode, permissions, read_at, write_at};

#[cfg(unix)]
mod this {
    use std::fs::{File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{FileExt, PermissionsExt};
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

    pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.read_at(buffer, offset)
    }

    pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
        file.write_at(bytes, offset)
    }
}

#[cfg(windows)]
mod this {
    use std::fs::{File, Metadata, Permissions};
    use std::io;
    use std::os::windows::fs::{FileExt, FileTypeExt, symlink_dir, symlink_file};
    use std::path::Path;

    /// A link to a directory is marked as executable, since Windows must be told which kind to make.
    pub fn mode(found: &Metadata) -> u32 {
        match (found.file_type().is_symlink_dir(), found.permissions().readonly()) {
            (true, _) => 0o755,
            (false, true) => 0o444,
            (false, false) => 0o644,
        }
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

    pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.seek_read(buffer, offset)
    }

    pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
        file.seek_write(bytes, offset)
    }
}
