//! The attribute and the builder with neither std nor an allocator.

#![cfg_attr(not(test), no_std)]

use core::cell::Cell;
use core::future::{Ready, ready};
use core::pin::pin;
use core::task::{Context, Poll, Waker};
use core::time::Duration;

use retry_core::{AsyncClock, Backoff, BlockingClock, Budget, Clock, retry};

#[cfg(not(test))]
#[panic_handler]
fn handle_panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}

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

impl AsyncClock for ManualClock {
    type Sleep = Ready<()>;

    fn sleep(&self, duration: Duration) -> Ready<()> {
        BlockingClock::sleep(self, duration);
        ready(())
    }
}

static BUDGET: Budget = Budget::new(10);

/// Fails until the clock reaches 7ms.
fn read_sensor(clock: &ManualClock) -> Result<u8, ()> {
    if clock.now() < Duration::from_millis(7) { Err(()) } else { Ok(42) }
}

#[retry(exponential(initial = 1ms, max_attempts = 4), clock = clock, budget = &BUDGET)]
fn read_blocking(clock: &ManualClock) -> Result<u8, ()> {
    read_sensor(clock)
}

#[retry(forever, clock = clock, cancel = core::future::pending::<()>())]
async fn read_async(clock: &ManualClock) -> Result<u8, ()> {
    read_sensor(clock)
}

/// A count limit without jitter needs no `clock` if `sleep` is set.
#[retry(exponential(initial = 1ms, max_attempts = 4), sleep = |delay| BlockingClock::sleep(clock, delay))]
fn read_with_sleep_hook(clock: &ManualClock) -> Result<u8, ()> {
    read_sensor(clock)
}

#[retry(delays(3ms, 4ms), sleep = async |delay| AsyncClock::sleep(clock, delay).await,
    until(|reading| *reading != 0, error = ()), on_discard = |()| (), fallback = |(), _| Ok(0))]
async fn read_with_async_sleep_hook(clock: &ManualClock) -> Result<u8, ()> {
    read_sensor(clock)
}

fn poll_to_completion<T>(future: impl IntoFuture<Output = T>) -> T {
    let mut future = pin!(future.into_future());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn run_every_interface() -> bool {
    type Interface = fn(&ManualClock) -> Result<u8, ()>;
    let interfaces: [Interface; 6] = [
        read_blocking,
        |clock| poll_to_completion(read_async(clock)),
        read_with_sleep_hook,
        |clock| poll_to_completion(read_with_async_sleep_hook(clock)),
        |clock| Backoff::standard().retry(|| read_sensor(clock)).clock(clock).call(),
        |clock| {
            poll_to_completion(Backoff::standard().retry(|| ready(read_sensor(clock))).clock(clock))
        },
    ];
    interfaces.iter().all(|interface| interface(&ManualClock::default()) == Ok(42))
}

#[test]
fn every_interface_recovers() {
    assert!(run_every_interface());
}

#[cfg(feature = "compile-errors")]
mod compile_errors {
    use super::{ManualClock, retry};

    #[retry]
    fn call_without_clock() -> Option<()> {
        None
    }

    #[retry(constant(1ms, max_elapsed = 1s), sleep = |_| ())]
    fn sleep_with_time_limit() -> Option<()> {
        None
    }

    #[retry(clock = clock)]
    fn return_unit(clock: &ManualClock) {}

    #[retry(clock = clock, timeout = 1s)]
    async fn call_with_timeout(clock: &ManualClock) -> Option<()> {
        None
    }

    #[retry(clock = clock, attended)]
    fn call_with_attended(clock: &ManualClock) -> Option<()> {
        None
    }

    #[retry(clock = clock, durable = "key")]
    fn call_with_durable(clock: &ManualClock) -> Option<()> {
        None
    }
}
