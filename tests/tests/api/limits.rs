use std::cell::Cell;
use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Answer, Backoff, BlockingClock, Clock, GiveUp, retry};

use crate::support::{Log, Service, TestError, TestResult, catch_panic, ms, panic_silently, secs};

#[test]
fn max_attempts_counts_calls_and_returns_the_last_error() {
    #[retry(constant(1s, max_attempts = 5))]
    fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    let time = VirtualTime::start();
    assert_eq!(call_service(&Service::always_failing()), Err(TestError::Call(5)));
    assert_eq!(time.sleeps().len(), 4);
    assert_eq!(call_service(&Service::failing(4)), Ok(5));
}

#[test]
fn max_elapsed_is_measured_from_the_call_and_no_delay_exceeds_it() {
    #[retry(constant(5s), max_elapsed = limit)]
    fn call_service(service: &Service, time: &VirtualTime, limit: Duration) -> TestResult {
        time.advance(secs(2));
        service.call()
    }
    let time = VirtualTime::start();
    time.advance(secs(1000));
    assert_eq!(call_service(&Service::always_failing(), &time, secs(14)), Err(TestError::Call(3)));
    assert_eq!(
        call_service(&Service::always_failing(), &time, secs(14) - Duration::from_nanos(1)),
        Err(TestError::Call(2))
    );
    assert_eq!(call_service(&Service::always_failing(), &time, secs(6)), Err(TestError::Call(1)));
}

#[test]
fn computed_value_that_may_shorten_the_first_delay_is_accepted() {
    macro_rules! run_with_options {
        ($($options:tt)*) => {{
            #[retry($($options)*, max_attempts = 2, max_elapsed = 200ms)]
            fn call_service(service: &Service) -> TestResult {
                service.call()
            }
            call_service(&Service::always_failing())
        }};
    }
    const SHORT_DELAY: Duration = Duration::from_millis(1);
    const FULL_JITTER: f64 = 1.0;
    let _time = VirtualTime::seeded(1);
    assert_eq!(run_with_options!(initial = SHORT_DELAY), Err(TestError::Call(2)));
    assert_eq!(run_with_options!(delays(SHORT_DELAY, 10s)), Err(TestError::Call(2)));
    assert_eq!(run_with_options!(constant(10s), max_delay = SHORT_DELAY), Err(TestError::Call(2)));
    assert_eq!(run_with_options!(constant(1d), jitter = FULL_JITTER), Err(TestError::Call(1)));
}

#[test]
fn default_time_limit_is_fifteen_minutes_from_the_first_failure() {
    #[retry(constant(1m), attempt = n, on_give_up = |_, reason| assert_eq!(reason, GiveUp::Elapsed))]
    fn fail_always(time: &VirtualTime) -> Result<(), u32> {
        time.advance(secs(if n == 1 { 3600 } else { 0 }));
        Err(n)
    }
    assert_eq!(fail_always(&VirtualTime::start()), Err(16));
}

#[test]
fn default_limits_always_allow_one_retry() {
    #[retry(constant(delay))]
    fn call_service(service: &Service, delay: Duration) -> TestResult {
        service.call()
    }
    let _time = VirtualTime::start();
    assert_eq!(call_service(&Service::always_failing(), secs(3600)), Err(TestError::Call(2)));
}

#[test]
fn default_panic_limit_counts_non_consecutive_panics() {
    #[retry(constant(1s), attempt = n, on_give_up = |_, reason| log.push(reason))]
    fn fail_always(log: &Log) -> Result<(), ()> {
        if n.is_multiple_of(2) { panic_silently(n) } else { Err(()) }
    }
    let (_time, log) = (VirtualTime::start(), Log::default());
    assert_eq!(catch_panic::<u32, _>(|| fail_always(&log)), 10);
    assert_eq!(log.lines(), ["out of attempts"]);
}

