//! The policy as a value: a schedule, its jitter and cap, and its limits.

#[cfg(feature = "serde")]
mod config;
mod jitter;
mod list;
#[doc(hidden)]
pub mod named;
#[doc(hidden)]
pub mod nanos;
mod schedule;

use core::fmt::{self, Debug, Formatter};
use core::num::NonZeroU32;
use core::time::Duration;

use rand::Rng;
use retry_policy::{
    DEFAULT_INITIAL, DEFAULT_MAX_DELAY, DEFAULT_MAX_RETRY_AFTER, DEFAULT_RESET_AFTER,
    STANDARD_FACTOR, STANDARD_JITTER,
};

pub use schedule::{Delays, ScheduledDelay};

use jitter::Jitter;
use list::DelayList;
use nanos::{Nanos, UNLIMITED, to_duration, to_limit, to_nanos, to_optional_duration};
use schedule::{Factor, Schedule};

/// A retry policy: the delays between attempts, and the limits that end a call.
///
/// Pass one to the attribute as `backoff = POLICY`, or run a closure with [`retry`](Self::retry).
/// With no limit set, a call gives up 15 minutes after its first failure or at its fifth panic.
/// Setting any limit replaces both defaults.
///
/// Every `Duration` is a valid argument, and a delay of over 584 years saturates to
/// `Duration::MAX`. No method panics: a number that is out of range is clamped.
///
/// With the `serde` feature it is serialized as a map with the attribute's option names, such as
/// `{"schedule": "exponential", "initial": "100ms", "max_attempts": 3}`.
///
/// ```
/// use retry_core::Backoff;
/// use std::time::Duration;
///
/// const POLICY: Backoff = Backoff::exponential(Duration::from_millis(100), 2.0).max_attempts(4);
///
/// let delays: Vec<u128> = POLICY.waits().map(|delay| delay.as_millis()).collect();
/// assert_eq!(delays, [100, 200, 400]);
/// ```
#[derive(Clone, Copy, PartialEq)]
#[must_use]
pub struct Backoff {
    pub(crate) schedule: Schedule,
    jitter: Jitter,
    // `max_delay`, `max_elapsed` and `reset_after` are `UNLIMITED` when they are not set.
    max_delay: Nanos,
    pub(crate) max_attempts: Option<NonZeroU32>,
    pub(crate) max_elapsed: Nanos,
    pub(crate) limits: Limits,
    pub(crate) reset_after: Nanos,
    pub(crate) final_attempt: bool,
}

/// The kind of limit in force. It is precomputed because each failure checks it several times.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Limits {
    /// No limit is set, so the default time and panic limits apply.
    Default,
    /// Only `max_attempts`, or the end of a `delays` list.
    MaxAttempts,
    /// `max_elapsed`, with or without an attempt limit.
    MaxElapsed,
    Forever,
}

impl Limits {
    const fn default_for(schedule: &Schedule) -> Self {
        if let Schedule::Delays(_) = schedule { Self::MaxAttempts } else { Self::Default }
    }
}

impl Backoff {
    const fn from_schedule(schedule: Schedule) -> Self {
        Self {
            schedule,
            jitter: Jitter::None,
            max_delay: UNLIMITED,
            max_attempts: None,
            max_elapsed: UNLIMITED,
            limits: Limits::default_for(&schedule),
            reset_after: UNLIMITED,
            final_attempt: false,
        }
    }

    /// Creates the policy of a bare `#[retry]`: exponential from 500ms with factor 1.5, jitter 0.5
    /// and a cap of 60s.
    pub const fn standard() -> Self {
        let schedule = Schedule::Standard(to_nanos(DEFAULT_INITIAL), Factor::new(STANDARD_FACTOR));
        Self::from_schedule(schedule).jitter(STANDARD_JITTER)
    }

    /// Creates a policy whose first delay is `initial`, and is multiplied by `factor` after each
    /// failure.
    ///
    /// `factor` is at least 1. A smaller value, or NaN, is treated as 1.
    pub const fn exponential(initial: Duration, factor: f64) -> Self {
        Self::from_schedule(Schedule::Exponential(to_nanos(initial), Factor::new(factor)))
    }

    /// Creates a policy that sleeps for `delay` after every failure.
    pub const fn constant(delay: Duration) -> Self {
        Self::from_schedule(Schedule::Constant(to_nanos(delay)))
    }

    /// Creates a policy whose first delay is `initial`, and increases by `step` after each failure.
    pub const fn linear(initial: Duration, step: Duration) -> Self {
        Self::from_schedule(Schedule::Linear(to_nanos(initial), to_nanos(step)))
    }

    /// Creates a policy whose delays are `initial` times 1, 1, 2, 3, 5 and so on.
    pub const fn fibonacci(initial: Duration) -> Self {
        Self::from_schedule(Schedule::Fibonacci(to_nanos(initial)))
    }

