//! Builds a policy the way the attribute and config files specify one: a named schedule with
//! default parameters, then a setter for each option.

use core::time::Duration;

use retry_policy::{DEFAULT_FACTOR, DEFAULT_INITIAL};

use super::nanos::{UNLIMITED, to_nanos};
use super::schedule::{Factor, Schedule};
use super::{Backoff, Limits};

pub const STANDARD: Backoff = Backoff::standard();
pub const EXPONENTIAL: Backoff = Backoff::exponential(DEFAULT_INITIAL, DEFAULT_FACTOR);
pub const CONSTANT: Backoff = Backoff::constant(Duration::ZERO);
pub const LINEAR: Backoff = Backoff::linear(DEFAULT_INITIAL, DEFAULT_INITIAL);
pub const FIBONACCI: Backoff = Backoff::fibonacci(DEFAULT_INITIAL);

/// Sets the first delay. Call it before the other setters, because the default `step` and the cap
/// of `forever` derive from it.
#[inline]
pub const fn with_initial(mut policy: Backoff, delay: Duration) -> Backoff {
    let delay = to_nanos(delay);
    match &mut policy.schedule {
        Schedule::Standard(initial, _)
        | Schedule::Exponential(initial, _)
        | Schedule::Constant(initial)
        | Schedule::Fibonacci(initial) => *initial = delay,
        Schedule::Linear(initial, step) => (*initial, *step) = (delay, delay),
        Schedule::Delays(_) => {}
    }
    policy
}

/// Sets the factor of a standard or exponential schedule.
#[inline]
pub const fn with_factor(mut policy: Backoff, factor: f64) -> Backoff {
    if let Schedule::Standard(_, field) | Schedule::Exponential(_, field) = &mut policy.schedule {
        *field = Factor::new(factor);
    }
    policy
}

/// Sets the step of a linear schedule.
#[inline]
pub const fn with_step(mut policy: Backoff, step: Duration) -> Backoff {
    if let Schedule::Linear(_, field) = &mut policy.schedule {
        *field = to_nanos(step);
    }
    policy
}

/// Applies the cap of `forever` without removing any limit. If `policy` is already `forever`, the
/// schedule's default limits are restored.
pub const fn with_forever_cap(mut policy: Backoff) -> Backoff {
    policy.max_delay = policy.forever().max_delay;
    if let Limits::Forever = policy.limits {
        policy.limits = Limits::default_for(&policy.schedule);
    }
    policy
}

/// Combines the schedule of `own` with the limits and the explicit cap and jitter of `shared`.
///
/// `own` must already have its `initial`. The function's other options are set on the result.
pub const fn inherit_limits(own: Backoff, shared: Backoff) -> Backoff {
    let is_list = matches!(own.schedule, Schedule::Delays(_));
    let mut policy = own;
    policy.reset_after = shared.reset_after;
    policy.final_attempt = shared.final_attempt;
    if shared.has_explicit_jitter() {
        policy.jitter = shared.jitter;
    }
    // An inherited cap, like a default one, does not shorten a delay that the function sets.
    if shared.has_explicit_max_delay() && !is_list {
        policy.max_delay = super::max(shared.max_delay, own.schedule.first_delay());
    }
    if let Limits::Forever = shared.limits {
        // The end of the function's own list is a limit, which replaces `forever`.
        return if is_list { policy } else { policy.forever() };
    }
    if shared.max_elapsed != UNLIMITED {
        (policy.max_elapsed, policy.limits) = (shared.max_elapsed, Limits::MaxElapsed);
    }
    match get_attempt_limit(&shared) {
        Some(attempt_count) => policy.max_attempts(attempt_count),
        None => policy,
    }
}

/// Returns the lower of `max_attempts` and the attempt count that a `delays` list allows.
const fn get_attempt_limit(policy: &Backoff) -> Option<u32> {
    match (&policy.schedule, policy.max_attempts) {
        (Schedule::Delays(list), Some(max)) if list.len() < max.get() as usize => {
            Some(list.len() as u32 + 1)
        }
        (Schedule::Delays(list), None) => Some((list.len() as u32).saturating_add(1)),
        (_, Some(max)) => Some(max.get()),
        (_, None) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const MINUTE: Duration = Duration::from_secs(60);
    const OWN: Backoff = Backoff::linear(SECOND, SECOND);
    const LIST: Backoff = Backoff::delays(&[SECOND, MINUTE]);

    #[test]
    fn explicit_options_are_inherited() {
        let set_options = |policy: Backoff| {
            let limited = policy.max_attempts(4).max_elapsed(MINUTE).final_attempt();
            limited.reset_after(MINUTE).max_delay(5 * SECOND).full_jitter()
        };
        assert_eq!(inherit_limits(OWN, set_options(STANDARD)), set_options(OWN));
    }

    #[test]
    fn default_cap_and_jitter_are_not_inherited() {
        assert_eq!(inherit_limits(OWN, STANDARD), OWN);
        assert_eq!(inherit_limits(OWN, Backoff::constant(5 * MINUTE).forever()), OWN.forever());
    }

    #[test]
    fn inherited_cap_does_not_shorten_an_explicit_delay() {
        let (shared, own) = (STANDARD.max_delay(SECOND), Backoff::constant(MINUTE));
        assert_eq!(inherit_limits(own, shared), own.max_delay(MINUTE));
        assert_eq!(inherit_limits(LIST, shared), LIST);
    }

    #[test]
    fn shared_list_length_becomes_max_attempts() {
        assert_eq!(inherit_limits(OWN, LIST), OWN.max_attempts(3));
        assert_eq!(inherit_limits(OWN, LIST.max_attempts(9)), OWN.max_attempts(3));
        assert_eq!(inherit_limits(OWN, LIST.max_attempts(2)), OWN.max_attempts(2));
        assert_eq!(inherit_limits(OWN, LIST.forever()), OWN.forever());
    }

    #[test]
    fn own_list_replaces_a_shared_forever() {
        assert_eq!(inherit_limits(LIST, STANDARD.forever()), LIST);
    }

    #[test]
    fn forever_cap_leaves_limits_in_force() {
        assert_eq!(with_forever_cap(OWN), OWN.max_delay(MINUTE));
        assert_eq!(with_forever_cap(OWN.forever()), OWN.max_delay(MINUTE));
        assert_eq!(with_forever_cap(OWN.max_attempts(3)), OWN.forever().max_attempts(3));
        assert_eq!(with_forever_cap(LIST.forever()), LIST);
    }
}
