//! The options of `#[retry]` and `retrying!`.
//!
//! Options are separated by commas, and their order does not matter. All of them are optional. An
//! option that cannot take effect is a compile error.
//!
//! In rust-analyzer, option names complete, and hover shows the text of this reference. That
//! excludes `crate`, which is a keyword. In `delays(..)`, names complete only after a first
//! `name = value`, because an earlier identifier could be a delay.
//!
//! # The default policy
//!
//! With no options, a call uses the *standard schedule*. The first delay is 500ms. Each later delay
//! is 1.5 times the previous one, up to 60s. Every delay has a jitter of 0.5. [`initial`],
//! [`factor`], [`jitter`] and [`max_delay`] adjust those four values.
//!
//! The *default limits* end a call 15 minutes after its first failure, or at its fifth panic. They
//! always allow one retry. [`max_attempts`], [`max_elapsed`], [`delays`] and [`forever`] each
//! replace the default limits. [`budget`], [`cancel`] and [`interrupt`] add to them.
//!
//! The first limit that is reached ends the call. The caller gets the last attempt's own `Err`,
//! `None`, value or panic. Hooks get the reason as a [`GiveUp`]. If several reasons apply, they get
//! the first of `Permanent`, `Attempts`, `Elapsed`, `Cancelled` and `Budget`.
//!
//! # Durations and computed values
//!
//! A duration is a number with the unit `ns`, `us`, `ms`, `s`, `m`, `h` or `d`, such as `1.5s`.
//! Units also work inside expressions and hooks, as in `1m + 30s`.
//!
//! A duration or a number can be any expression, and can use `self` and the parameters. It is
//! evaluated once per call, except for [`timeout`]. A lock that it takes is released immediately.
//!
//! An invalid literal is a compile error. An invalid computed value is clamped to the valid range.
//! A delay of more than 584 years becomes `Duration::MAX`.
//!
//! [`budget`], [`cancel`], [`interrupt`] and [`clock`] refer to state that outlives an attempt:
//!
//! - A place, such as `&STOP`, `stop` or `&self.budget`, is read at each use. The body can
//!   therefore still mutate `self`.
//! - Any other expression, such as `&get_budget()`, is evaluated once and held for the whole call.
//!   It is a compile error if that value holds a lock, borrows a temporary, or borrows something
//!   that the body mutates. Clone the value, or for a future write
//!   `async { subscribe().recv().await }`.
//!
//! # What counts as a failure
//!
//! | Return type, under any alias | An attempt fails by | The [`Failure`] that hooks receive |
//! |---|---|---|
//! | `Result<T, E>` | `Err` or a panic | `Error(E)` or `Panic` |
//! | `Option<T>` | `None` or a panic | `NotReady` or `Panic` |
//! | `()`, `!`, a number, `char`, `String` or `&str` | a panic | `Panic` |
//!
//! Any other type, such as a `bool` or an HTTP response, could hold a failure that the loop would
//! miss. So could a `Result` directly inside a `Result` or an `Option`. Such a type is a compile
//! error until you specify how it fails, with [`until`], [`classify`] or [`catch_panics`].
//!
//! A function that returns `Poll` is always a compile error, because its delays would block the
//! executor. Use [`Retries`] there.
//!
//! # Hook forms and order
//!
//! A hook is a closure or a path. It can use `self` and the parameters, also mutably. In an async
//! function it can be an `async` closure. A panic in a hook is not retried.
//!
//! A hook can also be an expression that returns an `Fn`, such as `create_logger("db")`. That
//! expression is evaluated each time the hook runs, so keep any state in `self` or in a parameter.
//!
//! After each attempt, these steps run in order:
//!
//! 1. [`until`] or [`classify`] inspects the value. After a success, [`on_recover`] runs and the
//!    call returns.
//! 2. The places in [`fresh`] are restored.
//! 3. [`when`] and [`retry_after`] inspect the error, and [`progress`] is read.
//! 4. The limits are checked, then [`cancel`] and [`interrupt`], then [`budget`]. If a limit or the
//!    budget is exhausted, [`attended`] asks what to do.
//! 5. If the call retries, [`notify`] runs. The time limit is checked again, [`on_discard`] runs,
//!    and the call sleeps.
//! 6. If the call gives up, [`on_give_up`] runs, and then [`map_err`] or [`fallback`].

// This file is the source of `docs/reference.md`; `ui-tests/tests/reference.rs` generates that page.
// The constants have no use in a program. They exist so that rustdoc and rust-analyzer have an item
// for each option. rust-analyzer does not expand `include_str!` in a doc attribute.

#![allow(non_upper_case_globals)]

#[cfg(doc)]
use crate::{Answer, Backoff, Budget, Failure, GiveUp, Retries, RetryError, Verdict};
#[cfg(doc)]
use crate::{AsyncClock, BlockingClock, Clock};

// Section: Schedules

/// Multiplies the delay by a constant factor after each failure.
///
/// - Syntax: `exponential` or `exponential(initial = 100ms, factor = 2.0)`
/// - Default: [`initial`] is 500ms and [`factor`] is 2.0. There is no jitter and no cap.
///
/// The delay after failure n is `initial` × `factor`^(n − 1), exact to the nanosecond.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(exponential(initial = 100ms, factor = 2.0, max_attempts = 4))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [100, 200, 400].map(Duration::from_millis));
/// ```
///
/// A function has one schedule: `exponential`, [`constant`], [`linear`], [`fibonacci`], [`delays`]
/// or [`backoff`]. You can write [`jitter`], [`max_delay`], [`max_attempts`], [`max_elapsed`],
/// [`final_attempt`] and [`reset_after`] inside the schedule's parentheses or beside them.
pub const exponential: () = ();

/// Uses the same delay after every failure.
///
/// - Syntax: `constant(1s)`
/// - Default: the delay is required. There is no jitter.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(constant(1s, max_attempts = 3))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 1].map(Duration::from_secs));
/// ```
///
/// `constant(0s)` retries immediately. An async function still yields to other tasks between
/// attempts.
pub const constant: () = ();

