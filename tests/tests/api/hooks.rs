//! The forms that a hook can take, the order of hooks, and `retry_after` hints.

use std::fmt::Display;
use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Backoff, Failure, GiveUp, retry};

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, ms, panic_silently, secs,
    yield_now,
};

thread_local!(static EVENTS: Log = Log::default());

fn record_event(event: impl Display) {
    EVENTS.with(|events| events.push(event));
}

/// Returns what the `notify` hook records when the attempts end in an error, a panic and an error.
macro_rules! collect_notifications {
    ($hook:expr) => {{
        #[retry(constant(0s, max_attempts = 3), notify = $hook, attempt = n)]
        fn fail_always() -> TestResult {
            if n == 2 { panic_silently("bug") } else { Err(TestError::Call(n)) }
        }
        let start_index = EVENTS.with(Log::lines).len();
        fail_always().unwrap_err();
        EVENTS.with(Log::lines).split_off(start_index)
    }};
}

#[test]
fn notify_with_a_failure_or_generic_parameter_receives_every_failure() {
    fn record_failure(failure: &Failure<TestError>, _: Duration) {
        record_event(failure);
    }
    fn record_generic(failure: &impl std::error::Error, _: Duration) {
        record_event(failure);
    }
    let expected = ["call 1 failed", "panicked: bug"];
    assert_eq!(collect_notifications!(record_failure), expected);
    assert_eq!(collect_notifications!(record_generic), expected);
    assert_eq!(collect_notifications!(|failure, _| record_event(failure.to_string())), expected);
    assert_eq!(collect_notifications!(|failure: &Failure<_>, _| record_event(failure)), expected);
}

#[test]
fn notify_with_an_error_parameter_receives_only_errors() {
    fn record_error(error: &TestError, _: Duration) {
        record_event(error);
    }
    fn record_dyn_error(error: &dyn std::error::Error, _: Duration) {
        record_event(error);
    }
    fn create_hook() -> impl Fn(&TestError, Duration) {
        record_error
    }
    let expected = ["call 1 failed"];
    assert_eq!(collect_notifications!(record_error), expected);
    assert_eq!(collect_notifications!(record_dyn_error), expected);
    assert_eq!(collect_notifications!(create_hook()), expected);
    assert_eq!(collect_notifications!(|error: &TestError, _| record_event(error)), expected);
}

#[test]
fn notify_with_a_dyn_error_parameter_receives_boxed_errors() {
    fn record_dyn_error(error: &dyn std::error::Error, _: Duration) {
        record_event(error);
    }
    #[retry(constant(0s), notify = record_dyn_error)]
    fn return_boxed_error(service: &Service) -> Result<u32, Box<dyn std::error::Error>> {
        Ok(service.call()?)
    }
    #[retry(constant(0s), notify = record_dyn_error)]
    async fn return_anyhow_error(service: &Service) -> anyhow::Result<u32> {
        Ok(service.call()?)
    }
    let start_index = EVENTS.with(Log::lines).len();
    return_boxed_error(&Service::failing(1)).unwrap();
    block_on_send(return_anyhow_error(&Service::failing(1))).unwrap();
    assert_eq!(EVENTS.with(Log::lines)[start_index..], ["call 1 failed"; 2]);
}

#[test]
fn notify_runs_before_each_sleep_and_on_give_up_after_the_last_attempt() {
    #[retry(linear(initial = 1s, max_attempts = 3), attempt = n,
        notify = |_, delay| log.push(format!("notify {n} {delay:?} after {:?}", time.elapsed())),
        on_give_up = |failure, reason| log.push(format!("give up {n} {reason:?}: {failure}")))]
    fn call_service(service: &Service, log: &Log, time: &VirtualTime) -> TestResult {
        service.call()
    }
    let (log, time) = (Log::default(), VirtualTime::start());
    call_service(&Service::failing(0), &log, &time).unwrap();
    call_service(&Service::always_failing(), &log, &time).unwrap_err();
    assert_eq!(
        log.lines(),
        ["notify 1 1s after 0ns", "notify 2 2s after 1s", "give up 3 Attempts: call 3 failed"]
    );
}

#[test]
fn parameter_can_be_a_hook() {
    #[retry(constant(0s), keep(report_error), notify = report_error, when = is_transient)]
    fn call_service(
        service: &Service,
        mut report_error: impl FnMut(&TestError, Duration),
        is_transient: Box<dyn Fn(&TestError) -> bool>,
    ) -> TestResult {
        service.call()
    }
    let mut report_count = 0;
    assert_eq!(
        call_service(&Service::failing_twice(), |_, _| report_count += 1, Box::new(|_| true)),
        Ok(3)
    );
    assert_eq!(report_count, 2);
}

