//! Retries around a circuit breaker from the `recloser` crate.

mod loopback;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use loopback::tcp::{Reply, Server, fetch_value};
use recloser::{AsyncRecloser, Error, Recloser};
use retry_core::retry;
use tokio::time::timeout;

/// The breaker records every attempt. While it is open, the call fails without a retry.
#[retry(
    exponential(initial = 50ms, jitter = 0.5, max_attempts = 3),
    when = |error| !matches!(error, Error::Rejected),
)]
async fn query_value(breaker: &AsyncRecloser, host: SocketAddr) -> Result<u64, Error<io::Error>> {
    // The `timeout` option would drop the breaker's future before it records the failure.
    breaker.call(async { timeout(Duration::from_secs(10), fetch_value(host)).await? }).await
}

/// Builds a breaker that opens for `open_duration` when half of the last four attempts failed.
/// It first evaluates that rate at the fifth attempt.
fn build_breaker(open_duration: Duration) -> AsyncRecloser {
    Recloser::custom().error_rate(0.5).closed_len(4).open_wait(open_duration).build().into()
}

#[tokio::main]
async fn main() {
    let server = Server::start(&[Reply::Close]).await;
    let breaker = build_breaker(Duration::from_secs(30));
    for _ in 0..3 {
        let outcome = query_value(&breaker, server.address).await;
        println!("{outcome:?} after {} connections", server.count_connections());
    }
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use super::loopback::clock::ManualClock;
    use super::*;

    #[tokio::test]
    async fn open_breaker_stops_attempts_and_retries() {
        for reply in [Reply::Close, Reply::Hang] {
            let clock = ManualClock::start();
            let server = Server::start(&[reply]).await;
            let breaker = build_breaker(Duration::from_secs(3600));
            assert!(matches!(query_value(&breaker, server.address).await, Err(Error::Inner(_))));
            for _ in 0..3 {
                let outcome = query_value(&breaker, server.address).await;
                assert!(matches!(outcome, Err(Error::Rejected)));
            }
            assert_eq!((server.count_connections(), clock.virtual_time.sleeps().len()), (5, 4));
        }
    }

    #[tokio::test]
    async fn attempts_resume_after_the_open_duration() {
        let mut replies = vec![Reply::Close; 5];
        replies.push(Reply::Value(7));
        let server = Server::start(&replies).await;
        // This is shorter than the retry delay, so the breaker is half-open at the sixth attempt.
        let breaker = build_breaker(Duration::from_millis(1));
        assert!(matches!(query_value(&breaker, server.address).await, Err(Error::Inner(_))));
        assert_eq!(query_value(&breaker, server.address).await.unwrap(), 7);
    }
}