/// Adds a constant step to the delay after each failure.
///
/// - Syntax: `linear` or `linear(initial = 1s, step = 2s)`
/// - Default: [`initial`] is 500ms and [`step`] equals `initial`. There is no jitter and no cap.
///
/// The delay after failure n is `initial` + `step` × (n − 1).
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(linear(initial = 1s, step = 2s, max_attempts = 4))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 3, 5].map(Duration::from_secs));
/// ```
pub const linear: () = ();

/// Makes each delay the sum of the previous two.
///
/// - Syntax: `fibonacci` or `fibonacci(initial = 1s)`
/// - Default: [`initial`] is 500ms. There is no jitter and no cap.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(fibonacci(initial = 1s, max_attempts = 6))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 1, 2, 3, 5].map(Duration::from_secs));
/// ```
pub const fibonacci: () = ();

/// Takes the delays from a list, and gives up when the list ends.
///
/// - Syntax: `delays(1s, 5s)`, or `delays = iterable` for any `IntoIterator<Item = Duration>`
/// - Default: there is no jitter and no cap.
///
/// The end of the list replaces the default limits, and its reason is `GiveUp::Attempts`. A list of
/// two delays allows three attempts.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(delays(1s, 5s))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 5].map(Duration::from_secs));
/// ```
///
/// - With [`forever`], the last delay repeats. An empty iterable then gives 500ms.
/// - A function's own literal [`max_attempts`] that exceeds what the list allows is a compile
///   error.
/// - The iterator lives as long as the call, so it cannot borrow from a `&mut self`. Write
///   `delays = self.delays.to_vec()`.
pub const delays: () = ();

/// Takes the schedule and the limits from a [`Backoff`] value.
///
/// - Syntax: `backoff = POLICY` or `backoff = self.policy`
/// - Default: the standard schedule and the default limits.
///
/// Use it to share one policy, to read a policy from a config file, or to give a test a policy
/// without delays.
///
/// ```rust
/// use retry_core::{Backoff, retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// const POLICY: Backoff = Backoff::constant(Duration::from_secs(1)).max_attempts(5);
///
/// #[retry(backoff = POLICY, max_attempts = 3)]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 1].map(Duration::from_secs));
/// ```
///
/// - A limit, [`jitter`] or [`max_delay`] beside `backoff` overrides that one setting of the
///   policy.
/// - [`initial`], [`factor`] and [`step`] beside it are compile errors.
/// - `docs/shared-options.md` describes a `backoff` that several functions inherit.
pub const backoff: () = ();

/// Sets the first delay.
///
/// - Syntax: `initial = 100ms`
/// - Default: 500ms.
///
/// Without a named schedule, it adjusts the standard schedule, which keeps its jitter.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
///
/// #[retry(initial = 100ms, max_attempts = 2)]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert!((50..=150).contains(&time.sleeps()[0].as_millis()));
/// ```
///
/// - In [`exponential`] and [`fibonacci`], a first delay of zero makes every delay zero.
/// - It is a compile error with [`delays`] or [`backoff`].
/// - A literal that leaves no time for a retry, under [`max_elapsed`] or the default 15 minutes, is
///   a compile error.
pub const initial: () = ();

/// Sets the multiplier of the standard schedule or of [`exponential`].
///
/// - Syntax: `factor = 3.0`
/// - Default: 1.5 in the standard schedule, and 2.0 in `exponential`.
///
/// A literal must be at least 1. A computed value that is below 1, or NaN, becomes 1.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(exponential(initial = 1s, factor = 3.0, max_attempts = 4))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 3, 9].map(Duration::from_secs));
/// ```
///
/// It is a compile error with any other schedule.
pub const factor: () = ();

/// Sets the increment of [`linear`].
///
/// - Syntax: `step = 2s`
/// - Default: the value of [`initial`].
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(linear(initial = 0s, step = 2s, max_attempts = 4))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.elapsed(), Duration::from_secs(2 + 4));
/// ```
///
/// It is a compile error with any other schedule.
pub const step: () = ();

/// Randomizes each delay, so that clients do not retry at the same moment.
///
/// - Syntax: `jitter = 0.2` or `jitter = full`
/// - Default: 0.5 in the standard schedule, and none in a named schedule.
///
/// `jitter = 0.2` draws uniformly from 0.8 to 1.2 times the delay. `jitter = full` draws uniformly
/// from zero to the delay. A literal must be from 0 to 1. A computed value is clamped to that
/// range, and NaN becomes 0.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
///
/// #[retry(constant(1s, jitter = 0.2, max_attempts = 10))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert!(time.sleeps().iter().all(|delay| (800..=1200).contains(&delay.as_millis())));
/// ```
///
/// - The range ends at [`max_delay`] if that is lower.
/// - Jitter only lengthens a [`retry_after`] hint, and only within the limits. `jitter = 0.2` adds
///   up to 20%, and `full` adds up to 50%.
pub const jitter: () = ();

/// Caps each delay, including its jitter.
///
/// - Syntax: `max_delay = 30s`
/// - Default: none in a named schedule. The standard schedule and [`forever`] use 60s, or
///   [`initial`] if that is longer. That default never applies to [`delays`].
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(exponential(initial = 1s, max_delay = 3s, max_attempts = 5))]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 2, 3, 3].map(Duration::from_secs));
/// ```
///
/// - It does not shorten a delay that [`retry_after`] or [`classify`] requests.
/// - A literal `initial` or `delays` entry that exceeds it is a compile error. So is a `max_delay`
///   of zero without an `initial`.
pub const max_delay: () = ();

// Section: Limits

