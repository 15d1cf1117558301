//! A tower service that retries idempotent HTTP requests and preserves backpressure.

mod loopback;

use std::future::poll_fn;
use std::mem;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::{Method, Request, Response};
use loopback::http::{Reply, Server, build_client};
use retry_core::{Verdict, http::classify_response, retrying};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceExt, service_fn};

#[derive(Clone)]
struct RetryService<S, Body> {
    inner: S,
    /// Selects the requests that are safe to repeat. Any other request is sent once.
    is_idempotent: fn(&Request<Body>) -> bool,
}

impl<S, Body> RetryService<S, Body> {
    fn new(inner: S) -> Self {
        Self { inner, is_idempotent: |request| request.method().is_idempotent() }
    }
}

// Each attempt borrows the service and the request from the closure, so both must be `Sync`.
impl<S, Body, ResponseBody> Service<Request<Body>> for RetryService<S, Body>
where
    S: Service<Request<Body>, Response = Response<ResponseBody>, Error = BoxError, Future: Send>,
    S: Clone + Send + Sync + 'static,
    Body: Clone + Send + Sync + 'static,
    ResponseBody: Send,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<S::Response, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let max_attempts = if (self.is_idempotent)(&request) { 3 } else { 1 };
        // `poll_ready` reserved capacity for this instance only, so the first attempt must use it.
        let inner = self.inner.clone();
        let mut ready_service = Some(mem::replace(&mut self.inner, inner.clone()));
        // `timeout` includes `poll_ready`, which never completes if idle callers hold every permit.
        Box::pin(retrying!(
            exponential(
                initial = 50ms,
                jitter = 0.5,
                max_attempts = max_attempts,
                max_elapsed = 1m
            ),
            timeout = 10s,
            classify = |outcome| match outcome {
                Ok(response) => classify_response(response.status(), response.headers()),
                Err(_) => Verdict::Retry,
            },
            async move || -> Result<Response<ResponseBody>, BoxError> {
                // Each attempt drops its service, which releases the permit before the delay and
                // discards a service whose `poll_ready` failed.
                let mut service = ready_service.take().unwrap_or_else(|| inner.clone());
                poll_fn(|context| service.poll_ready(context)).await?;
                service.call(request.clone()).await
            }
        ))
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    for method in [Method::GET, Method::POST] {
        let server = Server::start(&[Reply::Status(503); 2]).await;
        let request = Request::builder().method(&method).uri(&server.url).body("")?;
        let status = RetryService::new(build_http_service()).oneshot(request).await?.status();
        println!("{method}: {status} after {} requests", server.count_requests());
    }
    Ok(())
}

type BoxService<Body> = BoxCloneSyncService<Request<&'static str>, Response<Body>, BoxError>;

