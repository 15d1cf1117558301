//! Options on an `impl`, `trait` or `mod`, which the functions inside inherit.

use std::time::Duration;

use async_trait::async_trait;
use retry_core::testing::VirtualTime;
use retry_core::{Backoff, retry};
use tokio::time::sleep;

use crate::support::{Service, TestError, TestResult, block_on_send, secs};

/// Returns the delays, in seconds, of a method with the `own` options in an `impl` with the
/// `shared` options. The method fails four times.
macro_rules! collect_delays {
    (shared($($shared:tt)*), own($($own:tt)*)) => {{
        struct Client;
        #[retry($($shared)*)]
        impl Client {
            #[retry($($own)*)]
            fn call_service(service: &Service) -> TestResult {
                service.call()
            }
        }
        let time = VirtualTime::start();
        let _ = Client::call_service(&Service::failing(4));
        time.sleeps().iter().map(Duration::as_secs).collect::<Vec<_>>()
    }};
}

#[test]
fn own_option_overrides_the_shared_option_of_the_same_name() {
    assert_eq!(collect_delays!(shared(constant(2s, max_attempts = 3)), own()), [2, 2]);
    assert_eq!(collect_delays!(shared(constant(2s, max_attempts = 3)), own(max_attempts = 2)), [2]);
    assert_eq!(
        collect_delays!(
            shared(exponential(initial = 1s, factor = 3)),
            own(initial = 2s, max_attempts = 3)
        ),
        [2, 6]
    );
    assert_eq!(
        collect_delays!(shared(constant(2s), when = |_| false), own(when = |_| true)),
        [2; 4]
    );
}

#[test]
fn own_schedule_replaces_the_shared_schedule_and_inherits_the_limits() {
    assert_eq!(
        collect_delays!(
            shared(exponential(initial = 9s, factor = 3, max_attempts = 3)),
            own(linear(initial = 5s))
        ),
        [5, 10]
    );
    assert_eq!(
        collect_delays!(
            shared(linear(initial = 9s, step = 1s, max_delay = 3s)),
            own(linear(initial = 2s))
        ),
        [2, 3, 3, 3]
    );
    assert_eq!(
        collect_delays!(
            shared(constant(9s), jitter = 0),
            own(exponential(factor = 4), max_attempts = 3)
        ),
        [0, 2]
    );
    assert_eq!(
        collect_delays!(shared(backoff = Backoff::standard()), own(constant(7s), max_attempts = 2)),
        [7]
    );
    assert_eq!(collect_delays!(shared(initial = 3s, max_attempts = 3), own(fibonacci)), [3, 3]);
}

#[test]
fn forever_and_limits_override_each_other_and_inherit_the_schedule() {
    assert_eq!(
        collect_delays!(shared(constant(1s, max_attempts = 2, max_elapsed = 2s)), own(forever)),
        [1; 4]
    );
    assert_eq!(
        collect_delays!(shared(constant(1s, max_attempts = 2)), own(forever(max_delay = 9s))),
        [1; 4]
    );
    assert_eq!(
        collect_delays!(shared(constant(1s, max_attempts = 2)), own(forever(initial = 2s))),
        [2, 4, 8, 16]
    );
    assert_eq!(
        collect_delays!(shared(forever(initial = 1s, reset_after = 0s)), own(max_attempts = 3)),
        [1, 2]
    );
    assert_eq!(
        collect_delays!(shared(forever(initial = 1s, reset_after = 0s)), own(forever)),
        [1; 4]
    );
    assert_eq!(
        collect_delays!(shared(forever(initial = 20s)), own(max_attempts = 5)),
        [20, 40, 60, 60]
    );
    assert_eq!(collect_delays!(shared(forever), own(delays(1s, 5m))), [1, 300]);
}

#[test]
fn own_backoff_replaces_the_entire_shared_policy() {
    const TWO_ATTEMPTS: Backoff = Backoff::constant(Duration::from_secs(7)).max_attempts(2);
    assert_eq!(
        collect_delays!(
            shared(max_attempts = 10, max_delay = 1s, jitter = full),
            own(backoff = TWO_ATTEMPTS)
        ),
        [7]
    );
    assert_eq!(
        collect_delays!(
            shared(forever(initial = 1s, reset_after = 1m)),
            own(backoff = TWO_ATTEMPTS)
        ),
        [7]
    );
}

#[test]
fn limit_on_a_forever_policy_keeps_its_max_delay() {
    const UNLIMITED: Backoff = Backoff::exponential(Duration::from_secs(20), 2.0).forever();
    assert_eq!(
        collect_delays!(shared(backoff = UNLIMITED), own(max_attempts = 5)),
        [20, 40, 60, 60]
    );
    assert_eq!(UNLIMITED.max_attempts(25).waits().last(), Some(secs(60)));
}

#[test]
fn option_overridden_by_an_inner_item_is_not_inherited() {
    #[retry(constant(1s, max_attempts = 2))]
    mod outer {
        use super::*;
        pub struct Client;

        #[retry(forever)]
        impl Client {
            #[retry(max_elapsed = 1h)]
            pub fn call_service(service: &Service) -> TestResult {
                service.call()
            }
        }
    }
    let _time = VirtualTime::start();
    assert_eq!(outer::Client::call_service(&Service::failing(4)), Ok(5));
}