/// Gives up after this many attempts, including the first.
///
/// - Syntax: `max_attempts = 5`
/// - Default: no count limit. The default limits apply unless another option replaces them.
///
/// The reason is `GiveUp::Attempts`. There is no delay after the last attempt. A literal must be
/// from 1 to 10,000,000. A computed value can have any integer type, and is clamped to
/// `1..=u32::MAX`.
///
/// ```rust
/// #[retry_core::retry(constant(1ms), max_attempts = 3)]
/// fn fetch(attempt_count: &mut u32) -> Result<u8, &'static str> {
///     *attempt_count += 1;
///     Err("unavailable")
/// }
///
/// let mut attempt_count = 0;
/// assert_eq!(fetch(&mut attempt_count), Err("unavailable"));
/// assert_eq!(attempt_count, 3);
/// ```
///
/// - It replaces the default limits, so the call has no time limit unless you add [`max_elapsed`].
/// - [`progress`] and [`reset_after`] reset the count.
/// - It is a compile error with [`forever`].
pub const max_attempts: () = ();

/// Gives up when the next delay would end after this time limit.
///
/// - Syntax: `max_elapsed = 30s`
/// - Default: 15 minutes from the first failure, unless another option replaces the default limits.
///
/// The time is measured from the start of the call, and includes attempts, hooks and delays. The
/// reason is `GiveUp::Elapsed`. It never stops a running attempt. Use [`timeout`] or [`interrupt`]
/// for that.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(exponential(initial = 1s), max_elapsed = 10s)]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 2, 4].map(Duration::from_secs)); // 8s more would pass the limit.
/// ```
///
/// - The call can give up well before the limit, as it does here. [`final_attempt`] prevents that.
/// - [`reset_after`] restarts the time limit. [`progress`] does not.
/// - A literal limit that leaves no time for a retry is a compile error. With a computed limit, the
///   call makes one attempt.
/// - It is a compile error with [`forever`].
/// - `docs/platforms.md` says whether time during system suspend counts.
pub const max_elapsed: () = ();

/// Shortens the last delay, so that one attempt starts at the time limit.
///
/// - Syntax: `final_attempt`
/// - Default: off. The call gives up as soon as the next delay would pass the limit.
///
/// If that attempt fails, the call ends with `GiveUp::Elapsed`.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(exponential(initial = 1s), max_elapsed = 10s, final_attempt)]
/// fn fetch() -> Option<u8> {
///     None
/// }
///
/// let time = VirtualTime::start();
/// fetch();
/// assert_eq!(time.sleeps(), [1, 2, 4, 3].map(Duration::from_secs));
/// ```
///
/// - It requires [`max_elapsed`] or [`backoff`]. It has no effect on a `backoff` without a time
///   limit.
/// - [`max_attempts`] and the end of [`delays`] still apply.
/// - The attempt never starts before a [`retry_after`] hint has passed. If the hint ends after the
///   limit, the call gives up.
/// - There is no further attempt if the limit passes while an attempt or a hook is running.
/// - After a slow hook the delay is shortened again, so [`notify`] can report more than is slept.
pub const final_attempt: () = ();

/// Removes all limits.
///
/// - Syntax: `forever` or `forever(initial = 1s)`
/// - Default: off.
///
/// The call still returns after a success. Bare `forever` keeps the standard schedule and its
/// jitter. `forever(initial = 1s)` is short for `forever, exponential(initial = 1s)`, which has no
/// jitter.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(forever(initial = 20s), attempt = n)]
/// fn connect() -> Option<u32> {
///     (n == 5).then_some(n)
/// }
///
/// let time = VirtualTime::start();
/// assert_eq!(connect(), Some(5));
/// assert_eq!(time.sleeps(), [20, 40, 60, 60].map(Duration::from_secs));
/// ```
///
/// - It sets a default [`max_delay`] and a default [`reset_after`].
/// - [`when`], [`classify`], [`cancel`], [`interrupt`], a [`timeout`] of zero and a [`durable`]
///   store error can still end the call. Without one of them, [`on_give_up`], [`map_err`] and
///   [`fallback`] are compile errors.
/// - Panics are retried even with `when` or `classify`, unless you set [`catch_panics`] to `false`.
/// - It is a compile error with [`max_attempts`], [`max_elapsed`], [`final_attempt`], [`budget`] or
///   [`attended`].
pub const forever: () = ();

/// Resets the schedule and the limits after an attempt that ran at least this long.
///
/// - Syntax: `reset_after = 10m`
/// - Default: none. With [`forever`], it is [`max_delay`] or one minute, whichever is longer.
///
/// Use it for a connection or a daemon, where a healthy hour must not count towards a limit. The
/// failure that ends the long attempt counts as the first failure. The time limit restarts then.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// #[retry(exponential(initial = 1s, max_attempts = 3), reset_after = 10m, attempt = n)]
/// fn serve(time: &VirtualTime) -> Result<(), &'static str> {
///     if n == 3 {
///         time.advance(Duration::from_secs(3600)); // This connection lasts an hour.
///     }
///     Err("disconnected")
/// }
///
/// let time = VirtualTime::start();
/// assert!(serve(&time).is_err());
/// assert_eq!(time.sleeps(), [1, 2, 1, 2].map(Duration::from_secs));
/// ```
///
/// - It resets [`max_attempts`], [`max_elapsed`] and the default limits. It does not reset
///   [`attempt`].
/// - If every attempt runs this long, the call never reaches a limit. Set it well above any
///   timeout.
/// - A literal zero is a compile error without `forever`.
pub const reset_after: () = ();

/// Resets the schedule and the attempt count when a failed attempt has advanced this value.
///
/// - Syntax: `progress = bytes_received`
/// - Default: none.
///
/// The expression is read before the first attempt and after each failure. A failure that made
/// progress counts as the first failure.
///
/// | Type of the value | A reading is progress if |
/// |---|---|
/// | A number, a `bool`, a `Duration`, or an `Option` of one | It is beyond the best reading so far. The first change sets the direction, up or down. `None` is the lowest value. |
/// | Any other `PartialEq` type, such as a page token | It differs from the last two distinct readings. |
///
/// ```rust
/// #[retry_core::retry(constant(1ms, max_attempts = 2), progress = *offset)]
/// fn download(offset: &mut u64) -> Result<(), &'static str> {
///     *offset += 100; // Each connection delivers 100 bytes.
///     if *offset < 500 { Err("connection reset") } else { Ok(()) }
/// }
///
/// assert_eq!(download(&mut 0), Ok(()));
/// ```
///
/// - It resets [`max_attempts`] and the default 15 minutes. It does not reset [`max_elapsed`],
///   [`budget`] or the default limit of five panics.
/// - A reference, an `Arc` or an `Rc` is a compile error, because it would always equal the
///   previous reading. Write the value, such as `*offset` or `buffer.len()`.
/// - A place that [`fresh`] restores is a compile error, because it would never change.
pub const progress: () = ();

