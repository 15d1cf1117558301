//! Removes the lock files and temporary files of killed processes, whose keys may never be used again.

use std::path::Path;

use crate::file_lock::{self, FileLock};
use crate::record_path::RecordPath;

/// Ignores errors: a stale file is harmless, and a call that fails because of the file reports the
/// error.
pub fn remove_stale_files(directory: &Path) {
    for entry in fs_err::read_dir(directory).into_iter().flatten().flatten() {
        let file_name = entry.file_name();
        let parts = file_name.to_str().and_then(|file_name| file_name.split_once('.'));
        let Some((name, "lock" | "edit" | "draft")) = parts else { continue };
        let Some(record_path) = RecordPath::from_name(directory, name) else { continue };
        let key_lock_file = record_path.get_key_lock_file();
        if file_lock::is_held(&key_lock_file).unwrap_or(true) {
            continue;
        }
        if let Ok(Some(_write_lock)) = FileLock::try_acquire(&record_path.get_write_lock_file()) {
            let _ = file_lock::remove_if_stale(&key_lock_file);
            let _ = fs_err::remove_file(record_path.get_temp_file());
        }
    }
}
