//! Scenarios with several async calls in one process.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};
use std::{io, thread};

use retry_core::{Inbox, retry};
use tokio::runtime::Builder;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::jobs::run_attended_async;
use crate::wait_for_input;

#[retry(attended, durable = format!("job {number}"), attempt = n)]
pub async fn fail_once(number: u32) -> io::Result<u32> {
    if n > 1 { Ok(number) } else { Err(io::Error::other("down")) }
}

/// Starts `call_count` calls at once, and prints the result of each.
pub async fn park_many(call_count: u32) -> io::Result<u32> {
    let mut tasks: JoinSet<_> = (0..call_count).map(fail_once).collect();
    while let Some(outcome) = tasks.join_next().await {
        println!("ended {:?}", outcome?);
    }
    Ok(call_count)
}

pub async fn join_two_calls_on_one_key() -> io::Result<u32> {
    let (first, second) = tokio::join!(run_attended_async("job"), run_attended_async("job"));
    first.or(second)
}

/// Runs `call_count` calls on one key. Returns how often they were polled, not counting the polls
/// that the watcher's timer caused.
pub async fn count_polls_on_one_key(call_count: u32) -> io::Result<u32> {
    static POLL_COUNT: AtomicU32 = AtomicU32::new(0);
    #[retry(max_attempts = 1, durable = "job")]
    async fn run_exclusively(mutex: &Mutex<()>) -> io::Result<()> {
        let _guard = mutex.try_lock().map_err(io::Error::other)?;
        tokio::task::yield_now().await;
        Ok(())
    }
    let (mutex, start) = (Arc::new(Mutex::new(())), Instant::now());
    let start_call = |_| {
        let mutex = Arc::clone(&mutex);
        async move {
            let mut call = pin!(run_exclusively(&mutex));
            poll_fn(|context| {
                POLL_COUNT.fetch_add(1, SeqCst);
                call.as_mut().poll(context)
            })
            .await
        }
    };
    let tasks: JoinSet<_> = (0..call_count).map(start_call).collect();
    tasks.join_all().await.into_iter().collect::<io::Result<()>>()?;
    // The timer wakes at most one call per millisecond, and each wake-up causes two polls.
    Ok(POLL_COUNT.load(SeqCst).saturating_sub(2 * start.elapsed().as_millis() as u32))
}

/// Returns the milliseconds that pass on a paused clock while 50 calls on one key each sleep for 1 ms.
pub fn measure_paused_clock() -> io::Result<u32> {
    #[retry(constant(1ms), durable = "job", attempt = n)]
    async fn sleep_once() -> Option<()> {
        (n > 1).then_some(())
    }
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build()?;
    runtime.block_on(async {
        let (start, tasks) = (tokio::time::Instant::now(), (0..50).map(|_| sleep_once()));
        let results = tasks.collect::<JoinSet<_>>().join_all();
        tokio::time::timeout(Duration::from_secs(3600), results).await?;
        Ok(start.elapsed().as_millis() as u32)
    })
}

/// Polls four calls until a line of input arrives, and from then on only a fifth.
pub async fn park_with_idle_calls() -> io::Result<u32> {
    let mut idle_calls =
        pin!(async { tokio::join!(fail_once(1), fail_once(2), fail_once(3), fail_once(4)) });
    tokio::select! {
        _ = &mut idle_calls => unreachable!(),
        _ = tokio::task::spawn_blocking(wait_for_input) => fail_once(5).await,
    }
}

/// Drops a call after each number of polls, usually with I/O in progress, and forgets its key.
/// Returns how many of the calls left a record.
pub fn drop_at_each_poll() -> io::Result<u32> {
    let inbox = Inbox::current()?;
    let mut record_count = 0;
    for poll_count in 1..30 {
        {
            let mut call = pin!(fail_once(0));
            for _ in 0..poll_count {
                thread::sleep(Duration::from_millis(2));
                assert!(call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            }
        }
        match inbox.forget("job 0") {
            Ok(()) => record_count += 1,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(record_count)
}