/// Limits the retries of many calls together, so that an outage does not multiply the load.
///
/// - Syntax: `budget = &BUDGET`
/// - Default: none.
///
/// `Budget::new(10)` holds ten tokens. Each retry takes one token, and a first attempt takes none.
/// Each success returns a tenth of a token, or the amount that you set with `.refund(0.5)`.
///
/// A call that finds no token ends with `GiveUp::Budget`. A [`Budget`] that has been empty for a
/// minute allows one retry.
///
/// ```rust
/// use retry_core::{Budget, retry};
///
/// static BUDGET: Budget = Budget::new(2);
///
/// #[retry(constant(1ms), budget = &BUDGET)]
/// fn fetch(attempt_count: &mut u32) -> Option<u8> {
///     *attempt_count += 1;
///     None
/// }
///
/// let mut attempt_count = 0;
/// for _ in 0..10 {
///     fetch(&mut attempt_count);
/// }
/// assert_eq!(attempt_count, 10 + 2);
/// ```
///
/// - Store the budget in a `static`, a field or a parameter. A `const` and `&Budget::new(..)` are
///   compile errors, because each call would get a new budget.
/// - It adds to the other limits. It is a compile error with [`forever`].
pub const budget: () = ();

// Section: Cancellation and timeouts

/// Stops retrying when a signal is triggered, and lets a running attempt finish.
///
/// - Syntax: `cancel = &STOP`, or in an async function `cancel = future`
/// - Default: none.
///
/// The signal is a `&Cancel`, which any thread can trigger with `.cancel()`. In an async function
/// it can also be any future. The signal ends a delay immediately. The first attempt always runs.
///
/// The caller gets the last failure, and the reason is `GiveUp::Cancelled`.
///
/// ```rust
/// use retry_core::{Cancel, retry};
///
/// static STOP: Cancel = Cancel::new();
///
/// #[retry(constant(1h), forever, cancel = &STOP)]
/// fn connect() -> Result<(), &'static str> {
///     Err("unavailable")
/// }
///
/// let worker = std::thread::spawn(connect);
/// STOP.cancel();
/// assert_eq!(worker.join().unwrap(), Err("unavailable"));
/// ```
///
/// - A future is created when the call starts. It is polled during attempts too, so that it misses
///   no signal.
/// - The exception is a future that uses a `&mut` parameter or `&mut self`, such as `stop.recv()`.
///   It is not polled until a failure would be retried. A call that ends anyway therefore does not
///   consume the message.
/// - In `retrying!`, that exception covers a future that borrows a variable mutably, or that calls
///   a method other than `clone` or `subscribe` on one.
/// - `cancel = self.token.cancelled()` works with a body that mutates `self`. That future stays
///   ready once it is triggered, so the call can create it again after each attempt.
/// - Use [`interrupt`] for `tokio::signal::ctrl_c()`. With `cancel`, a Ctrl-C is lost if the
///   running attempt then succeeds.
/// - Store a `Cancel` in a `static`, a field or a parameter. A `const` is a compile error, because
///   each use would be a new signal.
pub const cancel: () = ();

/// Stops the call when a signal is triggered, and drops a running attempt. Async only.
///
/// - Syntax: `interrupt = signal` or `interrupt(signal, error = MyError::Stopped)`
/// - Default: none.
///
/// The signal is a `&Cancel` or any future. If it is already triggered, the first attempt is
/// skipped. The reason is `GiveUp::Cancelled`.
///
/// | The signal ends | The caller gets |
/// |---|---|
/// | a delay | the last failure |
/// | an attempt, or skips one | `Err(RetryError::Cancelled.into())`, the [`error`] that you set, `None` or `()` |
///
/// ```rust
/// use std::{io, time::Duration};
/// use tokio::time::sleep;
///
/// #[retry_core::retry(interrupt = sleep(30s))] // A deadline for the whole call.
/// async fn fetch() -> io::Result<()> {
///     sleep(Duration::from_secs(3600)).await;
///     Ok(())
/// }
///
/// #[tokio::main(flavor = "current_thread", start_paused = true)]
/// async fn main() {
///     assert_eq!(fetch().await.unwrap_err().to_string(), "the attempt was cancelled");
/// }
/// ```
///
/// - The signal is held during each attempt, so it cannot borrow what the body mutates. If the body
///   calls a `&mut self` method, write `interrupt = self.token.clone().cancelled_owned()`.
/// - Combine it with [`cancel`] for a graceful shutdown with a drain period.
pub const interrupt: () = ();

/// Drops an attempt that runs longer than this, and treats it as an error. Async only.
///
/// - Syntax: `timeout = 5s` or `timeout(5s, error = MyError::TimedOut)`
/// - Default: none.
///
/// The attempt fails with `Err(RetryError::TimedOut.into())`, the [`error`] that you set, or
/// `None`. [`when`] and [`classify`] receive that error like any other.
///
/// ```rust
/// use std::io;
///
/// #[retry_core::retry(constant(1s, max_attempts = 3), timeout = 5s)]
/// async fn fetch() -> io::Result<()> {
///     std::future::pending().await
/// }
///
/// #[tokio::main(flavor = "current_thread", start_paused = true)]
/// async fn main() {
///     assert_eq!(fetch().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
/// }
/// ```
///
/// - The value is evaluated before each attempt. `timeout = deadline - Instant::now()` therefore
///   gives each attempt the remaining time.
/// - If the value is zero, no attempt starts. The call ends with the timeout error and
///   `GiveUp::Elapsed`, even with [`forever`]. `when` and `classify` do not receive that error.
/// - An attempt is dropped only at an `.await`, so blocking code runs to its end. In a blocking
///   function, set a timeout on the blocking call itself.
/// - It requires the `std` feature. It does not use [`clock`], [`sleep`] or `VirtualTime`.
pub const timeout: () = ();

