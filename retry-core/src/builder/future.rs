//! The builder's async loop. It is a hand-written future because `IntoFuture` needs a nameable
//! type, and boxing an `async` block would allocate.

use core::ops::ControlFlow::{Break, Continue};
use core::pin::Pin;
use core::task::{Context, Poll, ready};

use super::Retry;
use super::classifier::Classify;
use super::hooks::HookChain;
use super::optional::{OptionalBudget, OptionalCancel};
use crate::AsyncClock;
use crate::call::attempt::{Catch, Caught, catch, catch_async};
use crate::call::handler::FailureHandler;
use crate::cancel::select::Select;
use crate::time::sleep::YieldingSleep;

#[cfg(feature = "std")]
type AttemptFuture<F> = crate::time::timeout::Timeout<Catch<F>>;
#[cfg(not(feature = "std"))]
type AttemptFuture<F> = Catch<F>;

pin_project_lite::pin_project! {
    /// The future of a [`Retry`].
    #[must_use = "futures do nothing unless awaited"]
    pub struct RetryFuture<Builder, State> {
        builder: Builder,
        #[pin]
        phase: State,
    }
}

pin_project_lite::pin_project! {
    #[project = PhaseProjection]
    // An explicit tag is faster to read than a niche in the attempt's future.
    #[repr(u8)]
    pub enum Phase<Attempt, Sleep, Slot> {
        Start,
        Attempt { #[pin] attempt: Attempt },
        Sleep { #[pin] sleep: Sleep, handler: Slot },
        Done,
    }
}

pub type State<F, Timer, Signal, Kind> = Phase<
    AttemptFuture<F>,
    Select<YieldingSleep<<Timer as AsyncClock>::Sleep>, <Signal as OptionalCancel>::Signal>,
    <Signal as OptionalCancel>::Slot<FailureHandler<Kind>>,
>;

// Hidden because its bounds are internal. The documentation of `Retry` describes it.
#[doc(hidden)]
impl<Operation, F, T, E, Hooks, Timer, Signal, Tokens, Classifier> IntoFuture
    for Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
where
    Operation: FnMut() -> F,
    Timer: AsyncClock,
    Signal: OptionalCancel,
    Classifier: Classify<T, E>,
    RetryFuture<Self, State<F, Timer, Signal, Classifier::Kind>>: Future<Output = Result<T, E>>,
{
    type Output = Result<T, E>;
    type IntoFuture = RetryFuture<Self, State<F, Timer, Signal, Classifier::Kind>>;

    #[inline]
    fn into_future(self) -> Self::IntoFuture {
        RetryFuture { builder: self, phase: Phase::Start }
    }
}

#[diagnostic::on_unimplemented(
    message = "a `Retry` builder is not a future",
    label = "call `.into_future()` on it, or await it inside an `async` block"
)]
pub trait MissingIntoFuture {}

/// Never applies. It exists so that passing a builder to `spawn` reports its unsatisfied bound.
#[doc(hidden)]
impl<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier> Future
    for Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
where
    Self: MissingIntoFuture,
{
    type Output = Result<T, E>;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        unreachable!("`MissingIntoFuture` has no implementation")
    }
}

impl<Operation, F, T, E, Hooks, Timer, Signal, Tokens, Classifier> Future
    for RetryFuture<
        Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>,
        State<F, Timer, Signal, Classifier::Kind>,
    >
where
    Operation: FnMut() -> F,
    F: Future<Output = Result<T, E>>,
    Hooks: HookChain<T, E>,
    Timer: AsyncClock,
    Signal: OptionalCancel,
    Tokens: OptionalBudget,
    Classifier: Classify<T, E>,
{
    type Output = Result<T, E>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, E>> {
        let this = self.project();
        let (builder, mut phase) = (this.builder, this.phase);
        if !matches!(*phase, Phase::Start | Phase::Attempt { .. }) {
            if let Some(output) = ready!(builder.poll_steps(phase.as_mut(), None, cx)) {
                return Poll::Ready(output);
            }
        }
        let handler = 'handler: {
            let caught = 'attempt: {
                if let Phase::Start = *phase {
                    #[cfg(feature = "std")]
                    if builder.settings.timeout == 0 {
                        break 'handler FailureHandler::for_zero_timeout(
                            builder.create_timeout_error(),
                        );
                    }
                    builder.retries.begin();
                    let attempt = match catch(&mut builder.operation).0 {
                        Ok(attempt) => catch_async(attempt),
                        Err(panic) => break 'attempt Caught(Err(panic)),
                    };
                    #[cfg(feature = "std")]
                    let attempt = crate::time::timeout::timeout(attempt, builder.settings.timeout);
                    phase.set(Phase::Attempt { attempt });
                }
                let PhaseProjection::Attempt { attempt } = phase.as_mut().project() else {
                    unreachable!()
                };
                let caught = ready!(attempt.poll(cx));
                #[cfg(feature = "std")]
                let caught =
                    caught.unwrap_or_else(|| Caught::from_output(builder.create_timeout_error()));
                caught
            };
            // Drop the attempt's future before the hooks run.
            phase.set(Phase::Done);
            match builder.classify_attempt(caught) {
                Ok(output) => return Poll::Ready(output),
                Err((verdict, attempt)) => break 'handler FailureHandler::new(attempt, verdict),
            }
        };
        builder
            .poll_steps(phase, Some(handler), cx)
            .map(|output| output.expect("a sleep yields before it completes"))
    }
}

impl<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
    Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
where
    Hooks: HookChain<T, E>,
    Timer: AsyncClock,
    Signal: OptionalCancel,
    Tokens: OptionalBudget,
    Classifier: Classify<T, E>,
{
    #[cfg(feature = "std")]
    #[cold]
    fn create_timeout_error(&self) -> Result<T, E> {
        let convert_error = self.settings.convert_error.expect("`timeout` sets the conversion");
        Err(convert_error(crate::RetryError::TimedOut))
    }

    /// Runs the steps of a new `handler`, or continues those of an earlier poll. Returns the call's
    /// output, or `None` when the next attempt is due.
    #[cold]
    #[inline(never)]
    fn poll_steps<F>(
        &mut self,
        mut phase: Pin<&mut State<F, Timer, Signal, Classifier::Kind>>,
        mut handler: Option<FailureHandler<Classifier::Kind>>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<T, E>>> {
        loop {
            if let Some(mut handler) = handler {
                let (delay, held) = match self.run_steps(&mut handler) {
                    Break(delay) => (delay, Some(handler)),
                    Continue(()) => match handler.finish() {
                        Break((output, _)) => return Poll::Ready(Some(output)),
                        // A cancellable call has already slept, in a step.
                        Continue(_) if Signal::IS_CANCELLABLE => break,
                        Continue(delay) => (delay, None),
                    },
                };
                let sleep = YieldingSleep::new(&self.retries.clock, delay);
                phase.set(Phase::Sleep {
                    sleep: Select::new(sleep, self.cancel.create_signal()),
                    handler: Signal::store_handler(held),
                });
            }
            let PhaseProjection::Sleep { sleep, handler: slot } = phase.as_mut().project() else {
                panic!("a `Retry` future was polled after it completed");
            };
            let is_cancelled = ready!(sleep.poll(cx)).is_none();
            handler = Signal::take_handler(slot);
            let Some(handler) = &mut handler else { break };
            handler.sequence.is_cancelled = is_cancelled;
            phase.set(Phase::Done);
        }
        phase.set(Phase::Start);
        Poll::Ready(None)
    }
}
