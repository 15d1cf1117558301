//! The `reset_after` option of the attribute, combined with limits.

use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Backoff, Budget, retry, retrying};
use tokio::time::{Instant, sleep};

use crate::support::{Service, TestError, TestResult, secs};

/// Returns the delays, in seconds, of a block with these options that always fails. The attempt
/// numbered `slow_attempt` runs for `seconds`, and the others fail immediately.
macro_rules! collect_delays {
    (slow_attempt = $number:literal, seconds = $seconds:literal, $($options:tt)*) => {{
        let time = VirtualTime::start();
        retrying!($($options)*, attempt = n, || -> TestResult {
            if n == $number {
                time.advance(secs($seconds));
            }
            Err(TestError::Call(n))
        })
        .unwrap_err();
        time.sleeps().iter().map(Duration::as_secs).collect::<Vec<_>>()
    }};
}

#[test]
fn long_attempt_resets_the_schedule_and_max_attempts() {
    let after_reset = collect_delays! {
        slow_attempt = 3, seconds = 60, linear(initial = 1s, max_attempts = 3), reset_after = 1m
    };
    let below_threshold = collect_delays! {
        slow_attempt = 3, seconds = 59, linear(initial = 1s, max_attempts = 3), reset_after = 1m
    };
    assert_eq!(after_reset, [1, 2, 1, 2]);
    assert_eq!(below_threshold, [1, 2]);
}

#[test]
fn long_attempt_restarts_max_elapsed_from_its_end() {
    let long_first_attempt = collect_delays! {
        slow_attempt = 1, seconds = 3000, constant(4s, max_elapsed = 10s), reset_after = 1m
    };
    let with_final_attempt = collect_delays! {
        slow_attempt = 2, seconds = 3000, constant(4s, max_elapsed = 10s), reset_after = 1m, final_attempt
    };
    assert_eq!(long_first_attempt, [4, 4]);
    assert_eq!(with_final_attempt, [4, 4, 4, 2]);
}

#[test]
fn long_attempt_restarts_a_delay_list_and_the_default_limit() {
    let delay_list = collect_delays! {
        slow_attempt = 3, seconds = 60, delays(1s, 2s), reset_after = 1m
    };
    let default_limit = collect_delays! {
        slow_attempt = 2, seconds = 3000, constant(6m), reset_after = 1m
    };
    assert_eq!(delay_list, [1, 2, 1, 2]);
    assert_eq!(default_limit, [360; 3]);
}

#[test]
fn limits_have_no_default_reset_after() {
    let delays = collect_delays! {
        slow_attempt = 2, seconds = 3000, linear(initial = 1s, max_attempts = 3)
    };
    assert_eq!(delays, [1, 2]);
}

#[test]
fn reset_after_does_not_refill_the_budget() {
    let budget = Budget::new(2);
    let delays = collect_delays! {
        slow_attempt = 2, seconds = 10, linear(initial = 1s, max_attempts = 9), reset_after = 5s, budget = &budget
    };
    assert_eq!(delays, [1, 1]);
}

#[test]
fn reset_after_combines_with_a_backoff_value() {
    let policy = Backoff::linear(secs(1), secs(1)).max_attempts(3);
    let in_attribute = collect_delays! {
        slow_attempt = 3, seconds = 60, backoff = policy, reset_after = 1m
    };
    let in_value = collect_delays! {
        slow_attempt = 3, seconds = 60, backoff = policy.reset_after(1m)
    };
    assert_eq!([in_attribute, in_value], [[1, 2, 1, 2]; 2]);
}

#[tokio::test(start_paused = true)]
async fn delays_and_hooks_do_not_count_as_attempt_time() {
    #[retry(constant(2m, max_attempts = 3), reset_after = 1m, notify = async |_, _| sleep(2m).await)]
    async fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    assert_eq!(call_service(&Service::failing(9)).await, Err(TestError::Call(3)));
}

#[tokio::test(start_paused = true)]
async fn attempt_is_timed_from_the_end_of_a_slow_sleep_hook() {
    #[retry(constant(1s, max_attempts = 3), reset_after = 1m, sleep = async |_| sleep(2m).await)]
    async fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    assert_eq!(call_service(&Service::failing(9)).await, Err(TestError::Call(3)));
}

#[test]
fn attempt_is_timed_from_the_end_of_a_shortened_sleep_hook() {
    #[retry(constant(1h, max_attempts = 3), reset_after = 1m, sleep = |_| (), attempt = n)]
    fn call_service(service: &Service, time: &VirtualTime) -> TestResult {
        if n == 3 {
            time.advance(secs(60));
        }
        service.call()
    }
    let time = VirtualTime::start();
    assert_eq!(call_service(&Service::always_failing(), &time), Err(TestError::Call(5)));
}

#[tokio::test(start_paused = true)]
async fn shared_reset_after_applies_to_an_own_limit() {
    struct Consumer;
    #[retry(constant(1s, max_attempts = 2), reset_after = 1m)]
    impl Consumer {
        #[retry(max_elapsed = 10m, attempt = n)]
        async fn consume_queue(service: &Service) -> TestResult {
            if n < 4 {
                sleep(secs(3000)).await;
            }
            service.call()
        }
    }
    let start = Instant::now();
    assert_eq!(Consumer::consume_queue(&Service::always_failing()).await, Err(TestError::Call(4)));
    assert_eq!(start.elapsed(), secs(3 * 3001));
}
