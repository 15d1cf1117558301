use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use backon::{
    BackoffBuilder, BlockingRetryable, ConstantBuilder, ExponentialBuilder, FibonacciBuilder,
    Retryable,
};
use retry_core::Verdict;

use crate::{FAILURE_COUNT, FlakyService, assert_delays_span_range, from_secs};

fn collect_backon_delays(builder: impl BackoffBuilder) -> Vec<Duration> {
    let (service, delays) = (FlakyService::default(), Rc::new(RefCell::new(Vec::new())));
    let recorded_delays = Rc::clone(&delays);
    let call = BlockingRetryable::retry(|| service.call(), builder);
    let _ = call.sleep(move |delay| recorded_delays.borrow_mut().push(delay)).call();
    delays.take()
}

#[test]
fn default_builders_match() {
    assert_eq!(
        collect_backon_delays(ExponentialBuilder::default()),
        collect_attribute_delays!([
            exponential(initial = 1s, max_delay = 60s, max_attempts = 4),
            catch_panics = false
        ])
    );
    assert_eq!(
        collect_backon_delays(ConstantBuilder::default()),
        collect_attribute_delays!([constant(1s, max_attempts = 4), catch_panics = false])
    );
    assert_eq!(
        collect_backon_delays(FibonacciBuilder::default()),
        collect_attribute_delays!([
            fibonacci(initial = 1s, max_delay = 60s, max_attempts = 4),
            catch_panics = false
        ])
    );
}

#[test]
fn builder_parameters_match() {
    let builder = ExponentialBuilder::default()
        .with_min_delay(from_secs(2))
        .with_factor(3.0)
        .with_max_delay(from_secs(20))
        .with_max_times(5);
    assert_eq!(
        collect_backon_delays(builder),
        collect_attribute_delays!(
            [initial = 2s][factor = 3.0][max_delay = 20s][max_attempts = 6],
            exponential
        )
    );
    assert_eq!(
        collect_backon_delays(ConstantBuilder::default().with_delay(from_secs(2))),
        collect_attribute_delays!([constant(2s)], max_attempts = 4)
    );
}

#[test]
fn builders_without_max_delay_or_max_times_match() {
    assert_eq!(
        collect_backon_delays(ExponentialBuilder::default().without_max_delay().with_max_times(10)),
        collect_attribute_delays!(, exponential(initial = 1s, max_attempts = 11))
    );
    assert_eq!(
        collect_backon_delays(ExponentialBuilder::default().without_max_times()),
        collect_attribute_delays!([forever], exponential(initial = 1s))
    );
    assert_eq!(
        collect_backon_delays(FibonacciBuilder::default().without_max_times()),
        collect_attribute_delays!([forever], fibonacci(initial = 1s))
    );
    assert_eq!(collect_attribute_delays!([constant(1s)]).len(), 900);
}

#[test]
fn total_delay_matches_max_elapsed_for_instant_attempts() {
    let builder = ExponentialBuilder::default().without_max_times();
    assert_eq!(
        collect_backon_delays(builder.with_total_delay(Some(from_secs(30)))),
        collect_attribute_delays!([max_elapsed = 30s], exponential(initial = 1s))
    );
}

#[test]
fn backon_jitter_only_increases_delays_and_exceeds_max_delay() {
    let builder =
        ExponentialBuilder::default().with_max_delay(from_secs(1)).with_max_times(FAILURE_COUNT);
    assert_delays_span_range(
        &collect_backon_delays(builder.with_jitter().with_jitter_seed(7)),
        1.0,
        2.0,
    );
    assert_delays_span_range(
        &collect_attribute_delays!([jitter = 0.5], constant(1s), forever),
        0.5,
        1.5,
    );
    assert_delays_span_range(
        &collect_attribute_delays!([jitter = 0.5], constant(1s), max_delay = 1s, forever),
        0.5,
        1.0,
    );
}

#[test]
fn when_and_notify_match() {
    thread_local!(static NOTIFICATIONS: RefCell<Vec<(usize, Duration)>> = RefCell::default());
    use record_notification as f;
    fn record_notification(error: &usize, delay: Duration) {
        NOTIFICATIONS.with_borrow_mut(|notifications| notifications.push((*error, delay)));
    }
    let service = FlakyService::default();
    let call = BlockingRetryable::retry(|| service.call(), ExponentialBuilder::default());
    assert_eq!(
        call.sleep(|_| ()).when(|error| *error < 3).notify(record_notification).call(),
        Err(3)
    );
    assert_eq!(NOTIFICATIONS.take(), [(1, from_secs(1)), (2, from_secs(2))]);

    collect_attribute_delays!([notify = f], when = |error| *error < 3, exponential(initial = 1s));
    assert_eq!(NOTIFICATIONS.take(), [(1, from_secs(1)), (2, from_secs(2))]);
}

#[tokio::test(start_paused = true)]
async fn adjust_matches_classify_with_exact_delays() {
    fn get_adjusted_delay(error: &usize) -> Option<Duration> {
        [from_secs(5), from_secs(1)].get(error - 1).copied()
    }
    let (service, mut delays) = (FlakyService::default(), Vec::new());
    let _ = Retryable::retry(|| async { service.call() }, ExponentialBuilder::default())
        .adjust(|error, _| get_adjusted_delay(error))
        .notify(|_, delay| delays.push(delay))
        .await;
    assert_eq!(delays, [5, 1].map(from_secs));

    use classify_outcome as f;
    fn classify_outcome(outcome: &Result<(), usize>) -> Verdict {
        outcome
            .as_ref()
            .err()
            .and_then(get_adjusted_delay)
            .map_or(Verdict::Done, Verdict::RetryAfterExactly)
    }
    assert_eq!(
        collect_attribute_delays!([classify = f], exponential(initial = 1s, max_attempts = 4)),
        delays
    );
}
