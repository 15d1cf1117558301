//! The defaults and validation rules of a retry policy, and the escape rule for error text.
//!
//! The `#[retry]` attribute and config files both validate through [`PolicySpec`], so they accept
//! the same policies and report the same errors. This crate is an implementation detail of
//! `retry-core`, and has no stable API.

#![no_std]
#![warn(missing_docs)]

mod error;
mod escape;
mod spec;
#[cfg(test)]
mod tests;

use core::time::Duration;

pub use error::{PolicyError, PolicyKey};
pub use escape::escape_text;
pub use spec::{JitterSpec, PolicySpec, ScheduleKind, Value};

/// The first delay of a schedule that does not set `initial`.
pub const DEFAULT_INITIAL: Duration = Duration::from_millis(500);
/// The `factor` of an exponential schedule that does not set one.
pub const DEFAULT_FACTOR: f64 = 2.0;
/// The default `factor` of the standard schedule.
pub const STANDARD_FACTOR: f64 = 1.5;
/// The default `jitter` of the standard schedule. Other schedules have none.
pub const STANDARD_JITTER: f64 = 0.5;
/// The default `max_delay` of the standard schedule and of `forever`.
pub const DEFAULT_MAX_DELAY: Duration = Duration::from_secs(60);
/// The time limit of a policy that sets no limit, measured from the first failure.
pub const DEFAULT_MAX_ELAPSED: Duration = Duration::from_secs(15 * 60);
/// The panic limit of a policy that sets no limit, so that a bug is reported within seconds.
pub const DEFAULT_MAX_PANICS: u8 = 5;
/// The longest `Retry-After` hint accepted by a policy without `max_elapsed`.
pub const DEFAULT_MAX_RETRY_AFTER: Duration = Duration::from_secs(15 * 60);
/// The lower bound of the default `reset_after` of `forever`.
pub const DEFAULT_RESET_AFTER: Duration = Duration::from_secs(60);
/// The largest valid `max_attempts` literal. A larger one is taken as a mistake for `forever`.
pub const MAX_ATTEMPTS_UPPER_BOUND: i128 = 10_000_000;
