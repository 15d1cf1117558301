//! One sleep on virtual time, async or blocking.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::idle_detector::{IDLE_SLEEP, PollAction};
use super::timeline::{SleepKey, SleepStatus, Timeline};
use crate::time::real::{Delay, start_delay};

/// How often, in real time, a follower checks whether the driver has stalled. The driver stalls if
/// its future is no longer polled or its thread blocks.
const WATCHDOG_INTERVAL: Duration = Duration::from_millis(20);

pub struct VirtualSleep {
    timeline: Arc<Timeline>,
    key: SleepKey,
    watchdog: Option<Watchdog>,
}

struct Watchdog {
    delay: Delay,
    /// The driver's poll count when `delay` started.
    driver_poll_count: u64,
}

impl Timeline {
    pub fn start_sleep(self: Arc<Self>, duration: Duration) -> VirtualSleep {
        VirtualSleep { key: self.register_sleep(duration), timeline: self, watchdog: None }
    }

    /// Blocks the thread for `duration`, or until `cancelled` is ready.
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    pub fn sleep_blocking(
        self: Arc<Self>,
        duration: Duration,
        cancelled: impl Future<Output = ()>,
    ) {
        let sleep = self.start_sleep(duration);
        if sleep.timeline.scope == super::idle_detector::Scope::CurrentThread {
            // No other call on this timeline can run while its only thread is blocked.
            return sleep.timeline.advance_by(duration);
        }
        pollster::block_on(crate::cancel::select::Select::new(sleep, cancelled));
    }
}

impl Future for VirtualSleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        loop {
            let expired_watchdog =
                self.watchdog.take_if(|watchdog| Pin::new(&mut watchdog.delay).poll(cx).is_ready());
            let earlier_poll_count = expired_watchdog.map(|watchdog| watchdog.driver_poll_count);
            match self.timeline.poll_sleep(self.key, cx.waker(), earlier_poll_count) {
                SleepStatus::Expired => return Poll::Ready(()),
                SleepStatus::Follower { .. } if self.watchdog.is_some() => return Poll::Pending,
                SleepStatus::Follower { driver_poll_count } => {
                    let delay = start_delay(WATCHDOG_INTERVAL);
                    self.watchdog = Some(Watchdog { delay, driver_poll_count });
                }
                SleepStatus::Driver(action) => {
                    if let PollAction::SleepThread = action {
                        std::thread::sleep(IDLE_SLEEP);
                    }
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
            }
        }
    }
}

impl Drop for VirtualSleep {
    fn drop(&mut self) {
        self.timeline.remove_sleep(self.key);
    }
}
