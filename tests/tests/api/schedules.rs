use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use retry_core::testing::VirtualTime;
use retry_core::{Backoff, retry};

use crate::support::{Service, TestResult, ms, secs};

/// Returns the delays of a function that has these options and fails up to nine times.
macro_rules! collect_delays {
    ($($options:tt)*) => {{
        #[retry($($options)*)]
        fn call_service(service: &Service) -> TestResult {
            service.call()
        }
        let time = VirtualTime::start();
        let _ = call_service(&Service::failing(9));
        time.sleeps()
    }};
}

#[test]
fn named_schedules_are_exact() {
    assert_eq!(
        collect_delays!(exponential(initial = 100ms, factor = 2.0, max_attempts = 5)),
        [100, 200, 400, 800].map(ms)
    );
    assert_eq!(
        collect_delays!(exponential(initial = 0.1s, factor = 3), max_attempts = 4),
        [100, 300, 900].map(ms)
    );
    assert_eq!(
        collect_delays!(exponential(initial = 1s, factor = 1.1, max_attempts = 5)),
        [1000, 1100, 1210, 1331].map(ms)
    );
    assert_eq!(collect_delays!(constant(1s, max_attempts = 3)), [1, 1].map(secs));
    assert_eq!(
        collect_delays!(linear(initial = 1s, step = 2s, max_attempts = 4)),
        [1, 3, 5].map(secs)
    );
    assert_eq!(
        collect_delays!(fibonacci(initial = 1s, max_attempts = 7)),
        [1, 1, 2, 3, 5, 8].map(secs)
    );
    assert_eq!(collect_delays!(delays(7s, 2s, 9s)), [7, 2, 9].map(secs));
}

#[test]
fn omitted_parameters_have_defaults() {
    assert_eq!(collect_delays!(exponential, max_attempts = 3), [500, 1000].map(ms));
    assert_eq!(collect_delays!(linear(initial = 2s, max_attempts = 4)), [2, 4, 6].map(secs));
    assert_eq!(collect_delays!(jitter = 0, max_attempts = 4), [500, 750, 1125].map(ms));
    assert_eq!(
        collect_delays!(initial = 40s, jitter = 0, max_attempts = 4),
        [40, 60, 60].map(secs)
    );
    assert_eq!(
        collect_delays!(factor = 4, jitter = 0, max_delay = 3s, max_attempts = 4),
        [500, 2000, 3000].map(ms)
    );
}

#[test]
fn named_schedule_has_no_default_cap() {
    assert_eq!(
        collect_delays!(exponential(initial = 1m, factor = 10, max_attempts = 4)),
        [60, 600, 6000].map(secs)
    );
    assert_eq!(collect_delays!(delays(1s, secs(300)), max_delay = 1m), [1, 60].map(secs));
}

#[test]
fn default_cap_does_not_shorten_initial_or_delays() {
    assert_eq!(collect_delays!(initial = 2m, jitter = 0, max_attempts = 3), [120, 120].map(secs));
    assert_eq!(collect_delays!(forever(initial = 5m)), [secs(300); 9]);
    assert_eq!(collect_delays!(forever, delays(1s, 5m))[..3], [1, 300, 300].map(secs));
}

#[test]
fn forever_caps_at_a_minute() {
    assert_eq!(collect_delays!(forever(initial = 10s))[..5], [10, 20, 40, 60, 60].map(secs));
    assert_eq!(collect_delays!(forever(max_delay = 1s))[..3], [500, 1000, 1000].map(ms));
}

#[test]
fn duration_literals_accept_every_unit_and_syntax() {
    let delays =
        collect_delays!(delays(7ns, 1_000us, 1e3ms, 1.5s, 2m, 0.25h, 1d, 1m + 30s, 2 * 100ms));
    assert_eq!(delays[0], Duration::from_nanos(7));
    assert_eq!(delays[1..], [1, 1000, 1500, 120_000, 900_000, 86_400_000, 90_000, 200].map(ms));
}

#[test]
fn delays_accepts_any_iterator() {
    assert_eq!(collect_delays!(delays = (1..4).map(secs)), [1, 2, 3].map(secs));
    assert_eq!(collect_delays!(delays = std::iter::repeat_with(|| 1h)), [secs(3600); 9]);
    assert_eq!(collect_delays!(delays = Vec::new()), []);
    assert_eq!(collect_delays!(forever, delays = vec![1s, 2s])[..4], [1, 2, 2, 2].map(secs));
    assert_eq!(collect_delays!(forever, delays = Vec::new()), [ms(500); 9]);
}

