//! Measures each case's time and allocations, and counts its instructions under callgrind.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::process::Command;
use std::task::{Context, Waker};
use std::time::Instant;
use std::{array, env, fs};

use anyhow::{Context as _, Result, ensure};
use tokio::runtime::{Builder, Runtime};

use crate::operation::{CallResult, inject_failures};
use crate::table::{format_integer, format_nanos};

/// The name of the baseline case of a scenario: the operation with no retry code.
pub const BARE: &str = "bare";

const CALLGRIND_CALL_COUNT: u32 = 200;
const BATCH_COUNT: usize = 25;
const BATCH_NANOS: f64 = 2e6;

thread_local! {
    static ALLOCATION_COUNT: Cell<u64> = const { Cell::new(0) };
}

struct CountingAllocator;

// SAFETY: both methods forward their arguments to the system allocator unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATION_COUNT.set(ALLOCATION_COUNT.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

/// Overrides the libc symbol, so that `thread::sleep` runs but makes no system call.
#[unsafe(no_mangle)]
extern "C" fn clock_nanosleep(_: c_int, _: c_int, _: *const c_void, _: *mut c_void) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn nanosleep(_: *const c_void, _: *mut c_void) -> c_int {
    0
}

pub fn build_paused_runtime() -> Runtime {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("failed to build the paused tokio runtime")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scenario {
    BlockingSuccess,
    BlockingSuccessWithJitter,
    BlockingSuccessOfThreeCalls,
    BlockingFailure,
    BlockingFailureWithJitter,
    AsyncSuccess,
    AsyncFailure,
    PendingOnce,
}

impl Scenario {
    /// The number of failed attempts before each call succeeds.
    fn failure_count(self) -> u32 {
        match self {
            Self::BlockingFailure | Self::BlockingFailureWithJitter | Self::AsyncFailure => 4,
            _ => 0,
        }
    }

    /// Returns the case to subtract from the case `name`: for failures, the same function's
    /// success; otherwise the bare function.
    fn select_baseline(self, name: &'static str) -> CaseId {
        match self {
            Self::BlockingFailure => (Self::BlockingSuccess, name),
            Self::BlockingFailureWithJitter => (Self::BlockingSuccessWithJitter, name),
            Self::AsyncFailure => (Self::AsyncSuccess, name),
            Self::BlockingSuccessWithJitter => (Self::BlockingSuccess, BARE),
            _ => (self, BARE),
        }
    }
}

type CaseId = (Scenario, &'static str);

pub struct Case {
    id: CaseId,
    baseline: CaseId,
    /// Takes the number of calls to make.
    run_calls: Box<dyn FnMut(u32)>,
}

impl Case {
    fn new(scenario: Scenario, name: &'static str, run_calls: impl FnMut(u32) + 'static) -> Self {
        let baseline = scenario.select_baseline(name);
        Self { id: (scenario, name), baseline, run_calls: Box::new(run_calls) }
    }

    pub fn blocking(scenario: Scenario, name: &'static str, call: fn(u32) -> CallResult) -> Self {
        let failure_count = scenario.failure_count();
        Self::new(scenario, name, move |call_count| {
            for input in 0..call_count {
                inject_failures(failure_count);
                assert!(black_box(call)(input).is_ok());
            }
        })
    }

    /// Creates each future, polls it once to completion, and drops it.
    pub fn async_success<F: Future<Output = CallResult>>(
        name: &'static str,
        call: impl Fn(u32) -> F + 'static,
    ) -> Self {
        let runtime = build_paused_runtime();
        Self::new(Scenario::AsyncSuccess, name, move |call_count| {
            let _runtime_guard = runtime.enter();
            for input in 0..call_count {
                // Polling through `dyn` stops the optimizer from removing the future.
                let future: Pin<&mut dyn Future<Output = CallResult>> = pin!(call(input));
                assert!(black_box(future).poll(&mut Context::from_waker(Waker::noop())).is_ready());
            }
        })
    }

    /// Runs each call on tokio's paused clock, so that delays use real timers but take no time.
    pub fn async_failure<F: Future<Output = CallResult>>(
        name: &'static str,
        call: impl Fn(u32) -> F + 'static,
    ) -> Self {
        let runtime = build_paused_runtime();
        Self::new(Scenario::AsyncFailure, name, move |call_count| {
            runtime.block_on(async {
                for input in 0..call_count {
                    inject_failures(Scenario::AsyncFailure.failure_count());
                    assert!(call(input).await.is_ok());
                }
            });
        })
    }

    /// Runs the calls in one spawned task, on a runtime whose clock is not paused.
    pub fn pending_once<F: Future<Output = CallResult> + Send>(
        name: &'static str,
        call: impl Fn(u32) -> F + Copy + Send + 'static,
    ) -> Self {
        let runtime = Builder::new_current_thread().enable_time().build();
        let runtime = runtime.expect("failed to build the tokio runtime");
        Self::new(Scenario::PendingOnce, name, move |call_count| {
            let task = runtime.spawn(async move {
                for input in 0..call_count {
                    let future = call(input);
                    assert!(future.await.is_ok());
                }
            });
            runtime.block_on(task).expect("the benchmark task panicked");
        })
    }

    /// Subtracts the case `name` of the same scenario instead of the default baseline.
    pub fn with_baseline(self, name: &'static str) -> Self {
        Self { baseline: (self.id.0, name), ..self }
    }

    /// Returns the nanoseconds per call of the fastest batch, and the allocations per call.
    fn measure_time_and_allocations(&mut self) -> (f64, f64) {
        let mut time_batch = |call_count: u32| {
            let start = Instant::now();
            (self.run_calls)(call_count);
            start.elapsed().as_secs_f64() * 1e9 / f64::from(call_count)
        };
        // The first batch includes one-time initialization, so the second sets the batch size.
        time_batch(10);
        let call_count = (BATCH_NANOS / time_batch(10)).clamp(10.0, 1e6) as u32;
        let nanos = (0..BATCH_COUNT).map(|_| time_batch(call_count)).fold(f64::MAX, f64::min);
        let initial_count = ALLOCATION_COUNT.get();
        time_batch(call_count);
        (nanos, (ALLOCATION_COUNT.get() - initial_count) as f64 / f64::from(call_count))
    }
}

/// The cost of one success or one failed attempt, above its baseline.
#[derive(Clone, Copy)]
pub struct Cost {
    instructions: f64,
    pub nanos: f64,
    allocations: f64,
}

impl Cost {
    pub fn format_instructions(self) -> String {
        format_integer(self.instructions) + &self.format_allocations()
    }

    pub fn format_instructions_and_time(self) -> String {
        let (instructions, nanos) = (format_integer(self.instructions), format_nanos(self.nanos));
        format!("{instructions} ({nanos}){}", self.format_allocations())
    }

    fn format_allocations(self) -> String {
        let rounded = (self.allocations * 10.0).round() / 10.0;
        if rounded == 0.0 { String::new() } else { format!(", {rounded} alloc") }
    }
}

/// The cost of every case that is not a baseline, in the order of the suite.
pub struct Measurements(Vec<(CaseId, Cost)>);

impl Measurements {
    pub fn get_cost(&self, scenario: Scenario, name: &str) -> Option<Cost> {
        self.0.iter().find(|(id, _)| *id == (scenario, name)).map(|(_, cost)| *cost)
    }

    /// Returns the distinct names of the cases that ran in any of `scenarios`.
    pub fn list_names(&self, scenarios: &[Scenario]) -> Vec<&'static str> {
        let mut names = Vec::new();
        for ((scenario, name), _) in &self.0 {
            if scenarios.contains(scenario) && !names.contains(name) {
                names.push(name);
            }
        }
        names
    }

    /// Returns one cell per scenario, empty where the case `name` did not run.
    pub fn format_cells(
        &self,
        name: &str,
        scenarios: &[Scenario],
        format_cost: fn(Cost) -> String,
    ) -> Vec<String> {
        let costs = scenarios.iter().map(|scenario| self.get_cost(*scenario, name));
        costs.map(|cost| cost.map(format_cost).unwrap_or_default()).collect()
    }
}

/// Measures the cases that [`crate::create_cases`] returns for `suite`.
pub fn measure_suite(suite: &str) -> Result<Measurements> {
    let mut cases = crate::create_cases(suite)?;
    let instruction_counts = count_instructions(suite, cases.len())?;
    let totals: Vec<[f64; 3]> = (cases.iter_mut().map(Case::measure_time_and_allocations))
        .zip(instruction_counts)
        .map(|((nanos, allocations), instructions)| [instructions, nanos, allocations])
        .collect();

    let mut costs = Vec::new();
    for (case, total) in cases.iter().zip(&totals).filter(|(case, _)| case.id != case.baseline) {
        let baseline_index = (cases.iter().position(|other| other.id == case.baseline))
            .with_context(|| format!("suite `{suite}` lacks the baseline {:?}", case.baseline))?;
        let attempt_count = f64::from(case.id.0.failure_count().max(1));
        let [instructions, nanos, allocations] =
            array::from_fn(|index| (total[index] - totals[baseline_index][index]) / attempt_count);
        costs.push((case.id, Cost { instructions, nanos, allocations }));
    }
    Ok(Measurements(costs))
}

/// Runs `suite` in a child process under callgrind, and returns each case's instructions per call.
fn count_instructions(suite: &str, case_count: usize) -> Result<Vec<f64>> {
    let output_directory = tempfile::tempdir()?;
    let status = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind"])
        .args(["--toggle-collect=run_counted_calls", "--dump-after=run_counted_calls"])
        .arg(format!("--callgrind-out-file={}/dump", output_directory.path().display()))
        .arg(env::current_exe()?)
        .args(["--count-instructions", suite])
        .status()
        .context("failed to run `valgrind`; install it to count instructions")?;
    ensure!(status.success(), "callgrind failed on suite `{suite}` with {status}");
    let read_count = |dump_number| {
        let dump = fs::read_to_string(output_directory.path().join(format!("dump.{dump_number}")))?;
        let total = (dump.lines().find_map(|line| line.strip_prefix("totals: ")))
            .with_context(|| format!("callgrind dump {dump_number} has no `totals` line"))?;
        Ok(total.trim().parse::<f64>()? / f64::from(CALLGRIND_CALL_COUNT))
    };
    (1..=case_count).map(read_count).collect()
}

/// The entry point of the child process that [`count_instructions`] starts.
pub fn run_under_callgrind(cases: Vec<Case>) -> Result<()> {
    for mut case in cases {
        (case.run_calls)(10);
        run_counted_calls(&mut case.run_calls);
    }
    Ok(())
}

/// Callgrind counts instructions only inside this symbol, and writes a dump each time it returns.
#[unsafe(no_mangle)]
#[inline(never)]
fn run_counted_calls(run_calls: &mut dyn FnMut(u32)) {
    run_calls(CALLGRIND_CALL_COUNT);
    // Prevents a tail call, which would hide the return from callgrind.
    black_box(());
}
