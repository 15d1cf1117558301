//! Which outcomes count as failures: return types, panics, `when` and `until`.

use std::convert::Infallible;
use std::error::Error;
use std::io;

use retry_core::testing::VirtualTime;
use retry_core::{Backoff, Failure, GiveUp, RetryError, attempt, attempt_async, retry};

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, panic_silently, yield_now,
};

#[test]
fn early_return_ends_only_the_attempt() {
    #[retry(constant(0s), attempt = n)]
    fn return_early() -> anyhow::Result<u32> {
        match n {
            1 => return Err(anyhow::anyhow!("returned")),
            2 => anyhow::bail!("bailed"),
            3 => "x".parse::<u8>()?,
            _ => 0,
        };
        Ok(n)
    }
    assert_eq!(return_early().unwrap(), 4);
}

#[test]
fn return_kind_depends_on_the_type_and_not_its_name() {
    type Lookup = Option<u32>;
    #[derive(Debug, PartialEq)]
    struct Result(bool);

    #[retry(constant(0s))]
    fn return_option_alias(service: &Service) -> Lookup {
        service.call().ok()
    }
    #[retry(constant(0s), catch_panics = true)]
    fn return_custom_result(service: &Service) -> Result {
        Result(service.call().is_ok())
    }
    assert_eq!(return_option_alias(&Service::failing_twice()), Some(3));
    assert_eq!(return_custom_result(&Service::failing_twice()), Result(false));
}

