//! The two timers of a call. Both store only a start time, and are read against the call's clock.

use crate::backoff::nanos::Nanos;

/// A start time in nanoseconds. It is signed because a resumed durable call can have started
/// before the clock's epoch.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch(i64);

impl Stopwatch {
    pub const AT_EPOCH: Self = Self(0);

    #[inline]
    pub fn starting_at(start_time: Nanos) -> Self {
        Self::with_elapsed(0, start_time)
    }

    /// Creates a stopwatch that reads `elapsed` at time `now`.
    #[inline]
    pub fn with_elapsed(elapsed: Nanos, now: Nanos) -> Self {
        let to_signed = |nanos| i64::try_from(nanos).unwrap_or(i64::MAX);
        Self(to_signed(now) - to_signed(elapsed))
    }

    /// Returns zero if `now` is before the start time.
    #[inline]
    pub fn get_elapsed(self, now: Nanos) -> Nanos {
        now.saturating_add_signed(-self.0)
    }
}

const NANOS_PER_MILLI: Nanos = 1_000_000;

/// A start time in milliseconds, modulo 2⁴⁰. It measures up to 17 years, and its five bytes fit in
/// `BackoffState` without growing every retried future.
#[derive(Clone, Copy, Debug)]
pub struct AttemptTimer([u8; 5]);

impl AttemptTimer {
    const MODULUS: u64 = 1 << 40;
    /// A larger difference modulo `MODULUS` is negative.
    const MAX_MILLIS: u64 = Self::MODULUS / 2 - 1;

    /// Creates a timer that starts `delay` after `now`, or `None` if `delay` is out of range.
    pub fn starting_after(delay: Nanos, now: Nanos) -> Option<Self> {
        let [low_bytes @ .., _, _, _] = (now.saturating_add(delay) / NANOS_PER_MILLI).to_le_bytes();
        (delay / NANOS_PER_MILLI < Self::MAX_MILLIS).then_some(Self(low_bytes))
    }

    /// Returns zero if `now` is before the start time.
    pub fn get_elapsed(self, now: Nanos) -> Nanos {
        let mut start_bytes = [0; 8];
        start_bytes[..self.0.len()].copy_from_slice(&self.0);
        let start_millis = u64::from_le_bytes(start_bytes);
        let millis = (now / NANOS_PER_MILLI).wrapping_sub(start_millis) % Self::MODULUS;
        if millis <= Self::MAX_MILLIS { millis * NANOS_PER_MILLI } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stopwatch_can_start_before_the_epoch() {
        assert_eq!(Stopwatch::with_elapsed(100, 30).get_elapsed(35), 105);
        assert_eq!(Stopwatch::starting_at(30).get_elapsed(29), 0);
    }

    #[test]
    fn attempt_timer_is_exact_for_whole_milliseconds_across_wraparound() {
        let wrap_time = AttemptTimer::MODULUS * NANOS_PER_MILLI;
        for now in [0, 123_456_789, wrap_time - 1_500_000, 3 * wrap_time] {
            let timer = AttemptTimer::starting_after(700, now).unwrap();
            assert_eq!(timer.get_elapsed(now + 700), 0);
            assert_eq!(timer.get_elapsed(now + 700 + 5 * NANOS_PER_MILLI), 5 * NANOS_PER_MILLI);
        }
    }

    #[test]
    fn attempt_timer_reads_zero_before_its_start_time() {
        let max_delay = (AttemptTimer::MAX_MILLIS - 1) * NANOS_PER_MILLI;
        for delay in [NANOS_PER_MILLI, max_delay] {
            assert_eq!(AttemptTimer::starting_after(delay, 0).unwrap().get_elapsed(0), 0);
        }
        assert!(AttemptTimer::starting_after(Nanos::MAX, 0).is_none());
    }
}