/// Sets the error with which [`timeout`], [`interrupt`] or [`until`] fails.
///
/// - Syntax: `timeout(5s, error = MyError::TimedOut)`, and likewise in `interrupt(..)` and
///   `until(..)`
/// - Default: a [`RetryError`], converted with `From`.
///
/// The default works for `io::Error`, `Box<dyn Error>` and `anyhow::Error`. Set `error` for a type
/// without that conversion, such as `sqlx::Error::PoolTimedOut`. The expression is evaluated only
/// when the error is needed.
///
/// ```rust
/// #[derive(Debug, PartialEq)]
/// struct StillPending;
///
/// #[retry_core::retry(delays(1ms), until(|status| *status == "done", error = StillPending))]
/// fn get_status() -> Result<&'static str, StillPending> {
///     Ok("running")
/// }
///
/// assert_eq!(get_status(), Err(StillPending));
/// ```
///
/// You cannot construct some error types, such as `reqwest::Error`. Use that client's own timeout,
/// or return another error type.
pub const error: () = ();

// Section: Choosing what to retry

/// Retries only the errors that pass this predicate.
///
/// - Syntax: `when = |error| error.is_timeout()`, which takes `&E` and returns `bool`
/// - Default: every error is retried.
///
/// Any other error is returned immediately, and the reason is `GiveUp::Permanent`.
///
/// ```rust
/// use std::io;
///
/// #[retry_core::retry(constant(1ms), when = |error| error.kind() == io::ErrorKind::TimedOut, attempt = n)]
/// fn read() -> io::Result<String> {
///     Err(if n == 1 { io::ErrorKind::TimedOut } else { io::ErrorKind::NotFound }.into())
/// }
///
/// assert_eq!(read().unwrap_err().kind(), io::ErrorKind::NotFound);
/// ```
///
/// - It requires a function that returns `Result`.
/// - With `when`, panics are not retried by default. See [`catch_panics`].
/// - It is a compile error with [`classify`].
pub const when: () = ();

/// Retries until the returned value passes this predicate.
///
/// - Syntax: `until = |value| value.is_done()` or `until(predicate, error = MyError::NotReady)`
/// - Default: every value is accepted.
///
/// The predicate receives a reference to the value inside `Ok` or `Some`, or else to the whole
/// return value. Other hooks receive a rejected value as `Failure::NotReady`.
///
/// | Return type | If no value passes, the caller gets |
/// |---|---|
/// | `Result` | `Err(RetryError::NotReady.into())`, or the [`error`] that you set |
/// | `Option` | `None` |
/// | any other type | the last value |
///
/// ```rust
/// #[retry_core::retry(constant(1ms), until = |percent| *percent == 100, attempt = n)]
/// fn get_completion() -> std::io::Result<u32> {
///     Ok(n * 25)
/// }
///
/// assert_eq!(get_completion().unwrap(), 100);
/// ```
///
/// - Errors are still retried, unless [`when`] rejects them.
/// - It runs before [`fresh`] restores anything, so it sees the attempt's state.
/// - It is a compile error with [`classify`].
pub const until: () = ();

/// Decides from the whole return value whether to retry, and after what delay.
///
/// - Syntax: `classify = |outcome| Verdict::Retry`, which takes a reference to the return value
/// - Default: `Err` and `None` are retried.
///
/// Use it for a failure that arrives as `Ok`, such as an HTTP 503. It can also give each kind of
/// error its own delay under one limit.
///
/// | [`Verdict`] | Effect |
/// |---|---|
/// | `Done` | Returns the value. For an `Err`, the reason is `GiveUp::Permanent`. |
/// | `Retry` | Retries after the scheduled delay. |
/// | `RetryAfter(hint)` | Retries after the hint or the scheduled delay, as [`retry_after`] describes. |
/// | `RetryAfterExactly(delay)` | Retries after exactly this delay, with no jitter and no cap. The schedule still advances. |
///
/// ```rust
/// use retry_core::{Verdict, retry, testing::VirtualTime};
/// use std::{io, time::Duration};
///
/// #[retry(exponential(initial = 1s, max_attempts = 4), attempt = n, classify = |outcome| match outcome {
///     Ok(429) => Verdict::RetryAfterExactly(1m),
///     Ok(500..) | Err(_) => Verdict::Retry,
///     Ok(_) => Verdict::Done,
/// })]
/// fn get_status(statuses: &[u16]) -> io::Result<u16> {
///     Ok(statuses[n as usize - 1])
/// }
///
/// let time = VirtualTime::start();
/// assert_eq!(get_status(&[503, 429, 502, 503]).unwrap(), 503);
/// assert_eq!(time.sleeps(), [1, 60, 4].map(Duration::from_secs));
/// ```
///
/// - When retries end, the caller gets the last value unchanged. A rejected `Ok` stays `Ok`.
/// - Other hooks and events receive a rejected `Ok` only as `Failure::NotReady`. Log its status, or
///   refresh a token, in `classify` itself.
/// - With the `http` feature, `retry_core::http::classify_response` returns the verdict for a
///   response.
/// - If an exact delay would pass [`max_elapsed`] or the default 15 minutes, the call ends with
///   `GiveUp::Elapsed`. Without a time limit, nothing bounds that delay.
/// - With `classify`, panics are not retried by default. See [`catch_panics`].
/// - It replaces [`when`], [`until`] and [`retry_after`], and is a compile error with them.
pub const classify: () = ();

