//! The child process that the subprocess tests kill, restart and answer: `worker SCENARIO [ARGUMENT..]`.
//!
//! It prints one event per line, as a name and a value: `attempt 2`, `give_up Attempts`,
//! `slept_minutes [60]`, and finally `outcome Ok(2)`. These variables configure it:
//!
//! | Variable | Effect |
//! |---|---|
//! | `WORKER_BODY` | What each attempt does: `fail` (the default), `succeed`, `succeed-at-N`, `crash` or `hang` |
//! | `WORKER_ERROR` | The message of a failed attempt |
//! | `WORKER_BODY_LOCK` | A file that each attempt locks. If it is already locked, the worker prints `overlap` |
//! | `WORKER_VIRTUAL_TIME` | Skips delays and reports them |
//! | `WORKER_ATTENDANT` | Installs an attendant |
//! | `WORKER_CANCEL_ON_INPUT` | Triggers `CANCEL` when a line of input arrives |

mod burst;
mod concurrent_calls;
#[cfg(unix)]
mod forks;
mod jobs;

use std::fs::File;
use std::io::{self, Error};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{env, process, thread};

use pollster::block_on;
use retry_core::testing::VirtualTime;
use retry_core::{Answer, Cancel, Inbox, RetryError, retry, set_attendant};

static CANCEL: Cancel = Cancel::new();
static TICK_COUNT: AtomicU32 = AtomicU32::new(0);
static BODY_LOCK: OnceLock<File> = OnceLock::new();

fn run_body(attempt: u32) -> io::Result<u32> {
    if BODY_LOCK.get().is_some_and(|file| file.try_lock().is_err()) {
        println!("overlap");
    }
    println!("attempt {attempt}");
    let result = match env::var("WORKER_BODY").unwrap_or_default().as_str() {
        "succeed" => Ok(attempt),
        "crash" => process::exit(70),
        "hang" => loop {
            thread::park();
        },
        behavior if behavior == format!("succeed-at-{attempt}") => Ok(attempt),
        _ => Err(Error::other(env::var("WORKER_ERROR").unwrap_or("token revoked".into()))),
    };
    if let Some(file) = BODY_LOCK.get() {
        // Long enough that two processes which ignored the key lock would collide.
        thread::sleep(Duration::from_millis(5));
        file.unlock().unwrap();
    }
    result
}

// The fixtures record the paths of the next four functions, so they cannot be renamed or moved.

#[retry(exponential(initial = 1h, max_attempts = 3), durable = key, attempt = n)]
fn slow(key: &str) -> io::Result<u32> {
    run_body(n)
}

#[retry(constant(1ms, max_attempts = 2), attended, durable = key, attempt = n)]
fn parked(key: &str) -> io::Result<u32> {
    run_body(n)
}

struct Uploader<'a, T>(#[expect(dead_code, reason = "only the type matters")] &'a T);

impl<T> Uploader<'_, T> {
    #[retry(exponential(initial = 1h, max_attempts = 3), durable = key, attempt = n)]
    async fn upload<U>(&self, key: &str, _payload: U) -> io::Result<u32> {
        run_body(n)
    }
}

trait Job {
    fn run(&self, key: &str) -> io::Result<u32>;
}

impl<T> Job for Uploader<'_, T> {
    #[retry(exponential(initial = 1h, max_attempts = 3), durable = key, attempt = n)]
    fn run(&self, key: &str) -> io::Result<u32> {
        run_body(n)
    }
}

#[retry(attended, attempt = n)]
fn ask_terminal() -> io::Result<u32> {
    run_body(n)
}

#[retry(attended)]
async fn ask_terminal_async(name: &str) -> Result<(), String> {
    Err(format!("{name} broke"))
}

/// Runs `future` on a single-threaded executor that prints `tick` whenever it is not blocked.
fn run_with_ticker<T>(future: impl Future<Output = T> + Send) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime.spawn(async {
        loop {
            tokio::time::sleep(Duration::from_millis(20)).await;
            println!("tick");
            TICK_COUNT.fetch_add(1, SeqCst);
        }
    });
    runtime.block_on(future)
}

