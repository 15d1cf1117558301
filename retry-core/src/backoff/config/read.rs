//! Parses and validates a `BackoffConfig`, and builds its `Backoff`.

use core::time::Duration;
use std::format;
use std::string::String;
use std::vec::Vec;

use retry_policy::Value::Literal;
use retry_policy::{JitterSpec, PolicyKey, PolicySpec, ScheduleKind};

use super::value::ConfigValue;
use super::{BackoffConfig, ParseResult};
use crate::backoff::{Backoff, DelayList, Schedule, named};

impl TryFrom<&BackoffConfig> for Backoff {
    type Error = String;

    fn try_from(config: &BackoffConfig) -> ParseResult<Self> {
        let schedule = config.parse_schedule()?;
        let delays = parse_key("delays", &config.delays, ConfigValue::parse_delays)?;
        let delays = delays.unwrap_or_default();
        let delay_literals: Vec<_> = delays.iter().copied().map(Literal).collect();
        let (initial_key, initial) = config.select_initial(schedule)?;

        let parse_duration =
            |key, value| parse_key(key, value, |value| value.parse_duration().map(Literal));
        let parse_flag = |key, value| {
            parse_key(key, value, |value| value.parse_scalar("true or false"))
                .map(Option::unwrap_or_default)
        };
        let spec = PolicySpec {
            schedule,
            delays: (schedule == ScheduleKind::Delays).then_some(&delay_literals),
            initial: parse_duration(initial_key, initial)?,
            factor: parse_key("factor", &config.factor, |value| {
                value.parse_scalar("a number, such as 2.0").map(Literal)
            })?,
            step: parse_duration("step", &config.step)?,
            jitter: parse_key("jitter", &config.jitter, ConfigValue::parse_jitter)?,
            max_delay: parse_duration("max_delay", &config.max_delay)?,
            max_attempts: parse_key("max_attempts", &config.max_attempts, |value| {
                value.parse_scalar("an integer").map(Literal)
            })?,
            max_elapsed: parse_duration("max_elapsed", &config.max_elapsed)?,
            final_attempt: parse_flag("final_attempt", &config.final_attempt)?,
            forever: parse_flag("forever", &config.forever)?,
            reset_after: parse_duration("reset_after", &config.reset_after)?,
            ..PolicySpec::default()
        };
        spec.validate().map_err(|error| match error.key {
            // The message cannot know whether the key is `initial` or `delay`.
            PolicyKey::Initial => format!("in `{initial_key}`: {error}"),
            _ => format!("{error}"),
        })?;
        Ok(build_policy(&spec, &delays))
    }
}

impl BackoffConfig {
    fn parse_schedule(&self) -> ParseResult<ScheduleKind> {
        use ScheduleKind::{Constant, Delays, Exponential, Fibonacci, Linear, Standard};

        let has_delays = !self.delays.is_null();
        let name = parse_key("schedule", &self.schedule, |value| value.parse_scalar("a name"))?;
        let Some(name): Option<String> = name else {
            return Ok(if has_delays { Delays } else { Standard });
        };
        let schedules = [Standard, Exponential, Constant, Linear, Fibonacci, Delays];
        match (schedules.into_iter().find(|schedule| schedule.as_str() == name), has_delays) {
            (Some(Delays), true) => Ok(Delays),
            (Some(Delays), false) => {
                Err("the `delays` schedule requires a list; add `delays`".into())
            }
            (Some(schedule), false) => Ok(schedule),
            (Some(_), true) => Err(format!(
                "`delays` does not apply to the `{name}` schedule; remove `delays` or `schedule`"
            )),
            (None, _) => Err(format!(
                "unknown `schedule` {name:?}; the schedules are standard, exponential, constant, \
                 linear, fibonacci and delays"
            )),
        }
    }

    /// Returns the key and value of the first delay. `delay` is the constant schedule's alias for
    /// `initial`.
    fn select_initial(&self, schedule: ScheduleKind) -> ParseResult<(&str, &ConfigValue)> {
        if self.delay.is_null() {
            Ok(("initial", &self.initial))
        } else if schedule != ScheduleKind::Constant {
            Err(format!(
                "`delay` does not apply to the `{}` schedule; use `initial`, or set `schedule` \
                 to \"constant\"",
                schedule.as_str()
            ))
        } else if self.initial.is_null() {
            Ok(("delay", &self.delay))
        } else {
            Err("`delay` and `initial` both set the constant delay; remove one of them".into())
        }
    }
}

/// Returns `None` if `value` is null, and adds `key` to an error from `parse`.
fn parse_key<T>(
    key: &str,
    value: &ConfigValue,
    parse: impl FnOnce(&ConfigValue) -> ParseResult<T>,
) -> ParseResult<Option<T>> {
    let parsed = (!value.is_null()).then(|| parse(value));
    parsed.transpose().map_err(|message| format!("in `{key}`: {message}"))
}

/// `spec` must be valid, and `delays` holds the entries of its list.
fn build_policy(spec: &PolicySpec<'_>, delays: &[Duration]) -> Backoff {
    let mut policy = match spec.schedule {
        ScheduleKind::Standard | ScheduleKind::Backoff => named::STANDARD,
        ScheduleKind::Exponential => named::EXPONENTIAL,
        ScheduleKind::Constant => named::CONSTANT,
        ScheduleKind::Linear => named::LINEAR,
        ScheduleKind::Fibonacci => named::FIBONACCI,
        ScheduleKind::Delays => Backoff::from_schedule(Schedule::Delays(DelayList::inline(delays))),
    };
    policy = apply_option(policy, spec.initial, named::with_initial);
    policy = apply_option(policy, spec.factor, named::with_factor);
    policy = apply_option(policy, spec.step, named::with_step);
    policy = match spec.jitter {
        Some(JitterSpec::Fraction(fraction)) => {
            apply_option(policy, Some(fraction), Backoff::jitter)
        }
        Some(JitterSpec::Full) => policy.full_jitter(),
        None => policy,
    };
    policy = apply_option(policy, spec.max_delay, Backoff::max_delay);
    policy =
        apply_option(policy, spec.max_attempts, |policy, count| policy.max_attempts(count as u32));
    policy = apply_option(policy, spec.max_elapsed, Backoff::max_elapsed);
    policy = apply_option(policy, spec.reset_after, Backoff::reset_after);
    policy.final_attempt = spec.final_attempt;
    if spec.forever { policy.forever() } else { policy }
}

fn apply_option<T>(
    policy: Backoff,
    option: Option<retry_policy::Value<T>>,
    setter: impl FnOnce(Backoff, T) -> Backoff,
) -> Backoff {
    if let Some(Literal(value)) = option { setter(policy, value) } else { policy }
}