#[test]
fn every_hook_may_be_async_and_borrow_self_mutably() {
    struct Client(Vec<&'static str>);
    impl Client {
        async fn record_hook<T>(&mut self, hook: &'static str, value: T) -> T {
            yield_now().await;
            self.0.push(hook);
            value
        }

        #[retry(constant(0s, max_attempts = 2), attempt = n,
            until = async |_| self.record_hook("until", false).await,
            when = async |_| self.record_hook("when", true).await,
            retry_after = async |_| self.record_hook("retry_after", None).await,
            notify = async |_: &TestError, _| self.record_hook("notify", ()).await,
            on_give_up = async |_, _| self.record_hook("on_give_up", ()).await)]
        async fn call_service(&mut self) -> TestResult {
            self.record_hook("body", if n == 1 { Err(TestError::Call(n)) } else { Ok(n) }).await
        }
    }
    let mut client = Client(Vec::new());
    block_on_send(client.call_service()).unwrap_err();
    assert_eq!(client.0, ["body", "when", "retry_after", "notify", "body", "until", "on_give_up"]);
}

#[test]
fn hook_mutation_of_a_moved_fresh_parameter_persists() {
    #[retry(constant(0s, max_attempts = 3), fresh(token), notify = |_, _| token.push('+'))]
    fn reject_token(mut token: String) -> Result<(), String> {
        Err(token)
    }
    assert_eq!(reject_token("t".into()), Err("t++".into()));
}

#[test]
fn return_and_question_mark_exit_only_the_hook() {
    #[retry(keep(errors), constant(1s, max_attempts = 3),
        retry_after = |text| -> Option<Duration> { Some(secs(text.parse().ok()?)) },
        notify = |_, delay| { if delay == 1s { return; } record_event(delay.as_secs()) })]
    fn fail_with_next_error(errors: &mut Vec<&'static str>) -> Result<(), &'static str> {
        Err(errors.remove(0))
    }
    let time = VirtualTime::start();
    assert_eq!(fail_with_next_error(&mut vec!["soon", "7", "last"]), Err("last"));
    assert_eq!(time.sleeps(), [1, 7].map(secs));
}

#[test]
fn panic_in_a_hook_is_not_retried() {
    #[retry(constant(0s), notify = |_, _| panic_silently("hook"))]
    fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    let service = Service::always_failing();
    assert_eq!(catch_panic::<&str, _>(|| call_service(&service)), "hook");
    assert_eq!(service.call_count(), 1);
}

/// Returns the delays and the `GiveUp` reason when every error carries the hint `$hint`.
macro_rules! run_with_hint {
    ($hint:expr, $($options:tt)*) => {{
        #[retry($($options)*, retry_after = |hint| Some(*hint), on_give_up = |_, reason| *give_up_reason = Some(reason))]
        fn fail_with_hint(give_up_reason: &mut Option<GiveUp>) -> Result<(), Duration> {
            Err($hint)
        }
        let (time, mut reason) = (VirtualTime::start(), None);
        fail_with_hint(&mut reason).unwrap_err();
        (time.sleeps(), reason.unwrap())
    }};
}

#[test]
fn delay_is_the_maximum_of_hint_and_schedule() {
    assert_eq!(
        run_with_hint!(ms(0), constant(1s, max_attempts = 3)),
        (vec![secs(1); 2], GiveUp::Attempts)
    );
    assert_eq!(
        run_with_hint!(secs(7), constant(1s, max_delay = 2s, max_attempts = 2)).0,
        [secs(7)]
    );
}

#[test]
fn hint_is_honoured_in_full_or_ends_the_call() {
    let (hour, no_retry) = (secs(3600), (vec![], GiveUp::Elapsed));
    assert_eq!(run_with_hint!(secs(900), constant(1s, max_attempts = 2)).0, [secs(900)]);
    assert_eq!(run_with_hint!(secs(901), constant(1s, max_attempts = 2)), no_retry);
    assert_eq!(
        run_with_hint!(secs(3600), constant(1s, max_delay = 1h, max_attempts = 2)).0,
        [hour]
    );
    assert_eq!(
        run_with_hint!(Duration::MAX, constant(1s, max_delay = 1h, max_attempts = 2)),
        no_retry
    );
    assert_eq!(run_with_hint!(secs(3600), constant(1s, max_elapsed = 150m)).0, [hour; 2]);
    assert_eq!(run_with_hint!(secs(3600), constant(1s, max_elapsed = 30s)), no_retry);
}

#[test]
fn forever_clamps_a_long_hint() {
    #[retry(forever, retry_after = |_| Some(1d))]
    fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    let time = VirtualTime::start();
    assert_eq!((call_service(&Service::failing(1)), time.sleeps()), (Ok(2), vec![secs(900)]));
}