/// Prints `ready`, and blocks until the test writes a line.
fn wait_for_input() {
    println!("ready");
    io::stdin().lines().next();
}

fn install_attendant() {
    set_attendant(|question| {
        // On the executor's thread this loop would never end.
        let tick_count = TICK_COUNT.load(SeqCst);
        while TICK_COUNT.load(SeqCst) == tick_count {
            thread::yield_now();
        }
        println!("attendant: {question}");
        if question.attempts < 3 { Answer::Retry } else { Answer::GiveUp }
    });
}

fn run_scenario(scenario: &str, arguments: &[String]) -> io::Result<u32> {
    let key = arguments.first().map_or("job", String::as_str);
    let parse_number = |index: usize| arguments[index].parse::<u32>().unwrap();
    match scenario {
        "long-delays" => jobs::run_with_long_delays(key),
        "long-delays-async" => block_on(jobs::run_with_long_delays_async(key.into())),
        "delay-list" => jobs::run_with_delay_list(key),
        "short-delays" => jobs::run_with_short_delays(key),
        "many-attempts" => jobs::run_with_many_attempts(key),
        "long-time-limit" => jobs::run_with_long_time_limit(key),
        "short-time-limit" => jobs::run_with_short_time_limit(key),
        "default-limit" => jobs::run_with_default_limit(key),
        "single-attempt" => jobs::run_once(key),
        "forever" => jobs::run_forever(key),
        "forever-infallible" => jobs::run_forever_infallible(key).map_err(Error::other),
        "forever-block" => jobs::run_forever_block(key),
        "permanent-error-infallible" => jobs::reject_error_infallible(key).map_err(Error::other),
        "many-failures" => jobs::fail_then_exit(parse_number(0)),
        "long-key" => jobs::run_with_short_delays(&"\0".repeat(parse_number(0) as usize)),
        "stepped" => jobs::run_stepped(key),
        "stepped-short-time-limit" => jobs::run_stepped_with_short_time_limit(key),
        "permanent-error" => jobs::reject_error_and_block_in_hook(key),
        "cancelled-with-hint" => jobs::cancel_and_fail_with_hint(key),
        "reentrant-body" => jobs::reenter_from_body(key, true),
        "reentrant-async" => run_with_ticker(jobs::reenter_async(key)),
        "reentrant-hook" => jobs::reenter_from_hook(key),
        "reentrant-async-hook" => block_on(jobs::reenter_from_async_hook(key)),
        "key-in-fallback" => jobs::call_key_from_fallback(key),
        "zero-timeout" => block_on(jobs::run_with_timeout(key, Duration::ZERO)),
        "interrupted" => {
            CANCEL.cancel();
            block_on(jobs::run_interruptible(key))
        }

        "attended" => jobs::run_attended(key),
        "attended-async" => run_with_ticker(jobs::run_attended_async(key)),
        "attended-holding-stderr" => {
            let _stderr_lock = io::stderr().lock();
            block_on(jobs::run_attended_async(key))
        }
        "attended-after-input" => {
            wait_for_input();
            jobs::run_attended(key)
        }
        "attended-after-chdir" => {
            jobs::run_once("first").unwrap_err();
            env::set_current_dir("..").unwrap();
            jobs::run_attended(key)
        }
        "attended-blocking-hook" => jobs::run_attended_and_block_in_hook(key),
        "handler-retries" => jobs::run_with_retrying_handler(key),
        "handler-declines" => jobs::run_with_declining_handler(key),

        "fixture-slow" => slow(key),
        "fixture-parked" => parked(key),
        // The fixtures were written with other generic arguments.
        "fixture-generic-method" => block_on(Uploader(&0_u8).upload(key, true)),
        "fixture-trait-method" => Uploader(&0_u8).run(key),
        "renamed-slow" => jobs::run_renamed(key),

        "burst" => {
            run_with_ticker(burst::run_burst(parse_number(0), &arguments[1], parse_number(2)))
        }
        "dropped-before-body" => burst::drop_call(burst::DropPoint::BeforeBody),
        "dropped-in-body" => burst::drop_call(burst::DropPoint::InBody),
        "start-with-idle-calls" => burst::start_with_idle_calls(),
        "park-many" => run_with_ticker(concurrent_calls::park_many(parse_number(0))),
        "park-with-idle-calls" => run_with_ticker(concurrent_calls::park_with_idle_calls()),
        "one-key-many" => {
            run_with_ticker(concurrent_calls::count_polls_on_one_key(parse_number(0)))
        }
        "one-key-twice" => run_with_ticker(concurrent_calls::join_two_calls_on_one_key()),
        "paused-clock" => concurrent_calls::measure_paused_clock(),
        "dropped-at-each-poll" => concurrent_calls::drop_at_each_poll(),
        "forget" => Inbox::current()?.forget(key).map(|()| 0),
        "count-entries" => Ok(Inbox::current()?.entries()?.len() as u32),

        "ask" => ask_terminal(),
        "ask-twice" => {
            let results = run_with_ticker(async {
                tokio::join!(ask_terminal_async("one"), ask_terminal_async("two"))
            });
            Err(Error::other(format!("{results:?}")))
        }
        "ask-after-dropped-question" => run_with_ticker(async {
            let timeout = Duration::from_millis(100);
            assert!(tokio::time::timeout(timeout, ask_terminal_async("one")).await.is_err());
            ask_terminal_async("two").await.map(|()| 0).map_err(Error::other)
        }),

        #[cfg(unix)]
        "fork-jitter" => forks::print_jitter_in_both_processes(),
        #[cfg(unix)]
        "fork-tokio" => forks::sleep_in_both_processes(),
        #[cfg(unix)]
        "fork-attended" => {
            forks::fork_during(jobs::run_attended_async("parent"), || jobs::run_attended(key))
        }
        #[cfg(unix)]
        "fork-attended-async" => forks::fork_during(jobs::run_attended_async("parent"), || {
            block_on(concurrent_calls::fail_once(3))
        }),
        #[cfg(unix)]
        "fork-ask" => forks::fork_during(ask_terminal_async("parent"), ask_terminal),
        _ => panic!("unknown scenario {scenario}"),
    }
}

