//! An HTTP client with one shared policy. It retries transient statuses and network errors, and
//! honours `Retry-After`.

mod classify;
mod loopback;

use std::time::Duration;

use classify::classify_outcome;
use loopback::http::{Reply, Server, build_client};
use reqwest::{Method, RequestBuilder, Response, Result};
use retry_core::retry;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

struct Client {
    http: reqwest::Client,
    base_url: String,
    log: fn(String),
}

#[retry(
    exponential(initial = 50ms, jitter = 0.5, max_attempts = 4, max_elapsed = 1m),
    classify = |outcome| {
        self.log_outcome(outcome);
        classify_outcome(outcome)
    },
)]
impl Client {
    #[retry]
    async fn get(&self, path: &str) -> Result<Response> {
        self.build_request(Method::GET, path).send().await
    }

    #[retry(max_attempts = 2)]
    async fn put(&self, path: &str, body: String) -> Result<Response> {
        self.build_request(Method::PUT, path).body(body).send().await
    }

    /// Not retried, because the server may have processed a request that appeared to fail.
    async fn post(&self, path: &str, body: String) -> Result<Response> {
        self.build_request(Method::POST, path).body(body).send().await
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base_url)).timeout(REQUEST_TIMEOUT)
    }

    /// Runs in `classify`, because `notify` sees a retried response only as `Failure::NotReady`.
    fn log_outcome(&self, outcome: &Result<Response>) {
        (self.log)(match outcome {
            Ok(response) => format!("received {}", response.status()),
            Err(error) => format!("request failed: {error}"),
        });
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut replies = vec![Reply::Status(503), Reply::RetryAfter("1"), Reply::Body("hello")];
    replies.extend([Reply::Status(503); 3]);
    let server = Server::start(&replies).await;
    let client = connect_client(&server);
    println!("GET: {}", client.get("/note").await?.status());
    println!("PUT: {}", client.put("/note", "hello".into()).await?.status());
    println!("POST: {}", client.post("/notes", "hello".into()).await?.status());
    Ok(())
}

fn connect_client(server: &Server) -> Client {
    Client { http: build_client(), base_url: server.url.clone(), log: |line| println!("  {line}") }
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use std::sync::Mutex;

    use super::Reply::{Hang, RetryAfter, Status};
    use super::loopback::clock::ManualClock;
    use super::*;

    /// Calls `get`, and returns the final status, the request count and the delays.
    async fn run_get(replies: &[Reply]) -> (u16, usize, Vec<Duration>) {
        let clock = ManualClock::start();
        let server = Server::start(replies).await;
        let status = connect_client(&server).get("/").await.unwrap().status();
        (status.as_u16(), server.count_requests(), clock.virtual_time.sleeps())
    }

    #[tokio::test]
    async fn retries_503_and_a_timeout() {
        let (status, request_count, _) = run_get(&[Status(503), Hang]).await;
        assert_eq!((status, request_count), (200, 3));
    }

    #[tokio::test]
    async fn logs_each_status() {
        static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());
        let mut client = connect_client(&Server::start(&[Status(503)]).await);
        client.log = |line| LOG.lock().unwrap().push(line);
        client.get("/").await.unwrap();
        assert_eq!(*LOG.lock().unwrap(), ["received 503 Service Unavailable", "received 200 OK"]);
    }

    #[tokio::test]
    async fn does_not_retry_a_permanent_status() {
        for code in [404, 501] {
            assert_eq!(run_get(&[Status(code)]).await, (code, 1, vec![]));
        }
    }

    #[tokio::test]
    async fn does_not_retry_an_invalid_url() {
        let clock = ManualClock::start();
        let client = Client { http: build_client(), base_url: "no scheme".into(), log: drop };
        assert!(client.get("/").await.unwrap_err().is_builder());
        assert_eq!(clock.virtual_time.sleeps(), []);
    }

    #[tokio::test]
    async fn honours_retry_after_in_seconds_and_as_a_date_from_a_skewed_clock() {
        let replies = [RetryAfter("7"), RetryAfter("Tue, 02 Jan 2024 10:00:30 GMT")];
        let (status, _, delays) = run_get(&replies).await;
        assert_eq!(status, 200);
        // Jitter adds up to 50%.
        assert!(matches!((delays[0].as_secs(), delays[1].as_secs()), (7..=10, 30..=45)));
    }

    #[tokio::test]
    async fn zero_retry_after_keeps_the_limit_and_the_schedule() {
        let (status, request_count, delays) = run_get(&[RetryAfter("0"); 10]).await;
        assert_eq!((status, request_count), (429, 4));
        assert!(delays.iter().all(|delay| delay.as_millis() >= 25));
    }

    #[tokio::test]
    async fn retry_after_beyond_max_elapsed_ends_the_call() {
        assert_eq!(run_get(&[RetryAfter("3600")]).await, (429, 1, vec![]));
    }

    #[tokio::test]
    async fn put_overrides_max_attempts_and_returns_the_last_response() {
        let server = Server::start(&[Status(500), Status(503)]).await;
        let response = connect_client(&server).put("/", "note".into()).await.unwrap();
        assert_eq!(response.status(), 503);
        assert_eq!(response.text().await.unwrap(), "error details");
        let bodies = server.get_requests().into_iter().map(|request| request.body);
        assert_eq!(Vec::from_iter(bodies), ["note", "note"]);
    }

    #[tokio::test]
    async fn post_is_sent_once() {
        let server = Server::start(&[Status(503)]).await;
        let response = connect_client(&server).post("/", "note".into()).await.unwrap();
        assert_eq!((response.status().as_u16(), server.count_requests()), (503, 1));
    }
}
