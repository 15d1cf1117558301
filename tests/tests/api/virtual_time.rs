//! `VirtualTime` on one thread.

use std::pin::pin;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, future};
use retry_core::testing::VirtualTime;
use retry_core::{Cancel, retry};

use crate::support::{Service, TestError, TestResult, ms, secs};

#[retry(max_attempts = 5)]
fn fail_with_jitter() -> Option<()> {
    None
}

#[retry(constant(1ms, max_attempts = 2))]
fn fail_twice() -> Option<()> {
    None
}

#[test]
fn seed_makes_jitter_deterministic() {
    let record_sleeps = |time: VirtualTime| {
        fail_with_jitter();
        time.sleeps()
    };
    assert_eq!(record_sleeps(VirtualTime::seeded(1)), record_sleeps(VirtualTime::seeded(1)));
    assert_ne!(record_sleeps(VirtualTime::seeded(1)), record_sleeps(VirtualTime::seeded(2)));
}

#[test]
fn only_the_newest_guard_of_the_current_thread_is_active() {
    let outer = VirtualTime::start();
    std::thread::spawn(fail_twice).join().unwrap();
    {
        let inner = VirtualTime::start();
        fail_twice();
        assert_eq!(inner.sleeps(), [ms(1)]);
    }
    assert_eq!(outer.sleeps(), []);
    fail_twice();
    outer.advance(secs(1));
    assert_eq!((outer.sleeps(), outer.elapsed()), (vec![ms(1)], ms(1001)));
}

/// Fails three times, `delay_secs` apart, and returns the virtual second at which each attempt ended.
async fn record_attempt_times(time: &VirtualTime, delay_secs: u64, yield_count: u32) -> Vec<u64> {
    #[retry(constant(secs(delay_secs), max_attempts = 3), keep(times))]
    async fn call_with_delay(
        time: &VirtualTime,
        delay_secs: u64,
        yield_count: u32,
        times: &mut Vec<u64>,
    ) -> Option<()> {
        for _ in 0..yield_count {
            tokio::task::yield_now().await;
        }
        times.push(time.elapsed().as_secs());
        None
    }
    let mut times = Vec::new();
    call_with_delay(time, delay_secs, yield_count, &mut times).await;
    times
}

/// The `delay_secs` and `yield_count` of each concurrent call.
const CALLS: [(u64, u32); 4] = [(10, 0), (3, 5), (10, 2), (7, 0)];

#[track_caller]
fn assert_calls_overlapped(time: &VirtualTime, times: &[Vec<u64>]) {
    assert_eq!(times, CALLS.map(|(delay_secs, _)| [0, delay_secs, 2 * delay_secs]));
    assert_eq!(time.elapsed(), secs(20));
    let mut sleeps = time.sleeps();
    sleeps.sort();
    assert_eq!(sleeps, [3, 3, 7, 7, 10, 10, 10, 10].map(secs));
}

#[test]
fn joined_calls_overlap() {
    let time = VirtualTime::start();
    let calls =
        CALLS.map(|(delay_secs, yield_count)| record_attempt_times(&time, delay_secs, yield_count));
    assert_calls_overlapped(&time, &pollster::block_on(future::join_all(calls)));
}

#[test]
fn concurrent_calls_overlap_after_a_sequential_call() {
    let time = VirtualTime::start();
    pollster::block_on(record_attempt_times(&time, 1, 0));
    let joined =
        future::join(record_attempt_times(&time, 10, 0), record_attempt_times(&time, 3, 5));
    assert_eq!(pollster::block_on(joined), (vec![2, 12, 22], vec![2, 5, 8]));
}

#[tokio::test]
async fn tokio_tasks_overlap() {
    let time = std::rc::Rc::new(VirtualTime::start());
    let local = tokio::task::LocalSet::new();
    let tasks = CALLS.map(|(delay_secs, yield_count)| {
        let time = time.clone();
        local.spawn_local(async move { record_attempt_times(&time, delay_secs, yield_count).await })
    });
    assert_calls_overlapped(&time, &local.run_until(future::try_join_all(tasks)).await.unwrap());
}

#[test]
fn smol_tasks_overlap() {
    let time = VirtualTime::start();
    let executor = smol::LocalExecutor::new();
    let tasks = CALLS.map(|(delay_secs, yield_count)| {
        executor.spawn(record_attempt_times(&time, delay_secs, yield_count))
    });
    assert_calls_overlapped(&time, &smol::block_on(executor.run(future::join_all(tasks))));
}

