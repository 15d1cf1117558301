//! A TCP server that sends one `u64` per connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone, Copy)]
pub enum Reply {
    Value(u64),
    /// Closes the connection without sending a value.
    Close,
    /// Keeps the connection open and sends nothing.
    Hang,
}

pub struct Server {
    pub address: SocketAddr,
    connection_count: Arc<AtomicUsize>,
}

impl Server {
    /// Starts a server that gives one of `replies` to each connection, and repeats the last one.
    pub async fn start(replies: &[Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let server = Self { address, connection_count: Arc::default() };
        let (replies, connection_count) = (replies.to_vec(), server.connection_count.clone());
        tokio::spawn(async move {
            loop {
                let (stream, _) = listener.accept().await.unwrap();
                let index = connection_count.fetch_add(1, Relaxed).min(replies.len() - 1);
                tokio::spawn(send_reply(stream, replies[index]));
            }
        });
        server
    }

    pub fn count_connections(&self) -> usize {
        self.connection_count.load(Relaxed)
    }
}

async fn send_reply(mut stream: TcpStream, reply: Reply) -> io::Result<()> {
    match reply {
        Reply::Value(value) => stream.write_u64(value).await,
        Reply::Close => Ok(()),
        Reply::Hang => super::hang().await,
    }
}

/// Connects to `address` and reads the value. It has no timeout.
pub async fn fetch_value(address: SocketAddr) -> io::Result<u64> {
    TcpStream::connect(address).await?.read_u64().await
}
