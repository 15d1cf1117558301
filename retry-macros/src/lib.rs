//! The `#[retry]` attribute. Depend on `retry-core`, which re-exports it.
//!
//! Expansion has four stages: `parse`, `validate`, `plan` and `codegen`.

#![forbid(unsafe_code)]

mod codegen;
mod editor;
mod grouping;
mod inherit;
mod parse;
mod plan;
mod propagate;
#[cfg(test)]
mod tests;
mod tokens;
mod validate;

use proc_macro2::TokenStream;
use quote::quote;
use syn::Result;

use parse::block::RetryingBlock;
use parse::function::{Function, create_item_kind_error};
use parse::options::Options;
use plan::RetryPlan;
use tokens::{code, collect_tokens, is_ident, is_punct};

/// Runs the function again when it returns `Err` or `None`, or panics.
///
/// The signature does not change. When retries end, the caller gets the last attempt's outcome.
/// List a `mut` or `&mut` parameter in `fresh(..)` to restore it after a failed attempt, or in
/// `keep(..)` to continue from its state.
#[doc = include_str!("../retry.md")]
#[proc_macro_attribute]
pub fn retry(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let (arguments, item) = (TokenStream::from(arguments), TokenStream::from(item));
    if editor::is_rust_analyzer() {
        return editor::expand_attribute(arguments, item).into();
    }
    expand_attribute(arguments.clone(), item.clone())
        .unwrap_or_else(|error| emit_error_with_item(&error, arguments, item))
        .into()
}

/// Retries a closure's body, with the options of [`#[retry]`](macro@retry), as an expression.
///
/// The body borrows the variables around it, mutably too, and `-> Type` may be left to inference.
/// With an `async` closure the expression is a future, to `.await` or to return.
///
/// ```text
/// let row = retrying!(max_attempts = 3, || -> Result<Row> { database.fetch(id) })?;
/// let row = retrying!(max_attempts = 3, timeout = 5s, async || client.fetch(id).await).await?;
/// ```
#[proc_macro]
pub fn retrying(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    if editor::is_rust_analyzer() {
        return editor::expand_block(input.into()).into();
    }
    expand_block(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand_attribute(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let keywords = ["impl", "trait", "mod", "fn", "type", "static", "struct"];
    let as_keyword = |token| keywords.into_iter().find(|keyword| is_ident(&token, keyword));
    match item.clone().into_iter().find_map(as_keyword) {
        Some("impl" | "trait" | "mod") => propagate::propagate_options(arguments, item),
        Some("fn") => expand_function(arguments, Function::parse(item)?),
        _ => Err(create_item_kind_error()),
    }
}

fn expand_function(arguments: TokenStream, mut function: Function) -> Result<TokenStream> {
    let arguments = function.rename_receiver_in(arguments);
    let options = Options::parse_attribute(arguments, Some(&function.signature.ident))?;
    let parameters = function.collect_parameters();
    validate::validate_function(&options, &function, &parameters)?;

    let inner_attributes = function.body.take_inner_attributes();
    let plan = RetryPlan::for_function(options, &mut function, &parameters)?;
    let statements = codegen::generate_statements(&plan);
    Ok(function.replace_body(quote!(#inner_attributes #statements)))
}

fn expand_block(input: TokenStream) -> Result<TokenStream> {
    let block: RetryingBlock = syn::parse2(input)?;
    let (is_async, is_move) = (block.is_async, block.is_move);
    validate::validate_options(&block.options, is_async)?;

    let statements = codegen::generate_statements(&RetryPlan::for_block(block)?);
    Ok(match (is_async, is_move) {
        (false, false) => code!({ #statements }),
        (false, true) => code!((move || { #statements })()),
        (true, false) => code!(async { #statements }),
        (true, true) => code!(async move { #statements }),
    })
}

/// Emits the unexpanded item along with `error`, so that its callers do not report errors too.
fn emit_error_with_item(
    error: &syn::Error,
    arguments: TokenStream,
    item: TokenStream,
) -> TokenStream {
    let (error, item) = (error.to_compile_error(), bind_attempt_number(arguments, item));
    // Without the expansion, a parameter that only an option uses would be reported as unused.
    quote!(#error #[allow(unused_variables)] #item)
}

/// Returns `item` without a retry loop, but with the variable of any `attempt = n` in its body.
fn bind_attempt_number(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let attempt_number = collect_tokens(arguments).windows(3).find_map(|option| {
        let is_attempt = is_ident(&option[0], "attempt") && is_punct(&option[1], '=');
        syn::parse2::<syn::Ident>(option[2].clone().into()).ok().filter(|_| is_attempt)
    });
    let Some((name, mut function)) = attempt_number.zip(Function::parse(item.clone()).ok()) else {
        return item;
    };
    let (attributes, block) = (function.body.take_inner_attributes(), function.body.block.clone());
    function.replace_body(code!(#attributes let #name = 1u32; let _ = &#name; (#block)))
}
