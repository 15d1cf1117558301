//! Compares `#[retry]` with other retry crates, and prints the tables of `docs/performance.md`.
//!
//! The arguments select sections by their names in [`SECTIONS`]. The default is every section.

mod builds;
mod calls;
mod harness;
mod implementations;
mod memory;
mod operation;
mod options;
mod pending;
mod program;
mod table;

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};

const SECTIONS: [&str; 6] = ["calls", "pending", "builds", "hooks", "options", "durable"];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // The flags are internal: the benchmark passes them to its own child processes.
        ["--count-instructions", suite] => harness::run_under_callgrind(create_cases(suite)?),
        ["--memory", implementation] => memory::print_memory_usage(implementation),
        ["--tracing-row"] => options::print_tracing_row(),
        [] => run_sections(&SECTIONS),
        [section] => run_section(section),
        ref sections => run_sections(sections),
    }
}

/// Runs each section in its own process, since pausing any tokio clock or starting the timer
/// thread changes the process for later measurements.
fn run_sections(sections: &[&str]) -> Result<()> {
    for section in sections {
        let status = Command::new(env::current_exe()?).arg(section).status()?;
        ensure!(status.success(), "section `{section}` failed with {status}");
    }
    Ok(())
}

fn run_section(section: &str) -> Result<()> {
    match section {
        "calls" => calls::print_tables(),
        "pending" => pending::print_table(),
        "builds" => builds::print_builds_table(),
        "hooks" => builds::print_hooks_table(),
        "options" => options::print_tables(),
        "durable" => {
            print!("{}", capture_stdout(create_cargo_run().args(["--bin", "durable"]))?);
            Ok(())
        }
        _ => bail!("unknown section `{section}`; expected one of {}", SECTIONS.join(", ")),
    }
}

fn create_cases(suite: &str) -> Result<Vec<harness::Case>> {
    Ok(match suite {
        "calls" => calls::create_cases(),
        "pending" => pending::create_cases(),
        "options" => options::create_cases(),
        "tracing" => options::create_tracing_cases(),
        _ => bail!("unknown suite `{suite}`; expected calls, pending, options or tracing"),
    })
}

/// Returns a `cargo run --release` command for this package.
fn create_cargo_run() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--quiet", "--release"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

fn capture_stdout(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