#[test]
fn infallible_return_types_need_no_option() {
    macro_rules! assert_panic_is_retried {
        ($($ty:ty = $value:expr),*) => {$({
            type Output = $ty;
            #[retry(constant(0s), attempt = n)]
            fn panic_once() -> Output {
                if n == 1 { panic_silently(()) } else { $value }
            }
            assert_eq!(panic_once(), $value);
        })*};
    }
    assert_panic_is_retried!(u128 = 1, isize = -1, f32 = 0.5, char = 'c', String = String::from("a"), &'static str = "b", TestResult = Ok(1));
}

#[test]
fn unit_integer_and_never_functions_retry_panics() {
    #[retry(constant(0s))]
    fn return_unit(service: &Service) {
        service.call().unwrap_or_else(|error| panic_silently(error));
    }
    #[retry(constant(0s))]
    async fn return_integer(service: &Service) -> u32 {
        yield_now().await;
        service.call().unwrap_or_else(|error| panic_silently(error))
    }
    #[retry(constant(0s, max_attempts = 3))]
    fn diverge_blocking(service: &Service) -> ! {
        panic_silently(service.call())
    }
    #[retry(constant(0s, max_attempts = 3))]
    async fn diverge_async(service: &Service) -> ! {
        yield_now().await;
        panic_silently(service.call())
    }
    let service = Service::failing_twice();
    return_unit(&service);
    assert_eq!(service.call_count(), 3);
    assert_eq!(block_on_send(return_integer(&Service::failing_twice())), 3);
    assert_eq!(
        catch_panic::<TestResult, _>(|| diverge_blocking(&Service::always_failing())),
        Err(TestError::Call(3))
    );
    assert_eq!(
        catch_panic::<TestResult, _>(|| block_on_send(diverge_async(&Service::always_failing()))),
        Err(TestError::Call(3))
    );
}

#[test]
fn when_and_catch_panics_decide_whether_a_panic_is_retried() {
    macro_rules! count_calls {
        ($($options:tt)*) => {{
            #[retry($($options)*)]
            fn call_service(service: &Service) -> TestResult {
                Ok(service.call().unwrap_or_else(|error| panic_silently(error)))
            }
            let service = Service::failing_twice();
            let _ = std::panic::catch_unwind(|| call_service(&service));
            service.call_count()
        }};
    }
    let _time = VirtualTime::start();
    assert_eq!(count_calls!(), 3);
    assert_eq!(count_calls!(catch_panics = false), 1);
    assert_eq!(count_calls!(when = |_| true), 1);
    assert_eq!(count_calls!(when = |_| false, catch_panics = true), 3);
    assert_eq!(count_calls!(when = |_| false, forever), 3);
    assert_eq!(count_calls!(when = |_| true, backoff = Backoff::standard().forever()), 3);
    assert_eq!(count_calls!(when = |_| true, backoff = Backoff::standard()), 1);
}

#[test]
fn when_rejects_an_error_under_forever() {
    #[retry(forever, when = |error| *error != TestError::Call(4), on_give_up = |_, reason| assert_eq!(reason, GiveUp::Permanent))]
    fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    let _time = VirtualTime::start();
    assert_eq!(call_service(&Service::always_failing()), Err(TestError::Call(4)));
}

#[test]
fn until_never_returns_a_rejected_value_as_success() {
    #[retry(constant(0s, max_attempts = 3), until = |number| *number == expected)]
    fn return_result(service: &Service, expected: u32) -> TestResult {
        service.call()
    }
    #[retry(constant(0s, max_attempts = 3), until = |_| false)]
    async fn return_option() -> Option<u8> {
        Some(1)
    }
    #[retry(constant(0s, max_attempts = 3), until = str::is_empty, attempt = n)]
    fn return_string() -> String {
        n.to_string()
    }
    assert_eq!(return_result(&Service::failing(1), 3), Ok(3));
    assert_eq!(return_result(&Service::failing(1), 4), Err(TestError::Retry(RetryError::NotReady)));
    assert_eq!(block_on_send(return_option()), None);
    assert_eq!(return_string(), "3");
}

#[test]
fn ambiguous_return_types_are_accepted_with_until_or_catch_panics() {
    #[retry(constant(0s), until = |is_ok| *is_ok)]
    fn is_available(service: &Service) -> bool {
        service.call().is_ok()
    }
    #[retry(constant(0s), catch_panics = true)]
    fn return_generic<T>(create_value: impl Fn() -> T) -> T {
        create_value()
    }
    #[retry(constant(0s), until = Result::is_ok)]
    fn return_nested_result(service: &Service) -> Option<TestResult> {
        Some(service.call())
    }
    assert!(is_available(&Service::failing_twice()));
    assert_eq!(return_generic(|| 7), 7);
    assert_eq!(return_nested_result(&Service::failing_twice()), Some(Ok(3)));
}

#[test]
fn failure_is_dropped_before_the_sleep() {
    struct Connection<'a>(&'a VirtualTime, &'a Log);
    impl Drop for Connection<'_> {
        fn drop(&mut self) {
            self.1.push(self.0.sleeps().len());
        }
    }
    #[retry(constant(1s, max_attempts = 3))]
    fn fail_without_hook<'a>(time: &'a VirtualTime, log: &'a Log) -> Result<(), Connection<'a>> {
        Err(Connection(time, log))
    }
    #[retry(constant(1s, max_attempts = 3), notify = |_, _| ())]
    async fn fail_with_hook<'a>(time: &'a VirtualTime, log: &'a Log) -> Result<(), Connection<'a>> {
        Err(Connection(time, log))
    }
    let (time, log) = (VirtualTime::start(), Log::default());
    drop(fail_without_hook(&time, &log));
    drop(pollster::block_on(fail_with_hook(&time, &log)));
    assert_eq!(log.lines(), ["0", "1", "2", "2", "3", "4"]);
}

#[test]
fn attempt_converts_errors_and_panics_into_failures() {
    assert!(matches!(attempt(|| Ok::<_, TestError>(1)), Ok(1)));
    assert_eq!(
        attempt(|| Service::always_failing().call()).unwrap_err().to_string(),
        "call 1 failed"
    );

    let catch_failure = |operation: fn() -> Result<(), Infallible>| attempt(operation).unwrap_err();
    assert_eq!(catch_failure(|| panic_silently("static")).to_string(), "panicked: static");
    assert_eq!(
        catch_failure(|| panic_silently(String::from("owned"))).to_string(),
        "panicked: owned"
    );
    assert!(
        matches!(catch_failure(|| panic_silently(7)), Failure::Panic(panic) if panic.message().is_none())
    );

    let result = block_on_send(attempt_async::<(), TestError>(async {
        yield_now().await;
        panic_silently("late")
    }));
    assert!(matches!(result, Err(Failure::Panic(panic)) if panic.message() == Some("late")));
}

#[test]
fn failure_implements_error_send_and_sync() {
    let failure: Box<dyn Error + Send + Sync> = Box::new(Failure::<TestError>::NotReady);
    assert_eq!(failure.to_string(), "not ready");
    assert_eq!(io::Error::from(RetryError::TimedOut).kind(), io::ErrorKind::TimedOut);
}
