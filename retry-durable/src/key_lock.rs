//! The exclusive lock that a live call holds on its key.
//!
//! The first `MAX_DEDICATED_LOCK_FILES` key locks of a process each open their own file. Further
//! key locks are hard links to a file that the process has already locked, and need no file
//! descriptor.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process;
use std::sync::Mutex;
use std::time::Duration;

use crate::file_lock::{self, FileLock};
use crate::once_map::OnceMap;
use crate::record_path::RecordPath;

const MAX_DEDICATED_LOCK_FILES: usize = 32;

/// The file locks that implement one process's key locks, in acquisition order.
type LockTable = Mutex<BTreeMap<u64, FileLock>>;

pub struct KeyLock {
    table: &'static LockTable,
    id: u64,
    /// The owner that the file system assigns to this process's new files in the directory.
    pub assigned_owner: Option<u32>,
}

impl KeyLock {
    /// Returns `None` if another call holds the key. `timeout` bounds the wait for the write lock.
    pub fn try_acquire(record_path: &RecordPath, timeout: Duration) -> io::Result<Option<Self>> {
        let path = record_path.get_key_lock_file();
        // `is_held` may fail on a file that another process is still creating. A persistent error
        // recurs below, under the write lock.
        if file_lock::is_held(&path).unwrap_or(false) {
            return Ok(None);
        }
        let _write_guard = record_path.lock_for_write(timeout)?;
        file_lock::remove_if_stale(&path).map_err(add_permission_hint)?;
        Self::try_lock_file(&path)
    }

    /// Returns `false` if the lock file was deleted or replaced, in which case the lock excludes no
    /// other call.
    pub fn is_valid(&self) -> io::Result<bool> {
        self.table.lock().unwrap()[&self.id].is_valid()
    }

    fn try_lock_file(path: &Path) -> io::Result<Option<Self>> {
        static TABLES: OnceMap<u32, LockTable> = OnceMap::new();
        let table = TABLES.get_or_init(&process::id(), LockTable::default);
        let mut locks = table.lock().unwrap();
        let newest = locks.last_key_value();
        let id = newest.map_or(0, |(id, _)| id + 1);
        let link_target = newest.filter(|_| locks.len() >= MAX_DEDICATED_LOCK_FILES);
        // At the file system's hard link limit, open a new file as the link target for later locks.
        let lock = match link_target.and_then(|(_, lock)| lock.try_link(path)) {
            Some(lock) => Some(lock),
            None => FileLock::try_acquire(path)?,
        };
        Ok(lock.map(|lock| {
            let assigned_owner = lock.assigned_owner;
            locks.insert(id, lock);
            Self { table, id, assigned_owner }
        }))
    }
}

impl Drop for KeyLock {
    fn drop(&mut self) {
        self.table.lock().unwrap().remove(&self.id);
    }
}

fn add_permission_hint(error: io::Error) -> io::Error {
    if error.kind() != ErrorKind::PermissionDenied {
        return error;
    }
    let hint = "if another user created this lock file, delete it once that user's call has ended";
    io::Error::new(error.kind(), format!("{error}; {hint}"))
}