    /// Creates a policy that uses the entries of `delays` in order, and gives up after the last.
    ///
    /// With [`forever`](Self::forever) it repeats the last entry, or 500ms if `delays` is empty.
    pub const fn delays(delays: &'static [Duration]) -> Self {
        Self::from_schedule(Schedule::Delays(DelayList::Static(delays)))
    }

    /// Randomizes each delay uniformly by plus or minus `fraction` of its length, within the cap.
    ///
    /// `fraction` is clamped to the range from 0 (no jitter) to 1. NaN is treated as 0.
    pub const fn jitter(mut self, fraction: f64) -> Self {
        self.jitter = Jitter::from_fraction(fraction);
        self
    }

    /// Randomizes each delay uniformly between zero and its scheduled length.
    pub const fn full_jitter(mut self) -> Self {
        self.jitter = Jitter::Full;
        self
    }

    /// Limits each scheduled delay, including its jitter, to `cap`. A server's hint can exceed it.
    pub const fn max_delay(mut self, cap: Duration) -> Self {
        self.max_delay = to_limit(cap);
        self
    }

    /// Gives up after `attempt_count` attempts, including the first.
    ///
    /// `attempt_count` is at least 1, and 0 is treated as 1.
    pub const fn max_attempts(mut self, attempt_count: u32) -> Self {
        self.max_attempts = NonZeroU32::new(if attempt_count == 0 { 1 } else { attempt_count });
        self.limits =
            if self.max_elapsed == UNLIMITED { Limits::MaxAttempts } else { Limits::MaxElapsed };
        self
    }

    /// Gives up when the next delay would end more than `limit` after the call started.
    ///
    /// A running attempt is not interrupted. A `limit` of zero leaves no time for a delay; for no
    /// limit, use [`forever`](Self::forever).
    pub const fn max_elapsed(mut self, limit: Duration) -> Self {
        self.max_elapsed = to_limit(limit);
        self.limits = Limits::MaxElapsed;
        self
    }

    /// Shortens the delay that would exceed the time limit, so that one last attempt starts at
    /// the limit.
    ///
    /// The limit is [`max_elapsed`](Self::max_elapsed), or the default 15 minutes if no limit is
    /// set. The call still gives up if a server's hint ends after the limit, or if an attempt or a
    /// hook is running when the limit is reached.
    ///
    /// ```
    /// use retry_core::Backoff;
    /// use std::time::Duration;
    ///
    /// let second = Duration::from_secs(1);
    /// let policy = Backoff::exponential(second, 2.0).max_elapsed(10 * second).final_attempt();
    ///
    /// let delays: Vec<u64> = policy.waits().map(|delay| delay.as_secs()).collect();
    /// assert_eq!(delays, [1, 2, 4, 3]);
    /// ```
    pub const fn final_attempt(mut self) -> Self {
        self.final_attempt = true;
        self
    }

    /// Removes every limit, and [`final_attempt`](Self::final_attempt).
    ///
    /// Unless [`max_delay`](Self::max_delay) is set, it caps a computed schedule at 60s, or at its
    /// first delay if that is longer. A limit that is set afterwards applies, and the cap remains.
    pub const fn forever(mut self) -> Self {
        // The standard schedule already has this cap, and a list is never capped by default.
        let needs_cap = !matches!(self.schedule, Schedule::Standard(..) | Schedule::Delays(_));
        if needs_cap && self.max_delay == UNLIMITED {
            self.max_delay = self.default_cap();
        }
        self.max_attempts = None;
        self.max_elapsed = UNLIMITED;
        self.final_attempt = false;
        self.limits = Limits::Forever;
        self
    }

    /// Resets the schedule and the limits after an attempt that ran for at least `threshold`.
    /// That attempt's failure then counts as the first.
    ///
    /// With [`forever`](Self::forever), the default is the cap or one minute, whichever is longer.
    /// With limits there is no default, and attempts are timed to the millisecond. A `threshold`
    /// of zero resets after every attempt, so the limits are never reached.
    pub const fn reset_after(mut self, threshold: Duration) -> Self {
        self.reset_after = to_limit(threshold);
        self
    }

    /// Returns the delay at the zero-based `index` of the schedule, with the cap applied and with
    /// jitter drawn from `rng`. The limits are ignored.
    pub fn delay(&self, index: u32, rng: &mut (impl Rng + ?Sized)) -> Duration {
        let scheduled = self.schedule.get_delay(index).delay;
        to_duration(self.apply_cap_and_jitter(scheduled, || rng.next_u64()))
    }

    /// Calls `random` only if the policy has jitter.
    #[inline(always)]
    pub(crate) fn apply_cap_and_jitter(&self, delay: Nanos, random: impl FnOnce() -> u64) -> Nanos {
        let cap = self.effective_cap();
        if self.has_jitter() {
            self.jitter.randomize_delay(delay.min(cap), cap, random())
        } else {
            delay.min(cap)
        }
    }

