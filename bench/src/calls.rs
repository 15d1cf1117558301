//! The cost of an immediate success and of one failed attempt, for each implementation.

use anyhow::Result;

use crate::harness::Scenario::*;
use crate::harness::{BARE, Case, Cost, measure_suite};
use crate::implementations::blocking::*;
use crate::implementations::for_each_async_implementation;
use crate::memory::measure_memory;
use crate::operation::{CallResult, run_async_operation};
use crate::table::{print_header, print_row};

type BlockingFn = fn(u32) -> CallResult;

pub fn create_baseline_cases() -> Vec<Case> {
    vec![
        Case::blocking(BlockingSuccess, BARE, call_bare::<1>),
        Case::async_success(BARE, run_async_operation),
    ]
}

pub fn create_cases() -> Vec<Case> {
    macro_rules! instantiate {
        ($name:literal, $call:ident) => {
            ($name, $call::<false, 1>, $call::<true, 1>, $call::<false, 3>)
        };
    }
    let blocking_implementations: [(&str, BlockingFn, BlockingFn, BlockingFn); 7] = [
        (
            "`#[retry]`",
            call_with_attribute::<1>,
            call_with_jittered_attribute::<1>,
            call_with_attribute::<3>,
        ),
        instantiate!("`Backoff::retry`", call_with_builder),
        instantiate!("hand-written loop", call_with_manual_loop),
        instantiate!("retry", call_with_retry_crate),
        instantiate!("backon", call_with_backon),
        instantiate!("backon-macros", call_with_backon_macros),
        instantiate!("backoff", call_with_backoff),
    ];
    let mut cases = create_baseline_cases();
    cases.push(Case::blocking(BlockingSuccessOfThreeCalls, BARE, call_bare::<3>));
    for (name, without_jitter, with_jitter, with_three_calls) in blocking_implementations {
        cases.extend([
            Case::blocking(BlockingSuccess, name, without_jitter),
            Case::blocking(BlockingSuccessWithJitter, name, with_jitter),
            Case::blocking(BlockingSuccessOfThreeCalls, name, with_three_calls),
            Case::blocking(BlockingFailure, name, without_jitter),
            Case::blocking(BlockingFailureWithJitter, name, with_jitter),
        ]);
    }
    macro_rules! add_async_cases {
        ($name:literal, $call:path) => {
            cases.extend([Case::async_success($name, $call), Case::async_failure($name, $call)])
        };
    }
    for_each_async_implementation!(add_async_cases);
    cases
}

pub fn print_tables() -> Result<()> {
    let measurements = measure_suite("calls")?;

    let scenarios = [
        BlockingSuccess,
        BlockingSuccessWithJitter,
        BlockingSuccessOfThreeCalls,
        BlockingFailure,
        BlockingFailureWithJitter,
    ];
    let columns = [
        "Success",
        "Success, with jitter",
        "Success, three calls",
        "Failed attempt",
        "Failed attempt, with jitter",
    ];
    print_header("Blocking calls", "Instructions (ns)", &columns);
    for name in measurements.list_names(&scenarios) {
        let cells = measurements.format_cells(name, &scenarios, Cost::format_instructions_and_time);
        print_row(name, &cells);
    }

    let scenarios = [AsyncSuccess, AsyncFailure];
    let columns = [
        "Success, instructions (ns)",
        "Failed attempt, instructions (ns)",
        "Future, bytes",
        "100,000 sleeping tasks, peak MiB",
    ];
    print_header("Async calls", "", &columns);
    for name in measurements.list_names(&scenarios) {
        let mut cells =
            measurements.format_cells(name, &scenarios, Cost::format_instructions_and_time);
        cells.extend(measure_memory(name)?.split_whitespace().map(String::from));
        print_row(name, &cells);
    }
    Ok(())
}
