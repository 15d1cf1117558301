//! Plans the options that refer to shared state: `budget`, `clock`, `cancel` and `interrupt`.
//!
//! A place is read at each use, so that no borrow of it is held. Any other expression is evaluated
//! once, because a second evaluation could create a new value.

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::ToTokens;

use super::policy::is_item;
use super::usage::{Usage, UseKind};
use crate::parse::function::Parameter;
use crate::parse::options::{Expression, Options, Schedule, Setting, Source, get_value};
use crate::tokens::{collect_variables, is_same_name, is_variable, uses_variable};

pub struct Resources {
    pub budget: Option<Resource>,
    pub clock: Clock,
    pub cancel: Option<Resource>,
    pub early_polling: EarlyPolling,
    pub interrupt: Option<Resource>,
    /// The `error = ..` of `interrupt`, as it is written outside the attempt.
    pub interrupt_error: Option<TokenStream>,
}

pub struct Resource {
    /// The option's name, with the span for its type errors.
    pub name: Ident,
    pub expression: Expression,
    pub evaluation: Evaluation,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Evaluation {
    AtEachUse,
    Once,
}

pub enum Clock {
    Default,
    Explicit(Resource),
    /// `sleep` replaces the timer, and the policy never reads the time.
    Unused,
    /// `sleep` replaces the timer. Without std, this constant policy must not read the time.
    UnusedWithoutStd(Span, TokenStream),
}

/// Whether the future of `cancel` is polled during an attempt, so that it misses no signal. One
/// that borrows mutably is not, because it could consume a message that a success would then drop.
pub enum EarlyPolling {
    Never,
    /// Unless the type of one of these parameters is a `&mut`.
    UnlessMutable(Vec<Ident>),
}

impl Clock {
    pub fn as_explicit(&self) -> Option<&Resource> {
        if let Self::Explicit(clock) = self { Some(clock) } else { None }
    }
}

impl Resources {
    /// `parameters` is `None` for `retrying!`, whose variables the macro cannot see.
    pub fn plan(
        options: &Options,
        body: &Group,
        is_async: bool,
        parameters: Option<&[Parameter]>,
    ) -> Self {
        let plan_resource = |source: &Source, expression: &Expression| Resource {
            name: Ident::new(&source.name.to_string(), source.span()),
            expression: expression.clone(),
            evaluation: select_evaluation(source, expression, options, body, is_async),
        };
        let plan_setting = |setting: &Option<Setting<Expression>>| {
            setting.as_ref().map(|setting| plan_resource(&setting.source, &setting.value))
        };
        let (cancel, interrupt) = (plan_setting(&options.cancel), options.interrupt.as_ref());
        Self {
            budget: plan_setting(&options.budget),
            clock: plan_setting(&options.clock)
                .map_or_else(|| select_clock(options), Clock::Explicit),
            early_polling: match &cancel {
                Some(cancel) if is_async && cancel.evaluation == Evaluation::Once => {
                    plan_early_polling(&cancel.expression, parameters)
                }
                _ => EarlyPolling::Never,
            },
            cancel,
            interrupt: interrupt
                .map(|setting| plan_resource(&setting.source, &setting.value.value)),
            interrupt_error: interrupt.and_then(|setting| setting.value.error.clone()),
        }
    }

    pub fn has_signal(&self) -> bool {
        self.cancel.is_some() || self.interrupt.is_some()
    }

    /// Returns the expressions whose borrows last through an attempt.
    pub fn collect_held_borrows(&self) -> TokenStream {
        let others = self.budget.iter().chain(self.clock.as_explicit()).chain(&self.cancel);
        let held = others.filter(|resource| resource.evaluation == Evaluation::Once);
        let held =
            held.chain(&self.interrupt).map(|resource| resource.expression.to_token_stream());
        held.chain(self.interrupt_error.clone()).collect()
    }
}

fn select_evaluation(
    source: &Source,
    expression: &Expression,
    options: &Options,
    body: &Group,
    is_async: bool,
) -> Evaluation {
    let is_once = match source.name.to_string().as_str() {
        _ if !expression.is_place() => true,
        // Each mention of a `const` clock is a new clock, so the call must keep one.
        "clock" => expression.root_item().is_some(),
        // A variable that nothing else uses may be a future, which must be moved to be pinned.
        "cancel" | "interrupt" if is_async => {
            let others =
                options.collect_sources().into_iter().filter(|other| other.name != source.name);
            let other_code =
                others.map(|other| other.code.clone()).chain([body.stream()]).collect();
            syn::parse2(expression.to_token_stream())
                .is_ok_and(|name| is_variable(&name) && !uses_variable(other_code, &name))
        }
        _ => false,
    };
    if is_once { Evaluation::Once } else { Evaluation::AtEachUse }
}

fn select_clock(options: &Options) -> Clock {
    let reads_time = options.jitter.is_some()
        || options.max_elapsed.is_some()
        || options.reset_after.is_some()
        || options.forever.is_some()
        || options.inherited_limits.is_some()
        || options.budget.is_some()
        || options.durable.is_some();
    let Some(sleep) = options.sleep.as_ref().filter(|_| !reads_time) else { return Clock::Default };
    match get_value(&options.schedule) {
        Some(Schedule::Backoff(policy)) if is_item(policy) => {
            Clock::UnusedWithoutStd(sleep.source.span(), policy.to_token_stream())
        }
        // The standard schedule has jitter.
        None | Some(Schedule::Backoff(_)) => Clock::Default,
        Some(_) if options.max_attempts.is_some() || options.has_delays() => Clock::Unused,
        Some(_) => Clock::Default,
    }
}

fn plan_early_polling(cancel: &Expression, parameters: Option<&[Parameter]>) -> EarlyPolling {
    let code = cancel.to_token_stream();
    let mut variables = collect_variables(code.clone());
    let usage = Usage::analyze(variables.clone(), code);
    let Some(parameters) = parameters else {
        // Without the types, any method call could borrow mutably.
        let borrows = [UseKind::Mutation, UseKind::MethodCall, UseKind::MacroArgument];
        return if usage.0.iter().any(|entry| borrows.contains(&entry.kind)) {
            EarlyPolling::Never
        } else {
            EarlyPolling::UnlessMutable(Vec::new())
        };
    };
    variables.retain(|name| {
        usage.find_uses(name).next().is_some()
            && parameters.iter().any(|parameter| is_same_name(&parameter.name, name))
    });
    EarlyPolling::UnlessMutable(variables)
}
