//! `Retries`: a policy, a clock and the state of one call.

use core::borrow::Borrow;
use core::time::Duration;

use super::decision::Decision;
use super::report::FunctionName;
pub use super::state::Overrides;
use super::state::{BackoffState, needs_clock};
use crate::backoff::nanos::{Nanos, to_duration, to_nanos};
use crate::time::TaskClock;
use crate::{Backoff, Budget, Clock, Failure, GiveUp, Verdict};

/// The state of a manual retry loop: report each failure, and it returns the delay to sleep.
///
/// Use it in a `poll_next`, in a controller with a schedule for each key, or for a backoff that
/// spans calls. Unlike [`Backoff::waits`], it reads a clock, so the duration of each attempt counts
/// against the time limit.
///
/// `C` is the clock. The default follows virtual time and tokio's paused clock. `P` is the
/// policy's storage, which only the attribute changes.
///
/// ```
/// use retry_core::{Backoff, GiveUp, Retries, Verdict};
/// use std::time::Duration;
///
/// let second = Duration::from_secs(1);
/// let mut retries: Retries = Backoff::exponential(second, 2.0).max_attempts(3).start();
///
/// assert_eq!(retries.failed(Verdict::Retry), Ok(second));
/// assert_eq!(retries.failed(Verdict::Retry), Ok(2 * second));
/// assert_eq!(retries.failed(Verdict::Retry), Err(GiveUp::Attempts));
/// assert_eq!(retries.failure_count(), 3);
///
/// retries.reset();
/// assert_eq!(retries.failed(Verdict::Retry), Ok(second));
/// ```
#[derive(Clone, Debug)]
pub struct Retries<C = TaskClock, P = Backoff> {
    pub(crate) policy: P,
    pub(crate) clock: C,
    state: BackoffState,
}

impl Backoff {
    /// Creates the state for a manual retry loop. `max_elapsed` is measured from now.
    #[cfg(feature = "std")]
    #[inline]
    #[must_use]
    pub fn start(&self) -> Retries {
        self.start_on(TaskClock)
    }

    /// Like `start`, but reads the time and the jitter seed from `clock`. It does not require std.
    #[inline]
    #[must_use]
    pub fn start_on<C: Clock>(&self, clock: C) -> Retries<C> {
        Retries::start(*self, clock)
    }
}

impl<C, P> Retries<C, P> {
    /// Returns the number of failures since the start or the last [`reset`](Self::reset).
    ///
    /// [`Backoff::reset_after`] does not reset it. It saturates at `u32::MAX`.
    #[inline]
    pub fn failure_count(&self) -> u32 {
        self.state.failure_count
    }
}

impl<C: Clock, P: Borrow<Backoff>> Retries<C, P> {
    /// Records a failed attempt, and returns the delay that the caller should sleep before the next.
    ///
    /// `verdict` is [`Verdict::Retry`] for the scheduled delay, or carries a server's hint. For
    /// [`Backoff::reset_after`], the next attempt is timed from the end of the returned delay.
    ///
    /// # Errors
    ///
    /// The reason to give up. For [`Verdict::Done`] it is [`GiveUp::Permanent`].
    #[inline]
    pub fn failed(&mut self, verdict: Verdict) -> Result<Duration, GiveUp> {
        self.record_failure(&verdict, None)
    }

    /// Resets the schedule, the limits and the failure count. Call it after a success.
    pub fn reset(&mut self) {
        self.state = BackoffState::NEW;
        self.begin();
    }

    #[inline]
    pub(crate) fn start(policy: P, clock: C) -> Self {
        let mut retries = Self::new(policy, clock);
        retries.begin();
        retries
    }

    /// Starts the timers before the first attempt, if [`Backoff::needs_start`].
    #[doc(hidden)]
    #[inline]
    pub fn begin(&mut self) {
        if self.policy().needs_start() && self.failure_count() == 0 {
            self.restart_timers();
        }
    }

    #[inline(never)]
    pub(crate) fn record_failure(
        &mut self,
        verdict: &Verdict,
        overrides: Option<&mut Overrides<'_>>,
    ) -> Result<Duration, GiveUp> {
        self.record_failure_inline(verdict, overrides)
    }

    #[inline(always)]
    pub(crate) fn record_failure_inline(
        &mut self,
        verdict: &Verdict,
        overrides: Option<&mut Overrides<'_>>,
    ) -> Result<Duration, GiveUp> {
        let delay = self.state.next_delay(self.policy.borrow(), &self.clock, verdict, overrides);
        if self.is_virtual_limit_reached() && *verdict != Verdict::Done {
            return Err(GiveUp::Attempts);
        }
        delay.map(to_duration)
    }

    /// Counts `failure` if it is a panic. Call it before [`record_failure`](Self::record_failure).
    #[inline]
    pub(crate) fn record_panic<E>(&mut self, failure: &Failure<E>) {
        if let Failure::Panic(_) = failure {
            // Reset first, or `record_failure` would clear this panic along with the earlier ones.
            if self.policy().has_resettable_limits() {
                self.state.apply_reset_after(self.policy.borrow(), self.read_clock());
            }
            self.state.panic_count = self.state.panic_count.saturating_add(1);
        }
    }

    /// Returns the delay to sleep now that the hooks have run. Their duration counts against the
    /// time limit, but not towards the next attempt's `reset_after`.
    #[doc(hidden)]
    #[inline]
    pub fn start_delay(&mut self, delay: Duration) -> Result<Duration, GiveUp> {
        if needs_clock(self.policy()) { self.start_timed_delay(delay) } else { Ok(delay) }
    }

