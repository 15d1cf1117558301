//! A policy's options as the user wrote them, and the rules that they must satisfy.

use core::time::Duration;

use crate::error::{ErrorKind, PolicyError, PolicyKey};
use crate::{DEFAULT_INITIAL, DEFAULT_MAX_ELAPSED, MAX_ATTEMPTS_UPPER_BOUND, STANDARD_JITTER};

use Value::{Computed, Literal};

/// The value of an option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<T> {
    /// Known at validation time.
    Literal(T),
    /// Known only at run time. It passes every range rule.
    Computed,
}

/// The schedule that a policy selects.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ScheduleKind {
    /// No schedule is named.
    #[default]
    Standard,
    /// `exponential`.
    Exponential,
    /// `constant`.
    Constant,
    /// `linear`.
    Linear,
    /// `fibonacci`.
    Fibonacci,
    /// `delays`.
    Delays,
    /// `backoff = expr`, whose schedule and limits are known only at run time.
    Backoff,
}

impl ScheduleKind {
    /// Returns the schedule's name in the attribute and in config files.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Exponential => "exponential",
            Self::Constant => "constant",
            Self::Linear => "linear",
            Self::Fibonacci => "fibonacci",
            Self::Delays => "delays",
            Self::Backoff => "backoff",
        }
    }
}

/// The value of the `jitter` option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JitterSpec {
    /// `jitter = 0.5`: from 0 to 1 inclusive.
    Fraction(Value<f64>),
    /// `jitter = full`.
    Full,
}

/// The options of a policy before defaults are applied. An option that is not set is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct PolicySpec<'a> {
    /// The selected schedule.
    pub schedule: ScheduleKind,
    /// The entries of a `delays` list. `None` for `delays = iterable` and for other schedules.
    pub delays: Option<&'a [Value<Duration>]>,
    /// The first delay.
    pub initial: Option<Value<Duration>>,
    /// The increment of a linear schedule.
    pub step: Option<Value<Duration>>,
    /// The cap on each delay.
    pub max_delay: Option<Value<Duration>>,
    /// The time limit.
    pub max_elapsed: Option<Value<Duration>>,
    /// The attempt duration that resets the schedule and the limits.
    pub reset_after: Option<Value<Duration>>,
    /// The multiplier of an exponential or standard schedule.
    pub factor: Option<Value<f64>>,
    /// The randomization of each delay.
    pub jitter: Option<JitterSpec>,
    /// The attempt limit. The type is wide so that an error can quote any invalid value.
    pub max_attempts: Option<Value<i128>>,
    /// Whether `forever` is set.
    pub forever: bool,
    /// Whether `final_attempt` is set.
    pub final_attempt: bool,
    /// Whether `attended` is set, so that reaching a limit prompts instead of ending the call.
    pub is_attended: bool,
    /// Whether the limits, cap and jitter of a shared `backoff` apply. They are unknown here.
    pub inherits_limits: bool,
}

