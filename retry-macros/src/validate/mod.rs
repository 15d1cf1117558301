//! Rejects options that conflict, that could never take effect, or that do not fit the function.
//! Rules that depend on a type are traits of the runtime.

mod function;
mod policy;

use std::fmt::Display;

use proc_macro2::TokenStream;
use syn::{Error, Result};

pub use function::validate_function;

use crate::parse::options::{HookKind, Options, Source, get_source};
use crate::tokens::{contains_ident, contains_token, is_ident, is_punct, uses_variable};

/// Applies the rules that hold for a function and for `retrying!` alike.
pub fn validate_options(options: &Options, is_async: bool) -> Result<()> {
    check_conflicts(options)?;
    policy::check_policy(options)?;
    check_reachability(options)?;
    check_places(options)?;
    check_budget(options)?;
    check_awaiting_hooks(options)?;
    if is_async { Ok(()) } else { check_blocking(options) }
}

/// `headers` holds the signature of each function that inherits `options`.
pub fn validate_enclosing_item(options: &Options, headers: &TokenStream) -> Result<()> {
    check_conflicts(options)?;
    for setting in [&options.keep, &options.fresh].into_iter().flatten() {
        for place in setting.value.iter().filter(|place| !place.is_inherited) {
            let variable = &place.variable;
            if !contains_ident(headers.clone(), &variable.to_string()) {
                return Err(setting.source.create_error(format_args!(
                    "lists `{variable}`, which is not a parameter of any `#[retry]` function in \
                     this item; correct the name, or remove it"
                )));
            }
        }
    }
    Ok(())
}

/// Fails with `predicate` at the first of `sources` that is set.
fn reject_any(sources: &[Option<&Source>], predicate: impl Display) -> Result<()> {
    match sources.iter().flatten().next() {
        Some(source) => Err(source.create_error(predicate)),
        None => Ok(()),
    }
}

fn create_conflict_error(source: &Source, other: &Source, reason: &str) -> Error {
    let qualifier = if other.inherited_by.is_some() { "the shared " } else { "" };
    source
        .create_error(format_args!("cannot be combined with {qualifier}`{}`: {reason}", other.name))
}

fn check_conflicts(options: &Options) -> Result<()> {
    const REPLACED_BY_CLASSIFY: &str = "`classify` replaces it; express it in the `Verdict`";
    let (forever, classify) = (get_source(&options.forever), get_source(&options.classify));
    let conflicts = [
        (get_source(&options.budget), forever, "it is a limit, and `forever` has none; remove one"),
        (
            get_source(&options.attended),
            forever,
            "it prompts when a limit is reached, and `forever` has none; remove `forever`",
        ),
        (get_source(&options.when), classify, REPLACED_BY_CLASSIFY),
        (get_source(&options.until), classify, REPLACED_BY_CLASSIFY),
        (get_source(&options.retry_after), classify, REPLACED_BY_CLASSIFY),
        (
            get_source(&options.fallback),
            get_source(&options.map_err),
            "both replace the last error; return the mapped `Err` from `fallback`",
        ),
    ];
    for (source, other, reason) in conflicts {
        if let (Some(source), Some(other)) = (source, other) {
            return Err(create_conflict_error(source, other, reason));
        }
    }
    Ok(())
}

/// Rejects a hook that the other options prevent from ever running.
fn check_reachability(options: &Options) -> Result<()> {
    let can_give_up = options.forever.is_none()
        || options.when.is_some()
        || options.classify.is_some()
        || options.durable.is_some()
        || options.has_signal()
        || options.has_expirable_timeout();
    if !can_give_up {
        let hooks = [&options.on_give_up, &options.map_err, &options.fallback].map(get_source);
        reject_any(
            &hooks,
            "would never run: `forever` gives up only through `when`, `classify`, `cancel` or \
             `interrupt`; add one, or remove the hook",
        )?;
    }
    if options.is_attended_only() {
        let hooks = [&options.notify, &options.retry_after, &options.sleep].map(get_source);
        let message = "applies to delays, and `attended` alone has none; add a schedule or a \
                       limit, such as `max_attempts = 3`";
        reject_any(&hooks, message)?;
        reject_any(&[get_source(&options.progress), get_source(&options.reset_after)], message)?;
    }
    Ok(())
}

fn check_places(options: &Options) -> Result<()> {
    let Some(fresh) = &options.fresh else { return Ok(()) };
    let normalize = |tokens: &TokenStream| {
        let is_name_character = |character: char| character.is_alphanumeric() || character == '_';
        let text = tokens.to_string();
        let names = text.split(|character| !is_name_character(character));
        names.filter(|name| !name.is_empty()).fold(String::from(" "), |all, name| all + name + " ")
    };
    for place in &fresh.value {
        if let Some(kept) = options
            .get_kept_places()
            .iter()
            .find(|kept| place.contains(&kept.variable, &kept.fields))
        {
            let message = format!(
                "and `keep` both cover `{}`, which would be restored; list it in only one",
                kept.format_name()
            );
            return Err(fresh.source.create_error(message));
        }
        let reads_place = |progress: &&Source| {
            uses_variable(progress.code.clone(), &place.variable)
                && normalize(&progress.code).contains(&normalize(&place.tokens))
        };
        reject_any(
            &[get_source(&options.progress).filter(reads_place)],
            format_args!(
                "would never change, because `fresh` restores `{0}` after each failure; \
                 replace `fresh({0})` with `keep({0})`",
                place.format_name()
            ),
        )?;
    }
    Ok(())
}

fn check_budget(options: &Options) -> Result<()> {
    let creates_budget = |budget: &&Source| {
        let text = budget.code.to_string().replace(' ', "");
        // In a closure, as for `get_or_init`, the constructor may run only once.
        let before_closures = text.split('|').next().unwrap_or_default();
        let mut paths = before_closures.split(['&', '(', '{', ',']);
        paths.any(|path| path == "Budget::new" || path.ends_with("::Budget::new"))
    };
    reject_any(
        &[get_source(&options.budget).filter(creates_budget)],
        "creates a new `Budget` for each call, so it would limit nothing across calls; \
         declare `static BUDGET: Budget`, and write `budget = &BUDGET`",
    )
}

/// An `async` block or a macro could make the `.await` valid, so such a hook is left to rustc.
fn check_awaiting_hooks(options: &Options) -> Result<()> {
    let awaiting_hook = options.collect_hooks().into_iter().find(|(_, hook)| {
        matches!(hook.kind, HookKind::Closure { is_async: false, .. })
            && contains_ident(hook.code.clone(), "await")
            && !contains_token(hook.code.clone(), &mut |token| {
                is_ident(token, "async") || is_punct(token, '!')
            })
    });
    reject_any(
        &[awaiting_hook.map(|(source, _)| source)],
        "uses `.await` in a closure that is not async; write `async |..| ..`",
    )
}

fn check_blocking(options: &Options) -> Result<()> {
    reject_any(
        &[get_source(&options.timeout)],
        "needs an `async fn`, because a thread cannot be interrupted; \
         set a timeout on the blocking call itself, or use `max_elapsed`",
    )?;
    reject_any(
        &[get_source(&options.interrupt)],
        "needs an `async fn`, because a thread cannot be interrupted; \
         `cancel = &STOP` ends its delays",
    )?;
    let async_hook = options.collect_hooks().into_iter().find(|(_, hook)| hook.is_async());
    reject_any(
        &[async_hook.map(|(source, _)| source)],
        "is an `async` hook, which needs an `async fn`; remove `async` from the hook, \
         or make the function async",
    )
}
