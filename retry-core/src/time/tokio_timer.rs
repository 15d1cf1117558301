//! Tokio's timer, which is used only while tokio's clock is paused.
//!
//! That timer hangs if no thread drives its runtime, and panics if the runtime has shut down or was
//! built without timers. Tokio exposes none of these conditions, so real time uses our own thread.

use core::pin::Pin;
use core::time::Duration;
use std::boxed::Box;

use tokio::runtime::Builder;
use tokio::time::{Instant, Sleep, sleep_until};

use super::timer_thread::MAX_DURATION;
use crate::panic::catch;

/// Boxed, to keep `Sleep` out of the caller's future.
pub type TokioTimer = Pin<Box<Sleep>>;

/// Returns `None` if tokio's clock is running, or if the paused runtime has no timers.
#[inline(always)]
pub fn start_if_paused(duration: Duration) -> Option<TokioTimer> {
    let deadline = read_paused_clock()?.checked_add(duration.min(MAX_DURATION))?;
    catch(|| Box::pin(sleep_until(deadline))).ok()
}

#[cfg(all(feature = "durable", not(target_family = "wasm")))]
pub fn is_clock_paused() -> bool {
    read_paused_clock().is_some()
}

/// Returns tokio's current time if its clock is paused.
fn read_paused_clock() -> Option<Instant> {
    if !is_test_util_enabled() {
        return None;
    }
    read_if_paused(Instant::now, std::time::Instant::now)
}

/// Whether tokio was built with `test-util`, without which its clock cannot be paused. This is a
/// compile-time constant, so production builds never spin in `read_if_paused`.
fn is_test_util_enabled() -> bool {
    // `test-util` adds an inherent `Builder::start_paused`, which takes precedence over this one.
    #[allow(dead_code)]
    trait Fallback {
        fn start_paused(&mut self, _: bool) {}
    }
    impl Fallback for Builder {}

    fn has_return_value<'a, R>(_: fn(&'a mut Builder, bool) -> R) -> bool {
        size_of::<R>() != 0
    }
    has_return_value(Builder::start_paused)
}

/// Returns the reading of `read_clock` if it is unchanged after the system clock has ticked. Two
/// consecutive readings would not suffice: on a coarse system clock they are usually equal.
fn read_if_paused<T: PartialEq, S: PartialEq>(
    read_clock: impl Fn() -> T,
    read_system_clock: impl Fn() -> S,
) -> Option<T> {
    let reading = read_clock();
    let system_reading = read_system_clock();
    while read_system_clock() == system_reading {
        core::hint::spin_loop();
    }
    (read_clock() == reading).then_some(reading)
}

#[cfg(test)]
mod tests {
    use core::cell::Cell;

    use super::read_if_paused;

    #[test]
    fn pause_detection_is_exact_at_any_clock_resolution() {
        for reads_per_tick in [1, 2, 3, 50] {
            for initial_read_count in 0..reads_per_tick {
                let read_count = Cell::new(initial_read_count);
                let read_system_clock =
                    || read_count.replace(read_count.get() + 1) / reads_per_tick;
                // A clock that was paused and resumed runs at an offset from the system clock.
                for offset in [-100, 0, 100] {
                    read_count.set(initial_read_count);
                    let read_running_clock = || read_system_clock() + offset;
                    assert_eq!(read_if_paused(read_running_clock, read_system_clock), None);
                    assert_eq!(read_if_paused(|| offset, read_system_clock), Some(offset));
                }
            }
        }
    }
}