impl PolicySpec<'_> {
    /// Checks that the options are compatible and that each literal is in range.
    ///
    /// # Errors
    ///
    /// The first rule that is violated. Conflicts are reported before ranges.
    pub fn validate(&self) -> Result<(), PolicyError> {
        self.check_schedule_options()?;
        self.check_limit_options()?;
        self.check_ranges()?;
        self.check_max_delay()?;
        self.check_default_time_limit()?;
        self.check_max_elapsed()
    }

    fn check_schedule_options(&self) -> Result<(), PolicyError> {
        use ScheduleKind::{Backoff, Constant, Delays, Exponential, Linear, Standard};

        let schedule = self.schedule;
        let key = if self.initial.is_some() && matches!(schedule, Delays | Backoff) {
            PolicyKey::Initial
        } else if self.factor.is_some() && !matches!(schedule, Standard | Exponential) {
            PolicyKey::Factor
        } else if self.step.is_some() && schedule != Linear {
            PolicyKey::Step
        } else if self.initial.is_none() && schedule == Constant {
            return Err(PolicyError::new(PolicyKey::Schedule, ErrorKind::MissingConstantDelay));
        } else {
            return Ok(());
        };
        let mut error = PolicyError::new(key, ErrorKind::NotApplicable(schedule));
        // The standard schedule has no option that an error could point at.
        error.conflicting_key = (schedule != Standard).then_some(PolicyKey::Schedule);
        Err(error)
    }

    fn check_limit_options(&self) -> Result<(), PolicyError> {
        if self.forever {
            let key = if self.max_attempts.is_some() {
                PolicyKey::MaxAttempts
            } else if self.max_elapsed.is_some() {
                PolicyKey::MaxElapsed
            } else if self.final_attempt {
                PolicyKey::FinalAttempt
            } else {
                return Ok(());
            };
            let mut error = PolicyError::new(key, ErrorKind::ConflictsWithForever);
            error.conflicting_key = Some(PolicyKey::Forever);
            return Err(error);
        }
        if self.final_attempt && self.max_elapsed.is_none() && !self.has_unknown_limits() {
            return Err(PolicyError::new(PolicyKey::FinalAttempt, ErrorKind::MissingMaxElapsed));
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<(), PolicyError> {
        let (key, kind) = match *self {
            Self { factor: Some(Literal(factor)), .. } if factor < 1.0 || !factor.is_finite() => {
                (PolicyKey::Factor, ErrorKind::FactorOutOfRange(factor))
            }
            Self { jitter: Some(JitterSpec::Fraction(Literal(fraction))), .. }
                if !(0.0..=1.0).contains(&fraction) =>
            {
                (PolicyKey::Jitter, ErrorKind::JitterOutOfRange(fraction))
            }
            Self { max_attempts: Some(Literal(count)), .. }
                if !(1..=MAX_ATTEMPTS_UPPER_BOUND).contains(&count) =>
            {
                (PolicyKey::MaxAttempts, ErrorKind::MaxAttemptsOutOfRange(count))
            }
            Self { max_elapsed: Some(Literal(Duration::ZERO)), is_attended: false, .. } => {
                (PolicyKey::MaxElapsed, ErrorKind::ZeroMaxElapsed)
            }
            Self { reset_after: Some(Literal(Duration::ZERO)), forever: false, .. } => {
                (PolicyKey::ResetAfter, ErrorKind::ZeroResetAfter)
            }
            _ => return Ok(()),
        };
        Err(PolicyError::new(key, kind))
    }

    /// `max_delay` may shorten the default first delay, but not a delay that the user set.
    fn check_max_delay(&self) -> Result<(), PolicyError> {
        let Some(Literal(max_delay)) = self.max_delay else { return Ok(()) };
        if max_delay.is_zero() && self.uses_default_initial() {
            return Err(PolicyError::new(PolicyKey::MaxDelay, ErrorKind::ZeroMaxDelay));
        }
        for &explicit_delay in self.delays.unwrap_or(self.initial.as_slice()) {
            match explicit_delay {
                Literal(delay) if delay > max_delay => {
                    let schedule = self.schedule;
                    let kind = ErrorKind::DelayExceedsMaxDelay { schedule, delay, max_delay };
                    return Err(PolicyError::new(PolicyKey::MaxDelay, kind));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_default_time_limit(&self) -> Result<(), PolicyError> {
        let has_limit = self.max_attempts.is_some() || self.max_elapsed.is_some();
        let uses_default_limits = !has_limit && !self.forever && !self.has_unknown_limits();
        match self.initial {
            Some(Literal(delay)) if uses_default_limits && delay >= DEFAULT_MAX_ELAPSED => Err(
                PolicyError::new(PolicyKey::Initial, ErrorKind::DelayReachesDefaultLimit(delay)),
            ),
            _ => Ok(()),
        }
    }

    /// `max_elapsed` must allow one retry. The first attempt takes some time, so a first delay
    /// that equals the limit is too long.
    fn check_max_elapsed(&self) -> Result<(), PolicyError> {
        // `attended` prompts instead of giving up, and `final_attempt` shortens the delay.
        if self.is_attended || self.final_attempt || self.has_unknown_limits() {
            return Ok(());
        }
        let (Some(Literal(max_elapsed)), Literal(delay), Literal(jitter)) =
            (self.max_elapsed, self.get_capped_first_delay(), self.get_jitter_fraction())
        else {
            return Ok(());
        };
        let min_jittered_nanos = delay.as_nanos() as f64 * (1.0 - jitter);
        if min_jittered_nanos < max_elapsed.as_nanos() as f64 {
            return Ok(());
        }
        let kind = ErrorKind::DelayReachesMaxElapsed { delay, max_elapsed };
        Err(PolicyError::new(PolicyKey::MaxElapsed, kind))
    }

    fn get_capped_first_delay(&self) -> Value<Duration> {
        let first_delay = match self.delays {
            Some([first_delay, ..]) => *first_delay,
            _ if self.uses_default_initial() => Literal(DEFAULT_INITIAL),
            _ => self.initial.unwrap_or(Computed),
        };
        match (first_delay, self.max_delay) {
            (Literal(delay), Some(Literal(max_delay))) => Literal(delay.min(max_delay)),
            (_, None) => first_delay,
            _ => Computed,
        }
    }

    /// Returns the largest fraction of a delay that jitter can subtract.
    fn get_jitter_fraction(&self) -> Value<f64> {
        match self.jitter {
            Some(JitterSpec::Fraction(fraction)) => fraction,
            Some(JitterSpec::Full) => Literal(1.0),
            None if self.schedule == ScheduleKind::Standard => Literal(STANDARD_JITTER),
            None => Literal(0.0),
        }
    }

    fn uses_default_initial(&self) -> bool {
        self.initial.is_none()
            && !matches!(self.schedule, ScheduleKind::Delays | ScheduleKind::Backoff)
    }

    fn has_unknown_limits(&self) -> bool {
        self.inherits_limits || self.schedule == ScheduleKind::Backoff
    }
}
