//! The `map_err` option.

use std::future::pending;

use retry_core::{Answer, GiveUp, RetryError, Verdict, retry, retrying};
use tokio::time::sleep;

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, panic_silently, yield_now,
};

#[test]
fn map_err_runs_once_after_on_give_up_and_never_on_success() {
    struct Client(Log);
    #[retry(constant(0s, max_attempts = 3), attempt = n, on_give_up = |_, _| self.0.push("gave up"),
        map_err = |error, reason| { self.0.push("mapped"); error.context(format!("{reason} after {n}")) })]
    impl Client {
        #[retry]
        fn call_service(&self, service: &Service) -> anyhow::Result<u32> {
            Ok(service.call()?)
        }
    }
    let client = Client(Log::default());
    assert_eq!(client.call_service(&Service::failing_twice()).unwrap(), 3);
    let error = client.call_service(&Service::always_failing()).unwrap_err();
    assert_eq!(format!("{error:#}"), "out of attempts after 3: call 3 failed");
    assert_eq!(client.0.lines(), ["gave up", "mapped"]);
}

/// Returns the result of `$body` under these options, and the arguments that `map_err` received.
macro_rules! run_with_map_err {
    ($body:expr, $($options:tt)*) => {{
        let mut arguments = None;
        let result = retrying!(constant(2s, max_attempts = 2), $($options)*,
            map_err = |error, reason| { arguments = Some((error, reason)); TestError::Call(0) },
            async || -> TestResult { $body }
        ).await;
        (result, arguments)
    }};
}

#[tokio::test(start_paused = true)]
async fn map_err_receives_synthetic_errors() {
    let expect_synthetic_error =
        |error, reason| (Err(TestError::Call(0)), Some((TestError::Retry(error), reason)));
    let expect_body_error = |reason| (Err(TestError::Call(0)), Some((TestError::Call(1), reason)));
    assert_eq!(
        run_with_map_err!(pending().await, timeout = 1s),
        expect_synthetic_error(RetryError::TimedOut, GiveUp::Attempts)
    );
    assert_eq!(
        run_with_map_err!(Ok(1), until = |_| false),
        expect_synthetic_error(RetryError::NotReady, GiveUp::Attempts)
    );
    assert_eq!(
        run_with_map_err!(pending().await, interrupt = sleep(1s)),
        expect_synthetic_error(RetryError::Cancelled, GiveUp::Cancelled)
    );
    assert_eq!(
        run_with_map_err!(Err(TestError::Call(1)), interrupt = sleep(1s)),
        expect_body_error(GiveUp::Cancelled)
    );
    assert_eq!(
        run_with_map_err!(Err(TestError::Call(1)), when = |_| false),
        expect_body_error(GiveUp::Permanent)
    );
    assert_eq!(
        run_with_map_err!(Err(TestError::Call(1)), attended = |_| Answer::GiveUp),
        expect_body_error(GiveUp::Declined)
    );
}

#[tokio::test(start_paused = true)]
async fn map_err_skips_a_rejected_value_and_an_attended_answer() {
    assert_eq!(run_with_map_err!(Ok(503), classify = |_| Verdict::Retry), (Ok(503), None));
    assert_eq!(
        run_with_map_err!(
            Err(TestError::Call(1)),
            attended = |_| Answer::Return(Err(TestError::Call(9)))
        ),
        (Err(TestError::Call(9)), None)
    );
}

#[test]
fn map_err_may_be_a_path_or_async_and_skips_panics() {
    fn replace_error(_: TestError, _: GiveUp) -> TestError {
        TestError::Call(0)
    }
    #[retry(max_attempts = 1, map_err = replace_error)]
    fn map_with_path(should_panic: bool) -> TestResult {
        if should_panic { panic_silently(7_u8) } else { Err(TestError::Call(1)) }
    }
    #[retry(max_attempts = 1, interrupt = pending::<()>(), map_err = async |error, reason| { yield_now().await; replace_error(error, reason) })]
    async fn map_with_async_closure() -> TestResult {
        Err(TestError::Call(1))
    }
    assert_eq!(
        [map_with_path(false), block_on_send(map_with_async_closure())],
        [Err(TestError::Call(0)), Err(TestError::Call(0))]
    );
    assert_eq!(catch_panic::<u8, _>(|| map_with_path(true)), 7);
}
