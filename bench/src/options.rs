//! The cost of each option, and of large futures and arguments.

use std::cell::RefCell;
use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use retry_core::{Backoff, Budget, Cancel, Verdict, retry, retrying};

use crate::calls::create_baseline_cases;
use crate::harness::Scenario::*;
use crate::harness::{Case, Cost, Measurements, Scenario, measure_suite};
use crate::implementations::{asynchronous, blocking, create_policy};
use crate::operation::{
    CallResult, create_operation_future, inject_failures, run_async_operation, run_operation,
};
use crate::table::{format_nanos, print_header, print_row};

const TARGET_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target");
const SCENARIOS: [Scenario; 4] = [BlockingSuccess, AsyncSuccess, BlockingFailure, AsyncFailure];
const FRESH_KIBIBYTE: &str = "`fresh` on a `&mut` to 1 KiB";
const FRESH_MEBIBYTE: &str = "`fresh` on a `&mut` to 1 MiB";

static CANCEL: Cancel = Cancel::new();
static BUDGET: Budget = Budget::new(1000).refund(4.0);
static RUN_TIME_POLICY: LazyLock<Backoff> = LazyLock::new(create_policy::<false>);
static MEBIBYTE: LazyLock<Vec<u8>> = LazyLock::new(|| vec![1; 1 << 20]);

thread_local! {
    static KIBIBYTE_BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![1; 1024]);
    static MEBIBYTE_BUFFER: RefCell<Vec<u8>> = RefCell::new(MEBIBYTE.clone());
}

/// The success and failure cases of a blocking function with `#[retry($options)]`.
macro_rules! blocking_cases {
    ($name:literal, $($options:tt)*) => {{
        #[retry($($options)*)]
        fn call_blocking(input: u32) -> CallResult {
            run_operation(input)
        }
        create_blocking_cases($name, call_blocking)
    }};
}

/// The success and failure cases of an async function with `#[retry($options)]`.
macro_rules! async_cases {
    ($name:literal, $($options:tt)*) => {{
        #[retry($($options)*)]
        async fn call_async(input: u32) -> CallResult {
            create_operation_future!(input).await
        }
        create_async_cases($name, call_async)
    }};
}

macro_rules! all_cases {
    ($($arguments:tt)*) => {
        blocking_cases!($($arguments)*).into_iter().chain(async_cases!($($arguments)*))
    };
}

/// As `all_cases!`, with the standard policy added to the options.
macro_rules! standard_policy_cases {
    ($name:literal, $($options:tt)*) => {
        all_cases!($name, exponential(initial = 100ms, max_attempts = 5), $($options)*)
    };
}

fn create_blocking_cases(name: &'static str, call: fn(u32) -> CallResult) -> [Case; 2] {
    [BlockingSuccess, BlockingFailure].map(|scenario| Case::blocking(scenario, name, call))
}

fn create_async_cases<F: Future<Output = CallResult>>(
    name: &'static str,
    call: impl Fn(u32) -> F + Copy + 'static,
) -> [Case; 2] {
    [Case::async_success(name, call), Case::async_failure(name, call)]
}

pub fn create_cases() -> Vec<Case> {
    let mut cases = create_baseline_cases();
    add_limit_cases(&mut cases);
    add_hook_cases(&mut cases);
    add_argument_cases(&mut cases);
    add_api_cases(&mut cases);
    cases
}

fn add_limit_cases(cases: &mut Vec<Case>) {
    cases.extend(all_cases!("no options",));
    cases.extend(all_cases!("`forever`", forever));
    cases.extend(all_cases!("`max_elapsed`", exponential(initial = 100ms), max_elapsed = 1h));
    cases.extend(all_cases!(
        "`max_elapsed` and `final_attempt`",
        exponential(initial = 100ms),
        max_elapsed = 1h,
        final_attempt
    ));
    cases.extend(all_cases!("`backoff` = a run-time value", backoff = *RUN_TIME_POLICY));
    cases.extend(standard_policy_cases!("`budget`", budget = &BUDGET));
    // A cancellable sleep blocks on a futex, which the harness cannot override.
    cases.extend(all_cases!(
        "`cancel`, with zero delays",
        constant(0s, max_attempts = 5),
        cancel = &CANCEL
    ));
    cases.extend(async_cases!(
        "`interrupt` on a `Cancel`",
        exponential(initial = 100ms, max_attempts = 5),
        interrupt = &CANCEL
    ));
    cases.extend(async_cases!(
        "`timeout`",
        exponential(initial = 100ms, max_attempts = 5),
        timeout = 5s
    ));
}

