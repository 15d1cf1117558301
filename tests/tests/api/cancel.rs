//! The `cancel` option, with a `Cancel` or a future as its signal.

use std::pin::pin;
use std::sync::{Arc, Barrier};
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use retry_core::{Budget, Cancel, GiveUp, retry, retrying};
use tokio::sync::Notify;
use tokio::sync::mpsc::{Receiver, channel};
use tokio_util::sync::CancellationToken;

use crate::support::{Log, Service, TestError, TestResult, block_on_send, ms};

#[retry(forever, constant(Duration::MAX), cancel = stop, on_give_up = |_, reason| assert_eq!(reason, GiveUp::Cancelled))]
fn call_blocking(service: &Service, stop: &Cancel) -> TestResult {
    service.call()
}

#[retry(forever, constant(Duration::MAX), cancel = stop)]
async fn call_async(service: &Service, stop: &Cancel) -> TestResult {
    service.call()
}

#[test]
fn no_wakeup_is_lost_when_cancel_races_with_the_sleep() {
    for iteration in 0..500 {
        let (stop, start) = (Cancel::new(), Barrier::new(3));
        let worker = |call: fn(&Service, &Cancel) -> TestResult| {
            start.wait();
            assert_eq!(call(&Service::always_failing(), &stop), Err(TestError::Call(1)));
        };
        thread::scope(|scope| {
            scope.spawn(|| worker(call_blocking));
            scope.spawn(|| worker(|service, stop| block_on_send(call_async(service, stop))));
            start.wait();
            (0..iteration * 20).for_each(|_| std::hint::spin_loop());
            stop.cancel();
        });
    }
}

#[test]
fn cancelled_call_makes_one_attempt_without_notify_or_budget_withdrawal() {
    #[retry(cancel = &stop, budget = budget, notify = |_, _| log.push("notify"), on_give_up = |_, reason| log.push(reason))]
    async fn call_service(
        service: &Service,
        stop: Arc<Cancel>,
        budget: &Budget,
        log: &Log,
    ) -> TestResult {
        service.call()
    }
    let (stop, budget, log) = (Arc::new(Cancel::new()), Budget::new(1), Log::default());
    stop.cancel();
    assert_eq!(
        block_on_send(call_service(&Service::always_failing(), stop.clone(), &budget, &log)),
        Err(TestError::Call(1))
    );
    assert_eq!(block_on_send(call_service(&Service::failing(0), stop, &budget, &log)), Ok(1));
    assert_eq!((log.lines(), budget.available()), (vec!["cancelled".into()], 1.0));
}

#[test]
fn hook_may_cancel_a_signal_stored_in_mut_self() {
    struct Daemon(Cancel, u32);
    impl Daemon {
        #[retry(constant(0s), cancel = &self.0, notify = |_, _| if self.1 == 3 { self.0.cancel() })]
        fn run_job(&mut self) -> Result<(), u32> {
            self.1 += 1;
            Err(self.1)
        }
    }
    assert_eq!(Daemon(Cancel::new(), 0).run_job(), Err(3));
}

#[tokio::test(start_paused = true)]
async fn any_future_can_be_the_signal() {
    #[retry(forever(initial = 10ms), cancel = token.cancelled())]
    async fn call_service(service: &Service, token: &CancellationToken) -> TestResult {
        service.call()
    }
    let (service, token) = (Service::always_failing(), CancellationToken::new());
    let shut_down = async {
        tokio::time::sleep(ms(50)).await;
        token.cancel();
    };
    assert_eq!(tokio::join!(call_service(&service, &token), shut_down).0, Err(TestError::Call(3)));
}

