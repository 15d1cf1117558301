//! Generates the sleep between attempts, and the signal checks around it.

use proc_macro2::TokenStream;

use super::hooks::{generate_future, generate_statement};
use super::identifiers::*;
use super::resources::{self, generate_await_unless_stopped, generate_with_clock};
use crate::plan::RetryPlan;
use crate::tokens::code;

/// Evaluates `delay`, which is an `Option<Duration>`, and sleeps unless a step already did.
pub fn generate_sleep_after(plan: &RetryPlan, delay: TokenStream) -> TokenStream {
    let restart_timer = plan.hooks.sleep.as_ref().map(|_| {
        let call = generate_with_clock(
            plan,
            |retries| code!(__retry::Retries::restart_attempt_timer(#retries)),
        );
        code!(#call;)
    });
    if plan.sleeps_in_step() {
        return code!(let _ = #delay; #restart_timer);
    }
    match (&plan.hooks.sleep, plan.is_async) {
        (None, true) => {
            // The delay is not stored in the future.
            let clock = resources::generate_clock_reference(plan);
            code!({ let #DELAY = #delay; __retry::YieldingSleep::new(#clock, #DELAY) }.await;)
        }
        _ => {
            let sleep = generate_sleep(plan);
            code!(let #DELAY = #delay; #sleep; #restart_timer)
        }
    }
}

/// Returns the arms for a call that sleeps while it holds its failure.
pub fn generate_sleep_arms(plan: &RetryPlan) -> Option<TokenStream> {
    if !plan.sleeps_in_step() {
        return None;
    }
    let sleep = generate_sleep(plan);
    let Some(stop) = resources::generate_stop_signal(plan) else {
        return Some(code!(__retry::Step::Sleep(#DELAY) => { #sleep; }));
    };
    let (is_triggered, ends_sleep) = match &plan.resources.cancel {
        // A blocking function's signal is a `Cancel`, which can be read without a listener.
        Some(cancel) if !plan.is_async => {
            let cancel = resources::generate_blocking_cancel(cancel);
            let is_triggered = code!(__retry::Cancel::is_cancelled(#cancel));
            let ends_sleep = if plan.hooks.sleep.is_some() {
                code!(#is_triggered || { #sleep; #is_triggered })
            } else {
                let clock = resources::generate_clock_reference(plan);
                code!(__retry::sleep_unless_cancelled(#clock, #DELAY, #cancel))
            };
            (is_triggered, ends_sleep)
        }
        _ => {
            let (future, slept) =
                (generate_sleep_future(plan), generate_await_unless_stopped(plan, code!(#FUTURE)));
            (
                code!(__retry::is_triggered(#stop)),
                code!({ let #FUTURE = #future; __retry::Option::is_none(&#slept) }),
            )
        }
    };
    Some(code! {
        __retry::Step::CheckCancelled => #HANDLER.sequence.is_cancelled = #is_triggered,
        __retry::Step::Sleep(#DELAY) => #HANDLER.sequence.is_cancelled = #ends_sleep,
    })
}

/// Sleeps for `DELAY`, which is an `Option<Duration>`.
fn generate_sleep(plan: &RetryPlan) -> TokenStream {
    if plan.is_async {
        let future = generate_sleep_future(plan);
        return code!({ let #FUTURE = #future; #FUTURE.await });
    }
    let Some(hook) = &plan.hooks.sleep else {
        let clock = resources::generate_clock_reference(plan);
        return code!(__retry::sleep_blocking(#clock, #DELAY));
    };
    let statement = generate_statement(hook, &[DELAY]);
    code!(if let __retry::Some(#DELAY) = #DELAY { #statement })
}

fn generate_sleep_future(plan: &RetryPlan) -> TokenStream {
    let Some(hook) = &plan.hooks.sleep else {
        let clock = resources::generate_clock_reference(plan);
        return code!(__retry::YieldingSleep::new(#clock, #DELAY));
    };
    let future = generate_future(hook, &[DELAY], code!(into_sleep));
    // Some timers have an output, such as the time at which they expired.
    let statement = match hook.hook.is_async() {
        true => generate_statement(hook, &[DELAY]),
        false => code!(let _ = #future.await;),
    };
    code!(__retry::YieldingSleep::from_future(async {
        if let __retry::Some(#DELAY) = #DELAY { #statement }
    }))
}
