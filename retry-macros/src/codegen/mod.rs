//! Generates the loop from a [`RetryPlan`]. Nothing here can fail.
//!
//! ```text
//! POLICY; RESOURCES; TYPE CHECKS; let mut retries = ..;
//! 'call: loop {
//!     {
//!         ATTEMPT; STEPS;
//!         match CONTROL_FLOW { Continue(delay) => SLEEP, Break(output) => break 'call output }
//!     }.await;
//! }
//! ```

mod arguments;
mod attempt;
mod hooks;
mod identifiers;
mod journal;
mod policy;
mod resources;
mod restore;
mod sleep;
mod steps;

use proc_macro2::{Ident, Span, TokenStream};

use self::identifiers::*;
use crate::plan::{AttemptNumber, Dispatch, RequiredFeature, RetryPlan};
use crate::tokens::code;

/// Returns statements that end with an expression for the call's outcome.
pub fn generate_statements(plan: &RetryPlan) -> TokenStream {
    let policy = policy::generate_declarations(&plan.policy);
    let resources = resources::generate_setup(plan);
    let progress = steps::generate_progress_setup(plan);
    let checks = arguments::generate_checks(&plan.variables);
    let (state, journal) = (generate_state(plan), journal::generate_open(plan));
    let (number, timeout) = (generate_attempt_number(plan), attempt::generate_timeout(plan));
    let iteration = match plan.dispatch {
        Dispatch::FastPath => generate_fast_path(plan),
        Dispatch::Shared | Dispatch::Inline => steps::generate_iteration(plan),
    };
    let statements = code! {
        #policy #resources #progress #checks #state #journal
        #CALL_LOOP: loop { #number #timeout #iteration }
    };
    let statements = match &plan.required_feature {
        Some(RequiredFeature { name, error }) => {
            let (name, error) = (Ident::new(name, Span::mixed_site()), error.to_compile_error());
            code!(__retry::if_built_with! { #name { #statements } { #error } })
        }
        None => statements,
    };
    let runtime_path = &plan.runtime_path;
    code!(use #runtime_path::__private as __retry; #statements)
}

fn generate_state(plan: &RetryPlan) -> TokenStream {
    if plan.dispatch == Dispatch::FastPath && !plan.policy.may_need_start {
        return match plan.is_async {
            true => code!(let mut #RETRIES = __retry::AsyncState::None;),
            false => code!(let mut #RETRIES = __retry::BlockingState::None;),
        };
    }
    let policy = policy::generate_reference(&plan.policy);
    let clock = resources::generate_owned_clock(plan);
    if plan.dispatch == Dispatch::FastPath {
        return code!(let mut #RETRIES = __retry::init_state(#policy, #clock););
    }
    let begin =
        resources::generate_with_clock(plan, |retries| code!(__retry::Retries::begin(#retries)));
    code!(let mut #RETRIES = __retry::Retries::new(#policy, #clock); #begin;)
}

fn generate_attempt_number(plan: &RetryPlan) -> Option<TokenStream> {
    let AttemptNumber { name, may_be_unused } = plan.attempt_number.as_ref()?;
    let number = match plan.dispatch {
        Dispatch::FastPath => code!(__retry::get_attempt_number(&#RETRIES)),
        _ => journal::generate_attempt_number(
            plan,
            code!(__retry::Retries::attempt_number(&#RETRIES)),
        ),
    };
    let mark_used = may_be_unused.then(|| code!(let _ = &#name;));
    Some(code!(let #name = #number; #mark_used))
}

/// The inner block ends before the sleep is awaited, so the failure is not held across it.
fn generate_fast_path(plan: &RetryPlan) -> TokenStream {
    let (caught, kind) = (attempt::generate_catch(plan), attempt::generate_return_kind(plan));
    let policy = policy::generate_reference(&plan.policy);
    let trace = attempt::generate_trace(|| code!(__retry::Probe::for_failure_of(#kind)));
    let trace = trace.unwrap_or(code!(__retry::None));
    let hooks = steps::generate_fast_path_hooks(plan);
    let function = match (hooks.is_some(), plan.is_async) {
        (false, false) => code!(handle_attempt),
        (false, true) => code!(handle_attempt_async),
        (true, false) => code!(handle_attempt_with_hooks),
        (true, true) => code!(handle_attempt_with_hooks_async),
    };
    let (break_call, await_sleep) = (generate_break(plan), plan.is_async.then(|| code!(.await)));
    code!({
        let #CAUGHT = #caught;
        match __retry::#function(&mut #RETRIES, #policy, #trace, #kind, #CAUGHT #hooks) {
            __retry::Continue(#FUTURE) => #FUTURE,
            __retry::Break(#OUTPUT) => #break_call,
        }
    } #await_sleep;)
}

/// Ends the call with `OUTPUT`.
fn generate_break(plan: &RetryPlan) -> TokenStream {
    if plan.output.is_never { code!(match #OUTPUT {}) } else { code!(break #CALL_LOOP #OUTPUT) }
}

/// Runs `future` to completion in either kind of function.
fn generate_await(plan: &RetryPlan, future: TokenStream) -> TokenStream {
    if plan.is_async { code!(#future.await) } else { code!(__retry::block_on(#future)) }
}
