//! The default clocks: virtual time while a `VirtualTime` guard is active, and otherwise real time.

#[cfg(any(not(target_family = "wasm"), target_os = "unknown"))]
use super::timer::Timer;
use super::{Duration, real};

/// Returns `$value` from the enclosing function if virtual time is active on this thread.
macro_rules! return_if_virtual {
    (|$timeline:ident| $value:expr) => {
        #[cfg(feature = "testing")]
        if let Some($timeline) = super::virtual_time::get_active_timeline() {
            return $value;
        }
    };
}

pub fn generate_seed() -> u32 {
    return_if_virtual!(|timeline| timeline.generate_seed());
    real::generate_seed()
}

impl super::Clock for super::ThreadClock {
    #[inline]
    fn now(&self) -> Duration {
        return_if_virtual!(|timeline| timeline.now());
        real::read_thread_clock()
    }
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
impl super::BlockingClock for super::ThreadClock {
    #[inline]
    fn sleep(&self, duration: Duration) {
        return_if_virtual!(|timeline| timeline.sleep_blocking(duration, core::future::pending()));
        std::thread::sleep(duration);
    }

    #[cfg(not(target_family = "wasm"))]
    fn sleep_unless(&self, duration: Duration, cancel: &crate::Cancel) {
        return_if_virtual!(|timeline| timeline.sleep_blocking(duration, cancel.cancelled()));
        cancel.sleep(duration);
    }
}

impl super::Clock for super::TaskClock {
    #[inline]
    fn now(&self) -> Duration {
        return_if_virtual!(|timeline| timeline.now());
        real::read_task_clock()
    }
}

// WASI has neither a timer thread nor JavaScript timers.
#[cfg(any(not(target_family = "wasm"), target_os = "unknown"))]
impl super::AsyncClock for super::TaskClock {
    type Sleep = Timer;

    #[inline]
    fn sleep(&self, duration: Duration) -> Timer {
        return_if_virtual!(|timeline| Timer::from_virtual_sleep(timeline.start_sleep(duration)));
        Timer::new(duration)
    }
}
