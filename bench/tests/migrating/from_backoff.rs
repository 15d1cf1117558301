use std::cell::Cell;
use std::time::{Duration, Instant};

use backoff::Error;
use backoff::backoff::Backoff;
use backoff::exponential::ExponentialBackoff;

use crate::{FAILURE_COUNT, FlakyService, assert_delays_span_range, from_secs};

struct ManualClock(Cell<Instant>);

impl Default for ManualClock {
    fn default() -> Self {
        Self(Cell::new(Instant::now()))
    }
}

impl backoff::Clock for ManualClock {
    fn now(&self) -> Instant {
        self.0.get()
    }
}

type Policy = ExponentialBackoff<ManualClock>;

fn build_policy_without_jitter() -> Policy {
    Policy { randomization_factor: 0.0, ..Policy::default() }
}

fn collect_backoff_delays(mut policy: Policy) -> Vec<Duration> {
    policy.reset();
    let next_delay = || {
        let delay = policy.next_backoff()?;
        policy.clock.0.set(policy.clock.0.get() + delay);
        Some(delay)
    };
    std::iter::from_fn(next_delay).take(FAILURE_COUNT).collect()
}

/// backoff rounds each delay before multiplying it, so delays agree only to the millisecond.
fn truncate_to_millis(delays: Vec<Duration>) -> Vec<u128> {
    delays.iter().map(Duration::as_millis).collect()
}

#[test]
fn default_policy_matches() {
    assert_eq!(
        truncate_to_millis(collect_backoff_delays(build_policy_without_jitter())),
        truncate_to_millis(collect_attribute_delays!(, jitter = 0))
    );
    assert_eq!(
        truncate_to_millis(collect_backoff_delays(build_policy_without_jitter())),
        truncate_to_millis(collect_attribute_delays!([max_elapsed = 15m], jitter = 0))
    );
    let constant_policy = Policy { multiplier: 1.0, max_elapsed_time: None, ..Policy::default() };
    assert_delays_span_range(&collect_backoff_delays(constant_policy), 0.25, 0.75);
    assert_delays_span_range(&collect_attribute_delays!([forever], factor = 1), 0.25, 0.75);
}

#[test]
fn policy_parameters_match() {
    let build_policy = |max_elapsed_time| Policy {
        initial_interval: from_secs(2),
        multiplier: 3.0,
        max_interval: from_secs(20),
        max_elapsed_time,
        ..build_policy_without_jitter()
    };
    assert_eq!(
        collect_backoff_delays(build_policy(Some(from_secs(30)))),
        collect_attribute_delays!(
            [initial = 2s][factor = 3.0][max_delay = 20s][max_elapsed = 30s],
            jitter = 0
        )
    );
    assert_eq!(
        collect_backoff_delays(build_policy(None)),
        collect_attribute_delays!(
            [initial = 2s][factor = 3.0][max_delay = 20s][forever],
            jitter = 0
        )
    );
}

#[test]
fn backoff_jitter_exceeds_max_interval() {
    let policy = Policy {
        initial_interval: from_secs(20),
        max_interval: from_secs(20),
        randomization_factor: 0.25,
        max_elapsed_time: None,
        ..Policy::default()
    };
    assert_delays_span_range(&collect_backoff_delays(policy), 15.0, 25.0);
    assert_delays_span_range(
        &collect_attribute_delays!([jitter = 0.25], constant(20s), forever),
        15.0,
        25.0,
    );
    assert_delays_span_range(
        &collect_attribute_delays!([jitter = 0.25][max_delay = 20s], initial = 20s, forever),
        15.0,
        20.0,
    );
}

/// Returns the delays that `retry_notify` reports on a schedule of 2s, 6s, 18s.
async fn collect_notified_delays(classify_error: impl Fn(usize) -> Error<usize>) -> Vec<Duration> {
    let (service, mut delays) = (FlakyService::default(), Vec::new());
    let policy =
        Policy { initial_interval: from_secs(2), multiplier: 3.0, ..build_policy_without_jitter() };
    let call = || async { service.call().map_err(&classify_error) };
    let _ = backoff::future::retry_notify(policy, call, |_, delay| delays.push(delay)).await;
    delays
}

#[tokio::test(start_paused = true)]
async fn permanent_error_ends_the_call() {
    use is_transient as f;
    fn is_transient(error: &usize) -> bool {
        *error < 3
    }
    let classify_error = |error| {
        if is_transient(&error) { Error::transient(error) } else { Error::permanent(error) }
    };
    assert_eq!(
        collect_notified_delays(classify_error).await,
        collect_attribute_delays!([when = f][initial = 2s][factor = 3.0], jitter = 0)
    );
}

#[tokio::test(start_paused = true)]
async fn backoff_hint_replaces_delay_without_advancing_schedule() {
    use get_hint as f;
    fn get_hint(error: &usize) -> Option<Duration> {
        [from_secs(5), from_secs(1)].get(error - 1).copied()
    }
    let classify_error = |error| match get_hint(&error) {
        Some(hint) => Error::retry_after(error, hint),
        None if error < 4 => Error::transient(error),
        None => Error::permanent(error),
    };
    assert_eq!(collect_notified_delays(classify_error).await, [5, 1, 2].map(from_secs));
    assert_eq!(
        collect_attribute_delays!(
            [retry_after = f][initial = 2s][factor = 3.0],
            jitter = 0,
            max_attempts = 4
        ),
        [5, 6, 18].map(from_secs)
    );
}

#[test]
fn reset_restarts_the_schedule() {
    #[retry_core::retry(forever(initial = 2s, reset_after = 10m))]
    fn call_with_retry(
        service: &FlakyService,
        time: &retry_core::testing::VirtualTime,
    ) -> Option<()> {
        let call_number = service.call().unwrap_err();
        time.advance(from_secs(if call_number == 3 { 600 } else { 0 }));
        (call_number == 4).then_some(())
    }
    let time = retry_core::testing::VirtualTime::start();
    call_with_retry(&FlakyService::default(), &time);

    let mut policy =
        Policy { initial_interval: from_secs(2), multiplier: 2.0, ..build_policy_without_jitter() };
    let mut delays = Vec::new();
    for failure_count in [2, 1] {
        policy.reset();
        delays.extend((0..failure_count).filter_map(|_| policy.next_backoff()));
    }
    assert_eq!(time.sleeps(), delays);
}
