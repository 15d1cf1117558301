//! The `fallback` option.

use std::future::pending;

use retry_core::{Answer, Budget, Cancel, GiveUp, RetryError, Verdict, retry, retrying};
use tokio::time::sleep;

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, drop_at_each_await,
    panic_silently, poll_then_drop, yield_now,
};

const DEFAULT_VALUE: u32 = 100;

fn use_default_unless_permanent(error: TestError, reason: GiveUp) -> TestResult {
    if reason == GiveUp::Permanent { Err(error) } else { Ok(DEFAULT_VALUE) }
}

#[test]
fn fallback_returns_a_value_or_an_error() {
    #[retry(constant(0s, max_attempts = 3), when = |error| *error != TestError::Call(5),
        fallback = use_default_unless_permanent)]
    fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    assert_eq!(call_service(&Service::failing_twice()), Ok(3));
    let service = Service::always_failing();
    assert_eq!(call_service(&service), Ok(DEFAULT_VALUE));
    assert_eq!(call_service(&service), Err(TestError::Call(5)));
}

#[test]
fn fallback_runs_once_after_on_give_up_and_is_not_a_recovery() {
    #[retry(constant(0s, max_attempts = 2), budget = budget, attempt = n,
        on_give_up = |_, _| log.push("on_give_up"),
        on_recover = |_| log.push("on_recover"),
        fallback = |error, reason| { log.push(format!("{reason:?} after {n}: {error}")); Ok(0) })]
    fn call_service(service: &Service, budget: &Budget, log: &Log) -> TestResult {
        service.call()
    }
    let (budget, log) = (Budget::new(1), Log::default());
    assert_eq!(call_service(&Service::always_failing(), &budget, &log), Ok(0));
    assert_eq!(log.lines(), ["on_give_up", "Attempts after 2: call 2 failed"]);
    assert_eq!(budget.available(), 0.0);
}

/// Returns the result of `$body` under these options, and the arguments that `fallback` received.
macro_rules! run_with_fallback {
    ($body:expr, $($options:tt)*) => {{
        let mut arguments = None;
        let result = retrying!(constant(2s, max_attempts = 2), $($options)*,
            fallback = |error, reason| { arguments = Some((error, reason)); Ok(DEFAULT_VALUE) },
            async || -> TestResult { $body }
        ).await;
        (result, arguments)
    }};
}

#[tokio::test(start_paused = true)]
async fn fallback_receives_synthetic_errors() {
    let expect_error = |error, reason| (Ok(DEFAULT_VALUE), Some((TestError::Retry(error), reason)));
    assert_eq!(
        run_with_fallback!(pending().await, timeout = 1s),
        expect_error(RetryError::TimedOut, GiveUp::Attempts)
    );
    assert_eq!(
        run_with_fallback!(Ok(1), timeout = std::time::Duration::from_secs(0)),
        expect_error(RetryError::TimedOut, GiveUp::Elapsed)
    );
    assert_eq!(
        run_with_fallback!(Ok(1), until = |_| false),
        expect_error(RetryError::NotReady, GiveUp::Attempts)
    );
    assert_eq!(
        run_with_fallback!(pending().await, interrupt = sleep(1s)),
        expect_error(RetryError::Cancelled, GiveUp::Cancelled)
    );
}

#[tokio::test(start_paused = true)]
async fn fallback_receives_the_last_error_when_cancelled_or_declined() {
    let expect_reason = |reason| (Ok(DEFAULT_VALUE), Some((TestError::Call(1), reason)));
    assert_eq!(
        run_with_fallback!(Err(TestError::Call(1)), cancel = sleep(1s)),
        expect_reason(GiveUp::Cancelled)
    );
    assert_eq!(
        run_with_fallback!(Err(TestError::Call(1)), attended = |_| Answer::GiveUp),
        expect_reason(GiveUp::Declined)
    );
}

#[tokio::test(start_paused = true)]
async fn fallback_skips_a_rejected_value_and_an_attended_answer() {
    assert_eq!(run_with_fallback!(Ok(503), classify = |_| Verdict::Retry), (Ok(503), None));
    assert_eq!(
        run_with_fallback!(
            Err(TestError::Call(1)),
            attended = |_| Answer::Return(Err(TestError::Call(9)))
        ),
        (Err(TestError::Call(9)), None)
    );
}

