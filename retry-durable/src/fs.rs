//! Directory creation and flushing, and helpers for I/O errors.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Creates `directory` and any missing parents, and flushes each new entry to disk.
pub fn create_directory(directory: &Path) -> io::Result<()> {
    let Some(parent) = directory.parent().filter(|_| !directory.is_dir()) else { return Ok(()) };
    create_directory(parent)?;
    // `fs_err` has no `DirBuilder`.
    let builder = &mut DirBuilder::new();
    // On Windows a new directory inherits the private access control list of the user's profile.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    // `recursive` tolerates another call creating the directory concurrently.
    builder.recursive(true).create(directory).map_err(|error| {
        let message = format!("failed to create directory `{}`: {error}", directory.display());
        io::Error::new(error.kind(), message)
    })?;
    match sync_directory(parent) {
        // The parent may be writable but not readable.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
        result => result,
    }
}

/// Flushes the entries of `directory` to disk, where the platform and file system support that.
///
/// On macOS `sync_all` also flushes the drive's cache, which a plain `fsync` does not.
#[cfg(unix)]
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    use rustix::io::Errno;

    // Unlike the `fs_err` wrapper, the inner file returns an error that still has its `errno`.
    let Err(error) = fs_err::File::open(directory)?.file().sync_all() else { return Ok(()) };
    match Errno::from_io_error(&error) {
        // Some network file systems do not implement `fsync` for directories.
        Some(Errno::INVAL | Errno::NOTSUP) => Ok(()),
        _ => Err(with_path(directory, error)),
    }
}

/// Windows cannot flush a directory.
#[cfg(not(unix))]
pub fn sync_directory(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Maps a `NotFound` error to `Ok(None)`.
pub fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Prefixes the message of `error` with `path`, for errors that do not come from `fs_err`.
pub fn with_path(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn sync_directory_ignores_einval() {
        // Like some network file systems, procfs does not implement `fsync`.
        let directory = Path::new("/proc/self");
        let raw_error = std::fs::File::open(directory).unwrap().sync_all().unwrap_err();
        assert_eq!(raw_error.kind(), ErrorKind::InvalidInput);
        sync_directory(directory).unwrap();
    }
}
