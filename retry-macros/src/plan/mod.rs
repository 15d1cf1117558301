//! Builds a [`RetryPlan`], which holds every decision about one expansion. Code generation only
//! reads it.

mod arguments;
mod captures;
mod data_loss;
mod hooks;
mod policy;
mod resources;
mod restore;
mod usage;
mod usage_visitor;

use std::time::Duration;

use proc_macro2::{Group, Ident, Span, TokenStream};
use syn::Result;

pub use arguments::{Argument, CloneSource, Passing, TypeCheck, TypeRule};
pub use hooks::{Attended, CallForm, FinalError, HookPlan, Hooks};
pub use policy::{BaseSchedule, DelaySource, PolicyPlan, Setter};
pub use resources::{Clock, EarlyPolling, Evaluation, Resource, Resources};
pub use restore::{Restore, RestoreAccess, RootBorrow};

use self::restore::AttemptScope;
use crate::parse::block::RetryingBlock;
use crate::parse::function::{Function, Output, Parameter};
use crate::parse::options::{
    Expression, HookKind, Number, Options, Setting, get_source, get_value,
};
use crate::tokens::{code, uses_variable};

pub struct RetryPlan {
    pub runtime_path: TokenStream,
    pub required_feature: Option<RequiredFeature>,
    pub is_async: bool,
    pub body: Group,
    pub output: Output,
    pub policy: PolicyPlan,
    pub attempt_number: Option<AttemptNumber>,
    pub timeout: Option<Timeout>,
    /// The error of `interrupt`, as it is written inside the attempt.
    pub interrupt_error: Option<SyntheticError>,
    pub classifier: Classifier,
    pub return_rule: ReturnRule,
    pub panic_rule: PanicRule,
    pub progress: Option<Progress>,
    pub hooks: Hooks,
    pub resources: Resources,
    pub journal: Option<Journal>,
    pub variables: Variables,
    pub dispatch: Dispatch,
}

/// What each attempt gets of the parameters, or of the variables around `retrying!`.
#[derive(Default)]
pub struct Variables {
    pub checks: Vec<TypeCheck>,
    pub arguments: Vec<Argument>,
    pub restores: Vec<Restore>,
    /// Variables that `move` copies if they are `Copy`, and that must then not be mutated.
    pub read_only_copies: Vec<Ident>,
}

/// Where the steps after a failure run.
#[derive(Clone, Copy, PartialEq)]
pub enum Dispatch {
    /// One runtime call classifies the attempt, runs the steps and starts the sleep.
    FastPath,
    /// The expansion classifies the attempt, and shared code runs the steps.
    Shared,
    /// The expansion loops over the steps, so that they can await.
    Inline,
}

/// What decides whether a returned value is a failure.
pub enum Classifier {
    ReturnType,
    Until { predicate: HookPlan, error: SyntheticError },
    Classify(HookPlan),
}

/// Which return types the options make acceptable. The runtime has a type for each variant.
#[derive(Clone, Copy)]
pub enum ReturnRule {
    ByType,
    TestsValues,
    CatchesPanics,
    InheritsCatchPanics,
    PropagatesPanics,
}

/// Whether a panic is retried. The runtime has the same variants.
#[derive(Clone, Copy, PartialEq)]
pub enum PanicRule {
    Default,
    OnlyForever,
    Explicit(bool),
}

/// The error of an option that fails the call when the body returned no error.
pub struct SyntheticError {
    pub span: Span,
    /// The `error = ..` argument. Without it, the error is converted from a `RetryError`.
    pub explicit: Option<TokenStream>,
}

pub struct AttemptNumber {
    pub name: Ident,
    /// An inherited name need not be used by every function.
    pub may_be_unused: bool,
}

pub struct Timeout {
    pub limit: Number<Duration>,
    pub may_be_zero: bool,
    pub error: SyntheticError,
}

pub struct Progress {
    pub span: Span,
    pub value: Expression,
}

pub struct Journal {
    pub span: Span,
    pub key: TokenStream,
    pub name: Option<TokenStream>,
    /// Whether a limit or `cancel` can end a resumed call before its body runs in this process.
    pub can_give_up: bool,
}

/// A capability that the runtime may have been built without.
pub struct RequiredFeature {
    pub name: &'static str,
    pub error: syn::Error,
}

impl RetryPlan {
    /// Also adds `mut` to each parameter of `function` that the expansion borrows mutably.
    pub fn for_function(
        mut options: Options,
        function: &mut Function,
        parameters: &[Parameter],
    ) -> Result<Self> {
        let (mut body, is_async) = (function.body.block.clone(), function.body.is_async);
        let resources = Resources::plan(&options, &body, is_async, Some(parameters));
        let mut scope = AttemptScope::new(&mut body, &mut options, &resources);
        let variables = arguments::plan_arguments(&mut scope, function, parameters)?;
        Ok(Self::new(options, resources, variables, body, function.get_output(), is_async))
    }

    pub fn for_block(block: RetryingBlock) -> Result<Self> {
        let RetryingBlock { mut options, mut body, output, is_async, is_move } = block;
        let resources = Resources::plan(&options, &body, is_async, None);
        let mut scope = AttemptScope::new(&mut body, &mut options, &resources);
        let variables = captures::plan_captures(&mut scope, is_move, is_async)?;
        Ok(Self::new(options, resources, variables, body, output, is_async))
    }

    /// Whether the call holds its failure during the delay, because it may still end with it.
    pub fn sleeps_in_step(&self) -> bool {
        self.resources.has_signal() || self.journal.is_some()
    }

