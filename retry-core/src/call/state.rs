//! The state machine behind every driver: it maps a failure to a delay or a reason to give up.

use retry_policy::{DEFAULT_MAX_ELAPSED, DEFAULT_MAX_PANICS};

use super::timers::{AttemptTimer, Stopwatch};
use crate::backoff::nanos::{Nanos, UNLIMITED, to_nanos};
use crate::backoff::{Delays, Limits};
use crate::{Backoff, Clock, GiveUp, Verdict};

/// The progress of one call through its policy. Every retried future contains one, so it is kept
/// to three words.
#[derive(Clone, Copy, Debug)]
pub struct BackoffState {
    pub failure_count: u32,
    /// The number of failures since the schedule was last reset. `max_attempts` bounds it.
    pub schedule_index: u32,
    pub panic_count: u8,
    /// Measures the time limit. `forever` has none, so there it measures the current attempt.
    pub stopwatch: Stopwatch,
    /// Set when `final_attempt` schedules the attempt at the time limit. Comparing times instead
    /// would allow more attempts after a sleep that ends early.
    is_final_attempt: bool,
    slot: SeedOrTimer,
}

/// A policy that needs the timer requests a new seed for each failure instead of caching one.
#[derive(Clone, Copy, Debug)]
enum SeedOrTimer {
    Empty,
    /// The jitter seed, as bytes so that the enum needs no padding.
    Seed([u8; 4]),
    /// Measures the current attempt when the policy has both `reset_after` and limits.
    Timer(AttemptTimer),
}

/// Replacements for the policy's schedule and for the call's random numbers.
pub struct Overrides<'a> {
    pub delays: Option<&'a mut dyn Delays>,
    pub random: Option<u64>,
}

impl BackoffState {
    pub const NEW: Self = Self {
        failure_count: 0,
        schedule_index: 0,
        panic_count: 0,
        stopwatch: Stopwatch::AT_EPOCH,
        is_final_attempt: false,
        slot: SeedOrTimer::Empty,
    };

    /// Records a failure, and returns the delay before the next attempt.
    #[inline(always)]
    pub fn next_delay(
        &mut self,
        policy: &Backoff,
        clock: &impl Clock,
        verdict: &Verdict,
        mut overrides: Option<&mut Overrides<'_>>,
    ) -> Result<Nanos, GiveUp> {
        let seed = if policy.has_jitter() { self.get_seed(clock) } else { 0 };
        let now = if needs_clock(policy) { to_nanos(clock.now()) } else { 0 };
        let index = self.record_failure(policy, now);
        if let Verdict::Done = verdict {
            return Err(GiveUp::Permanent);
        }
        let scheduled = match overrides.as_mut().and_then(|overrides| overrides.delays.as_mut()) {
            Some(delays) => delays.get_delay(index),
            None => policy.schedule.get_delay(index),
        };
        if scheduled.is_past_end && policy.limits != Limits::Forever {
            return Err(GiveUp::Attempts);
        }
        self.check_attempt_limits(policy)?;
        let remaining_time = self.get_remaining_time(policy, now)?;
        let random = || {
            let override_value = overrides.and_then(|overrides| overrides.random);
            override_value.unwrap_or_else(|| generate_random(seed, self.failure_count))
        };
        let (delay, min_delay) = match *verdict {
            Verdict::RetryAfterExactly(delay) => {
                let delay = to_nanos(delay);
                // `remaining_time` exempts the first retry from the default time limit.
                let has_default_limits = policy.limits == Limits::Default;
                if has_default_limits && delay > policy.get_max_retry_after(scheduled.delay) {
                    return Err(GiveUp::Elapsed);
                }
                (delay, delay)
            }
            Verdict::RetryAfter(hint) => {
                let hint = to_nanos(hint);
                let delay =
                    policy.apply_retry_after(scheduled.delay, hint, remaining_time, random());
                (delay.ok_or(GiveUp::Elapsed)?, hint)
            }
            _ => (policy.apply_cap_and_jitter(scheduled.delay, random), 0),
        };
        if !needs_clock(policy) {
            return Ok(delay);
        }
        if self.is_final_attempt {
            return Err(GiveUp::Elapsed);
        }
        let delay = self.apply_time_limit(policy, delay, min_delay, remaining_time)?;
        self.start_attempt_timer(policy, delay, now);
        Ok(delay)
    }

    /// Applies the time limit to a `delay` from [`next_delay`](Self::next_delay) again, because
    /// the sleep starts at the later time `now`.
    pub fn start_delay(
        &mut self,
        policy: &Backoff,
        mut delay: Nanos,
        now: Nanos,
    ) -> Result<Nanos, GiveUp> {
        // The index is zero only after an `Answer::Retry`, which always gets its attempt.
        if self.schedule_index > 0 {
            // A hint counts from the failure, and `next_delay` checked that it ends by the limit.
            delay =
                self.apply_time_limit(policy, delay, 0, self.get_remaining_time(policy, now)?)?;
        }
        self.start_attempt_timer(policy, delay, now);
        Ok(delay)
    }

