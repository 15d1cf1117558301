//! Literals that are not a duration or a number, or are out of range.

#![allow(dead_code)]

use retry_core::retry;

#[retry(constant(100))] //~ 100ms
fn omit_unit() -> Option<()> {
    None
}

#[retry(constant(100 ms))] //~ no space
fn put_space_before_unit() -> Option<()> {
    None
}

#[retry(initial = "100ms")] //~ write `100ms`
fn quote_duration() -> Option<()> {
    None
}

#[retry(constant(1m30s))] //~ 90s
fn use_two_units() -> Option<()> {
    None
}

#[retry(constant(5sec))] //~ the units are
fn use_unknown_unit() -> Option<()> {
    None
}

#[retry(constant(-1s))] //~ negative
fn set_negative_delay() -> Option<()> {
    None
}

#[retry(constant(0.5ns))] //~ nanoseconds
fn set_subnanosecond_delay() -> Option<()> {
    None
}

#[retry(constant(1e30d))] //~ forever
fn overflow_duration() -> Option<()> {
    None
}

#[retry(max_delay = true)] //~ 100ms
fn set_bool_max_delay() -> Option<()> {
    None
}

#[retry(max_attempts = 2.5)] //~ max_attempts = 5
fn set_fractional_max_attempts() -> Option<()> {
    None
}

#[retry(jitter = true)] //~ jitter = 0.5
fn set_bool_jitter() -> Option<()> {
    None
}

#[retry(jitter = 100ms)] //~ jitter = 0.5
fn set_duration_jitter() -> Option<()> {
    None
}

#[retry(max_attempts = 0)] //~ from 1 to | forever
fn set_zero_max_attempts() -> Option<()> {
    None
}

#[retry(max_attempts = -1)] //~ from 1 to | forever
fn set_negative_max_attempts() -> Option<()> {
    None
}

#[retry(max_attempts = 10_000_001)] //~ 10000001 | forever
fn exceed_max_attempts_range() -> Option<()> {
    None
}

#[retry(factor = 0.5)] //~ at least 1
fn set_factor_below_one() -> Option<()> {
    None
}

#[retry(jitter = 50)] //~ from 0 to 1
fn set_percentage_jitter() -> Option<()> {
    None
}

#[retry(jitter = -0.5, max_attempts = 1 + 2)] //~ from 0 to 1
fn combine_invalid_jitter_with_expression() -> Option<()> {
    None
}

#[retry(initial = 10s, max_delay = 1s)] //~ lower `initial` or raise `max_delay`
fn exceed_max_delay() -> Option<()> {
    None
}

#[retry(delays(1s, next_delay, 5m), max_delay = 1m)] //~ an entry of `delays` (300s)
fn exceed_max_delay_in_list(next_delay: std::time::Duration) -> Option<()> {
    None
}

#[retry(max_delay = 0s)] //~ no delay
fn set_zero_max_delay() -> Option<()> {
    None
}

#[retry(constant(10s), max_elapsed = 1s)] //~ no retry | max_elapsed
fn exceed_max_elapsed() -> Option<()> {
    None
}

#[retry(constant(20ms, max_elapsed = 20ms))] //~ no retry | max_elapsed
fn set_delay_equal_to_max_elapsed() -> Option<()> {
    None
}

#[retry(max_elapsed = 200ms)] //~ no retry | 500ms
fn set_max_elapsed_below_default_delay() -> Option<()> {
    None
}

#[retry(exponential(initial = 10s, factor = growth), max_attempts = attempt_limit, max_elapsed = 1s)] //~ no retry
fn exceed_max_elapsed_with_runtime_options(growth: f64, attempt_limit: u32) -> Option<()> {
    None
}

#[retry(delays(10s, next_delay), max_elapsed = 1s)] //~ no retry
fn exceed_max_elapsed_in_list(next_delay: std::time::Duration) -> Option<()> {
    None
}

#[retry(constant(15m))] //~ max_attempts
fn exceed_default_time_limit() -> Option<()> {
    None
}

fn main() {}
