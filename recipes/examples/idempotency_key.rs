//! A POST that is safe to retry, because every attempt sends the same idempotency key.

mod classify;
mod loopback;

use std::collections::HashSet;
use std::sync::mpsc;

use classify::classify_outcome;
use loopback::http::{Reply, Server, build_client};
use reqwest::{Client, Response, Result, StatusCode};
use retry_core::{Verdict, retry};

/// The caller supplies `idempotency_key`. A key generated in the body would differ in each attempt.
#[retry(
    exponential(initial = 50ms, jitter = 0.5, max_attempts = 4, max_elapsed = 1m),
    classify = |outcome| match outcome {
        // The server is still processing an earlier attempt with this key.
        Ok(response) if response.status() == StatusCode::CONFLICT => Verdict::Retry,
        _ => classify_outcome(outcome),
    },
)]
async fn create_payment(
    client: &Client,
    url: &str,
    idempotency_key: &str,
    body: String,
) -> Result<Response> {
    let request = client.post(url).header("idempotency-key", idempotency_key).body(body);
    request.timeout(std::time::Duration::from_secs(10)).send().await
}

#[tokio::main]
async fn main() -> Result<()> {
    let (server, payments) = start_payment_server(vec![Reply::Status(502)]).await;
    let response = create_payment(&build_client(), &server.url, "order-1", "$5".into()).await?;
    println!("{} after {} requests", response.status(), server.count_requests());
    println!("payments: {:?}", Vec::from_iter(payments.try_iter()));
    Ok(())
}

/// Starts a server that records one payment per key, even when it then sends one of `failures`.
async fn start_payment_server(failures: Vec<Reply>) -> (Server, mpsc::Receiver<String>) {
    let (sender, payments) = mpsc::channel();
    let (mut seen_keys, mut failures) = (HashSet::new(), failures.into_iter());
    let server = Server::start_with_handler(move |request| {
        if seen_keys.insert(request.headers["idempotency-key"].clone()) {
            sender.send(request.body.clone()).unwrap();
        }
        failures.next().unwrap_or(Reply::Body("paid"))
    });
    (server.await, payments)
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use super::loopback::clock::ManualClock;
    use super::*;

    #[tokio::test]
    async fn each_payment_is_recorded_once_despite_lost_responses() {
        let _clock = ManualClock::start();
        let failures = vec![Reply::Hang, Reply::Status(409), Reply::Status(502)];
        let (server, payments) = start_payment_server(failures).await;
        for (key, amount) in [("order-1", "$5"), ("order-2", "$7")] {
            let outcome = create_payment(&build_client(), &server.url, key, amount.into()).await;
            assert_eq!(outcome.unwrap().status(), 200);
        }
        assert_eq!(server.count_requests(), 5);
        assert_eq!(Vec::from_iter(payments.try_iter()), ["$5", "$7"]);
    }
}
