//! Plans how each hook is called.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, Pat, Token};

use super::{Classifier, Dispatch, SyntheticError};
use crate::parse::function::Output;
use crate::parse::options::{Hook, HookKind, Options, Setting, Source};
use crate::tokens::{collect_tokens, is_ident, is_punct};

/// The hooks other than `until` and `classify`.
pub struct Hooks {
    pub when: Option<HookPlan>,
    pub retry_after: Option<HookPlan>,
    pub notify: Option<HookPlan>,
    pub on_give_up: Option<HookPlan>,
    pub on_discard: Option<HookPlan>,
    pub on_recover: Option<HookPlan>,
    pub sleep: Option<HookPlan>,
    pub final_error: Option<FinalError>,
    pub attended: Option<Attended>,
}

/// The hook that receives the last error by value.
pub enum FinalError {
    MapErr(HookPlan),
    Fallback(HookPlan),
}

pub enum Attended {
    /// The attendant, the journal or the terminal answers.
    Bare,
    Handler(HookPlan),
}

pub struct HookPlan {
    pub hook: Hook,
    /// The span of the option's name.
    pub option_span: Span,
    pub form: CallForm,
    /// The methods that it calls on a `&Failure` and that `Failure` lacks, with their arities.
    pub missing_methods: Vec<(Ident, usize)>,
    /// Whether it may run while a durable call holds its key.
    pub is_in_key_scope: bool,
}

/// How the body of a synchronous closure literal is emitted.
#[derive(Clone, Copy, PartialEq)]
pub enum CallForm {
    /// As a block, which is the cheapest to compile.
    Block,
    /// Inside `if true`, so that a body that diverges does not trigger `unreachable_code`.
    Conditional,
    /// As a closure, which confines `return` and `?`.
    Closure,
}

impl HookPlan {
    /// Uses `form` unless the body needs a closure.
    fn new(source: &Source, hook: Hook, form: CallForm) -> Self {
        let needs_closure = has_return_type(&hook) || may_exit_early(hook.code.clone());
        let form = if needs_closure { CallForm::Closure } else { form };
        Self {
            option_span: source.span(),
            form,
            missing_methods: Vec::new(),
            is_in_key_scope: false,
            hook,
        }
    }

    /// A closure's result is coerced only to a declared return type.
    fn with_output(mut self, default_output: &Output) -> Self {
        if let HookKind::Closure { is_async: false, output, .. } = &mut self.hook.kind {
            output.get_or_insert_with(|| default_output.to_token_stream());
        }
        self
    }

    /// For a hook whose first parameter is a `&Failure` unless it declares another type.
    fn with_failure_parameter(mut self) -> Self {
        if let Some(Pat::Ident(parameter)) = self.hook.parameters().first() {
            collect_missing_methods(
                self.hook.code.clone(),
                &parameter.ident,
                &mut self.missing_methods,
            );
        }
        self
    }
}

impl Hooks {
    /// Moves the hooks out of `options`.
    pub fn plan(options: &mut Options, dispatch: Dispatch, output: &Output) -> Self {
        // In the closure that shared code calls, `return` already ends a hook that returns `()`.
        let plan_observer = |mut plan: HookPlan| {
            if dispatch != Dispatch::Inline && !has_return_type(&plan.hook) {
                plan.form = CallForm::Conditional;
            }
            plan.with_failure_parameter()
        };
        let map_err = take_hook(&mut options.map_err).map(FinalError::MapErr);
        let fallback = take_hook(&mut options.fallback).map(|plan| plan.with_output(output));
        Self {
            when: take_predicate(&mut options.when),
            retry_after: take_predicate(&mut options.retry_after),
            notify: take_hook(&mut options.notify).map(plan_observer),
            on_give_up: take_hook(&mut options.on_give_up).map(plan_observer),
            on_discard: take_hook(&mut options.on_discard),
            on_recover: take_hook(&mut options.on_recover),
            sleep: take_hook(&mut options.sleep),
            final_error: map_err.or(fallback.map(FinalError::Fallback)),
            attended: options.attended.take().map(|Setting { source, value }| match value {
                Some(hook) => Attended::Handler(
                    HookPlan::new(&source, hook, CallForm::Conditional).with_failure_parameter(),
                ),
                None => Attended::Bare,
            }),
        }
    }
}

