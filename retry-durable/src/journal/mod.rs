//! One live call's record: written before each attempt and after each failure, and read after a restart.
//!
//! The journal fails closed. If an operation cannot complete, it returns an [`Abort`], and the call
//! must end without starting another attempt.

mod files;
mod open;
mod question;
mod retry;
mod rollback;
mod scope;
mod store;

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::files::KeyFiles;
use self::retry::{RetryLimit, run_until_stopped};
use self::rollback::RollbackGuard;
pub use self::scope::KeyScope;
use self::store::Store;
use crate::record::{
    Decision, FORMAT_VERSION, MAX_KEY_BYTES, Record, State, get_unix_time, to_millis,
};
use crate::state_directory::StateDirectory;
use crate::text::{escape, escape_message, format_error_chain, log_warning};

/// A live call's key lock and record.
///
/// Each method that takes a `stop` future polls `stop` only while waiting, so a write is attempted
/// once even if the call is already cancelled.
pub struct Journal {
    function: &'static str,
    record: Record,
    /// `Err` if the call can never acquire its key lock.
    store: Result<Store, String>,
    retry_limit: RetryLimit,
    /// The instant at which `max_elapsed` expires.
    deadline: Option<Instant>,
    is_open: bool,
    is_resumed: bool,
}

/// The properties of a call that are fixed when it starts.
pub struct CallOptions {
    /// The function's name, which identifies the owner of the record.
    pub function: &'static str,
    /// Whether file I/O runs on the I/O pool. If `false`, the journal's futures perform blocking
    /// I/O.
    pub uses_io_pool: bool,
    /// Whether the call can return an error. If `false`, a failed store operation is retried
    /// indefinitely.
    pub is_fallible: bool,
}

/// The reason that a call must end before its next attempt. The stored record is unchanged.
#[derive(Clone, Copy, PartialEq)]
pub enum Abort {
    /// The `stop` future completed.
    Cancelled,
    /// The time limit expired while another call held the key.
    KeyLockTimeout,
    /// A store operation failed. The cause has been logged.
    StoreError,
}

/// The part of a call's state that is stored.
#[derive(Clone, Copy, Default)]
pub struct Snapshot {
    /// The number of attempts that have failed.
    pub failure_count: u32,
    /// The number of failures since the schedule was last reset.
    pub schedule_index: u32,
    /// The number of panics since the schedule was last reset.
    pub panic_count: u8,
    /// The time counted toward the time limit.
    pub elapsed: Duration,
}

/// The action that a call takes after a failure.
#[derive(Clone, Copy)]
pub enum NextAction {
    /// Retry after this delay.
    Sleep(Duration),
    /// Prompt the `attended` handler or the attendant.
    AskHandler,
    /// Store a question for an operator.
    AskOperator,
    /// Give up. The value is the name of the `GiveUp` reason.
    GiveUp(&'static str),
}

/// The stored state of an earlier call on the key.
pub struct ResumedCall<'a> {
    /// The state at the earlier call's last write. A running attempt does not count as a failure.
    pub snapshot: Snapshot,
    /// The time since the earlier call's last write.
    pub downtime: Duration,
    /// The earlier call's activity at its last write.
    pub activity: Activity<'a>,
}

/// The activity of a call at the time that the call stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity<'a> {
    /// An attempt was running.
    Running,
    /// A delay of this duration had started.
    Waiting(Duration),
    /// A limit was exhausted, and the handler or attendant had not answered.
    NeedsAnswer,
    /// An operator answered "retry".
    ToldToRetry,
    /// The call gave up, with the name of the `GiveUp` reason. `None` if an operator answered "give
    /// up".
    GivingUp(Option<&'a str>),
}