#[test]
fn any_explicit_limit_replaces_both_defaults() {
    macro_rules! run_with_options {
        ($($options:tt)*) => {{
            #[retry($($options)*)]
            fn call_service(service: &Service) {
                panic_silently(service.call());
            }
            catch_panic::<TestResult, _>(|| call_service(&Service::always_failing()))
        }};
    }
    let _time = VirtualTime::start();
    assert_eq!(run_with_options!(constant(1h), max_attempts = 8), Err(TestError::Call(8)));
    assert_eq!(run_with_options!(constant(1h), max_elapsed = 7h), Err(TestError::Call(8)));
    assert_eq!(run_with_options!(delays(1h, 1h, 1h, 1h, 1h, 1h, 1h)), Err(TestError::Call(8)));
}

/// Returns the delays, in seconds, of a call whose attempts each fail after the given duration.
macro_rules! collect_delays_after_attempts {
    ($attempt_seconds:expr, $($options:tt)*) => {{
        #[retry($($options)*, attempt = n)]
        fn run_daemon(time: &VirtualTime, attempt_seconds: &[u64]) -> Option<()> {
            let Some(&seconds) = attempt_seconds.get(n as usize - 1) else { return Some(()) };
            time.advance(secs(seconds));
            None
        }
        let time = VirtualTime::start();
        run_daemon(&time, &$attempt_seconds);
        time.sleeps().iter().map(Duration::as_secs).collect::<Vec<_>>()
    }};
}

#[test]
fn long_attempt_resets_the_schedule_but_not_the_attempt_number() {
    assert_eq!(
        collect_delays_after_attempts!([0, 0, 9, 10, 0], forever(initial = 1s, reset_after = 10s)),
        [1, 2, 4, 1, 2]
    );
    assert_eq!(
        collect_delays_after_attempts!([0, 0, 0, 60, 0], forever, delays = vec![1s, 5s]),
        [1, 5, 5, 1, 5]
    );
    assert_eq!(
        collect_delays_after_attempts!([0, 60, 60, 0], forever, delays = vec![1s, 5s]),
        [1, 1, 1, 5]
    );
}

#[test]
fn reset_after_defaults_to_the_cap_and_at_least_a_minute() {
    assert_eq!(
        collect_delays_after_attempts!([0, 59, 60], forever(initial = 1s, max_delay = 5s)),
        [1, 2, 1]
    );
    assert_eq!(
        collect_delays_after_attempts!([0, 299, 300], forever(initial = 1s, max_delay = 5m)),
        [1, 2, 1]
    );
}

#[test]
fn delay_does_not_count_towards_reset_after() {
    assert_eq!(
        collect_delays_after_attempts!([0, 0, 0], forever(initial = 20s, reset_after = 10s)),
        [20, 40, 60]
    );
}

#[test]
fn reset_after_has_no_default_outside_forever() {
    assert_eq!(
        collect_delays_after_attempts!([0, 600, 600], exponential(initial = 1s, max_attempts = 9)),
        [1, 2, 4]
    );
}

#[test]
fn recursive_calls_share_no_state() {
    #[retry(exponential(initial = 1s, max_attempts = 3), attempt = n)]
    fn call_recursively(depth: u32) -> Result<(), u32> {
        if depth > 0 {
            assert_eq!(call_recursively(depth - 1), Err(3));
        }
        Err(n)
    }
    let time = VirtualTime::start();
    assert_eq!(call_recursively(1), Err(3));
    assert_eq!(time.sleeps(), [1, 2, 1, 1, 2, 2, 1, 2].map(secs));
}

#[test]
fn reset_after_applies_to_async_functions() {
    #[retry(forever(initial = 20s, reset_after = 10s), attempt = n)]
    async fn run_daemon(time: &VirtualTime) -> Option<()> {
        time.advance(secs(if n == 3 { 10 } else { 0 }));
        (n == 5).then_some(())
    }
    let time = VirtualTime::start();
    pollster::block_on(run_daemon(&time));
    assert_eq!(time.sleeps(), [20, 40, 20, 40].map(secs));
}