    fn new(
        mut options: Options,
        resources: Resources,
        variables: Variables,
        body: Group,
        output: Output,
        is_async: bool,
    ) -> Self {
        let dispatch = select_dispatch(&options, &resources, &variables);
        let may_be_zero = options.has_expirable_timeout();
        let can_give_up = options.forever.is_none() || options.cancel.is_some();
        let mut plan = Self {
            required_feature: find_required_feature(&options, is_async),
            return_rule: select_return_rule(&options),
            panic_rule: match get_value(&options.catch_panics) {
                Some(&catches) => PanicRule::Explicit(catches),
                None if options.when.is_some() || options.classify.is_some() => {
                    PanicRule::OnlyForever
                }
                None => PanicRule::Default,
            },
            policy: PolicyPlan::new(&mut options),
            classifier: hooks::plan_classifier(&mut options),
            hooks: Hooks::plan(&mut options, dispatch, &output),
            runtime_path: options.runtime_path.map_or(code!(::retry_core), |path| path.value),
            attempt_number: options.attempt.map(|Setting { source, value }| AttemptNumber {
                name: value,
                may_be_unused: source.inherited_by.is_some(),
            }),
            timeout: options.timeout.map(|Setting { source, value }| Timeout {
                limit: value.value,
                may_be_zero,
                error: SyntheticError { span: source.span(), explicit: value.error },
            }),
            interrupt_error: options.interrupt.map(|Setting { source, value }| SyntheticError {
                span: source.span(),
                explicit: value.error,
            }),
            progress: options
                .progress
                .map(|Setting { source, value }| Progress { span: source.span(), value }),
            journal: options.durable.map(|Setting { source, value }| Journal {
                span: source.span(),
                key: value.key,
                name: value.name,
                can_give_up,
            }),
            is_async,
            body,
            output,
            resources,
            variables,
            dispatch,
        };
        if plan.journal.is_some() {
            hooks::mark_key_scope(&mut plan.hooks, &mut plan.classifier);
        }
        plan
    }
}

fn select_dispatch(options: &Options, resources: &Resources, variables: &Variables) -> Dispatch {
    let step_hooks = [&options.when, &options.retry_after, &options.notify, &options.on_give_up];
    let mut step_code = TokenStream::new();
    step_code.extend(step_hooks.iter().filter_map(|hook| Some(get_source(hook)?.code.clone())));
    step_code.extend(get_source(&options.progress).map(|source| source.code.clone()));

    // Shared code borrows the budget and the clock while the hooks run.
    let conflicts_with_hooks = |resource: &Resource| {
        let variable = resource.expression.root_variable();
        variable.is_some_and(|variable| uses_variable(step_code.clone(), variable))
    };
    // Unlike a closure literal, these may use `?` or `.await` of the enclosing function.
    let expression_hooks =
        step_hooks.into_iter().flatten().filter(|hook| matches!(hook.value.kind, HookKind::Value));
    let mut expressions =
        expression_hooks.map(|hook| &hook.source).chain(get_source(&options.progress));
    if resources.has_signal()
        || expressions.any(|source| hooks::may_exit_early(source.code.clone()))
        || options.durable.is_some()
        || options.attended.is_some()
        || step_hooks.into_iter().flatten().any(|hook| hook.value.is_async())
        || resources.budget.iter().chain(resources.clock.as_explicit()).any(conflicts_with_hooks)
    {
        return Dispatch::Inline;
    }
    let other_hooks = [
        &options.classify,
        &options.on_discard,
        &options.on_recover,
        &options.map_err,
        &options.fallback,
        &options.sleep,
    ];
    if other_hooks.iter().any(|hook| hook.is_some())
        || options.until.is_some()
        || options.has_expirable_timeout()
        || policy::has_delay_iterator(options)
        || resources.budget.is_some()
        || resources.clock.as_explicit().is_some()
        || !variables.restores.is_empty()
    {
        Dispatch::Shared
    } else {
        Dispatch::FastPath
    }
}

fn select_return_rule(options: &Options) -> ReturnRule {
    match &options.catch_panics {
        _ if options.until.is_some() || options.classify.is_some() => ReturnRule::TestsValues,
        Some(Setting { value: false, .. }) => ReturnRule::PropagatesPanics,
        Some(setting) if setting.source.inherited_by.is_some() => ReturnRule::InheritsCatchPanics,
        Some(_) => ReturnRule::CatchesPanics,
        None => ReturnRule::ByType,
    }
}

/// Each capability implies the following ones, so only the first that is required is checked.
fn find_required_feature(options: &Options, is_async: bool) -> Option<RequiredFeature> {
    let bare_attended = options.attended.as_ref().filter(|attended| attended.value.is_none());
    let blocking_cancel = get_source(&options.cancel).filter(|_| !is_async);
    let requirements = [
        (
            get_source(&options.durable),
            "durable",
            "needs the feature `durable` of retry-core, on a target that is not wasm",
        ),
        (
            bare_attended.map(|attended| &attended.source),
            "threads",
            "needs a handler here, as in `attended = ask`: without std or on wasm there is no terminal",
        ),
        (
            get_source(&options.timeout).or(blocking_cancel),
            "std",
            "needs the feature `std` of retry-core",
        ),
    ];
    requirements.into_iter().find_map(|(source, name, predicate)| {
        Some(RequiredFeature { name, error: source?.create_error(predicate) })
    })
}
