//! Converts the computed value of a numeric option.

use core::time::Duration;

use super::probe::{Probe, define_diagnostic};

/// Clamps an integer of any type to a `u32`.
#[inline]
pub fn to_attempt_count<U>(count: impl Integer<U>, _: U) -> u32 {
    count.try_into().map_or(u32::MAX, |count| count.clamp(0, u32::MAX.into()) as u32)
}

#[diagnostic::on_unimplemented(
    message = "`max_attempts` takes an integer, not `{Self}`",
    label = "for a limit that may be absent, build a `Backoff` and write `backoff = ..`"
)]
pub trait Integer<U>: TryInto<i128> {}

#[diagnostic::do_not_recommend]
impl<N: TryInto<i128>, U> Integer<U> for N {}

define_diagnostic! { OptionalDuration:
    message = "this option takes a `Duration`, not an `Option`",
    label = "for no limit when it is `None`, write `.unwrap_or(Duration::MAX)`"
}

// A type that is not yet inferred matches the first level, and so becomes `Duration`.
impl Probe<Duration> {
    #[inline(always)]
    pub fn __retry_expect_duration(&self, _: &(), value: Duration) -> Duration {
        value
    }
}

impl<T> Probe<Option<T>, 1> {
    pub fn __retry_expect_duration(&self, _: &dyn OptionalDuration, _: Option<T>) -> Duration {
        Duration::MAX
    }
}

/// Any other type gets rustc's own mismatch error.
impl<T> Probe<T, 2> {
    pub fn __retry_expect_duration(&self, _: &(), value: Duration) -> Duration {
        value
    }
}
