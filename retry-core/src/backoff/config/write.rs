//! Converts a `Backoff` to a `BackoffConfig`.
//!
//! A key that equals its default is omitted. Layered configuration merges tables key by key, so a
//! serialized default would otherwise apply to a schedule that another layer selects.

use std::format;
use std::string::ToString;

use retry_policy::{DEFAULT_FACTOR, DEFAULT_INITIAL, STANDARD_FACTOR, ScheduleKind};

use super::BackoffConfig;
use super::value::ConfigValue::{self, List, Null, Scalar};
use crate::backoff::nanos::{Nanos, UNLIMITED, to_duration, to_nanos};
use crate::backoff::{Backoff, Jitter, Limits, Schedule};

impl From<&Backoff> for BackoffConfig {
    fn from(policy: &Backoff) -> Self {
        let jitter = match policy.jitter {
            _ if !policy.has_explicit_jitter() => Null,
            Jitter::None => format_scalar(0),
            Jitter::Proportional(fraction) => format_float(fraction.to_f64()),
            Jitter::Full => format_scalar("full"),
        };
        let format_limit = |limit| format_unless_default(limit, UNLIMITED, format_duration);
        let format_flag = |flag| format_unless_default(flag, false, format_scalar);
        Self {
            jitter,
            max_delay: if policy.has_explicit_max_delay() {
                format_duration(policy.max_delay)
            } else {
                Null
            },
            max_attempts: policy.max_attempts.map_or(Null, format_scalar),
            max_elapsed: format_limit(policy.max_elapsed),
            final_attempt: format_flag(policy.final_attempt),
            forever: format_flag(policy.limits == Limits::Forever),
            reset_after: format_limit(policy.reset_after),
            ..Self::from_schedule(&policy.schedule)
        }
    }
}

impl BackoffConfig {
    fn from_schedule(schedule: &Schedule) -> Self {
        let with_name = |kind: ScheduleKind| Self {
            schedule: format_unless_default(kind, ScheduleKind::Standard, |kind| {
                format_scalar(kind.as_str())
            }),
            initial: format_unless_default(
                schedule.first_delay(),
                to_nanos(DEFAULT_INITIAL),
                format_duration,
            ),
            ..Self::default()
        };
        match *schedule {
            Schedule::Standard(_, factor) => Self {
                factor: format_unless_default(factor.0, STANDARD_FACTOR, format_float),
                ..with_name(ScheduleKind::Standard)
            },
            Schedule::Exponential(_, factor) => Self {
                factor: format_unless_default(factor.0, DEFAULT_FACTOR, format_float),
                ..with_name(ScheduleKind::Exponential)
            },
            Schedule::Constant(delay) => Self {
                initial: Null,
                delay: format_duration(delay),
                ..with_name(ScheduleKind::Constant)
            },
            Schedule::Linear(initial, step) => Self {
                step: format_unless_default(step, initial, format_duration),
                ..with_name(ScheduleKind::Linear)
            },
            Schedule::Fibonacci(_) => with_name(ScheduleKind::Fibonacci),
            // The `delays` key implies its schedule.
            Schedule::Delays(list) => Self {
                delays: List(list.iter().map(to_nanos).map(format_duration).collect()),
                ..Self::default()
            },
        }
    }
}

fn format_unless_default<T: PartialEq>(
    value: T,
    default: T,
    format: impl FnOnce(T) -> ConfigValue,
) -> ConfigValue {
    if value == default { Null } else { format(value) }
}

fn format_scalar(value: impl ToString) -> ConfigValue {
    Scalar(value.to_string())
}

/// `Debug` keeps the decimal point, so the value is serialized as a float.
fn format_float(value: f64) -> ConfigValue {
    Scalar(format!("{value:?}"))
}

fn format_duration(nanos: Nanos) -> ConfigValue {
    format_scalar(humantime::format_duration(to_duration(nanos)))
}
