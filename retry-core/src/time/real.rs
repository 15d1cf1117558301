//! The platform's clock, delay and random seed.

use core::time::Duration;
use std::sync::OnceLock;

use platform::Instant;
pub use platform::{Delay, generate_seed, start_delay};

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
mod platform {
    use std::cell::Cell;
    use std::hash::{BuildHasher, RandomState};
    use std::time::UNIX_EPOCH;
    pub use std::time::{Duration, Instant};

    pub use crate::time::timer_thread::Delay;

    pub fn start_delay(duration: Duration) -> Delay {
        Delay::new(duration)
    }

    pub fn generate_seed() -> u32 {
        std::thread_local! {
            static COUNTER: Cell<u32> = Cell::new(RandomState::new().hash_one(()) as u32);
        }
        // Seeds are hashed before use, so they only need to be distinct. A forked child inherits
        // `COUNTER`, so the current time is mixed in; reading it needs no system call.
        let time = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        COUNTER.replace(COUNTER.get().wrapping_add(1)) ^ time.wrapping_mul(0x9E37_79B9)
    }
}

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod platform {
    pub use futures_timer::Delay;
    pub use web_time::{Duration, Instant};

    /// `setTimeout` fires immediately for a longer duration.
    const MAX_DURATION: Duration = Duration::from_millis(i32::MAX as u64);

    pub fn start_delay(duration: Duration) -> Delay {
        Delay::new(duration.min(MAX_DURATION))
    }

    pub fn generate_seed() -> u32 {
        (js_sys::Math::random() * f64::from(u32::MAX)) as u32
    }
}

/// Converts `now` to the time since an origin about 34 years before the first reading. Tokio's
/// paused clock can be behind that reading, so it cannot be the origin itself.
#[inline]
fn measure_from_origin(now: Instant) -> Duration {
    const OFFSET_SECS: u64 = 1 << 30;
    static FIRST_READING: OnceLock<Instant> = OnceLock::new();

    #[cold]
    fn subtract_from_offset(now: Instant, first_reading: Instant) -> Duration {
        Duration::from_secs(OFFSET_SECS).saturating_sub(first_reading - now)
    }

    let first_reading = *FIRST_READING.get_or_init(Instant::now);
    match now.checked_duration_since(first_reading) {
        // Cheaper than adding two `Duration`s, which carries and checks for overflow.
        Some(elapsed) => Duration::new(elapsed.as_secs() + OFFSET_SECS, elapsed.subsec_nanos()),
        None => subtract_from_offset(now, first_reading),
    }
}

/// The current time for a blocking call.
pub fn read_thread_clock() -> Duration {
    measure_from_origin(Instant::now())
}

/// The current time for an async call, which follows tokio's paused clock.
pub fn read_task_clock() -> Duration {
    // Outside a runtime, tokio reads the system clock.
    #[cfg(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))))]
    return measure_from_origin(tokio::time::Instant::now().into_std());
    #[cfg(not(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown")))))]
    read_thread_clock()
}
