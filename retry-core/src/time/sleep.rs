//! Sleeps for a delay on a clock. A delay of `None` does not call the clock.

use core::pin::Pin;
use core::task::{Context, Poll};
use core::time::Duration;

use super::{AsyncClock, BlockingClock};

pin_project_lite::pin_project! {
    /// A sleep that yields at least once, so that a loop of zero delays cannot starve other tasks.
    pub struct YieldingSleep<S> {
        #[pin]
        sleep: Option<S>,
        has_yielded: bool,
    }
}

impl<S> YieldingSleep<S> {
    /// Wraps the future of a `sleep` hook.
    #[inline]
    pub fn from_future(sleep: S) -> Self {
        Self { sleep: Some(sleep), has_yielded: false }
    }

    #[inline]
    pub fn new(clock: &impl AsyncClock<Sleep = S>, delay: Option<Duration>) -> Self {
        Self { sleep: delay.map(|duration| clock.sleep(duration)), has_yielded: false }
    }
}

#[inline]
pub fn sleep_blocking(clock: &impl BlockingClock, delay: Option<Duration>) {
    if let Some(duration) = delay {
        clock.sleep(duration);
    }
}

/// Blocks for `delay` or until `cancel` is triggered, and returns whether it was.
#[cfg(feature = "std")]
pub fn sleep_unless_cancelled(
    clock: &impl BlockingClock,
    delay: Option<Duration>,
    cancel: &crate::Cancel,
) -> bool {
    if let Some(duration) = delay.filter(|_| !cancel.is_cancelled()) {
        clock.sleep_unless(duration, cancel);
    }
    cancel.is_cancelled()
}

impl<S: Future> Future for YieldingSleep<S> {
    type Output = ();

    #[cold]
    #[inline(never)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        let has_yielded = core::mem::replace(this.has_yielded, true);
        if this.sleep.as_mut().as_pin_mut().is_some_and(|sleep| sleep.poll(cx).is_pending()) {
            return Poll::Pending;
        }
        this.sleep.set(None);
        if has_yielded {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
