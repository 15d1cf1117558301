//! Polls a future concurrently with a cancellation signal.

use core::pin::{Pin, pin};
use core::task::{Context, Poll, Waker};

pin_project_lite::pin_project! {
    pub struct Latched<'a, S> {
        is_triggered: &'a mut bool,
        #[pin]
        signal: S,
    }
}

/// Completes once `signal` has completed. `is_triggered` records that, because a future must not be
/// polled after completion.
#[inline]
pub fn latch_signal<S>(is_triggered: &mut bool, signal: S) -> Latched<'_, S> {
    Latched { is_triggered, signal }
}

/// Polls `signal` once, and returns whether it is ready.
pub fn is_triggered(signal: impl Future) -> bool {
    pin!(signal).poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

impl<S: Future> Future for Latched<'_, S> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.project();
        let signal = this.signal;
        // A triggered tokio signal stays pending if the task's cooperative budget is exhausted.
        #[cfg(feature = "tokio")]
        let signal = pin!(tokio::task::unconstrained(signal));
        **this.is_triggered = **this.is_triggered || signal.poll(cx).is_ready();
        if **this.is_triggered { Poll::Ready(()) } else { Poll::Pending }
    }
}

pin_project_lite::pin_project! {
    /// Polls the signal first, so that it wins if both are ready and `future` cannot starve it.
    pub struct Select<F, S> {
        #[pin]
        future: F,
        #[pin]
        signal: S,
    }
}

pin_project_lite::pin_project! {
    pub struct WithSignal<F, S> {
        #[pin]
        select: Select<F, S>,
        polls_signal: bool,
    }
}

impl<F, S> Select<F, S> {
    /// Resolves to the output of `future`, or to `None` if `signal` completes first.
    #[inline]
    pub fn new(future: F, signal: S) -> Self {
        Self { future, signal }
    }

    /// Runs `future` to completion. If `polls_signal` is set, it also polls the latched `signal`.
    #[inline]
    pub fn poll_alongside(future: F, signal: S, polls_signal: bool) -> WithSignal<F, S> {
        WithSignal { select: Self { future, signal }, polls_signal }
    }
}

impl<F: Future, S: Future> Future for Select<F, S> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        match this.signal.poll(cx) {
            Poll::Ready(_) => Poll::Ready(None),
            Poll::Pending => this.future.poll(cx).map(Some),
        }
    }
}

impl<F: Future, S: Future> Future for WithSignal<F, S> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let (polls_signal, this) = (self.polls_signal, self.project().select.project());
        let _ = polls_signal && this.signal.poll(cx).is_ready();
        this.future.poll(cx)
    }
}
