//! Async calls that are stopped while they start.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Sender};
use std::task::{Context, Wake, Waker};
use std::{io, process};

use retry_core::{Cancel, Inbox, Status, retry};
use tokio::task::JoinSet;

static BODY_COUNT: AtomicU32 = AtomicU32::new(0);
static SHUTDOWN: Cancel = Cancel::new();
static NEVER: Cancel = Cancel::new();

#[derive(Clone, Copy)]
struct Shutdown {
    cancel: &'static Cancel,
    interrupt: &'static Cancel,
    after_body_count: u32,
    exits_process: bool,
}

impl Shutdown {
    fn new(method: &str, after_body_count: u32) -> Self {
        let get_signal = |name| if method == name { &SHUTDOWN } else { &NEVER };
        Self {
            cancel: get_signal("cancel"),
            interrupt: get_signal("interrupt"),
            after_body_count,
            exits_process: method == "exit",
        }
    }
}

/// Starts `call_count` calls, whose bodies each print `ran N`. After `body_count` bodies, shuts down
/// by `method`: `interrupt`, `cancel`, `abort`, `return` or `exit`. Returns the number of successes.
pub async fn run_burst(call_count: u32, method: &str, body_count: u32) -> io::Result<u32> {
    let shutdown = Shutdown::new(method, body_count);
    let mut tasks: JoinSet<_> = (0..call_count).map(|number| run_job(number, shutdown)).collect();
    if matches!(method, "abort" | "return") {
        SHUTDOWN.cancelled().await;
        if method == "abort" {
            tasks.shutdown().await;
        }
        return Ok(0);
    }
    Ok(tasks.join_all().await.iter().flatten().count() as u32)
}

#[retry(max_attempts = 1, durable = format!("job {number}"), cancel = shutdown.cancel,
    interrupt = shutdown.interrupt)]
async fn run_job(number: u32, shutdown: Shutdown) -> io::Result<()> {
    println!("ran {number}");
    if BODY_COUNT.fetch_add(1, SeqCst) + 1 == shutdown.after_body_count {
        if shutdown.exits_process {
            process::exit(0);
        }
        SHUTDOWN.cancel();
    }
    Ok(())
}

/// Runs one call while many others have been polled once and are never polled again.
pub fn start_with_idle_calls() -> io::Result<u32> {
    let start_call = |number| Box::pin(run_job(number, Shutdown::new("never", 0)));
    let mut idle_calls: Vec<_> = (1..200).map(start_call).collect();
    for call in &mut idle_calls {
        let _ = call.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    }
    pollster::block_on(start_call(0)).map(|()| 0)
}

#[derive(PartialEq)]
pub enum DropPoint {
    /// The attempt is recorded, and its body has not started.
    BeforeBody,
    InBody,
}

/// Drops a call at `drop_point`, or in its body if that is reached first. Returns the body count.
pub fn drop_call(drop_point: DropPoint) -> io::Result<u32> {
    #[retry(max_attempts = 5, durable("job", name = "job"))]
    async fn hang_forever() -> io::Result<()> {
        BODY_COUNT.fetch_add(1, SeqCst);
        pending().await
    }
    /// Reports the completion of the I/O that a poll started.
    struct ChannelWaker(Sender<()>);
    impl Wake for ChannelWaker {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (sender, wake_ups) = mpsc::channel();
    let (waker, inbox) = (Waker::from(Arc::new(ChannelWaker(sender))), Inbox::current()?);
    let is_recorded =
        || inbox.entries().unwrap().iter().flatten().any(|entry| entry.status == Status::Running);
    let mut call = pin!(hang_forever());
    loop {
        assert!(call.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        if BODY_COUNT.load(SeqCst) > 0 {
            return Ok(1);
        }
        wake_ups.recv().unwrap();
        if drop_point == DropPoint::BeforeBody && is_recorded() {
            return Ok(0);
        }
    }
}
