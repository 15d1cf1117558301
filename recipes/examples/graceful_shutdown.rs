//! A shutdown that stops retries immediately, and gives running attempts a drain period.

use std::io;
use std::time::Duration;

use retry_core::{Cancel, retry};
use tokio::time::sleep;

struct Shutdown {
    stop_retries: Cancel,
    abort_attempts: Cancel,
}

impl Shutdown {
    const fn new() -> Self {
        Self { stop_retries: Cancel::new(), abort_attempts: Cancel::new() }
    }

    /// Starts the shutdown. All calls share one deadline, `drain_period` from now.
    async fn drain_calls(&self, drain_period: Duration) {
        self.stop_retries.cancel();
        sleep(drain_period).await;
        self.abort_attempts.cancel();
    }
}

#[retry(
    exponential(initial = 1s, max_attempts = 5),
    cancel = &shutdown.stop_retries,
    interrupt = &shutdown.abort_attempts,
)]
async fn run_job(shutdown: &Shutdown, job: impl AsyncFn() -> io::Result<()>) -> io::Result<()> {
    job().await
}

#[tokio::main]
async fn main() {
    static SHUTDOWN: Shutdown = Shutdown::new();
    let failing_job = run_job(&SHUTDOWN, async || Err(io::Error::other("unavailable")));
    let short_job = run_job(&SHUTDOWN, async || simulate_work(Duration::from_millis(100)).await);
    let long_job = run_job(&SHUTDOWN, async || simulate_work(Duration::from_secs(60)).await);
    // The drain is spawned, so that the process can exit as soon as the last job ends.
    tokio::spawn(async {
        // A service awaits `tokio::signal::ctrl_c()` here.
        sleep(Duration::from_millis(50)).await;
        SHUTDOWN.drain_calls(Duration::from_millis(500)).await;
    });
    println!("{:#?}", tokio::join!(failing_job, short_job, long_job));
}

async fn simulate_work(duration: Duration) -> io::Result<()> {
    sleep(duration).await;
    Ok(())
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use std::cell::Cell;

    use retry_core::RetryError;
    use tokio::time::Instant;

    use super::*;

    /// Runs a job whose attempts take `attempt_seconds` and return `result`. The shutdown starts at
    /// 4.5 s and drains for 10 s. Returns the outcome, the attempt count and the elapsed seconds.
    async fn run_with_shutdown(
        attempt_seconds: u64,
        result: Result<(), io::ErrorKind>,
    ) -> (io::Result<()>, u32, f64) {
        let (shutdown, attempt_count, start_time) = (Shutdown::new(), Cell::new(0), Instant::now());
        let job = async || {
            attempt_count.set(attempt_count.get() + 1);
            sleep(Duration::from_secs(attempt_seconds)).await;
            Ok(result?)
        };
        let call = async {
            let outcome = run_job(&shutdown, job).await;
            (outcome, attempt_count.get(), start_time.elapsed().as_secs_f64())
        };
        let drain = async {
            sleep(Duration::from_millis(4500)).await;
            shutdown.drain_calls(Duration::from_secs(10)).await;
        };
        tokio::join!(call, drain).0
    }

    #[tokio::test(start_paused = true)]
    async fn delay_ends_when_the_shutdown_starts() {
        let (outcome, attempt_count, seconds) =
            run_with_shutdown(0, Err(io::ErrorKind::BrokenPipe)).await;
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::BrokenPipe);
        assert_eq!((attempt_count, seconds), (3, 4.5));
    }

    #[tokio::test(start_paused = true)]
    async fn attempt_finishes_in_the_drain_period_and_is_not_retried() {
        for result in [Ok(()), Err(io::ErrorKind::BrokenPipe)] {
            let (outcome, attempt_count, seconds) = run_with_shutdown(8, result).await;
            assert_eq!(outcome.map_err(|error| error.kind()), result);
            assert_eq!((attempt_count, seconds), (1, 8.0));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn attempt_is_dropped_when_the_drain_period_ends() {
        let (outcome, attempt_count, seconds) = run_with_shutdown(60, Ok(())).await;
        assert_eq!(outcome.unwrap_err().downcast().ok(), Some(RetryError::Cancelled));
        assert_eq!((attempt_count, seconds), (1, 14.5));
    }
}
