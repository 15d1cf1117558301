//! The options as the user wrote them, one typed field for each.

mod expression;
mod hook;
mod list;
mod number;
mod parser;
mod place;
mod spec;
mod suggest;
mod value;

use std::fmt::Display;
use std::time::Duration;

use proc_macro2::{Ident, Span, TokenStream};
use syn::Error;

pub use expression::{Access, Expression, strip_parens};
pub use hook::{Hook, HookKind};
pub use list::{is_at_option, is_at_separator};
pub use number::Number;
pub use place::Place;

use crate::tokens::mixed_site_at;

/// Defines [`Options`], and the operations that apply to every option alike.
macro_rules! define_options {
    ($($(#[$doc:meta])* $name:ident: $ty:ty,)*) => {
        #[derive(Default)]
        pub struct Options {
            $($(#[$doc])* pub $name: Option<Setting<$ty>>,)*
            /// A limit replaced the shared `forever`, whose delay cap still applies.
            pub keeps_forever_cap: bool,
            /// An enclosing item has `#[retry]`.
            pub has_enclosing_item: bool,
        }

        impl Options {
            /// Returns the source of each option that is set.
            pub fn collect_sources(&self) -> Vec<&Source> {
                let mut sources = Vec::new();
                $(if let Some(setting) = &self.$name { sources.push(&setting.source); })*
                sources
            }

            /// Takes each option that is unset here from `shared`.
            pub fn fill_from(&mut self, shared: Self) {
                $(if self.$name.is_none() { self.$name = shared.$name; })*
            }
        }
    };
}

define_options! {
    schedule: Schedule,
    /// A shared `backoff` whose schedule was replaced, and whose limits still apply.
    inherited_limits: Expression,
    initial: Number<Duration>,
    factor: Number<f64>,
    step: Number<Duration>,
    jitter: Jitter,
    max_delay: Number<Duration>,
    max_attempts: Number<i128>,
    max_elapsed: Number<Duration>,
    final_attempt: (),
    forever: Forever,
    reset_after: Number<Duration>,
    progress: Expression,
    budget: Expression,
    cancel: Expression,
    interrupt: WithError<Expression>,
    when: Hook,
    until: WithError<Hook>,
    retry_after: Hook,
    classify: Hook,
    notify: Hook,
    on_discard: Hook,
    on_give_up: Hook,
    on_recover: Hook,
    map_err: Hook,
    fallback: Hook,
    sleep: Hook,
    /// The handler, or `None` for a bare `attended`.
    attended: Option<Hook>,
    catch_panics: bool,
    timeout: WithError<Number<Duration>>,
    attempt: Ident,
    keep: Vec<Place>,
    fresh: Vec<Place>,
    durable: Durable,
    clock: Expression,
    /// `crate = path`.
    runtime_path: TokenStream,
}

/// An option that is set.
pub struct Setting<T> {
    pub source: Source,
    pub value: T,
}

/// Where an option was written.
#[derive(Clone)]
pub struct Source {
    pub name: Ident,
    /// The function that inherits the option from an enclosing item.
    pub inherited_by: Option<Ident>,
    /// The user's expressions in the option.
    pub code: TokenStream,
}

pub enum Schedule {
    Exponential,
    Constant,
    Linear,
    Fibonacci,
    /// `delays(1s, 5s)`
    DelayList(Vec<Number<Duration>>),
    /// `delays = iterable`
    DelayIterator(Expression),
    Backoff(Expression),
}

pub enum Jitter {
    Fraction(Number<f64>),
    Full,
}

pub struct Forever {
    /// `forever(initial = 1s)` abbreviates `forever, exponential(initial = 1s)`.
    pub implies_exponential: bool,
}

/// `option = value` or `option(value, error = expression)`.
pub struct WithError<T> {
    pub value: T,
    pub error: Option<TokenStream>,
}

/// `durable = key` or `durable(key, name = "..")`.
pub struct Durable {
    pub key: TokenStream,
    pub name: Option<TokenStream>,
}

impl Source {
    /// Creates an error whose message is the option's name followed by `predicate`.
    pub fn create_error(&self, predicate: impl Display) -> Error {
        let name = &self.name;
        match &self.inherited_by {
            Some(function) => Error::new(
                function.span(),
                format!(
                    "`{function}` inherits `{name}` from its enclosing item, but `{name}` \
                     {predicate}; or move `{function}` out of that item"
                ),
            ),
            None => Error::new(name.span(), format!("`{name}` {predicate}")),
        }
    }

    /// Returns the span for this option's type errors. An inherited option reports them at the
    /// function, because it may be valid for the other functions that share it.
    pub fn span(&self) -> Span {
        mixed_site_at(self.inherited_by.as_ref().unwrap_or(&self.name).span())
    }
}

/// Returns the source of an option, if it is set.
pub fn get_source<T>(setting: &Option<Setting<T>>) -> Option<&Source> {
    setting.as_ref().map(|setting| &setting.source)
}

/// Returns the value of an option, if it is set.
pub fn get_value<T>(setting: &Option<Setting<T>>) -> Option<&T> {
    setting.as_ref().map(|setting| &setting.value)
}

impl Options {
    pub fn get_kept_places(&self) -> &[Place] {
        get_value(&self.keep).map_or(&[], Vec::as_slice)
    }

    pub fn get_fresh_places(&self) -> &[Place] {
        get_value(&self.fresh).map_or(&[], Vec::as_slice)
    }

    pub fn has_backoff(&self) -> bool {
        matches!(get_value(&self.schedule), Some(Schedule::Backoff(_)))
    }

    pub fn has_delays(&self) -> bool {
        matches!(
            get_value(&self.schedule),
            Some(Schedule::DelayList(_) | Schedule::DelayIterator(_))
        )
    }

    pub fn has_signal(&self) -> bool {
        self.cancel.is_some() || self.interrupt.is_some()
    }

    /// Whether `attended` has no schedule and no limit, so that it prompts at every failure.
    pub fn is_attended_only(&self) -> bool {
        self.attended.is_some()
            && self.schedule.is_none()
            && self.initial.is_none()
            && self.factor.is_none()
            && self.jitter.is_none()
            && self.max_delay.is_none()
            && self.max_attempts.is_none()
            && self.max_elapsed.is_none()
            && self.budget.is_none()
    }

    /// Whether `timeout` may evaluate to zero, which ends the call.
    pub fn has_expirable_timeout(&self) -> bool {
        get_value(&self.timeout)
            .is_some_and(|timeout| timeout.value.literal.is_none_or(|limit| limit.is_zero()))
    }

    /// Returns every hook with its source.
    pub fn collect_hooks(&self) -> Vec<(&Source, &Hook)> {
        let plain = [
            &self.when,
            &self.retry_after,
            &self.classify,
            &self.notify,
            &self.on_discard,
            &self.on_give_up,
            &self.on_recover,
            &self.map_err,
            &self.fallback,
            &self.sleep,
        ];
        let mut hooks = Vec::new();
        for setting in plain.into_iter().flatten() {
            hooks.push((&setting.source, &setting.value));
        }
        if let Some(Setting { source, value }) = &self.until {
            hooks.push((source, &value.value));
        }
        if let Some(Setting { source, value: Some(handler) }) = &self.attended {
            hooks.push((source, handler));
        }
        hooks
    }

    /// Sets the schedule that `forever(..)` implies, unless there is an explicit one.
    pub fn imply_schedule(&mut self) {
        match &self.forever {
            Some(Setting { source, value }) if value.implies_exponential => {
                let implied = Setting { source: source.clone(), value: Schedule::Exponential };
                self.schedule.get_or_insert(implied);
            }
            _ => {}
        }
    }
}