    /// Increments the counters, and returns the failure's index in the schedule.
    #[inline(always)]
    fn record_failure(&mut self, policy: &Backoff, now: Nanos) -> u32 {
        if policy.has_resettable_limits() {
            self.apply_reset_after(policy, now);
        }
        match policy.limits {
            Limits::Forever
                if self.stopwatch.get_elapsed(now) >= policy.get_forever_reset_threshold() =>
            {
                self.schedule_index = 0;
            }
            Limits::Default if self.schedule_index == 0 => self.restart_time_limit(now),
            _ => {}
        }
        let index = self.schedule_index;
        // `schedule_index` never exceeds `failure_count`, so one check prevents both overflows.
        if self.failure_count < u32::MAX {
            self.failure_count += 1;
            self.schedule_index = index.wrapping_add(1);
        }
        index
    }

    /// Resets the schedule and the limits if the attempt that ended at `now` reached `reset_after`.
    #[cold]
    pub fn apply_reset_after(&mut self, policy: &Backoff, now: Nanos) {
        let SeedOrTimer::Timer(timer) = self.slot else { return };
        if timer.get_elapsed(now) >= policy.reset_after {
            self.reset_limits(policy, now);
        }
    }

    /// Resets everything except `failure_count`, so that attempt numbers keep increasing.
    pub fn reset_limits(&mut self, policy: &Backoff, now: Nanos) {
        (self.schedule_index, self.panic_count) = (0, 0);
        self.restart_timers(policy, now);
    }

    /// Starts measuring the time limit and the current attempt from `now`.
    #[inline]
    pub fn restart_timers(&mut self, policy: &Backoff, now: Nanos) {
        self.restart_time_limit(now);
        self.start_attempt_timer(policy, 0, now);
    }

    #[inline(always)]
    fn restart_time_limit(&mut self, now: Nanos) {
        (self.stopwatch, self.is_final_attempt) = (Stopwatch::starting_at(now), false);
    }

    /// Measures the next attempt from the end of `delay`, if its duration can cause a reset.
    #[inline(always)]
    pub fn start_attempt_timer(&mut self, policy: &Backoff, delay: Nanos, now: Nanos) {
        if policy.limits == Limits::Forever {
            self.stopwatch = Stopwatch::starting_at(now.saturating_add(delay));
        } else if policy.has_resettable_limits() {
            let timer = AttemptTimer::starting_after(delay, now);
            self.slot = timer.map_or(SeedOrTimer::Empty, SeedOrTimer::Timer);
        }
    }

    /// Checks `max_attempts` and the default panic limit.
    #[inline(always)]
    pub fn check_attempt_limits(&self, policy: &Backoff) -> Result<(), GiveUp> {
        let is_exhausted = match policy.max_attempts {
            Some(max_attempts) => self.schedule_index >= max_attempts.get(),
            None => policy.limits == Limits::Default && self.panic_count >= DEFAULT_MAX_PANICS,
        };
        if is_exhausted { Err(GiveUp::Attempts) } else { Ok(()) }
    }

    /// Returns the time until the time limit, or `UNLIMITED` if none is in force.
    #[inline(always)]
    fn get_remaining_time(&self, policy: &Backoff, now: Nanos) -> Result<Nanos, GiveUp> {
        let limit = match policy.limits {
            Limits::MaxAttempts | Limits::Forever => return Ok(UNLIMITED),
            Limits::MaxElapsed => policy.max_elapsed,
            // The default limits always allow one retry, however long the first delay is.
            Limits::Default if self.schedule_index <= 1 => return Ok(UNLIMITED),
            Limits::Default => to_nanos(DEFAULT_MAX_ELAPSED),
        };
        limit.checked_sub(self.stopwatch.get_elapsed(now)).ok_or(GiveUp::Elapsed)
    }

    /// Returns `delay` if it ends within `remaining_time`. Otherwise `final_attempt` shortens it,
    /// but not below `min_delay`.
    #[inline(always)]
    fn apply_time_limit(
        &mut self,
        policy: &Backoff,
        delay: Nanos,
        min_delay: Nanos,
        remaining_time: Nanos,
    ) -> Result<Nanos, GiveUp> {
        if delay < remaining_time || remaining_time == UNLIMITED {
            return Ok(delay);
        }
        let shortest_delay = if policy.final_attempt { min_delay } else { delay };
        if shortest_delay > remaining_time {
            return Err(GiveUp::Elapsed);
        }
        self.is_final_attempt = policy.final_attempt;
        Ok(remaining_time)
    }

    #[inline(always)]
    fn get_seed(&mut self, clock: &impl Clock) -> u32 {
        if let SeedOrTimer::Seed(bytes) = self.slot {
            return u32::from_ne_bytes(bytes);
        }
        let seed = clock.seed();
        if let SeedOrTimer::Empty = self.slot {
            self.slot = SeedOrTimer::Seed(seed.to_ne_bytes());
        }
        seed
    }
}

/// Whether failures are timed. A policy with only an attempt limit never reads the clock.
#[inline(always)]
pub const fn needs_clock(policy: &Backoff) -> bool {
    !matches!(policy.limits, Limits::MaxAttempts) || policy.reset_after != UNLIMITED
}

/// Returns the SplitMix64 output at the position that `seed` and `failure_count` select. Random
/// access means that the state stores a four-byte seed instead of a generator.
#[inline(always)]
fn generate_random(seed: u32, failure_count: u32) -> u64 {
    let position = u64::from(seed) << 32 | u64::from(failure_count);
    let bits = position.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_fits_in_24_bytes() {
        assert_eq!(size_of::<BackoffState>(), 24);
    }
}
