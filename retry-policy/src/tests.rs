extern crate std;

use core::time::Duration;
use std::string::ToString;

use crate::ScheduleKind::{Backoff, Constant, Delays, Exponential, Fibonacci, Linear, Standard};
use crate::Value::{Computed, Literal};
use crate::{JitterSpec, PolicyKey, PolicySpec, ScheduleKind, Value};

fn make_millis(millis: u64) -> Option<Value<Duration>> {
    Some(Literal(Duration::from_millis(millis)))
}

fn make_spec<'a>(schedule: ScheduleKind) -> PolicySpec<'a> {
    PolicySpec { schedule, ..PolicySpec::default() }
}

#[track_caller]
fn assert_valid(spec: PolicySpec<'_>) {
    assert_eq!(spec.validate().map_err(|error| error.to_string()), Ok(()));
}

#[track_caller]
fn assert_invalid(spec: PolicySpec<'_>, expected_key: PolicyKey, expected_text: &str) {
    let error = spec.validate().unwrap_err();
    assert_eq!(error.key, expected_key, "{error}");
    assert!(error.to_string().contains(expected_text), "{error}");
}

#[test]
fn schedule_options_apply_only_to_their_schedules() {
    for schedule in [Standard, Exponential, Linear, Fibonacci, Delays, Backoff] {
        let spec = make_spec(schedule);
        assert_valid(spec);
        let accepted = [
            PolicySpec { initial: Some(Computed), ..spec }.validate().is_ok(),
            PolicySpec { factor: Some(Computed), ..spec }.validate().is_ok(),
            PolicySpec { step: Some(Computed), ..spec }.validate().is_ok(),
        ];
        let expected = match schedule {
            Standard | Exponential => [true, true, false],
            Linear => [true, false, true],
            Fibonacci => [true, false, false],
            _ => [false; 3],
        };
        assert_eq!(accepted, expected, "{schedule:?}");
    }
    assert_invalid(make_spec(Constant), PolicyKey::Schedule, "requires a delay");
}

#[test]
fn conflict_reports_both_keys() {
    let forever = PolicySpec { forever: true, ..make_spec(Backoff) };
    for (spec, key, conflicting_key) in [
        (PolicySpec { step: Some(Computed), ..forever }, "step", "schedule"),
        (PolicySpec { max_attempts: Some(Computed), ..forever }, "max_attempts", "forever"),
        (PolicySpec { max_elapsed: Some(Computed), ..forever }, "max_elapsed", "forever"),
        (PolicySpec { final_attempt: true, ..forever }, "final_attempt", "forever"),
    ] {
        let error = spec.validate().unwrap_err();
        assert_eq!(error.key.as_str(), key);
        assert_eq!(error.conflicting_key.map(PolicyKey::as_str), Some(conflicting_key));
    }
}

#[test]
fn range_error_quotes_the_value() {
    let spec = PolicySpec::default();
    for (factor, text) in [(0.5, "is 0.5"), (f64::INFINITY, "is inf"), (f64::NAN, "is NaN")] {
        let factor = Some(Literal(factor));
        assert_invalid(PolicySpec { factor, ..spec }, PolicyKey::Factor, text);
    }
    for (fraction, text) in [(-0.1, "is -0.1"), (50.0, "is 50.0"), (f64::NAN, "is NaN")] {
        let jitter = Some(JitterSpec::Fraction(Literal(fraction)));
        assert_invalid(PolicySpec { jitter, ..spec }, PolicyKey::Jitter, text);
    }
    for (count, text) in [(0, "is 0"), (-1, "is -1"), (10_000_001, "is 10000001")] {
        let max_attempts = Some(Literal(count));
        assert_invalid(PolicySpec { max_attempts, ..spec }, PolicyKey::MaxAttempts, text);
    }
}

#[test]
fn range_bounds_are_inclusive() {
    for (fraction, count) in [(0.0, 1), (1.0, 10_000_000)] {
        assert_valid(PolicySpec {
            factor: Some(Literal(1.0)),
            jitter: Some(JitterSpec::Fraction(Literal(fraction))),
            max_attempts: Some(Literal(count)),
            ..PolicySpec::default()
        });
    }
}

