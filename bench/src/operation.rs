//! The fallible operation that every implementation retries.

use std::cell::Cell;
use std::hint::black_box;

thread_local! {
    static REMAINING_FAILURES: Cell<u32> = const { Cell::new(0) };
}

#[derive(Debug)]
pub struct Error;

impl From<retry_core::RetryError> for Error {
    fn from(_: retry_core::RetryError) -> Self {
        Self
    }
}

pub type CallResult = Result<u32, Error>;

/// Makes the next `failure_count` calls of [`run_operation`] on this thread fail.
pub fn inject_failures(failure_count: u32) {
    REMAINING_FAILURES.set(failure_count);
}

#[inline(never)]
pub fn run_operation(input: u32) -> CallResult {
    match REMAINING_FAILURES.get().checked_sub(1) {
        Some(remaining_failures) => {
            REMAINING_FAILURES.set(remaining_failures);
            Err(Error)
        }
        None => Ok(black_box(input)),
    }
}

/// A future that runs the operation on its first poll. As a macro, it is inlined in each retried
/// function body, like a user's code.
macro_rules! create_operation_future {
    ($input:ident) => {{
        let state = [$input; 3];
        std::future::poll_fn(move |_| {
            std::task::Poll::Ready($crate::operation::run_operation(state[1]))
        })
    }};
}
pub(crate) use create_operation_future;

/// The async baseline. Its future is 20 bytes, including `input`.
pub async fn run_async_operation(input: u32) -> CallResult {
    create_operation_future!(input).await
}
