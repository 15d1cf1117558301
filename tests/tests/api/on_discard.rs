//! The `on_discard` option. Every error is either returned or passed to the hook, exactly once.

use std::future::pending;
use std::rc::Rc;

use retry_core::testing::VirtualTime;
use retry_core::{Answer, Cancel, RetryError, Verdict, retry, retrying};
use tokio::time::sleep;

use crate::support::TestError::Call;
use crate::support::{
    DropTracker, Log, Service, TestError, TestResult, block_on_send, drop_at_each_await,
    panic_silently, poll_then_drop, secs, yield_now,
};

#[test]
fn on_discard_owns_each_error_that_is_not_returned() {
    #[retry(constant(0s, max_attempts = 3), on_discard = |error| discarded.push(error))]
    fn call_service(service: &Service, discarded: &mut Vec<TestError>) -> TestResult {
        service.call()
    }
    for (failure_count, expected_result, expected_errors) in [
        (0, Ok(1), vec![]),
        (2, Ok(3), vec![Call(1), Call(2)]),
        (3, Err(Call(3)), vec![Call(1), Call(2)]),
    ] {
        let mut discarded = Vec::new();
        let result = call_service(&Service::failing(failure_count), &mut discarded);
        assert_eq!((result, discarded), (expected_result, expected_errors));
    }
}

#[test]
fn on_discard_runs_after_notify_and_before_the_sleep() {
    #[retry(constant(1s, max_attempts = 2),
        notify = |_, _| log.push("notify"),
        on_discard = |_| log.push(format!("on_discard at {:?}", time.elapsed())),
        on_give_up = |_, _| log.push("on_give_up"))]
    fn call_service(service: &Service, time: &VirtualTime, log: &Log) -> TestResult {
        service.call()
    }
    let (time, log) = (VirtualTime::start(), Log::default());
    assert_eq!(call_service(&Service::always_failing(), &time, &log), Err(Call(2)));
    assert_eq!(log.lines(), ["notify", "on_discard at 0ns", "on_give_up"]);
}

/// Returns the result of `$body` under these options, and the errors that `on_discard` received.
macro_rules! run_with_on_discard {
    (|$attempt:ident| $body:expr, $($options:tt)*) => {{
        let mut discarded = Vec::new();
        let result = retrying!(constant(2s, max_attempts = 3), attempt = $attempt, $($options)*,
            on_discard = |error| discarded.push(error),
            async || -> TestResult { $body }
        ).await;
        (result, discarded)
    }};
}

#[tokio::test(start_paused = true)]
async fn error_that_ends_the_call_is_not_discarded() {
    let expected = (Err(Call(2)), vec![Call(1)]);
    assert_eq!(run_with_on_discard!(|n| Err(Call(n)), when = |_| n < 2), expected);
    assert_eq!(run_with_on_discard!(|n| Err(Call(n)), cancel = sleep(3s)), expected);
    assert_eq!(run_with_on_discard!(|n| Err(Call(n)), interrupt = sleep(3s)), expected);
    assert_eq!(run_with_on_discard!(|n| Err(Call(n)), max_elapsed = 3s), expected);
    assert_eq!(
        run_with_on_discard!(
            |n| Err(Call(n)),
            max_elapsed = 10s,
            notify = async |_, _| sleep(5s).await
        ),
        expected
    );
}

#[tokio::test(start_paused = true)]
async fn error_passed_to_map_err_or_fallback_is_not_discarded() {
    let discarded = vec![Call(1), Call(2)];
    assert_eq!(
        run_with_on_discard!(|n| Err(Call(n)), map_err = |_, _| Call(0)),
        (Err(Call(0)), discarded.clone())
    );
    assert_eq!(run_with_on_discard!(|n| Err(Call(n)), fallback = |_, _| Ok(0)), (Ok(0), discarded));
}

#[tokio::test(start_paused = true)]
async fn error_before_an_interrupted_attempt_is_discarded() {
    assert_eq!(
        run_with_on_discard!(
            |n| if n == 1 { Err(Call(n)) } else { pending().await },
            interrupt = sleep(3s)
        ),
        (Err(RetryError::Cancelled.into()), vec![Call(1)])
    );
}

#[tokio::test(start_paused = true)]
async fn timeout_errors_are_discarded() {
    let timed_out = TestError::from(RetryError::TimedOut);
    assert_eq!(
        run_with_on_discard!(|n| if n < 3 { pending().await } else { Ok(n) }, timeout = 1s),
        (Ok(3), vec![timed_out.clone(); 2])
    );
    assert_eq!(
        run_with_on_discard!(|n| Err(Call(n)), timeout = secs(2 - u64::from(n))),
        (Err(timed_out), vec![Call(1)])
    );
}