#[test]
fn clock_expression_is_evaluated_once_per_call() {
    #[derive(Default)]
    struct ManualClock(Cell<Duration>);
    impl Clock for ManualClock {
        fn now(&self) -> Duration {
            self.0.get()
        }
    }
    impl BlockingClock for ManualClock {
        fn sleep(&self, duration: Duration) {
            self.0.set(self.0.get() + duration);
        }
    }
    #[retry(constant(1s, max_elapsed = 3s), clock = ManualClock::default())]
    fn call_service(service: &Service) -> TestResult {
        service.call()
    }
    assert_eq!(call_service(&Service::failing(9)), Err(TestError::Call(4)));
}

#[test]
fn progress_resets_the_schedule_and_max_attempts_but_not_max_elapsed() {
    macro_rules! collect_delays {
        ($progress_count:literal, $($options:tt)*) => {{
            #[retry($($options)*, progress = offset, keep(offset))]
            fn download_chunks(mut offset: u32) -> Option<u32> {
                offset += u32::from(offset < $progress_count);
                None
            }
            let time = VirtualTime::start();
            download_chunks(0);
            time.sleeps().iter().map(Duration::as_secs).collect::<Vec<_>>()
        }};
    }
    assert_eq!(collect_delays!(3, exponential(initial = 1s, max_attempts = 3)), [1, 1, 1, 2]);
    assert_eq!(collect_delays!(3, delays = vec![1s, 5s]), [1, 1, 1, 5]);
    assert_eq!(collect_delays!(3, constant(10m)), [600; 3]);
    assert_eq!(collect_delays!(99, constant(1s, max_elapsed = 3s)), [1; 3]);
}

#[test]
fn nan_is_not_progress() {
    #[retry(constant(0s, max_attempts = 3), progress = done / total)]
    fn call_service(service: &Service, done: f64, total: f64) -> TestResult {
        service.call()
    }
    assert_eq!(call_service(&Service::failing(10), 0.0, 0.0), Err(TestError::Call(3)));
}

/// Returns the attempt count of `call`, whose `progress` expression cycles through `values`.
fn count_attempts_with<P: Copy + PartialEq, const N: usize>(
    call: fn(&Service, [P; N]) -> TestResult,
    values: [P; N],
) -> u32 {
    let service = Service::failing(1_000);
    call(&service, values).unwrap_err();
    service.call_count()
}

macro_rules! count_attempts {
    ($ty:ty, $values:expr) => {{
        #[retry(constant(0s, max_attempts = 2), progress = values[service.call_count() as usize % N])]
        fn call_with_progress<const N: usize>(service: &Service, values: [$ty; N]) -> TestResult {
            service.call()
        }
        count_attempts_with(call_with_progress, $values)
    }};
}

#[test]
fn number_is_progress_only_beyond_every_earlier_value() {
    assert_eq!(count_attempts!(u8, [0, 1, 2, 3]), 4);
    assert_eq!(count_attempts!(i64, [9, 8, 7, 6]), 4);
    assert_eq!(count_attempts!(usize, [5, 9, 1, 7]), 2);
    assert_eq!(count_attempts!(bool, [false, true]), 2);
    assert_eq!(count_attempts!(f64, [f64::NAN, 1.0, 2.0]), 3);
}

#[test]
fn non_numeric_value_is_progress_unless_it_alternates() {
    assert_eq!(count_attempts!(char, ['z', 'a', 'm', 'b', 'b']), 4);
    assert_eq!(count_attempts!(Option<u8>, [None, Some(1)]), 2);
}

#[test]
fn progress_does_not_reset_the_panic_limit() {
    #[retry(constant(0s), progress = service.call_count())]
    fn call_service(service: &Service) -> u32 {
        service.call().unwrap_or_else(|error| crate::support::panic_silently(error))
    }
    let last: TestError = crate::support::catch_panic(|| call_service(&Service::failing(100)));
    assert_eq!(last, TestError::Call(5));
}