impl Journal {
    /// Does no I/O on the record. An invalid `key` is reported by [`open`](Self::open).
    pub fn new(key: &str, options: CallOptions) -> Self {
        let now_ms = to_millis(get_unix_time());
        let record = Record {
            version: FORMAT_VERSION,
            // A `key` longer than `MAX_KEY_BYTES` is never stored, and only its prefix is logged.
            key: key.chars().take(MAX_KEY_BYTES).collect(),
            function: options.function.into(),
            attempts: 0,
            schedule_index: 0,
            panics: 0,
            failure: None,
            created_ms: now_ms,
            updated_ms: now_ms,
            elapsed_ms: 0,
            state: State::Running,
        };
        Self {
            function: options.function,
            record,
            store: create_store(key, &options),
            retry_limit: match options.is_fallible {
                true => RetryLimit::Bounded,
                false => RetryLimit::Unbounded,
            },
            deadline: None,
            is_open: false,
            is_resumed: false,
        }
    }

    /// The scope inside which another call on this key is rejected as re-entrant.
    pub fn get_scope(&self) -> KeyScope {
        KeyScope::new(self.store.as_ref().ok().map(|store| Arc::clone(&store.files)))
    }

    /// Sets `deadline` to `remaining_time` from now. The deadline bounds the wait for the key lock
    /// and the retries of store operations.
    pub fn set_remaining_time(&mut self, remaining_time: Option<Duration>) {
        self.deadline = remaining_time.and_then(|time| Instant::now().checked_add(time));
    }

    /// Records the next attempt before the body runs, so that an attempt that crashes is counted.
    /// Dropping the journal before [`mark_attempt_started`](Self::mark_attempt_started) restores
    /// the previous record.
    pub async fn record_attempt(
        &mut self,
        snapshot: Snapshot,
        mut stop: Pin<&mut impl Future>,
    ) -> Result<(), Abort> {
        self.acquire_permit(stop.as_mut()).await?;
        self.update_record(snapshot, State::Running);
        self.record.attempts = snapshot.failure_count.saturating_add(1);
        let record = self.record.clone();
        let write = move |files: &_, rollback: &RollbackGuard| rollback.write_ahead(files, &record);
        self.run_with_retry(write, self.retry_limit, stop).await
    }

    /// Disarms the rollback, so that the recorded attempt is counted. Performs no I/O.
    pub fn mark_attempt_started(&mut self) {
        if let Ok(store) = &self.store {
            store.rollback.disarm();
        }
        self.release_permit();
    }

    /// Sets the failure text that the next write stores.
    pub fn set_last_failure(&mut self, failure: String) {
        self.record.failure = Some(failure);
    }

    /// Records the `NextAction` that follows the last failure.
    pub async fn record_next_action(
        &mut self,
        snapshot: Snapshot,
        action: NextAction,
        stop: Pin<&mut impl Future>,
    ) -> Result<(), Abort> {
        // A timeout can fail an attempt before its body starts, and that attempt counts too.
        self.mark_attempt_started();
        let is_giving_up =
            matches!(self.record.state, State::Asking { answer: Some(Decision::GiveUp), .. });
        if !self.is_open || is_giving_up {
            return Ok(());
        }
        self.update_record(snapshot, action.into());
        let record = self.record.clone();
        let write = move |files: &KeyFiles, _: &_| files.replace(Some(&record));
        self.run_with_retry(write, self.retry_limit, stop).await
    }

    /// Removes the record and releases the key lock, after the call has succeeded or given up.
    pub async fn close(&mut self, stop: Pin<&mut impl Future>) {
        let (true, Ok(store)) = (self.is_open, &self.store) else { return };
        store.rollback.schedule_removal();
        // The outcome is final, so even an infallible call returns the outcome after a store error.
        let remove = |files: &KeyFiles, _: &_| files.replace(None);
        if self.run_with_retry(remove, RetryLimit::Bounded, stop).await.is_err() {
            let message = "the call has ended but could not remove its record, so the next call \
                           on this key may resume from it";
            self.log_warning(message.into()).await;
        }
        self.is_open = false;
        if let Ok(store) = &mut self.store {
            store.close().await;
        }
    }

    /// Logs `message` on stderr, with the function and the key.
    pub async fn log_warning(&self, message: String) {
        let line = self.format_log_line(message);
        match &self.store {
            Ok(store) => store.log_warning(line).await,
            Err(_) => log_warning(line),
        }
    }

