//! A lock file that exists only while the lock is held. The OS releases the lock if the process
//! terminates.
//!
//! The holder takes an exclusive lock. A caller that only tests the lock takes a shared one.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fs_err::File;
use fs4::{FileExt, TryLockError};
use same_file::Handle;

use crate::fs::{ignore_not_found, with_path};
use crate::permissions::{chown_to_directory_owner, get_open_options, get_owner};

pub struct FileLock {
    path: PathBuf,
    handle: Arc<Handle>,
    /// The owner that the new file was assigned, or `None` if the file already existed.
    pub assigned_owner: Option<u32>,
}

impl FileLock {
    /// Returns `None` if the lock is held.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let (file, assigned_owner) =
                match get_open_options().write(true).create_new(true).open(path) {
                    Ok(file) => {
                        chown_to_directory_owner(&file);
                        let owner = get_owner(&file);
                        (Some(file), owner)
                    }
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                        (ignore_not_found(get_open_options().write(true).open(path))?, None)
                    }
                    Err(error) => return Err(error),
                };
            let Some(file) = file else { continue };
            if !try_lock_with(&file, FileExt::try_lock)? {
                return Ok(None);
            }
            // The previous holder may have removed the file between the open and the lock.
            let handle = Arc::new(into_handle(file)?);
            if is_same_file(&handle, path)? {
                return Ok(Some(Self { path: path.into(), handle, assigned_owner }));
            }
        }
    }

    /// Returns `false` if the locked file has been deleted or replaced.
    pub fn is_valid(&self) -> io::Result<bool> {
        is_same_file(&self.handle, &self.path)
    }

    /// Locks `path` without a new file descriptor, by creating it as a hard link to this lock's file.
    pub fn try_link(&self, path: &Path) -> Option<Self> {
        self.is_valid().ok()?.then_some(())?;
        fs_err::hard_link(&self.path, path).ok()?;
        // A FUSE file system may track locks by path, in which case the link is not locked.
        if !is_held(path).unwrap_or(false) {
            let _ = fs_err::remove_file(path);
            return None;
        }
        Some(Self { path: path.into(), handle: Arc::clone(&self.handle), ..*self })
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Unlink before the handle closes. If the unlink fails, the next holder reuses the file.
        if self.is_valid().unwrap_or(true) {
            let _ = fs_err::remove_file(&self.path);
        }
    }
}

/// Returns whether `path` is locked. Needs no write permission, so the result is also correct in a
/// read-only directory.
pub fn is_held(path: &Path) -> io::Result<bool> {
    let Some(file) = open_existing(path)? else { return Ok(false) };
    try_lock_with(&file, FileExt::try_lock_shared).map(|is_acquired| !is_acquired)
}

/// Removes the lock file at `path` if its holder has terminated. Calls for one `path` must not
/// overlap.
///
/// Locking the stale file instead would also lock every other hard link to that file.
pub fn remove_if_stale(path: &Path) -> io::Result<()> {
    let Some(file) = open_existing(path)? else { return Ok(()) };
    if try_lock_with(&file, FileExt::try_lock_shared)? {
        let handle = into_handle(file)?;
        if is_same_file(&handle, path)? {
            fs_err::remove_file(path)?;
        }
    }
    Ok(())
}

fn open_existing(path: &Path) -> io::Result<Option<File>> {
    ignore_not_found(get_open_options().open(path))
}

fn into_handle(file: File) -> io::Result<Handle> {
    let (file, path) = file.into_parts();
    Handle::from_file(file).map_err(|error| with_path(&path, error))
}

/// Returns whether `try_lock` acquired its lock on `file`.
fn try_lock_with(
    file: &File,
    try_lock: fn(&std::fs::File) -> Result<(), TryLockError>,
) -> io::Result<bool> {
    match try_lock(file.file()) {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(with_path(file.path(), error)),
    }
}

/// Compares inodes without opening `path`, which would wake the directory watcher.
#[cfg(unix)]
fn is_same_file(handle: &Handle, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;

    let metadata = ignore_not_found(fs_err::symlink_metadata(path))?;
    let inode = metadata.map(|metadata| (metadata.dev(), metadata.ino()));
    Ok(inode == Some((handle.dev(), handle.ino())))
}

#[cfg(not(unix))]
fn is_same_file(handle: &Handle, path: &Path) -> io::Result<bool> {
    Ok(open_existing(path)?.map(into_handle).transpose()?.is_some_and(|current| current == *handle))
}
