//! Unknown option names, and known options with invalid syntax.

#![allow(dead_code)]

use retry_core::retry;

#[retry(exponential(initial = 1s, max_atempts = 5))] //~ max_atempts | max_attempts = 5
fn misspell_max_attempts() -> Option<()> {
    None
}

#[retry(exponental(initial = 1s))] //~ write `exponential(
fn misspell_schedule() -> Option<()> {
    None
}

#[retry(exponential(multiplier = 2.0))] //~ factor = 2.0
fn use_multiplier() -> Option<()> {
    None
}

#[retry(max_tries = 3)] //~ max_attempts
fn use_max_tries() -> Option<()> {
    None
}

#[retry(max_interval = 1s)] //~ max_delay
fn use_max_interval() -> Option<()> {
    None
}

#[retry(randomization = 0.5)] //~ jitter
fn use_randomization() -> Option<()> {
    None
}

#[retry(max_retries = 3)] //~ 3 retries are `max_attempts = 4`
fn use_max_retries() -> Option<()> {
    None
}

#[retry(delay = 1s)] //~ constant(1s)
fn use_delay() -> Option<()> {
    None
}

#[retry(xyzzy)] //~ the options are
fn use_name_without_suggestion() -> Option<()> {
    None
}

#[retry(3)] //~ max_attempts = 5
fn omit_option_name() -> Option<()> {
    None
}

#[retry(max_attempts)] //~ max_attempts = 5
fn omit_value() -> Option<()> {
    None
}

#[retry(max_attempts(5))] //~ max_attempts = 5
fn use_call_syntax() -> Option<()> {
    None
}

#[retry(max_attempts = 5 jitter = full)] //~ comma
fn omit_comma() -> Option<()> {
    None
}

#[retry(exponential(100ms))] //~ initial = 100ms
fn pass_positional_argument() -> Option<()> {
    None
}

#[retry(constant = 1s)] //~ constant(1s)
fn assign_to_schedule() -> Option<()> {
    None
}

#[retry(constant)] //~ constant(1s)
fn omit_constant_delay() -> Option<()> {
    None
}

#[retry(delays())] //~ delays(1s, 5s)
fn pass_empty_delay_list() -> Option<()> {
    None
}

#[retry(forever = true)] //~ `forever`
fn assign_to_forever() -> Option<()> {
    None
}

#[retry(exponential(notify = log))] //~ beside
fn nest_hook_in_schedule() -> Option<()> {
    None
}

#[retry(notify = |failure| ())] //~ failure, delay
fn omit_hook_parameter() -> Option<()> {
    None
}

#[retry(when = "is_transient")] //~ when = 
fn quote_hook_path() -> Option<()> {
    None
}

#[retry(catch_panics)] //~ catch_panics = true
fn omit_catch_panics_value() -> Option<()> {
    None
}

#[retry(attempt = 3)] //~ max_attempts
fn use_attempt_as_limit() -> Option<()> {
    None
}

#[retry(keep = x)] //~ keep(parameter)
fn assign_to_keep() -> Option<()> {
    None
}

#[retry(crate = "retry_core")] //~ crate = path
fn quote_crate_path() -> Option<()> {
    None
}

// After an option error, the macro still emits the function and binds `n`.
#[retry(attempt = n, max_atempts = 5)] //~ max_attempts
fn call_rejected_function() -> Option<u32> {
    Some(n + misspell_max_attempts().map_or(0, |()| 1))
}

fn main() {}
