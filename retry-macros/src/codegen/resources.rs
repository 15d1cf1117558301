//! Generates the uses of `budget`, `clock`, `cancel` and `interrupt`.
//!
//! ```text
//! budget = &self.budget     &(&self.budget) at each use
//! budget = &pool()          let __budget = pool();
//! cancel = stopped()        let __cancel = into_signal(stopped()); let mut __cancel = pin!(__cancel);
//! ```

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};

use super::generate_await;
use super::identifiers::*;
use crate::parse::options::Access;
use crate::plan::{Clock, EarlyPolling, Evaluation, Resource, Resources, RetryPlan};
use crate::tokens::code;

pub fn generate_setup(plan: &RetryPlan) -> TokenStream {
    let Resources { budget, clock, cancel, interrupt, early_polling, .. } = &plan.resources;
    let mut statements = match early_polling {
        EarlyPolling::Never => TokenStream::new(),
        EarlyPolling::UnlessMutable(parameters) => {
            code!(let #POLLS_EARLY = true #(&& !__retry::Probe::of(&#parameters).__retry_is_mutable())*;)
        }
    };
    let signals = || cancel.iter().chain(interrupt);
    statements.extend(budget.iter().map(|budget| generate_evaluation(budget, true)));
    statements.extend(clock.as_explicit().map(|clock| generate_evaluation(clock, false)));
    statements.extend(signals().map(|signal| generate_evaluation(signal, true)));
    if plan.is_async {
        statements.extend(signals().map(generate_signal_setup));
    }
    statements
}

/// With `rejects_guards`, a value that is evaluated once must not be a lock guard.
fn generate_evaluation(resource: &Resource, rejects_guards: bool) -> TokenStream {
    let (expression, variable) = (&resource.expression, create_resource_ident(resource));
    let (span, operand) = (variable.span(), &expression.operand);
    let check = rejects_guards
        .then(|| quote_spanned!(span=> __retry::Probe::of(&#VALUE).__retry_held(&());));
    match (expression.root_item(), resource.evaluation) {
        (Some(_), Evaluation::Once) => quote_spanned!(span=> let #variable = &(#expression);),
        // Each mention of a `const STOP: Cancel` is a new value. No type distinguishes it from a
        // `static`, but rustc rejects this pointer to it, and advises `static`.
        (Some(item), Evaluation::AtEachUse) => {
            quote_spanned!(span=> let _ = const { &#item as *const _ };)
        }
        (None, Evaluation::AtEachUse) => TokenStream::new(),
        (None, Evaluation::Once) => {
            // `let x = &lock().field;` would extend the guard's lifetime. As an argument it is an error.
            let value = match expression.access {
                Access::Value => code!(#expression),
                Access::MutableBorrow => code!(__retry::identity(#expression)),
                _ if expression.is_projection => code!(__retry::identity(&(#operand))),
                _ => code!(#operand),
            };
            // The inner `let` drops its temporaries, so a lock that it takes is free for the body.
            quote_spanned!(span=> let #variable = {
                let #VALUE = #value;
                #check
                #VALUE
            };)
        }
    }
}

fn generate_signal_setup(signal: &Resource) -> TokenStream {
    let (variable, latch) = (create_resource_ident(signal), create_latch_ident(signal));
    let future = match signal.expression.access {
        Access::Borrow => code!(&#variable),
        Access::Cancelled => code!(#variable.cancelled()),
        Access::Value | Access::MutableBorrow => code!(#variable),
    };
    let future = quote_spanned!(variable.span()=> __retry::IntoSignal::into_signal(#future));
    let pin = (signal.evaluation == Evaluation::Once)
        .then(|| code!(let #variable = #future; let mut #variable = ::core::pin::pin!(#variable);));
    code!(#pin let mut #latch = false;)
}

pub fn generate_borrow(resource: &Resource) -> TokenStream {
    let (expression, variable) = (&resource.expression, create_resource_ident(resource));
    match (expression.root_item(), resource.evaluation) {
        (Some(_), Evaluation::Once) => variable.into_token_stream(),
        (None, Evaluation::Once) => quote_spanned!(variable.span()=> &#variable),
        (_, Evaluation::AtEachUse) => quote_spanned!(variable.span()=> &(#expression)),
    }
}

/// Returns an `Option<&Budget>`.
pub fn generate_budget(plan: &RetryPlan) -> TokenStream {
    let budget = plan.resources.budget.as_ref().map(generate_borrow);
    budget.map_or(code!(__retry::None), |budget| code!(__retry::Some(#budget)))
}

/// Returns the clock that `Retries` owns. An explicit clock is instead borrowed at each use.
pub fn generate_owned_clock(plan: &RetryPlan) -> TokenStream {
    let default =
        if plan.is_async { code!(__retry::TaskClock) } else { code!(__retry::ThreadClock) };
    match &plan.resources.clock {
        Clock::Default => default,
        Clock::Explicit(_) => code!(()),
        Clock::Unused => code!(__retry::NoClock),
        Clock::UnusedWithoutStd(span, policy) => quote_spanned!(*span=> __retry::if_built_with! {
            std { #default } { const { __retry::NoClock::for_policy(&#policy) } }
        }),
    }
}

pub fn generate_clock_reference(plan: &RetryPlan) -> TokenStream {
    plan.resources.clock.as_explicit().map(generate_borrow).unwrap_or_else(|| {
        let clock = generate_owned_clock(plan);
        code!(&#clock)
    })
}

/// Passes `generate_call` a `&mut Retries` that has its clock.
pub fn generate_with_clock(
    plan: &RetryPlan,
    generate_call: impl Fn(TokenStream) -> TokenStream,
) -> TokenStream {
    let Some(clock) = plan.resources.clock.as_explicit().map(generate_borrow) else {
        return generate_call(code!(&mut #RETRIES));
    };
    let call = generate_call(code!(#RETRIES));
    code!(__retry::Retries::with_clock(&mut #RETRIES, #clock, |#RETRIES| #call))
}

/// Returns the `&Cancel` of a blocking function.
pub fn generate_blocking_cancel(cancel: &Resource) -> TokenStream {
    let borrow = generate_borrow(cancel);
    quote_spanned!(cancel.name.span()=> __retry::as_cancel(#borrow))
}

/// Returns a future that completes when `signal` is triggered.
pub fn generate_signal(plan: &RetryPlan, signal: &Resource) -> TokenStream {
    let (expression, variable) = (&signal.expression, create_resource_ident(signal));
    let (span, latch) = (variable.span(), create_latch_ident(signal));
    let future = match expression.access {
        _ if !plan.is_async => {
            let cancel = generate_blocking_cancel(signal);
            return code!(__retry::Cancel::cancelled(#cancel));
        }
        _ if signal.evaluation == Evaluation::Once => code!(&mut #variable),
        Access::Value => quote_spanned!(span=> __retry::IntoSignal::into_signal(&#expression)),
        _ => quote_spanned!(span=> __retry::IntoSignal::into_signal(#expression)),
    };
    code!(__retry::latch_signal(&mut #latch, #future))
}

/// Returns a future that completes when `cancel` or `interrupt` is triggered.
pub fn generate_stop_signal(plan: &RetryPlan) -> Option<TokenStream> {
    let signals = plan.resources.cancel.iter().chain(&plan.resources.interrupt);
    let signals = signals.map(|signal| generate_signal(plan, signal));
    signals.reduce(|cancel, interrupt| code!(__retry::Select::new(#cancel, #interrupt)))
}

/// Runs `future` in either kind of function. The value is `None` if a signal is triggered first.
pub fn generate_await_unless_stopped(plan: &RetryPlan, future: TokenStream) -> TokenStream {
    let stop = generate_stop_signal(plan).unwrap_or(code!(::core::future::pending::<()>()));
    generate_await(plan, code!(__retry::Select::new(#future, #stop)))
}

/// Awaits `future`. If `interrupt` is triggered first, the value is `if_interrupted`.
pub fn generate_await_unless_interrupted(
    plan: &RetryPlan,
    future: TokenStream,
    if_interrupted: &TokenStream,
) -> TokenStream {
    let Some(interrupt) = &plan.resources.interrupt else { return code!(#future.await) };
    let signal = generate_signal(plan, interrupt);
    // This repeats the signal's own borrow, so that a conflict is reported with the variable's name.
    let Resource { name, expression, evaluation } = interrupt;
    let operand = &expression.operand;
    let borrow = (*evaluation == Evaluation::AtEachUse && expression.access != Access::MutableBorrow && expression.root_variable().is_some())
        .then(|| quote_spanned!(name.span()=> let #INTERRUPT_BORROW = __retry::borrow_shared(&(#operand));));
    code!({
        #borrow
        let #VALUE = match #signal { #SIGNAL => __retry::Select::new(#future, #SIGNAL).await };
        match #VALUE { __retry::Some(#VALUE) => #VALUE, __retry::None => #if_interrupted }
    })
}
