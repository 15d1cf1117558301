//! Failover between hosts. Each call starts with the host that last succeeded.

mod loopback;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use loopback::tcp::{Reply, Server, fetch_value};
use retry_core::{Verdict, retry};

struct Cluster {
    /// The first host is the current one. A failure moves it to the end.
    hosts: Vec<SocketAddr>,
}

impl Cluster {
    /// Tries every host without a delay, and backs off only after all of them have failed.
    #[retry(
        exponential(initial = 1s, factor = 1.26, jitter = 0.2, max_delay = 30s),
        max_attempts = 3 * self.hosts.len(),
        timeout = 10s,
        attempt = attempt_number,
        classify = |outcome| {
            if outcome.is_ok() || self.hosts.is_empty() {
                return Verdict::Done;
            }
            self.hosts.rotate_left(1);
            match attempt_number as usize % self.hosts.len() {
                0 => Verdict::Retry,
                _ => Verdict::RetryAfterExactly(0s),
            }
        },
    )]
    async fn query_value(&mut self) -> io::Result<u64> {
        match self.hosts.first() {
            Some(&host) => fetch_value(host).await,
            None => Err(io::Error::new(ErrorKind::InvalidInput, "`hosts` is empty")),
        }
    }
}

#[tokio::main]
async fn main() -> io::Result<()> {
    let (mut cluster, servers) = start_cluster([&[Reply::Close], &[Reply::Value(7)]]).await;
    for _ in 0..3 {
        println!("received {}", cluster.query_value().await?);
    }
    println!("connections per host: {:?}", servers.each_ref().map(Server::count_connections));
    Ok(())
}

/// Starts one server for each of `scripts`.
async fn start_cluster<const N: usize>(scripts: [&[Reply]; N]) -> (Cluster, [Server; N]) {
    let servers = futures_util::future::join_all(scripts.map(Server::start)).await;
    let cluster = Cluster { hosts: servers.iter().map(|server| server.address).collect() };
    (cluster, servers.try_into().ok().unwrap())
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use super::Reply::{Close, Hang, Value};
    use super::loopback::clock::ManualClock;
    use super::*;

    #[tokio::test]
    async fn uses_the_last_successful_host_until_it_fails() {
        let _clock = ManualClock::start();
        let (mut cluster, servers) =
            start_cluster([&[Close, Value(1)], &[Hang], &[Value(3), Value(3), Close]]).await;
        for expected in [3, 3, 1, 1] {
            assert_eq!(cluster.query_value().await.unwrap(), expected);
        }
        assert_eq!(servers.each_ref().map(Server::count_connections), [3, 1, 3]);
    }

    #[tokio::test]
    async fn backs_off_only_between_rounds() {
        let clock = ManualClock::start();
        let (mut cluster, servers) = start_cluster([&[Close], &[Close], &[Close]]).await;
        assert_eq!(cluster.query_value().await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
        assert_eq!(servers.each_ref().map(Server::count_connections), [3; 3]);
        let delays =
            Vec::from_iter(clock.virtual_time.sleeps().iter().map(|delay| delay.as_millis()));
        assert!(matches!(delays[..], [0, 0, 1270..=1906, 0, 0, 2540..=3811, 0, 0]), "{delays:?}");
    }

    #[tokio::test]
    async fn empty_host_list_is_an_error() {
        let error = Cluster { hosts: vec![] }.query_value().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
}
