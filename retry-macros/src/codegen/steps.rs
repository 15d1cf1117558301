//! Generates what follows an attempt. The runtime's `FailureHandler` yields the steps in order, and
//! one `match` runs the hook for each, either in a closure that shared code calls or in a loop.

use proc_macro2::TokenStream;
use quote::quote_spanned;

use super::attempt::{self, generate_synthetic_output};
use super::hooks::{generate_call, generate_complete_call, generate_future};
use super::hooks::{generate_interruptible_call, generate_notify, generate_statement};
use super::identifiers::*;
use super::resources::{self, generate_await_unless_stopped, generate_with_clock};
use super::sleep::{generate_sleep_after, generate_sleep_arms};
use super::{generate_break, journal};
use crate::parse::options::HookKind;
use crate::plan::{Attended, Classifier, Dispatch, FinalError, HookPlan, PanicRule};
use crate::plan::{Progress, RetryPlan};
use crate::tokens::code;

pub fn generate_progress_setup(plan: &RetryPlan) -> Option<TokenStream> {
    let Progress { span, value } = plan.progress.as_ref()?;
    Some(quote_spanned! {*span=>
        let mut #PROGRESS = { let #VALUE = #value; __retry::Probe::of(&#VALUE).__retry_track_progress(&(), #VALUE) };
    })
}

