//! The cost of `timeout` and `interrupt` when the attempt is pending once, so that the timer or the
//! signal's listener is registered and then removed.

use std::future::poll_fn;
use std::sync::LazyLock;
use std::task::Poll;
use std::time::Duration;

use anyhow::Result;
use retry_core::{Cancel, retry};
use tokio_retry::Retry;
use tokio_util::sync::CancellationToken;

use crate::harness::Scenario::PendingOnce;
use crate::harness::{BARE, Case, Cost, measure_suite};
use crate::implementations::create_tokio_retry_strategy;
use crate::operation::{CallResult, Error, run_operation};
use crate::table::{print_header, print_row};

static CANCEL: Cancel = Cancel::new();
static TOKEN: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

/// Each row's label, then the names of its `#[retry]` case and its tokio-retry case.
const ROWS: [(&str, [&str; 2]); 4] = [
    ("no timeout or signal", ["attribute", "tokio-retry"]),
    ("`timeout`; `tokio::time::timeout`", ["attribute timeout", "tokio-retry timeout"]),
    ("`interrupt`; `select!`, on a `CancellationToken`", ["attribute token", "tokio-retry token"]),
    ("`interrupt` on a `Cancel`", ["attribute cancel", ""]),
];

pub fn create_cases() -> Vec<Case> {
    vec![
        Case::pending_once(BARE, run_pending_operation),
        Case::pending_once("attribute", call_with_attribute),
        Case::pending_once("attribute timeout", call_with_timeout),
        Case::pending_once("attribute token", call_with_token_interrupt),
        Case::pending_once("attribute cancel", call_with_cancel_interrupt),
        Case::pending_once("tokio-retry", call_with_tokio_retry),
        Case::pending_once("tokio-retry timeout", call_with_tokio_timeout),
        Case::pending_once("tokio-retry token", call_with_tokio_select),
    ]
}

pub fn print_table() -> Result<()> {
    let measurements = measure_suite("pending")?;
    print_header("Timeouts and interrupts", "Instructions (ns)", &["`#[retry]`", "tokio-retry"]);
    for (label, case_names) in ROWS {
        let costs = case_names.map(|name| measurements.get_cost(PendingOnce, name));
        let cells = costs.map(|cost| cost.map(Cost::format_instructions_and_time));
        print_row(label, &cells.map(Option::unwrap_or_default));
    }
    Ok(())
}

/// Wakes its task and returns `Pending` on the first poll, and runs the operation on the second.
fn run_pending_operation(input: u32) -> impl Future<Output = CallResult> {
    let mut is_first_poll = true;
    poll_fn(move |context| {
        if std::mem::take(&mut is_first_poll) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(run_operation(input))
    })
}

#[retry(exponential(initial = 100ms, max_attempts = 5))]
async fn call_with_attribute(input: u32) -> CallResult {
    run_pending_operation(input).await
}

#[retry(exponential(initial = 100ms, max_attempts = 5), timeout = 5s)]
async fn call_with_timeout(input: u32) -> CallResult {
    run_pending_operation(input).await
}

#[retry(exponential(initial = 100ms, max_attempts = 5), interrupt = TOKEN.cancelled())]
async fn call_with_token_interrupt(input: u32) -> CallResult {
    run_pending_operation(input).await
}

#[retry(exponential(initial = 100ms, max_attempts = 5), interrupt = &CANCEL)]
async fn call_with_cancel_interrupt(input: u32) -> CallResult {
    run_pending_operation(input).await
}

fn call_with_tokio_retry(input: u32) -> impl Future<Output = CallResult> {
    Retry::start(create_tokio_retry_strategy(), move || run_pending_operation(input))
}

fn call_with_tokio_timeout(input: u32) -> impl Future<Output = CallResult> {
    Retry::start(create_tokio_retry_strategy(), move || async move {
        let attempt = tokio::time::timeout(Duration::from_secs(5), run_pending_operation(input));
        attempt.await.unwrap_or(Err(Error))
    })
}

/// `biased` polls the signal first, as `interrupt` does.
async fn call_with_tokio_select(input: u32) -> CallResult {
    tokio::select! {
        biased;
        () = TOKEN.cancelled() => Err(Error),
        result = call_with_tokio_retry(input) => result,
    }
}
