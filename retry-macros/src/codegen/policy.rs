//! Generates the schedule and the limits as a `&Backoff`.
//!
//! ```text
//! constant(1s, max_attempts = 5)
//!
//! const { &Backoff::max_attempts(named::with_initial(named::CONSTANT, 1s), 5) }
//! ```

use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};

use super::identifiers::*;
use crate::parse::options::{Expression, Jitter, Number};
use crate::plan::{BaseSchedule, DelaySource, PolicyPlan, Setter};
use crate::tokens::code;

/// An inline `const` is cheaper to check than a `const` item, which `cargo check` evaluates.
pub fn generate_reference(policy: &PolicyPlan) -> TokenStream {
    if !policy.is_constant {
        return POLICY.to_token_stream();
    }
    let value = generate_value(policy);
    code!(const { &#value })
}

pub fn generate_declarations(policy: &PolicyPlan) -> Option<TokenStream> {
    (!policy.is_constant).then(|| {
        let (value, delays) = (generate_value(policy), generate_delay_iterator(&policy.schedule));
        code!(let #POLICY: &__retry::Backoff = &#value; #delays)
    })
}

fn generate_value(policy: &PolicyPlan) -> TokenStream {
    policy.setters.iter().fold(generate_schedule(&policy.schedule), generate_setter)
}

fn generate_schedule(schedule: &BaseSchedule) -> TokenStream {
    match schedule {
        BaseSchedule::Standard => code!(__retry::named::STANDARD),
        BaseSchedule::Exponential => code!(__retry::named::EXPONENTIAL),
        BaseSchedule::Constant => code!(__retry::named::CONSTANT),
        BaseSchedule::Linear => code!(__retry::named::LINEAR),
        BaseSchedule::Fibonacci => code!(__retry::named::FIBONACCI),
        BaseSchedule::LiteralDelays(delays) => {
            let delays = delays.iter().map(generate_duration);
            code!(__retry::Backoff::delays(const { &[#(#delays),*] }))
        }
        BaseSchedule::ComputedDelays { .. } => code!(__retry::Backoff::delays(&[])),
        BaseSchedule::Copied(policy) => generate_copy(policy),
        BaseSchedule::Borrowed(item) => item.to_token_stream(),
    }
}

fn generate_setter(policy: TokenStream, setter: &Setter) -> TokenStream {
    let (function, argument) = match setter {
        Setter::Initial(delay) => (code!(named::with_initial), generate_duration(delay)),
        Setter::Factor(factor) => (code!(named::with_factor), generate_float(factor)),
        Setter::Step(step) => (code!(named::with_step), generate_duration(step)),
        Setter::InheritLimits(shared) => (code!(named::inherit_limits), generate_copy(shared)),
        Setter::Jitter(Jitter::Fraction(fraction)) => {
            (code!(Backoff::jitter), generate_float(fraction))
        }
        Setter::Jitter(Jitter::Full) => (code!(Backoff::full_jitter), code!()),
        Setter::Forever => (code!(Backoff::forever), code!()),
        Setter::MaxDelay(cap) => (code!(Backoff::max_delay), generate_duration(cap)),
        Setter::MaxAttempts(count) => (code!(Backoff::max_attempts), generate_count(count)),
        Setter::MaxElapsed(limit) => (code!(Backoff::max_elapsed), generate_duration(limit)),
        Setter::ResetAfter(threshold) => {
            (code!(Backoff::reset_after), generate_duration(threshold))
        }
        Setter::FinalAttempt => (code!(Backoff::final_attempt), code!()),
        Setter::ForeverCap => (code!(named::with_forever_cap), code!()),
    };
    code!(__retry::#function(#policy, #argument))
}

fn generate_delay_iterator(schedule: &BaseSchedule) -> Option<TokenStream> {
    let BaseSchedule::ComputedDelays { span, source, is_restartable } = schedule else {
        return None;
    };
    let delays = match source {
        DelaySource::List(delays) => {
            let delays = delays.iter().map(generate_duration);
            code!([#(#delays),*])
        }
        DelaySource::Iterable(iterable) => iterable.to_token_stream(),
    };
    let constructor = match is_restartable {
        true => quote_spanned!(*span=> restartable(#delays, __retry::unnamed)),
        false => quote_spanned!(*span=> once(#delays)),
    };
    Some(quote_spanned!(*span=> let mut #DELAYS = __retry::DelayIterator::#constructor;))
}

// Each computed value has its own `let`, which releases any lock before the next option takes it.

fn generate_copy(policy: &Expression) -> TokenStream {
    code!({ let #VALUE = <__retry::Backoff as __retry::Clone>::clone(&(#policy)); #VALUE })
}

pub fn generate_duration(duration: &Number<Duration>) -> TokenStream {
    let (span, tokens) = (duration.span, &duration.tokens);
    if duration.literal.is_some() {
        return tokens.clone();
    }
    let value = VALUE.at(span);
    quote_spanned!(span=> { let #value = #tokens; __retry::Probe::of(&#value).__retry_expect_duration(&(), #value) })
}

fn generate_float(float: &Number<f64>) -> TokenStream {
    let tokens = &float.tokens;
    match float.literal {
        Some(_) => tokens.clone(),
        None => quote_spanned!(float.span=> { let #VALUE = __retry::Into::into(#tokens); #VALUE }),
    }
}

fn generate_count(count: &Number<i128>) -> TokenStream {
    let tokens = &count.tokens;
    match count.literal {
        Some(_) => tokens.clone(),
        None => quote_spanned!(count.span=> {
            let #VALUE = __retry::to_attempt_count(#tokens, __retry::unnamed);
            #VALUE
        }),
    }
}
