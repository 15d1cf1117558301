//! Plans the variables that the body and the hooks of `retrying!` capture.

use proc_macro2::Ident;
use syn::Result;

use super::Variables;
use super::data_loss::{analyze_hook, check_removals, plan_copy_check, plan_hook_copy_checks};
use super::restore::AttemptScope;
use super::usage::{Usage, UseKind};
use crate::parse::options::Options;
use crate::tokens::{collect_variables, uses_variable};

pub fn plan_captures(scope: &mut AttemptScope, is_move: bool, is_async: bool) -> Result<Variables> {
    let (options, body) = (&*scope.options, scope.body.stream());
    let usage = Usage::analyze(collect_variables(body.clone()), body.clone());
    check_removals(&mut usage.0.iter(), options)?;

    let mut variables = Variables::default();
    let mut persistent: Vec<Ident> =
        options.get_kept_places().iter().map(|place| place.variable.clone()).collect();
    if is_move {
        variables.read_only_copies.clone_from(&persistent);
        variables.read_only_copies.extend(check_moved_hooks(options, scope, is_async)?);
    }
    for (_, hook) in options.collect_hooks() {
        let mutations =
            analyze_hook(hook).0.into_iter().filter(|entry| entry.kind == UseKind::Mutation);
        persistent.extend(mutations.map(|entry| entry.path.variable));
    }
    variables
        .checks
        .extend(persistent.iter().filter_map(|name| plan_copy_check(&usage, name, false)));

    variables
        .checks
        .extend(persistent.iter().flat_map(|name| plan_hook_copy_checks(options, name, false)));

    if let Some(keep) = &options.keep {
        if let Some(unused) =
            keep.value.iter().find(|place| !uses_variable(body.clone(), &place.variable))
        {
            let name = unused.format_name();
            return Err(keep.source.create_error(format_args!(
                "has no effect on `{name}`, which the body does not use; remove it"
            )));
        }
    }
    for place in scope.take_fresh_places(false) {
        variables.restores.push(scope.plan_captured_restore(&place, &usage));
    }
    variables.checks.append(&mut scope.checks);
    Ok(variables)
}

/// `move` also captures the hooks' variables, so a hook that mutates one would mutate a copy.
/// A future needs `move` to outlive its function, so there only a mutation that the body cannot
/// observe is an error. Returns the variables for which that depends on the type.
fn check_moved_hooks(
    options: &Options,
    scope: &AttemptScope,
    is_async: bool,
) -> Result<Vec<Ident>> {
    let mut receivers = Vec::new();
    for (source, hook) in options.collect_hooks() {
        for entry in analyze_hook(hook).0 {
            let name = entry.path.variable;
            if is_async && (name == "self" || uses_variable(scope.body.stream(), &name)) {
                continue;
            }
            match entry.kind {
                UseKind::MethodCall if is_async => receivers.push(name),
                UseKind::MacroArgument if is_async => {}
                UseKind::Mutation | UseKind::MethodCall | UseKind::MacroArgument => {
                    return Err(source.create_error(format_args!(
                        "could mutate a copy of `{name}`, because of `move`; remove `move`, or if \
                         `{name}` is a `&mut`, write `(*{name})`"
                    )));
                }
                _ => {}
            }
        }
    }
    Ok(receivers)
}