#[test]
fn max_delay_may_not_shorten_an_explicit_delay() {
    let spec = PolicySpec { max_delay: make_millis(100), ..PolicySpec::default() };
    assert_valid(spec);
    assert_valid(PolicySpec { initial: make_millis(100), ..spec });
    assert_invalid(PolicySpec { initial: make_millis(101), ..spec }, PolicyKey::MaxDelay, "101ms");
    let delays = [Computed, Literal(Duration::from_secs(2))];
    let list = PolicySpec { schedule: Delays, delays: Some(&delays), ..spec };
    assert_invalid(list, PolicyKey::MaxDelay, "an entry of `delays` (2s)");
}

#[test]
fn zero_max_delay_requires_zero_initial() {
    let spec = PolicySpec { max_delay: make_millis(0), ..PolicySpec::default() };
    assert_invalid(spec, PolicyKey::MaxDelay, "`max_delay` is zero");
    assert_valid(PolicySpec { initial: make_millis(0), ..spec });
    assert_valid(PolicySpec { schedule: Backoff, ..spec });
}

#[test]
fn first_delay_must_be_below_the_default_time_limit() {
    let spec = PolicySpec { initial: make_millis(900_000), ..make_spec(Constant) };
    assert_invalid(spec, PolicyKey::Initial, "default time limit of 15 minutes");
    assert_valid(PolicySpec { initial: make_millis(899_999), ..spec });
    assert_valid(PolicySpec { max_attempts: Some(Computed), ..spec });
    assert_valid(PolicySpec { max_elapsed: Some(Computed), ..spec });
    assert_valid(PolicySpec { forever: true, ..spec });
    assert_valid(PolicySpec { inherits_limits: true, ..spec });
}

#[test]
fn max_elapsed_must_exceed_the_shortest_first_delay() {
    let spec = PolicySpec { max_elapsed: make_millis(250), ..PolicySpec::default() };
    assert_invalid(spec, PolicyKey::MaxElapsed, "(500ms) reaches `max_elapsed` (250ms)");
    assert_valid(PolicySpec { max_elapsed: make_millis(251), ..spec });
    assert_valid(PolicySpec { max_delay: make_millis(499), ..spec });
    assert_valid(PolicySpec { max_delay: Some(Computed), ..spec });
    assert_valid(PolicySpec { initial: Some(Computed), ..spec });
    assert_valid(PolicySpec { jitter: Some(JitterSpec::Full), ..spec });
    assert_valid(PolicySpec { schedule: Delays, ..spec });
    assert_valid(PolicySpec { is_attended: true, ..spec });
    assert_valid(PolicySpec { final_attempt: true, ..spec });
}

#[test]
fn zero_max_elapsed_error_names_forever() {
    for schedule in [Standard, Delays, Backoff] {
        let spec = PolicySpec { max_elapsed: make_millis(0), ..make_spec(schedule) };
        assert_invalid(spec, PolicyKey::MaxElapsed, "`forever`");
    }
}

#[test]
fn final_attempt_requires_a_possible_time_limit() {
    let spec = PolicySpec { final_attempt: true, ..PolicySpec::default() };
    assert_invalid(spec, PolicyKey::FinalAttempt, "requires `max_elapsed`");
    assert_valid(PolicySpec { max_elapsed: Some(Computed), ..spec });
    assert_valid(PolicySpec { schedule: Backoff, ..spec });
    assert_valid(PolicySpec { inherits_limits: true, ..spec });
}

#[test]
fn reset_after_is_valid_combined_with_limits_unless_zero() {
    let spec = PolicySpec { reset_after: make_millis(1), ..PolicySpec::default() };
    assert_valid(spec);
    assert_valid(PolicySpec { max_attempts: Some(Literal(3)), ..spec });
    let zero = PolicySpec { reset_after: make_millis(0), ..spec };
    assert_invalid(zero, PolicyKey::ResetAfter, "`reset_after` is zero");
    assert_valid(PolicySpec { forever: true, ..zero });
}
