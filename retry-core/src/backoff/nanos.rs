//! Delays are computed in 64-bit nanoseconds, which saturate after 584 years.

use core::time::Duration;

pub type Nanos = u64;

/// A saturated duration, or a limit that is not set.
pub const UNLIMITED: Nanos = Nanos::MAX;

/// Converts `duration`, saturating at `UNLIMITED`.
#[inline]
pub const fn to_nanos(duration: Duration) -> Nanos {
    let nanos = duration.as_nanos();
    if nanos < UNLIMITED as u128 { nanos as Nanos } else { UNLIMITED }
}

/// Converts an explicit limit. It saturates below [`UNLIMITED`], so that it differs from an unset
/// limit and a saturated delay exceeds it.
#[inline]
pub const fn to_limit(duration: Duration) -> Nanos {
    match to_nanos(duration) {
        UNLIMITED => UNLIMITED - 1,
        nanos => nanos,
    }
}

/// Converts `nanos`, mapping [`UNLIMITED`] to `Duration::MAX`.
#[inline]
pub const fn to_duration(nanos: Nanos) -> Duration {
    if nanos == UNLIMITED { Duration::MAX } else { Duration::from_nanos(nanos) }
}

/// Returns `None` if `limit` is not set.
pub fn to_optional_duration(limit: Nanos) -> Option<Duration> {
    (limit != UNLIMITED).then(|| to_duration(limit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saturated_duration_converts_back_to_duration_max() {
        assert_eq!(to_duration(to_nanos(Duration::from_secs(u64::MAX / 2))), Duration::MAX);
        assert_eq!(to_duration(to_nanos(Duration::new(3, 7))), Duration::new(3, 7));
    }

    #[test]
    fn saturated_limit_differs_from_an_unset_limit() {
        assert_eq!(to_optional_duration(UNLIMITED), None);
        let expected = Duration::from_nanos(u64::MAX - 1);
        assert_eq!(to_optional_duration(to_limit(Duration::MAX)), Some(expected));
    }
}
