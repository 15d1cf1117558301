use std::thread;

use retry_core::testing::VirtualTime;
use retry_core::{Budget, GiveUp, retry};

use crate::support::{Log, Service, TestError, TestResult, secs};

#[retry(constant(0s, max_attempts = 4), budget = budget, on_give_up = |_, reason| log.push(reason))]
fn call_with_budget(service: &Service, budget: &Budget, log: &Log) -> TestResult {
    service.call()
}

fn record_success(budget: &Budget) {
    call_with_budget(&Service::failing(0), budget, &Log::default()).unwrap();
}

#[test]
fn only_a_retry_within_the_limits_withdraws_a_token() {
    let (service, budget, log) = (Service::always_failing(), Budget::new(4), Log::default());
    for _ in 0..3 {
        call_with_budget(&service, &budget, &log).unwrap_err();
    }
    assert_eq!(service.call_count(), 3 + 4);
    assert_eq!(
        log.lines(),
        [GiveUp::Attempts, GiveUp::Budget, GiveUp::Budget].map(|reason| reason.to_string())
    );
}

#[test]
fn ten_successes_refund_one_token_up_to_the_capacity() {
    let budget = Budget::new(3);
    call_with_budget(&Service::always_failing(), &budget, &Log::default()).unwrap_err();
    (0..9).for_each(|_| record_success(&budget));
    assert!(call_with_budget(&Service::failing(1), &budget, &Log::default()).is_err());
    record_success(&budget);
    assert_eq!(budget.available(), 1.0);
    (0..100).for_each(|_| record_success(&budget));
    assert_eq!(budget.available(), 3.0);
}

#[test]
fn refund_is_rounded_and_clamped() {
    for (refund, expected) in
        [(0.5, 0.5), (0.0016, 0.002), (f64::INFINITY, 3.0), (f64::NAN, 0.0), (-1.0, 0.0)]
    {
        let budget = Budget::new(3).refund(refund);
        call_with_budget(&Service::always_failing(), &budget, &Log::default()).unwrap_err();
        record_success(&budget);
        assert_eq!(budget.available(), expected, "refund {refund}");
    }
}

fn run_on_eight_threads(task: impl Fn() + Sync) {
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(&task)));
}

#[test]
fn concurrent_withdrawals_do_not_exceed_the_capacity() {
    let (service, budget) = (Service::always_failing(), Budget::new(50_000));
    run_on_eight_threads(|| {
        (0..5_000).for_each(|_| drop(call_with_budget(&service, &budget, &Log::default())))
    });
    assert_eq!((service.call_count(), budget.available()), (8 * 5_000 + 50_000, 0.0));
}

#[test]
fn concurrent_updates_are_not_lost() {
    let budget = Budget::new(100_000);
    // Each call withdraws one token and refunds 0.1.
    run_on_eight_threads(|| {
        (0..10_000)
            .for_each(|_| drop(call_with_budget(&Service::failing(1), &budget, &Log::default())))
    });
    assert_eq!(budget.available(), 28_000.0);
}

#[test]
fn empty_budget_allows_one_retry_per_minute() {
    let (time, budget) = (VirtualTime::start(), Budget::new(1));
    let try_with_one_retry =
        || call_with_budget(&Service::failing(1), &budget, &Log::default()).is_ok();
    assert_eq!([try_with_one_retry(), try_with_one_retry()], [true, false]);
    time.advance(secs(59));
    assert!(!try_with_one_retry());
    time.advance(secs(1));
    assert_eq!([try_with_one_retry(), try_with_one_retry()], [true, false]);
    time.advance(secs(3600));
    assert_eq!([try_with_one_retry(), try_with_one_retry()], [true, false]);
}

#[test]
fn value_expression_is_evaluated_once_and_place_expression_at_each_use() {
    #[retry(constant(0s, max_attempts = 50), budget = { *evaluation_count += 1; budget })]
    fn call_with_expression(
        service: &Service,
        budget: &Budget,
        evaluation_count: &mut u32,
    ) -> TestResult {
        service.call()
    }
    struct Client([Budget; 2], usize);
    impl Client {
        #[retry(constant(0s, max_attempts = 50), budget = &self.0[self.1], notify = |_, _| self.1 = 1)]
        fn call_service(&mut self, service: &Service) -> TestResult {
            service.call()
        }
    }
    let mut evaluation_count = 0;
    let result =
        call_with_expression(&Service::always_failing(), &Budget::new(2), &mut evaluation_count);
    assert_eq!((result, evaluation_count), (Err(TestError::Call(3)), 1));
    assert_eq!(
        Client([9, 2].map(Budget::new), 0).call_service(&Service::always_failing()),
        Err(TestError::Call(4))
    );
}
