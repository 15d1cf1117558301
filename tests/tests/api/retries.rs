//! `Retries`, and the rules for hints and exact delays.

use std::cell::Cell;
use std::time::Duration;

use retry_core::testing::VirtualTime;
use retry_core::{Backoff, Clock, GiveUp, Retries, Verdict, retry};

use crate::support::secs;

#[test]
fn failed_handles_each_verdict_and_reset_restarts_the_schedule() {
    let mut retries: Retries = Backoff::exponential(secs(1), 2.0).max_attempts(4).start();
    assert_eq!(retries.failed(Verdict::Retry), Ok(secs(1)));
    let mut copy = std::thread::scope(|scope| scope.spawn(|| retries.clone()).join().unwrap());
    assert_eq!(retries.failed(Verdict::RetryAfter(secs(9))), Ok(secs(9)));
    assert_eq!(retries.failed(Verdict::RetryAfterExactly(secs(0))), Ok(secs(0)));
    assert_eq!([(); 2].map(|()| retries.failed(Verdict::Retry)), [Err(GiveUp::Attempts); 2]);
    retries.reset();
    assert_eq!(retries.failed(Verdict::Retry), Ok(secs(1)));
    assert_eq!(retries.failed(Verdict::Done), Err(GiveUp::Permanent));
    assert_eq!(copy.failed(Verdict::Retry), Ok(secs(2)));
}

#[test]
fn max_elapsed_includes_attempts_since_start_or_reset() {
    let time = VirtualTime::start();
    let mut retries = Backoff::constant(secs(1)).max_elapsed(secs(60)).start();
    for expected_end_seconds in [77, 154] {
        time.advance(secs(25));
        while let Ok(delay) = retries.failed(Verdict::Retry) {
            time.advance(delay + secs(25));
        }
        assert_eq!(time.elapsed(), secs(expected_end_seconds));
        retries.reset();
    }
}

#[tokio::test(start_paused = true)]
async fn default_clock_follows_tokio_paused_time() {
    let mut retries = Backoff::constant(secs(1)).max_elapsed(secs(60)).start();
    tokio::time::sleep(secs(60)).await;
    assert_eq!(retries.failed(Verdict::Retry), Err(GiveUp::Elapsed));
}

struct ManualClock(Cell<u64>);

impl Clock for ManualClock {
    fn now(&self) -> Duration {
        secs(self.0.get())
    }
}

#[test]
fn attempt_is_timed_from_the_end_of_the_delay() {
    let clock = ManualClock(Cell::new(0));
    let policy = Backoff::linear(secs(20), secs(1)).forever().reset_after(secs(10));
    let mut retries = policy.start_on(&clock);
    let delays = [0, 9, 9, 10, 9].map(|attempt| {
        clock.0.set(clock.0.get() + attempt);
        let delay = retries.failed(Verdict::Retry).unwrap().as_secs();
        clock.0.set(clock.0.get() + delay);
        delay
    });
    assert_eq!(delays, [20, 21, 22, 20, 21]);
}

#[test]
fn slow_hook_does_not_count_towards_reset_after() {
    #[retry(forever(initial = 1s, reset_after = 10s), attempt = n, notify = |_, _| time.advance(1m))]
    fn fail_three_times(time: &VirtualTime) -> Option<()> {
        (n > 3).then_some(())
    }
    let time = VirtualTime::start();
    fail_three_times(&time);
    assert_eq!(time.sleeps(), [1, 2, 4].map(secs));
}

#[test]
fn exact_delay_has_no_jitter_or_cap_and_obeys_the_limits() {
    let _time = VirtualTime::start();
    let policy = Backoff::constant(secs(5)).full_jitter().max_delay(secs(10));
    let fail_with_exact_delay =
        |policy: Backoff, delay| policy.start().failed(Verdict::RetryAfterExactly(delay));
    for delay in [0, 1, 900].map(secs) {
        assert_eq!(fail_with_exact_delay(policy, delay), Ok(delay));
    }
    assert_eq!(fail_with_exact_delay(policy, secs(901)), Err(GiveUp::Elapsed));
    assert_eq!(fail_with_exact_delay(policy.max_attempts(1), secs(1)), Err(GiveUp::Attempts));
    assert_eq!(fail_with_exact_delay(policy.max_elapsed(secs(60)), secs(61)), Err(GiveUp::Elapsed));
    assert_eq!(fail_with_exact_delay(policy.max_elapsed(secs(7200)), secs(3600)), Ok(secs(3600)));
    assert_eq!(fail_with_exact_delay(policy.forever(), secs(3600)), Ok(secs(3600)));
}

#[test]
fn classify_selects_a_delay_per_error_under_one_limit() {
    fn classify_status(outcome: &Result<(), u16>) -> Verdict {
        if *outcome == Err(401) { Verdict::RetryAfterExactly(secs(0)) } else { Verdict::Retry }
    }
    #[retry(exponential(initial = 1s, max_attempts = 4), classify = classify_status, attempt = n)]
    fn get_status(statuses: &[u16]) -> Result<(), u16> {
        Err(statuses[n as usize - 1])
    }
    let (time, statuses) = (VirtualTime::start(), [500, 401, 500, 503]);
    assert_eq!(get_status(&statuses), Err(503));
    let (mut responses, policy) = (statuses.into_iter(), Backoff::exponential(secs(1), 2.0));
    let builder_result = policy
        .max_attempts(4)
        .retry(|| Err(responses.next().unwrap()))
        .classify(classify_status)
        .call();
    assert_eq!((builder_result, time.sleeps()), (Err(503), [1, 0, 4, 1, 0, 4].map(secs).to_vec()));
}

