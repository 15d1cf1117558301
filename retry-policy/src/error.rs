//! Validation errors and their messages.

use core::fmt::{self, Display, Formatter};
use core::time::Duration;

use crate::{DEFAULT_MAX_ELAPSED, MAX_ATTEMPTS_UPPER_BOUND, ScheduleKind};

/// An option of a policy.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant is the name of an option")]
pub enum PolicyKey {
    /// The option that selects the schedule, such as `constant` or `backoff`.
    Schedule,
    Initial,
    Factor,
    Step,
    Delays,
    Jitter,
    MaxDelay,
    MaxAttempts,
    MaxElapsed,
    Forever,
    ResetAfter,
    FinalAttempt,
}

impl PolicyKey {
    /// Returns the option's name in the attribute and in config files.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Schedule => "schedule",
            Self::Initial => "initial",
            Self::Factor => "factor",
            Self::Step => "step",
            Self::Delays => "delays",
            Self::Jitter => "jitter",
            Self::MaxDelay => "max_delay",
            Self::MaxAttempts => "max_attempts",
            Self::MaxElapsed => "max_elapsed",
            Self::Forever => "forever",
            Self::ResetAfter => "reset_after",
            Self::FinalAttempt => "final_attempt",
        }
    }
}

/// A rule that a policy violates. `Display` names the option, its value and the fix.
#[derive(Clone, Copy, Debug)]
pub struct PolicyError {
    /// The option whose name or value the error points at.
    pub key: PolicyKey,
    /// The option that `key` cannot be combined with, if the error is a conflict.
    pub conflicting_key: Option<PolicyKey>,
    kind: ErrorKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ErrorKind {
    NotApplicable(ScheduleKind),
    MissingConstantDelay,
    ConflictsWithForever,
    MissingMaxElapsed,
    FactorOutOfRange(f64),
    JitterOutOfRange(f64),
    MaxAttemptsOutOfRange(i128),
    ZeroMaxElapsed,
    ZeroResetAfter,
    ZeroMaxDelay,
    DelayExceedsMaxDelay { schedule: ScheduleKind, delay: Duration, max_delay: Duration },
    DelayReachesDefaultLimit(Duration),
    DelayReachesMaxElapsed { delay: Duration, max_elapsed: Duration },
}

impl PolicyError {
    pub(crate) fn new(key: PolicyKey, kind: ErrorKind) -> Self {
        Self { key, conflicting_key: None, kind }
    }
}

impl Display for PolicyError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let key = self.key.as_str();
        match self.kind {
            ErrorKind::NotApplicable(schedule) => write!(
                f,
                "`{key}` does not apply to the `{}` schedule; remove it, or use `{}`",
                schedule.as_str(),
                if self.key == PolicyKey::Step { "linear" } else { "exponential" },
            ),
            ErrorKind::MissingConstantDelay => f.write_str(
                "the `constant` schedule requires a delay; write `constant(1s)` in an attribute, \
                 or set `delay` in a config file",
            ),
            ErrorKind::ConflictsWithForever => write!(
                f,
                "`{key}` cannot be combined with `forever`, which has no limit; remove one of them"
            ),
            ErrorKind::MissingMaxElapsed => f.write_str(
                "`final_attempt` starts an attempt at the time limit, so it requires \
                 `max_elapsed`; add `max_elapsed`, or remove `final_attempt`",
            ),
            ErrorKind::FactorOutOfRange(factor) => write!(
                f,
                "`factor` must be a finite number of at least 1, but is {factor:?}; \
                 use 2.0 to double each delay"
            ),
            ErrorKind::JitterOutOfRange(fraction) => write!(
                f,
                "`jitter` must be a fraction from 0 to 1, or `full`, but is {fraction:?}; \
                 use 0.5 to vary each delay by up to 50%"
            ),
            ErrorKind::MaxAttemptsOutOfRange(count) => write!(
                f,
                "`max_attempts` includes the first attempt and must be from 1 to \
                 {MAX_ATTEMPTS_UPPER_BOUND}, but is {count}; for no limit, use `forever`"
            ),
            ErrorKind::ZeroMaxElapsed => f.write_str(
                "`max_elapsed` is zero, which allows no retry; raise it, or for no limit, \
                 replace it with `forever`",
            ),
            ErrorKind::ZeroResetAfter => f.write_str(
                "`reset_after` is zero, so every attempt would reset the limits; raise it, \
                 or for no limit, use `forever`",
            ),
            ErrorKind::ZeroMaxDelay => f.write_str(
                "`max_delay` is zero, so every retry would start with no delay; remove it, \
                 or set `initial` to zero too if that is intended",
            ),
            ErrorKind::DelayExceedsMaxDelay { schedule, delay, max_delay } => {
                let (subject, fix) = match schedule {
                    ScheduleKind::Delays => ("an entry of `delays`", "the entry"),
                    ScheduleKind::Constant => ("the constant delay", "the delay"),
                    _ => ("the first delay", "`initial`"),
                };
                write!(
                    f,
                    "{subject} ({delay:?}) exceeds `max_delay` ({max_delay:?}); \
                     lower {fix} or raise `max_delay`"
                )
            }
            ErrorKind::DelayReachesDefaultLimit(delay) => write!(
                f,
                "the first delay ({delay:?}) reaches the default time limit of {} minutes; \
                 add `max_attempts`, `max_elapsed` or `forever`",
                DEFAULT_MAX_ELAPSED.as_secs() / 60,
            ),
            ErrorKind::DelayReachesMaxElapsed { delay, max_elapsed } => write!(
                f,
                "the first delay ({delay:?}) reaches `max_elapsed` ({max_elapsed:?}), which allows \
                 no retry; lower the delay, raise `max_elapsed`, or add `final_attempt`"
            ),
        }
    }
}

impl core::error::Error for PolicyError {}
