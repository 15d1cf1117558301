//! Options whose types are incompatible with the function's signature.

#![allow(dead_code)]

use retry_core::retry;
use std::time::Duration;

struct TestError;

async fn report_failure(_: &TestError, _: Duration) {}

fn display_failure(_: &dyn std::fmt::Display, _: Duration) {}

#[retry(when = |_| true)] //~ does not return `Result`
fn set_when_on_option() -> Option<()> {
    None
}

#[retry(retry_after = |_| None)] //~ does not return `Result`
fn set_retry_after_on_option() -> Option<()> {
    None
}

#[retry(notify = display_failure)] //~ does not return `Result`
fn set_notify_on_option() -> Option<()> {
    None
}

#[retry(notify = report_failure)] //~ async closure
async fn return_future_from_hook_path() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(on_give_up = |_, _| async {})] //~ async closure
async fn return_future_from_hook_closure() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(notify = |_, delay| delay.as_secs())] //~ end it with `;`
async fn return_value_from_notify() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(until = |n| *n > 0)] //~ From<retry_core::RetryError> for TestError | until(predicate, error = ..)
async fn set_until_without_conversion() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(timeout = 1s)] //~ From<retry_core::RetryError> for TestError | timeout(5s, error = ..)
async fn set_timeout_without_conversion() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(cancel = true)] //~ `&Cancel` or a future
async fn use_bool_as_signal() -> Result<u8, TestError> {
    Err(TestError)
}

struct BlockingClock;

impl retry_core::Clock for BlockingClock {
    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

#[retry(clock = BlockingClock)] //~ AsyncClock
async fn use_blocking_clock() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(forever, delays = std::sync::mpsc::channel::<Duration>().1)] //~ must be `Clone`
async fn use_non_clone_delays() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(timeout = 1s)] //~ return a `Result` or an `Option`
async fn set_timeout_on_unit() {}

#[retry(interrupt = std::future::ready(()))] //~ interrupt(signal, error = ..)
async fn set_interrupt_without_conversion() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(interrupt = std::future::ready(()))] //~ return a `Result` or an `Option`
async fn set_interrupt_on_integer() -> u8 {
    0
}

#[retry(classify = |_| true)] //~ Verdict
fn return_bool_from_classify() -> Result<u8, TestError> {
    Err(TestError)
}

fn create_limit_predicate(mut remaining_count: u32) -> impl FnMut(&TestError) -> bool {
    move |_| {
        remaining_count = remaining_count.saturating_sub(1);
        remaining_count > 0
    }
}

#[retry(when = create_limit_predicate(2))] //~ evaluated at each use | `mut` parameter
fn use_stateful_hook() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(when = &mut create_limit_predicate(2))] //~ evaluated at each use
fn borrow_stateful_hook() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(notify = { let mut count = 0; move |_: &TestError, _: Duration| { count += 1; println!("{count}") } })] //~ Fn
fn create_stateful_hook_in_block() -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(max_attempts = limit)] //~ takes an integer | backoff =
fn set_optional_max_attempts(limit: Option<u32>) -> Result<u8, TestError> {
    Err(TestError)
}

#[retry(timeout = limit)] //~ not an `Option` | unwrap_or(Duration::MAX)
async fn set_optional_timeout(limit: Option<Duration>) -> Option<()> {
    None
}

#[retry(max_elapsed = limit)] //~ not an `Option` | unwrap_or(Duration::MAX)
fn set_optional_max_elapsed(limit: Option<Duration>) -> Option<()> {
    None
}

#[retry(notify = |error, _| println!("{:?}", error.kind()))] //~ no method `kind` | .error()
fn call_error_method_on_failure() -> std::io::Result<()> {
    Ok(())
}

#[retry(cancel = std::future::ready(()))] //~ blocking function | `async fn`
fn cancel_blocking_function_with_future() -> Option<()> {
    None
}

#[retry(on_discard = drop)] //~ does not return `Result`
fn set_on_discard_on_option() -> Option<()> {
    None
}

#[retry(sleep = |_| async {})] //~ async closure
fn set_async_sleep_on_blocking_function() -> Option<()> {
    None
}

#[retry(sleep = |delay| delay.as_secs())] //~ twice: future
async fn return_value_from_sleep() -> Option<()> {
    None
}

#[retry(notify = |_, _| std::future::ready(()).await)] //~ `async |..| ..`
async fn await_future_in_sync_hook() -> Option<()> {
    None
}

fn main() {}
