//! Fails, backs off and recovers, against a server on loopback that is busy at first.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use retry_core::retry;

#[retry(exponential(initial = 100ms, factor = 2.0, max_attempts = 5), notify = log)]
fn fetch(server: SocketAddr) -> io::Result<String> {
    let mut reply = String::new();
    TcpStream::connect(server)?.read_to_string(&mut reply)?;
    if reply == "busy" {
        return Err(io::Error::other("the server is busy"));
    }
    Ok(reply)
}

fn log(error: &io::Error, delay: Duration) {
    println!("failed: {error}; trying again in {delay:?}");
}

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let server = listener.local_addr()?;
    thread::spawn(move || {
        let replies = ["busy", "busy", "busy", "hello"];
        replies.iter().try_for_each(|reply| listener.accept()?.0.write_all(reply.as_bytes()))
    });
    println!("recovered: the server says {:?}", fetch(server)?);
    Ok(())
}
