//! The `classify` and `on_recover` options.

use std::cell::Cell;
use std::rc::Rc;

use retry_core::testing::VirtualTime;
use retry_core::{Budget, Verdict, retry};

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, panic_silently, secs,
    yield_now,
};

/// An HTTP status. Like a real response, it implements neither `Clone` nor `PartialEq`.
struct Response(u16);

fn classify_response(outcome: &TestResult<Response>) -> Verdict {
    match outcome {
        Ok(Response(429)) => Verdict::RetryAfter(secs(20)),
        Ok(Response(500..)) | Err(TestError::Call(0)) => Verdict::Retry,
        _ => Verdict::Done,
    }
}

#[retry(keep(responses), constant(1s, max_attempts = 3), classify = classify_response, budget = budget,
    notify = |failure, _| log.push(failure), on_give_up = |_, reason| log.push(reason))]
async fn send_request(
    responses: &mut Vec<TestResult<Response>>,
    budget: &Budget,
    log: &Log,
) -> TestResult<Response> {
    responses.remove(0)
}

#[test]
fn caller_receives_the_last_value_unchanged() {
    let (time, log) = (VirtualTime::start(), Log::default());
    let mut responses = vec![Err(TestError::Call(0)), Ok(Response(429)), Ok(Response(503))];
    assert!(matches!(
        block_on_send(send_request(&mut responses, &Budget::new(9), &log)),
        Ok(Response(503))
    ));
    assert_eq!(time.sleeps(), [1, 20].map(secs));
    assert_eq!(log.lines(), ["call 0 failed", "not ready", "out of attempts"]);
}

#[test]
fn error_classified_as_done_is_permanent_and_refunds_no_token() {
    let (_time, budget, log) = (VirtualTime::start(), Budget::new(1), Log::default());
    let outcome = block_on_send(send_request(
        &mut vec![Ok(Response(500)), Err(TestError::Call(9))],
        &budget,
        &log,
    ));
    assert!(matches!(outcome, Err(TestError::Call(9))));
    assert_eq!(
        (budget.available(), log.lines()),
        (0.0, vec!["not ready".into(), "permanent error".into()])
    );
}

#[test]
fn classify_accepts_any_return_type() {
    macro_rules! run_two_attempts {
        ($ty:ty, $verdict:expr, $first:expr, $second:expr) => {{
            #[retry(constant(0s, max_attempts = 2), attempt = n, classify = |_| $verdict)]
            fn return_value() -> $ty {
                if n == 1 { $first } else { $second }
            }
            return_value()
        }};
    }
    assert_eq!(run_two_attempts!(Option<u8>, Verdict::Retry, None, Some(2)), Some(2));
    assert_eq!(run_two_attempts!(Option<u8>, Verdict::Retry, Some(1), None), None);
    assert_eq!(run_two_attempts!(Option<u8>, Verdict::Done, None, Some(2)), None);
    assert_eq!(
        run_two_attempts!(
            TestResult<TestResult>,
            Verdict::Retry,
            Ok(Ok(1)),
            Ok(Err(TestError::Call(2)))
        ),
        Ok(Err(TestError::Call(2)))
    );
    assert_eq!(run_two_attempts!(Response, Verdict::Retry, Response(1), Response(2)).0, 2);
    assert_eq!(run_two_attempts!(Result<u8, std::fmt::Error>, Verdict::Retry, Ok(1), Ok(2)), Ok(2));
}

#[test]
fn classify_disables_catch_panics_by_default() {
    macro_rules! catch_last_panic {
        ($($options:tt)*) => {{
            #[retry(classify = |_| Verdict::Done, $($options)*)]
            fn call_service(service: &Service) {
                service.call().unwrap_or_else(|error| panic_silently(error));
                panic_silently(TestError::Call(0));
            }
            catch_panic::<TestError, _>(|| call_service(&Service::always_failing()))
        }};
    }
    let _time = VirtualTime::start();
    assert_eq!(catch_last_panic!(max_attempts = 3), TestError::Call(1));
    assert_eq!(catch_last_panic!(max_attempts = 3, catch_panics = true), TestError::Call(3));
}

#[test]
fn on_recover_runs_once_and_only_after_a_failure() {
    struct Client(Vec<u32>);
    impl Client {
        #[retry(constant(0s, max_attempts = 3), on_recover = async |attempts| { yield_now().await; self.0.push(attempts) })]
        async fn call_service(&mut self, service: Service) -> TestResult {
            service.call()
        }
    }
    let mut client = Client(Vec::new());
    for failure_count in [0, 2, 3, 1] {
        let _ = block_on_send(client.call_service(Service::failing(failure_count)));
    }
    assert_eq!(client.0, [3, 2]);
}

#[test]
fn future_is_send_with_an_async_hook_and_a_non_send_or_non_sync_value() {
    #[retry(constant(0s), notify = async |_, _| yield_now().await, when = async |_| true, on_give_up = async |_, _| ())]
    async fn return_rc(service: &Service) -> TestResult<Rc<u32>> {
        service.call().map(Rc::new)
    }
    #[retry(constant(0s), notify = async |_, _| yield_now().await,
        classify = |result| if result.is_ok() { Verdict::Done } else { Verdict::Retry })]
    async fn classify_cell(service: &Service) -> TestResult<Cell<u32>> {
        service.call().map(Cell::new)
    }
    #[retry(constant(0s), notify = async |_, _| yield_now().await, until = |call_count| call_count.get() == 3)]
    async fn poll_cell(service: &Service) -> Cell<u32> {
        let _ = service.call();
        Cell::new(service.call_count())
    }
    assert_eq!(block_on_send(return_rc(&Service::failing_twice())), Ok(Rc::new(3)));
    assert_eq!(block_on_send(classify_cell(&Service::failing_twice())), Ok(Cell::new(3)));
    assert_eq!(block_on_send(poll_cell(&Service::always_failing())), Cell::new(3));
}