/// Reads from an error how long the server asked the client to wait.
///
/// - Syntax: `retry_after = |error| error.hint()`, which takes `&E` and returns `Option<Duration>`
/// - Default: none.
///
/// The delay is the hint or the scheduled delay, whichever is longer. [`max_delay`] does not
/// shorten a hint. The failure counts towards the limits, and the schedule advances.
///
/// ```rust
/// use retry_core::{retry, testing::VirtualTime};
/// use std::time::Duration;
///
/// struct RateLimited(Duration);
///
/// #[retry(exponential(initial = 2s, max_attempts = 3), retry_after = |error| Some(error.0))]
/// fn fetch() -> Result<(), RateLimited> {
///     Err(RateLimited(Duration::from_secs(3)))
/// }
///
/// let time = VirtualTime::start();
/// assert!(fetch().is_err());
/// assert_eq!(time.sleeps(), [3, 4].map(Duration::from_secs));
/// ```
///
/// - If a hint is too long, the call ends with `GiveUp::Elapsed` instead of retrying early.
/// - With [`max_elapsed`], the longest accepted hint is the remaining time. Otherwise it is the
///   longest of 15 minutes, `max_delay` and the scheduled delay. The default time limit also
///   applies.
/// - [`forever`] does not give up. It shortens the hint to that length.
/// - It requires a function that returns `Result`. It is a compile error with [`classify`], where
///   `Verdict::RetryAfter` does the same.
pub const retry_after: () = ();

/// Sets whether a panic in the body is retried.
///
/// - Syntax: `catch_panics = true` or `catch_panics = false`
/// - Default: `true`. With [`when`] or [`classify`] it is `false`, unless [`forever`] is set.
///
/// The panic hook reports every panic either way. When retries end, the last panic resumes in the
/// caller. The default limits allow five panics, so that a bug is reported within seconds.
///
/// ```rust
/// #[retry_core::retry(constant(1ms), catch_panics = true, attempt = n)]
/// fn is_healthy() -> bool {
///     assert!(n > 1, "the driver crashed");
///     true
/// }
///
/// assert!(is_healthy());
/// ```
///
/// - An explicit `true` also declares that the return value holds no failure. That permits a type
///   such as `bool`. For a `Result` inside a `Result` or an `Option`, write it on the function
///   itself, because a shared option is not enough.
/// - Panics cannot be caught with `panic = "abort"`, or without the `std` feature.
pub const catch_panics: () = ();

// Section: Hooks

/// Runs before each delay.
///
/// - Syntax: `notify = |failure, delay| ..`, which takes `&Failure<E>` and `Duration`
/// - Default: none.
///
/// A [`Failure`] displays as its error does, and `.error()` returns `Option<&E>`. If you declare
/// the first parameter as `&E` or `&dyn Error`, the hook runs only for errors.
///
/// ```rust
/// #[retry_core::retry(
///     delays(1ms, 5ms),
///     notify = |failure, delay| log.push(format!("{failure}; retrying in {delay:?}")),
/// )]
/// fn fetch(log: &mut Vec<String>) -> Result<(), &'static str> {
///     Err("busy")
/// }
///
/// let mut log = Vec::new();
/// assert!(fetch(&mut log).is_err());
/// assert_eq!(log, ["busy; retrying in 1ms", "busy; retrying in 5ms"]);
/// ```
///
/// - It does not run for the failure that exhausts a limit. Use [`on_give_up`] for that one.
/// - It returns `()`. To end the call from it, set a flag that [`when`] reads.
/// - The time that it takes counts towards the time limit. After a slow `notify`, the call can give
///   up without the retry that it reported.
pub const notify: () = ();

/// Receives by value each error that the call does not return.
///
/// - Syntax: `on_discard = |error| ..`, which takes `E`
/// - Default: those errors are dropped.
///
/// Use it to collect errors, or to pass them to a function that needs ownership.
///
/// ```rust
/// #[retry_core::retry(delays(1ms, 1ms), on_discard = |error| errors.push(error), attempt = n)]
/// fn fetch(errors: &mut Vec<String>) -> Result<(), String> {
///     Err(format!("error {n}"))
/// }
///
/// let mut errors = Vec::new();
/// assert_eq!(fetch(&mut errors).unwrap_err(), "error 3");
/// assert_eq!(errors, ["error 1", "error 2"]);
/// ```
///
/// - It runs after [`notify`], once the retry is certain. With [`cancel`], [`interrupt`] or
///   [`durable`], that is after the delay.
/// - It also receives the errors of [`timeout`], and an error that an [`attended`] handler replaces
///   with `Answer::Return`.
/// - It does not run when the call's future is dropped.
/// - It requires a function that returns `Result`.
pub const on_discard: () = ();

/// Runs once when the call gives up.
///
/// - Syntax: `on_give_up = |failure, reason| ..`, which takes `&Failure<E>` and [`GiveUp`]
/// - Default: none.
///
/// It runs for every reason, including a permanent error and cancellation.
///
/// ```rust
/// #[retry_core::retry(delays(1ms), on_give_up = |failure, reason| log.push(format!("{reason}: {failure}")))]
/// fn fetch(log: &mut Vec<String>) -> Result<(), &'static str> {
///     Err("busy")
/// }
///
/// let mut log = Vec::new();
/// assert!(fetch(&mut log).is_err());
/// assert_eq!(log, ["out of attempts: busy"]);
/// ```
///
/// - It returns `()`. To change the result, use [`map_err`] or [`fallback`], which run after it.
/// - It does not run when the call's future is dropped, or for a panic that [`catch_panics`]
///   excludes.
pub const on_give_up: () = ();

/// Runs once when a call succeeds after at least one failure.
///
/// - Syntax: `on_recover = |attempts| ..`, which takes a `u32`
/// - Default: none.
///
/// The count includes the attempt that succeeded. The hook returns `()`.
///
/// ```rust
/// #[retry_core::retry(constant(1ms), on_recover = |attempts| *total = attempts, attempt = n)]
/// fn connect(total: &mut u32) -> Option<()> {
///     (n == 3).then_some(())
/// }
///
/// let mut total = 0;
/// connect(&mut total);
/// assert_eq!(total, 3);
/// ```
pub const on_recover: () = ();

