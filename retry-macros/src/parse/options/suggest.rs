//! Errors for an unknown option, or for a known option with the wrong syntax.

use proc_macro2::{Ident, Span};
use syn::Error;

use super::spec::{OPTIONS, find_option};

/// Each option's names in other libraries.
const ALIASES: &[(&str, &str)] = &[
    ("exponential", "exp expo exponential_backoff wait_exponential"),
    ("constant", "fixed fixed_backoff fixed_interval interval wait wait_fixed"),
    ("linear", "linear_backoff"),
    ("fibonacci", "fib fibo fibonacci_backoff"),
    ("delays", "intervals waits"),
    ("backoff", "policy strategy schedule config"),
    ("initial", "initial_interval initial_delay min_delay min_interval base_delay start min"),
    ("factor", "multiplier base exp_base backoff_factor growth"),
    ("step", "increment"),
    ("jitter", "randomization randomization_factor randomisation randomize map"),
    ("max_delay", "max_interval max_wait max_backoff cap"),
    ("max_attempts", "max_tries tries attempts stop_after_attempt limit"),
    ("max_elapsed", "max_elapsed_time max_time total_delay deadline stop_after_delay"),
    ("forever", "infinite unlimited always without_max_times"),
    ("reset_after", "reset"),
    ("cancel", "cancellation shutdown stop"),
    ("interrupt", "abort"),
    ("when", "if retry_if on retry_on condition predicate filter permanent transient"),
    ("until", "retry_if_result"),
    ("map_err", "map_error"),
    ("fallback", "or_else default retry_error_callback"),
    ("classify", "verdict"),
    ("notify", "retry_notify on_retry on_backoff on_error before_sleep log"),
    ("on_give_up", "on_failure giveup"),
    ("attended", "interactive"),
    ("catch_panics", "catch_unwind panics"),
    ("timeout", "attempt_timeout"),
    ("fresh", "clone"),
    ("durable", "persist"),
    ("clock", "sleeper"),
];

/// Option names from other libraries. Each has its own suggestion, because the example of the
/// matching option would be misleading.
const MISLEADING_ALIASES: &[(&str, &str)] = &[
    (
        "max_retries retries max_times times take",
        "write `max_attempts`, which counts the first call too: 3 retries are `max_attempts = 4`",
    ),
    ("delay from_millis", "write `constant(1s)`, or `initial = 1s` for an increasing delay"),
    ("exponential_builder", "write `exponential(initial = 1s, max_delay = 60s, max_attempts = 4)`"),
    ("constant_builder", "write `constant(1s, max_attempts = 4)`"),
    ("fibonacci_builder", "write `fibonacci(initial = 1s, max_delay = 60s, max_attempts = 4)`"),
    ("without_max_delay", "omit `max_delay`; a named schedule has no cap without `forever`"),
    (
        "adjust",
        "write `classify`, whose `Verdict::RetryAfterExactly` sets the delay, or `retry_after` to extend it",
    ),
    ("jitter_seed", "write `clock = &CLOCK`, whose `seed` method seeds the jitter"),
    (
        "context retryable_with_context",
        "write `cancel = &STOP` to stop a call; to share state, take `&mut self` or a `&mut`",
    ),
];

pub fn create_usage_error(option: &Ident, span: Span) -> Error {
    let example = find_option(&option.to_string()).map_or("", |option| option.example);
    Error::new(span, format!("write `{option}` like this: `{example}`"))
}

pub fn create_unknown_option_error(name: &Ident) -> Error {
    let names: Vec<_> = OPTIONS.iter().map(|option| option.name).collect();
    let advice =
        find_suggestion(name).unwrap_or_else(|| format!("the options are {}", names.join(", ")));
    Error::new(name.span(), format!("unknown option `{name}`; {advice}"))
}

/// Returns the suggestion for the known name with the least edit distance to `name`, if any is close.
pub fn find_suggestion(name: &Ident) -> Option<String> {
    let name = normalize_name(&name.to_string());
    let (mut least_distance, mut suggestion) = (name.len() / 3 + 1, None);
    let mut compare_names = |candidates: &str, advice: &str| {
        for candidate in candidates.split_whitespace() {
            let distance = strsim::osa_distance(&name, &normalize_name(candidate));
            if distance < least_distance {
                (least_distance, suggestion) = (distance, Some(advice.into()));
            }
        }
    };
    for option in OPTIONS {
        compare_names(option.name, &format!("write `{}`", option.example));
    }
    for (option, aliases) in ALIASES {
        compare_names(aliases, &format!("write `{}`", find_option(option)?.example));
    }
    for (aliases, advice) in MISLEADING_ALIASES {
        compare_names(aliases, advice);
    }
    suggestion
}

/// Maps `max_tries`, `with_max_tries` and `WithMaxTries` to the same string.
fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace('_', "").trim_start_matches("with").into()
}
