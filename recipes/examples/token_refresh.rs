//! A client that refreshes an expired token between attempts, and never resends a rejected secret.

mod classify;
mod loopback;

use std::time::Duration;

use classify::classify_outcome;
use loopback::http::{Reply, Server, build_client};
use reqwest::{Response, Result, StatusCode};
use retry_core::{Verdict, retry};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

struct Client {
    http: reqwest::Client,
    base_url: String,
    /// `None` once the server has rejected it. Resending it could lock the account.
    secret: Option<String>,
    token: String,
}

impl Client {
    #[retry(
        exponential(initial = 50ms, jitter = 0.5, max_attempts = 4, max_elapsed = 1m),
        classify = async |outcome| match outcome {
            Ok(response) if response.status() == StatusCode::UNAUTHORIZED => {
                self.refresh_token().await
            }
            _ => classify_outcome(outcome),
        },
    )]
    async fn get_profile(&mut self) -> Result<Response> {
        let request = self.http.get(format!("{}/profile", self.base_url));
        request.bearer_auth(&self.token).timeout(REQUEST_TIMEOUT).send().await
    }

    /// Requests a new token, and returns the verdict for the request that got a 401.
    ///
    /// After a transient failure the next attempt gets another 401, which repeats the refresh.
    async fn refresh_token(&mut self) -> Verdict {
        let Some(secret) = self.secret.clone() else { return Verdict::Done };
        let request = self.http.post(format!("{}/token", self.base_url));
        match request.body(secret).timeout(REQUEST_TIMEOUT).send().await {
            Ok(response) if response.status().is_success() => {
                if let Ok(token) = response.text().await {
                    self.token = token;
                }
                Verdict::Retry
            }
            Ok(response) if matches!(response.status().as_u16(), 400 | 401 | 403) => {
                self.secret = None;
                Verdict::Done
            }
            outcome => classify_outcome(&outcome),
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let server = Server::start(&[Reply::Status(401), Reply::Body("new-token")]).await;
    let status = connect_client(&server).get_profile().await?.status();
    println!("{status} after requests for {:?}", list_paths(&server));
    Ok(())
}

fn connect_client(server: &Server) -> Client {
    let (secret, token) = (Some("secret".into()), "old-token".into());
    Client { http: build_client(), base_url: server.url.clone(), secret, token }
}

fn list_paths(server: &Server) -> Vec<String> {
    server.get_requests().into_iter().map(|request| request.path).collect()
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use super::Reply::{Body, Hang, RetryAfter, Status};
    use super::loopback::clock::ManualClock;
    use super::*;

    #[tokio::test]
    async fn refreshes_an_expired_token_once() {
        let server = Server::start(&[Status(401), Body("new-token")]).await;
        let mut client = connect_client(&server);
        // Spawning checks that the future is `Send`.
        let task = tokio::spawn(async move { client.get_profile().await });
        assert_eq!(task.await.unwrap().unwrap().status(), 200);
        assert_eq!(list_paths(&server), ["/profile", "/token", "/profile"]);
        assert_eq!(server.get_requests()[2].headers["authorization"], "Bearer new-token");
    }

    #[tokio::test]
    async fn does_not_resend_a_rejected_secret_even_in_a_later_call() {
        for code in [400, 401, 403] {
            let server = Server::start(&[Status(401), Status(code), Status(401)]).await;
            let mut client = connect_client(&server);
            assert_eq!(client.get_profile().await.unwrap().status(), 401);
            assert_eq!(client.get_profile().await.unwrap().status(), 401);
            assert_eq!(list_paths(&server), ["/profile", "/token", "/profile"], "{code}");
        }
    }

    #[tokio::test]
    async fn does_not_retry_a_permanent_status() {
        for code in [400, 403, 404] {
            let server = Server::start(&[Status(code)]).await;
            assert_eq!(connect_client(&server).get_profile().await.unwrap().status(), code);
            assert_eq!(list_paths(&server), ["/profile"]);
        }
    }

    #[tokio::test]
    async fn does_not_retry_a_missing_token_endpoint() {
        let server = Server::start(&[Status(401), Status(404)]).await;
        assert_eq!(connect_client(&server).get_profile().await.unwrap().status(), 401);
        assert_eq!(list_paths(&server), ["/profile", "/token"]);
    }

    #[tokio::test]
    async fn times_out_and_retries_both_endpoints() {
        let _clock = ManualClock::start();
        let server = Server::start(&[Hang, Status(401), Hang, Status(401), Body("new")]).await;
        assert_eq!(connect_client(&server).get_profile().await.unwrap().status(), 200);
        let expected = ["/profile", "/profile", "/token", "/profile", "/token", "/profile"];
        assert_eq!(list_paths(&server), expected);
    }

    #[tokio::test]
    async fn honours_retry_after_from_the_token_endpoint() {
        let clock = ManualClock::start();
        let server = Server::start(&[Status(401), RetryAfter("7"), Status(401), Body("new")]).await;
        assert_eq!(connect_client(&server).get_profile().await.unwrap().status(), 200);
        assert!(clock.virtual_time.sleeps()[0] >= Duration::from_secs(7));
    }
}