fn add_hook_cases(cases: &mut Vec<Case>) {
    cases.extend(standard_policy_cases!(
        "`when` and `notify`",
        when = |_| black_box(true),
        notify = |_, delay| _ = black_box(delay)
    ));
    cases.extend(standard_policy_cases!("`until`", until = |value| *value != u32::MAX));
    cases.extend(standard_policy_cases!("`classify`", classify = classify_result));
    cases.extend(standard_policy_cases!("`progress`", progress = black_box(0)));
    cases.extend(standard_policy_cases!(
        "`on_recover`",
        on_recover = |attempt_count| _ = black_box(attempt_count)
    ));
    cases.extend(standard_policy_cases!("`map_err`", map_err = |error, _| black_box(error)));
    cases.extend(standard_policy_cases!("`fallback`", fallback = |error, _| Err(black_box(error))));
    cases.extend(standard_policy_cases!("`on_discard`", on_discard = |error| _ = black_box(error)));
    cases.extend(blocking_cases!(
        "`sleep`",
        exponential(initial = 100ms, max_attempts = 5),
        sleep = thread::sleep
    ));
    cases.extend(async_cases!(
        "`sleep`",
        exponential(initial = 100ms, max_attempts = 5),
        sleep = async |delay| tokio::time::sleep(delay).await
    ));
}

/// Each baseline here is the same function without the attribute. It is its own baseline, which
/// keeps it out of the table.
fn add_argument_cases(cases: &mut Vec<Case>) {
    let mut add_pair = |bare_name, bare_case: Case, retried_case: Case| {
        cases.extend([bare_case, retried_case].map(|case| case.with_baseline(bare_name)));
    };
    add_pair(
        "large future",
        Case::async_success("large future", hold_buffer),
        Case::async_success("a 1 KiB future", hold_buffer_with_retry),
    );
    add_pair(
        "borrowed",
        Case::blocking(BlockingSuccess, "borrowed", |input| borrow_bytes(MEBIBYTE.clone(), input)),
        Case::blocking(BlockingSuccess, "an owned 1 MiB argument that the body borrows", |input| {
            borrow_bytes_with_retry(MEBIBYTE.clone(), input)
        }),
    );
    add_pair(
        "moved",
        Case::blocking(BlockingSuccess, "moved", |input| {
            move_bytes(MEBIBYTE[..1024].to_vec(), input)
        }),
        Case::blocking(BlockingSuccess, "an owned 1 KiB argument that the body moves", |input| {
            move_bytes_with_retry(MEBIBYTE[..1024].to_vec(), input)
        }),
    );
    cases.extend(create_blocking_cases(FRESH_KIBIBYTE, |input| {
        KIBIBYTE_BUFFER.with_borrow_mut(|bytes| mutate_fresh_bytes(bytes, input))
    }));
    cases.extend(create_blocking_cases(FRESH_MEBIBYTE, |input| {
        MEBIBYTE_BUFFER.with_borrow_mut(|bytes| mutate_fresh_bytes(bytes, input))
    }));
}

/// Adds the interfaces other than the attribute.
fn add_api_cases(cases: &mut Vec<Case>) {
    cases.extend(create_blocking_cases("`retrying!`", call_with_block));
    cases.extend(create_async_cases("`retrying!`", call_with_async_block));
    cases.extend(create_blocking_cases("the builder, with `when` and `notify`", |input| {
        let builder = const { create_policy::<false>() }.retry(|| run_operation(input));
        builder.when(|_| black_box(true)).notify(|_, delay| _ = black_box(delay)).call()
    }));
    cases.extend(create_blocking_cases("the builder, with `classify`", |input| {
        let builder = const { create_policy::<false>() }.retry(|| run_operation(input));
        builder.classify(classify_result).call()
    }));
    cases.extend(create_blocking_cases("a loop on `Retries::failed`", call_with_retries_loop));
}

pub fn create_tracing_cases() -> Vec<Case> {
    const NAME: &str = "the `tracing` feature, with no subscriber";
    let mut cases = create_baseline_cases();
    cases.extend(create_blocking_cases(NAME, blocking::call_with_attribute::<1>));
    cases.extend(create_async_cases(NAME, asynchronous::call_with_attribute));
    cases
}

fn classify_result(result: &CallResult) -> Verdict {
    if result.is_ok() { Verdict::Done } else { Verdict::Retry }
}

fn call_with_block(input: u32) -> CallResult {
    retrying!(exponential(initial = 100ms, max_attempts = 5), || run_operation(input))
}

#[expect(clippy::manual_async_fn, reason = "an `async fn` would wrap the block in a second future")]
fn call_with_async_block(input: u32) -> impl Future<Output = CallResult> {
    retrying!(exponential(initial = 100ms, max_attempts = 5), async move || {
        create_operation_future!(input).await
    })
}

fn call_with_retries_loop(input: u32) -> CallResult {
    let mut retries = const { create_policy::<false>() }.start();
    loop {
        let Err(error) = run_operation(input) else { return Ok(input) };
        thread::sleep(retries.failed(Verdict::Retry).map_err(|_| error)?);
    }
}

