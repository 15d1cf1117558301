//! Async delays and timeouts on each executor, and in each state of a tokio runtime.

use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, future};
use retry_core::{Backoff, Cancel, RetryError, retry};
use tokio::runtime::{Builder, Runtime};

use crate::support::{Log, Service, TestError, TestResult, ms, panic_silently, secs, yield_now};

const TEST_TIMEOUT: Duration = Duration::from_secs(60);

#[retry(exponential(initial = 10ms, max_attempts = 4))]
async fn call_service(service: &Service) -> TestResult {
    yield_now().await;
    service.call()
}

#[retry(constant(delay), max_attempts = 2, attempt = attempt)]
async fn sleep_once(delay: Duration) -> Option<Duration> {
    (attempt == 2).then_some(delay)
}

/// Follows tokio's clock if it is paused.
fn read_clock() -> Instant {
    tokio::time::Instant::now().into_std()
}

fn build_current_thread_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

async fn delays_elapse_in_full() {
    let start = read_clock();
    assert_eq!(call_service(&Service::failing_twice()).await, Ok(3));
    assert!(read_clock() - start >= ms(30));

    let (start, service) = (read_clock(), Service::failing_twice());
    assert_eq!(Backoff::constant(ms(10)).retry(|| async { service.call() }).await, Ok(3));
    assert!(read_clock() - start >= ms(20));
}

async fn panic_after_await_is_retried() {
    #[retry(constant(1ms))]
    async fn call_or_panic(service: &Service) -> u32 {
        yield_now().await;
        service.call().unwrap_or_else(|error| panic_silently(error))
    }
    assert_eq!(call_or_panic(&Service::failing_twice()).await, 3);
}

async fn concurrent_calls_share_no_state() {
    let services = [0, 1, 3, 4].map(Service::failing);
    assert_eq!(
        future::join_all(services.iter().map(call_service)).await,
        [Ok(1), Ok(2), Ok(4), Err(TestError::Call(4))]
    );
}

struct NoopWaker;

impl Wake for NoopWaker {
    fn wake(self: Arc<Self>) {}
}

async fn drop_during_delay_releases_waker_and_arguments_without_running_hooks() {
    #[retry(constant(1h, max_attempts = 2), on_give_up = |_, _| log.push("on_give_up"))]
    async fn fail_always(log: &Log, _argument: impl Send + Sync) -> Option<()> {
        log.push("attempt");
        None
    }
    let (log, task) = (Log::default(), Arc::new(NoopWaker));
    let mut call = Box::pin(fail_always(&log, log.track_drop("argument")));
    assert!(call.as_mut().poll(&mut Context::from_waker(&task.clone().into())).is_pending());
    assert!(Arc::strong_count(&task) > 1, "the timer should hold the waker");
    assert_eq!(log.lines(), ["attempt"]);

    drop(call);
    assert_eq!(Arc::strong_count(&task), 1);
    assert_eq!(log.lines(), ["attempt", "drop argument"]);
}

async fn delay_wakes_the_most_recent_waker() {
    let mut call = pin!(sleep_once(ms(20)));
    assert!(call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert_eq!(call.await, Some(ms(20)));
}

async fn shorter_delay_expires_during_a_longer_one() {
    let mut calls = FuturesUnordered::from_iter([secs(3600), ms(20), ms(1)].map(sleep_once));
    let mut expired = [calls.next().await.flatten(), calls.next().await.flatten()];
    expired.sort();
    assert_eq!(expired, [Some(ms(1)), Some(ms(20))]);
}

async fn zero_delay_yields_to_other_futures() {
    #[retry(forever, constant(0s))]
    async fn poll_flag(is_ready: &AtomicBool) -> Option<()> {
        is_ready.load(SeqCst).then_some(())
    }
    let is_ready = AtomicBool::new(false);
    let set_flag = async { is_ready.store(true, SeqCst) };
    assert_eq!(future::join(poll_flag(&is_ready), set_flag).await.0, Some(()));
}

async fn timeout_ends_a_pending_attempt() {
    #[retry(constant(1ms, max_attempts = 2), timeout = 10ms)]
    async fn hang_forever() -> TestResult {
        future::pending().await
    }
    let start = read_clock();
    assert_eq!(hang_forever().await, Err(TestError::Retry(RetryError::TimedOut)));
    assert!(read_clock() - start >= ms(20));
}

async fn cancel_ends_the_maximum_delay() {
    #[retry(forever, constant(Duration::MAX), cancel = cancel)]
    async fn call_with_retry(service: &Service, cancel: &Cancel) -> TestResult {
        service.call()
    }
    let cancel = Cancel::new();
    assert_eq!(
        future::join(call_with_retry(&Service::always_failing(), &cancel), async {
            cancel.cancel()
        })
        .await
        .0,
        Err(TestError::Call(1))
    );
}

/// Defines one `#[test]` for each combination of async test and executor.
macro_rules! test_on_each_executor {
    ($($test:ident),*) => {$(
        mod $test {
            use super::*;

            #[test]
            fn runs_on_tokio_multi_thread() {
                let runtime = Builder::new_multi_thread().enable_time().build().unwrap();
                runtime.block_on(runtime.spawn($test())).unwrap();
            }

            #[test]
            fn runs_on_tokio_current_thread() {
                build_current_thread_runtime().block_on($test());
            }

            #[tokio::test(start_paused = true)]
            async fn runs_on_tokio_paused() {
                $test().await;
            }

            #[test]
            fn runs_on_smol() {
                smol::block_on(smol::spawn($test()));
            }

            #[test]
            fn runs_on_pollster() {
                pollster::block_on($test());
            }
        }
    )*};
}

test_on_each_executor!(
    delays_elapse_in_full,
    panic_after_await_is_retried,
    concurrent_calls_share_no_state,
    drop_during_delay_releases_waker_and_arguments_without_running_hooks,
    delay_wakes_the_most_recent_waker,
    shorter_delay_expires_during_a_longer_one,
    zero_delay_yields_to_other_futures,
    timeout_ends_a_pending_attempt,
    cancel_ends_the_maximum_delay
);

/// Runs `test` on another thread, so that a hang fails after `TEST_TIMEOUT`.
#[track_caller]
fn assert_completes(test: impl FnOnce() + Send + 'static) {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        test();
        sender.send(())
    });
    receiver.recv_timeout(TEST_TIMEOUT).expect("the test should neither hang nor panic");
}

