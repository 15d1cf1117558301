//! How an attempt failed, what to do next, and why a call gave up.

use core::error::Error;
use core::fmt::{self, Display, Formatter};
use core::time::Duration;

use crate::Panic;

/// How one attempt failed. `E` is `Infallible` for a function that does not return `Result`.
#[derive(Debug)]
#[non_exhaustive]
pub enum Failure<E> {
    /// It returned `Err`.
    Error(E),
    /// It panicked.
    Panic(Panic),
    /// It returned `None`, or a value that `until` or `classify` rejected.
    NotReady,
}

impl<E> Failure<E> {
    /// The error, if the attempt returned one.
    pub fn error(&self) -> Option<&E> {
        match self {
            Self::Error(error) => Some(error),
            Self::Panic(_) | Self::NotReady => None,
        }
    }
}

/// Formats an error whose type has no bounds.
#[doc(hidden)]
pub type FormatFn<E> = fn(&E, &mut Formatter<'_>) -> fmt::Result;

#[doc(hidden)]
pub struct DisplayFailure<'a, E>(pub &'a Failure<E>, pub FormatFn<E>);

impl<E> Display for DisplayFailure<'_, E> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Failure::Error(error) => self.1(error, f),
            Failure::Panic(panic) => panic.fmt(f),
            Failure::NotReady => f.pad("not ready"),
        }
    }
}

impl<E: Display> Display for Failure<E> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        DisplayFailure(self, E::fmt).fmt(f)
    }
}

impl<E: Error> Error for Failure<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.error()?.source()
    }
}

/// What `Box<dyn Error>` and `anyhow::Error` point to.
#[doc(hidden)]
pub trait DynError: Error {}

impl DynError for dyn Error + '_ {}
impl DynError for dyn Error + Send + '_ {}
impl DynError for dyn Error + Send + Sync + '_ {}

/// The result of `classify`, or the argument of [`Retries::failed`](crate::Retries::failed).
///
/// ```
/// use retry_core::{Verdict, retry};
///
/// #[retry(constant(1ms), attempt = n, classify = |status| if *status < 500 { Verdict::Done } else { Verdict::Retry })]
/// fn get(statuses: &[u16]) -> u16 {
///     statuses[n as usize - 1]
/// }
///
/// assert_eq!(get(&[503, 502, 404]), 404);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// Return the value to the caller. It is a success or a permanent error.
    Done,
    /// Retry after the scheduled delay.
    Retry,
    /// Retry after this delay or the scheduled one, whichever is longer.
    RetryAfter(Duration),
    /// Retry after this delay instead of the scheduled one, with no jitter and no cap. It counts as
    /// a failure. If the delay exceeds a time limit that is in force, the call gives up.
    RetryAfterExactly(Duration),
}

/// What an `attended` call should do next. `R` is the function's return type.
///
/// ```
/// use retry_core::{Answer, retry};
///
/// #[retry(constant(1ms, max_attempts = 2), attended = |_| Answer::Return(Ok(8080)))]
/// fn port(text: &str) -> Result<u16, std::num::ParseIntError> {
///     text.parse()
/// }
///
/// assert_eq!(port("eighty"), Ok(8080));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<R> {
    /// Run the function again immediately, and reset its schedule and limits.
    Retry,
    /// Return the last failure.
    GiveUp,
    /// Return this value instead.
    Return(R),
}

/// Why a call stopped retrying. `on_give_up`, `map_err` and `fallback` receive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GiveUp {
    /// It reached `max_attempts`, the end of its `delays`, or the default limit of five panics.
    Attempts,
    /// The next delay would exceed `max_elapsed` or the default limit of 15 minutes, a server's
    /// hint is longer than the policy allows, or `timeout` evaluated to zero.
    Elapsed,
    /// `when` or `classify` classified the failure as permanent.
    Permanent,
    /// The [`Budget`](crate::Budget) had no token left.
    Budget,
    /// `cancel` or `interrupt` was triggered.
    Cancelled,
    /// The answer to an `attended` call was to give up, or no attendant was available.
    Declined,
    /// A `durable` call could not read or write its record. The record is left intact.
    StoreError,
    /// The process stopped during the last allowed attempt of a `durable` call, so that attempt
    /// may have succeeded.
    OutcomeUnknown,
}

impl Display for GiveUp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Attempts => "out of attempts",
            Self::Elapsed => "out of time",
            Self::Permanent => "permanent error",
            Self::Budget => "out of budget",
            Self::Cancelled => "cancelled",
            Self::Declined => "declined",
            Self::StoreError => "store error",
            Self::OutcomeUnknown => "outcome unknown",
        })
    }
}

/// The error of a call that must fail although its body returned none.
///
/// `timeout`, `interrupt`, `until` and `durable` convert it with `From` into the function's own error type.
/// `io::Error`, `Box<dyn Error>` and `anyhow::Error` have that conversion already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RetryError {
    /// The attempt ran longer than `timeout`, or `timeout` was zero.
    TimedOut,
    /// The last value did not pass `until`.
    NotReady,
    /// A `durable` call stopped before it ran its body in this process.
    GaveUp,
    /// `interrupt` dropped the attempt.
    Cancelled,
    /// A `durable` call could not use its record, so it did not run its body.
    Store,
}

impl Display for RetryError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TimedOut => "the attempt timed out",
            Self::NotReady => "the value never became ready",
            Self::Cancelled => "the attempt was cancelled",
            Self::Store => "the durable call could not read or write its record",
            Self::GaveUp => "gave up before another attempt",
        })
    }
}

impl Error for RetryError {}

#[cfg(feature = "std")]
impl From<RetryError> for std::io::Error {
    fn from(error: RetryError) -> Self {
        let kind = match error {
            RetryError::TimedOut => std::io::ErrorKind::TimedOut,
            // A cancelled call is not `Interrupted`, because I/O loops retry that kind.
            _ => std::io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}