    /// Returns the longer of the `scheduled` delay and a server's `hint`, each with jitter, or
    /// `None` if `hint` is too long to accept. Jitter keeps the hint within `remaining_time`.
    #[cold]
    pub(crate) fn apply_retry_after(
        &self,
        scheduled: Nanos,
        hint: Nanos,
        remaining_time: Nanos,
        random: u64,
    ) -> Option<Nanos> {
        let delay = self.apply_cap_and_jitter(scheduled, || random);
        let max_hint = self.get_max_retry_after(scheduled);
        // `forever` cannot give up, so it shortens the hint instead.
        if hint > max_hint && self.limits != Limits::Forever {
            return None;
        }
        // A cap below the hint would only remove the jitter.
        let cap = if hint < self.max_delay { self.max_delay } else { UNLIMITED };
        let upper_bound = max_hint.min(remaining_time).min(cap);
        Some(self.jitter.randomize_hint(hint.min(max_hint), upper_bound, random).max(delay))
    }

    /// Returns the longest hint that is accepted in place of the `scheduled` delay. With
    /// `max_elapsed`, only the remaining time bounds a hint.
    #[cold]
    pub(crate) fn get_max_retry_after(&self, scheduled: Nanos) -> Nanos {
        let default_max = to_nanos(DEFAULT_MAX_RETRY_AFTER);
        match (self.max_elapsed, self.max_delay) {
            (UNLIMITED, UNLIMITED) => default_max.max(scheduled.min(self.effective_cap())),
            (UNLIMITED, max_delay) => default_max.max(max_delay),
            _ => UNLIMITED,
        }
    }

    /// Returns the attempt duration that resets the schedule of a `forever` policy.
    pub(crate) fn get_forever_reset_threshold(&self) -> Nanos {
        match (self.reset_after, self.effective_cap()) {
            (UNLIMITED, UNLIMITED) => to_nanos(DEFAULT_RESET_AFTER),
            (UNLIMITED, cap) => cap.max(to_nanos(DEFAULT_RESET_AFTER)),
            (reset_after, _) => reset_after,
        }
    }

    /// Whether `reset_after` is set on a policy that has limits.
    #[inline(always)]
    pub(crate) fn has_resettable_limits(&self) -> bool {
        self.reset_after != UNLIMITED && self.limits != Limits::Forever
    }

    /// Whether a call must read the clock before its first attempt, in `Retries::begin`.
    ///
    /// Only `max_elapsed` requires it. Without that limit, `reset_after` has nothing to reset at
    /// the first failure.
    #[doc(hidden)]
    #[inline(always)]
    pub const fn needs_start(&self) -> bool {
        matches!(self.limits, Limits::MaxElapsed)
    }

    #[inline]
    pub(crate) const fn has_jitter(&self) -> bool {
        !matches!(self.jitter, Jitter::None)
    }

    /// Whether the jitter differs from the schedule's default.
    const fn has_explicit_jitter(&self) -> bool {
        const STANDARD: Jitter = Jitter::from_fraction(STANDARD_JITTER);
        match self.schedule {
            Schedule::Standard(..) => !matches!(self.jitter, STANDARD),
            _ => !matches!(self.jitter, Jitter::None),
        }
    }

    /// Whether `max_delay` is set, and differs from the value that `forever` gives it.
    const fn has_explicit_max_delay(&self) -> bool {
        let uncapped = Self { max_delay: UNLIMITED, ..*self };
        let default = if let Limits::Forever = self.limits { uncapped.forever() } else { uncapped };
        self.max_delay != default.max_delay
    }

    #[inline]
    const fn effective_cap(&self) -> Nanos {
        match self.schedule {
            Schedule::Standard(..) if self.max_delay == UNLIMITED => self.default_cap(),
            _ => self.max_delay,
        }
    }

    /// The cap of the standard schedule and of `forever`.
    #[inline]
    const fn default_cap(&self) -> Nanos {
        max(self.schedule.first_delay(), to_nanos(DEFAULT_MAX_DELAY))
    }
}

/// Replaces `Ord::max`, which is not `const`.
#[inline]
const fn max(left: Nanos, right: Nanos) -> Nanos {
    if left > right { left } else { right }
}

impl Debug for Backoff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backoff")
            .field("schedule", &self.schedule)
            .field("jitter", &self.jitter)
            .field("max_delay", &to_optional_duration(self.max_delay))
            .field("max_attempts", &self.max_attempts)
            .field("max_elapsed", &to_optional_duration(self.max_elapsed))
            .field("forever", &(self.limits == Limits::Forever))
            .field("reset_after", &to_optional_duration(self.reset_after))
            .field("final_attempt", &self.final_attempt)
            .finish()
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::standard()
    }
}
