//! Generates one attempt: the user's block inside the catch boundary, and its classification.
//!
//! ```text
//! '__attempt: {
//!     GUARDS
//!     let __caught = catch(|| -> R { ARGUMENTS BLOCK });
//!     FailureHandler::classify_by_type(__caught.__retry_select_kind(..), __caught)
//! }
//! ```

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;

use super::hooks::generate_interruptible_call;
use super::identifiers::*;
use super::resources::{generate_await_unless_interrupted, generate_signal};
use super::{arguments, journal, policy, restore};
use crate::plan::{Classifier, EarlyPolling, RetryPlan, ReturnRule, SyntheticError};
use crate::tokens::code;

/// Returns an expression of type `Result<Output, FailureHandler>`. The `fresh` places are restored
/// when it ends, unless it is `Ok`.
pub fn generate_attempt(plan: &RetryPlan) -> TokenStream {
    let restores = &plan.variables.restores;
    let resumption = journal::generate_resumption(plan);
    let (guards, commits) =
        (restore::generate_guards(restores), restore::generate_commits(restores));
    let expiration = plan.timeout.as_ref().filter(|timeout| timeout.may_be_zero).map(|timeout| {
        let output = generate_synthetic_output(plan, &timeout.error, "TimedOut");
        code!(if __retry::Duration::is_zero(&#TIMEOUT) {
            break #ATTEMPT_BLOCK __retry::Err(__retry::FailureHandler::for_zero_timeout(#output));
        })
    });
    let can_break = resumption.is_some() || expiration.is_some() || plan.interrupt_error.is_some();
    let label = can_break.then(|| code!(#ATTEMPT_BLOCK:));
    let (caught, mut classified) = (generate_catch(plan), generate_classification(plan));
    if !restores.is_empty() {
        classified = code! {
            let #CLASSIFIED = #classified;
            if let __retry::Ok(#OUTPUT) = #CLASSIFIED { #commits __retry::Ok(#OUTPUT) } else { #CLASSIFIED }
        };
    }
    code!(#label { #resumption #guards #expiration let #CAUGHT = #caught; #classified })
}

pub fn generate_timeout(plan: &RetryPlan) -> Option<TokenStream> {
    let limit = policy::generate_duration(&plan.timeout.as_ref()?.limit);
    Some(code!(let #TIMEOUT = #limit;))
}

/// Returns an expression of type `Caught<Output>`.
pub fn generate_catch(plan: &RetryPlan) -> TokenStream {
    let (body, output) = (&plan.body, &plan.output);
    let (start, bindings) =
        (journal::generate_attempt_start(plan), arguments::generate_bindings(&plan.variables));
    let is_durable = plan.journal.is_some();
    // The parentheses stop `unused_braces` from reporting the user's block.
    if !plan.is_async {
        let caught = code!(__retry::catch(|| -> #output { #start #bindings (#body) }));
        return if is_durable { journal::generate_scoped_expression(caught) } else { caught };
    }
    // The unreachable `return` gives `?` and the body's own `return`s their type.
    let never = quote_spanned!(output.span=> __retry::never::<#output>());
    let mut future =
        code!(__retry::catch_async(async { if false { return #never; } #start #bindings (#body) }));
    if is_durable {
        future = journal::generate_scoped_future(future);
    }
    if plan.timeout.is_some() {
        future = code!(__retry::timeout(#future, __retry::to_nanos(#TIMEOUT)));
    }
    if let (EarlyPolling::UnlessMutable(_), Some(cancel)) =
        (&plan.resources.early_polling, &plan.resources.cancel)
    {
        let cancel = generate_signal(plan, cancel);
        future = code!(__retry::Select::poll_alongside(#future, #cancel, #POLLS_EARLY));
    }
    let caught = generate_await_unless_interrupted(plan, future, &generate_interruption(plan));
    let Some(timeout) = &plan.timeout else { return caught };
    let output = generate_synthetic_output(plan, &timeout.error, "TimedOut");
    code!({
        let #VALUE = #caught;
        match #VALUE {
            __retry::Some(#CAUGHT) => #CAUGHT,
            __retry::None => __retry::Caught::from_output(#output),
        }
    })
}

/// Returns the marker for how `CAUGHT`'s type fails.
pub fn generate_return_kind(plan: &RetryPlan) -> TokenStream {
    let span = plan.output.span;
    let rule = match plan.return_rule {
        ReturnRule::ByType => "ByType",
        ReturnRule::TestsValues => "TestsValues",
        ReturnRule::CatchesPanics => "CatchesPanics",
        ReturnRule::InheritsCatchPanics => "InheritsCatchPanics",
        ReturnRule::PropagatesPanics => "PropagatesPanics",
    };
    let (caught, rule) = (CAUGHT.at(span), Ident::new(rule, span));
    quote_spanned!(span=> #caught.__retry_select_kind(__retry::return_rule::#rule, 0))
}

/// Returns the function name and the error formatter for `tracing` events. `generate_probe`
/// returns a `Probe` of the failure's type.
pub fn generate_trace(generate_probe: impl FnOnce() -> TokenStream) -> Option<TokenStream> {
    let function = generate_traced_function()?;
    let probe = generate_probe();
    Some(code!(__retry::Some((#function, #probe.__retry_trace()))))
}

pub fn generate_traced_function() -> Option<TokenStream> {
    // A unit test compares the expansion with the docs, which show the default features.
    cfg!(all(feature = "tracing", not(test))).then(generate_function_name)
}

pub fn generate_function_name() -> TokenStream {
    code!(__retry::FunctionName::of(&|| {}))
}

/// Returns the output for an option that fails the call: its `error`, or else this `RetryError`.
pub fn generate_synthetic_output(
    plan: &RetryPlan,
    error: &SyntheticError,
    variant: &str,
) -> TokenStream {
    let (span, output) = (error.span, &plan.output);
    let (is_interrupt, variant) = (variant == "Cancelled", Ident::new(variant, span));
    match &error.explicit {
        Some(error) => quote_spanned!(span=> __retry::identity::<#output>(__retry::Err(#error))),
        None => quote_spanned! {span=>
            __retry::fallible::Fallible::<_, #is_interrupt>::from_retry_error(__retry::RetryError::#variant, __retry::unnamed)
        },
    }
}

/// Ends an attempt that is running or being classified.
fn generate_interruption(plan: &RetryPlan) -> TokenStream {
    let Some(error) = &plan.interrupt_error else { return TokenStream::new() };
    let output = generate_synthetic_output(plan, error, "Cancelled");
    code!(break #ATTEMPT_BLOCK __retry::Err(__retry::FailureHandler::for_interrupt(#output, &mut #RETRIES)))
}

fn generate_classification(plan: &RetryPlan) -> TokenStream {
    let kind = generate_return_kind(plan);
    let call_hook =
        |hook| generate_interruptible_call(plan, hook, &[INPUT], &generate_interruption(plan));
    let (kind, verdict, retained) = match &plan.classifier {
        Classifier::ReturnType => {
            return code!(__retry::FailureHandler::classify_by_type(#kind, #CAUGHT));
        }
        Classifier::Classify(hook) => {
            (code!(__retry::to_classified(#kind)), call_hook(hook), code!(__retry::None))
        }
        Classifier::Until { predicate, error } => {
            let is_ready = call_hook(predicate);
            let verdict =
                code!(if #is_ready { __retry::Verdict::Done } else { __retry::Verdict::Retry });
            let retained = match error.explicit {
                Some(_) => code!(__retry::None),
                None => {
                    quote_spanned!(error.span=> __retry::fallible::retain_not_ready(#KIND, __retry::unnamed))
                }
            };
            (kind, verdict, retained)
        }
    };
    let read_only_borrows = restore::generate_read_only_borrows(&plan.variables.restores);
    code!({
        #read_only_borrows
        let #KIND = #kind;
        let #VALUE: __retry::Verdict = match __retry::Caught::get_predicate_input(&#CAUGHT, #KIND) {
            __retry::Some(#INPUT) => #verdict,
            __retry::None => __retry::Verdict::Retry,
        };
        __retry::FailureHandler::classify_by_verdict(#KIND, #CAUGHT, #VALUE, #retained)
    })
}