    #[inline(never)]
    fn start_timed_delay(&mut self, delay: Duration) -> Result<Duration, GiveUp> {
        let now = self.read_clock();
        self.state.start_delay(self.policy.borrow(), to_nanos(delay), now).map(to_duration)
    }

    /// Times the next attempt from now, because a `sleep` hook may not have slept for its delay.
    #[doc(hidden)]
    #[inline]
    pub fn restart_attempt_timer(&mut self) {
        let policy = self.policy.borrow();
        if policy.limits == crate::backoff::Limits::Forever || policy.has_resettable_limits() {
            self.state.start_attempt_timer(policy, 0, to_nanos(self.clock.now()));
        }
    }

    /// Starts measuring the time limit and the current attempt from now.
    #[inline]
    pub(crate) fn restart_timers(&mut self) {
        self.state.restart_timers(self.policy.borrow(), self.read_clock());
    }

    /// Handles an `Answer::Retry`. Unlike [`reset`](Self::reset), it keeps the failure count.
    pub(crate) fn restart_limits(&mut self) -> Decision {
        self.state.reset_limits(self.policy.borrow(), self.read_clock());
        Decision::Resume(Duration::ZERO)
    }

    fn read_clock(&self) -> Nanos {
        to_nanos(self.clock.now())
    }
}

#[doc(hidden)]
impl<C, P: Borrow<Backoff>> Retries<C, P> {
    /// Does not read the clock. Call [`begin`](Self::begin) before the first attempt.
    #[inline(always)]
    pub fn new(policy: P, clock: C) -> Self {
        Self { policy, clock, state: BackoffState::NEW }
    }

    #[inline(always)]
    pub(crate) fn policy(&self) -> &Backoff {
        self.policy.borrow()
    }

    /// Returns the one-based number of the current or next attempt.
    #[inline]
    pub fn attempt_number(&self) -> u32 {
        self.failure_count().saturating_add(1)
    }

    /// Resets the schedule, so that the failure about to be recorded has index zero.
    #[inline]
    pub fn record_progress(&mut self) {
        self.state.schedule_index = 0;
    }

    /// Counts an attempt that was dropped or skipped, without advancing the schedule.
    pub(crate) fn record_interruption(&mut self) {
        self.state.failure_count = self.attempt_number();
    }

    /// Refunds `budget` and emits the success event. Returns the attempt count if there was a retry.
    #[inline]
    pub fn record_success(
        &self,
        function: Option<FunctionName>,
        budget: Option<&Budget>,
    ) -> Option<u32> {
        if let Some(budget) = budget {
            budget.deposit();
        }
        report_success(function, self.attempt_number());
        (self.failure_count() > 0).then(|| self.attempt_number())
    }

    /// Whether the call has reached the limit that a test set with `VirtualTime::max_attempts`.
    #[inline]
    pub(crate) fn is_virtual_limit_reached(&self) -> bool {
        #[cfg(feature = "testing")]
        if let Some(max_attempts) = crate::time::virtual_time::get_max_attempts() {
            let is_forever = self.policy().limits == crate::backoff::Limits::Forever;
            return !is_forever && self.failure_count() >= max_attempts;
        }
        false
    }
}

#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
#[inline]
pub(super) fn report_success(function: Option<FunctionName>, attempt_count: u32) {
    #[cfg(feature = "tracing")]
    super::trace::emit_success_event(function, attempt_count);
}

#[cfg(all(feature = "durable", not(target_family = "wasm")))]
impl<C: Clock, P: Borrow<Backoff>> Retries<C, P> {
    pub(crate) fn take_snapshot(&self) -> retry_durable::Snapshot {
        retry_durable::Snapshot {
            failure_count: self.state.failure_count,
            schedule_index: self.state.schedule_index,
            panic_count: self.state.panic_count,
            elapsed: to_duration(self.state.stopwatch.get_elapsed(self.read_clock())),
        }
    }

    /// A snapshot has no attempt timer, so an attempt that was running when its process stopped
    /// does not reset the limits.
    pub(crate) fn restore(&mut self, snapshot: retry_durable::Snapshot) {
        let (elapsed, now) = (to_nanos(snapshot.elapsed), self.read_clock());
        self.state.restart_timers(self.policy.borrow(), now);
        self.state.failure_count = snapshot.failure_count;
        self.state.schedule_index = snapshot.schedule_index;
        self.state.panic_count = snapshot.panic_count;
        self.state.stopwatch = super::timers::Stopwatch::with_elapsed(elapsed, now);
    }

    pub(crate) fn get_max_elapsed(&self) -> Option<Duration> {
        let policy = self.policy();
        (policy.limits == crate::backoff::Limits::MaxElapsed)
            .then(|| to_duration(policy.max_elapsed))
    }

    /// Checks that the limits allow another attempt after `delay`, without changing the state.
    pub(crate) fn check_delay(&self, delay: Duration) -> Result<(), GiveUp> {
        self.state.check_attempt_limits(self.policy())?;
        if self.is_virtual_limit_reached() {
            return Err(GiveUp::Attempts);
        }
        let mut state = self.state;
        state.start_delay(self.policy(), to_nanos(delay), self.read_clock()).map(drop)
    }
}

#[doc(hidden)]
impl<P: Copy> Retries<(), P> {
    /// Runs `action` with `clock` attached. Borrowing a `clock = &self.timer` for the whole call
    /// would prevent the body from mutating `self`.
    #[inline]
    pub fn with_clock<C, R>(
        &mut self,
        clock: C,
        action: impl FnOnce(&mut Retries<C, P>) -> R,
    ) -> R {
        let mut retries = Retries { policy: self.policy, clock, state: self.state };
        let result = action(&mut retries);
        self.state = retries.state;
        result
    }
}
