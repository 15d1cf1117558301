//! Rejects a body that visibly loses data between attempts, which the borrow checker accepts.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{Error, Result};

use super::usage::{Usage, Use, UseKind, is_removal};
use super::{TypeCheck, TypeRule};
use crate::parse::function::RENAMED_SELF;
use crate::parse::options::{Hook, Options, Place};
use crate::tokens::{collect_variables, contains_ident, contains_token, is_same_name};

pub fn is_receiver(name: &Ident) -> bool {
    name == "self" || name == RENAMED_SELF
}

/// A cheap test that lets most bodies skip the analysis.
pub fn may_remove_data(body: TokenStream) -> bool {
    contains_token(
        body,
        &mut |token| matches!(token, TokenTree::Ident(name) if is_removal(&name.to_string())),
    )
}

/// Rejects the first of `uses` that removes data from a place in neither `keep` nor `fresh`, unless
/// the attempt cannot fail afterwards.
pub fn check_removals(uses: &mut dyn Iterator<Item = &Use>, options: &Options) -> Result<()> {
    let can_reject_output = options.until.is_some() || options.classify.is_some();
    for Use { path, kind, precedes_failure, .. } in uses {
        let UseKind::Removal { operation, is_method } = kind else { continue };
        if !precedes_failure && !can_reject_output {
            continue;
        }
        // `self.pop()` may be the type's own method, which removes data from a listed field.
        if *is_method && is_receiver(&path.variable) && path.fields.is_empty() {
            continue;
        }
        let overlaps = |place: &Place| {
            place.contains(&path.variable, &path.fields)
                || (*is_method || path.is_truncated)
                    && is_same_name(&place.variable, &path.variable)
                    && place.fields.starts_with(&path.fields)
        };
        if options.get_kept_places().iter().chain(options.get_fresh_places()).any(overlaps) {
            continue;
        }
        let variable =
            if is_receiver(&path.variable) { "self".into() } else { path.variable.to_string() };
        let place = path.fields.iter().fold(variable, |place, field| place + "." + field);
        // A lock is not `Clone`, so `fresh` can restore only the data inside it.
        let restore = match path.is_truncated {
            true => {
                format!("add `fresh({place})`, or for a lock write `retrying!(fresh(*guard), ..)`,")
            }
            false => format!("add `fresh({place})`"),
        };
        let message = format!(
            "`{operation}` removes data from `{place}`, so the next attempt would not see that data; \
             {restore} to restore it after a failed attempt, or `keep({place})` if the next attempt \
             should continue without it"
        );
        return Err(Error::new(operation.span(), message));
    }
    Ok(())
}

/// Returns a check that `variable` is not `Copy`, if a `move` closure or block may mutate it.
/// The methods of a scalar do not take `&mut self`, so with `is_scalar` a method call is no mutation.
pub fn plan_copy_check(usage: &Usage, variable: &Ident, is_scalar: bool) -> Option<TypeCheck> {
    let is_used_in_move =
        |kind| usage.find_uses(variable).any(|entry| entry.is_in_move && entry.kind == kind);
    let rules = if is_used_in_move(UseKind::Mutation) {
        vec![TypeRule::MutatedInMove]
    } else if !is_scalar && is_used_in_move(UseKind::MethodCall) {
        vec![TypeRule::SkipSharedReference, TypeRule::MutatedInMove]
    } else {
        return None;
    };
    Some(TypeCheck::Rules { attributes: TokenStream::new(), variable: variable.clone(), rules })
}

/// [`plan_copy_check`] for the `move` closures and blocks inside hooks.
pub fn plan_hook_copy_checks(
    options: &Options,
    variable: &Ident,
    is_scalar: bool,
) -> Vec<TypeCheck> {
    let hooks = options
        .collect_hooks()
        .into_iter()
        .filter(|(_, hook)| contains_ident(hook.code.clone(), "move"));
    hooks
        .filter_map(|(_, hook)| plan_copy_check(&analyze_hook(hook), variable, is_scalar))
        .collect()
}

pub fn analyze_hook(hook: &Hook) -> Usage {
    let (parameters, code) = (hook.parameters(), &hook.code);
    Usage::analyze(collect_variables(code.clone()), quote::quote!(#(let #parameters;)* #code))
}
