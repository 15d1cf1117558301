//! The rules that relate options to a function's signature and attributes.

use proc_macro2::{Ident, TokenTree};
use syn::ext::IdentExt;
use syn::{Error, Result};

use super::{reject_any, validate_options};
use crate::parse::function::{Function, Parameter};
use crate::parse::options::{Options, Setting, get_source};
use crate::tokens::{collect_tokens, contains_ident, interpolates_name};
use crate::tokens::{is_same_name, uses_variable};

pub fn validate_function(
    options: &Options,
    function: &Function,
    parameters: &[Parameter],
) -> Result<()> {
    validate_options(options, function.body.is_async)?;
    check_signature(options, function)?;
    check_other_attributes(options, function)?;
    check_listed_places(options, function, parameters)?;
    parameters.iter().try_for_each(|parameter| check_parameter_name(options, parameter))
}

fn check_signature(options: &Options, function: &Function) -> Result<()> {
    if let Some(constness) = &function.signature.constness {
        let message = "a `const fn` cannot sleep between attempts; remove `const`";
        return Err(Error::new(constness.span, message));
    }
    if !options.has_enclosing_item || function.signature.receiver().is_some() {
        return Ok(());
    }
    let source = options.collect_sources().into_iter().find(|source| {
        let receiver = Ident::new("self", source.span());
        source.inherited_by.is_some() && uses_variable(source.code.clone(), &receiver)
    });
    reject_any(&[source], "uses `self`, and this function has none; override the option")
}

fn check_other_attributes(options: &Options, function: &Function) -> Result<()> {
    let (name, body) = (&function.signature.ident, function.body.block.stream());
    // The wrapper that `#[cached]` generates has these names.
    if contains_ident(body.clone(), "__cached_key")
        && contains_ident(body, &format!("{}_no_cache", name.unraw()))
    {
        let message = "`#[cached]` copies `#[retry]` onto its wrapper, which multiplies the \
                       attempts; put `#[retry]` above `#[cached]`";
        return Err(Error::new(name.span(), message));
    }
    let Some(outer) = &function.outer_attribute else { return Ok(()) };
    if options.has_enclosing_item {
        let message = "both `#[retry]` attributes would inherit the shared options, and the limits \
                       would multiply; write one with `classify`, or move the function out of the item";
        return Err(Error::new(name.span(), message));
    }
    if contains_ident(outer.clone(), "cancel") || contains_ident(outer.clone(), "interrupt") {
        return Ok(());
    }
    reject_any(
        &[get_source(&options.cancel), get_source(&options.interrupt)],
        "would end only the inner loop, which the `#[retry]` below would run again; \
         write it there too",
    )
}

/// An inherited place is skipped, because it applies only to the functions that have it.
fn check_listed_places(
    options: &Options,
    function: &Function,
    parameters: &[Parameter],
) -> Result<()> {
    for Setting { source, value } in [&options.keep, &options.fresh].into_iter().flatten() {
        for place in value.iter().filter(|place| !place.is_inherited) {
            let name = &place.variable;
            let Some(parameter) = parameters.iter().find(|other| is_same_name(&other.name, name))
            else {
                let names: Vec<_> =
                    parameters.iter().map(|other| format!("`{}`", other.format_name())).collect();
                let names = if names.is_empty() { "none".into() } else { names.join(", ") };
                return Err(source.create_error(format_args!(
                    "lists parameters, and `{name}` is not a parameter of this function; it has {names}"
                )));
            };
            let is_unused = || !uses_variable(function.body.block.stream(), name);
            if source.name == "fresh" && place.is_whole && !parameter.is_mut && is_unused() {
                return Err(source.create_error(format_args!(
                    "has no effect on `{}`, which the body does not use; remove it",
                    parameter.format_name()
                )));
            }
        }
    }
    Ok(())
}

fn check_parameter_name(options: &Options, parameter: &Parameter) -> Result<()> {
    if let Some(Setting { source, value: name }) = &options.attempt {
        if is_same_name(name, &parameter.name) {
            return Err(source.create_error(format_args!(
                "would shadow the parameter `{name}`; give the attempt number another name"
            )));
        }
    }
    let Some(Setting { source, value }) = &options.durable else { return Ok(()) };
    match &*collect_tokens(value.key.clone()) {
        [TokenTree::Literal(key)] if interpolates_name(key, &parameter.format_name()) => {
            Err(source.create_error(format_args!(
                "has the same key for every call; write `format!({key})`"
            )))
        }
        _ => Ok(()),
    }
}