#[test]
fn each_option_releases_its_lock_before_the_next_is_evaluated() {
    use std::sync::{Arc, Mutex};

    use retry_core::Budget;

    struct Config(Backoff, Duration, u8, Arc<Budget>);

    #[retry(backoff = config.try_lock().unwrap().0, max_delay = config.try_lock().unwrap().1,
        max_attempts = config.try_lock().unwrap().2, budget = config.try_lock().unwrap().3.clone())]
    fn call_with_overrides(config: &Mutex<Config>) -> Option<()> {
        drop(config.try_lock().unwrap());
        None
    }
    #[retry(delays(config.try_lock().unwrap().1, config.try_lock().unwrap().1))]
    fn call_with_delays(config: &Mutex<Config>) -> Option<()> {
        None
    }
    #[retry(backoff = policy.try_lock().unwrap())]
    fn is_unlocked_in_body(policy: &Mutex<Backoff>) -> Option<bool> {
        Some(policy.try_lock().is_ok())
    }
    let (time, policy) = (VirtualTime::start(), Backoff::constant(secs(9)));
    let config = Mutex::new(Config(policy, secs(2), 2, Budget::new(5).into()));
    assert_eq!([call_with_overrides(&config), call_with_delays(&config)], [None; 2]);
    assert_eq!(
        (time.sleeps(), is_unlocked_in_body(&policy.into())),
        (vec![secs(2); 3], Some(true))
    );
}

/// Returns the start time, in seconds, of each attempt of a call that always fails.
fn collect_start_times(policy: Backoff, attempt_seconds: &[u64], hook_seconds: u64) -> Vec<u64> {
    #[retry(backoff = policy, notify = |_, _| time.advance(secs(hook_seconds)), keep(attempt))]
    fn call_with_limits(
        policy: Backoff,
        time: &VirtualTime,
        hook_seconds: u64,
        mut attempt: impl FnMut(),
    ) -> Option<()> {
        attempt();
        None
    }
    let (time, mut start_times) = (VirtualTime::start(), Vec::new());
    call_with_limits(policy, &time, hook_seconds, || {
        start_times.push(time.elapsed().as_secs());
        time.advance(secs(attempt_seconds.get(start_times.len() - 1).copied().unwrap_or(0)));
    });
    start_times
}

#[test]
fn time_limit_is_checked_again_after_a_slow_hook() {
    let policy = Backoff::constant(secs(1));
    assert_eq!(collect_start_times(policy.max_elapsed(secs(10)), &[], 20), [0]);
    assert_eq!(collect_start_times(policy.max_elapsed(secs(10)), &[], 4), [0, 5, 10]);
    assert_eq!(collect_start_times(policy.max_elapsed(secs(9)), &[], 4), [0, 5]);
    assert_eq!(collect_start_times(policy, &[], 400), [0, 401, 802]);
    // The default limits always allow one retry.
    assert_eq!(collect_start_times(policy, &[], 1000), [0, 1001]);
}

#[test]
fn slow_hook_makes_an_attended_call_prompt() {
    #[retry(constant(1s, max_elapsed = 10s), attempt = n, notify = |_, _| time.advance(20s),
        attended = |_| if n == 1 { Answer::Retry } else { Answer::GiveUp },
        on_give_up = |_, reason| assert_eq!(reason, GiveUp::Declined))]
    fn fail_always(time: &VirtualTime) -> Result<(), u32> {
        Err(n)
    }
    let time = VirtualTime::start();
    assert_eq!((fail_always(&time), time.elapsed()), (Err(2), secs(40)));
}

#[test]
fn final_attempt_starts_exactly_one_attempt_at_the_time_limit() {
    let policy = Backoff::exponential(secs(1), 2.0).max_elapsed(secs(10)).final_attempt();
    assert_eq!(collect_start_times(policy, &[], 0), [0, 1, 3, 7, 10]);
    assert_eq!(collect_start_times(policy.max_elapsed(secs(7)), &[], 0), [0, 1, 3, 7]);
    assert_eq!(collect_start_times(policy.max_attempts(4), &[], 0), [0, 1, 3, 7]);
    assert_eq!(collect_start_times(policy, &[10], 0), [0, 10]);
    assert_eq!(collect_start_times(policy, &[11], 0), [0]);
    let default_limits = Backoff::constant(secs(400)).final_attempt();
    assert_eq!(collect_start_times(default_limits, &[], 0), [0, 400, 800, 900]);
}

