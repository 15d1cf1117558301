//! Generates what `durable` adds to the loop. A resumed call skips the body in its first iteration,
//! and runs the remaining steps of its last failure. So does a call that cannot open its record.

use proc_macro2::TokenStream;
use quote::quote_spanned;

use super::attempt::{generate_function_name, generate_synthetic_output};
use super::generate_await;
use super::identifiers::*;
use super::resources::{generate_signal, generate_stop_signal, generate_with_clock};
use super::steps::generate_display;
use crate::plan::{Attended, Journal, RetryPlan, SyntheticError};
use crate::tokens::code;

/// Declares `JOURNAL`, and `RESUMPTION`, which is `None` if the first attempt may run.
pub fn generate_open(plan: &RetryPlan) -> Option<TokenStream> {
    let Journal { span, key, name, .. } = plan.journal.as_ref()?;
    let (function, is_async) = (generate_function_name(), plan.is_async);
    let name = name.as_ref().map_or(code!(__retry::None), |name| code!(__retry::Some(#name)));
    let is_bare_attended = matches!(plan.hooks.attended, Some(Attended::Bare));
    let options = code!(__retry::JournalOptions {
        function: __retry::FunctionName::path(#function),
        name: #name,
        is_async: #is_async,
        is_bare_attended: #is_bare_attended,
    });
    let journal = quote_spanned!(*span=> __retry::Journal::new(&(#key), #options, #FALLIBILITY, __retry::unnamed));
    let (capture_state, stop) = (generate_capture_state(plan), generate_stop_future(plan));
    let open = generate_await(plan, code!(__retry::Journal::open(&mut #JOURNAL, #stop)));
    let resume = generate_with_clock(
        plan,
        |retries| code!(__retry::Journal::resume(&mut #JOURNAL, #retries)),
    );
    let write_ahead = generate_update(plan, code!(__retry::RecordUpdate::Attempt));
    Some(code! {
        let #FALLIBILITY = ::core::marker::PhantomData;
        let mut #JOURNAL = #journal;
        #capture_state
        let #VALUE = #open;
        let mut #RESUMPTION = match #VALUE {
            __retry::Ok(()) => #resume,
            __retry::Err(#REASON) => __retry::Some(__retry::Resumption::GiveUp(#REASON)),
        };
        if __retry::Option::is_none(&#RESUMPTION) {
            #capture_state
            if let __retry::Err(#REASON) = #write_ahead {
                #RESUMPTION = __retry::Some(__retry::Resumption::GiveUp(#REASON));
            }
        }
    })
}

/// The hooks of a resumed call refer to the attempt that an earlier process made.
pub fn generate_attempt_number(plan: &RetryPlan, number: TokenStream) -> TokenStream {
    if plan.journal.is_none() {
        return number;
    }
    code!(match &#RESUMPTION {
        __retry::Some(#VALUE) => __retry::Resumption::get_attempt_number(#VALUE, &#RETRIES),
        __retry::None => #number,
    })
}

/// Ends the attempt block of a resumed call before the body runs.
pub fn generate_resumption(plan: &RetryPlan) -> Option<TokenStream> {
    let journal = plan.journal.as_ref()?;
    // Under `forever` no limit can end the call, so its error type needs no `From<RetryError>`.
    let output = if journal.can_give_up {
        let error = SyntheticError { span: journal.span, explicit: None };
        let output = generate_synthetic_output(plan, &error, "GaveUp");
        code!(__retry::Some(#output))
    } else {
        code!(__retry::None)
    };
    Some(code!(if let __retry::Some(#VALUE) = __retry::Option::take(&mut #RESUMPTION) {
        break #ATTEMPT_BLOCK __retry::Err(__retry::FailureHandler::for_resumption(#output, #VALUE));
    }))
}

pub fn generate_attempt_start(plan: &RetryPlan) -> Option<TokenStream> {
    plan.journal.as_ref().map(|_| code!(__retry::Journal::mark_attempt_started(&mut #JOURNAL);))
}

/// Evaluates `expression` in the key's scope, where a nested call on the key is rejected.
pub fn generate_scoped_expression(expression: TokenStream) -> TokenStream {
    code!(({ let #SCOPE_GUARD = __retry::Journal::get_scope(&#JOURNAL).enter(); #expression }))
}

/// Returns a future that polls `future` in the key's scope.
pub fn generate_scoped_future(future: TokenStream) -> TokenStream {
    code!(__retry::InKeyScope::new(__retry::Journal::get_scope(&#JOURNAL), #future))
}

pub fn generate_prompt(plan: &RetryPlan) -> Option<TokenStream> {
    plan.journal.as_ref().map(|_| code!(__retry::Journal::ask(&mut #JOURNAL)))
}

pub fn generate_arms(plan: &RetryPlan) -> Option<TokenStream> {
    plan.journal.as_ref()?;
    let (failure, capture_state) = (generate_display(), generate_capture_state(plan));
    let (update, interruption) =
        (generate_update(plan, code!(#UPDATE)), generate_interruption(plan));
    Some(code! {
        __retry::Step::UpdateRecord(#FAILURE, #UPDATE) => {
            __retry::Journal::capture_failure(&mut #JOURNAL, #UPDATE, &#failure);
            #capture_state
            if let __retry::Err(#REASON) = #update {
                __retry::FailureHandler::give_up(&mut #HANDLER, #REASON);
            }
        }
        __retry::Step::ReplaceOutput(#ERROR) => #interruption {
            let #PROBE = __retry::FailureHandler::probe_output(&#HANDLER);
            if let __retry::Some(#OUTPUT) = #PROBE.__retry_try_fail(#FALLIBILITY, #ERROR) {
                __retry::FailureHandler::replace_output(&mut #HANDLER, #OUTPUT);
            }
        }
    })
}

/// Returns `if .. { .. } else`, for a call that `interrupt` ends before its first attempt.
fn generate_interruption(plan: &RetryPlan) -> Option<TokenStream> {
    let output = generate_synthetic_output(plan, plan.interrupt_error.as_ref()?, "Cancelled");
    let signal = generate_signal(plan, plan.resources.interrupt.as_ref()?);
    Some(code! {
        if __retry::FailureHandler::gives_up_as_cancelled(&#HANDLER) && __retry::is_triggered(#signal) {
            __retry::FailureHandler::replace_output(&mut #HANDLER, #output);
        } else
    })
}

/// Removes the record of a call that has its output. A failure to do so is only logged.
pub fn generate_close(plan: &RetryPlan) -> Option<TokenStream> {
    plan.journal.as_ref()?;
    let update = generate_update(plan, code!(__retry::RecordUpdate::Remove));
    Some(code!(let _ = #update;))
}

fn generate_capture_state(plan: &RetryPlan) -> TokenStream {
    let call = generate_with_clock(
        plan,
        |retries| code!(__retry::Journal::capture_state(&mut #JOURNAL, #retries)),
    );
    code!(#call;)
}

/// Returns an expression of type `Result<(), GiveUp>`.
fn generate_update(plan: &RetryPlan, update: TokenStream) -> TokenStream {
    let stop = generate_stop_future(plan);
    generate_await(plan, code!(__retry::Journal::update_record(&mut #JOURNAL, #update, #stop)))
}

fn generate_stop_future(plan: &RetryPlan) -> TokenStream {
    generate_stop_signal(plan).unwrap_or(code!(::core::future::pending::<()>()))
}