#[test]
fn jitter_only_lengthens_a_hint_within_the_limits() {
    let sample_delay_range = |policy: Backoff| {
        let time = VirtualTime::seeded(1);
        for _ in 0..500 {
            let retry = policy.max_attempts(2).retry(|| Err::<(), _>(secs(30)));
            retry.retry_after(|hint| Some(*hint)).call().unwrap_err();
        }
        let seconds = time.sleeps().into_iter().map(|delay| delay.as_secs());
        (seconds.len(), seconds.clone().min().unwrap(), seconds.max().unwrap())
    };
    let one_second = Backoff::constant(secs(1));
    assert_eq!(sample_delay_range(one_second), (500, 30, 30));
    assert_eq!(sample_delay_range(one_second.jitter(0.2)), (500, 30, 35));
    assert_eq!(sample_delay_range(one_second.full_jitter()), (500, 30, 44));
    assert_eq!(sample_delay_range(one_second.full_jitter().max_elapsed(secs(33))), (500, 30, 32));
    assert_eq!(sample_delay_range(one_second.full_jitter().max_delay(secs(40))), (500, 30, 39));
    assert_eq!(sample_delay_range(one_second.full_jitter().max_delay(secs(30))), (500, 30, 44));
}

#[test]
fn hook_expression_may_create_a_closure_or_borrow_a_stateful_one() {
    fn create_limit_predicate(limit: u32) -> impl Fn(&TestError) -> bool {
        move |error| matches!(error, TestError::Call(number) if *number < limit)
    }
    fn create_logging_hook(log: &Log) -> impl Fn(&TestError, Duration) {
        |error, _| log.push(error)
    }
    #[retry(constant(0s), when = create_limit_predicate(3), notify = create_logging_hook(log), retry_after = &mut hint, keep(hint))]
    fn call_service(
        service: &Service,
        log: &Log,
        mut hint: impl FnMut(&TestError) -> Option<Duration>,
    ) -> TestResult {
        service.call()
    }
    let (time, log, mut hints) = (VirtualTime::start(), Log::default(), (1..).map(secs));
    assert_eq!(
        call_service(&Service::always_failing(), &log, |_| hints.next()),
        Err(TestError::Call(3))
    );
    assert_eq!((log.lines().len(), time.sleeps()), (2, vec![secs(1), secs(2)]));
}

#[test]
fn time_limit_is_checked_again_after_slow_hooks() {
    #[retry(constant(1s, max_elapsed = 10s), notify = |_, _| time.advance(hook_duration),
        on_give_up = |_, reason| assert_eq!(reason, GiveUp::Elapsed))]
    mod client {
        use super::*;

        #[retry]
        pub fn call_blocking(
            service: &Service,
            time: &VirtualTime,
            hook_duration: Duration,
        ) -> TestResult {
            service.call()
        }

        #[retry(notify = async |_, _| time.advance(hook_duration))]
        pub async fn call_async(
            service: &Service,
            time: &VirtualTime,
            hook_duration: Duration,
        ) -> TestResult {
            service.call()
        }
    }
    let time = VirtualTime::start();
    // After a 9s hook the 1s delay ends exactly at the limit, which is allowed.
    for (hook_duration, attempt_count) in [(secs(20), 1), (ms(9001), 1), (secs(9), 2)] {
        let expected = Err(TestError::Call(attempt_count));
        assert_eq!(
            client::call_blocking(&Service::always_failing(), &time, hook_duration),
            expected
        );
        let service = Service::always_failing();
        assert_eq!(
            pollster::block_on(client::call_async(&service, &time, hook_duration)),
            expected
        );
    }
}

#[test]
fn progress_expression_may_return_early_from_the_function() {
    #[retry(constant(0s), progress = offset.parse::<u32>().ok()?)]
    fn download_file(offset: &str, service: &Service) -> Option<u32> {
        service.call().ok()
    }
    assert_eq!(download_file("1", &Service::failing_twice()), Some(3));
    assert_eq!(download_file("invalid", &Service::failing(0)), None);
}

#[test]
fn hook_with_a_macro_call_may_return_a_borrow_that_coerces() {
    struct Cache(String);
    impl Cache {
        #[retry(max_attempts = 1, fallback = |_, reason| {
            assert_eq!(reason, retry_core::GiveUp::Attempts);
            Ok(&self.0)
        })]
        fn get_value(&self, service: &Service) -> TestResult<&str> {
            service.call().map(|_| "current")
        }
    }
    assert_eq!(Cache("cached".into()).get_value(&Service::always_failing()), Ok("cached"));
}