#[tokio::test(start_paused = true)]
async fn errors_replaced_by_an_attended_answer_are_discarded() {
    assert_eq!(
        run_with_on_discard!(
            |n| Err(Call(n)),
            attended = |_| if n == 3 { Answer::Retry } else { Answer::Return(Ok(0)) }
        ),
        (Ok(0), (1..=6).map(Call).collect())
    );
    assert_eq!(
        run_with_on_discard!(|n| Err(Call(n)), attended = |_| Answer::GiveUp),
        (Err(Call(3)), vec![Call(1), Call(2)])
    );
}

#[tokio::test(start_paused = true)]
async fn panics_and_rejected_values_are_not_errors() {
    let expected = (Ok(3), vec![Call(2)]);
    assert_eq!(
        run_with_on_discard!(
            |n| match n {
                1 => panic_silently(()),
                2 => Err(Call(n)),
                _ => Ok(n),
            },
            catch_panics = true
        ),
        expected
    );
    assert_eq!(
        run_with_on_discard!(|n| if n == 2 { Err(Call(n)) } else { Ok(n) }, until = |_| n == 3),
        expected
    );
    assert_eq!(
        run_with_on_discard!(
            |n| if n == 2 { Err(Call(n)) } else { Ok(n) },
            classify = |_| Verdict::Retry
        ),
        expected
    );
}

#[test]
fn blocking_call_cancelled_by_notify_returns_its_error() {
    let (service, cancel) = (Service::always_failing(), Cancel::new());
    let mut discarded = Vec::new();
    let result = retrying!(
        constant(0s),
        cancel = &cancel,
        notify = |_, _| if service.call_count() == 2 {
            cancel.cancel()
        },
        on_discard = |error| discarded.push(error),
        || service.call()
    );
    assert_eq!((result, discarded), (Err(Call(2)), vec![Call(1)]));
}

#[test]
fn shared_on_discard_may_borrow_self_mutably_when_combined_with_other_hooks() {
    #[derive(Default)]
    struct Pool {
        discarded: Vec<TestError>,
        retry_count: u32,
    }
    impl Pool {
        fn count_retry(&mut self) {
            self.retry_count += 1;
        }

        fn store_error(&mut self, error: TestError) {
            self.discarded.push(error);
        }
    }
    #[retry(constant(0s), notify = |_, _| self.count_retry(), on_discard = |error| self.store_error(error))]
    impl Pool {
        #[retry]
        fn connect_blocking(&mut self, service: &Service) -> TestResult {
            service.call()
        }

        #[retry]
        async fn connect_async(&mut self, service: &Service) -> TestResult {
            service.call()
        }

        #[retry(on_discard = |_| ())]
        fn connect_with_own_hook(&mut self, service: &Service) -> TestResult {
            service.call()
        }
    }
    let mut pool = Pool::default();
    assert_eq!(pool.connect_blocking(&Service::failing(1)), Ok(2));
    assert_eq!(block_on_send(pool.connect_async(&Service::failing_twice())), Ok(3));
    assert_eq!(pool.connect_with_own_hook(&Service::failing(1)), Ok(2));
    assert_eq!((pool.discarded, pool.retry_count), (vec![Call(1), Call(1), Call(2)], 4));
}

#[test]
fn future_is_send_with_on_discard_and_a_non_send_error() {
    #[retry(constant(0s), on_discard = |error| log.push(error))]
    async fn call_service(service: &Service, log: &Log) -> Result<u32, Rc<TestError>> {
        service.call().map_err(Rc::new)
    }
    let log = Log::default();
    assert_eq!(block_on_send(call_service(&Service::failing(1), &log)), Ok(2));
    assert_eq!(log.lines(), ["call 1 failed"]);
}

#[test]
fn dropping_the_future_drops_each_error_once() {
    #[retry(constant(0s, max_attempts = 3), cancel = pending::<()>(),
        notify = async |_, _| yield_now().await,
        on_discard = async |error| { yield_now().await; discarded.push(error) })]
    async fn fail_always(log: &Log, discarded: &mut Vec<DropTracker>) -> Result<(), DropTracker> {
        yield_now().await;
        log.push("create error");
        Err(log.track_drop("error"))
    }
    let discarded_count = drop_at_each_await(|poll_limit| {
        let (log, mut discarded) = (Log::default(), Vec::new());
        let is_complete = poll_then_drop(fail_always(&log, &mut discarded), poll_limit).is_some();
        let count_lines = |expected| log.lines().iter().filter(|line| *line == expected).count();
        assert_eq!(count_lines("create error"), count_lines("drop error") + discarded.len());
        is_complete.then_some(discarded.len())
    });
    assert_eq!(discarded_count, 2);
}