/// Returns the extra arguments of the fast path, or `None` if it needs none.
pub fn generate_fast_path_hooks(plan: &RetryPlan) -> Option<TokenStream> {
    let (arms, panic_rule) = (generate_hook_arms(plan), generate_panic_rule(plan));
    (!arms.is_empty() || plan.panic_rule != PanicRule::Default)
        .then(|| code!(, #panic_rule, &mut |#STEP| match #STEP { #arms _ => {} }))
}

/// Returns one iteration of the loop, for a plan that is not on the fast path.
pub fn generate_iteration(plan: &RetryPlan) -> TokenStream {
    let (attempt, success) = (attempt::generate_attempt(plan), generate_success(plan));
    let trace = attempt::generate_trace(
        || code!(__retry::Probe::of(__retry::FailureHandler::failure(&#HANDLER))),
    );
    let trace = trace.map(|trace| code!(let #VALUE = #trace; __retry::FailureHandler::set_trace(&mut #HANDLER, #VALUE);));
    let (steps, discard, give_up) =
        (generate_steps(plan), generate_discard(plan), generate_give_up(plan));
    let not_ready = generate_not_ready_error(plan);
    // The inner block ends before the sleep, so the failure is not held across it.
    let delay = code!({
        let mut #HANDLER = match #attempt {
            __retry::Ok(#OUTPUT) => { #success }
            __retry::Err(#HANDLER) => #HANDLER,
        };
        #trace #steps #discard #not_ready
        match __retry::FailureHandler::finish(#HANDLER) {
            __retry::Continue(#DELAY) => #DELAY,
            __retry::Break((#OUTPUT, #REASON)) => { #give_up }
        }
    });
    generate_sleep_after(plan, delay)
}

fn generate_success(plan: &RetryPlan) -> TokenStream {
    let function = attempt::generate_traced_function();
    let function = function.map_or(code!(__retry::None), |name| code!(__retry::Some(#name)));
    let budget = resources::generate_budget(plan);
    let on_recover = plan.hooks.on_recover.as_ref().map(|hook| {
        let statement = generate_statement(hook, &[INPUT]);
        code!(if let __retry::Some(#INPUT) = #VALUE { #statement })
    });
    let (close, break_call) = (journal::generate_close(plan), generate_break(plan));
    code! {
        let #VALUE = __retry::Retries::record_success(&#RETRIES, #function, #budget);
        #on_recover #close #break_call
    }
}

fn generate_panic_rule(plan: &RetryPlan) -> TokenStream {
    match plan.panic_rule {
        PanicRule::Default => code!(__retry::PanicRule::Default),
        PanicRule::OnlyForever => code!(__retry::PanicRule::OnlyForever),
        PanicRule::Explicit(catches) => code!(__retry::PanicRule::Explicit(#catches)),
    }
}

fn generate_call_options(plan: &RetryPlan) -> TokenStream {
    let (is_attended, is_durable) = (plan.hooks.attended.is_some(), plan.journal.is_some());
    let (is_cancellable, has_notify) = (plan.resources.has_signal(), plan.hooks.notify.is_some());
    let (panic_rule, budget) = (generate_panic_rule(plan), resources::generate_budget(plan));
    let delays = match plan.policy.has_delay_iterator() {
        true => code!(__retry::Some(&mut #DELAYS)),
        false => code!(__retry::None),
    };
    code!(__retry::CallOptions {
        is_attended: #is_attended,
        is_cancellable: #is_cancellable,
        is_durable: #is_durable,
        has_notify: #has_notify,
        is_shared: false,
        panic_rule: #panic_rule,
        budget: #budget,
        delays: #delays,
    })
}

fn generate_steps(plan: &RetryPlan) -> TokenStream {
    let (options, arms) = (generate_call_options(plan), generate_hook_arms(plan));
    if plan.dispatch == Dispatch::Shared {
        // Without hooks, the inlined steps reduce to a single call.
        let (function, hooks) = match arms.is_empty() {
            true => (code!(run_hooks), code!(|_| {})),
            false => (code!(run_hooks_shared), code!(&mut |#STEP| match #STEP { #arms _ => {} })),
        };
        let run_steps = generate_with_clock(plan, |retries| {
            code! {
                { __retry::FailureHandler::#function(&mut #HANDLER, #retries, #options, #hooks); }
            }
        });
        return code!(#run_steps;);
    }
    let next_step = generate_with_clock(
        plan,
        |retries| code!(__retry::FailureHandler::next_step(&mut #HANDLER, #retries, #options)),
    );
    let (signals, prompt) = (generate_sleep_arms(plan), generate_prompt_arm(plan));
    let journal = journal::generate_arms(plan);
    // The step has its own `let`, which ends the borrows in the options before the hook runs.
    code!(loop {
        let #STEP = #next_step;
        match #STEP { #arms #signals #prompt #journal __retry::Step::Finish => break, _ => {} }
    })
}

/// Returns the arms that need no access to the handler.
fn generate_hook_arms(plan: &RetryPlan) -> TokenStream {
    let mut arms = generate_inspect_arm(plan).unwrap_or_default();
    if let Some(notify) = &plan.hooks.notify {
        let call = generate_notify(plan, notify);
        arms.extend(code!(__retry::Step::Notify(#FAILURE, #DELAY, #KIND) => #call,));
    }
    if let Some(on_give_up) = &plan.hooks.on_give_up {
        let statement = generate_statement(on_give_up, &[FAILURE, REASON]);
        arms.extend(code!(__retry::Step::GiveUp(#FAILURE, #REASON) => { #statement }));
    }
    arms
}

fn generate_inspect_arm(plan: &RetryPlan) -> Option<TokenStream> {
    let generate_assignment = |hook: &HookPlan, field, if_interrupted| {
        let (check, span) = (generate_error_check(plan, hook), hook.option_span);
        let call = generate_interruptible_call(plan, hook, &[ERROR], &if_interrupted);
        quote_spanned!(span=> #check #INSPECTION.#field = #call;)
    };
    let when = plan
        .hooks
        .when
        .iter()
        .map(|hook| generate_assignment(hook, code!(is_retried), code!(true)));
    let retry_after = plan.hooks.retry_after.iter();
    let retry_after =
        retry_after.map(|hook| generate_assignment(hook, code!(retry_after), code!(__retry::None)));
    let kind = if plan.output.is_result { code!(_) } else { code!(#KIND) };
    let on_error: TokenStream = when.chain(retry_after).collect();
    let Some(Progress { span, value }) = &plan.progress else {
        return (!on_error.is_empty())
            .then(|| code!(__retry::Step::Inspect(__retry::Some(#ERROR), #INSPECTION, #kind) => { #on_error }));
    };
    let has_progressed = quote_spanned!(*span=> #PROGRESS.__retry_update(#value));
    Some(code!(__retry::Step::Inspect(#ERROR, #INSPECTION, #kind) => {
        if let __retry::Some(#ERROR) = #ERROR { #on_error }
        #INSPECTION.has_progressed = #has_progressed;
    }))
}

/// Rejects a hook that receives errors, unless `KIND` has errors.
fn generate_error_check(plan: &RetryPlan, hook: &HookPlan) -> Option<TokenStream> {
    let span = hook.option_span;
    let kind = KIND.at(span);
    (!plan.output.is_result)
        .then(|| quote_spanned!(span=> __retry::fallible::expect_errors(#kind, __retry::unnamed);))
}

fn generate_prompt_arm(plan: &RetryPlan) -> Option<TokenStream> {
    let (answer, on_return) = match plan.hooks.attended.as_ref()? {
        Attended::Handler(handler) => {
            let is_sync_closure =
                matches!(handler.hook.kind, HookKind::Closure { is_async: false, .. });
            let answer = if is_sync_closure || !plan.is_async {
                let call = generate_call(handler, &[FAILURE]);
                code!(__retry::Some(#call))
            } else {
                generate_await_unless_stopped(
                    plan,
                    generate_future(handler, &[FAILURE], code!(into_answer)),
                )
            };
            let (discard, close) = (generate_discard(plan), journal::generate_close(plan));
            let break_call = generate_break(plan);
            (answer, code!(#discard #close #break_call))
        }
        Attended::Bare => {
            let future = journal::generate_prompt(plan).unwrap_or_else(|| {
                let (function, failure) = (attempt::generate_function_name(), generate_display());
                code!(__retry::prompt_operator(__retry::FunctionName::path(#function), __retry::Retries::failure_count(&#RETRIES), &#failure))
            });
            let answer = generate_await_unless_stopped(plan, code!(#FUTURE));
            // Only a handler can answer with a value.
            (code!({ let #FUTURE = #future; #answer }), code!(match #OUTPUT {}))
        }
    };
    Some(code!(__retry::Step::Prompt(#FAILURE) => {
        let #VALUE = #answer;
        if let __retry::Some(#OUTPUT) = __retry::FailureHandler::set_answer(&mut #HANDLER, #VALUE) { #on_return }
    }))
}

/// Returns `FAILURE` as a `Display` value, whatever traits its error has.
pub fn generate_display() -> TokenStream {
    code!(__retry::DisplayFailure(#FAILURE, __retry::Probe::of(#FAILURE).__retry_format()))
}

fn generate_discard(plan: &RetryPlan) -> Option<TokenStream> {
    let hook = plan.hooks.on_discard.as_ref()?;
    let (check, statement) = (generate_error_check(plan, hook), generate_statement(hook, &[ERROR]));
    Some(code!({
        let (#ERROR, #KIND) = __retry::FailureHandler::take_discarded_error(&mut #HANDLER);
        #check
        if let __retry::Some(#ERROR) = #ERROR { #statement }
    }))
}

/// Evaluates the `error` of `until` if the call gives up on a rejected value.
fn generate_not_ready_error(plan: &RetryPlan) -> Option<TokenStream> {
    let Classifier::Until { error, .. } = &plan.classifier else { return None };
    error.explicit.as_ref()?;
    let output = generate_synthetic_output(plan, error, "NotReady");
    Some(code!(if __retry::FailureHandler::gives_up_on_value(&#HANDLER) {
        __retry::FailureHandler::replace_output(&mut #HANDLER, #output);
    }))
}

/// Ends the call with `OUTPUT`, after `map_err` or `fallback` has replaced its error.
fn generate_give_up(plan: &RetryPlan) -> TokenStream {
    let break_call = generate_break(plan);
    let (hook, result) = match &plan.hooks.final_error {
        None => return break_call,
        Some(FinalError::Fallback(hook)) => (hook, generate_complete_call(hook, &[ERROR, REASON])),
        Some(FinalError::MapErr(hook)) => {
            let error = generate_complete_call(hook, &[ERROR, REASON]);
            (hook, quote_spanned!(hook.hook.span=> __retry::Err(#error)))
        }
    };
    let output = OUTPUT.at(hook.hook.span);
    quote_spanned! {hook.hook.span=>
        let (#VALUE, #HOOK) = __retry::fallible::expect_result(#output, __retry::unnamed);
        let #OUTPUT = #HOOK(match #VALUE { __retry::Err(#ERROR) => #result, #VALUE => #VALUE });
        #break_call
    }
}
