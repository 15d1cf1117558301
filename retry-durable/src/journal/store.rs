//! Runs a call's file operations: inline for a blocking call, and on the I/O pool for an async
//! call.

use std::sync::Arc;

use super::files::KeyFiles;
use super::rollback::RollbackGuard;
use crate::io_pool;
use crate::semaphore::{Permit, Semaphore};
use crate::text::log_warning;
use crate::watcher::DirectoryWatcher;

/// Dropping a `Store` releases the key lock, after any operation that is in progress.
pub struct Store {
    pub files: Arc<KeyFiles>,
    pub rollback: Arc<RollbackGuard>,
    uses_io_pool: bool,
    permit: Option<Permit>,
}

impl Store {
    pub fn new(files: KeyFiles, uses_io_pool: bool) -> Self {
        Self { files: Arc::new(files), rollback: Arc::default(), uses_io_pool, permit: None }
    }

    /// A call without `uses_io_pool` shares no I/O queue with other calls, and needs no permit.
    pub fn try_acquire_permit(&mut self) -> bool {
        if self.uses_io_pool && self.permit.is_none() {
            self.permit = Semaphore::current().try_acquire();
        }
        !self.uses_io_pool || self.permit.is_some()
    }

    pub async fn acquire_permit(&mut self) {
        self.permit = Some(Semaphore::current().acquire(&self.get_watcher()).await);
    }

    pub fn release_permit(&mut self) {
        self.permit = None;
    }

    pub fn get_watcher(&self) -> Arc<DirectoryWatcher> {
        DirectoryWatcher::get_or_start(&self.files.directory.path)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&KeyFiles, &RollbackGuard) -> T + Send + 'static,
    ) -> T {
        if !self.uses_io_pool {
            return operation(&self.files, &self.rollback);
        }
        let (files, rollback) = (Arc::clone(&self.files), Arc::clone(&self.rollback));
        io_pool::run(&self.files.record_path, move || operation(&files, &rollback)).await
    }

    /// Logs `message` through `run`, like file I/O, because thousands of calls may log
    /// concurrently and a write to stderr can block.
    pub async fn log_warning(&self, message: String) {
        self.run(move |_, _| log_warning(message)).await;
    }

    /// Releases the key lock and, unlike `drop`, waits for the release to complete.
    pub async fn close(&mut self) {
        self.rollback.disarm();
        self.run(|files, _| files.release_key_lock()).await;
        // No task is queued now, so `drop` needs no I/O thread.
        self.uses_io_pool = false;
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if !self.uses_io_pool {
            return self.files.release_key_lock();
        }
        let files = Arc::clone(&self.files);
        io_pool::spawn(&self.files.record_path, move || files.release_key_lock());
    }
}
