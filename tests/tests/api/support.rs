//! Test doubles and helpers that the test modules share.

use std::fmt;
use std::pin::pin;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use retry_core::RetryError;

#[derive(Clone, Debug, PartialEq)]
pub enum TestError {
    /// The 1-based number of the call that failed.
    Call(u32),
    Retry(RetryError),
}

impl fmt::Display for TestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(number) => write!(f, "call {number} failed"),
            Self::Retry(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for TestError {}

impl From<RetryError> for TestError {
    fn from(error: RetryError) -> Self {
        Self::Retry(error)
    }
}

pub type TestResult<T = u32> = Result<T, TestError>;

/// A mock whose first `failure_count` calls fail. Later calls return their 1-based call number.
#[derive(Debug)]
pub struct Service {
    failure_count: u32,
    call_count: AtomicU32,
}

impl Service {
    pub const fn failing(failure_count: u32) -> Self {
        Self { failure_count, call_count: AtomicU32::new(0) }
    }

    pub const fn failing_twice() -> Self {
        Self::failing(2)
    }

    pub const fn always_failing() -> Self {
        Self::failing(u32::MAX)
    }

    pub fn call(&self) -> TestResult {
        let number = self.call_count.fetch_add(1, SeqCst) + 1;
        if number <= self.failure_count { Err(TestError::Call(number)) } else { Ok(number) }
    }

    pub fn call_count(&self) -> u32 {
        self.call_count.load(SeqCst)
    }
}

/// A list of events. Clones append to the same list.
#[derive(Clone, Debug, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, line: impl ToString) {
        self.0.lock().unwrap().push(line.to_string());
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub fn track_drop(&self, name: &'static str) -> DropTracker {
        DropTracker(self.clone(), name)
    }
}

/// Logs `drop NAME` when it is dropped. It deliberately does not implement `Clone`.
#[derive(Debug)]
pub struct DropTracker(Log, pub &'static str);

impl Drop for DropTracker {
    fn drop(&mut self) {
        self.0.push(format!("drop {}", self.1));
    }
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Blocks on `future`. The bound asserts at compile time that the future is `Send`.
pub fn block_on_send<F: Future + Send>(future: F) -> F::Output {
    pollster::block_on(future)
}

/// Polls `future` at most `poll_limit` times, then drops it. Returns its output if it completed.
pub fn poll_then_drop<F: Future>(future: F, poll_limit: u32) -> Option<F::Output> {
    let mut future = pin!(future);
    (0..poll_limit).find_map(|_| {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    })
}

/// Runs `test_case` with the poll limits 0, 1, 2 and so on, until it returns an output.
///
/// `test_case` passes its limit to `poll_then_drop`, so that the future is dropped at every await.
#[track_caller]
pub fn drop_at_each_await<T>(test_case: impl FnMut(u32) -> Option<T>) -> T {
    (0..100).find_map(test_case).expect("the future should complete within 100 polls")
}

/// Returns `Pending` once, on any executor.
pub async fn yield_now() {
    smol::future::yield_now().await;
}

/// Unwinds with `payload` without running the panic hook.
pub fn panic_silently(payload: impl std::any::Any + Send) -> ! {
    std::panic::resume_unwind(Box::new(payload))
}

/// Returns the payload of the panic in `call`, which must have type `T`.
pub fn catch_panic<T: 'static, R>(call: impl FnOnce() -> R) -> T {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call));
    *result
        .err()
        .expect("`call` should panic")
        .downcast()
        .expect("the payload should keep its type")
}
