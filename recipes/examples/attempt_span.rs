//! One `tracing` span per call, with a child span per attempt.

mod loopback;

use std::io;
use std::net::SocketAddr;

use loopback::tcp::{Reply, Server, fetch_value};
use retry_core::retry;
use tracing::{Instrument, info, info_span, instrument};

/// `#[instrument]` covers the whole call, including the delays.
#[instrument(skip_all)]
#[retry(exponential(initial = 50ms, max_attempts = 3), timeout = 10s, attempt = number)]
async fn query_value(host: SocketAddr) -> io::Result<u64> {
    async {
        info!("connecting");
        fetch_value(host).await
    }
    .instrument(info_span!("attempt", number))
    .await
}

#[tokio::main]
async fn main() -> io::Result<()> {
    tracing_subscriber::fmt().init();
    let server = Server::start(&[Reply::Close, Reply::Value(7)]).await;
    println!("received {}", query_value(server.address).await?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_attempt_has_a_child_span_of_the_call() {
        let log_file = tempfile::NamedTempFile::new().unwrap();
        let format = tracing_subscriber::fmt().without_time().with_target(false).with_level(false);
        let subscriber = format.with_writer(log_file.reopen().unwrap()).finish();
        let _guard = tracing::subscriber::set_default(subscriber);

        let server = Server::start(&[Reply::Close, Reply::Close, Reply::Value(7)]).await;
        assert_eq!(query_value(server.address).await.unwrap(), 7);

        let log = std::fs::read_to_string(log_file.path()).unwrap();
        let spans =
            Vec::from_iter(log.lines().filter_map(|line| line.strip_suffix(": connecting")));
        let expected = [1, 2, 3].map(|number| format!("query_value:attempt{{number={number}}}"));
        assert_eq!(spans, expected);
    }
}