#[tokio::test(start_paused = true)]
async fn own_timeout_or_interrupt_inherits_the_shared_error() {
    struct Client;
    #[retry(max_attempts = 1, timeout(1s, error = "slow"), interrupt(sleep(1h), error = "stopped"))]
    impl Client {
        #[retry(timeout = 30s, interrupt = sleep(interrupt_delay))]
        async fn hang_forever(interrupt_delay: Duration) -> Result<(), &'static str> {
            std::future::pending().await
        }
    }
    assert_eq!(Client::hang_forever(secs(20)).await, Err("stopped"));
    assert_eq!(Client::hang_forever(secs(40)).await, Err("slow"));
}

#[retry(constant(0s, max_attempts = 2), fresh(count))]
mod api {
    use super::*;

    pub struct Client;

    #[retry_core::retry(max_attempts = 3)]
    impl Client {
        #[cfg_attr(test, inline, retry(attempt = n))]
        pub fn add_attempt_number(mut count: u32) -> Result<(), u32> {
            count += n;
            Err(count)
        }

        pub fn call_without_retry(service: &Service) -> TestResult {
            service.call()
        }
    }

    pub trait Ping {
        #[retry]
        fn ping_service(mut count: u32, service: &Service) -> TestResult {
            count += 1;
            service.call().map(|_| count)
        }
    }

    impl Ping for Client {}
}

#[test]
fn enclosing_items_nest_and_skip_functions_without_the_attribute() {
    use api::{Client, Ping};
    assert_eq!(Client::add_attempt_number(0), Err(3));
    assert_eq!(Client::call_without_retry(&Service::always_failing()), Err(TestError::Call(1)));
    assert_eq!(Client::ping_service(0, &Service::failing(1)), Ok(1));
    assert_eq!(Client::ping_service(0, &Service::always_failing()), Err(TestError::Call(2)));
}

#[test]
fn shared_options_work_above_and_below_async_trait() {
    #[async_trait]
    trait Store {
        async fn get_value(&mut self, key: String) -> TestResult<String>;
    }
    macro_rules! assert_attribute_order_works {
        ($this:ident, #[$first:meta] #[$second:meta]) => {{
            struct Disk(Service, Backoff, u32);
            #[$first]
            #[$second]
            impl Store for Disk {
                #[retry(max_attempts = 3)]
                async fn get_value(&mut $this, key: String) -> TestResult<String> {
                    $this.0.call().map(|_| key)
                }
            }
            let mut disk = Disk(Service::failing_twice(), Backoff::constant(secs(0)).max_attempts(1), 0);
            assert_eq!((block_on_send(disk.get_value("k".into())), disk.2), (Ok("k".into()), 2));
        }};
    }
    assert_attribute_order_works!(self, #[async_trait] #[retry(backoff = self.1, notify = |_, _| self.2 += 1)]);
    assert_attribute_order_works!(self, #[retry(backoff = self.1, notify = |_, _| self.2 += 1)] #[async_trait]);
}

#[test]
fn macro_fragments_in_an_enclosing_item_keep_their_precedence() {
    macro_rules! define_client {
        ($sum:expr, #[$marker:meta], $method:item) => {
            struct Client;
            #[retry(constant(0s, max_attempts = $sum * 2))]
            impl Client {
                const LIMIT: u32 = $sum * 2;
                #[$marker]
                fn call_first(service: &Service) -> TestResult {
                    service.call()
                }
                $method
            }
        };
    }
    define_client!(1 + 2, #[retry], #[retry] fn call_second(service: &Service) -> TestResult { service.call() });
    assert_eq!(Client::LIMIT, 6);
    assert_eq!(
        [
            Client::call_first(&Service::always_failing()),
            Client::call_second(&Service::always_failing())
        ],
        [Err(TestError::Call(6)), Err(TestError::Call(6))]
    );
}

#[test]
fn own_schedule_inherits_the_limits_of_a_shared_backoff() {
    const POLICY: Backoff = Backoff::constant(Duration::from_secs(1))
        .max_attempts(4)
        .max_elapsed(Duration::from_secs(10));
    assert_eq!(collect_delays!(shared(backoff = POLICY), own(constant(2s))), [2; 3]);
    assert_eq!(collect_delays!(shared(backoff = POLICY), own(constant(4s))), [4; 2]);
    assert_eq!(collect_delays!(shared(backoff = POLICY), own(delays(5s, 5s, 5s))), [5; 2]);
}

#[test]
fn own_limits_override_those_of_a_shared_backoff_individually() {
    const POLICY: Backoff = Backoff::constant(Duration::from_secs(1))
        .max_attempts(4)
        .max_elapsed(Duration::from_secs(10));
    assert_eq!(
        collect_delays!(shared(backoff = POLICY), own(constant(4s, max_attempts = 10))),
        [4; 2]
    );
    assert_eq!(
        collect_delays!(shared(backoff = POLICY), own(constant(4s, max_elapsed = 1h))),
        [4; 3]
    );
    assert_eq!(collect_delays!(shared(backoff = POLICY), own(constant(4s), forever)), [4; 4]);
}