/// Transforms the last error when the call gives up.
///
/// - Syntax: `map_err = |error, reason| ..`, which takes `E` and [`GiveUp`], and returns `E`
/// - Default: the caller gets the last error unchanged.
///
/// ```rust
/// #[retry_core::retry(
///     delays(1ms, 5ms),
///     attempt = n,
///     map_err = |error, reason| error.context(format!("{reason} after {n}")),
/// )]
/// fn save() -> anyhow::Result<()> {
///     anyhow::bail!("disk full")
/// }
///
/// assert_eq!(format!("{:#}", save().unwrap_err()), "out of attempts after 3: disk full");
/// ```
///
/// - It runs after [`on_give_up`], and requires a function that returns `Result`.
/// - It also receives the errors that [`timeout`], [`until`], [`interrupt`] and [`durable`] create.
/// - It does not run for a panic, or for an `Ok` that [`classify`] rejected.
/// - It is a compile error with [`fallback`].
pub const map_err: () = ();

/// Replaces the result when the call gives up with an error.
///
/// - Syntax: `fallback = |error, reason| ..`, which takes `E` and [`GiveUp`], and returns the
///   function's `Result`
/// - Default: the caller gets the last error.
///
/// Use it for a default value, or to return `Ok(())` after an orderly shutdown. It runs for every
/// reason, so check `reason` if a permanent error must reach the caller.
///
/// ```rust
/// use retry_core::{GiveUp, retry};
///
/// #[retry(delays(1ms), fallback = |error, reason| match reason {
///     GiveUp::Attempts => Ok(8080),
///     _ => Err(error),
/// })]
/// fn fetch_port() -> Result<u16, &'static str> {
///     Err("unavailable")
/// }
///
/// assert_eq!(fetch_port(), Ok(8080));
/// ```
///
/// It runs in the same cases as [`map_err`], and is a compile error with it.
pub const fallback: () = ();

// Section: State between attempts

/// Binds the number of the current attempt to a variable.
///
/// - Syntax: `attempt = n`
/// - Default: no variable.
///
/// The number is a `u32` that starts at 1. The body and the hooks can read it.
///
/// ```rust
/// #[retry_core::retry(constant(1ms), attempt = n)]
/// fn connect(hosts: &[&'static str]) -> Option<&'static str> {
///     let host = hosts[(n as usize - 1) % hosts.len()];
///     (host == "replica").then_some(host)
/// }
///
/// assert_eq!(connect(&["primary", "replica"]), Some("replica"));
/// ```
///
/// - It is not a limit. The limit is [`max_attempts`].
/// - [`progress`], [`reset_after`] and [`attended`] do not reset it.
/// - A name that shadows a parameter is a compile error.
pub const attempt: () = ();

/// Lets the next attempt continue from the state that a failed attempt left.
///
/// - Syntax: `keep(parameter, self.field)`, or in `retrying!` `keep(variable)`
/// - Default: a parameter that an attempt can mutate is a compile error, until you list it in
///   `keep` or [`fresh`].
///
/// Use it for state that must persist, such as a download's buffer. Also use it for a value that
/// cannot be cloned, such as a writer or a connection.
///
/// ```rust
/// #[retry_core::retry(constant(1ms), keep(received))]
/// fn download(received: &mut Vec<u8>) -> Result<(), &'static str> {
///     received.push(b"abc"[received.len()]); // Each connection delivers one byte.
///     if received.len() < 3 { Err("connection reset") } else { Ok(()) }
/// }
///
/// let mut received = Vec::new();
/// assert_eq!(download(&mut received), Ok(()));
/// assert_eq!(received, b"abc");
/// ```
///
/// - Nothing is restored. If a retry must read a kept file from its start, rewind it in the body.
/// - Mutations to `self`, and through a `&mut` to a number or a `bool`, persist without `keep`.
/// - If the body removes data from a field of `self`, as `mem::take`, `drain` and `pop` do, and can
///   then fail, list that field in `keep` or `fresh`. The same applies to a variable in `retrying!`.
/// - Keeping a part of a [`fresh`] place is a compile error, because that part would be restored.
/// - The body cannot move a kept value, because the next attempt may need it. To return it, clone
///   it or use `std::mem::take`.
/// - `docs/arguments.md` has the rule for each kind of parameter.
pub const keep: () = ();

/// Gives each attempt the original value of a parameter or a field.
///
/// - Syntax: `fresh(parameter, self.field)`, or in `retrying!` `fresh(variable)`
/// - Default: a parameter that an attempt can mutate is a compile error, until you list it in
///   `fresh` or [`keep`].
///
/// Each attempt gets a clone of a by-value parameter. For a `&mut` parameter, a field or a
/// variable, a clone is saved before each attempt and restored unless the attempt succeeds. The
/// first attempt also pays for that clone.
///
/// ```rust
/// #[retry_core::retry(constant(1ms), fresh(batch), attempt = n)]
/// fn flush(batch: &mut Vec<u32>) -> Result<Vec<u32>, &'static str> {
///     let request = std::mem::take(batch);
///     if n < 3 { Err("busy") } else { Ok(request) }
/// }
///
/// let mut batch = vec![7, 8];
/// assert_eq!(flush(&mut batch), Ok(vec![7, 8]));
/// assert!(batch.is_empty());
/// ```
///
/// - The value is restored after an error, a panic, a timeout, an interrupt or a rejected value.
///   That includes the last attempt, and a future that is dropped.
/// - [`until`] and [`classify`] run before the restore, and cannot mutate a restored place. Every
///   other hook sees the restored value.
/// - The type must be `Clone`. State that clones share, such as a `Mutex` behind an `Arc`, is not
///   restored.
/// - `fresh` on an `Arc` or an `Rc` that the body neither moves nor reassigns is a compile error,
///   because it would restore nothing.
/// - `docs/arguments.md` has the rule for each kind of parameter.
pub const fresh: () = ();

// Section: Attended and durable calls

