//! Behaviour specific to the builder. The `model` tests check that it matches the attribute.

use std::error::Error;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use retry_core::testing::VirtualTime;
use retry_core::{Backoff, Cancel, RetryError};

use crate::support::{
    Service, TestError, TestResult, block_on_send, catch_panic, ms, panic_silently, secs,
};

const POLICY: Backoff = Backoff::constant(std::time::Duration::ZERO).max_attempts(4);

#[test]
fn custom_rng_produces_the_same_delays_as_backoff_delay() {
    let (policy, time, service) =
        (Backoff::standard().max_attempts(4), VirtualTime::start(), Service::always_failing());
    policy.retry(|| service.call()).rng(SmallRng::seed_from_u64(1)).call().unwrap_err();
    let mut rng = SmallRng::seed_from_u64(1);
    assert_eq!(time.sleeps(), [0, 1, 2].map(|attempt| policy.delay(attempt, &mut rng)));
}

#[test]
fn schedule_without_jitter_does_not_advance_the_rng() {
    let mut rng = SmallRng::seed_from_u64(1);
    POLICY.retry(|| Service::always_failing().call()).rng(&mut rng).call().unwrap_err();
    assert_eq!(rng, SmallRng::seed_from_u64(1));
}

#[test]
fn closure_may_mutate_the_struct_that_holds_the_policy() {
    let mut client = (POLICY, 0);
    let increment_counter = |client: &mut (Backoff, u32)| {
        client.1 += 1;
        Err::<(), _>(client.1)
    };
    assert_eq!(client.0.retry(|| increment_counter(&mut client)).call(), Err(4));
}

#[test]
fn panic_while_creating_the_future_counts_as_an_attempt() {
    let service = Service::always_failing();
    let operation = || -> std::future::Ready<TestResult> { panic_silently(service.call()) };
    assert_eq!(
        catch_panic::<TestResult, _>(|| block_on_send(POLICY.retry(operation).into_future())),
        Err(TestError::Call(4))
    );
}

#[test]
fn when_disables_catch_panics_by_default() {
    let count_calls = |policy: Backoff, catch_panics: Option<bool>| {
        let service = Service::failing_twice();
        let retry = policy
            .retry(|| service.call().map_err(|error| -> TestError { panic_silently(error) }))
            .when(|_| true);
        let retry = if let Some(catch_panics) = catch_panics {
            retry.catch_panics(catch_panics)
        } else {
            retry
        };
        let _ = retry_core::attempt(|| retry.call());
        service.call_count()
    };
    assert_eq!([count_calls(POLICY, None), count_calls(POLICY, Some(true))], [1, 3]);
    assert_eq!(
        [count_calls(POLICY.forever(), None), count_calls(POLICY.forever(), Some(false))],
        [3, 1]
    );
}

#[test]
fn future_is_send_with_a_non_send_error() {
    let service = Service::failing_twice();
    let operation = async || Ok::<_, Box<dyn Error>>(service.call()?);
    assert_eq!(block_on_send(POLICY.retry(operation).notify(|_, _| ()).into_future()).unwrap(), 3);
}

#[tokio::test(start_paused = true)]
async fn timeout_and_cancel_end_the_call() {
    let start = tokio::time::Instant::now();
    let result =
        POLICY.retry(std::future::pending::<TestResult>).timeout(secs(5)).timeout(secs(9)).await;
    assert_eq!((result, start.elapsed()), (Err(TestError::Retry(RetryError::TimedOut)), secs(20)));

    let (service, cancel) = (Service::always_failing(), Cancel::new());
    let retry_future =
        Backoff::constant(secs(1)).retry(|| async { service.call() }).cancel(&cancel);
    let cancel_later = async {
        tokio::time::sleep(ms(1500)).await;
        cancel.cancel();
    };
    assert_eq!(tokio::join!(retry_future, cancel_later).0, Err(TestError::Call(2)));
}

#[test]
fn nested_result_is_accepted_with_until_or_classify() {
    let service = Service::failing_twice();
    let return_nested_result = || TestResult::Ok(service.call());
    assert_eq!(
        POLICY.retry(return_nested_result).when(|_| true).until(Result::is_ok).call(),
        Ok(Ok(3))
    );
    let classified =
        POLICY.retry(|| async { return_nested_result() }).classify(|_| retry_core::Verdict::Done);
    assert_eq!(block_on_send(classified.into_future()), Ok(Ok(4)));
}

#[tokio::test(start_paused = true)]
async fn zero_timeout_skips_the_attempt() {
    let service = Service::failing(0);
    let result = POLICY.retry(|| std::future::ready(service.call())).timeout(secs(0)).await;
    assert_eq!((result, service.call_count()), (Err(RetryError::TimedOut.into()), 0));
}
