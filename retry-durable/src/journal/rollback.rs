//! Rolls back the stored record when a call is dropped.
//!
//! A write-ahead record must be undone unless the body started, and the record of a finished call
//! must be removed. Otherwise the next call on the key would count a failure that did not happen.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::files::KeyFiles;
use crate::record::Record;

#[derive(Default)]
pub struct RollbackGuard {
    is_call_dropped: AtomicBool,
    /// Locked during a write-ahead, so that a rollback waits for that write to complete.
    action: Mutex<Option<RollbackAction>>,
}

enum RollbackAction {
    Remove,
    Restore(Record),
}

impl RollbackGuard {
    /// Writes `record`, and schedules a rollback to the previous record.
    pub fn write_ahead(&self, files: &KeyFiles, record: &Record) -> io::Result<()> {
        let mut action = self.action.lock().unwrap();
        if self.is_call_dropped() {
            return Ok(());
        }
        // If the write is retried, keep the first `action`: the known record may already be
        // `record`.
        action.get_or_insert_with(|| {
            files.get_known_record().map_or(RollbackAction::Remove, RollbackAction::Restore)
        });
        files.replace(Some(record))
    }

    pub fn schedule_removal(&self) {
        *self.action.lock().unwrap() = Some(RollbackAction::Remove);
    }

    pub fn disarm(&self) {
        *self.action.lock().unwrap() = None;
    }

    /// Returns whether `roll_back` has started, after which queued tasks that prepare an attempt
    /// can be skipped.
    pub fn is_call_dropped(&self) -> bool {
        self.is_call_dropped.load(SeqCst)
    }

    /// Runs the scheduled `RollbackAction`. Blocks even in an async call, because the process may
    /// exit before an I/O thread would run the action.
    pub fn roll_back(&self, files: &KeyFiles) -> io::Result<()> {
        self.is_call_dropped.store(true, SeqCst);
        let action = self.action.lock().unwrap().take();
        let record = match action {
            Some(RollbackAction::Remove) => None,
            Some(RollbackAction::Restore(record)) => Some(record),
            None => return Ok(()),
        };
        // `record` equals the known record if the write-ahead failed or the removal has completed.
        if record == files.get_known_record() { Ok(()) } else { files.replace(record.as_ref()) }
    }
}
