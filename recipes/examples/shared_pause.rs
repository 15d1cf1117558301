//! A client on which one `Retry-After` pauses every caller.

mod classify;
mod loopback;

use std::sync::Mutex;
use std::time::Duration;

use classify::classify_outcome;
use loopback::http::{Reply, Server, build_client};
use reqwest::{Response, Result};
use retry_core::{Verdict, retry};
use tokio::time::{Instant, sleep_until};

/// Caps the server's hint, which could otherwise block the client indefinitely or overflow `Instant`.
const MAX_PAUSE: Duration = Duration::from_secs(60);

struct Client {
    http: reqwest::Client,
    resume_time: Mutex<Instant>,
}

impl Client {
    fn new(http: reqwest::Client) -> Self {
        Self { http, resume_time: Mutex::new(Instant::now()) }
    }

    #[retry(
        exponential(initial = 50ms, jitter = 0.5, max_attempts = 4, max_elapsed = 5m),
        classify = |outcome| {
            let verdict = classify_outcome(outcome);
            if let Verdict::RetryAfter(delay) = verdict {
                self.extend_pause(delay);
            }
            verdict
        },
    )]
    async fn get(&self, url: &str) -> Result<Response> {
        self.wait_for_resume().await;
        self.http.get(url).timeout(Duration::from_secs(10)).send().await
    }

    fn extend_pause(&self, delay: Duration) {
        let mut resume_time = self.resume_time.lock().unwrap();
        *resume_time = (*resume_time).max(Instant::now() + delay.min(MAX_PAUSE));
    }

    /// Rechecks after each sleep, because a request that was in flight can extend the pause.
    async fn wait_for_resume(&self) {
        while self.get_resume_time() > Instant::now() {
            sleep_until(self.get_resume_time()).await;
        }
    }

    fn get_resume_time(&self) -> Instant {
        *self.resume_time.lock().unwrap()
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let server = Server::start(&[Reply::RetryAfter("1")]).await;
    let (client, start_time) = (Client::new(build_client()), Instant::now());
    let second_call = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        client.get(&server.url).await
    };
    tokio::try_join!(client.get(&server.url), second_call)?;
    for request in server.get_requests() {
        println!("request at {:.1?}", request.arrival_time - start_time);
    }
    Ok(())
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use tokio::task::{spawn_blocking, yield_now};
    use tokio::time::{advance, sleep};

    use super::loopback::clock::ManualClock;
    use super::*;

    #[tokio::test]
    async fn retry_after_delays_another_caller() {
        let _clock = ManualClock::start();
        let server = Server::start(&[Reply::RetryAfter("30")]).await;
        let client = Client::new(build_client());
        let second_call = async {
            while client.get_resume_time() <= Instant::now() {
                yield_now().await;
            }
            let skip_pause = async {
                // A caller that ignored the pause would reach the server during this sleep.
                spawn_blocking(|| std::thread::sleep(Duration::from_millis(100))).await.unwrap();
                advance(Duration::from_secs(31)).await;
            };
            tokio::join!(client.get(&server.url), skip_pause).0
        };
        let (first, second) = tokio::try_join!(client.get(&server.url), second_call).unwrap();
        assert_eq!([first.status(), second.status()], [200, 200]);
        let requests = server.get_requests();
        assert_eq!(requests.len(), 3);
        assert!(requests[1].arrival_time - requests[0].arrival_time >= Duration::from_secs(30));
    }

    #[tokio::test]
    async fn excessive_retry_after_ends_the_call_and_pauses_for_max_pause() {
        let server = Server::start(&[Reply::RetryAfter("99999999999999999999")]).await;
        let (client, start_time) = (Client::new(build_client()), Instant::now());
        assert_eq!(client.get(&server.url).await.unwrap().status(), 429);
        assert!((start_time..=Instant::now()).contains(&(client.get_resume_time() - MAX_PAUSE)));
    }

    #[tokio::test(start_paused = true)]
    async fn later_hint_extends_the_pause_and_never_shortens_it() {
        let (client, start_time) = (Client::new(build_client()), Instant::now());
        client.extend_pause(Duration::from_secs(20));
        tokio::join!(client.wait_for_resume(), async {
            sleep(Duration::from_secs(10)).await;
            client.extend_pause(Duration::from_secs(30));
            client.extend_pause(Duration::from_secs(1));
        });
        assert_eq!(start_time.elapsed().as_secs(), 40);
    }
}
