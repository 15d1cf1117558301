use std::time::Duration;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use retry_core::Backoff;
use retry_core::testing::VirtualTime;

use crate::support::{ms, secs};

/// A delay that overflows 64-bit nanoseconds saturates to `Duration::MAX`.
fn to_saturated_duration(nanos: u128) -> Duration {
    u64::try_from(nanos).map_or(Duration::MAX, Duration::from_nanos)
}

fn sample_duration(rng: &mut SmallRng) -> Duration {
    let arbitrary = Duration::new(
        rng.random::<u64>() >> rng.random_range(0..64),
        rng.random_range(0..1_000_000_000),
    );
    *[Duration::ZERO, Duration::from_nanos(1), Duration::MAX, ms(100), arbitrary, arbitrary]
        .choose(rng)
        .unwrap()
}

fn sample_float(rng: &mut SmallRng) -> f64 {
    let near_one = 1.0 + 10_f64.powi(-rng.random_range(1..17));
    let arbitrary = [near_one, rng.random_range(0.0..4.0), f64::from_bits(rng.random())];
    *[[f64::NAN, f64::INFINITY, -1.0], [0.0, 1.0, 2.0], arbitrary]
        .as_flattened()
        .choose(rng)
        .unwrap()
}

fn sample_index(rng: &mut SmallRng) -> u32 {
    let power = 1 << rng.random_range(0..32);
    *[0, u32::MAX - 1, power - 1, rng.random_range(0..200), rng.random::<u32>() - 1]
        .choose(rng)
        .unwrap()
}

/// Returns a policy without jitter, and its first delay.
fn sample_schedule(rng: &mut SmallRng) -> (Backoff, Duration) {
    let initial = sample_duration(rng);
    let schedule = match rng.random_range(0..5) {
        0 => Backoff::constant(initial),
        1 => Backoff::linear(initial, sample_duration(rng)),
        2 => Backoff::fibonacci(initial),
        _ => Backoff::exponential(initial, sample_float(rng)),
    };
    (schedule, initial)
}

#[test]
fn schedules_start_at_initial_and_never_decrease() {
    let rng = &mut SmallRng::seed_from_u64(1);
    for _ in 0..100_000 {
        let ((policy, initial), index) = (sample_schedule(rng), sample_index(rng));
        assert_eq!(policy.delay(0, rng), to_saturated_duration(initial.as_nanos()), "{policy:?}");
        assert!(policy.delay(index, rng) <= policy.delay(index + 1, rng), "{policy:?} at {index}");
    }
}

#[test]
fn no_delay_exceeds_max_delay() {
    let rng = &mut SmallRng::seed_from_u64(2);
    for _ in 0..100_000 {
        let cap = sample_duration(rng);
        let policy = sample_schedule(rng).0.max_delay(cap);
        let policy =
            if rng.random() { policy.jitter(sample_float(rng)) } else { policy.full_jitter() };
        assert!(policy.delay(sample_index(rng) + 1, rng) <= cap, "{policy:?}");
    }
}

#[test]
fn extreme_limits_and_hints_do_not_overflow() {
    let rng = &mut SmallRng::seed_from_u64(3);
    for _ in 0..5_000 {
        let policy = sample_schedule(rng).0.jitter(sample_float(rng));
        let policy = match rng.random_range(0..4) {
            0 => policy,
            2 => policy
                .max_elapsed(sample_duration(rng))
                .final_attempt()
                .reset_after(sample_duration(rng)),
            1 => policy.max_elapsed(sample_duration(rng)),
            _ => policy.forever().reset_after(sample_duration(rng)),
        };
        let (time, mut attempt_count) = (VirtualTime::start(), 0);
        let operation = || {
            attempt_count += 1;
            if attempt_count < 6 { Err(sample_duration(rng)) } else { Ok(()) }
        };
        let _ = policy.retry(operation).retry_after(|hint| Some(*hint)).call();
        assert_eq!(time.sleeps().len() + 1, attempt_count, "{policy:?}");
    }
}

