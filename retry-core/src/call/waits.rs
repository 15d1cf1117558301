//! A dry run of a policy.

use core::time::Duration;

use super::state::BackoffState;
use crate::backoff::Limits;
use crate::backoff::nanos::to_duration;
use crate::{Backoff, Clock, Verdict};

/// The iterator that [`Backoff::waits`] returns. It ends where the limits would end a call.
#[derive(Clone, Debug)]
#[must_use]
pub struct Waits {
    policy: Backoff,
    clock: SimulatedClock,
    /// `None` after the policy has given up.
    state: Option<BackoffState>,
}

/// Reads the sum of the delays so far.
#[derive(Clone, Debug)]
struct SimulatedClock(Duration);

impl Clock for SimulatedClock {
    fn now(&self) -> Duration {
        self.0
    }
}

impl Backoff {
    /// Returns the delays of a call whose attempts all fail instantly. To drive a real loop, whose
    /// attempts take time, use [`Retries`](crate::Retries).
    pub fn waits(&self) -> Waits {
        let clock = SimulatedClock(Duration::ZERO);
        Waits { policy: *self, clock, state: Some(BackoffState::NEW) }
    }
}

impl IntoIterator for Backoff {
    type Item = Duration;
    type IntoIter = Waits;

    fn into_iter(self) -> Waits {
        self.waits()
    }
}

impl Iterator for Waits {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        let mut state = self.state.take()?;
        let delay = state.next_delay(&self.policy, &self.clock, &Verdict::Retry, None).ok()?;
        let delay = to_duration(delay);
        // `forever` has no time limit, and advancing the clock would eventually saturate it.
        if self.policy.limits != Limits::Forever {
            self.clock.0 = self.clock.0.saturating_add(delay);
        }
        self.state = Some(state);
        Some(delay)
    }
}
