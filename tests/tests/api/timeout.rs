//! The `timeout` option.

use std::time::Duration;

use retry_core::{RetryError, retry, retrying};
use tokio::time::{Instant, sleep};

use crate::support::{Log, Service, TestError, TestResult, secs};

#[tokio::test(start_paused = true)]
async fn each_attempt_gets_the_full_timeout_and_is_dropped_on_expiry() {
    #[retry(constant(1s), timeout = attempt_timeout, attempt = n, notify = |failure, _| log.push(failure))]
    async fn respond_slowly(attempt_timeout: Duration, log: &Log) -> TestResult {
        let _connection = log.track_drop("connection");
        sleep(secs(8 - u64::from(n) * 2)).await;
        Ok(n)
    }
    let (start, log) = (Instant::now(), Log::default());
    assert_eq!(respond_slowly(secs(5), &log).await, Ok(2));
    assert_eq!(start.elapsed(), secs(5 + 1 + 4));
    assert_eq!(log.lines(), ["drop connection", "the attempt timed out", "drop connection"]);
}

#[tokio::test(start_paused = true)]
async fn timeout_error_goes_through_when_and_the_limits() {
    #[retry(timeout = 1s, when = |error| *error != RetryError::TimedOut.into())]
    async fn return_result() -> TestResult {
        std::future::pending().await
    }
    #[retry(timeout = 1s, max_attempts = 2)]
    async fn return_option() -> Option<()> {
        std::future::pending().await
    }
    let start = Instant::now();
    assert_eq!(return_result().await, Err(TestError::Retry(RetryError::TimedOut)));
    assert_eq!(start.elapsed(), secs(1));
    assert_eq!(return_option().await, None);
}

#[tokio::test(start_paused = true)]
async fn timeout_is_evaluated_before_each_attempt() {
    #[retry(constant(1s, max_elapsed = deadline - Instant::now()), timeout = deadline - Instant::now())]
    async fn poll_until_deadline(deadline: Instant) -> Option<()> {
        sleep(secs(50)).await;
        None
    }
    #[retry(constant(0s, max_attempts = 3), timeout = 1s * n, attempt = n)]
    async fn hang_with_growing_timeout() -> Option<()> {
        std::future::pending().await
    }
    let start = Instant::now();
    poll_until_deadline(start + secs(120)).await;
    assert_eq!(start.elapsed().as_secs(), 120);
    hang_with_growing_timeout().await;
    assert_eq!(start.elapsed().as_secs(), 126);
}

#[tokio::test(start_paused = true)]
async fn expired_deadline_ends_the_call_without_another_attempt() {
    #[retry(constant(1s), timeout = deadline - Instant::now(),
        on_give_up = |failure, reason| log.push(format!("{reason:?}: {failure}")))]
    async fn hang_forever(deadline: Instant, log: &Log) -> TestResult {
        log.push("attempt");
        std::future::pending().await
    }
    let (start, log) = (Instant::now(), Log::default());
    assert_eq!(hang_forever(start + secs(5), &log).await, Err(RetryError::TimedOut.into()));
    assert_eq!(log.lines(), ["attempt", "Elapsed: the attempt timed out"]);
    assert_eq!(start.elapsed(), secs(6));
}

#[tokio::test(start_paused = true)]
async fn zero_timeout_skips_the_first_attempt_regardless_of_other_options() {
    struct Client;
    #[retry(timeout = Duration::from_secs(0), on_give_up = |_, reason| log.push(format!("{reason:?}")))]
    impl Client {
        #[retry(forever, when = |_| true)]
        async fn call_forever(service: &Service, log: &Log) -> TestResult {
            service.call()
        }

        #[retry(max_attempts = 1, when = |_| false)]
        async fn call_once(service: &Service, log: &Log) -> TestResult {
            service.call()
        }

        #[retry(classify = |_| retry_core::Verdict::Retry)]
        async fn return_option(service: &Service, log: &Log) -> Option<u32> {
            service.call().ok()
        }
    }
    let (service, log) = (Service::failing(0), Log::default());
    assert_eq!(Client::call_forever(&service, &log).await, Err(RetryError::TimedOut.into()));
    assert_eq!(Client::call_once(&service, &log).await, Err(RetryError::TimedOut.into()));
    assert_eq!(Client::return_option(&service, &log).await, None);
    assert_eq!((service.call_count(), log.lines()), (0, vec!["Elapsed".to_owned(); 3]));
}

#[tokio::test(start_paused = true)]
async fn zero_timeout_returns_the_custom_error() {
    let remaining_time = Duration::ZERO;
    let result = retrying!(timeout(remaining_time, error = "deadline expired"), async || Ok(1));
    assert_eq!(result.await, Err("deadline expired"));
}
