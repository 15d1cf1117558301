//! The size of one future, and the peak memory of many sleeping tasks.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::harness::build_paused_runtime;
use crate::implementations::for_each_async_implementation;
use crate::operation::{CallResult, inject_failures};

const TASK_COUNT: u32 = 100_000;

/// Returns the output of [`print_memory_usage`]. It runs in a child process, because the peak
/// resident size of a process never decreases.
pub fn measure_memory(implementation: &str) -> Result<String> {
    crate::capture_stdout(Command::new(env::current_exe()?).args(["--memory", implementation]))
}

/// Prints the size of `implementation`'s future in bytes, then the peak resident size in MiB.
pub fn print_memory_usage(implementation: &str) -> Result<()> {
    macro_rules! run_if_selected {
        ($name:literal, $call:path) => {
            if implementation == $name {
                let future_size = fail_once_in_each_task($call)?;
                println!("{future_size} {:.1}", read_peak_mebibytes()?);
                return Ok(());
            }
        };
    }
    for_each_async_implementation!(run_if_selected);
    bail!("unknown implementation {implementation:?}")
}

/// Returns the size of the future. All tasks sleep concurrently, because the paused clock advances
/// only when the runtime is idle.
fn fail_once_in_each_task<F: Future<Output = CallResult> + Send + 'static>(
    call: impl Fn(u32) -> F,
) -> Result<usize> {
    inject_failures(TASK_COUNT);
    build_paused_runtime().block_on(async {
        let tasks: Vec<_> = (0..TASK_COUNT).map(|input| tokio::spawn(call(input))).collect();
        for task in tasks {
            ensure!(task.await?.is_ok());
        }
        Ok(size_of::<F>())
    })
}

fn read_peak_mebibytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak_size = (status.lines().find_map(|line| line.strip_prefix("VmHWM:")))
        .context("/proc/self/status has no `VmHWM` line")?;
    Ok(peak_size.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
