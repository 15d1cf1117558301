//! Options that conflict with each other or have no effect.

#![allow(dead_code)]

use retry_core::retry;

#[retry(constant(1s, max_attempts = 2), max_attempts = 3)] //~ twice
fn set_max_attempts_twice() -> Option<()> {
    None
}

#[retry(constant(1s), exponential)] //~ both set the schedule
fn set_two_schedules() -> Option<()> {
    None
}

#[retry(constant(1s, factor = 2))] //~ does not apply
fn set_factor_on_constant() -> Option<()> {
    None
}

#[retry(step = 1s)] //~ linear
fn set_step_without_linear() -> Option<()> {
    None
}

#[retry(forever, max_attempts = 3)] //~ `max_attempts` cannot be combined with `forever`
fn combine_forever_with_max_attempts() -> Option<()> {
    None
}

#[retry(forever, budget = &BUDGET)] //~ `budget` cannot be combined with `forever`
fn combine_forever_with_budget() -> Option<()> {
    None
}

#[retry(forever, attended)] //~ remove `forever`
fn combine_forever_with_attended() -> Option<()> {
    None
}

#[retry(forever, on_give_up = |_, _| ())] //~ never run
fn combine_forever_with_on_give_up() -> Option<()> {
    None
}

#[retry(forever, map_err = |error, _| error)] //~ never run
fn combine_forever_with_map_err() -> Result<(), ()> {
    Ok(())
}

#[retry(reset_after = 1m)]
fn set_reset_after_without_forever() -> Option<()> {
    None
}

#[retry(attended, notify = |_, _| ())] //~ has none
fn set_notify_without_delays() -> Option<()> {
    None
}

#[retry(timeout = 1s)] //~ async fn
fn set_timeout_on_blocking_function() -> Option<()> {
    None
}

#[retry(notify = async |_, _| ())] //~ async fn
fn set_async_hook_on_blocking_function() -> Option<()> {
    None
}

#[retry(interrupt = &STOP)] //~ async fn | cancel = &STOP
fn set_interrupt_on_blocking_function() -> Option<()> {
    None
}

#[retry(classify = classify_outcome, until = ready)] //~ `until` cannot be combined with `classify`
fn set_two_classifiers() -> Option<()> {
    None
}

#[retry(timeout(1s, eror = ()))] //~ timeout(5s, error =
async fn misspell_error_argument() -> Option<()> {
    None
}

#[retry(max_attempts = 2, interrupt = std::future::pending::<()>())] //~ only the inner loop
#[retry(max_attempts = 3)]
async fn set_interrupt_on_inner_loop() {}

#[retry(map_err = |error, _| error, fallback = |_, _| Ok(()))] //~ `fallback` cannot be combined with `map_err`
fn set_two_final_hooks() -> Result<(), ()> {
    Ok(())
}

#[retry(forever, fallback = |_, _| Ok(()))] //~ never run
fn combine_forever_with_fallback() -> Result<(), ()> {
    Ok(())
}

#[retry(attended, sleep = |_| ())] //~ has none
fn set_sleep_without_delays() {}

#[retry(max_attempts = 3, final_attempt)] //~ requires `max_elapsed`
fn set_final_attempt_without_max_elapsed() {}

#[retry(delays(1s, 2s), max_attempts = 4)] //~ `max_attempts` is 4 | after 3 attempts
fn exceed_delay_count() {}

fn main() {}
