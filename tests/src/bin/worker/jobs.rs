//! Durable functions with various options. Most share `name = "job"`, so that a test can resume
//! one function's record with another.

use std::time::Duration;
use std::{io, process};

use retry_core::{Answer, Failure, GiveUp, retry, retrying};

use crate::{CANCEL, run_body, wait_for_input};

fn report_give_up(_: &Failure<io::Error>, reason: GiveUp) {
    println!("give_up {reason:?}");
}

fn report_give_up_and_block(failure: &Failure<io::Error>, reason: GiveUp) {
    report_give_up(failure, reason);
    wait_for_input();
}

#[retry(exponential(initial = 1h, max_attempts = 3), durable(key, name = "job"), attempt = n,
    on_give_up = report_give_up)]
pub fn run_with_long_delays(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(exponential(initial = 1h, max_attempts = 3), durable(key, name = "job"), attempt = n)]
pub async fn run_with_long_delays_async(key: String) -> io::Result<u32> {
    run_body(n)
}

#[retry(delays = (1..4).map(|hours| Duration::from_secs(hours * 3600)), durable(key, name = "job"),
    attempt = n)]
pub fn run_with_delay_list(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1ms, max_attempts = 40), durable(key, name = "job"), attempt = n, cancel = &CANCEL,
    on_give_up = report_give_up)]
pub fn run_with_short_delays(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1h, max_elapsed = 5h), durable(key, name = "job"), attempt = n,
    on_give_up = report_give_up)]
pub fn run_with_long_time_limit(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1ms, max_elapsed = 300ms), durable(key, name = "job"), attempt = n,
    on_give_up = report_give_up)]
pub fn run_with_short_time_limit(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1m), durable(key, name = "job"), attempt = n)]
pub fn run_with_default_limit(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(max_attempts = 1, durable(key, name = "job"), attempt = n, on_give_up = report_give_up)]
pub fn run_once(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(forever(initial = 10s), durable(key, name = "job"), attempt = n)]
pub fn run_forever(key: &str) -> io::Result<u32> {
    run_body(n)
}

/// `String` does not implement `From<RetryError>`, which `forever` does not require.
#[retry(forever(initial = 10s), durable(key, name = "job"), attempt = n)]
pub fn run_forever_infallible(key: &str) -> Result<u32, String> {
    run_body(n).map_err(|error| error.to_string())
}

#[retry(constant(0s, max_attempts = 20_000), durable = "job", attempt = n)]
pub fn fail_then_exit(failure_count: u32) -> io::Result<u32> {
    if n > failure_count {
        process::exit(0);
    }
    Err(io::Error::other("down"))
}

#[retry(constant(0s, max_attempts = 3), durable(key, name = "job"), attempt = n,
    on_give_up = report_give_up)]
pub fn run_stepped(key: &str) -> io::Result<u32> {
    let result = run_body(n);
    wait_for_input();
    result
}

#[retry(constant(0s, max_elapsed = 1s), durable(key, name = "job"), attempt = n,
    on_give_up = report_give_up)]
pub fn run_stepped_with_short_time_limit(key: &str) -> io::Result<u32> {
    let result = run_body(n);
    wait_for_input();
    result
}

#[retry(constant(1ms, max_attempts = 5), durable(key, name = "job"), attempt = n, when = |_| false,
    on_give_up = report_give_up_and_block)]
pub fn reject_error_and_block_in_hook(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1ms, max_attempts = 5), durable(key, name = "job"), attempt = n, cancel = &CANCEL,
    retry_after = |_| Some(Duration::from_secs(600)), on_give_up = report_give_up)]
pub fn cancel_and_fail_with_hint(key: &str) -> io::Result<u32> {
    CANCEL.cancel();
    run_body(n)
}

#[retry(max_attempts = 1, durable = key, on_give_up = report_give_up)]
pub fn reenter_from_body(key: &str, is_outermost: bool) -> io::Result<u32> {
    if is_outermost { reenter_from_body(key, false) } else { run_body(1) }
}

#[retry(max_attempts = 1, durable(key, name = "job"), on_give_up = report_give_up)]
pub async fn reenter_async(key: &str) -> io::Result<u32> {
    tokio::task::yield_now().await;
    run_with_long_delays_async(key.into()).await
}

#[retry(max_attempts = 1, durable(key, name = "job"), on_give_up = |_, _| drop(run_once(key)))]
pub fn reenter_from_hook(key: &str) -> io::Result<u32> {
    run_body(1)
}

#[retry(constant(1ms, max_attempts = 2), attended, durable(key, name = "job"), attempt = n,
    interrupt = &CANCEL)]
pub async fn run_interruptible(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1ms, max_attempts = 2), attended, durable(key, name = "job"), attempt = n,
    cancel = &CANCEL, on_give_up = report_give_up)]
pub fn run_attended(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1ms, max_attempts = 2), attended, durable(key, name = "job"), attempt = n)]
pub async fn run_attended_async(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(max_attempts = 1, attended, durable(key, name = "job"), attempt = n,
    on_give_up = report_give_up_and_block)]
pub fn run_attended_and_block_in_hook(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(max_attempts = 1, durable(key, name = "job"), attempt = n,
    attended = |_| { println!("asked"); Answer::Retry })]
pub fn run_with_retrying_handler(key: &str) -> io::Result<u32> {
    run_body(n)
}

/// The hint exceeds the time limit, so the handler is asked although attempts remain.
#[retry(constant(1ms, max_elapsed = 1h), durable(key, name = "job"), attempt = n,
    retry_after = |_| Some(Duration::from_secs(7200)),
    attended = |_| { wait_for_input(); Answer::GiveUp }, on_give_up = report_give_up_and_block)]
pub fn run_with_declining_handler(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(exponential(initial = 1h, max_attempts = 3), durable(key, name = "worker::slow"), attempt = n)]
pub fn run_renamed(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1ms, max_attempts = 100_000), durable = key, attempt = n)]
pub fn run_with_many_attempts(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(forever(initial = 10s), durable(key, name = "job"), attempt = n, when = |_| false,
    on_give_up = |_, reason| println!("give_up {reason:?}"))]
pub fn reject_error_infallible(key: &str) -> Result<u32, String> {
    run_body(n).map_err(|error| error.to_string())
}

/// The block's type is inferred from its body.
pub fn run_forever_block(key: &str) -> io::Result<u32> {
    retrying!(forever(initial = 10s), durable(key, name = "job"), attempt = n, || run_body(n))
}

#[retry(max_attempts = 3, durable(key, name = "job"), attempt = n, timeout = timeout,
    on_give_up = report_give_up)]
pub async fn run_with_timeout(key: &str, timeout: Duration) -> io::Result<u32> {
    run_body(n)
}

#[retry(max_attempts = 1, durable(key, name = "job"),
    on_give_up = async |_, _| drop(run_with_timeout(key, Duration::MAX).await))]
pub async fn reenter_from_async_hook(key: &str) -> io::Result<u32> {
    run_body(1)
}

/// The fallback runs after the key is released, so its call is not re-entrant.
#[retry(max_attempts = 1, durable(key, name = "job"), fallback = |_, _| run_once(key))]
pub fn call_key_from_fallback(key: &str) -> io::Result<u32> {
    run_body(1)
}