#[test]
fn cancel_does_not_leak_listeners() {
    #[retry(constant(1ns, max_attempts = 2), cancel = stop)]
    fn fail_twice(stop: &Cancel) -> Option<()> {
        None
    }
    let stop = Cancel::new();
    let register_listeners = || {
        fail_twice(&stop);
        assert!(pin!(stop.cancelled()).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    };
    register_listeners();
    assert_eq!(
        allocation_counter::measure(|| (0..2_000).for_each(|_| register_listeners())).bytes_current,
        0
    );
}

#[tokio::test(start_paused = true)]
async fn one_shot_signal_during_an_attempt_is_not_lost() {
    #[retry(constant(1s, max_attempts = 9), cancel = stop.notified())]
    async fn call_service(service: &Service, stop: &tokio::sync::Notify) -> TestResult {
        let result = service.call();
        if result == Err(TestError::Call(2)) {
            stop.notify_waiters();
        }
        result
    }
    assert_eq!(
        call_service(&Service::always_failing(), &tokio::sync::Notify::new()).await,
        Err(TestError::Call(2))
    );
}

#[tokio::test(start_paused = true)]
async fn timer_signal_is_measured_from_the_start_of_the_call() {
    #[retry(constant(4s, max_attempts = 9), cancel = tokio::time::sleep(timeout))]
    async fn call_service(service: &Service, timeout: Duration) -> TestResult {
        service.call()
    }
    let start = tokio::time::Instant::now();
    assert_eq!(call_service(&Service::always_failing(), ms(10_000)).await, Err(TestError::Call(3)));
    assert_eq!(start.elapsed(), ms(10_000));
}

#[test]
fn signal_may_be_an_argument_or_borrow_a_temporary() {
    #[retry(constant(1h, max_attempts = 2), cancel = shutdown)]
    async fn call_with_owned_signal(service: &Service, shutdown: impl Future + Send) -> TestResult {
        service.call()
    }
    #[retry(constant(1h, max_attempts = 2), cancel = token.child_token().cancelled())]
    async fn call_with_temporary(service: &Service, token: &CancellationToken) -> TestResult {
        service.call()
    }
    let token = CancellationToken::new();
    token.cancel();
    assert_eq!(
        block_on_send(call_with_owned_signal(&Service::always_failing(), async {})),
        Err(TestError::Call(1))
    );
    assert_eq!(
        block_on_send(call_with_temporary(&Service::always_failing(), &token)),
        Err(TestError::Call(1))
    );
}

#[test]
fn signal_may_borrow_state_that_an_attempt_or_hook_mutates() {
    struct Daemon(CancellationToken, u32);
    impl Daemon {
        #[retry(constant(0s), cancel = self.0.cancelled())]
        async fn run_job(&mut self) -> Result<(), u32> {
            Err(self.increment_counter())
        }

        fn increment_counter(&mut self) -> u32 {
            self.1 += 1;
            if self.1 == 3 {
                self.0.cancel();
            }
            self.1
        }
    }
    #[retry(constant(0s), cancel = daemon.0.cancelled())]
    async fn call_by_value(daemon: Daemon) -> Result<(), u32> {
        let borrowed = &daemon;
        borrowed.0.cancel();
        Err(borrowed.1)
    }
    #[retry(constant(0s), cancel = daemon.0.cancelled(), notify = |_, _| _ = daemon.increment_counter(), attempt = n)]
    async fn call_with_mutating_hook(daemon: &mut Daemon) -> Result<(), u32> {
        Err(n)
    }
    let daemon = || Daemon(CancellationToken::new(), 0);
    assert_eq!(block_on_send(daemon().run_job()), Err(3));
    assert_eq!(block_on_send(call_by_value(daemon())), Err(0));
    assert_eq!(block_on_send(call_with_mutating_hook(&mut daemon())), Err(3));
}

#[test]
fn any_pointer_to_a_cancel_is_a_signal() {
    static LAZY: std::sync::LazyLock<Cancel> = std::sync::LazyLock::new(Cancel::new);
    #[retry(constant(1h, max_attempts = 2), cancel = &*LAZY)]
    async fn call_with_lazy_static(service: &Service) -> TestResult {
        service.call()
    }
    #[retry(constant(1h, max_attempts = 2), cancel = stop)]
    async fn call_with_owned_signal(service: &Service, stop: Arc<Cancel>) -> TestResult {
        service.call()
    }
    let stop = Arc::new(Cancel::new());
    stop.cancel();
    LAZY.cancel();
    assert_eq!(
        block_on_send(call_with_lazy_static(&Service::always_failing())),
        Err(TestError::Call(1))
    );
    assert_eq!(
        block_on_send(call_with_owned_signal(&Service::always_failing(), stop)),
        Err(TestError::Call(1))
    );
}

#[tokio::test(start_paused = true)]
async fn timer_signal_is_not_restarted_when_the_body_uses_its_argument() {
    #[retry(forever, constant(4s), cancel = tokio::time::sleep(limit))]
    async fn call_service(service: &Service, limit: Duration, log: &Log) -> TestResult {
        log.push(format!("{limit:?}"));
        service.call()
    }
    assert_eq!(
        call_service(&Service::failing(9), ms(10_000), &Log::default()).await,
        Err(TestError::Call(3))
    );
}

#[tokio::test(start_paused = true)]
async fn signal_is_polled_before_and_during_each_attempt() {
    async fn wait_for_two_notifications(stop: &Notify) {
        stop.notified().await;
        stop.notified().await;
    }
    #[retry(constant(1s, max_attempts = 9), cancel = wait_for_two_notifications(&stop))]
    async fn call_service(service: &Service, stop: Notify) -> TestResult {
        for _ in 0..2 {
            stop.notify_waiters();
            tokio::time::sleep(ms(10)).await;
        }
        service.call()
    }
    assert_eq!(
        call_service(&Service::always_failing(), Notify::new()).await,
        Err(TestError::Call(1))
    );
}

#[tokio::test(start_paused = true)]
async fn signal_in_a_field_is_polled_in_place_and_never_after_completion() {
    struct Daemon<'a>(futures_util::future::BoxFuture<'a, ()>, &'a Notify);
    impl Daemon<'_> {
        #[retry(constant(1s, max_attempts = 9), cancel = &mut self.0)]
        async fn run_job(&mut self, service: &Service) -> TestResult {
            self.request_stop();
            service.call()
        }

        fn request_stop(&mut self) {
            self.1.notify_waiters();
        }
    }
    let stop = Notify::new();
    for signal in [Box::pin(stop.notified()) as _, Box::pin(async {}) as _] {
        assert_eq!(
            Daemon(signal, &stop).run_job(&Service::always_failing()).await,
            Err(TestError::Call(1))
        );
    }
}

