//! The clock of a call that has a `sleep` hook and never reads the time.

use core::time::Duration;

use crate::call::state::needs_clock;
use crate::{Backoff, Clock};

pub struct NoClock;

impl NoClock {
    /// The expansion calls this in a `const` block, so a failure is a compile error.
    #[track_caller]
    pub const fn for_policy(policy: &Backoff) -> Self {
        assert!(
            !needs_clock(policy) && !policy.has_jitter(),
            "this `backoff` has a time limit or jitter, so without std it needs a clock; \
             add `clock = ..`, or use a policy with only `max_attempts` and no jitter"
        );
        Self
    }
}

impl Clock for NoClock {
    fn now(&self) -> Duration {
        Duration::ZERO
    }
}
