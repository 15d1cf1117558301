//! Counts the allocations, clock reads and random seeds of a call, and checks its stack depth.

use std::cell::Cell;
use std::future::{Ready, ready};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use retry_core::{AsyncClock, Backoff, BlockingClock, Budget, Cancel, Clock, retry};

use crate::support::{Service, TestResult};

#[derive(Default)]
struct CountingClock {
    read_count: Cell<u32>,
    seed_count: Cell<u32>,
    sleep_count: Cell<u32>,
}

impl Clock for CountingClock {
    fn now(&self) -> Duration {
        self.read_count.set(self.read_count.get() + 1);
        Duration::ZERO
    }

    fn seed(&self) -> u32 {
        self.seed_count.replace(self.seed_count.get() + 1)
    }
}

impl BlockingClock for CountingClock {
    fn sleep(&self, _: Duration) {
        self.sleep_count.set(self.sleep_count.get() + 1);
    }
}

impl AsyncClock for CountingClock {
    type Sleep = Ready<()>;

    fn sleep(&self, duration: Duration) -> Ready<()> {
        BlockingClock::sleep(self, duration);
        ready(())
    }
}

/// Polls `future` in a busy loop, because an executor would allocate.
fn poll_to_completion<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

static CANCEL: Cancel = Cancel::new();
static BUDGET: Budget = Budget::new(1);

#[derive(Debug, PartialEq)]
struct Cost {
    allocation_count: u64,
    clock_read_count: u32,
    seed_count: u32,
}

const ZERO_COST: Cost = Cost { allocation_count: 0, clock_read_count: 0, seed_count: 0 };

impl CountingClock {
    fn measure_cost(&self, action: impl FnOnce()) -> Cost {
        let allocation_count = allocation_counter::measure(action).count_total;
        Cost {
            allocation_count,
            clock_read_count: self.read_count.get(),
            seed_count: self.seed_count.get(),
        }
    }
}

/// Returns the total `Cost` of one blocking and one async call with these options.
macro_rules! measure_calls {
    (failure_count = $failure_count:literal, $($options:tt)*) => {{
        #[retry(clock = clock, $($options)*)]
        fn call_blocking(service: &Service, clock: &CountingClock) -> TestResult {
            service.call()
        }
        #[retry(clock = clock, $($options)*)]
        async fn call_async(service: &Service, clock: &CountingClock) -> TestResult {
            service.call()
        }
        let clock = CountingClock::default();
        let cost = clock.measure_cost(|| {
            call_blocking(&Service::failing($failure_count), &clock).unwrap();
            poll_to_completion(call_async(&Service::failing($failure_count), &clock)).unwrap();
        });
        assert_eq!(clock.sleep_count.get(), 2 * $failure_count);
        cost
    }};
}

#[test]
fn first_attempt_success_has_zero_cost() {
    assert_eq!(measure_calls!(failure_count = 0,), ZERO_COST);
    assert_eq!(measure_calls!(failure_count = 0, forever), ZERO_COST);
    assert_eq!(measure_calls!(failure_count = 0, backoff = Backoff::standard()), ZERO_COST);
    assert_eq!(
        measure_calls!(
            failure_count = 0,
            attended,
            cancel = &CANCEL,
            budget = &BUDGET,
            until = |_| true,
            notify = |_, _| ()
        ),
        ZERO_COST
    );
}

#[test]
fn max_elapsed_reads_the_clock_once_per_call() {
    assert_eq!(
        measure_calls!(failure_count = 0, max_elapsed = 1m),
        Cost { clock_read_count: 2, ..ZERO_COST }
    );
}

#[test]
fn builder_success_has_zero_cost() {
    let (clock, policy) = (CountingClock::default(), Backoff::standard());
    let cost = clock.measure_cost(|| {
        policy.retry(|| TestResult::Ok(1)).when(|_| true).clock(&clock).call().unwrap();
        poll_to_completion(policy.retry(|| ready(TestResult::Ok(1))).clock(&clock).into_future())
            .unwrap();
    });
    assert_eq!(cost, ZERO_COST);
}

#[test]
fn failures_read_the_clock_only_for_a_time_limit_and_draw_one_seed_only_for_jitter() {
    assert_eq!(measure_calls!(failure_count = 3, constant(1s, max_attempts = 9)), ZERO_COST);
    assert_eq!(
        measure_calls!(failure_count = 3, constant(1s, max_attempts = 9, jitter = 0.1)),
        Cost { seed_count: 2, ..ZERO_COST }
    );
}

#[test]
fn a_million_failures_use_constant_heap_and_stack() {
    fn call_and_check_stack_depth(
        service: &Service,
        first_address: &mut Option<usize>,
    ) -> TestResult {
        let marker = 0;
        let address = std::ptr::from_ref(std::hint::black_box(&marker)).addr();
        assert_eq!(*first_address.get_or_insert(address), address);
        service.call()
    }
    #[retry(forever, clock = clock, catch_panics = false, keep(first_address))]
    fn call_blocking(
        service: &Service,
        clock: &CountingClock,
        first_address: &mut Option<usize>,
    ) -> TestResult {
        call_and_check_stack_depth(service, first_address)
    }
    #[retry(forever, clock = clock, catch_panics = false, keep(first_address))]
    async fn call_async(
        service: &Service,
        clock: &CountingClock,
        first_address: &mut Option<usize>,
    ) -> TestResult {
        call_and_check_stack_depth(service, first_address)
    }
    let clock = CountingClock::default();
    let allocations = allocation_counter::measure(|| {
        assert_eq!(call_blocking(&Service::failing(1_000_000), &clock, &mut None), Ok(1_000_001));
        assert_eq!(
            poll_to_completion(call_async(&Service::failing(1_000_000), &clock, &mut None)),
            Ok(1_000_001)
        );
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn unused_failure_hooks_add_no_cost_to_a_success() {
    #[retry(clock = clock, until(|_| true, error = crate::support::TestError::Call(0)), sleep = |_| (),
        on_discard = |_| (), fallback = |_, _| Ok(0))]
    fn call_service(service: &Service, clock: &CountingClock) -> TestResult {
        service.call()
    }
    let clock = CountingClock::default();
    let cost = clock.measure_cost(|| assert_eq!(call_service(&Service::failing(0), &clock), Ok(1)));
    assert_eq!(cost, ZERO_COST);
}
