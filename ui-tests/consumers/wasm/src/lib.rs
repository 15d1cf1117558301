//! Built for wasm32-unknown-unknown, and run under Node by `run.cjs`.

use std::time::Duration;

use retry_core::{Backoff, Cancel, retry};
use wasm_bindgen::prelude::wasm_bindgen;

/// Bounds the polling loops, so that a starved event loop fails the test instead of hanging it.
const MAX_POLLS: u32 = 1000;

#[wasm_bindgen]
extern "C" {
    /// Defined by `run.cjs`. Its result changes only when the event loop runs.
    #[wasm_bindgen(js_name = isReady)]
    fn is_ready() -> bool;
}

/// Exercises the timer, the clock and jitter. Attempt 1 times out and attempt 2 fails.
#[retry(constant(100ms, jitter = 0.1, max_elapsed = 1m), timeout = 50ms, attempt = attempt)]
async fn succeed_on_third_attempt() -> Option<u32> {
    if attempt == 1 {
        std::future::pending::<()>().await;
    }
    (attempt == 3).then_some(attempt)
}

#[wasm_bindgen]
pub async fn count_attempts() -> Option<u32> {
    succeed_on_third_attempt().await
}

#[wasm_bindgen]
pub async fn poll_with_attribute() -> Option<bool> {
    #[retry(constant(0s, max_attempts = MAX_POLLS))]
    async fn poll() -> Option<bool> {
        is_ready().then_some(true)
    }
    poll().await
}

#[wasm_bindgen]
pub async fn poll_with_cancel() -> Option<bool> {
    #[retry(constant(0s, max_attempts = MAX_POLLS), cancel = cancel)]
    async fn poll(cancel: &Cancel) -> Option<bool> {
        is_ready().then_some(true)
    }
    poll(&Cancel::new()).await
}

#[wasm_bindgen]
pub async fn poll_with_builder() -> Option<bool> {
    let backoff = Backoff::constant(Duration::ZERO).max_attempts(MAX_POLLS);
    backoff.retry(|| async { is_ready().then_some(true).ok_or(()) }).await.ok()
}

/// Parses a `Retry-After` date without a `Date` header, which reads the system clock.
#[wasm_bindgen]
pub fn parse_retry_after_seconds(date: &str) -> Option<f64> {
    let headers = http::HeaderMap::from_iter([(http::header::RETRY_AFTER, date.parse().ok()?)]);
    Some(retry_core::http::parse_retry_after(&headers)?.as_secs_f64())
}

#[cfg(feature = "compile-errors")]
#[retry]
pub fn sleep_blocking() -> Option<()> {
    None
}
