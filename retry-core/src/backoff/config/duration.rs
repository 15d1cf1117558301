//! Parses a duration: one or more numbers, each followed by a unit.
//!
//! Only the unit names come from humantime. Its own parser reads "1 30s" as 130 seconds, panics
//! near `Duration::MAX`, and rejects most fractions of an hour.

use core::time::Duration;
use std::format;

use super::ParseResult;
use crate::backoff::nanos::{Nanos, to_duration};

pub fn parse_duration(text: &str) -> ParseResult<Duration> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    sum_components(&text.replace('_', "")).map(to_duration).map_err(|cause| {
        format!(
            "expected a duration with a unit, such as \"100ms\" or \"1m 30s\", \
             but in {text:?} {cause}"
        )
    })
}

fn sum_components(mut input: &str) -> ParseResult<Nanos> {
    let mut total: Nanos = 0;
    loop {
        let number = consume_token(&mut input, |c| !c.is_alphabetic() && !c.is_whitespace());
        let unit_count = parse_number(number)?;
        let unit = consume_token(&mut input, char::is_alphabetic);
        if unit.is_empty() {
            return Err(format!("{number} has no unit"));
        }
        // The cast saturates. `f64` is exact to the nanosecond for any duration under a week.
        total = total.saturating_add((unit_count * parse_unit(unit)?).round() as Nanos);
        if input.is_empty() {
            return Ok(total);
        }
    }
}

/// Returns the prefix of `input` that matches `predicate`, and advances past it and any whitespace.
fn consume_token<'a>(input: &mut &'a str, predicate: impl Fn(char) -> bool) -> &'a str {
    let (token, remainder) = input.split_at(input.find(|c| !predicate(c)).unwrap_or(input.len()));
    *input = remainder.trim_start();
    token
}

fn parse_number(number: &str) -> ParseResult<f64> {
    match number.parse::<f64>() {
        _ if number.is_empty() => Err("a number is missing".into()),
        _ if number.starts_with('-') => Err(format!("{number} is negative")),
        parsed => parsed.map_err(|_| format!("`{number}` is not a number like 1500 or 1.5")),
    }
}

/// Returns the length of `unit` in nanoseconds.
fn parse_unit(unit: &str) -> ParseResult<f64> {
    if unit == "M" {
        return Err("`M` is ambiguous; write `m` for minutes".into());
    }
    // humantime accepts the micro sign (U+00B5) but not the identical-looking Greek mu.
    let one_unit = format!("1{}", unit.to_lowercase().replace('\u{3bc}', "u"));
    humantime::parse_duration(&one_unit)
        .map(|duration| duration.as_nanos() as f64)
        .map_err(|_| format!("`{unit}` is not a unit; use ns, us, ms, s, m, h or d"))
}
