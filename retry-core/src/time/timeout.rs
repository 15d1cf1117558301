//! The `timeout` of one async attempt.

use core::pin::Pin;
use core::task::{Context, Poll};

use super::real::read_task_clock;
use super::timer::Timer;
use crate::backoff::nanos::{Nanos, UNLIMITED, to_duration, to_nanos};

pin_project_lite::pin_project! {
    pub struct Timeout<F> {
        #[pin]
        attempt: F,
        deadline: Deadline,
    }
}

enum Deadline {
    At(Nanos),
    /// The timer starts at the first `Pending`, so an immediately ready attempt allocates none.
    Running(Timer),
}

/// Resolves to the output of `attempt`, or to `None` if it runs longer than `limit`.
#[inline]
pub fn timeout<F>(attempt: F, limit: Nanos) -> Timeout<F> {
    let at = if limit == UNLIMITED {
        UNLIMITED
    } else {
        to_nanos(read_task_clock()).saturating_add(limit)
    };
    Timeout { attempt, deadline: Deadline::At(at) }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Option<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        match this.attempt.poll(cx) {
            Poll::Ready(output) => Poll::Ready(Some(output)),
            Poll::Pending => this.deadline.poll(cx).map(|()| None),
        }
    }
}

impl Deadline {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self {
            Self::At(UNLIMITED) => Poll::Pending,
            Self::At(deadline) => {
                *self = Self::Running(Timer::new(
                    to_duration(*deadline).saturating_sub(read_task_clock()),
                ));
                self.poll(cx)
            }
            Self::Running(timer) => {
                // Tokio's timer stays pending if the attempt exhausted the cooperative budget.
                #[cfg(feature = "tokio")]
                let timer = &mut tokio::task::unconstrained(timer);
                Pin::new(timer).poll(cx)
            }
        }
    }
}
