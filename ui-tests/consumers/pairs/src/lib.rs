//! The runtime of the programs that `tests/pairs` generates: option values, bodies and scripts.
//!
//! Each option value logs its `ID`, so a trace shows whether the shared or the own option applied.

use std::cell::{Cell, RefCell};
use std::fmt::{Arguments, Write};
use std::future::{Ready, poll_fn, ready};
use std::panic::{catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

pub use retry_core::retry;
use retry_core::testing::VirtualTime;
use retry_core::{Answer, Backoff, Budget, Cancel, Failure, GiveUp, RetryError, Verdict};

/// Each character is one failed attempt. The attempt after the last one succeeds.
///
/// `e` is an error, `x` a permanent error, `h` an error with a hint, `p` a panic and `u` a value
/// that is not ready. `g` makes progress, `c` triggers the signal and hangs, `t` hangs, and a digit
/// runs for that many tens of seconds.
const SCRIPTS: [&str; 9] = [
    "eeeeeeeeeeeeeeeeee", // limits on attempts
    "99999999999",        // limits on time
    "e2g3e4e5e",          // `reset_after` and `progress`
    "pe",
    "x",
    "hu",
    "uuuuuuuuuuuuuuuuuuuuuuuu", // `until` with `error`
    "ec",
    "te",
];

#[derive(Debug)]
pub enum Error {
    Attempt(char),
    Custom(u32),
    Synthetic(RetryError),
}

impl From<RetryError> for Error {
    fn from(error: RetryError) -> Self {
        Self::Synthetic(error)
    }
}

/// `Ok(false)` is not ready.
pub type Outcome = Result<bool, Error>;

thread_local! {
    static TRACE: RefCell<String> = RefCell::default();
    static TIME: RefCell<Option<VirtualTime>> = RefCell::default();
    static SCRIPT: Cell<&'static str> = Cell::default();
    static CANCEL: Cell<Option<&'static Cancel>> = Cell::default();
    static PROGRESS: Cell<u32> = Cell::default();
    static WAS_PROMPTED: Cell<bool> = Cell::default();
}

pub fn log_event(event: Arguments) {
    TRACE.with_borrow_mut(|trace| write!(trace, "{event}; ").unwrap());
}

fn with_time<T>(read: impl FnOnce(&VirtualTime) -> T) -> T {
    TIME.with_borrow(|time| read(time.as_ref().unwrap()))
}

/// Runs each of `calls` through every script, and prints its trace on one line.
pub fn print_traces(calls: &'static [fn() -> Outcome]) {
    // Use several threads, because the durable calls spend most of their time in disk I/O.
    let spawn_thread =
        |calls: &'static [_]| thread::spawn(|| calls.iter().map(run_scripts).collect::<String>());
    let threads: Vec<_> = calls.chunks(calls.len().div_ceil(4)).map(spawn_thread).collect();
    threads.into_iter().for_each(|thread| print!("{}", thread.join().unwrap()));
}

fn run_scripts(call: &fn() -> Outcome) -> String {
    for script in SCRIPTS {
        TIME.set(Some(VirtualTime::seeded(1)));
        SCRIPT.set(script);
        CANCEL.set(Some(Box::leak(Box::default())));
        WAS_PROMPTED.set(false);
        let outcome = catch_unwind(call).map_err(|_| "panic");
        log_event(format_args!("{script:?} ends in {outcome:?}"));
    }
    TIME.set(None);
    TRACE.take() + "\n"
}

/// Virtual time does not drive `timeout`, so tokio's clock is paused too.
pub fn block_on(mut call: Pin<Box<dyn Future<Output = Outcome> + '_>>) -> Outcome {
    let mut completed_sleep_count = 0;
    // Advance the clock manually, because idle detection takes up to a thousand polls per sleep.
    let future = poll_fn(|cx| {
        let poll = call.as_mut().poll(cx);
        if let Some(&delay) = with_time(VirtualTime::sleeps).get(completed_sleep_count) {
            with_time(|time| time.advance(delay));
            completed_sleep_count += 1;
        }
        poll
    });
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(future)
}

pub fn run_attempt() -> Outcome {
    log_event(format_args!("attempt at {:?}", with_time(VirtualTime::elapsed)));
    let Some(symbol) = SCRIPT.get().chars().next() else { return Ok(true) };
    SCRIPT.set(&SCRIPT.get()[1..]);
    match symbol {
        '0'..='9' => {
            let tens = symbol.to_digit(10).unwrap();
            with_time(|time| time.advance(Duration::from_secs(10) * tens));
        }
        'p' => resume_unwind(Box::new(())),
        'u' => return Ok(false),
        'g' => PROGRESS.set(PROGRESS.get() + 1),
        'c' => CANCEL.get().unwrap().cancel(),
        _ => {}
    }
    Err(Error::Attempt(symbol))
}

/// Like `run_attempt`, but `t` and `c` sleep for an hour and log when they are dropped.
pub async fn run_async_attempt() -> Outcome {
    struct HangTimer(tokio::time::Instant);
    impl Drop for HangTimer {
        fn drop(&mut self) {
            log_event(format_args!("hung for {:?}", self.0.elapsed()));
        }
    }
    let outcome = run_attempt();
    if let Err(Error::Attempt('t' | 'c')) = outcome {
        let _timer = HangTimer(tokio::time::Instant::now());
        tokio::time::sleep(Duration::from_secs(3600)).await;
    }
    outcome
}

pub fn create_policy<const ID: u32>() -> Backoff {
    Backoff::exponential(Duration::from_secs((20 + ID).into()), 2.0)
        .max_attempts(get_max_attempts::<ID>())
}

pub fn get_max_attempts<const ID: u32>() -> u32 {
    5 + ID
}

pub fn create_delays<const ID: u32>() -> [Duration; 5] {
    [1, 90, 2, 3, 4].map(|seconds| Duration::from_secs(seconds) * ID)
}

pub fn get_progress<const ID: u32>() -> u32 {
    log_event(format_args!("progress {ID}"));
    PROGRESS.get()
}

pub fn create_budget<const ID: u32>() -> &'static Budget {
    log_event(format_args!("budget {ID}"));
    Box::leak(Box::new(Budget::new(ID)))
}

