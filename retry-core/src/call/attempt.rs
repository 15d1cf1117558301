//! Runs one attempt inside the catch boundary.

use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll};

use super::return_kind::ReturnKind;
use crate::{Failure, Panic};

/// An attempt's output, or its panic.
pub struct Caught<R>(pub(crate) Result<R, Panic>);

/// Runs one blocking attempt.
#[inline]
pub fn catch<R>(attempt: impl FnOnce() -> R) -> Caught<R> {
    Caught(crate::panic::catch(attempt))
}

impl<R> Caught<R> {
    /// Wraps an output that an option created instead of the body.
    pub fn from_output(output: R) -> Self {
        Self(Ok(output))
    }

    /// Returns the value that `until` or `classify` receives, if there is one.
    #[inline]
    pub fn get_predicate_input<K: ReturnKind<Output = R>>(
        &self,
        _: PhantomData<K>,
    ) -> Option<&K::PredicateInput> {
        K::get_predicate_input(self.0.as_ref().ok()?)
    }
}

pin_project_lite::pin_project! {
    /// Applies [`catch`] to each poll.
    pub struct Catch<F> {
        #[pin]
        attempt: F,
    }
}

/// Runs one async attempt.
#[inline]
pub fn catch_async<F>(attempt: F) -> Catch<F> {
    Catch { attempt }
}

impl<F: Future> Future for Catch<F> {
    type Output = Caught<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match catch(|| self.project().attempt.poll(cx)).0 {
            Ok(poll) => poll.map(|value| Caught(Ok(value))),
            Err(panic) => Poll::Ready(Caught(Err(panic))),
        }
    }
}

/// Runs `operation` once, and converts its error or its panic into a [`Failure`].
///
/// ```
/// use retry_core::{Failure, attempt};
///
/// assert!(matches!(attempt(|| "7".parse::<u8>()), Ok(7)));
/// assert!(matches!(attempt(|| "x".parse::<u8>()), Err(Failure::Error(_))));
/// ```
pub fn attempt<T, E>(operation: impl FnOnce() -> Result<T, E>) -> Result<T, Failure<E>> {
    flatten_caught(catch(operation))
}

/// Awaits `operation`, and converts its error or its panic into a [`Failure`].
pub async fn attempt_async<T, E>(
    operation: impl IntoFuture<Output = Result<T, E>>,
) -> Result<T, Failure<E>> {
    flatten_caught(catch_async(operation.into_future()).await)
}

fn flatten_caught<T, E>(caught: Caught<Result<T, E>>) -> Result<T, Failure<E>> {
    caught.0.map_err(Failure::Panic)?.map_err(Failure::Error)
}
