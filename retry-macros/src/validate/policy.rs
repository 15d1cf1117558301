//! Validates the schedule and the limits through the `PolicySpec` that config files also use.

use proc_macro2::Span;
use retry_policy::{JitterSpec, PolicyError, PolicyKey, PolicySpec, ScheduleKind};
use syn::{Error, Result};

use crate::parse::options::{Jitter, Number, Options, Schedule, Setting, Source};
use crate::parse::options::{get_source, get_value};

pub fn check_policy(options: &Options) -> Result<()> {
    let delays = match get_value(&options.schedule) {
        Some(Schedule::DelayList(list)) => Some(list.iter().map(Number::to_policy_value).collect()),
        _ => None::<Vec<_>>,
    };
    let spec = PolicySpec {
        schedule: match get_value(&options.schedule) {
            None if options.is_attended_only() => ScheduleKind::Delays,
            None => ScheduleKind::Standard,
            Some(Schedule::Exponential) => ScheduleKind::Exponential,
            Some(Schedule::Constant) => ScheduleKind::Constant,
            Some(Schedule::Linear) => ScheduleKind::Linear,
            Some(Schedule::Fibonacci) => ScheduleKind::Fibonacci,
            Some(Schedule::DelayList(_) | Schedule::DelayIterator(_)) => ScheduleKind::Delays,
            Some(Schedule::Backoff(_)) => ScheduleKind::Backoff,
        },
        delays: delays.as_deref(),
        initial: get_value(&options.initial).map(Number::to_policy_value),
        step: get_value(&options.step).map(Number::to_policy_value),
        max_delay: get_value(&options.max_delay).map(Number::to_policy_value),
        max_elapsed: get_value(&options.max_elapsed).map(Number::to_policy_value),
        reset_after: get_value(&options.reset_after).map(Number::to_policy_value),
        factor: get_value(&options.factor).map(Number::to_policy_value),
        jitter: get_value(&options.jitter).map(|jitter| match jitter {
            Jitter::Fraction(fraction) => JitterSpec::Fraction(fraction.to_policy_value()),
            Jitter::Full => JitterSpec::Full,
        }),
        max_attempts: get_value(&options.max_attempts).map(Number::to_policy_value),
        forever: options.forever.is_some(),
        final_attempt: options.final_attempt.is_some(),
        is_attended: options.attended.is_some(),
        inherits_limits: options.inherited_limits.is_some(),
    };
    spec.validate().map_err(|error| convert_error(options, &error))?;
    check_delay_count(options)
}

/// A config file may have this combination, and must still load, so the rule is the macro's own.
fn check_delay_count(options: &Options) -> Result<()> {
    let (Some(Schedule::DelayList(delays)), Some(Setting { source, value })) =
        (get_value(&options.schedule), &options.max_attempts)
    else {
        return Ok(());
    };
    let allowed = delays.len() as i128 + 1;
    match value.literal {
        Some(count) if count > allowed && source.inherited_by.is_none() => Err(Error::new(
            value.span,
            format!(
                "`max_attempts` is {count}, but the `delays` list ends the call after {allowed} \
                 attempts; lower `max_attempts`, or use a longer list or another schedule"
            ),
        )),
        _ => Ok(()),
    }
}

/// Points a conflict at the option's name, and any other error at its literal.
fn convert_error(options: &Options, error: &PolicyError) -> Error {
    let Some((source, literal_span)) = locate_option(options, error.key) else {
        return Error::new(Span::call_site(), error);
    };
    let span = literal_span.filter(|_| error.conflicting_key.is_none());
    let span = span.unwrap_or(source.name.span());
    match &source.inherited_by {
        Some(function) => Error::new(span, format!("in the options of `{function}`: {error}")),
        None => Error::new(span, error),
    }
}

fn locate_option(options: &Options, key: PolicyKey) -> Option<(&Source, Option<Span>)> {
    fn locate_number<T>(setting: &Option<Setting<Number<T>>>) -> Option<(&Source, Option<Span>)> {
        setting.as_ref().map(|setting| (&setting.source, Some(setting.value.span)))
    }
    let source = match key {
        PolicyKey::Initial => return locate_number(&options.initial),
        PolicyKey::Factor => return locate_number(&options.factor),
        PolicyKey::Step => return locate_number(&options.step),
        PolicyKey::MaxDelay => return locate_number(&options.max_delay),
        PolicyKey::MaxAttempts => return locate_number(&options.max_attempts),
        PolicyKey::MaxElapsed => return locate_number(&options.max_elapsed),
        PolicyKey::ResetAfter => return locate_number(&options.reset_after),
        PolicyKey::Jitter => match &options.jitter {
            Some(Setting { source, value: Jitter::Fraction(fraction) }) => {
                return Some((source, Some(fraction.span)));
            }
            jitter => get_source(jitter),
        },
        PolicyKey::Schedule | PolicyKey::Delays => get_source(&options.schedule),
        PolicyKey::Forever => get_source(&options.forever),
        PolicyKey::FinalAttempt => get_source(&options.final_attempt),
    };
    Some((source?, None))
}
