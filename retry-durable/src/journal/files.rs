//! The blocking file operations of one live call.
//!
//! Every operation first checks that the call still holds its key lock, and that the stored record
//! equals `known_record`.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process;
use std::sync::{Mutex, Once};
use std::time::Duration;

use crate::cleanup::remove_stale_files;
use crate::fs::create_directory;
use crate::function_name::is_same_function;
use crate::key_lock::KeyLock;
use crate::once_map::OnceMap;
use crate::permissions::warn_if_shared;
use crate::record::{Record, State};
use crate::record_path::RecordPath;
use crate::state_directory::StateDirectory;
use crate::text::{escape_message, log_warning};
use crate::watcher::DirectoryWatcher;

/// Short, because a wait for the write lock cannot be cancelled. After a timeout, `Journal` retries
/// the operation.
const CALL_WRITE_LOCK_TIMEOUT: Duration = Duration::from_millis(500);

pub struct KeyFiles {
    pub directory: &'static StateDirectory,
    pub record_path: RecordPath,
    function: &'static str,
    key_lock: Mutex<Option<KeyLock>>,
    /// The record that this call last read or wrote.
    known_record: Mutex<Option<Record>>,
}

impl KeyFiles {
    pub fn new(directory: &'static StateDirectory, key: &str, function: &'static str) -> Self {
        Self {
            directory,
            record_path: RecordPath::from_key(&directory.path, key),
            function,
            key_lock: Mutex::new(None),
            known_record: Mutex::new(None),
        }
    }

    pub fn has_key_lock(&self) -> bool {
        self.key_lock.lock().unwrap().is_some()
    }

    pub fn get_known_record(&self) -> Option<Record> {
        self.known_record.lock().unwrap().clone()
    }

    /// Acquires the key lock and loads the record. Returns `false` if another call holds the key.
    pub fn try_open(&self) -> io::Result<bool> {
        if !self.try_acquire_key_lock()? {
            return Ok(false);
        }
        let result = self.load().and_then(|_| {
            let directories = self.directory.get_legacy_directories()?;
            directories.iter().try_for_each(|directory| self.migrate_from(directory))
        });
        // On an error, release the key lock so that `retryctl forget` can remove the record.
        result.map(|()| true).inspect_err(|_| self.release_key_lock())
    }

    fn try_acquire_key_lock(&self) -> io::Result<bool> {
        static FIRST_USE: OnceMap<(u32, &Path), Once> = OnceMap::new();
        let directory = &*self.directory.path;
        create_directory(directory)?;
        FIRST_USE.get_or_init(&(process::id(), directory), Once::new).call_once(|| {
            warn_if_shared(directory);
            remove_stale_files(directory);
        });
        let key_lock = KeyLock::try_acquire(&self.record_path, CALL_WRITE_LOCK_TIMEOUT)?;
        let is_acquired = key_lock.is_some();
        *self.key_lock.lock().unwrap() = key_lock;
        Ok(is_acquired)
    }

    fn reacquire_if_lost(&self) -> io::Result<()> {
        let mut key_lock = self.key_lock.lock().unwrap();
        if key_lock.as_ref().map_or(Ok(false), KeyLock::is_valid)? {
            return Ok(());
        }
        *key_lock = None;
        drop(key_lock);
        let path = self.record_path.get_key_lock_file();
        let event = format!("the key lock {} was deleted or replaced", path.display());
        if !self.try_acquire_key_lock()? {
            let message = format!("{event}, and another call holds the key");
            return Err(io::Error::new(ErrorKind::ResourceBusy, message));
        }
        log_warning(format_args!("{}; reacquired it", escape_message(event)));
        Ok(())
    }

    pub fn release_key_lock(&self) {
        let was_held = self.key_lock.lock().unwrap().take().is_some();
        let watcher = DirectoryWatcher::get_existing(&self.directory.path);
        if let Some(watcher) = watcher.filter(|_| was_held) {
            watcher.notify_release(&self.record_path.name);
        }
    }

    /// Moves the key's record from the legacy `directory`. If the current directory also has a
    /// record, the record with the greater `updated_ms` is kept.
    fn migrate_from(&self, directory: &Path) -> io::Result<()> {
        let legacy_path =
            RecordPath { directory: directory.into(), name: self.record_path.name.clone() };
        if !legacy_path.get_record_file().exists() {
            return Ok(());
        }
        let write_guard = legacy_path.lock_for_write(CALL_WRITE_LOCK_TIMEOUT)?;
        let current_record = self.get_known_record();
        let legacy_record = match self.read_own_record(&legacy_path) {
            Ok(Some(record)) => record,
            Ok(None) => return Ok(()),
            Err(error) if error.kind() == ErrorKind::InvalidData && current_record.is_some() => {
                log_warning(format_args!("ignoring a legacy record: {}", escape_message(error)));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        if current_record.is_none_or(|record| record.updated_ms < legacy_record.updated_ms) {
            self.replace(Some(&legacy_record))?;
        }
        write_guard.replace(None)?;
        write_guard.commit()
    }

    /// Reads the record at `record_path`. Returns an error if the record belongs to another
    /// function.
    fn read_own_record(&self, record_path: &RecordPath) -> io::Result<Option<Record>> {
        let assigned_owner =
            self.key_lock.lock().unwrap().as_ref().and_then(|key_lock| key_lock.assigned_owner);
        match record_path.read_trusted(assigned_owner)? {
            Some(Record { function, .. }) if !is_same_function(&function, self.function) => {
                Err(record_path.create_record_error(format!(
                    "the record belongs to `{function}`, not to `{}`; use a different key, or \
                     resume the record with `durable(key, name = \"{function}\")`",
                    self.function
                )))
            }
            record => Ok(record),
        }
    }

    /// Reads the stored record into `known_record`.
    fn load(&self) -> io::Result<Option<Record>> {
        let record = self.read_own_record(&self.record_path)?;
        self.known_record.lock().unwrap().clone_from(&record);
        Ok(record)
    }

    /// Sets `known_record` to the stored record, so that the next write may replace that record. A
    /// stored question is not accepted, because replacing a question could discard its answer.
    pub fn accept_stored_record(&self) -> io::Result<()> {
        let record = self.read_own_record(&self.record_path)?;
        if !matches!(record, Some(Record { state: State::Asking { .. }, .. })) {
            *self.known_record.lock().unwrap() = record;
        }
        Ok(())
    }

    /// Returns the `State` of the stored question. Rewrites `question` if no question is stored.
    pub fn poll_question(&self, question: &Record) -> io::Result<State> {
        self.reacquire_if_lost()?;
        match self.load()? {
            Some(Record { state: state @ State::Asking { .. }, .. }) => Ok(state),
            _ => self.replace(Some(question)).map(|()| question.state.clone()),
        }
    }

    /// Writes `record`, or removes the stored record if `record` is `None`, and flushes the change
    /// to disk.
    pub fn replace(&self, record: Option<&Record>) -> io::Result<()> {
        self.reacquire_if_lost()?;
        let write_guard = self.record_path.lock_for_write(CALL_WRITE_LOCK_TIMEOUT)?;
        let stored_record = self.read_own_record(&self.record_path)?;
        if stored_record.is_some() && stored_record != *self.known_record.lock().unwrap() {
            let message = "another call or process changed the record; call the function again \
                           to resume from it";
            return Err(self.record_path.create_record_error(message.into()));
        }
        write_guard.replace(record)?;
        *self.known_record.lock().unwrap() = record.cloned();
        write_guard.commit()
    }
}
