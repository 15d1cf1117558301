//! The `interrupt` option.

use std::future::pending;

use retry_core::{Budget, Cancel, RetryError, retry};
use tokio::time::{Instant, sleep};

use crate::support::{Log, Service, TestError, TestResult, secs};

#[tokio::test(start_paused = true)]
async fn interrupt_drops_the_running_attempt_regardless_of_other_options() {
    #[retry(max_attempts = 1, when = |_| false, interrupt = sleep(10s), on_give_up = |failure, reason| log.push(format!("{reason}: {failure}")))]
    async fn hang_forever(log: &Log) -> TestResult {
        let _connection = log.track_drop("connection");
        pending().await
    }
    let (start, log) = (Instant::now(), Log::default());
    assert_eq!(hang_forever(&log).await, Err(TestError::Retry(RetryError::Cancelled)));
    assert_eq!(start.elapsed(), secs(10));
    assert_eq!(log.lines(), ["drop connection", "cancelled: the attempt was cancelled"]);
}

#[tokio::test(start_paused = true)]
async fn interrupted_call_returns_none_unit_or_the_custom_error_and_counts_as_failed() {
    #[retry(interrupt = sleep(1s))]
    async fn return_option() -> Option<u8> {
        pending().await
    }
    #[retry(constant(0s), interrupt = sleep(1s), budget = budget, attempt = n, on_recover = |_| unreachable!())]
    async fn return_unit(budget: &Budget) {
        assert!(n > 1);
        pending().await
    }
    #[retry(constant(0s), timeout(1s, error = format!("slow {n}")), interrupt(sleep(2500ms), error = format!("stopped {n}")),
        attempt = n, notify = |failure, _| log.push(failure))]
    async fn return_custom_error(log: &Log) -> Result<(), String> {
        pending().await
    }
    let (budget, log) = (Budget::new(1), Log::default());
    assert_eq!(return_option().await, None);
    return_unit(&budget).await;
    assert_eq!(budget.available(), 0.0);
    assert_eq!(return_custom_error(&log).await, Err("stopped 3".into()));
    assert_eq!(log.lines(), ["slow 1", "slow 2"]);
}

#[tokio::test(start_paused = true)]
async fn interrupt_during_a_sleep_or_hook_returns_the_last_failure_immediately() {
    #[retry(forever(initial = 1h), interrupt = sleep(10s), notify = async |_, _| if hook_hangs { pending().await })]
    async fn call_service(service: &Service, hook_hangs: bool) -> TestResult {
        service.call()
    }
    for hook_hangs in [false, true] {
        let start = Instant::now();
        assert_eq!(
            (call_service(&Service::always_failing(), hook_hangs).await, start.elapsed()),
            (Err(TestError::Call(1)), secs(10))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn interrupt_bounds_an_attempt_that_cancel_lets_finish() {
    #[retry(forever, cancel = sleep(1s), interrupt = sleep(10s))]
    async fn call_service(service: &Service, seconds: u64) -> TestResult {
        sleep(secs(seconds)).await;
        service.call()
    }
    assert_eq!(call_service(&Service::always_failing(), 5).await, Err(TestError::Call(1)));
    assert_eq!(
        call_service(&Service::always_failing(), 50).await,
        Err(TestError::Retry(RetryError::Cancelled))
    );
}

#[tokio::test]
async fn signal_may_be_a_field_that_the_body_does_not_mutate() {
    struct Daemon(Cancel, u32);
    impl Daemon {
        #[retry(forever, interrupt = &self.0)]
        async fn run_until_cancelled(&mut self) {
            self.1 += 1;
            self.0.cancel();
            pending().await
        }
    }
    let mut daemon = Daemon(Cancel::new(), 0);
    daemon.run_until_cancelled().await;
    daemon.run_until_cancelled().await;
    assert_eq!(daemon.1, 1, "no attempt should start after the signal is triggered");
}

#[tokio::test]
async fn busy_attempt_does_not_starve_the_signal() {
    #[retry(interrupt = sleep(20ms))]
    async fn consume_budget_forever() -> Option<()> {
        loop {
            tokio::task::coop::consume_budget().await;
        }
    }
    assert_eq!(consume_budget_forever().await, None);
}

#[tokio::test(start_paused = true)]
async fn lock_taken_by_a_signal_expression_is_released_before_the_body() {
    use std::sync::Mutex;
    use std::time::Duration;
    use tokio_util::sync::CancellationToken;

    #[retry(interrupt = sleep(*limit.lock().unwrap()), cancel = token.lock().unwrap().clone().cancelled())]
    async fn are_locks_released(
        limit: &Mutex<Duration>,
        token: &Mutex<CancellationToken>,
    ) -> TestResult<bool> {
        Ok(limit.try_lock().is_ok() && token.try_lock().is_ok())
    }
    let task =
        tokio::spawn(async { are_locks_released(&Mutex::new(secs(1)), &Mutex::default()).await });
    assert_eq!(task.await.unwrap(), Ok(true));
}

#[tokio::test]
async fn triggered_signal_is_detected_with_no_tokio_coop_budget() {
    use tokio::sync::watch::{Receiver, channel};
    use tokio::task::coop::{consume_budget, has_budget_remaining};

    #[retry(interrupt = stop.wait_for(|stop| *stop))]
    async fn call_service(service: &Service, stop: &mut Receiver<bool>) -> TestResult {
        service.call()
    }
    let (service, (_sender, mut stop)) = (Service::failing(0), channel(true));
    while has_budget_remaining() {
        consume_budget().await;
    }
    assert_eq!(
        call_service(&service, &mut stop).await,
        Err(TestError::Retry(RetryError::Cancelled))
    );
    assert_eq!(service.call_count(), 0);
}