#[test]
fn final_attempt_is_not_delayed_by_a_slow_hook() {
    let policy = Backoff::constant(secs(4)).max_elapsed(secs(10)).final_attempt();
    assert_eq!(collect_start_times(policy, &[], 2), [0, 6, 10]);
    assert_eq!(collect_start_times(policy, &[], 7), [0, 10]);
    assert_eq!(collect_start_times(policy, &[], 11), [0]);
}

#[test]
fn final_attempt_runs_once_on_the_real_clock() {
    let policy = Backoff::constant(secs(3600)).max_elapsed(ms(500)).final_attempt();
    let (service, start_time) = (Service::always_failing(), std::time::Instant::now());
    assert_eq!(policy.retry(|| service.call()).call(), Err(TestError::Call(2)));
    assert!(start_time.elapsed() >= ms(500));
}

#[test]
fn reset_after_resets_the_schedule_and_each_limit() {
    let policy = Backoff::exponential(secs(1), 2.0).reset_after(secs(60));
    assert_eq!(collect_start_times(policy.max_attempts(3), &[0, 0, 59], 0), [0, 1, 3]);
    assert_eq!(collect_start_times(policy.max_attempts(3), &[0, 0, 60], 0), [0, 1, 3, 64, 66]);
    assert_eq!(collect_start_times(policy.max_elapsed(secs(5)), &[59], 0), [0]);
    assert_eq!(collect_start_times(policy.max_elapsed(secs(5)), &[60], 0), [0, 61, 63]);
    let with_final_attempt = policy.max_elapsed(secs(2)).final_attempt();
    assert_eq!(collect_start_times(with_final_attempt, &[0, 0, 60], 0), [0, 1, 2, 63, 64]);
    let default_limits = Backoff::constant(secs(400)).reset_after(secs(60));
    assert_eq!(collect_start_times(default_limits, &[0, 0, 60], 0), [0, 400, 800, 1260, 1660]);
}

#[test]
fn delays_and_hooks_do_not_reset_the_limits() {
    let policy = Backoff::constant(secs(100)).max_attempts(3).reset_after(secs(60));
    assert_eq!(collect_start_times(policy, &[], 100), [0, 200, 400]);
}

#[test]
fn reset_after_restarts_a_delays_iterator() {
    let delays =
        collect_delays_after_attempts!([0, 0, 60, 0, 0], delays = vec![1s, 5s], reset_after = 1m);
    assert_eq!(delays, [1, 5, 1, 5]);
}

#[test]
fn reset_after_resets_the_default_panic_limit() {
    #[retry(constant(1s), reset_after = 1m, attempt = n)]
    fn fail_always(time: &VirtualTime) {
        time.advance(secs(if n == 4 { 60 } else { 0 }));
        panic_silently(n);
    }
    assert_eq!(catch_panic::<u32, _>(|| fail_always(&VirtualTime::start())), 8);
}

#[test]
fn clock_is_read_only_when_an_option_needs_it() {
    struct CountingClock(Cell<u32>);
    impl Clock for CountingClock {
        fn now(&self) -> Duration {
            self.0.set(self.0.get() + 1);
            Duration::ZERO
        }
    }
    impl BlockingClock for CountingClock {
        fn sleep(&self, _: Duration) {}
    }
    let count_reads = |policy: Backoff, service: Service| {
        let clock = CountingClock(Cell::new(0));
        policy.retry(|| service.call()).clock(&clock).call().unwrap();
        clock.0.get()
    };
    let policy = Backoff::constant(secs(1));
    assert_eq!(count_reads(policy.max_attempts(3), Service::failing_twice()), 0);
    assert_eq!(count_reads(policy.reset_after(secs(1)), Service::failing(0)), 0);
    assert_eq!(count_reads(policy.max_elapsed(secs(9)), Service::failing(0)), 1);
}
