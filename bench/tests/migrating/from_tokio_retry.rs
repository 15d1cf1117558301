use std::time::Duration;

use tokio::time::Instant;
use tokio_retry::strategy::{ExponentialBackoff, FibonacciBackoff, FixedInterval, jitter};
use tokio_retry::{Retry, RetryIf};

use crate::{FAILURE_COUNT, FlakyService, assert_delays_span_range, from_secs};

async fn collect_tokio_retry_delays(strategy: impl Iterator<Item = Duration>) -> Vec<Duration> {
    let (service, mut delays) = (FlakyService::default(), Vec::new());
    let _ =
        Retry::start(strategy.inspect(|delay| delays.push(*delay)), || async { service.call() })
            .await;
    delays
}

#[tokio::test(start_paused = true)]
async fn strategies_match() {
    assert_eq!(
        collect_tokio_retry_delays(ExponentialBackoff::from_millis(10).take(3)).await,
        collect_attribute_delays!([exponential(initial = 10ms, factor = 10)][max_attempts = 4])
    );
    assert_eq!(
        collect_tokio_retry_delays(ExponentialBackoff::from_millis(2).factor(50).take(3)).await,
        collect_attribute_delays!([exponential(initial = 100ms, factor = 2)][max_attempts = 4])
    );
    assert_eq!(
        collect_tokio_retry_delays(FixedInterval::from_millis(100).take(3)).await,
        collect_attribute_delays!([constant(100ms)][max_attempts = 4])
    );
    let iterator = [3, 1, 2].map(from_secs).into_iter();
    assert_eq!(
        collect_tokio_retry_delays(iterator).await,
        collect_attribute_delays!(, delays = [3, 1, 2].map(from_secs))
    );
}

#[tokio::test(start_paused = true)]
async fn strategy_without_take_matches_forever() {
    let delays =
        collect_tokio_retry_delays(FibonacciBackoff::from_millis(100).max_delay(from_secs(20)))
            .await;
    assert_eq!(delays.len(), FAILURE_COUNT);
    assert_eq!(
        delays,
        collect_attribute_delays!([fibonacci(initial = 100ms)][max_delay = 20s][forever])
    );
    assert_eq!(
        collect_attribute_delays!([fibonacci(initial = 100ms)][forever]).last(),
        Some(&from_secs(60))
    );
}

#[tokio::test(start_paused = true)]
async fn jitter_matches_full_jitter_below_max_delay() {
    let strategy = ExponentialBackoff::from_millis(10).max_delay(from_secs(20)).map(jitter);
    assert_delays_span_range(&collect_tokio_retry_delays(strategy).await, 0.0, 20.0);
    let delays = collect_attribute_delays!(
        [exponential(initial = 10ms, factor = 10)][max_delay = 20s][jitter = full][forever]
    );
    assert_delays_span_range(&delays, 0.0, 20.0);
}

#[tokio::test(start_paused = true)]
async fn retry_if_matches_when() {
    use is_transient as f;
    fn is_transient(error: &usize) -> bool {
        *error < 3
    }
    let (service, start) = (FlakyService::default(), Instant::now());
    let call =
        RetryIf::start(FixedInterval::from_millis(100), || async { service.call() }, is_transient);
    assert_eq!(call.await, Err(3));
    assert_eq!(
        start.elapsed(),
        collect_attribute_delays!([constant(100ms)][when = f]).iter().sum()
    );
}