    fn format_log_line(&self, message: impl Display) -> String {
        let (function, key) = (escape(self.function), escape(&self.record.key));
        format!("{function} (key \"{key}\"): {}", escape_message(message))
    }

    fn update_record(&mut self, snapshot: Snapshot, state: State) {
        let record = &mut self.record;
        record.attempts = snapshot.failure_count;
        record.schedule_index = snapshot.schedule_index;
        record.panics = snapshot.panic_count;
        record.elapsed_ms = to_millis(snapshot.elapsed);
        record.updated_ms = to_millis(get_unix_time());
        record.state = state;
    }

    fn is_past_deadline(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    async fn acquire_permit(&mut self, stop: Pin<&mut impl Future>) -> Result<(), Abort> {
        let Ok(store) = &mut self.store else { return Ok(()) };
        if store.try_acquire_permit() {
            return Ok(());
        }
        run_until_stopped(store.acquire_permit(), stop).await
    }

    fn release_permit(&mut self) {
        if let Ok(store) = &mut self.store {
            store.release_permit();
        }
    }

    async fn run<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&KeyFiles, &RollbackGuard) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        match &self.store {
            Ok(store) => store.run(operation).await,
            Err(message) => Err(io::Error::other(message.clone())),
        }
    }

    async fn run_with_retry(
        &mut self,
        operation: impl Fn(&KeyFiles, &RollbackGuard) -> io::Result<()> + Send + Sync + 'static,
        limit: RetryLimit,
        mut stop: Pin<&mut impl Future>,
    ) -> Result<(), Abort> {
        let (operation, mut outage) = (Arc::new(operation), None);
        loop {
            // With `RetryLimit::Unbounded`, the call has no limit that another call's attempts
            // could exceed, so the other call's record may be overwritten.
            let overwrites_other_calls = outage.is_some() && limit == RetryLimit::Unbounded;
            let operation = Arc::clone(&operation);
            let result = self.run(move |files, rollback| {
                if overwrites_other_calls {
                    files.accept_stored_record()?;
                }
                operation(files, rollback)
            });
            match result.await {
                Ok(()) => return Ok(()),
                Err(error) => {
                    self.wait_after_error(error, &mut outage, limit, stop.as_mut()).await?
                }
            }
        }
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        let Ok(store) = &self.store else { return };
        if let Err(error) = store.rollback.roll_back(&store.files) {
            log_warning(self.format_log_line(format_args!(
                "could not roll back the record, so the next call may count an extra attempt: {}",
                format_error_chain(&error)
            )));
        }
    }
}

impl From<NextAction> for State {
    fn from(action: NextAction) -> Self {
        match action {
            NextAction::Sleep(delay) => {
                Self::Waiting { delay_ms: to_millis(delay), needs_answer: false }
            }
            NextAction::AskHandler => Self::Waiting { delay_ms: 0, needs_answer: true },
            NextAction::AskOperator => Self::Asking {
                // Each question has a new id, so that a late answer to an earlier question is
                // rejected.
                question_id: format!("{:08x}", RandomState::new().hash_one(get_unix_time()) as u32),
                answer: None,
                give_up_reason: None,
            },
            NextAction::GiveUp(reason) => Self::Asking {
                question_id: String::new(),
                answer: Some(Decision::GiveUp),
                give_up_reason: Some(reason.into()),
            },
        }
    }
}

fn create_store(key: &str, options: &CallOptions) -> Result<Store, String> {
    if key.len() > MAX_KEY_BYTES {
        return Err(format!(
            "the `durable` key has {} bytes, which exceeds the limit of {MAX_KEY_BYTES}; use a \
             shorter key",
            key.len()
        ));
    }
    let directory = StateDirectory::current()
        .map_err(|error| format!("cannot determine the state directory: {error}"))?;
    let files = KeyFiles::new(directory, key, options.function);
    if scope::is_held_by_enclosing_call(&files.record_path) {
        return Err(
            "an enclosing call holds this key, so waiting for it would deadlock; give the \
                    nested call a different `durable` key"
                .into(),
        );
    }
    Ok(Store::new(files, options.uses_io_pool))
}
