//! A cancellation flag that wakes sleeping threads and tasks.

use core::ops::Deref;
use core::pin::Pin;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::SeqCst;
use core::task::{Context, Poll, ready};

use event_listener::{Event, EventListener};

/// Cancels retries permanently: a sleeping thread or task wakes and returns its last failure.
///
/// A running attempt is not interrupted, and a call's first attempt always runs.
///
/// ```
/// use retry_core::{Cancel, retry};
///
/// static STOP: Cancel = Cancel::new();
///
/// #[retry(forever(initial = 1h), cancel = &STOP)]
/// fn serve() -> Result<(), &'static str> {
///     Err("connection refused")
/// }
///
/// let worker = std::thread::spawn(serve);
/// STOP.cancel();
/// assert_eq!(worker.join().unwrap(), Err("connection refused"));
/// ```
#[derive(Debug, Default)]
pub struct Cancel {
    cancelled: AtomicBool,
    waiters: Event,
}

impl Cancel {
    /// Creates a signal that is not cancelled.
    pub const fn new() -> Self {
        Self { cancelled: AtomicBool::new(false), waiters: Event::new() }
    }

    /// Triggers the signal, and wakes every call that is sleeping on it.
    pub fn cancel(&self) {
        self.cancelled.store(true, SeqCst);
        self.waiters.notify(usize::MAX);
    }

    /// Returns whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(SeqCst)
    }

    /// Completes when the signal is triggered. An async body can await it to stop early.
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send + Unpin {
        Cancelled::new(self)
    }

    /// Blocks for `duration`, or until the signal is triggered.
    #[cfg(not(target_family = "wasm"))]
    pub fn sleep(&self, duration: core::time::Duration) {
        use event_listener::Listener;

        if let Some(listener) = self.register_listener() {
            listener.wait_timeout(duration);
        }
    }

    /// Returns `None` if cancelled. Registering before checking the flag prevents a lost wakeup.
    fn register_listener(&self) -> Option<EventListener> {
        let listener = self.waiters.listen();
        (!self.is_cancelled()).then_some(listener)
    }
}

/// A `Cancel`, or a type that dereferences to one through any number of pointers.
pub trait AsCancel {
    fn as_cancel(&self) -> &Cancel;
}

impl AsCancel for Cancel {
    fn as_cancel(&self) -> &Cancel {
        self
    }
}

impl<P: Deref<Target: AsCancel>> AsCancel for P {
    fn as_cancel(&self) -> &Cancel {
        P::Target::as_cancel(self)
    }
}

pin_project_lite::pin_project! {
    pub struct Cancelled<P> {
        cancel: P,
        listener: Option<EventListener>,
    }
}

impl<P> Cancelled<P> {
    pub(crate) fn new(cancel: P) -> Self {
        Self { cancel, listener: None }
    }
}

impl<P: AsCancel> Future for Cancelled<P> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.project();
        let cancel = P::as_cancel(this.cancel);
        while !cancel.is_cancelled() {
            match this.listener {
                Some(listener) => ready!(Pin::new(listener).poll(cx)),
                None => *this.listener = cancel.register_listener(),
            }
        }
        Poll::Ready(())
    }
}