#[test]
fn cancel_argument_is_borrowed_implicitly_and_usable_in_the_body() {
    #[retry(constant(1h, max_attempts = 2), cancel = stop)]
    async fn call_service(service: &Service, stop: Arc<Cancel>) -> TestResult {
        stop.cancel();
        service.call()
    }
    assert_eq!(
        block_on_send(call_service(&Service::always_failing(), Arc::default())),
        Err(TestError::Call(1))
    );
}

#[test]
fn blocking_call_evaluates_its_signal_once() {
    #[retry(constant(0s, max_attempts = 3), cancel = &{ log.push("evaluated"); Cancel::new() })]
    fn call_service(service: &Service, log: &Log) -> TestResult {
        service.call()
    }
    let log = Log::default();
    assert_eq!(
        (call_service(&Service::always_failing(), &log), log.lines().len()),
        (Err(TestError::Call(3)), 1)
    );
}

/// Whether a queued shutdown message remains after a call with these options that returns `$result`,
/// for `#[retry]` and for `retrying!`.
macro_rules! is_message_still_queued {
    ($stop:ident, ($($options:tt)*), $result:expr) => {{
        #[retry($($options)*)]
        async fn wait_for_shutdown($stop: &mut Receiver<()>) -> TestResult {
            $result
        }
        let (sender, mut $stop) = channel(2);
        sender.send(()).await.unwrap();
        let _ = wait_for_shutdown(&mut $stop).await;
        let after_the_attribute = $stop.try_recv().is_ok();
        sender.send(()).await.unwrap();
        let _ = retrying!($($options)*, async || -> TestResult { $result }).await;
        [after_the_attribute, $stop.try_recv().is_ok()]
    }};
}

#[tokio::test(start_paused = true)]
async fn message_is_consumed_only_if_it_cancels_a_retry() {
    assert_eq!(is_message_still_queued!(stop, (cancel = stop.recv()), Ok(1)), [true; 2]);
    assert_eq!(
        is_message_still_queued!(stop, (cancel = async { stop.recv().await }), Ok(1)),
        [true; 2]
    );
    assert_eq!(
        is_message_still_queued!(
            stop,
            (max_attempts = 1, cancel = stop.recv()),
            Err(TestError::Call(1))
        ),
        [true; 2]
    );
    assert_eq!(
        is_message_still_queued!(
            stop,
            (when = |_| false, cancel = stop.recv()),
            Err(TestError::Call(1))
        ),
        [true; 2]
    );
    assert_eq!(
        is_message_still_queued!(stop, (cancel = stop.recv()), Err(TestError::Call(1))),
        [false; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn borrows_of_a_signal_determine_when_it_is_polled() {
    async fn wait_for_notification(stop: Arc<Notify>) {
        stop.notified().await;
    }
    struct Daemon(Arc<Notify>);
    impl Daemon {
        #[retry(constant(1s, max_attempts = 9), cancel = wait_for_notification(self.0.clone()))]
        async fn run_job(&mut self, service: &Service) -> TestResult {
            self.0.notify_waiters();
            service.call()
        }
    }
    type Stop<'a> = &'a mut Receiver<()>;
    #[retry(cancel = stop.recv())]
    async fn call_with_type_alias(stop: Stop<'_>) -> Option<()> {
        Some(())
    }

    let notify = Arc::new(Notify::new());
    assert_eq!(
        Daemon(notify.clone()).run_job(&Service::always_failing()).await,
        Err(TestError::Call(1))
    );
    let service = Service::always_failing();
    let block =
        retrying!(constant(1s), cancel = wait_for_notification(notify.clone()), async || {
            notify.notify_waiters();
            service.call()
        });
    assert_eq!(block.await, Err(TestError::Call(1)));
    let (sender, mut stop) = channel(1);
    sender.send(()).await.unwrap();
    assert_eq!((call_with_type_alias(&mut stop).await, stop.try_recv()), (Some(()), Ok(())));
}