pub fn get_signal<const ID: u32>() -> &'static Cancel {
    log_event(format_args!("signal {ID}"));
    CANCEL.get().unwrap()
}

/// Returns a unique key for each call, because a cancelled call leaves its record in the store.
pub fn create_key<const ID: u32>() -> String {
    static CALL_COUNT: AtomicU32 = AtomicU32::new(0);
    log_event(format_args!("key {ID}"));
    CALL_COUNT.fetch_add(1, Relaxed).to_string()
}

pub fn create_error<const ID: u32>() -> Error {
    log_event(format_args!("error {ID}"));
    Error::Custom(ID)
}

pub fn is_transient<const ID: u32>(error: &Error) -> bool {
    log_event(format_args!("when {ID}"));
    !matches!(error, Error::Attempt('x'))
}

pub fn check_ready<const ID: u32>(is_ready: &bool) -> bool {
    log_event(format_args!("until {ID}"));
    *is_ready
}

pub fn get_hint<const ID: u32>(error: &Error) -> Option<Duration> {
    matches!(error, Error::Attempt('h')).then_some(Duration::from_secs(100) * ID)
}

pub fn classify_outcome<const ID: u32>(outcome: &Outcome) -> Verdict {
    log_event(format_args!("classify {ID}"));
    if let Ok(true) | Err(Error::Attempt('x')) = outcome { Verdict::Done } else { Verdict::Retry }
}

pub fn log_retry<const ID: u32>(failure: &Failure<Error>, delay: Duration) {
    log_event(format_args!("notify {ID} {:?} {delay:?}", failure.error()));
}

pub fn log_give_up<const ID: u32>(failure: &Failure<Error>, reason: GiveUp) {
    log_event(format_args!("on_give_up {ID} {:?} {reason}", failure.error()));
}

pub fn map_error<const ID: u32>(error: Error, reason: GiveUp) -> Error {
    log_event(format_args!("map_err {error:?} {reason}"));
    Error::Custom(ID)
}

pub fn run_fallback<const ID: u32>(error: Error, reason: GiveUp) -> Outcome {
    log_event(format_args!("fallback {ID} {error:?} {reason}"));
    Ok(true)
}

pub fn log_discard<const ID: u32>(error: Error) {
    log_event(format_args!("on_discard {ID} {error:?}"));
}

pub fn log_sleep<const ID: u32>(delay: Duration) {
    log_event(format_args!("sleep {ID}"));
    with_time(|time| time.advance(delay));
}

pub fn log_recovery<const ID: u32>(attempts: u32) {
    log_event(format_args!("on_recover {ID} {attempts}"));
}

pub fn answer_prompt<const ID: u32>(_: &Failure<Error>) -> Answer<Outcome> {
    log_event(format_args!("attended {ID}"));
    if WAS_PROMPTED.replace(true) { Answer::GiveUp } else { Answer::Retry }
}

/// A clock on virtual time that logs each sleep.
pub struct Clock<const ID: u32>;

impl<const ID: u32> retry_core::Clock for Clock<ID> {
    fn now(&self) -> Duration {
        with_time(VirtualTime::elapsed)
    }

    fn seed(&self) -> u32 {
        ID
    }
}

impl<const ID: u32> retry_core::BlockingClock for Clock<ID> {
    fn sleep(&self, delay: Duration) {
        log_event(format_args!("clock {ID}"));
        with_time(|time| time.advance(delay));
    }
}

impl<const ID: u32> retry_core::AsyncClock for Clock<ID> {
    type Sleep = Ready<()>;

    fn sleep(&self, delay: Duration) -> Ready<()> {
        retry_core::BlockingClock::sleep(self, delay);
        ready(())
    }
}
