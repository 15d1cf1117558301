//! Detects a call that re-enters its own key, which would deadlock.

use std::cell::RefCell;
use std::process;
use std::sync::Arc;

use super::files::KeyFiles;
use crate::record_path::RecordPath;

thread_local! {
    /// The durable calls whose code is running on this thread, outermost first.
    static ENCLOSING_CALLS: RefCell<Vec<KeyScope>> = const { RefCell::new(Vec::new()) };
}

/// Marks the code that runs inside one durable call: its body and its hooks.
#[derive(Clone)]
pub struct KeyScope {
    /// `None` for a call that can never hold its key.
    files: Option<Arc<KeyFiles>>,
    /// A forked child inherits the thread-local stack, but can wait for its parent's keys.
    process_id: u32,
}

impl KeyScope {
    pub(super) fn new(files: Option<Arc<KeyFiles>>) -> Self {
        Self { files, process_id: process::id() }
    }

    /// Enters the scope on this thread until the guard is dropped. An async call enters the scope
    /// for each poll, because other tasks run on the thread while the call is suspended.
    #[must_use]
    pub fn enter(&self) -> impl Drop + use<> {
        // `try_with` fails only in a thread-local destructor, where dropping the guard is also a
        // no-op.
        let _ = ENCLOSING_CALLS.try_with(|calls| calls.borrow_mut().push(self.clone()));
        ScopeGuard
    }

    fn holds_key(&self, record_path: &RecordPath) -> bool {
        self.files.as_ref().is_some_and(|files| {
            files.record_path == *record_path
                && self.process_id == process::id()
                && files.has_key_lock()
        })
    }
}

struct ScopeGuard;

impl Drop for ScopeGuard {
    fn drop(&mut self) {
        let _ = ENCLOSING_CALLS.try_with(|calls| calls.borrow_mut().pop());
    }
}

pub fn is_held_by_enclosing_call(record_path: &RecordPath) -> bool {
    ENCLOSING_CALLS
        .try_with(|calls| calls.borrow().iter().any(|call| call.holds_key(record_path)))
        .unwrap_or(false)
}