/// Asks a handler or a person before the call gives up.
///
/// - Syntax: `attended` or `attended = |failure| Answer::Retry`, which takes `&Failure<E>`
/// - Default: off.
///
/// On its own, `attended` asks after every failure, with no delay. With a schedule, a limit or a
/// [`budget`], it asks when a limit or the budget is exhausted.
///
/// | [`Answer`] | Effect |
/// |---|---|
/// | `Retry` | Retries immediately, and resets the schedule and the limits. |
/// | `GiveUp` | Returns the last failure. The reason is `GiveUp::Declined`. |
/// | `Return(value)` | Returns this value. |
///
/// ```rust
/// use retry_core::{Answer, retry};
///
/// #[retry(delays(1ms), attended = |_| Answer::Return(Ok(8080)))]
/// fn parse_port(text: &str) -> Result<u16, std::num::ParseIntError> {
///     text.parse()
/// }
///
/// assert_eq!(parse_port("eighty"), Ok(8080));
/// ```
///
/// - Without a handler, it asks the attendant from `set_attendant`. If there is none, a [`durable`]
///   call stores its question, and any other call prompts on the terminal. With no terminal, it
///   gives up.
/// - It does not ask about a permanent error, or after cancellation.
/// - It is a compile error with [`forever`].
/// - `docs/durable.md` describes attended calls in full.
pub const attended: () = ();

/// Stores the call's retry state on disk, so that the call continues after a restart.
///
/// - Syntax: `durable = key` or `durable(key, name = "upload")`, where the key is a string
///   expression
/// - Default: off. It requires the `durable` feature.
///
/// The record holds the attempt count, the next delay and any [`attended`] question. It does not
/// hold the arguments. After a restart, your program must make the call again with the same key.
///
/// ```rust
/// #[retry_core::retry(exponential(initial = 1m, max_attempts = 5), durable = format!("upload {day}"))]
/// fn upload(day: &str) -> std::io::Result<()> {
///     std::fs::copy(format!("reports/{day}"), format!("archive/{day}")).map(drop)
/// }
/// ```
///
/// - The body must be idempotent. A process can stop after the body succeeds and before that is
///   recorded.
/// - One call at a time holds a key. A second call on the key waits.
/// - If the record cannot be read or written, the call ends with `GiveUp::StoreError`.
/// - The return type must be able to report a failure, unless [`forever`] is set without a signal.
/// - `docs/durable.md` describes restarts, store errors and the state directory.
pub const durable: () = ();

/// Sets the function name in a [`durable`] call's record.
///
/// - Syntax: `durable(key, name = "app::upload")`
/// - Default: the function's path.
///
/// A record that another function wrote is a store error. Set `name` to resume the records of a
/// function that you renamed or moved, or to share a key between functions.
///
/// ```rust
/// // The earlier name of this function was `app::upload`.
/// #[retry_core::retry(durable(format!("upload {day}"), name = "app::upload"))]
/// fn upload_report(day: &str) -> std::io::Result<()> {
///     std::fs::copy(format!("reports/{day}"), format!("archive/{day}")).map(drop)
/// }
/// ```
pub const name: () = ();

// Section: Platform

/// Replaces the sleep between attempts with a hook.
///
/// - Syntax: `sleep = |delay| ..`, which takes a `Duration`
/// - Default: the call sleeps on its [`clock`].
///
/// The hook can borrow `self` mutably, as an embedded delay provider requires. In an async function
/// it can be an `async` closure or return a future.
///
/// ```rust
/// use core::time::Duration;
///
/// struct Sensor {
///     slept: Duration,
/// }
///
/// impl Sensor {
///     #[retry_core::retry(constant(10ms, max_attempts = 3), sleep = |delay| self.slept += delay)]
///     fn read(&mut self) -> Option<u16> {
///         None
///     }
/// }
///
/// let mut sensor = Sensor { slept: Duration::ZERO };
/// sensor.read();
/// assert_eq!(sensor.slept, Duration::from_millis(20));
/// ```
///
/// - Without `std`, it needs no `clock` if the policy never reads the time. That means [`delays`],
///   or a named schedule with [`max_attempts`], or such a `const` in [`backoff`]. [`jitter`], a
///   time limit, [`reset_after`] and [`budget`] each need a clock.
/// - [`cancel`] and [`interrupt`] end an async sleep early. A blocking hook runs to its end.
/// - An async call still yields to other tasks once per retry.
/// - It does not advance `VirtualTime`.
pub const sleep: () = ();

/// Replaces the source of time, and the timer for delays.
///
/// - Syntax: `clock = value` or `clock = &self.clock`
/// - Default: the system's monotonic clock. There is no default without the `std` feature.
///
/// The value implements [`Clock`]. It also implements [`BlockingClock`] for a blocking function, or
/// [`AsyncClock`] for an async one.
///
/// ```rust
/// use retry_core::{BlockingClock, Clock, retry};
/// use std::{cell::Cell, time::Duration};
///
/// #[derive(Default)]
/// struct SimulatedClock(Cell<Duration>);
///
/// impl Clock for SimulatedClock {
///     fn now(&self) -> Duration {
///         self.0.get()
///     }
/// }
///
/// impl BlockingClock for SimulatedClock {
///     fn sleep(&self, duration: Duration) {
///         self.0.set(self.0.get() + duration);
///     }
/// }
///
/// #[retry(constant(1h, max_attempts = 3), clock = clock)]
/// fn fetch(clock: &SimulatedClock) -> Option<u8> {
///     None
/// }
///
/// let clock = SimulatedClock::default();
/// fetch(&clock);
/// assert_eq!(clock.now(), Duration::from_secs(2 * 3600));
/// ```
///
/// - [`timeout`] does not use it, and `VirtualTime` does not control it.
/// - [`cancel`] ends a blocking clock's delay early only if the clock implements `sleep_unless`.
/// - `docs/platforms.md` shows a clock for an embedded target.
pub const clock: () = ();

/// Sets the path to `retry_core`, if that crate is renamed or re-exported.
///
/// - Syntax: `crate = path::to::retry_core`
/// - Default: `::retry_core`.
///
/// ```rust
/// mod dependencies {
///     pub use retry_core as retries;
/// }
///
/// #[dependencies::retries::retry(crate = dependencies::retries, max_attempts = 1)]
/// fn fetch() -> Option<u8> {
///     Some(7)
/// }
///
/// assert_eq!(fetch(), Some(7));
/// ```
pub const crate_: () = ();