#[test]
fn fallback_does_not_swallow_a_panic() {
    #[retry(constant(0s, max_attempts = 2), fallback = use_default_unless_permanent)]
    fn panic_always() -> TestResult {
        panic_silently("bug")
    }
    assert_eq!(catch_panic::<&str, _>(panic_always), "bug");
}

#[test]
fn fallback_value_is_not_checked_by_until() {
    let result = retrying!(
        constant(0s, max_attempts = 2),
        until = |_| false,
        fallback = use_default_unless_permanent,
        || TestResult::Ok(1)
    );
    assert_eq!(result, Ok(DEFAULT_VALUE));
}

#[test]
fn fallback_turns_a_shutdown_into_success_under_forever() {
    #[retry(forever, interrupt = cancel, fallback = async |_, _| { yield_now().await; Ok(()) })]
    async fn serve_requests(cancel: &Cancel) -> TestResult<()> {
        cancel.cancel();
        pending().await
    }
    assert_eq!(block_on_send(serve_requests(&Cancel::new())), Ok(()));
}

#[test]
fn fallback_may_borrow_from_the_parameters_and_use_question_mark() {
    #[retry(constant(0s, max_attempts = 2), fallback = |error, _| Ok(cached_name.ok_or(error)?.trim()))]
    fn get_name<'a>(service: &Service, cached_name: Option<&'a str>) -> TestResult<&'a str> {
        service.call().map(|_| "remote")
    }
    assert_eq!(get_name(&Service::always_failing(), Some(" cached ")), Ok("cached"));
    assert_eq!(get_name(&Service::always_failing(), None), Err(TestError::Call(2)));
}

#[test]
fn fallback_sees_the_restored_value_and_its_mutation_persists() {
    #[retry(constant(0s, max_attempts = 2), fresh(batch), fallback = |_, _| { batch.push(9); Ok(0) })]
    fn flush_batch(batch: &mut Vec<u8>, service: &Service) -> TestResult {
        batch.clear();
        service.call()
    }
    let mut batch = vec![1];
    assert_eq!(flush_batch(&mut batch, &Service::always_failing()), Ok(0));
    assert_eq!(batch, [1, 9]);
}

#[test]
fn shared_fallback_applies_unless_the_function_has_its_own() {
    struct Client {
        fallback_count: u32,
    }
    #[retry(constant(0s, max_attempts = 2), fallback = |_, _| { self.fallback_count += 1; Ok(0) })]
    impl Client {
        #[retry]
        fn call_blocking(&mut self, service: &Service) -> TestResult {
            service.call()
        }

        #[retry]
        async fn call_async(&mut self, service: &Service) -> TestResult {
            service.call()
        }

        #[retry(fallback = use_default_unless_permanent)]
        fn call_with_own_fallback(&mut self, service: &Service) -> TestResult {
            service.call()
        }
    }
    let (mut client, service) = (Client { fallback_count: 0 }, Service::always_failing());
    assert_eq!(client.call_blocking(&service), Ok(0));
    assert_eq!(block_on_send(client.call_async(&service)), Ok(0));
    assert_eq!(client.call_with_own_fallback(&service), Ok(DEFAULT_VALUE));
    assert_eq!(client.fallback_count, 2);
}

#[test]
fn dropping_the_future_does_not_run_fallback() {
    #[retry(constant(0s, max_attempts = 2),
        fallback = async |_, _| { yield_now().await; log.push("fallback"); Ok(0) })]
    async fn call_service(service: &Service, log: &Log) -> TestResult {
        yield_now().await;
        service.call()
    }
    let result = drop_at_each_await(|poll_limit| {
        let log = Log::default();
        let result = poll_then_drop(call_service(&Service::always_failing(), &log), poll_limit);
        assert_eq!(log.lines().len(), usize::from(result.is_some()));
        result
    });
    assert_eq!(result, Ok(0));
}
