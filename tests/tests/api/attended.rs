//! `attended` with a handler. The terminal and the attendant are tested in `subprocess`.

use retry_core::testing::VirtualTime;
use retry_core::{Answer, Budget, Cancel, Failure, retry};

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, panic_silently, secs,
    yield_now,
};

#[test]
fn without_a_policy_every_failure_prompts_with_no_delay() {
    #[retry(attended = |_| answers.remove(0), on_give_up = |_, reason| log.push(reason))]
    fn call_with_handler(
        service: &Service,
        answers: &mut Vec<Answer<TestResult>>,
        log: &Log,
    ) -> TestResult {
        service.call()
    }
    let (time, log) = (VirtualTime::start(), Log::default());
    assert_eq!(
        call_with_handler(&Service::failing_twice(), &mut vec![Answer::Retry; 2], &log),
        Ok(3)
    );
    assert_eq!(
        call_with_handler(
            &Service::always_failing(),
            &mut vec![Answer::Retry, Answer::Return(Ok(9))],
            &log
        ),
        Ok(9)
    );
    assert_eq!(
        call_with_handler(
            &Service::always_failing(),
            &mut vec![Answer::Retry, Answer::GiveUp],
            &log
        ),
        Err(TestError::Call(2))
    );
    assert_eq!((time.sleeps(), log.lines()), (vec![], vec!["declined".into()]));
}

/// Returns the delays of a call whose handler answers `Retry` and then `GiveUp`.
macro_rules! record_delays_of_two_rounds {
    ($($options:tt)*) => {{
        #[retry($($options)*, attended = |_| answers.remove(0))]
        fn return_none(answers: &mut Vec<Answer<Option<()>>>) -> Option<()> {
            None
        }
        let time = VirtualTime::start();
        return_none(&mut vec![Answer::Retry, Answer::GiveUp]);
        time.sleeps()
    }};
}

#[test]
fn exhausted_limit_prompts_and_retry_resets_it() {
    static EMPTY_BUDGET: Budget = Budget::new(0);
    assert_eq!(
        record_delays_of_two_rounds!(exponential(initial = 1s, max_attempts = 3)),
        [1, 2, 1, 2].map(secs)
    );
    assert_eq!(
        record_delays_of_two_rounds!(exponential(initial = 1s, max_elapsed = 5s)),
        [1, 2, 1, 2].map(secs)
    );
    assert_eq!(record_delays_of_two_rounds!(delays = vec![3s, 4s]), [3, 4, 3, 4].map(secs));
    assert_eq!(record_delays_of_two_rounds!(constant(6m)), [secs(360); 4]);
    assert_eq!(record_delays_of_two_rounds!(budget = &EMPTY_BUDGET), []);
}

#[test]
fn retry_answer_resets_the_panic_count() {
    #[retry(constant(0s), attempt = n, attended = |_| if n < 6 { Answer::Retry } else { Answer::GiveUp })]
    fn panic_always() {
        panic_silently(n);
    }
    assert_eq!(catch_panic::<u32, _>(panic_always), 10);
}

#[test]
fn permanent_error_and_cancellation_do_not_prompt() {
    #[retry(attended = |_| unreachable!(), when = |error| *error != TestError::Call(1), cancel = cancel)]
    fn call_service(service: &Service, cancel: &Cancel) -> TestResult {
        service.call()
    }
    let (service, cancel) = (Service::always_failing(), Cancel::new());
    assert_eq!(call_service(&service, &cancel), Err(TestError::Call(1)));
    cancel.cancel();
    assert_eq!(call_service(&service, &cancel), Err(TestError::Call(2)));
}

#[test]
fn handler_may_be_a_sync_or_async_closure_or_function() {
    async fn answer_async(_: &Failure<TestError>) -> Answer<TestResult> {
        yield_now().await;
        Answer::Retry
    }
    fn answer_sync(_: &Failure<TestError>) -> Answer<TestResult> {
        Answer::Retry
    }
    macro_rules! assert_handler_retries {
        ($handler:expr) => {{
            #[retry(attended = $handler)]
            async fn call_service(service: &Service) -> TestResult {
                service.call()
            }
            assert_eq!(block_on_send(call_service(&Service::failing_twice())), Ok(3));
        }};
    }
    assert_handler_retries!(answer_async);
    assert_handler_retries!(answer_sync);
    assert_handler_retries!(async |failure| answer_async(failure).await);
    assert_handler_retries!(|_| Answer::Retry);
}

#[test]
fn cancel_interrupts_a_pending_async_handler() {
    #[retry(attended = async |_| std::future::pending().await, cancel = cancel)]
    async fn call_service(service: &Service, cancel: &Cancel) -> TestResult {
        service.call()
    }
    let (service, cancel) = (Service::always_failing(), Cancel::new());
    let joined =
        futures_util::future::join(call_service(&service, &cancel), async { cancel.cancel() });
    assert_eq!(block_on_send(joined).0, Err(TestError::Call(1)));
}
