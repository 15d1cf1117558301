//! Measures the resources that parked durable calls use, and the time to list and answer them.
//!
//! This is a separate binary because the main benchmark makes `thread::sleep` return immediately.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use retry_core::{Inbox, retry};

const IDLE_DURATION: Duration = Duration::from_secs(10);
const ANSWER_COUNT: usize = 50;

fn main() -> Result<()> {
    // `print_row` runs this binary as a child process, with the call count as its argument.
    if let Some(call_count) = env::args().nth(1) {
        return park_calls(call_count.parse()?);
    }
    println!(
        "\n## Parked durable calls\n\n| Calls | Time to park, s | Longest stall, ms | File descriptors \
         | Idle CPU, % of a core | Slowest answer, ms | Time to list, ms |\n|--:|--:|--:|--:|--:|--:|--:|"
    );
    [1_000, 10_000].into_iter().try_for_each(print_row)
}

fn print_row(call_count: usize) -> Result<()> {
    let state_directory = tempfile::tempdir()?;
    let start = Instant::now();
    let mut child = Command::new("sh")
        .args(["-c", "ulimit -n 256; exec \"$0\" \"$1\" 2>&1"])
        .arg(env::current_exe()?)
        .arg(call_count.to_string())
        .env("RETRY_STATE_DIR", state_directory.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut lines =
        BufReader::new(child.stdout.take().context("the child process has no stdout")?).lines();
    let prompts = lines.by_ref().map_while(Result::ok).filter(|line| line.contains("give-up"));
    ensure!(prompts.take(call_count).count() == call_count);
    let park_seconds = start.elapsed().as_secs_f64();

    // Each call polls its record once more after printing its prompt; exclude that from idle_percent time.
    thread::sleep(Duration::from_secs(2));
    let descriptor_count = fs::read_dir(format!("/proc/{}/fd", child.id()))?.count();
    let cpu_time_before = read_cpu_time(child.id())?;
    thread::sleep(IDLE_DURATION);
    let idle_percent =
        (read_cpu_time(child.id())? - cpu_time_before).div_duration_f64(IDLE_DURATION) * 100.0;

    let inbox = Inbox::open(&state_directory)?;
    let mut listing_time = Duration::MAX;
    for _ in 0..5 {
        let start = Instant::now();
        ensure!(inbox.entries()?.len() == call_count);
        listing_time = listing_time.min(start.elapsed());
    }

    let (mut max_answer_latency, mut max_stall_ms) = (Duration::ZERO, String::new());
    for question in inbox.questions()?.iter().step_by(call_count / ANSWER_COUNT) {
        let start = Instant::now();
        inbox.retry(&question.id)?;
        max_stall_ms =
            lines.next().context("the child process exited cpu_time_before its answer")??;
        max_answer_latency = max_answer_latency.max(start.elapsed());
    }
    // `wait` closes the child's stdin, which makes the child exit.
    child.wait()?;
    let [max_answer_latency, listing_time] =
        [max_answer_latency, listing_time].map(|time| time.as_secs_f64() * 1e3);
    println!(
        "| {},000 | {park_seconds:.1} | {max_stall_ms} | {descriptor_count} | {idle_percent:.1} | {max_answer_latency:.0} | {listing_time:.0} |",
        call_count / 1000
    );
    Ok(())
}

/// Returns the user and system CPU time of `process_id`. Linux reports both in 10 ms ticks.
fn read_cpu_time(process_id: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process_id}/stat"))?;
    let ticks = stat.split(' ').skip(13).take(2).map(str::parse::<u64>);
    Ok(Duration::from_millis(ticks.sum::<Result<u64, _>>()? * 10))
}

static MAX_STALL_MS: AtomicU64 = AtomicU64::new(0);

/// Fails on the first attempt. The attempt after the answer prints `MAX_STALL_MS` and succeeds.
#[retry(attended, durable = format!("job {job_index}"), attempt = attempt_number)]
async fn run_job(job_index: usize) -> Option<()> {
    (attempt_number > 1).then(|| println!("{}", MAX_STALL_MS.load(Relaxed)))
}

/// Spawns `call_count` calls on one thread, with a periodic task that records its scheduling delay.
fn park_calls(call_count: usize) -> Result<()> {
    thread::spawn(|| {
        std::io::stdin().lines().next();
        std::process::exit(0);
    });
    const TICK_PERIOD: Duration = Duration::from_millis(20);
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        let ticker = tokio::spawn(async {
            loop {
                let deadline = Instant::now() + TICK_PERIOD;
                tokio::time::sleep(TICK_PERIOD).await;
                MAX_STALL_MS.fetch_max(deadline.elapsed().as_millis() as u64, Relaxed);
            }
        });
        for job_index in 0..call_count {
            tokio::spawn(run_job(job_index));
        }
        Ok(ticker.await?)
    })
}
