//! Generates calls to hooks.
//!
//! ```text
//! |error| error.is_timeout()   { let error = ARGUMENT; error.is_timeout() }
//! async |error| fix(error)     async { let error = ARGUMENT; fix(error) }.await
//! is_timeout                   (is_timeout)(ARGUMENT)
//! ```
//!
//! A `let` gives a closure's parameters their types without a helper trait, which would stop an
//! async closure's future from being `Send`. A direct call lets a function's arguments coerce.

use proc_macro2::TokenStream;
use quote::{format_ident, quote_spanned};
use syn::Pat;

use super::identifiers::*;
use super::journal;
use super::resources::generate_await_unless_interrupted;
use crate::parse::options::{Hook, HookKind};
use crate::plan::{CallForm, HookPlan, RetryPlan};
use crate::tokens::{code, mixed_site_at};

/// Returns the call without awaiting it. A wrong argument type is reported at the hook.
pub fn generate_call(plan: &HookPlan, arguments: &[Variable]) -> TokenStream {
    apply_key_scope(plan, generate_unscoped_call(plan, arguments))
}

fn apply_key_scope(plan: &HookPlan, call: TokenStream) -> TokenStream {
    match (plan.is_in_key_scope, plan.hook.is_async()) {
        (false, _) => call,
        (true, false) => journal::generate_scoped_expression(call),
        (true, true) => journal::generate_scoped_future(call),
    }
}

fn generate_unscoped_call(plan: &HookPlan, arguments: &[Variable]) -> TokenStream {
    let Hook { span, kind, code } = &plan.hook;
    let arguments = arguments.iter().map(|argument| argument.at(*span));
    let HookKind::Closure { is_async, parameters, output } = kind else {
        let function = generate_function(&plan.hook);
        return quote_spanned!(*span=> (#function)(#(#arguments),*));
    };
    let (hints, output) = (generate_method_hints(plan), output.iter());
    let bindings = code!(#hints #(let #parameters = #arguments;)*);
    if *is_async {
        quote_spanned!(*span=> async { #bindings #(if false { return __retry::never::<#output>(); })* (#code) })
    } else if plan.form == CallForm::Closure {
        quote_spanned!(*span=> __retry::hook::infer_fn_once(|| #(-> #output)* { #bindings (#code) })())
    } else if plan.form == CallForm::Conditional {
        quote_spanned!(*span=> (if true { #bindings (#code) } else { __retry::never() }))
    } else {
        quote_spanned!(*span=> ({ #bindings (#code) }))
    }
}

/// Returns a call that runs to completion.
pub fn generate_complete_call(plan: &HookPlan, arguments: &[Variable]) -> TokenStream {
    let call = generate_call(plan, arguments);
    if plan.hook.is_async() { quote_spanned!(plan.hook.span=> #call.await) } else { call }
}

/// Returns a call whose value is `if_interrupted` if it is async and `interrupt` ends it.
pub fn generate_interruptible_call(
    plan: &RetryPlan,
    hook: &HookPlan,
    arguments: &[Variable],
    if_interrupted: &TokenStream,
) -> TokenStream {
    let call = generate_call(hook, arguments);
    if hook.hook.is_async() {
        generate_await_unless_interrupted(plan, call, if_interrupted)
    } else {
        call
    }
}

/// Returns a statement that calls a hook that must return `()`.
pub fn generate_statement(plan: &HookPlan, arguments: &[Variable]) -> TokenStream {
    let call = generate_complete_call(plan, arguments);
    quote_spanned!(plan.hook.span=> __retry::hook::expect_unit(#call);)
}

/// Returns a future for a hook of an async function that may return either a value or a future.
pub fn generate_future(
    plan: &HookPlan,
    arguments: &[Variable],
    conversion: TokenStream,
) -> TokenStream {
    let call = generate_call(plan, arguments);
    if plan.hook.is_async() {
        call
    } else {
        quote_spanned!(plan.hook.span=> __retry::hook::#conversion(#call))
    }
}

/// Calls `notify` with `FAILURE`, or with only its error if the first parameter's type requires.
pub fn generate_notify(plan: &RetryPlan, notify: &HookPlan) -> TokenStream {
    let (span, kind) = (notify.hook.span, &notify.hook.kind);
    let parameter_probe = match kind {
        HookKind::Closure { parameters, .. } => match parameters.first() {
            Some(Pat::Type(syn::PatType { ty, .. })) => {
                quote_spanned!(span=> __retry::Probe::<#ty>::NEW.with_kind(#KIND))
            }
            _ => {
                let call = generate_interruptible_call(plan, notify, &[FAILURE, DELAY], &code!(()));
                return quote_spanned!(span=> __retry::hook::expect_unit(#call));
            }
        },
        HookKind::Place => {
            let function = &notify.hook.code;
            quote_spanned!(span=> __retry::hook::probe_first_parameter(&#function, #KIND))
        }
        HookKind::Value => {
            quote_spanned!(span=> __retry::hook::probe_first_parameter(&#HOOK, #KIND))
        }
    };
    // An expression is evaluated once, for both the probe and the call.
    let (evaluation, call) = if let HookKind::Value = kind {
        let (function, input) = (generate_function(&notify.hook), INPUT.at(span));
        (
            code!(let #HOOK = #function;),
            apply_key_scope(notify, quote_spanned!(span=> #HOOK(#input, #DELAY))),
        )
    } else {
        (code!(), generate_interruptible_call(plan, notify, &[INPUT, DELAY], &code!(())))
    };
    quote_spanned!(span=> {
        #evaluation
        if let __retry::Some(#INPUT) = #parameter_probe.__retry_select_input(__retry::unnamed, #FAILURE) { __retry::hook::expect_unit(#call) }
    })
}

fn generate_function(hook: &Hook) -> TokenStream {
    let code = &hook.code;
    match hook.kind {
        HookKind::Value => quote_spanned!(hook.span=> __retry::hook::expect_stateless(#code)),
        _ => code.clone(),
    }
}

/// Replaces rustc's "no method found" for a `&Failure` with help text. The generated method takes
/// `&&Failure`, so method lookup reaches it only if nothing else applies.
fn generate_method_hints(plan: &HookPlan) -> TokenStream {
    let generate_hint = |(method, arity): &(syn::Ident, usize)| {
        let span = mixed_site_at(method.span());
        let message = format!("this hook receives a `&Failure<E>`, which has no method `{method}`");
        let label = "call `.error()` first, which returns `Option<&E>`";
        let note = "a `notify` hook whose first parameter is declared as `&E` receives only errors";
        let types: Vec<_> =
            (0..*arity).map(|index| format_ident!("A{index}", span = span)).collect();
        let (has_method, provides_method) = (
            format_ident!("FailureHas{}", method.to_string().replace(['_', '#'], ""), span = span),
            format_ident!("FailureHint{}", method.to_string().replace(['_', '#'], ""), span = span),
        );
        let mut method = method.clone();
        method.set_span(span);
        quote_spanned! {span=>
            #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
            trait #has_method { type Output; }
            #[diagnostic::do_not_recommend]
            impl #has_method for () { type Output = (); }
            trait #provides_method {
                fn #method<#(#types),*>(&self, #(_: #types),*) -> <Self as #has_method>::Output
                where Self: #has_method + ::core::marker::Sized { __retry::never() }
            }
            impl<E> #provides_method for &__retry::Failure<E> {}
        }
    };
    plan.missing_methods.iter().map(generate_hint).collect()
}