/// Formats a `RetryError` as its variant name, and any other error as its quoted message.
fn format_outcome(outcome: io::Result<u32>) -> String {
    match outcome.map_err(Error::downcast::<RetryError>) {
        Ok(value) => format!("Ok({value})"),
        Err(Ok(retry_error)) => format!("Err({retry_error:?})"),
        Err(Err(error)) => format!("Err({:?})", error.to_string()),
    }
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let virtual_time = env::var_os("WORKER_VIRTUAL_TIME").map(|_| VirtualTime::start());
    if let Some(path) = env::var_os("WORKER_BODY_LOCK") {
        BODY_LOCK.set(File::open(path).unwrap()).unwrap();
    }
    if env::var_os("WORKER_ATTENDANT").is_some() {
        install_attendant();
    }
    if env::var_os("WORKER_CANCEL_ON_INPUT").is_some() {
        thread::spawn(|| {
            io::stdin().lines().next();
            CANCEL.cancel();
        });
    }
    let outcome = run_scenario(&arguments[0], &arguments[1..]);
    if let Some(virtual_time) = virtual_time {
        let to_minutes = |delay: &Duration| (delay.as_secs_f64() / 60.0).round() as u64;
        let minutes: Vec<_> = virtual_time.sleeps().iter().map(to_minutes).collect();
        println!("slept_minutes {minutes:?}");
    }
    println!("outcome {}", format_outcome(outcome));
}
