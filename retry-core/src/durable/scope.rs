//! Runs a body or hook inside its call's key scope, so that a nested call on the key is detected.

use core::pin::Pin;
use core::task::{Context, Poll};

use retry_durable::KeyScope;

pin_project_lite::pin_project! {
    /// Enters `scope` around each poll of `future`.
    pub struct InKeyScope<F> {
        scope: KeyScope,
        #[pin]
        future: F,
    }
}

impl<F> InKeyScope<F> {
    pub fn new(scope: KeyScope, future: F) -> Self {
        Self { scope, future }
    }
}

impl<F: Future> Future for InKeyScope<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _guard = this.scope.enter();
        this.future.poll(context)
    }
}
