//! Scripted loopback servers for the examples and their tests.

#![allow(dead_code, reason = "each example uses only part of this module")]

#[cfg(all(test, feature = "testing"))]
pub mod clock;
pub mod http;
pub mod tcp;

/// Never completes. In a test it first advances the `ManualClock` past the 10 s request timeout.
async fn hang() -> ! {
    #[cfg(all(test, feature = "testing"))]
    tokio::time::advance(std::time::Duration::from_secs(11)).await;
    std::future::pending().await
}