#[test]
fn each_iterator_item_is_consumed_once() {
    static NEXT_SECONDS: AtomicU64 = AtomicU64::new(1);
    let delays = collect_delays!(
        forever,
        delays = std::iter::repeat_with(|| secs(NEXT_SECONDS.fetch_add(1, SeqCst)))
    );
    assert_eq!(delays, Vec::from_iter((1..=9).map(secs)));
}

#[test]
fn options_override_a_backoff_value() {
    const POLICY: Backoff = Backoff::constant(Duration::from_secs(2)).max_attempts(2);
    assert_eq!(collect_delays!(backoff = POLICY), [secs(2)]);
    assert_eq!(collect_delays!(backoff = &POLICY, max_attempts = 3, max_delay = 1s), [secs(1); 2]);
    assert_eq!(collect_delays!(backoff = POLICY, forever), [secs(2); 9]);
    assert_eq!(collect_delays!(backoff = POLICY.forever().max_attempts(3)), [secs(2); 2]);
    assert_eq!(collect_delays!(backoff = POLICY.forever().max_elapsed(5s)), [secs(2); 2]);
}

#[test]
fn expressions_are_evaluated_once_with_the_parameters_in_scope() {
    #[retry(linear(initial = { *evaluation_count += 1; initial }, max_attempts = attempt_count))]
    fn fail_always(
        initial: Duration,
        attempt_count: usize,
        evaluation_count: &mut u32,
    ) -> Option<()> {
        None
    }
    let (time, mut evaluation_count) = (VirtualTime::start(), 0);
    fail_always(ms(10), 4, &mut evaluation_count);
    assert_eq!((time.sleeps(), evaluation_count), ([10, 20, 30].map(ms).to_vec(), 1));
}

#[test]
fn computed_values_out_of_range_are_clamped() {
    assert_eq!(
        collect_delays!(exponential(initial = 1s, factor = f64::NAN, max_attempts = 3)),
        [secs(1); 2]
    );
    assert_eq!(
        collect_delays!(exponential(initial = 1s, factor = 1.0_f32 / 2.0, max_attempts = 3)),
        [secs(1); 2]
    );
    assert_eq!(collect_delays!(constant(1s, jitter = f64::NAN, max_attempts = 2)), [secs(1)]);
    assert_eq!(collect_delays!(constant(1s, max_attempts = u8::MIN)), []);
    assert_eq!(collect_delays!(constant(1s, max_attempts = i64::MIN)), []);
    assert_eq!(collect_delays!(constant(1s, max_attempts = u128::MAX)).len(), 9);
    assert_eq!(collect_delays!(constant(1s, max_attempts = 1_u64 << 32)).len(), 9);
}

#[test]
fn jitter_varies_within_a_call_and_between_calls() {
    let call = || collect_delays!(constant(1s, jitter = full, max_attempts = 10));
    let mut delays = [call(), call()].concat();
    assert!(delays.iter().all(|&delay| delay <= secs(1)));
    delays.sort();
    delays.dedup();
    assert_eq!(delays.len(), 18);
}

#[test]
fn default_policy_is_the_standard_schedule() {
    let mut rng = SmallRng::seed_from_u64(1);
    for index in 0..20 {
        let base = (0.5 * 1.5_f64.powi(index as i32)).min(60.0);
        let delay = Backoff::default().delay(index, &mut rng).as_secs_f64();
        assert!(
            (base * 0.5..=(base * 1.5).min(60.0)).contains(&delay),
            "delay {index} was {delay}"
        );
    }
}

#[test]
fn waits_iterator_ends_at_the_limit() {
    const DELAYS: &[Duration] = &[Duration::from_secs(3), Duration::from_secs(1)];
    let constant = Backoff::constant(secs(60));
    assert_eq!(constant.max_attempts(3).into_iter().collect::<Vec<_>>(), [secs(60); 2]);
    assert_eq!(constant.max_elapsed(secs(200)).waits().count(), 3);
    assert_eq!(constant.waits().count(), 15);
    assert_eq!(Backoff::delays(DELAYS).waits().collect::<Vec<_>>(), DELAYS);
    assert_eq!(Backoff::exponential(secs(1), 2.0).forever().waits().nth(1000), Some(secs(60)));
}

#[test]
fn virtual_time_max_attempts_does_not_truncate_waits() {
    let _time = VirtualTime::start().max_attempts(1);
    assert_eq!(Backoff::constant(secs(1)).max_attempts(3).waits().count(), 2);
}