#[test]
fn integer_factors_and_fibonacci_are_exact_until_they_saturate() {
    let rng = &mut SmallRng::seed_from_u64(4);
    let initial = Duration::from_nanos(7);
    let (mut previous, mut current) = (0_u128, 1_u128);
    for index in 0..150 {
        for factor in [2_u8, 3] {
            let exact = u128::from(factor).saturating_pow(index).saturating_mul(7);
            assert_eq!(
                Backoff::exponential(initial, factor.into()).delay(index, rng),
                to_saturated_duration(exact)
            );
        }
        assert_eq!(
            Backoff::fibonacci(Duration::from_nanos(1)).delay(index, rng),
            to_saturated_duration(current)
        );
        (previous, current) = (current, current + previous);
    }
}

#[test]
fn fractional_factor_rounds_to_the_nearest_nanosecond() {
    let delays = Backoff::exponential(Duration::from_nanos(10), 1.5).waits().take(5);
    assert_eq!(delays.map(|delay| delay.as_nanos()).collect::<Vec<_>>(), [10, 15, 23, 34, 51]);
}

/// Asserts that ten equal buckets have equal counts, within five standard deviations.
#[track_caller]
fn assert_uniform(delays: impl Iterator<Item = Duration>, low: Duration, high: Duration) {
    let mut bucket_counts = [0; 10];
    for delay in delays.take(20_000) {
        assert!((low..=high).contains(&delay), "{delay:?}");
        bucket_counts[(((delay - low).div_duration_f64(high - low) * 10.0) as usize).min(9)] += 1;
    }
    assert!(bucket_counts.iter().all(|count| (1790..2210).contains(count)), "{bucket_counts:?}");
}

#[test]
fn jitter_is_uniform_below_near_and_at_the_cap() {
    let ten_seconds = Backoff::constant(secs(10));
    let huge = secs(1 << 33);
    let cases = [
        (ten_seconds.jitter(0.5), secs(5), secs(15)),
        (ten_seconds.jitter(7.0), secs(0), secs(20)),
        (ten_seconds.jitter(0.5).max_delay(secs(12)), secs(5), secs(12)),
        (ten_seconds.jitter(0.5).max_delay(secs(8)), secs(4), secs(8)),
        (ten_seconds.full_jitter(), secs(0), secs(10)),
        (ten_seconds.full_jitter().max_delay(secs(8)), secs(0), secs(8)),
        (Backoff::constant(huge).jitter(0.5), huge / 2, huge / 2 * 3),
    ];
    let _time = VirtualTime::seeded(5);
    let mut rng = SmallRng::seed_from_u64(5);
    for (policy, low, high) in cases {
        assert_uniform(std::iter::repeat_with(|| policy.delay(3, &mut rng)), low, high);
        // Within one call, and across the first delays of many calls.
        assert_uniform(policy.max_attempts(u32::MAX).waits(), low, high);
        assert_uniform(std::iter::repeat_with(|| policy.waits().next().unwrap()), low, high);
    }
}

#[test]
fn jitter_produces_both_bounds_of_its_range() {
    let rng = &mut SmallRng::seed_from_u64(6);
    let policy = Backoff::constant(Duration::from_nanos(4)).jitter(0.5);
    let observed: std::collections::BTreeSet<_> =
        (0..200).map(|_| policy.delay(0, rng).as_nanos()).collect();
    assert_eq!(observed, (2..=6).collect());
}

#[test]
fn debug_output_lists_each_option() {
    assert_eq!(
        format!("{:?}", Backoff::linear(ms(100), secs(2)).jitter(0.42).max_delay(secs(9))),
        "Backoff { schedule: Linear(100ms, 2s), jitter: 0.42, max_delay: Some(9s), \
         max_attempts: None, max_elapsed: None, forever: false, reset_after: None, final_attempt: false }"
    );
}
