//! The `final_attempt` option of the attribute.

use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Backoff, Verdict, retry, retrying};
use tokio::time::{Instant, sleep};

use crate::support::{Log, Service, TestError, TestResult, block_on_send, secs};

/// Returns the delays, in seconds, of a block with these options that always fails immediately.
macro_rules! collect_delays {
    ($($options:tt)*) => {{
        let (time, service) = (VirtualTime::start(), Service::always_failing());
        retrying!($($options)*, || service.call()).unwrap_err();
        time.sleeps().iter().map(Duration::as_secs).collect::<Vec<_>>()
    }};
}

#[test]
fn last_delay_is_shortened_to_end_at_max_elapsed() {
    #[retry(exponential(initial = 1s), max_elapsed = 60s, final_attempt)]
    fn poll_export(time: &VirtualTime) -> Option<Duration> {
        Some(time.elapsed()).filter(|elapsed| *elapsed >= secs(40))
    }
    let time = VirtualTime::start();
    assert_eq!(poll_export(&time), Some(secs(60)));
    assert_eq!(time.sleeps(), [1, 2, 4, 8, 16, 29].map(secs));
}

#[test]
fn exactly_one_attempt_starts_at_the_limit() {
    assert_eq!(collect_delays!(constant(4s), max_elapsed = 10s, final_attempt), [4, 4, 2]);
    assert_eq!(collect_delays!(constant(5s), max_elapsed = 10s, final_attempt), [5, 5]);
    assert_eq!(collect_delays!(constant(1m), max_elapsed = 10s, final_attempt), [10]);
}

#[test]
fn count_limits_still_apply() {
    assert_eq!(
        collect_delays!(constant(4s, max_attempts = 3), max_elapsed = 10s, final_attempt),
        [4, 4]
    );
    assert_eq!(collect_delays!(delays(1s, 2s), max_elapsed = 10s, final_attempt), [1, 2]);
    assert_eq!(collect_delays!(delays(1s, 20s, 1s), max_elapsed = 10s, final_attempt), [1, 9]);
    assert_eq!(
        collect_delays!(delays = vec![1s, 20s, 1s], max_elapsed = 10s, final_attempt),
        [1, 9]
    );
}

#[test]
fn final_attempt_never_starts_before_a_hint_expires() {
    assert_eq!(
        collect_delays!(constant(7s), max_elapsed = 10s, final_attempt, retry_after = |_| Some(3s)),
        [7, 3]
    );
    assert_eq!(
        collect_delays!(constant(7s), max_elapsed = 10s, final_attempt, retry_after = |_| Some(4s)),
        [7]
    );
    assert_eq!(
        collect_delays!(
            constant(1s),
            max_elapsed = 10s,
            final_attempt,
            classify = |_| Verdict::RetryAfterExactly(7s)
        ),
        [7]
    );
}

#[test]
fn attempt_that_ends_after_the_limit_is_the_last() {
    #[retry(constant(1s), max_elapsed = 10s, final_attempt)]
    fn call_slowly(service: &Service, time: &VirtualTime) -> TestResult {
        time.advance(secs(6));
        service.call()
    }
    let time = VirtualTime::start();
    assert_eq!(call_slowly(&Service::always_failing(), &time), Err(TestError::Call(2)));
}

#[tokio::test(start_paused = true)]
async fn final_attempt_starts_at_the_limit_after_a_slow_hook() {
    #[retry(constant(6s), max_elapsed = 10s, final_attempt, notify = async |_, _| sleep(1s).await)]
    async fn fail_always(start: Instant, log: &Log) -> Option<()> {
        log.push(start.elapsed().as_secs());
        None
    }
    let log = Log::default();
    assert_eq!(fail_always(Instant::now(), &log).await, None);
    assert_eq!(log.lines(), ["0", "7", "10"]);
}

#[test]
fn notify_and_sleep_receive_the_shortened_delay() {
    let (time, service, log) = (VirtualTime::start(), Service::always_failing(), Log::default());
    let result = retrying!(
        constant(7s),
        max_elapsed = 10s,
        final_attempt,
        notify = |_, delay| log.push(format!("notify {delay:?}")),
        sleep = |delay| time.advance(delay),
        on_give_up = |_, reason| log.push(format!("{reason:?} at {:?}", time.elapsed())),
        || service.call()
    );
    assert_eq!(result, Err(TestError::Call(3)));
    assert_eq!(log.lines(), ["notify 7s", "notify 3s", "Elapsed at 10s"]);
}

#[test]
fn final_attempt_combines_with_a_backoff_value() {
    const POLICY: Backoff =
        Backoff::constant(Duration::from_secs(4)).max_elapsed(Duration::from_secs(10));
    assert_eq!(collect_delays!(backoff = POLICY, final_attempt), [4, 4, 2]);
    assert_eq!(collect_delays!(backoff = POLICY.final_attempt(), max_elapsed = 5s), [4, 1]);
}

#[test]
fn shared_final_attempt_applies_to_an_own_schedule_or_limit() {
    struct Client;
    #[retry(constant(4s), max_elapsed = 10s, final_attempt)]
    impl Client {
        #[retry(constant(7s))]
        fn call_with_own_schedule(service: &Service) -> TestResult {
            service.call()
        }

        #[retry(max_elapsed = 5s)]
        async fn call_with_own_limit(service: &Service) -> TestResult {
            service.call()
        }

        #[retry(forever)]
        fn call_forever(service: &Service) -> TestResult {
            service.call()
        }
    }
    let time = VirtualTime::start();
    Client::call_with_own_schedule(&Service::always_failing()).unwrap_err();
    block_on_send(Client::call_with_own_limit(&Service::always_failing())).unwrap_err();
    Client::call_forever(&Service::failing(3)).unwrap();
    assert_eq!(time.sleeps(), [7, 3, 4, 1, 4, 4, 4].map(secs));
}