/// Marks every hook of a durable call.
pub fn mark_key_scope(hooks: &mut Hooks, classifier: &mut Classifier) {
    let Hooks {
        when,
        retry_after,
        notify,
        on_give_up,
        on_discard,
        on_recover,
        sleep,
        final_error,
        attended,
    } = hooks;
    let optional_hooks = [when, retry_after, notify, on_give_up, on_discard, on_recover, sleep];
    let mut plans: Vec<_> = optional_hooks.into_iter().flatten().collect();
    if let Some(FinalError::MapErr(plan) | FinalError::Fallback(plan)) = final_error {
        plans.push(plan);
    }
    if let Some(Attended::Handler(plan)) = attended {
        plans.push(plan);
    }
    if let Classifier::Classify(plan) | Classifier::Until { predicate: plan, .. } = classifier {
        plans.push(plan);
    }
    for plan in plans {
        plan.is_in_key_scope = true;
    }
}

pub fn plan_classifier(options: &mut Options) -> Classifier {
    match (take_predicate(&mut options.classify), options.until.take()) {
        (Some(classify), _) => Classifier::Classify(classify),
        (None, Some(Setting { source, value })) => Classifier::Until {
            predicate: HookPlan::new(&source, value.value, CallForm::Block),
            error: SyntheticError { span: source.span(), explicit: value.error },
        },
        (None, None) => Classifier::ReturnType,
    }
}

fn take_hook(setting: &mut Option<Setting<Hook>>) -> Option<HookPlan> {
    setting
        .take()
        .map(|Setting { source, value }| HookPlan::new(&source, value, CallForm::Conditional))
}

/// A predicate has no reason to diverge.
fn take_predicate(setting: &mut Option<Setting<Hook>>) -> Option<HookPlan> {
    setting.take().map(|Setting { source, value }| HookPlan::new(&source, value, CallForm::Block))
}

fn has_return_type(hook: &Hook) -> bool {
    matches!(hook.kind, HookKind::Closure { output: Some(_), .. })
}

/// Whether `code` may contain control flow that a closure would confine. Any macro could.
pub fn may_exit_early(code: TokenStream) -> bool {
    let tokens = collect_tokens(code);
    tokens.iter().enumerate().any(|(index, token)| match (token, &tokens[index + 1..]) {
        (TokenTree::Group(group), _) => may_exit_early(group.stream()),
        (TokenTree::Ident(name), [bang, TokenTree::Group(_), ..]) if is_punct(bang, '!') => {
            name != "matches"
        }
        _ => {
            is_punct(token, '?')
                || ["return", "break", "continue", "await"].iter().any(|name| is_ident(token, name))
        }
    })
}

fn collect_missing_methods(code: TokenStream, receiver: &Ident, methods: &mut Vec<(Ident, usize)>) {
    const KNOWN_METHODS: &[&str] =
        &["borrow", "clone", "deref", "error", "fmt", "source", "to_string"];
    let tokens = collect_tokens(code);
    for index in 0..tokens.len() {
        match &tokens[index..] {
            [TokenTree::Group(group), ..] => {
                collect_missing_methods(group.stream(), receiver, methods)
            }
            [
                TokenTree::Ident(name),
                dot,
                TokenTree::Ident(method),
                TokenTree::Group(arguments),
                ..,
            ] if name == receiver
                && is_punct(dot, '.')
                && !KNOWN_METHODS.iter().any(|known| method == known)
                && !methods.iter().any(|(earlier, _)| earlier == method) =>
            {
                let parse_arguments = Punctuated::<Expr, Token![,]>::parse_terminated;
                if let Ok(arguments) = parse_arguments.parse2(arguments.stream()) {
                    methods.push((method.clone(), arguments.len()));
                }
            }
            _ => {}
        }
    }
}
