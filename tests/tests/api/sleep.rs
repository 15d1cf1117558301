//! The `sleep` option.

use std::future::pending;
use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Cancel, GiveUp, retry, retrying};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, drop_at_each_await,
    panic_silently, poll_then_drop, secs, yield_now,
};

/// A driver that owns its delay provider, as embedded drivers do.
#[derive(Default)]
struct Driver {
    delays: Vec<Duration>,
}

#[retry(linear(initial = 1h, max_attempts = 3), sleep = |delay| self.record_delay(delay))]
impl Driver {
    fn record_delay(&mut self, delay: Duration) {
        self.delays.push(delay);
    }

    #[retry]
    fn read_blocking(&mut self, service: &Service) -> TestResult {
        service.call()
    }

    #[retry]
    async fn read_async(&mut self, service: &Service) -> TestResult {
        service.call()
    }

    #[retry(sleep = async |delay| { yield_now().await; self.record_delay(delay * 10) })]
    async fn read_with_own_hook(&mut self, service: &Service) -> TestResult {
        service.call()
    }
}

#[test]
fn sleep_hook_replaces_the_sleep_and_may_borrow_self_mutably() {
    let (time, mut driver) = (VirtualTime::start(), Driver::default());
    assert_eq!(driver.read_blocking(&Service::failing(0)), Ok(1));
    assert_eq!(driver.read_blocking(&Service::always_failing()), Err(TestError::Call(3)));
    assert_eq!(block_on_send(driver.read_async(&Service::failing(1))), Ok(2));
    assert_eq!(block_on_send(driver.read_with_own_hook(&Service::failing(1))), Ok(2));
    assert_eq!(driver.delays, [1, 2, 1, 10].map(|hours| secs(hours * 3600)));
    assert_eq!(time.sleeps(), []);
}

#[test]
fn sleep_hook_runs_after_the_other_hooks_with_the_final_delay() {
    let (service, log) = (Service::failing_twice(), Log::default());
    let result = retrying!(
        constant(0s),
        attempt = n,
        retry_after = |_| (n == 2).then_some(7s),
        sleep = |delay| log.push(format!("sleep {n} {delay:?}")),
        notify = |_, delay| log.push(format!("notify {n} {delay:?}")),
        || service.call()
    );
    assert_eq!(result, Ok(3));
    assert_eq!(log.lines(), ["notify 1 0ns", "sleep 1 0ns", "notify 2 7s", "sleep 2 7s"]);
}

#[test]
fn max_elapsed_counts_the_time_that_the_hook_takes() {
    #[retry(constant(4s, max_elapsed = 10s), sleep = |delay| time.advance(delay / 2))]
    fn call_service(service: &Service, time: &VirtualTime) -> TestResult {
        service.call()
    }
    let time = VirtualTime::start();
    assert_eq!(call_service(&Service::always_failing(), &time), Err(TestError::Call(5)));
    assert_eq!(time.elapsed(), secs(8));
}

#[tokio::test(start_paused = true)]
async fn async_sleep_hook_can_end_a_delay_early() {
    #[retry(constant(1m, max_attempts = 3),
        sleep = async |delay| { let _ = tokio::time::timeout(delay, network_change.notified()).await; })]
    async fn call_service(service: &Service, network_change: &Notify) -> TestResult {
        service.call()
    }
    let (start, service, network_change) =
        (Instant::now(), Service::failing_twice(), Notify::new());
    let notify_later = async {
        tokio::time::sleep(secs(5)).await;
        network_change.notify_one();
    };
    assert_eq!(tokio::join!(call_service(&service, &network_change), notify_later).0, Ok(3));
    assert_eq!(start.elapsed(), secs(65));
}

#[tokio::test(start_paused = true)]
async fn future_returned_by_the_sleep_hook_is_awaited() {
    let (start, service) = (Instant::now(), Service::failing_twice());
    let result = retrying!(constant(1m), sleep = tokio::time::sleep, async || service.call()).await;
    assert_eq!((result, start.elapsed()), (Ok(3), secs(120)));
}

#[tokio::test(start_paused = true)]
async fn cancel_and_interrupt_end_an_async_sleep_hook() {
    #[retry(forever, cancel = tokio::time::sleep(10s), sleep = async |_| pending::<()>().await)]
    async fn call_with_cancel(service: &Service) -> TestResult {
        service.call()
    }
    #[retry(forever, interrupt = tokio::time::sleep(10s), sleep = async |_| pending::<()>().await)]
    async fn call_with_interrupt(service: &Service) -> TestResult {
        service.call()
    }
    let start = Instant::now();
    assert_eq!(call_with_cancel(&Service::always_failing()).await, Err(TestError::Call(1)));
    assert_eq!(call_with_interrupt(&Service::always_failing()).await, Err(TestError::Call(1)));
    assert_eq!(start.elapsed(), secs(20));
}

#[test]
fn cancel_during_a_synchronous_sleep_hook_prevents_the_next_attempt() {
    #[retry(constant(1s), cancel = cancel, sleep = |_| cancel.cancel(),
        on_give_up = |_, reason| assert_eq!(reason, GiveUp::Cancelled))]
    mod client {
        use super::*;

        #[retry]
        pub fn call_blocking(service: &Service, cancel: &Cancel) -> TestResult {
            service.call()
        }

        #[retry]
        pub async fn call_async(service: &Service, cancel: &Cancel) -> TestResult {
            service.call()
        }
    }
    let expected = Err(TestError::Call(1));
    assert_eq!(client::call_blocking(&Service::always_failing(), &Cancel::new()), expected);
    assert_eq!(
        block_on_send(client::call_async(&Service::always_failing(), &Cancel::new())),
        expected
    );
}

#[tokio::test(start_paused = true)]
async fn sleep_hook_does_not_replace_the_timeout_timer() {
    #[retry(constant(1h, max_attempts = 2), timeout = 5s, sleep = |delay| delays.push(delay))]
    async fn hang_forever(delays: &mut Vec<Duration>) -> Option<()> {
        pending().await
    }
    let (start, mut delays) = (Instant::now(), Vec::new());
    assert_eq!(hang_forever(&mut delays).await, None);
    assert_eq!((start.elapsed(), delays), (secs(10), vec![secs(3600)]));
}

#[test]
fn panic_in_the_sleep_hook_is_not_retried() {
    let service = Service::always_failing();
    let call_service =
        || retrying!(constant(0s), sleep = |_| panic_silently("hook"), || service.call());
    assert_eq!((catch_panic::<&str, _>(call_service), service.call_count()), ("hook", 1));
}

#[test]
fn dropping_the_future_drops_the_running_sleep_hook() {
    #[retry(constant(1h, max_attempts = 3), fresh(batch), sleep = async |_| {
        log.push("start timer");
        let _timer = log.track_drop("timer");
        yield_now().await;
    })]
    async fn flush_batch(batch: &mut Vec<u8>, service: &Service, log: &Log) -> TestResult {
        batch.clear();
        service.call()
    }
    let result = drop_at_each_await(|poll_limit| {
        let (mut batch, service, log) = (vec![1], Service::always_failing(), Log::default());
        let result = poll_then_drop(flush_batch(&mut batch, &service, &log), poll_limit);
        assert!(log.lines().chunks(2).all(|lines| lines == ["start timer", "drop timer"]));
        assert_eq!(batch, [1]);
        result
    });
    assert_eq!(result, Err(TestError::Call(3)));
}
