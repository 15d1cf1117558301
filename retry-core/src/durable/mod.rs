//! Connects a call to its record, which `retry-durable` stores.
//!
//! The futures here are boxed, to keep them out of the size of the caller's future. Each `stop`
//! future completes when `cancel` or `interrupt` is triggered.

mod fallibility;
mod resume;
mod scope;

use core::borrow::Borrow;
use core::convert::Infallible;
use core::fmt::Display;
use core::marker::PhantomData;
use core::pin::pin;
use std::boxed::Box;
use std::format;
use std::string::ToString;

use retry_durable::{Abort, CallOptions, KeyScope, NextAction, Snapshot};

use self::fallibility::Fallibility;
use self::resume::get_reason_name;
pub use self::scope::InKeyScope;
use crate::attended::attendant::{ask_attendant, has_attendant};
use crate::call::decision::Decision;
use crate::call::step::RecordUpdate;
use crate::cancel::select::Select;
use crate::sanitize::Sanitized;
use crate::{Answer, Backoff, Clock, GiveUp, Question, Retries};

#[diagnostic::on_unimplemented(
    message = "a `durable` key must be a string, not `{Self}`",
    label = "format it, as in `format!(\"upload {{id}}\")`"
)]
pub trait Key<U>: AsRef<str> {}

#[diagnostic::do_not_recommend]
impl<K: AsRef<str> + ?Sized, U> Key<U> for K {}

/// The options of a durable call that the macro knows.
pub struct JournalOptions {
    /// The function's path.
    pub function: &'static str,
    /// The `name` that replaces `function` in the record.
    pub name: Option<&'static str>,
    pub is_async: bool,
    /// Whether `attended` has no handler, so that an attendant or an operator answers.
    pub is_bare_attended: bool,
}

pub struct Journal(Box<JournalState>);

struct JournalState {
    store: retry_durable::Journal,
    options: JournalOptions,
    is_fallible: bool,
    /// The call's state as of the last `capture_state`.
    snapshot: Snapshot,
    /// Whether the last failure belongs to an earlier call on the key.
    is_resuming: bool,
}

impl Journal {
    pub fn new<F: Fallibility, U>(
        key: &(impl Key<U> + ?Sized),
        options: JournalOptions,
        _: PhantomData<F>,
        _: U,
    ) -> Self {
        Self(Box::new(JournalState::new(key.as_ref(), options, F::IS_FALLIBLE)))
    }

    pub fn get_scope(&self) -> KeyScope {
        self.0.store.get_scope()
    }

    /// Must precede [`open`](Self::open) and each [`update_record`](Self::update_record). It is
    /// separate so that their futures do not borrow the clock.
    pub fn capture_state(&mut self, retries: &mut Retries<impl Clock, impl Borrow<Backoff>>) {
        self.0.snapshot = retries.take_snapshot();
        let max_elapsed = retries.get_max_elapsed();
        let remaining_time = max_elapsed.map(|limit| limit.saturating_sub(self.0.snapshot.elapsed));
        self.0.store.set_remaining_time(remaining_time);
    }

    /// Stores the text of `failure` with the decision that follows it.
    pub fn capture_failure(&mut self, update: RecordUpdate, failure: &dyn Display) {
        if matches!(update, RecordUpdate::Decision(_)) && !self.0.is_resuming {
            self.0.store.set_last_failure(Sanitized(failure).to_string());
        }
    }

    /// Waits for the key, and then for the answer to a question that an earlier call stored.
    pub fn open(&mut self, stop: impl Future) -> impl Future<Output = Result<(), GiveUp>> {
        Box::pin(async {
            let mut stop = pin!(stop);
            self.0.store.open(stop.as_mut()).await.map_err(to_give_up_reason)?;
            if self.0.store.has_open_question() {
                Select::new(self.0.wait_for_answer(), stop).await.ok_or(GiveUp::Cancelled)?;
            }
            Ok(())
        })
    }

    /// An error is the reason for which the call must give up.
    pub fn update_record(
        &mut self,
        update: RecordUpdate,
        stop: impl Future,
    ) -> impl Future<Output = Result<(), GiveUp>> {
        Box::pin(async move {
            let (state, stop) = (&mut *self.0, pin!(stop));
            match update {
                RecordUpdate::Attempt => {
                    state.is_resuming = false;
                    state.store.record_attempt(state.snapshot, stop).await
                }
                RecordUpdate::Decision(decision) => {
                    let Some(action) = state.to_next_action(decision) else { return Ok(()) };
                    if let (true, Decision::GiveUp(reason)) = (state.is_resuming, decision) {
                        let message = format!("giving up without another attempt: {reason}");
                        state.store.log_warning(message).await;
                    }
                    state.store.record_next_action(state.snapshot, action, stop).await
                }
                RecordUpdate::Remove => {
                    state.store.close(stop).await;
                    Ok(())
                }
            }
            .map_err(to_give_up_reason)
        })
    }

    /// The body calls this first. An attempt that does not reach it is rolled back.
    pub fn mark_attempt_started(&mut self) {
        self.0.store.mark_attempt_started();
    }

    /// For a bare `attended`: parks on the stored question if there is one, or else asks the attendant.
    pub fn ask(&mut self) -> impl Future<Output = Answer<Infallible>> {
        Box::pin(async {
            if self.0.store.has_open_question() {
                return self.0.wait_for_answer().await;
            }
            let answer = ask_attendant(&self.0.create_question()).await;
            answer.expect("a question is stored unless an attendant is installed")
        })
    }
}

impl JournalState {
    fn new(key: &str, options: JournalOptions, is_fallible: bool) -> Self {
        let uses_io_pool = options.is_async;
        // A paused clock advances whenever all tasks wait, so its tasks do their own file I/O.
        #[cfg(feature = "tokio")]
        let uses_io_pool = uses_io_pool && !crate::time::tokio_timer::is_clock_paused();
        let function = options.name.unwrap_or(options.function);
        let store =
            retry_durable::Journal::new(key, CallOptions { function, uses_io_pool, is_fallible });
        Self { store, options, is_fallible, snapshot: Snapshot::default(), is_resuming: false }
    }

    /// Returns `None` if a resumed call has no delay left. Its record, which may hold a "retry"
    /// answer, then stays unchanged until the attempt.
    fn to_next_action(&self, decision: Decision) -> Option<NextAction> {
        match decision {
            Decision::Retry(_) | Decision::Resume(_) => decision.delay().map(NextAction::Sleep),
            Decision::Prompt if self.options.is_bare_attended && !has_attendant() => {
                Some(NextAction::AskOperator)
            }
            Decision::Prompt => Some(NextAction::AskHandler),
            Decision::GiveUp(reason) => get_reason_name(reason).map(NextAction::GiveUp),
        }
    }

    async fn wait_for_answer(&mut self) -> Answer<Infallible> {
        let question = self.create_question().to_string();
        match self.store.wait_for_answer(&question).await {
            retry_durable::Decision::Retry => Answer::Retry,
            retry_durable::Decision::GiveUp => Answer::GiveUp,
        }
    }

    fn create_question(&self) -> Question {
        Question {
            function: self.options.function,
            // An earlier release may have stored the text without redacting it.
            failure: Sanitized(self.store.get_last_failure()).to_string(),
            attempts: self.store.get_attempt_count(),
        }
    }
}

fn to_give_up_reason(abort: Abort) -> GiveUp {
    match abort {
        Abort::Cancelled => GiveUp::Cancelled,
        Abort::KeyLockTimeout => GiveUp::Elapsed,
        Abort::StoreError => GiveUp::StoreError,
    }
}