#[tokio::test]
async fn concurrent_calls_complete_in_deadline_order() {
    let time = VirtualTime::start();
    let calls: FuturesUnordered<_> =
        (1..=50).rev().map(|delay_secs| record_attempt_times(&time, delay_secs, 1)).collect();
    let expected: Vec<_> = (1..=50).map(|delay_secs| [0, delay_secs, 2 * delay_secs]).collect();
    assert_eq!(calls.collect::<Vec<_>>().await, expected);
}

#[test]
fn nested_calls_overlap_with_others() {
    #[retry(constant(100s, max_attempts = 2), keep(times))]
    async fn call_nested(time: &VirtualTime, times: &mut Vec<u64>) -> Option<()> {
        times.extend(record_attempt_times(time, 1, 1).await);
        None
    }
    let (time, mut nested) = (VirtualTime::start(), Vec::new());
    let joined = future::join(call_nested(&time, &mut nested), record_attempt_times(&time, 60, 0));
    assert_eq!(pollster::block_on(joined).1, [0, 60, 120]);
    assert_eq!(nested, [0, 1, 2, 102, 103, 104]);
}

#[test]
fn dropped_sleep_does_not_advance_the_clock() {
    let time = VirtualTime::start();
    assert_eq!(record_attempt_times(&time, 1000, 0).now_or_never(), None);
    assert_eq!(time.elapsed(), Duration::ZERO);
    assert_eq!(pollster::block_on(record_attempt_times(&time, 1, 0)), [0, 1, 2]);
    assert_eq!(time.sleeps(), [1000, 1, 1].map(secs));
}

#[test]
fn cancelled_sleep_does_not_advance_the_clock() {
    #[retry(constant(1h, max_attempts = 2), cancel = stop)]
    async fn call_service(service: &Service, stop: &Cancel) -> TestResult {
        service.call()
    }
    let (time, service, stop) = (VirtualTime::start(), Service::always_failing(), Cancel::new());
    let canceller = record_attempt_times(&time, 1, 0).map(|_| stop.cancel());
    let joined = future::join(call_service(&service, &stop), canceller);
    assert_eq!(pollster::block_on(joined).0, Err(TestError::Call(1)));
    assert_eq!(time.elapsed(), secs(2));
}

#[test]
fn unpolled_sleep_does_not_block_other_calls() {
    let time = VirtualTime::start();
    let mut unpolled_call = pin!(record_attempt_times(&time, 1, 0));
    assert_eq!(unpolled_call.as_mut().now_or_never(), None);
    assert_eq!(pollster::block_on(record_attempt_times(&time, 5, 0)), [0, 5, 10]);
    assert_eq!(pollster::block_on(unpolled_call), [0, 10, 11]);
}

#[test]
fn loop_of_zero_delays_does_not_block_other_calls() {
    #[retry(forever, constant(0s))]
    async fn poll_elapsed(time: &VirtualTime) -> Option<()> {
        (time.elapsed() == secs(2)).then_some(())
    }
    let time = VirtualTime::start();
    let joined = future::join(poll_elapsed(&time), record_attempt_times(&time, 1, 0));
    assert_eq!(pollster::block_on(joined), (Some(()), vec![0, 1, 2]));
}

#[test]
fn advancing_the_clock_expires_a_sleep() {
    let time = VirtualTime::start();
    let joined = future::join(record_attempt_times(&time, 5, 0), async { time.advance(secs(7)) });
    assert_eq!(pollster::block_on(joined).0, [0, 7, 12]);
}

#[test]
fn max_attempts_limits_every_call_except_forever() {
    use retry_core::{Answer, Backoff, GiveUp, Verdict, retrying};

    use crate::support::{Service, TestError};

    macro_rules! call_with_options {
        ($($options:tt)*) => {{
            let service = Service::failing(5);
            retrying!($($options)* || service.call())
        }};
    }
    let time = VirtualTime::start().max_attempts(2);
    assert_eq!(call_with_options!(), Err(TestError::Call(2)));
    assert_eq!(call_with_options!(max_attempts = 1,), Err(TestError::Call(1)));
    assert_eq!(call_with_options!(attended = |_| Answer::Retry,), Err(TestError::Call(2)));
    assert_eq!(
        call_with_options!(on_give_up = |_, reason| assert_eq!(reason, GiveUp::Attempts),),
        Err(TestError::Call(2))
    );
    assert_eq!(call_with_options!(forever,), Ok(6));
    let service = Service::always_failing();
    assert_eq!(Backoff::standard().retry(|| service.call()).call(), Err(TestError::Call(2)));
    let mut retries = Backoff::standard().start();
    assert_eq!([(); 2].map(|()| retries.failed(Verdict::Retry).is_ok()), [true, false]);
    drop(time);
    let _time = VirtualTime::start();
    assert_eq!(call_with_options!(), Ok(6));
}