fn build_http_service() -> BoxService<reqwest::Body> {
    let client = build_client();
    BoxService::new(service_fn(move |request: Request<_>| {
        let client = client.clone();
        async move { Ok(client.execute(request.try_into()?).await?.into()) }
    }))
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use std::sync::{Arc, mpsc};
    use std::time::Duration;

    use futures_util::{FutureExt, future::join_all};
    use retry_core::RetryError;
    use tokio::time::{sleep, timeout};
    use tower::limit::ConcurrencyLimit;
    use tower::load_shed::{LoadShed, error::Overloaded};

    use super::loopback::clock::ManualClock;
    use super::*;

    /// Sends one request to a loopback server. Returns the status, if any, and the request count.
    async fn send_request(method: Method, replies: &[Reply]) -> (Option<u16>, usize) {
        let server = Server::start(replies).await;
        let request = Request::builder().method(method).uri(&server.url).body("").unwrap();
        let outcome = RetryService::new(build_http_service()).oneshot(request).await;
        (outcome.ok().map(|response| response.status().as_u16()), server.count_requests())
    }

    #[tokio::test]
    async fn retries_idempotent_methods() {
        let _clock = ManualClock::start();
        for method in [Method::GET, Method::PUT, Method::DELETE] {
            let replies = [Reply::Status(503), Reply::Hang];
            assert_eq!(send_request(method, &replies).await, (Some(200), 3));
        }
    }

    #[tokio::test]
    async fn sends_other_methods_once() {
        let _clock = ManualClock::start();
        for method in [Method::POST, Method::PATCH] {
            assert_eq!(send_request(method.clone(), &[Reply::Status(503)]).await, (Some(503), 1));
            assert_eq!(send_request(method, &[Reply::Hang]).await, (None, 1));
        }
    }

    #[tokio::test]
    async fn custom_predicate_allows_a_post_with_an_idempotency_key() {
        let server = Server::start(&[Reply::Status(503)]).await;
        let service = RetryService {
            inner: build_http_service(),
            is_idempotent: |request| request.headers().contains_key("idempotency-key"),
        };
        let request = Request::post(&server.url).header("idempotency-key", "1").body("").unwrap();
        assert_eq!(service.oneshot(request).await.unwrap().status(), 200);
    }

    #[tokio::test]
    async fn honours_retry_after_and_does_not_retry_404() {
        let clock = ManualClock::start();
        let replies = [Reply::RetryAfter("7"), Reply::Status(404)];
        assert_eq!(send_request(Method::GET, &replies).await, (Some(404), 2));
        assert!(clock.virtual_time.sleeps()[0] >= Duration::from_secs(7));
    }

    type LimitedService = RetryService<ConcurrencyLimit<BoxService<&'static str>>, &'static str>;

    /// Builds an echo service with one permit, which takes 10 ms per request and fails the first
    /// `failure_count` requests. Also returns the request bodies.
    fn build_limited_service(failure_count: u32) -> (LimitedService, mpsc::Receiver<&'static str>) {
        let (sender, bodies) = mpsc::channel();
        let request_count = Arc::new(AtomicU32::new(0));
        let echo = service_fn(move |request: Request<_>| {
            let body = request.into_body();
            sender.send(body).unwrap();
            let should_fail = request_count.fetch_add(1, Relaxed) < failure_count;
            async move {
                sleep(Duration::from_millis(10)).await;
                if should_fail { Err("unavailable".into()) } else { Ok(Response::new(body)) }
            }
        });
        (RetryService::new(ConcurrencyLimit::new(BoxService::new(echo), 1)), bodies)
    }

    #[tokio::test(start_paused = true)]
    async fn retries_with_one_permit_and_returns_the_last_error() {
        for (failure_count, expected) in [(2, Ok("a")), (3, Err("unavailable".into()))] {
            let (mut service, bodies) = build_limited_service(failure_count);
            let outcome = service.ready().await.unwrap().call(Request::new("a")).await;
            assert_eq!(
                outcome.map(Response::into_body).map_err(|error| error.to_string()),
                expected
            );
            assert_eq!(bodies.try_iter().count(), 3);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn is_not_ready_while_the_inner_service_is_at_capacity() {
        let (mut service, _bodies) = build_limited_service(0);
        let first_call = service.ready().await.unwrap().call(Request::new("a"));
        assert!(service.ready().now_or_never().is_none());
        assert_eq!(first_call.await.unwrap().into_body(), "a");
        assert!(service.ready().now_or_never().is_some());
    }

    #[tokio::test(start_paused = true)]
    async fn sheds_excess_load_and_retries_the_admitted_request() {
        let (service, bodies) = build_limited_service(2);
        let service = LoadShed::new(service);
        let calls = ["a", "b", "c"].map(|body| service.clone().oneshot(Request::new(body)));
        let outcomes = join_all(calls).await;
        assert_eq!(outcomes[0].as_ref().unwrap().body(), &"a");
        assert!(outcomes[1..].iter().all(|shed| shed.as_ref().unwrap_err().is::<Overloaded>()));
        assert_eq!(Vec::from_iter(bodies.try_iter()), ["a"; 3]);
    }

    #[tokio::test(start_paused = true)]
    async fn releases_the_permit_during_a_delay() {
        let (service, bodies) = build_limited_service(1);
        let service = LoadShed::new(service);
        let first_call = tokio::spawn(service.clone().oneshot(Request::new("a")));
        // The attempt fails at 10 ms, and the delay lasts until at least 35 ms.
        sleep(Duration::from_millis(20)).await;
        assert_eq!(service.oneshot(Request::new("b")).await.unwrap().into_body(), "b");
        assert_eq!(first_call.await.unwrap().unwrap().into_body(), "a");
        assert_eq!(Vec::from_iter(bodies.try_iter()), ["a", "b", "a"]);
    }

    #[tokio::test(start_paused = true)]
    async fn times_out_when_an_idle_caller_holds_the_only_permit() {
        let (service, _bodies) = build_limited_service(1);
        let mut service = LoadShed::new(service);
        let first_call = service.ready().await.unwrap().call(Request::new("a"));
        // This request is shed, but `service` stays in the queue and acquires the permit next.
        service.ready().await.unwrap().call(Request::new("b")).await.unwrap_err();
        let error = timeout(Duration::from_secs(60), first_call).await.unwrap().unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&RetryError::TimedOut));
    }
}
