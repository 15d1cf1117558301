//! The body and hooks that execute a scenario on the implementation and record its events.

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Backoff, Budget, Cancel, Failure, GiveUp, Retries, Verdict};

use super::reference::Event;
use super::scenario::{Attempt, FailureKind, Scenario, SignalTiming};
use crate::support::{panic_silently, secs};

const MAX_POLL_COUNT: u32 = 1000;

/// `Ok(false)` is a value that is not ready.
pub type Outcome = Result<bool, FailureKind>;

/// Makes one retried call: through the attribute, `retrying!`, the builder or `Retries`.
pub type Interface = fn(&Fixture) -> Outcome;

pub struct Fixture<'a> {
    scenario: &'a Scenario,
    attempt_count: Cell<usize>,
    events: RefCell<Vec<Event>>,
    time: VirtualTime,
    pub policy: Backoff,
    pub progress: Cell<u32>,
    pub budget: Budget,
    pub cancel: Cancel,
}

pub fn record_events(scenario: &Scenario, interface: Interface) -> Vec<Event> {
    let fixture = Fixture {
        scenario,
        attempt_count: Cell::new(0),
        events: RefCell::default(),
        time: VirtualTime::seeded(scenario.seed),
        policy: scenario.build_policy(),
        progress: Cell::new(0),
        budget: Budget::new(scenario.token_count),
        cancel: Cancel::new(),
    };
    if scenario.is_cancelled_before_call {
        fixture.cancel.cancel();
    }
    let result = match retry_core::attempt(|| interface(&fixture)) {
        Ok(true) => Ok(()),
        // `classify` returns the value that `until` would convert into an error.
        Ok(false) => Err(FailureKind::NotReady),
        Err(failure) => Err(get_failure_kind(&failure)),
    };
    fixture.record_event(Event::Return { result, time: fixture.time.elapsed() });
    if scenario.features.has_budget() {
        let token_tenths = (fixture.budget.available() * 10.0).round() as u32;
        fixture.record_event(Event::BudgetBalance { token_tenths });
    }
    fixture.events.take()
}

pub fn is_transient(error: &FailureKind) -> bool {
    *error != FailureKind::Permanent
}

pub fn get_hint(error: &FailureKind) -> Option<Duration> {
    if let FailureKind::Transient { hint } = error { hint.map(secs) } else { None }
}

pub fn classify_outcome(outcome: &Outcome) -> Verdict {
    match outcome {
        Ok(true) | Err(FailureKind::Permanent) => Verdict::Done,
        Err(FailureKind::ExactDelay(delay)) => Verdict::RetryAfterExactly(secs(*delay)),
        Err(error) => get_hint(error).map_or(Verdict::Retry, Verdict::RetryAfter),
        Ok(false) => Verdict::Retry,
    }
}

fn get_failure_kind(failure: &Failure<FailureKind>) -> FailureKind {
    match failure {
        Failure::Error(error) => *error,
        Failure::Panic(_) => FailureKind::Panic,
        _ => FailureKind::NotReady,
    }
}