/// Returns consecutive seeds, as the default clock may on one thread.
struct SequentialSeeds(Cell<u32>);

impl Clock for SequentialSeeds {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn seed(&self) -> u32 {
        self.0.replace(self.0.get() + 1)
    }
}

#[test]
fn consecutive_jitter_samples_are_independent() {
    const PAIR_COUNT: u32 = 65_536;
    let (policy, seeds) =
        (Backoff::constant(secs(16)).full_jitter(), SequentialSeeds(Cell::new(0)));
    let sample_bucket =
        |retries: &mut Retries<_>| retries.failed(Verdict::Retry).unwrap().as_secs() % 16;
    let sample_across_calls = || [(); 2].map(|()| sample_bucket(&mut policy.start_on(&seeds)));
    let sample_within_call = || {
        let retries = &mut policy.start_on(&seeds);
        [(); 2].map(|()| sample_bucket(retries))
    };
    for sample_pair in [&sample_across_calls as &dyn Fn() -> [u64; 2], &sample_within_call] {
        let mut counts = [0.0; 256];
        (0..PAIR_COUNT)
            .map(|_| sample_pair())
            .for_each(|[a, b]| counts[(16 * a + b) as usize] += 1.0);
        let expected = f64::from(PAIR_COUNT) / 256.0;
        let chi_squared: f64 = counts.iter().map(|n| (n - expected).powi(2) / expected).sum();
        // The 99.9% interval for 255 degrees of freedom.
        assert!((187.0..336.0).contains(&chi_squared), "{chi_squared}");
    }
}

#[test]
fn failure_count_is_cleared_by_reset_but_not_by_reset_after() {
    let time = VirtualTime::start();
    let mut retries = Backoff::constant(secs(0)).max_attempts(2).reset_after(secs(60)).start();
    assert_eq!(retries.failure_count(), 0);
    for expected in 1..=3 {
        time.advance(secs(60));
        assert_eq!(retries.failed(Verdict::Retry), Ok(secs(0)));
        assert_eq!(retries.failure_count(), expected);
    }
    retries.reset();
    assert_eq!(retries.failure_count(), 0);
}

#[test]
fn hint_within_the_scheduled_delay_does_not_end_the_call() {
    let _time = VirtualTime::seeded(1);
    let policy = Backoff::constant(secs(3600)).max_attempts(3);
    let fail_with_hint = |policy: Backoff, hint| policy.start().failed(Verdict::RetryAfter(hint));
    assert_eq!(fail_with_hint(policy, secs(1200)), Ok(secs(3600)));
    assert_eq!(fail_with_hint(policy, secs(3600)), Ok(secs(3600)));
    assert_eq!(fail_with_hint(policy, secs(3601)), Err(GiveUp::Elapsed));
    for _ in 0..100 {
        let delay = fail_with_hint(policy.full_jitter(), secs(3000)).unwrap();
        assert!((secs(3000)..=secs(3600)).contains(&delay), "{delay:?}");
    }
}

#[test]
fn exact_delay_is_unbounded_without_a_time_limit() {
    const DELAYS: &[Duration] = &[Duration::from_secs(1)];
    for policy in [Backoff::constant(secs(1)).max_attempts(3), Backoff::delays(DELAYS)] {
        let verdict = Verdict::RetryAfterExactly(secs(86_400));
        assert_eq!(policy.start().failed(verdict), Ok(secs(86_400)));
    }
}

#[test]
fn final_attempt_never_starts_before_a_hint_ends() {
    let _time = VirtualTime::start();
    let policy = Backoff::constant(secs(30)).max_elapsed(secs(10)).final_attempt();
    for (verdict, expected) in [
        (Verdict::RetryAfter(secs(4)), Ok(secs(10))),
        (Verdict::RetryAfter(secs(10)), Ok(secs(10))),
        (Verdict::RetryAfter(secs(11)), Err(GiveUp::Elapsed)),
        (Verdict::RetryAfterExactly(secs(4)), Ok(secs(4))),
        (Verdict::RetryAfterExactly(secs(11)), Err(GiveUp::Elapsed)),
    ] {
        assert_eq!(policy.start().failed(verdict), expected, "{verdict:?}");
    }
}

#[test]
fn final_attempt_runs_once_whether_the_sleep_ends_early_or_late() {
    for wake_seconds in [9, 10, 11] {
        let clock = ManualClock(Cell::new(0));
        let policy = Backoff::constant(secs(30)).max_elapsed(secs(10)).final_attempt();
        let mut retries = policy.start_on(&clock);
        assert_eq!(retries.failed(Verdict::Retry), Ok(secs(10)));
        clock.0.set(wake_seconds);
        assert_eq!(retries.failed(Verdict::Retry), Err(GiveUp::Elapsed));
    }
}
