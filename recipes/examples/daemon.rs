//! A consumer that reconnects indefinitely, detects an unresponsive server and stops on a signal.

mod loopback;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use retry_core::{GiveUp, retry};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Exceeds `reset_after`, so that a server with no messages is reconnected after the shortest delay.
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);

/// Returns `Ok` when `shutdown` completes. It may be any future, such as `tokio::signal::ctrl_c()`.
#[retry(
    forever(initial = 100ms, jitter = 0.2, max_delay = 30s, reset_after = 1m),
    interrupt = shutdown,
    fallback = |error, reason| if reason == GiveUp::Cancelled { Ok(()) } else { Err(error) },
    keep(messages),
    notify = |failure, delay| println!("{failure}; reconnecting in {delay:.0?}"),
)]
async fn consume_messages(
    address: SocketAddr,
    messages: &mut Vec<u64>,
    shutdown: impl Future,
) -> io::Result<()> {
    let mut stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
    loop {
        // `messages` outlives the connection, so a new connection resumes at the next offset.
        let message = timeout(IDLE_TIMEOUT, request_message(&mut stream, messages.len())).await??;
        messages.push(message);
    }
}

async fn request_message(stream: &mut TcpStream, offset: usize) -> io::Result<u64> {
    stream.write_u64(offset as u64).await?;
    stream.read_u64().await
}

#[tokio::main]
async fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let server = async {
        serve_connection(&listener, 2).await;
        serve_connection(&listener, 0).await;
        serve_connection(&listener, 3).await
    };
    let mut messages = Vec::new();
    consume_messages(listener.local_addr()?, &mut messages, server).await?;
    println!("received {messages:?}");
    Ok(())
}

/// Accepts a connection, sends `message_count` messages, and returns it with a request pending.
async fn serve_connection(listener: &TcpListener, message_count: usize) -> TcpStream {
    let (mut stream, _) = listener.accept().await.unwrap();
    for _ in 0..message_count {
        let offset = stream.read_u64().await.unwrap();
        stream.write_u64(100 + offset).await.unwrap();
    }
    stream.read_u64().await.unwrap();
    stream
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use retry_core::testing::VirtualTime;

    use super::loopback::clock::ManualClock;
    use super::*;

    #[tokio::test]
    async fn resumes_at_the_next_offset_and_backs_off_until_reset_after() {
        let (time, mut messages) = (VirtualTime::start(), Vec::new());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = async {
            for message_count in [2, 0, 0] {
                serve_connection(&listener, message_count).await;
            }
            let long_connection = serve_connection(&listener, 1).await;
            time.advance(Duration::from_secs(60));
            drop(long_connection);
            serve_connection(&listener, 0).await;
            serve_connection(&listener, 1).await
        };
        consume_messages(listener.local_addr().unwrap(), &mut messages, server).await.unwrap();
        assert_eq!(messages, [100, 101, 102, 103]);
        // Rounding the exponent removes the jitter.
        let get_exponent = |delay: Duration| (delay.as_secs_f64() / 0.1).log2().round() as u32;
        assert_eq!(Vec::from_iter(time.sleeps().into_iter().map(get_exponent)), [0, 1, 2, 0, 1]);
    }

    #[tokio::test]
    async fn reconnects_when_the_server_stops_responding() {
        let _clock = ManualClock::start();
        let mut messages = Vec::new();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = async {
            let _stalled_connection = serve_connection(&listener, 1).await;
            tokio::time::advance(IDLE_TIMEOUT + Duration::from_secs(1)).await;
            timeout(Duration::from_secs(60), serve_connection(&listener, 1)).await.unwrap()
        };
        consume_messages(listener.local_addr().unwrap(), &mut messages, server).await.unwrap();
        assert_eq!(messages, [100, 101]);
    }

    #[tokio::test]
    async fn shutdown_ends_a_delay() {
        let time = VirtualTime::start();
        // A bound socket that does not listen refuses connections and reserves the port.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let third_delay = async {
            while time.sleeps().len() < 3 {
                tokio::task::yield_now().await;
            }
        };
        let address = socket.local_addr().unwrap();
        consume_messages(address, &mut Vec::new(), third_delay).await.unwrap();
        assert_eq!(time.elapsed(), time.sleeps()[..2].iter().sum());
    }
}