#[retry(exponential(initial = 100ms, max_attempts = 5), fresh(bytes))]
fn mutate_fresh_bytes(bytes: &mut Vec<u8>, input: u32) -> CallResult {
    black_box(bytes)[0] ^= 1;
    run_operation(input)
}

/// Defines `$bare` without the attribute and `$retried` with it, from the same body.
macro_rules! define_function_pair {
    ($($asyncness:ident)?, $bare:ident, $retried:ident, $parameters:tt $body:block) => {
        #[inline(never)]
        $($asyncness)? fn $bare $parameters -> CallResult $body

        #[inline(never)]
        #[retry(exponential(initial = 100ms, max_attempts = 5))]
        $($asyncness)? fn $retried $parameters -> CallResult $body
    };
}

define_function_pair!(async, hold_buffer, hold_buffer_with_retry, (input: u32) {
    let buffer = [input as u8; 1024];
    let result = run_async_operation(input).await;
    black_box(&buffer);
    result
});

define_function_pair!(, borrow_bytes, borrow_bytes_with_retry, (bytes: Vec<u8>, input: u32) {
    run_operation(input + black_box(&bytes).len() as u32)
});

define_function_pair!(, move_bytes, move_bytes_with_retry, (bytes: Vec<u8>, input: u32) {
    run_operation(input + black_box(bytes).len() as u32)
});

#[retry(constant(0s, max_attempts = 5), budget = budget)]
fn call_with_budget(budget: &Budget, input: u32) -> CallResult {
    run_operation(input)
}

#[retry(constant(0s, max_attempts = 5), durable = "bench")]
fn call_durably(input: u32) -> CallResult {
    run_operation(input)
}

pub fn print_tables() -> Result<()> {
    // The temporary directory may be in memory, so the records go to the build's disk.
    let state_directory = tempfile::tempdir_in(TARGET_DIRECTORY)?;
    // SAFETY: the section has its own process, which has not spawned a thread yet.
    unsafe { env::set_var("RETRY_STATE_DIR", state_directory.path()) };

    let measurements = measure_suite("options")?;
    let tracing_row = crate::capture_stdout(
        crate::create_cargo_run()
            .args(["--features=tracing", &format!("--target-dir={TARGET_DIRECTORY}/tracing")])
            .args(["--", "--tracing-row"]),
    )?;
    let columns = [
        "Success, blocking",
        "Success, async",
        "Failed attempt, blocking",
        "Failed attempt, async",
    ];
    print_header("Options", "Instructions", &columns);
    print_option_rows(&measurements);
    print!("{tracing_row}");
    print_wall_time_table(&measurements)
}

/// The entry point of the child process that is built with the `tracing` feature.
pub fn print_tracing_row() -> Result<()> {
    print_option_rows(&measure_suite("tracing")?);
    Ok(())
}

fn print_option_rows(measurements: &Measurements) {
    for name in measurements.list_names(&SCENARIOS) {
        print_row(name, &measurements.format_cells(name, &SCENARIOS, Cost::format_instructions));
    }
}

fn print_wall_time_table(measurements: &Measurements) -> Result<()> {
    print_header("Wall time", "One call", &["ns"]);
    for name in [FRESH_KIBIBYTE, FRESH_MEBIBYTE] {
        let cost = measurements.get_cost(BlockingSuccess, name).context(name)?;
        print_row(&format!("{name}, success"), &[format_nanos(cost.nanos)]);
    }
    let outcomes = [(0, "success"), (1, "one failure")];
    for (failure_count, outcome) in outcomes {
        for (thread_count, threads) in [(1, "one thread"), (2, "two threads")] {
            let budget = Budget::new(1_000_000).refund(2.0);
            let workload = Workload { thread_count, call_count: 2_000_000, failure_count };
            let nanos = workload.measure_nanos_per_call(|input| call_with_budget(&budget, input));
            print_row(&format!("one `Budget`, {outcome}, {threads}"), &[format_nanos(nanos)]);
        }
    }
    for (failure_count, outcome) in outcomes {
        let workload = Workload { thread_count: 1, call_count: 200, failure_count };
        let nanos = workload.measure_nanos_per_call(call_durably);
        print_row(&format!("`durable`, {outcome}"), &[format_nanos(nanos)]);
    }
    Ok(())
}

/// Each thread makes `call_count` calls, and each call fails `failure_count` times.
struct Workload {
    thread_count: usize,
    call_count: u32,
    failure_count: u32,
}

impl Workload {
    fn measure_nanos_per_call(&self, call: impl Fn(u32) -> CallResult + Sync) -> f64 {
        let start = Instant::now();
        thread::scope(|scope| {
            for _ in 0..self.thread_count {
                scope.spawn(|| {
                    for input in 0..self.call_count {
                        inject_failures(self.failure_count);
                        assert!(call(input).is_ok());
                    }
                });
            }
        });
        start.elapsed().div_duration_f64(Duration::from_nanos(self.call_count.into()))
    }
}