fn block_on_delay_and_timeout() {
    pollster::block_on(delays_elapse_in_full());
    pollster::block_on(timeout_ends_a_pending_attempt());
}

#[test]
fn another_executor_inside_a_tokio_task_completes() {
    assert_completes(|| {
        let single_worker = Builder::new_multi_thread().worker_threads(1).enable_time().build();
        for runtime in [build_current_thread_runtime(), single_worker.unwrap()] {
            runtime.block_on(runtime.spawn(async { block_on_delay_and_timeout() })).unwrap();
        }
    });
}

#[test]
fn another_executor_completes_after_tokios_clock_is_resumed() {
    assert_completes(|| {
        build_current_thread_runtime().block_on(async {
            tokio::time::pause();
            tokio::time::advance(secs(3600)).await;
            tokio::time::resume();
            block_on_delay_and_timeout();
        });
    });
}

#[test]
fn spawn_blocking_completes_on_an_idle_current_thread_runtime() {
    assert_completes(|| {
        let runtime = build_current_thread_runtime();
        pollster::block_on(runtime.spawn_blocking(block_on_delay_and_timeout)).unwrap();
    });
}

#[test]
fn spawn_blocking_completes_after_its_runtime_shuts_down() {
    let runtime = build_current_thread_runtime();
    let (sender, receiver) = mpsc::channel();
    runtime.spawn_blocking(move || {
        sender.send("started").unwrap();
        block_on_delay_and_timeout();
        sender.send("completed").unwrap();
    });
    assert_eq!(receiver.recv_timeout(TEST_TIMEOUT), Ok("started"));
    runtime.shutdown_background();
    assert_eq!(receiver.recv_timeout(TEST_TIMEOUT), Ok("completed"));
}

#[test]
fn another_executor_completes_in_the_context_of_an_idle_or_dropped_runtime() {
    assert_completes(|| {
        let runtime = build_current_thread_runtime();
        let handle = runtime.handle().clone();
        let _context = handle.enter();
        block_on_delay_and_timeout();
        runtime.block_on(async { block_on_delay_and_timeout() });
        drop(runtime);
        block_on_delay_and_timeout();
    });
}

#[test]
fn panicking_waker_does_not_stop_other_delays() {
    struct PanickingWaker(mpsc::Sender<()>);
    impl Wake for PanickingWaker {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
            if thread::current().name() == Some("retry-timer") {
                panic_silently("the executor has shut down");
            }
        }
    }
    let (sender, receiver) = mpsc::channel();
    let waker = Arc::new(PanickingWaker(sender)).into();
    let mut call = pin!(sleep_once(ms(20)));
    assert!(call.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    receiver.recv_timeout(TEST_TIMEOUT).unwrap();
    assert_completes(block_on_delay_and_timeout);
}

#[tokio::test]
async fn timeout_ends_an_attempt_that_exhausts_tokios_cooperative_budget() {
    #[retry(max_attempts = 1, timeout = 10ms)]
    async fn consume_budget() -> TestResult {
        let start = Instant::now();
        while start.elapsed() < TEST_TIMEOUT {
            tokio::task::consume_budget().await;
        }
        Ok(0)
    }
    let expected = Err(TestError::Retry(RetryError::TimedOut));
    assert_eq!(consume_budget().await, expected);
    assert_eq!(tokio::spawn(consume_budget()).await.unwrap(), expected);
}

#[tokio::test(start_paused = true)]
async fn timeout_on_the_paused_clock_ignores_the_cooperative_budget() {
    #[retry(max_attempts = 1, timeout = 1h)]
    async fn consume_budget() -> TestResult {
        for _ in 0..100_000 {
            tokio::task::consume_budget().await;
        }
        Ok(0)
    }
    let task = tokio::spawn(consume_budget());
    tokio::task::yield_now().await;
    tokio::time::advance(secs(7200)).await;
    assert_eq!(task.await.unwrap(), Err(TestError::Retry(RetryError::TimedOut)));
}

#[tokio::test(start_paused = true)]
async fn limits_follow_tokios_paused_clock() {
    #[retry(constant(1h), max_elapsed = 1d)]
    async fn call_with_retry(service: &Service) -> TestResult {
        service.call()
    }
    let start = read_clock();
    assert_eq!(call_with_retry(&Service::always_failing()).await, Err(TestError::Call(25)));
    assert_eq!(read_clock() - start, secs(86_400));

    let task = tokio::spawn(async { call_with_retry(&Service::always_failing()).await });
    assert_eq!(task.await.unwrap(), Err(TestError::Call(25)));
    assert_eq!(read_clock() - start, secs(2 * 86_400));
}

#[test]
fn blocking_call_sleeps_and_measures_real_time() {
    #[retry(constant(20ms), max_elapsed = 70ms)]
    fn call_with_retry(service: &Service) -> TestResult {
        service.call()
    }
    let (start, service) = (Instant::now(), Service::always_failing());
    call_with_retry(&service).unwrap_err();
    assert!(service.call_count() <= 4);
    assert!(start.elapsed() >= ms(50));
}
