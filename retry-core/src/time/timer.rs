//! The future behind the default async clock and `timeout`.

use core::mem::ManuallyDrop;
use core::pin::Pin;
use core::task::{Context, Poll};
use core::time::Duration;

use super::real::{Delay, start_delay};

/// `ManuallyDrop` keeps the backends' drop glue in `Timer::drop`, out of every retried function.
pub struct Timer(ManuallyDrop<Backend>);

enum Backend {
    Expired,
    Real(Delay),
    #[cfg(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))))]
    Tokio(super::tokio_timer::TokioTimer),
    #[cfg(feature = "testing")]
    Virtual(std::boxed::Box<super::virtual_time::VirtualSleep>),
}

impl Timer {
    /// Uses tokio's clock if it is paused, and otherwise real time.
    pub fn new(duration: Duration) -> Self {
        // In JavaScript a woken task is a microtask, so only a timer yields to the event loop.
        if duration.is_zero() && !cfg!(all(target_family = "wasm", target_os = "unknown")) {
            return Self::from_backend(Backend::Expired);
        }
        #[cfg(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))))]
        if let Some(timer) = super::tokio_timer::start_if_paused(duration) {
            return Self::from_backend(Backend::Tokio(timer));
        }
        Self::from_backend(Backend::Real(start_delay(duration)))
    }

    #[cfg(feature = "testing")]
    pub(super) fn from_virtual_sleep(sleep: super::virtual_time::VirtualSleep) -> Self {
        Self::from_backend(Backend::Virtual(sleep.into()))
    }

    fn from_backend(backend: Backend) -> Self {
        Self(ManuallyDrop::new(backend))
    }
}

impl Drop for Timer {
    #[inline(never)]
    fn drop(&mut self) {
        *self.0 = Backend::Expired;
    }
}

impl Future for Timer {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        match &mut *self.0 {
            Backend::Expired => Poll::Ready(()),
            Backend::Real(delay) => Pin::new(delay).poll(cx),
            #[cfg(all(feature = "tokio", not(all(target_family = "wasm", target_os = "unknown"))))]
            Backend::Tokio(timer) => timer.as_mut().poll(cx),
            #[cfg(feature = "testing")]
            Backend::Virtual(sleep) => Pin::new(sleep).poll(cx),
        }
    }
}