impl Fixture<'_> {
    fn record_event(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    /// Returns the latest attempt, or `None` if it is the one that succeeds.
    fn get_current_attempt(&self) -> Option<&Attempt> {
        self.scenario.attempts.get(self.attempt_count.get() - 1)
    }

    /// Triggers the signal if the latest attempt specifies `timing`, and returns whether it did.
    fn trigger_signal_at(&self, timing: SignalTiming) -> bool {
        let is_due =
            self.get_current_attempt().is_some_and(|attempt| attempt.signal == Some(timing));
        if is_due {
            self.cancel.cancel();
        }
        is_due
    }

    pub fn run_attempt(&self) -> Outcome {
        self.record_event(Event::Attempt { start_time: self.time.elapsed() });
        self.attempt_count.set(self.attempt_count.get() + 1);
        let Some(attempt) = self.get_current_attempt() else { return Ok(true) };
        self.time.advance(secs(attempt.duration));
        self.progress.set(self.progress.get() + u32::from(attempt.makes_progress));
        self.trigger_signal_at(SignalTiming::AtAttemptEnd);
        match attempt.failure {
            FailureKind::Panic => panic_silently(()),
            FailureKind::NotReady => Ok(false),
            error => Err(error),
        }
    }

    pub async fn run_async_attempt(&self) -> Outcome {
        // Defer a panic, so that the attempt can stay pending first.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.run_attempt()));
        if self.trigger_signal_at(SignalTiming::DuringAttempt) {
            pending::<()>().await;
        }
        outcome.unwrap_or_else(|_| panic_silently(()))
    }

    /// Polls `call` and advances the clock manually, so that a signal can interrupt a sleep.
    pub fn poll_to_completion(&self, call: impl IntoFuture<Output = Outcome>) -> Outcome {
        let mut future = pin!(call.into_future());
        let mut handled_sleep_count = 0;
        for _ in 0..MAX_POLL_COUNT {
            let poll = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            if let Poll::Ready(outcome) = poll {
                return outcome;
            }
            let sleeps = self.time.sleeps();
            let new_sleep = sleeps[handled_sleep_count..].last();
            let Some(&delay) = new_sleep.filter(|delay| !delay.is_zero()) else { continue };
            handled_sleep_count = sleeps.len();
            self.advance_through_sleep(delay);
        }
        panic!("the call is still pending after {MAX_POLL_COUNT} polls");
    }

    /// Returns the signal as a future. It registers no waker, so it needs `poll_to_completion`.
    pub fn wait_for_signal(&self) -> impl Future<Output = ()> {
        poll_fn(|_| if self.cancel.is_cancelled() { Poll::Ready(()) } else { Poll::Pending })
    }

    pub fn run_manual_loop(&self, mut retries: Retries) -> Outcome {
        loop {
            assert_eq!(retries.failure_count() as usize, self.attempt_count.get());
            let outcome = self.run_attempt();
            let failure = match outcome {
                Ok(true) => break,
                Ok(false) => Failure::NotReady,
                Err(error) => Failure::Error(error),
            };
            match retries.failed(classify_outcome(&outcome)) {
                Ok(delay) => {
                    self.record_notify(&failure, delay);
                    self.time.advance(delay);
                }
                Err(reason) => {
                    self.record_give_up(&failure, reason);
                    return outcome;
                }
            }
        }
        if self.attempt_count.get() > 1 {
            self.record_recovery(self.attempt_count.get() as u32);
        }
        Ok(true)
    }

    pub fn record_notify(&self, failure: &Failure<FailureKind>, delay: Duration) {
        self.record_event(Event::Notify(get_failure_kind(failure), delay));
        self.time.advance(secs(self.get_current_attempt().unwrap().notify_duration));
        self.trigger_signal_at(SignalTiming::DuringNotify);
    }

    pub fn record_sleep(&self, delay: Duration) {
        self.record_event(Event::Sleep(delay));
        if !delay.is_zero() {
            self.advance_through_sleep(delay);
        }
    }

    fn advance_through_sleep(&self, delay: Duration) {
        let is_interrupted = self.trigger_signal_at(SignalTiming::HalfwayThroughSleep);
        self.time.advance(if is_interrupted { delay / 2 } else { delay });
    }

    pub fn record_discard(&self, error: FailureKind) {
        self.record_event(Event::Discard(error));
    }

    pub fn run_fallback(&self, error: FailureKind, reason: GiveUp) -> Outcome {
        self.record_event(Event::Fallback(error, reason));
        if reason == GiveUp::Permanent { Err(error) } else { Ok(true) }
    }

    pub fn record_give_up(&self, failure: &Failure<FailureKind>, reason: GiveUp) {
        self.record_event(Event::GiveUp(get_failure_kind(failure), reason));
    }

    pub fn record_recovery(&self, attempt_count: u32) {
        self.record_event(Event::Recover { attempt_count });
    }

    pub fn map_error(&self, error: FailureKind, reason: GiveUp) -> FailureKind {
        self.record_event(Event::MapErr(error, reason));
        FailureKind::Mapped
    }
}
