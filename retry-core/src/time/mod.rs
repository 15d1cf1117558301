//! The clock traits, and their default implementations.

#[cfg(feature = "std")]
mod default_clocks;
#[cfg(feature = "std")]
mod real;
#[doc(hidden)]
pub mod sleep;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod timeout;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod timer;
#[cfg(all(feature = "std", not(all(target_family = "wasm", target_os = "unknown"))))]
mod timer_thread;
#[cfg(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))))]
pub(crate) mod tokio_timer;
#[cfg(feature = "testing")]
pub mod virtual_time;

use core::time::Duration;

/// The default clock of a blocking call. It implements `BlockingClock` where a thread can sleep.
#[derive(Default)]
pub struct ThreadClock;

/// The default clock of an async call and of `Retries`. It implements `AsyncClock` where the
/// platform has a timer.
#[derive(Clone, Copy, Debug, Default)]
pub struct TaskClock;

/// A source of time for `clock = ..`.
///
/// Implement [`BlockingClock`] as well for blocking functions, or [`AsyncClock`] for async ones.
///
/// ```
/// use retry_core::{BlockingClock, Clock, retry};
/// use std::{cell::Cell, time::Duration};
///
/// #[derive(Default)]
/// struct Simulation(Cell<Duration>);
///
/// impl Clock for Simulation {
///     fn now(&self) -> Duration {
///         self.0.get()
///     }
/// }
///
/// impl BlockingClock for Simulation {
///     fn sleep(&self, duration: Duration) {
///         self.0.set(self.0.get() + duration);
///     }
/// }
///
/// #[retry(constant(1h, max_attempts = 3), clock = simulation)]
/// fn probe(simulation: &Simulation) -> Option<u8> {
///     None
/// }
///
/// let simulation = Simulation::default();
/// probe(&simulation);
/// assert_eq!(simulation.now(), Duration::from_secs(2 * 3600));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a clock",
    label = "set `clock = ..` to a value that implements `retry_core::Clock`",
    note = "without the `std` feature there is no default clock"
)]
pub trait Clock {
    /// Returns the time since a fixed origin in the last 290 years. It should be monotonic.
    fn now(&self) -> Duration;

    /// Returns a seed for the jitter of one call.
    ///
    /// With `std` the default is random. Otherwise it derives from [`now`](Self::now), so devices
    /// that boot simultaneously should return a hardware random number or their serial number.
    fn seed(&self) -> u32 {
        #[cfg(feature = "std")]
        return default_clocks::generate_seed();
        #[cfg(not(feature = "std"))]
        (self.now().as_nanos() as u32)
    }
}

/// A [`Clock`] that can block the thread.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot block this thread between attempts",
    label = "set `clock = ..` to a value that implements `retry_core::BlockingClock`",
    note = "there is no default without the `std` feature, nor on wasm32-unknown-unknown; \
            there, write an `async fn`",
    note = "if a builder's closure is async, write `.await` instead of `.call()`"
)]
pub trait BlockingClock: Clock {
    /// Blocks for `duration`.
    fn sleep(&self, duration: Duration);

    /// Blocks for `duration` in a call that has `cancel`. The default ignores the signal, so the call
    /// stops after the full delay. A real-time clock can return early by calling
    /// [`Cancel::sleep`](crate::Cancel::sleep).
    #[cfg(feature = "std")]
    fn sleep_unless(&self, duration: Duration, _cancel: &crate::Cancel) {
        self.sleep(duration);
    }
}

/// A [`Clock`] with an async timer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no async timer",
    label = "set `clock = ..` to a value that implements `retry_core::AsyncClock`",
    note = "there is no default without the `std` feature, nor on WASI"
)]
pub trait AsyncClock: Clock {
    /// The timer's future.
    type Sleep: Future<Output = ()>;

    /// Starts a timer that completes after `duration`.
    fn sleep(&self, duration: Duration) -> Self::Sleep;
}

macro_rules! impl_clock_for_pointer {
    ($pointer:ty) => {
        #[diagnostic::do_not_recommend]
        impl<C: Clock + ?Sized> Clock for $pointer {
            fn now(&self) -> Duration {
                C::now(self)
            }

            fn seed(&self) -> u32 {
                C::seed(self)
            }
        }

        impl<C: BlockingClock + ?Sized> BlockingClock for $pointer {
            fn sleep(&self, duration: Duration) {
                C::sleep(self, duration);
            }

            #[cfg(feature = "std")]
            fn sleep_unless(&self, duration: Duration, cancel: &crate::Cancel) {
                C::sleep_unless(self, duration, cancel);
            }
        }

        impl<C: AsyncClock + ?Sized> AsyncClock for $pointer {
            type Sleep = C::Sleep;

            fn sleep(&self, duration: Duration) -> C::Sleep {
                C::sleep(self, duration)
            }
        }
    };
}

impl_clock_for_pointer!(&C);
#[cfg(feature = "std")]
impl_clock_for_pointer!(std::sync::Arc<C>);
