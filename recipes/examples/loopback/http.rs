//! An HTTP server that records each request.

use std::sync::{Arc, Mutex};

use axum::response::IntoResponse;
use http::{HeaderMap, StatusCode, Uri};
use tokio::{net::TcpListener, time::Instant};

#[derive(Clone, Copy)]
pub enum Reply {
    /// 200 with this body.
    Body(&'static str),
    /// This status, with the body `error details`.
    Status(u16),
    /// 429 with this `Retry-After`, and a `Date` of 2024-01-02 10:00:00.
    RetryAfter(&'static str),
    /// Keeps the connection open and never responds.
    Hang,
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub arrival_time: Instant,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Starts a server that sends `replies` in order, and then 200 with the body `ok`.
    pub async fn start(replies: &[Reply]) -> Self {
        let mut replies = Vec::from(replies).into_iter();
        Self::start_with_handler(move |_| replies.next().unwrap_or(Reply::Body("ok"))).await
    }

    pub async fn start_with_handler(
        handler: impl FnMut(&Request) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, requests: Arc::default() };
        let (handler, requests) = (Arc::new(Mutex::new(handler)), server.requests.clone());
        let handle_request = async move |uri: Uri, headers: HeaderMap, body: String| {
            let path = uri.path().to_owned();
            let request = Request { path, headers, body, arrival_time: Instant::now() };
            let reply = handler.lock().unwrap()(&request);
            requests.lock().unwrap().push(request);
            build_response(reply).await
        };
        let router = axum::Router::new().fallback(handle_request);
        tokio::spawn(axum::serve(listener, router).into_future());
        server
    }

    pub fn get_requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count_requests(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

async fn build_response(reply: Reply) -> axum::response::Response {
    match reply {
        Reply::Body(body) => body.into_response(),
        Reply::Status(code) => {
            (StatusCode::from_u16(code).unwrap(), "error details").into_response()
        }
        Reply::RetryAfter(value) => {
            let headers = [("retry-after", value), ("date", "Tue, 02 Jan 2024 10:00:00 GMT")];
            (StatusCode::TOO_MANY_REQUESTS, headers).into_response()
        }
        Reply::Hang => super::hang().await,
    }
}

/// Builds a client that ignores proxy settings, so that it reaches the loopback server directly.
pub fn build_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}
