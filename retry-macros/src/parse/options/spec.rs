//! The name of each option, with an example for error messages.

pub struct OptionSpec {
    pub name: &'static str,
    /// Printed between backticks.
    pub example: &'static str,
    /// Whether it may also be written inside the parentheses of a schedule or `forever`.
    pub is_nestable: bool,
}

const fn top_level(name: &'static str, example: &'static str) -> OptionSpec {
    OptionSpec { name, example, is_nestable: false }
}

const fn nestable(name: &'static str, example: &'static str) -> OptionSpec {
    OptionSpec { name, example, is_nestable: true }
}

#[rustfmt::skip]
pub const OPTIONS: &[OptionSpec] = &[
    top_level("exponential", "exponential(initial = 100ms, factor = 2.0)"),
    top_level("constant", "constant(1s)"),
    top_level("linear", "linear(initial = 1s, step = 2s)"),
    top_level("fibonacci", "fibonacci(initial = 1s)"),
    top_level("delays", "delays(1s, 5s)"),
    top_level("backoff", "backoff = POLICY"),
    nestable("initial", "initial = 100ms"),
    nestable("factor", "factor = 2.0"),
    nestable("step", "step = 2s"),
    nestable("jitter", "jitter = 0.5` or `jitter = full"),
    nestable("max_delay", "max_delay = 30s"),
    nestable("max_attempts", "max_attempts = 5"),
    nestable("max_elapsed", "max_elapsed = 30s"),
    nestable("final_attempt", "max_elapsed = 30s, final_attempt"),
    top_level("forever", "forever` or `forever(initial = 1s)"),
    nestable("reset_after", "reset_after = 10m"),
    top_level("progress", "progress = bytes_received"),
    top_level("budget", "budget = &BUDGET"),
    top_level("cancel", "cancel = &STOP"),
    top_level("interrupt", "interrupt = signal` or `interrupt(signal, error = MyError::Stopped)"),
    top_level("when", "when = |error| is_transient(error)"),
    top_level("until", "until = |value| is_ready(value)` or `until(is_ready, error = MyError::NotReady)"),
    top_level("retry_after", "retry_after = |error| error.hint()"),
    top_level("classify", "classify = |outcome| Verdict::Retry"),
    top_level("notify", "notify = |failure, delay| log(failure, delay)"),
    top_level("on_discard", "on_discard = |error| errors.push(error)"),
    top_level("on_give_up", "on_give_up = |failure, reason| log(failure, reason)"),
    top_level("on_recover", "on_recover = |attempts| log(attempts)"),
    top_level("map_err", "map_err = |error, reason| error.context(reason)"),
    top_level("fallback", "fallback = |error, reason| Ok(DEFAULT)"),
    top_level("sleep", "sleep = |delay| timer.sleep(delay)`; for a fixed delay, write `constant(1s)"),
    top_level("attended", "attended = |failure| Answer::Retry"),
    top_level("catch_panics", "catch_panics = true` or `catch_panics = false"),
    top_level("timeout", "timeout = 5s` or `timeout(5s, error = MyError::TimedOut)"),
    top_level("attempt", "attempt = n`, which binds the attempt number; the limit is `max_attempts"),
    top_level("keep", "keep(parameter)` or `keep(self.field)"),
    top_level("fresh", "fresh(parameter)` or `fresh(self.field)"),
    top_level("durable", "durable = \"key\"` or `durable(\"key\", name = \"send_email\")"),
    top_level("clock", "clock = &CLOCK"),
    top_level("crate", "crate = path::to::retry_core"),
];

pub fn find_option(name: &str) -> Option<&'static OptionSpec> {
    OPTIONS.iter().find(|option| option.name == name)
}
